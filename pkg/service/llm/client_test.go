package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"envoy/pkg/fault"
)

const (
	secret = "sk-very-secret"
	good   = `{"error":null,"choices":[{"finish_reason":"stop","message":{"content":"{\"a\":1}","refusal":null}}],
		"usage":{"prompt_tokens":900,"completion_tokens":70,
		"prompt_tokens_details":{"cached_tokens":500,"cache_write_tokens":300},
		"completion_tokens_details":{"reasoning_tokens":40}}}`
)

func ask(baseURL string) Request {
	return Request{
		Model:    Model{ID: "gpt-6-luna", BaseURL: baseURL, Key: func() (string, error) { return secret + "\n", nil }},
		Messages: []Message{{System: true, Text: "rules", Cache: true}, {Text: "<a> & b"}},
		Schema:   NewSchema[answer]("Answer"), MaxOutput: 100,
	}
}

func quick() *Client {
	c := New()
	c.backoff = time.Millisecond
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) (url string, calls *atomic.Int32) {
	t.Helper()
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1", calls
}

func say(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

// offline returns a client whose every request goes to handler, whatever its URL.
func offline(handler http.HandlerFunc) *Client {
	c := New()
	c.http.Transport = inProcess(handler)
	return c
}

func sent(t *testing.T, r Request) (request *http.Request, body gjson.Result) {
	t.Helper()
	_, err := offline(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		request, body = r, gjson.ParseBytes(data)
		fmt.Fprint(w, good)
	}).Complete(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return request, body
}

func expect(t *testing.T, body gjson.Result, want map[string]string) {
	t.Helper()
	for path, raw := range want {
		if got := body.Get(path).Raw; got != raw {
			t.Errorf("%s = %s, want %s", path, got, raw)
		}
	}
}

func TestReplyCarriesContentAndUsage(t *testing.T) {
	url, _ := serve(t, say(200, good))
	reply, err := New().Complete(t.Context(), ask(url))
	if want := (Reply{`{"a":1}`, Usage{900, 500, 300, 70, 40}}); reply != want || err != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestMissingUsageIsEstimated(t *testing.T) {
	url, _ := serve(t, say(200, `{"choices":[{"message":{"content":"twelve bytes"}}]}`))
	reply, err := New().Complete(t.Context(), ask(url))
	if err != nil || reply.Usage.Input == 0 || reply.Usage.Output != 3 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestOtherServersGetALeanBodyWithoutExtras(t *testing.T) {
	r := ask("https://api.openai.com.example.org/v1")
	r.Messages = append(r.Messages, Message{Text: "c"})
	request, body := sent(t, r)
	expect(t, body, map[string]string{
		"@keys":                              `["max_completion_tokens","messages","model","response_format"]`,
		"messages.#.role":                    `["system","user"]`,
		"messages.#.content":                 `["rules","<a> & b\n\nc"]`,
		"response_format.json_schema.strict": "true",
		"response_format.json_schema.schema": string(r.Schema.json),
	})
	if request.URL.Path != "/v1/chat/completions" || request.Header.Get("Authorization") != "Bearer "+secret {
		t.Errorf("got %v with %v", request.URL, request.Header)
	}
}

func TestOpenAIGetsItsExtrasAndFourBreakpoints(t *testing.T) {
	r := ask("https://api.openai.com/v1")
	for i := range 4 {
		r.Messages = append(r.Messages, Message{Text: fmt.Sprint(i), Cache: true})
	}
	r.Messages[5].Images = []Image{{"image/png", []byte("abc")}}
	_, body := sent(t, r)
	expect(t, body, map[string]string{
		"store": "false", "reasoning_effort": `"low"`, "prompt_cache_options.mode": `"explicit"`,
		"prompt_cache_key": `"envoy"`,
		"messages.#.content.#.prompt_cache_breakpoint.mode|@flatten": `["explicit","explicit","explicit","explicit"]`,
		"messages.0.content.0.text":                                  `"rules"`,
		"messages.#.role":                                            `["system","user"]`,
		"messages.1.content.1":                                       `{"text":"\n\n0","type":"text"}`,
		"messages.1.content.5.image_url.url":                         `"data:image/png;base64,YWJj"`,
		"messages.1.content.5.prompt_cache_breakpoint.mode":          `"explicit"`,
	})
}

func TestAzureGetsItsHeaderAndVersion(t *testing.T) {
	request, _ := sent(t, ask("https://example.org/openai/deployments/mini?api-version=2026-06-01"))
	if request.URL.RequestURI() != "/openai/deployments/mini/chat/completions?api-version=2026-06-01" ||
		request.Header.Get("Api-Key") != secret || request.Header.Get("Authorization") != "" {
		t.Errorf("got %v with %v", request.URL, request.Header)
	}
}

func TestAmbientVariablesAreIgnored(t *testing.T) {
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"} {
		t.Setenv("OPENAI_"+name, "ambient")
	}
	r := ask("http://example.org/v1")
	r.Model.Key = nil
	request, _ := sent(t, r)
	if all := fmt.Sprint(request.URL, request.Header); strings.Contains(all, "ambient") ||
		strings.Contains(all, "Authorization") {
		t.Error(all)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere, calls := serve(t, say(200, good))
	url, _ := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	if _, err := New().Complete(t.Context(), ask(url)); fault.ClassOf(err) != fault.Setup || calls.Load() != 0 {
		t.Errorf("got %v after %d calls elsewhere", err, calls.Load())
	}
}

func kind(err error) string {
	if u, ok := errors.AsType[*Unusable](err); ok && fault.ClassOf(err) == fault.Unclassed {
		return map[bool]string{false: "unusable", true: "too long"}[u.TooLong]
	}
	return map[fault.Class]string{fault.Outage: "outage", fault.Setup: "setup"}[fault.ClassOf(err)]
}

func TestTroubleIsClassedByWhoCanEndIt(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, kind string
		calls      int32
		unbilled   bool
	}{
		{500, `{"error":{"message":"oops","code":null}}`, "outage", maxTries + 1, true},
		{502, `<html>Bad gateway</html>`, "outage", maxTries + 1, true},
		{429, `{"error":{"message":"slow down","code":"rate_limit_exceeded"}}`, "outage", maxTries, true},
		{429, `{"error":{"message":"pay","type":"insufficient_quota"}}`, "setup", 1, true},
		{429, `{"error":{"message":"Request too large for gpt-6-luna on tokens per min"}}`, "too long", 1, true},
		{402, `{"error":{"message":"no credits","code":402}}`, "setup", 1, true},
		{401, `{"error":{"message":"Incorrect key ` + secret + `"}}`, "setup", 1, true},
		{403, `{"error":{"message":"not in your region"}}`, "setup", 2, true},
		{403, `{"error":{"message":"Your input was flagged","code":403}}`, "unusable", 1, true},
		{404, `{"error":"model 'gpt-6-luna' not found"}`, "setup", 1, true},
		{404, `{"error":{"message":"No endpoints found that support image input"}}`, "unusable", 1, true},
		{400, `{"error":{"message":"Invalid schema: 'content' is missing","param":"response_format"}}`, "setup", 1,
			true},
		{400, `{"error":{"message":"Unsupported value","param":"reasoning_effort"}}`, "setup", 2, true},
		{400, `{"error":{"message":"too much for gpt-6-luna","code":"context_length_exceeded"}}`, "too long", 1, true},
		{400, `{"object":"error","message":"This model's maximum context length is 8192"}`, "too long", 1, true},
		{400, `{"error":{"code":400,"message":"the request exceeds the available context size"}}`, "too long", 1, true},
		{400, `{"error":{"message":"no","code":"invalid_image_format"}}`, "unusable", 1, true},
		{400, `{"error":{"message":"filtered","code":"content_filter"}}`, "unusable", 1, true},
		{413, ``, "too long", 1, true},
		{200, `{"error":{"message":"busy","code":429}}`, "outage", maxTries, true},
		{200, `{"error":{"message":"Provider error","code":400,"metadata":{"raw":"prompt is too long"}}}`, "too long",
			1, true},
		{200, `{"choices":[{"finish_reason":"error","error":{"message":"upstream died","code":502}}]}`, "outage", 2,
			false},
		{200, `{"choices":[{"mess`, "outage", 2, false},
		{200, `{"choices":[]}`, "unusable", 1, false},
		{200, `{"choices":[{"message":{"refusal":"gpt-6-luna will not"}}]}`, "unusable", 1, false},
		{200, `{"choices":[{"finish_reason":"length","message":{"content":"{"}}]}`, "unusable", 1, false},
		{200, `{"choices":[{"finish_reason":"content_filter","message":{"content":"{"}}]}`, "unusable", 1, false},
	} {
		url, calls := serve(t, say(c.status, c.body))
		reply, err := quick().Complete(t.Context(), ask(url))
		if kind(err) != c.kind || calls.Load() != c.calls || Unbilled(err) != c.unbilled {
			t.Errorf("%d %s: %q after %d calls, unbilled %v: %v", c.status, c.body, kind(err), calls.Load(),
				Unbilled(err), err)
			continue
		}
		message := strings.ReplaceAll(gjson.Get(c.body, "error.message").Str, secret, "[key]")
		if kind(err) == "too long" {
			message = strings.ReplaceAll(message, "gpt-6-luna", "the model")
		}
		if !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), secret) ||
			c.kind == "setup" && fault.HintOf(err) == "" {
			t.Errorf("%s is worded as %v", c.body, err)
		}
		if u, ok := errors.AsType[*Unusable](err); ok &&
			(strings.Contains(u.Reason, "luna") || !c.unbilled && reply.Usage.Input == 0) {
			t.Errorf("%s: reason %q, usage %+v", c.body, u.Reason, reply.Usage)
		}
	}
}

