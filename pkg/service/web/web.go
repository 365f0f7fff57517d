// Package web fetches public pages, searches with SearXNG and unsubscribes with
// one click. No error is a fault: a dead site is the trouble of the task that
// asked for it.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	maxPage      = 10 << 20
	maxRedirects = 10
	deadline     = 20 * time.Second
	userAgent    = "Mozilla/5.0 (compatible; Envoy)"
)

var errTooLarge = errors.New("the page is larger than the limit of 10 MB")

// statusError is an answer other than 2xx.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the site answered %d %s", int(s), http.StatusText(int(s)))
}

// Client fetches without cookies, credentials or a proxy. The zero value is ready for use.
type Client struct {
	AllowPrivate bool // let Get and GetOnHost reach addresses that are not on the public internet

	allowed netip.AddrPort // one private address that counts as public
	tls     *tls.Config    // nil trusts the system's certificates
}

// Page is a response: URL is where the redirects ended, and Type its Content-Type, parameters included.
type Page struct {
	URL, Type string
	Data      []byte
}

// Get fetches an http or https URL, following redirects.
func (c *Client) Get(ctx context.Context, address string) (Page, error) {
	return c.get(ctx, address, prepare)
}

// GetOnHost is like Get, but does not follow a redirect to another host, or from
// https to http: the page then only says where it leads. Otherwise a site's open
// redirect would carry a request to anyone.
func (c *Client) GetOnHost(ctx context.Context, address string) (Page, error) {
	var notice []byte
	page, err := c.get(ctx, address, func(next *http.Request, earlier []*http.Request) error {
		if err := prepare(next, earlier); err != nil || staysOnHost(earlier[len(earlier)-1].URL, next.URL) {
			return err
		}
		notice = fmt.Appendf(nil, "This URL redirects to another site, which has not been fetched: %s", next.URL)
		return http.ErrUseLastResponse
	})
	if notice != nil {
		return Page{URL: address, Type: "text/plain; charset=utf-8", Data: notice}, nil
	}
	return page, err
}

func staysOnHost(from, to *url.URL) bool {
	host := func(u *url.URL) string { return strings.TrimPrefix(strings.ToLower(u.Host), "www.") }
	return host(from) == host(to) && (to.Scheme == "https" || from.Scheme == "http")
}

// A redirectRule is an http.Client's CheckRedirect.
type redirectRule func(next *http.Request, earlier []*http.Request) error

func (c *Client) get(ctx context.Context, address string, redirect redirectRule) (Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(address), nil)
	if err == nil {
		err = prepare(request, nil)
	}
	var page Page
	if err == nil {
		page, err = c.send(request, redirect)
	}
	return page, failure("fetch the page", err)
}

func (c *Client) send(request *http.Request, redirect redirectRule) (Page, error) {
	tooSlow := fmt.Errorf("no whole answer within %v", deadline)
	ctx, cancel := context.WithTimeoutCause(request.Context(), deadline, tooSlow)
	defer cancel()
	dialer := net.Dialer{Control: c.checkAddress}
	transport := &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: c.tls, DisableKeepAlives: true,
		MaxResponseHeaderBytes: 1 << 20,
	}
	response, err := (&http.Client{Transport: transport, CheckRedirect: redirect}).Do(request.WithContext(ctx))
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return Page{}, statusError(response.StatusCode)
	} else if response.ContentLength > maxPage {
		return Page{}, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return Page{}, err
	} else if len(data) > maxPage {
		return Page{}, errTooLarge
	}
	kind := cmp.Or(response.Header.Get("Content-Type"), http.DetectContentType(data))
	return Page{URL: response.Request.URL.String(), Type: kind, Data: data}, nil
}

// failure says what was being done. It leaves out the URL, which the caller knows and which may hold a secret.
func failure(doing string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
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
	request.Header = http.Header{"User-Agent": {userAgent}, "Accept": {"text/html, */*;q=0.8"}}
	return nil
}

func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
