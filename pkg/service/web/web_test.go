package web

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/fault"
)

func site(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyPublicAddressesAreAllowed(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "93.184.215.14 172.32.0.1 100.128.0.1 2606:2800::1 ::ffff:93.184.215.14 64:ff9b::93.184.215.14",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 ` +
			`198.18.0.1 224.0.0.1 255.255.255.255
			:: ::1 ::10.0.0.1 fe80::1 fe80::1%eth0 fec0::1 fd00::1 ff02::1 2001::1 2002:a00:1::1 64:ff9b:1::1 ` +
			`64:ff9b::10.0.0.1%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if public(netip.MustParseAddr(address)) != want {
				t.Errorf("public(%s) is not %v", address, want)
			}
		}
	}
}

func TestWrappingAnAddressInIPv6NeverMakesItPublic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.Make[[4]byte]().Draw(t, "address")
		ip := netip.AddrFrom4(b)
		for _, wrapped := range []string{"::ffff:" + ip.String(), "64:ff9b::" + ip.String(),
			fmt.Sprintf("2002:%x:%x::1", b[:2], b[2:])} {
			if public(netip.MustParseAddr(wrapped)) && !public(ip) {
				t.Fatal(wrapped)
			}
		}
	})
}

func TestPrivateSiteIsNotReachedEvenByRedirect(t *testing.T) {
	private := site(t, func(http.ResponseWriter, *http.Request) { t.Error("reached") })
	open := site(t, http.RedirectHandler(private, http.StatusFound).ServeHTTP)
	c := Client{allowed: netip.MustParseAddrPort(strings.TrimPrefix(open, "http://"))}
	for _, url := range []string{private, open} {
		if _, err := c.Get(t.Context(), url); !errors.Is(err, errPrivate) {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestRedirectIsFollowedWithoutCookieOrReferer(t *testing.T) {
	url := site(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			w.Header().Set("Set-Cookie", "a=b")
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=latin1")
		fmt.Fprint(w, "hello", r.Header.Get("Cookie"), r.Referer())
	})
	page, err := (&Client{AllowPrivate: true}).Get(t.Context(), " "+url+"/old?q=two words\n")
	if err != nil || page.URL != url+"/new" || page.Type != "text/html; charset=latin1" ||
		string(page.Data) != "hello" {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestTroubleIsAPlainErrorThatNamesTheCause(t *testing.T) {
	url := site(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/declared":
			w.Header().Set("Content-Length", fmt.Sprint(maxPage+1))
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			_, _ = packer.Write(make([]byte, maxPage+1))
			_ = packer.Close()
		case "/cut":
			w.Header().Set("Content-Length", "10")
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/login":
			http.Redirect(w, r, "http://ada:hunter2@"+r.Host, http.StatusFound)
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	for address, want := range map[string]string{
		url + "/declared": "10 MB", url + "/packed": "10 MB", url + "/cut": "EOF", url + "/loop": "redirects",
		url + "/login": "password", url: "503",
		strings.Replace(url, "//", "//ada:hunter2@", 1): "password", strings.Replace(url, "http", "ftp", 1): "http://",
		"page.html": "http://",
	} {
		_, err := (&Client{AllowPrivate: true}).Get(t.Context(), address)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") ||
			fault.ClassOf(err) != fault.Unclassed {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
}

func TestSilentSiteEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := site(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	if _, err := (&Client{AllowPrivate: true}).Get(ctx, url); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOpenRedirectCarriesNothingToAnotherHost(t *testing.T) {
	other := site(t, func(http.ResponseWriter, *http.Request) { t.Error("reached") })
	home := site(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			fmt.Fprint(w, "at home")
		}
	})
	for to, want := range map[string]string{"/page": "at home", other + "/x": "not been fetched: " + other + "/x"} {
		page, err := (&Client{AllowPrivate: true}).GetOnHost(t.Context(), home+"/out?to="+to)
		if err != nil || !strings.HasSuffix(string(page.Data), want) || !strings.HasPrefix(page.URL, home) {
			t.Errorf("%s: got %s, %v", to, page, err)
		}
	}
}