func TestUnknownOutcomeIsNotRepeated(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"silent": func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); <-r.Context().Done() },
		"cut":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "{}")
		},
	} {
		url, calls := serve(t, handler)
		c := quick()
		c.Timeout, c.noWorkWithin = 500*time.Millisecond, 0
		_, err := c.Complete(t.Context(), ask(url))
		if kind(err) != "outage" || Unbilled(err) || calls.Load() > 2 { // the second is the probe
			t.Errorf("%s: %v after %d calls", name, err, calls.Load())
		}
	}
}

func TestServerThatHangsUpAtOnceHasChargedNothing(t *testing.T) {
	url, _ := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	c := quick()
	c.noWorkWithin = time.Hour
	if _, err := c.Complete(t.Context(), ask(url)); kind(err) != "outage" || !Unbilled(err) {
		t.Errorf("got %v, unbilled %v", err, Unbilled(err))
	}
}

func TestTroubleBeforeSendingIsUnbilled(t *testing.T) {
	closed, untrusted := httptest.NewServer(nil), httptest.NewTLSServer(nil)
	defer untrusted.Close()
	closed.Close()
	keyless := ask(closed.URL)
	keyless.Model.Key = func() (string, error) { return "", errors.New("no such file") }
	for want, requests := range map[string][]Request{
		"outage": {ask(closed.URL)}, "setup": {ask("example.org/v1"), ask(untrusted.URL), keyless},
	} {
		for _, r := range requests {
			if _, err := quick().Complete(t.Context(), r); kind(err) != want || !Unbilled(err) {
				t.Errorf("%s: got %v, want %s", r.Model.BaseURL, err, want)
			}
		}
	}
}

func TestCancellingIsNoFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		cancel()
		<-r.Context().Done()
	})
	if _, err := New().Complete(ctx, ask(url)); !errors.Is(err, context.Canceled) || kind(err) != "" || Unbilled(err) {
		t.Errorf("got %v", err)
	}
}

func TestRateLimitPausesEveryCallerOfThatEndpoint(t *testing.T) {
	for name, value := range map[string]string{
		"Retry-After": "7", "Retry-After-Ms": "7000", "retry-after": "Sat, 01 Jan 2000 00:00:07 GMT",
	} {
		synctest.Test(t, func(t *testing.T) {
			start, arrivals := time.Now(), make(chan string, 9)
			var limited atomic.Bool
			c := offline(func(w http.ResponseWriter, r *http.Request) {
				arrivals <- fmt.Sprint(r.URL.Host, " ", time.Since(start))
				if !limited.Swap(true) {
					w.Header().Set(name, value)
					w.WriteHeader(http.StatusTooManyRequests)
				}
				fmt.Fprint(w, good)
			})
			var callers sync.WaitGroup
			for _, host := range []string{"a.example", "a.example", "b.example"} {
				callers.Go(func() {
					if _, err := c.Complete(t.Context(), ask("http://"+host)); err != nil {
						t.Error(err)
					}
				})
				synctest.Wait()
			}
			callers.Wait()
			for _, want := range []string{"a.example 0s", "b.example 0s", "a.example 7s", "a.example 7s"} {
				if got := <-arrivals; got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
			}
		})
	}
}

func TestLongRetryAfterEndsEveryCallAtOnce(t *testing.T) {
	url, calls := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	c := New()
	for range 2 {
		if _, err := c.Complete(t.Context(), ask(url)); kind(err) != "outage" || !Unbilled(err) || calls.Load() != 1 {
			t.Errorf("got %v after %d calls", err, calls.Load())
		}
	}
}

func TestOnlyOpenAIIsAskedForAShutdownDate(t *testing.T) {
	for _, c := range []struct{ base, body, want string }{
		{"https://api.openai.com/v1", `{"shutdown_date":"2028-03-01"}`, "2028-03-01"},
		{"https://api.openai.com/v1", `{"shutdown_date":null}`, "0001-01-01"},
		{"http://example.org/v1", `{"shutdown_date":"2028-03-01"}`, "0001-01-01"},
	} {
		day := offline(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && r.URL.Path == "/v1/models/gpt-6-luna" {
				fmt.Fprint(w, c.body)
			}
		}).Shutdown(t.Context(), ask(c.base).Model)
		if day.Format(time.DateOnly) != c.want {
			t.Errorf("%+v: got %v", c, day)
		}
	}
}

func FuzzAnyAnswerIsAReplyOrAClassedError(f *testing.F) {
	f.Add(good)
	f.Add(`{"error":{"code":200,"message":"x"}}`)
	f.Add(`{"choices":[{"error":"x"}]}`)
	r := ask("http://example.org")
	f.Fuzz(func(t *testing.T, body string) {
		c := offline(say(200, body))
		c.backoff = 2
		if reply, err := c.Complete(t.Context(), r); kind(err) == "" && (err != nil || reply.Content == "") {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}
