package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestOneClickIsOnePostToAPublicHTTPSAddress(t *testing.T) {
	var got []string
	list := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = append(got, r.Method+" "+r.RequestURI+" "+r.PostFormValue("List-Unsubscribe"))
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/leave", http.StatusTemporaryRedirect)
		}
	}))
	defer list.Close()
	c := Client{AllowPrivate: true, tls: list.Client().Transport.(*http.Transport).TLSClientConfig}
	if err := c.Unsubscribe(t.Context(), list.URL); !errors.Is(err, errPrivate) {
		t.Errorf("a private address gave %v", err)
	}
	c.allowed = netip.MustParseAddrPort(list.Listener.Addr().String())
	if err := c.Unsubscribe(t.Context(), list.URL+"/leave?id=7"); err != nil {
		t.Error(err)
	}
	for address, want := range map[string]string{
		list.URL + "/moved":                             "307",
		strings.Replace(list.URL, "https", "http", 1):   "https",
		strings.Replace(list.URL, "//", "//ada:pw@", 1): "password",
	} {
		if err := c.Unsubscribe(t.Context(), address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
	if want := []string{"POST /leave?id=7 One-Click", "POST /moved One-Click"}; !slices.Equal(got, want) {
		t.Errorf("the list got %q", got)
	}
}
