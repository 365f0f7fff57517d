package calendar

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

const (
	maxAnswer    = 64 << 20
	maxRedirects = 5
	deadline     = 30 * time.Second
)

// answer is a response, read whole. Its URL is where the redirects ended.
type answer struct {
	url        *url.URL
	status     int
	etag, body string
}

// err is nil for a success.
func (a answer) err() error {
	if a.status/100 == 2 {
		return nil
	}
	return fmt.Errorf("%s answered %d %s", a.url.Host, a.status, http.StatusText(a.status))
}

// exchange makes one request. Its error leaves out the URL, because that of a feed is a secret.
func exchange(client *http.Client, request *http.Request) (answer, error) {
	response, err := client.Do(request)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, fmt.Errorf("reach %s: %w", request.URL.Host, wrapper.Err)
	} else if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var body strings.Builder
	if size, err := io.Copy(&body, io.LimitReader(response.Body, maxAnswer+1)); err != nil {
		return answer{}, fmt.Errorf("read from %s: %w", request.URL.Host, err)
	} else if size > maxAnswer {
		return answer{}, fmt.Errorf("%s sent more than the limit of 64 MB", request.URL.Host)
	}
	a := answer{request.URL, response.StatusCode, response.Header.Get("ETag"), body.String()}
	if target, err := response.Location(); err == nil && a.status/100 == 3 {
		a.url = target
	}
	return a, nil
}

func fetchFeed(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", errors.New("its URL is not valid")
	}
	noReferer := func(next *http.Request, earlier []*http.Request) error {
		if next.Header.Del("Referer"); len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	a, err := exchange(&http.Client{Timeout: deadline, CheckRedirect: noReferer}, request)
	if err != nil {
		return "", err
	}
	return a.body, a.err()
}

func (c *Client) newHTTP() (*http.Client, error) {
	transport := &http.Transport{IdleConnTimeout: 5 * time.Second, DisableCompression: true} // gzip alters ETags
	if c.account.CAFile != "" {
		pem, err := os.ReadFile(c.account.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem)
	}
	// Redirects are followed by dav, since net/http would turn the request into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: deadline, CheckRedirect: stay}, nil
}

// dav makes a request with the login, and follows redirects among the provider's hosts.
func (c *Client) dav(ctx context.Context, method, address, body string, header http.Header) (a answer, err error) {
	client, err := c.http()
	if err != nil {
		return a, err
	}
	password, err := c.account.Secret(ctx)
	if err != nil {
		return a, errors.New(err.Error()) // It loses its class as a fault, since mail can go on without a calendar.
	}
	for range maxRedirects {
		request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
		if err != nil {
			return a, err
		} else if !sameProvider(c.account.URL, request.URL) {
			return a, fmt.Errorf("the calendar points to %s://%s, which does not get the password of %s; "+
				"if it should, put it in calendar.url", request.URL.Scheme, request.URL.Host, c.account.URL.Host)
		}
		request.Header = header.Clone()
		request.SetBasicAuth(c.account.Username, password)
		if a, err = exchange(client, request); a.status == http.StatusUnauthorized {
			return a, fmt.Errorf("%s refused the login of %s: %s", a.url.Host, c.account.Username, c.account.Hint)
		} else if a.status/100 != 3 {
			return a, err
		}
		address = a.url.String()
	}
	return a, errors.New("the calendar redirects too often")
}

// sameProvider holds for the configured server, and for https within its registered domain: iCloud sends each
// user from caldav.icloud.com to a host such as p12-caldav.icloud.com.
func sameProvider(home, other *url.URL) bool {
	if home.Scheme == other.Scheme && strings.EqualFold(home.Host, other.Host) {
		return true
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(home.Hostname()))
	return err == nil && other.Scheme == "https" && net.ParseIP(home.Hostname()) == nil &&
		strings.HasSuffix("."+strings.ToLower(other.Hostname()), "."+domain)
}
