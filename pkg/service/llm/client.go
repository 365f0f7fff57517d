// Package llm calls language models through Chat Completions, at OpenAI or at a
// compatible server. Trouble with one prompt is an *Unusable, trouble with the
// service a fault. A request is repeated only if it was not charged.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"envoy/pkg/fault"
)

const (
	maxTries    = 4
	retryWindow = 20 * time.Second // no try starts later than this after the first
	connectTime = 10 * time.Second
	maxAnswer   = 16 << 20
)

// Model is a model at an endpoint. An empty Effort is "low" for OpenAI's
// reasoning models and is not sent to others. A nil Key sends none.
type Model struct {
	ID, BaseURL, Effort string
	Key                 func() (string, error)
	Prices              Prices
	Priced              bool // false if Prices are only the dearest known
}

func (m Model) atOpenAI() bool {
	base, err := url.Parse(m.BaseURL)
	return err == nil && strings.EqualFold(base.Hostname(), "api.openai.com")
}

func (m Model) atAzure() bool {
	base, err := url.Parse(m.BaseURL)
	return err == nil && (base.Query().Has("api-version") || strings.HasSuffix(base.Hostname(), ".azure.com"))
}

// Client is safe for many goroutines.
type Client struct {
	Timeout time.Duration // for one whole call, reasoning included

	http         *http.Client
	backoff      time.Duration // before the second try, unless the server names a wait
	noWorkWithin time.Duration // a server that hangs up within this time has done no work
	mu           sync.Mutex
	paused       map[string]time.Time // by base URL, after a 429
}

// New returns a client that has opened nothing yet.
func New() *Client {
	return &Client{
		Timeout: 10 * time.Minute, backoff: 500 * time.Millisecond, noWorkWithin: time.Second,
		paused: map[string]time.Time{},
		http: &http.Client{
			// A redirect could take the key or the prompt elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
				DialContext: (&net.Dialer{Timeout: connectTime}).DialContext, TLSHandshakeTimeout: connectTime,
				MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
			},
		},
	}
}

// A sender makes one request through the SDK. It builds its service from the
// options alone, because openai.NewClient would add the OPENAI_* variables.
type sender func(context.Context, ...option.RequestOption) error

// callLimits bound how often and for how long one call is tried.
type callLimits struct {
	maxTries int
	timeout  time.Duration
}

// call sends until it has a JSON answer that holds no error, or a reason to stop.
func (c *Client) call(ctx context.Context, m Model, a callLimits, send sender) (gjson.Result, error) {
	options, key, err := c.options(m)
	if err != nil {
		return gjson.Result{}, unbilled{err}
	}
	last := time.Now().Add(retryWindow)
	limited, cancel := context.WithTimeoutCause(ctx, a.timeout, fmt.Errorf("no answer within %v", a.timeout))
	defer cancel()
	var next time.Time
	for try := 1; ; try++ {
		if err := c.wait(ctx, m.BaseURL, next, last); err != nil {
			return gjson.Result{}, unbilled{err}
		}
		x := c.attempt(limited, send, options)
		err := x.classify(m, key)
		if err == nil {
			return x.body, nil
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
		if x.mayBeBilled() {
			return gjson.Result{}, err
		}
		passing, backoff := fault.ClassOf(err) == fault.Outage, c.backoff<<(try-1)
		next = time.Now().Add(cmp.Or(x.retryAfter(), backoff+rand.N(backoff/2)))
		if passing && x.status == http.StatusTooManyRequests {
			c.pause(m.BaseURL, next)
		}
		if !passing || try == a.maxTries || next.After(last) || limited.Err() != nil {
			return gjson.Result{}, unbilled{err}
		}
	}
}

func (c *Client) options(m Model) (options []option.RequestOption, key string, err error) {
	base, err := url.Parse(m.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		err = errors.New("the model's base_url is not an http or https URL")
		return nil, "", fault.Config(err, "write it like https://api.openai.com/v1")
	}
	options = append(options, option.WithBaseURL(m.BaseURL), option.WithHTTPClient(c.http), option.WithMaxRetries(0))
	for name := range base.Query() {
		options = append(options, option.WithQuery(name, base.Query().Get(name)))
	}
	if m.Key != nil {
		if key, err = m.Key(); err != nil {
			hint := cmp.Or(fault.HintOf(err), keyHint)
			return nil, "", fault.Config(fmt.Errorf("get the key for %s: %w", base.Host, err), hint)
		}
	}
	key = strings.TrimSpace(key)
	if key != "" && m.atAzure() {
		return append(options, option.WithHeader("api-key", key)), key, nil
	}
	return append(options, option.WithAPIKey(key)), key, nil
}

// pause holds back calls to an endpoint until t at least. It returns the time at which they may go on.
func (c *Client) pause(endpoint string, t time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.paused[endpoint]) {
		c.paused[endpoint] = t
	}
	return c.paused[endpoint]
}

// wait sleeps until the time next, and then until the endpoint's pause ends. It fails if that would be after last.
func (c *Client) wait(ctx context.Context, endpoint string, next, last time.Time) error {
	for ctx.Err() == nil {
		until := c.pause(endpoint, time.Time{})
		delay := max(time.Until(until), time.Until(next))
		if until.After(last) {
			delay = delay.Round(time.Second)
			return fault.Temporary(fmt.Errorf("the model's provider limits the rate of calls for another %v", delay))
		} else if delay <= 0 {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
	return ctx.Err()
}

func (c *Client) attempt(ctx context.Context, send sender, options []option.RequestOption) exchange {
	var connected atomic.Bool
	var response *http.Response
	began := time.Now()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	err := send(httptrace.WithClientTrace(ctx, trace), append(options, option.WithResponseBodyInto(&response))...)
	if response == nil {
		hungUp := ctx.Err() == nil && time.Since(began) < c.noWorkWithin // as a proxy does whose backend is down
		return exchange{connected: connected.Load(), hungUp: hungUp, err: cmp.Or(context.Cause(ctx), err)}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil && response.StatusCode == http.StatusOK {
		return exchange{connected: true, err: cmp.Or(context.Cause(ctx), err)}
	}
	return answered(response, string(data))
}
