package calendar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

const maxAnswer, maxRedirects = 64 << 20, 5

// answer is a response, read whole. Its URL is where the redirects ended.
type answer struct {
	url        *url.URL
	status     int
	etag, body string
}

// exchange makes a request and follows its redirects, each with the same method, which net/http would turn into a
// GET. Each request passes through prepare. No error has the URL, because that of a feed is a secret.
func exchange(
	ctx context.Context, via http.RoundTripper, method, address, body string, prepare func(*http.Request) error,
) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for range maxRedirects {
		request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
		if err != nil {
			return answer{}, errors.New("its URL is not valid")
		} else if err := prepare(request); err != nil {
			return answer{}, err
		}
		response, err := via.RoundTrip(request)
		if err != nil {
			return answer{}, fmt.Errorf("reach %s: %w", request.URL.Host, err)
		}
		var text strings.Builder
		_, err = io.Copy(&text, http.MaxBytesReader(nil, response.Body, maxAnswer))
		response.Body.Close()
		a := answer{request.URL, response.StatusCode, response.Header.Get("ETag"), text.String()}
		switch target, noTarget := response.Location(); {
		case err != nil:
			return answer{}, fmt.Errorf("read up to 64 MB from %s: %w", a.url.Host, err)
		case a.status/100 == 2:
			return a, nil
		case a.status/100 != 3 || noTarget != nil:
			return a, fmt.Errorf("%s answered %d %s", a.url.Host, a.status, http.StatusText(a.status))
		default:
			address = target.String()
		}
	}
	return answer{}, errors.New("the calendar redirects too often")
}

func fetchFeed(ctx context.Context, address string) (string, error) {
	a, err := exchange(ctx, http.DefaultTransport, http.MethodGet, address, "", func(request *http.Request) error {
		if password, ok := request.URL.User.Password(); ok {
			request.SetBasicAuth(request.URL.User.Username(), password)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return a.body, nil
}

// dav makes a request with the login, which goes only to the provider's hosts.
func (c *Client) dav(ctx context.Context, method, address, body string, header http.Header) (answer, error) {
	if c.Account.URL == nil {
		return answer{}, errors.New("the config no longer has a calendar server")
	}
	password, err := c.Account.Secret(ctx)
	trust, trustErr := c.Account.TLSConfig()
	if err := errors.Join(err, trustErr); err != nil {
		return answer{}, errors.New(err.Error()) // It is no fault, since mail can go on without a calendar.
	}
	if trust != nil {
		trust.ServerName = "" // Each of the provider's hosts has its own.
	}
	// Servers alter the ETag of an answer that they compress.
	transport := &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true, DisableCompression: true}
	a, err := exchange(ctx, transport, method, address, body, func(request *http.Request) error {
		if !sameProvider(c.Account.URL, request.URL) {
			return fmt.Errorf("the calendar points to %s://%s, which does not get the password of %s; "+
				"if it should, put it in calendar.url", request.URL.Scheme, request.URL.Host, c.Account.URL.Host)
		}
		request.Header = header.Clone()
		request.SetBasicAuth(c.Account.Username, password)
		return nil
	})
	if a.status == http.StatusUnauthorized {
		err = fmt.Errorf("%s refused the login of %s: %s", a.url.Host, c.Account.Username, c.Account.Hint)
	}
	return a, err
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
