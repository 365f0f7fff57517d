// Package web fetches public pages. No error is a fault: a dead site is the
// trouble of the task that asked for it.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxPage      = 10 << 20
	maxRedirects = 10
	deadline     = 20 * time.Second
)

var (
	errPrivate  = errors.New("the address is private, and only public ones may be fetched")
	errTooLarge = errors.New("the page is larger than the limit of 10 MB")
)

// Client fetches without cookies, credentials or a proxy. The zero value is ready for use.
type Client struct {
	AllowPrivate bool // also reach addresses that are not on the public internet

	allowed netip.AddrPort // one private address that counts as public
}

// Page is a response: URL is where the redirects ended, and Type its Content-Type, parameters included.
type Page struct {
	URL, Type string
	Data      []byte
}

// Get fetches an http or https URL, following redirects.
func (c *Client) Get(ctx context.Context, address string) (Page, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("no whole answer within %v", deadline))
	defer cancel()
	page, err := c.get(ctx, strings.TrimSpace(address))
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the caller knows the URL, which may hold a secret
	}
	if err != nil {
		return Page{}, fmt.Errorf("fetch the page: %w", err)
	}
	return page, nil
}

func (c *Client) get(ctx context.Context, address string) (Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Page{}, err
	} else if err := prepare(request, nil); err != nil {
		return Page{}, err
	}
	dialer := net.Dialer{Control: c.checkAddress}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: 1 << 20}
	response, err := (&http.Client{Transport: transport, CheckRedirect: prepare}).Do(request)
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return Page{}, fmt.Errorf("the site answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	} else if response.ContentLength > maxPage {
		return Page{}, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if len(data) > maxPage {
		return Page{}, errTooLarge
	}
	return Page{response.Request.URL.String(), cmp.Or(response.Header.Get("Content-Type"), http.DetectContentType(data)), data}, err
}

// prepare vets the first request and each redirect.
func prepare(request *http.Request, earlier []*http.Request) error {
	switch u := request.URL; {
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("the URL must start with http:// or https:// and name a host")
	case u.User != nil:
		return errors.New("the URL must not hold a user name or password")
	case len(earlier) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	request.URL.RawQuery = strings.ReplaceAll(request.URL.RawQuery, " ", "%20")
	request.Header = http.Header{"User-Agent": {"Mozilla/5.0 (compatible; Envoy)"}, "Accept": {"text/html, */*;q=0.8"}}
	return nil
}

// checkAddress runs on the resolved address just before connecting, so no DNS answer can get round it.
func (c *Client) checkAddress(_, address string, _ syscall.RawConn) error {
	peer, err := netip.ParseAddrPort(address)
	if err == nil && !c.AllowPrivate && peer != c.allowed && !public(peer.Addr()) {
		return errPrivate
	}
	return err
}

// public follows IANA's special-purpose address registries (RFC 6890).
func public(ip netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) }
	ip = ip.Unmap()
	if within("64:ff9b::/96") { // NAT64, by which an IPv6-only host reaches every IPv4 site
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	reserved := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32", // Azure's host agent
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(reserved, within) && (ip.Is4() || within("2000::/3"))
}
