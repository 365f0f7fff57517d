package llm

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"envoy/pkg/fault"
)

const (
	keyHint   = "check the API key (api_key_file or OPENAI_API_KEY) and what it may use"
	modelHint = "check base_url and the model's id under [models]; the model may be retired"
)

// Unusable is trouble that belongs to one prompt. Reason never names the model,
// and TooLong says that a shorter prompt may work.
type Unusable struct {
	Reason  string
	TooLong bool
}

func (u *Unusable) Error() string { return u.Reason }

// maybeThePrompt is a fault that either the service or this one prompt caused.
// said is what the server said, without the model's name.
type maybeThePrompt struct {
	error
	said string
}

func (d maybeThePrompt) Unwrap() error { return d.error }

type unbilled struct{ error }

func (u unbilled) Unwrap() error { return u.error }

// Unbilled reports whether the call that returned err was certainly not charged.
func Unbilled(err error) bool { return errors.As(err, new(unbilled)) }

// exchange is what came of one try.
type exchange struct {
	connected bool
	hungUp    bool  // the connection ended too soon for any work to have been done
	err       error // no whole answer came
	status    int   // for an error inside a 200, the status that it names
	inside    bool  // the error came inside a 200
	header    http.Header
	body      gjson.Result
	problem   string // the server's account of an error
}

func answered(response *http.Response, body string) exchange {
	x := exchange{status: response.StatusCode, header: response.Header, body: gjson.Parse(body)}
	problem := x.body.Get("error")
	if problem.Type == gjson.Null {
		problem = x.body.Get("choices.0.error")
	}
	if x.status == http.StatusOK && problem.Type != gjson.Null {
		x.inside, x.status = true, http.StatusBadGateway
		if code := int(problem.Get("code").Int()); code >= 400 {
			x.status = code
		}
	} else if x.status == http.StatusOK && (!x.body.IsObject() || !gjson.Valid(body)) {
		x.err, x.connected = errors.New("the answer is not JSON; check base_url"), true
	}
	// OpenAI's shape, Ollama's, vLLM's, and a proxy's page.
	x.problem = cmp.Or(problem.Get("message").Str, problem.Str, x.body.Get("message").Str, body)
	for _, detail := range problem.Get("[code,type,param,metadata.raw]").Array() {
		if detail.Str != "" {
			x.problem += " [" + detail.Str + "]"
		}
	}
	return x
}

func (x exchange) mayBeBilled() bool {
	return x.err != nil && x.connected && !x.hungUp || x.inside && (x.status >= 500 || x.body.Get("choices.0").Exists())
}

// retryAfter is the wait that the server asked for, or 0.
func (x exchange) retryAfter() time.Duration {
	milliseconds, _ := time.ParseDuration(x.header.Get("Retry-After-Ms") + "ms")
	seconds, _ := time.ParseDuration(x.header.Get("Retry-After") + "s")
	date, _ := http.ParseTime(x.header.Get("Retry-After"))
	return max(cmp.Or(milliseconds, seconds, time.Until(date)), 0)
}

// meaning is what a server's account of an error comes down to.
type meaning int

const (
	unknown meaning = iota
	noCredit
	tooLong
	badContent
	badField
	badKey
	noModel
)

// wordings holds what servers say, in lower case, since they agree on few codes.
// The first row that fits decides. A row whose phrases are vague counts only with the status 400 or 422.
var wordings = [...]struct {
	meaning meaning
	vague   bool
	phrases string
}{
	{noCredit, false, "insufficient_quota|billing_hard_limit|credit balance"},
	{tooLong, false, "context_length|context length|context size|context window|maximum model length"},
	{tooLong, false, "prompt is too long|request too large|string_above_max_length|input token count"},
	{badField, true, "response_format|schema|unsupported_parameter"},
	{badContent, false, "image input|process image|load image|was flagged"},
	{badContent, true, "image|content|invalid_prompt"},
	{badKey, true, "api key"},
	{noModel, true, "model_not_found"},
}

func (x exchange) invalid() bool {
	return x.status == http.StatusBadRequest || x.status == http.StatusUnprocessableEntity
}

func (x exchange) meaning(m Model) meaning {
	words := strings.ToLower(strings.ReplaceAll(x.problem, m.ID, ""))
	says := func(phrase string) bool { return strings.Contains(words, phrase) }
	for _, row := range wordings {
		if (!row.vague || x.invalid()) && slices.ContainsFunc(strings.Split(row.phrases, "|"), says) {
			return row.meaning
		}
	}
	return unknown
}

// classify returns nil for a good answer, and else an error whose type says who can mend it.
func (x exchange) classify(m Model, key string) error {
	if x.err != nil {
		err := fmt.Errorf("call %s: %w", m.ID, x.err)
		if errors.As(err, new(*tls.CertificateVerificationError)) {
			return fault.Config(err, "check base_url; SSL_CERT_FILE can name a private CA")
		} else if x.connected {
			return maybeThePrompt{fault.Temporary(err), "the call was dropped or timed out"}
		}
		return fault.Temporary(err)
	} else if x.status == http.StatusOK {
		return nil
	}
	means := x.meaning(m)
	if key != "" {
		x.problem = strings.ReplaceAll(x.problem, key, "[key]")
	}
	err := fmt.Errorf("call %s: HTTP %d: %s", m.ID, x.status, shortLine(x.problem))
	said := fmt.Sprintf("HTTP %d: %s", x.status, shortLine(strings.ReplaceAll(x.problem, m.ID, "the model")))
	switch {
	case means == noCredit || x.status == http.StatusPaymentRequired:
		return fault.Config(err, "add credit or raise the spending limit at the model's provider")
	case means == tooLong || x.status == http.StatusRequestEntityTooLarge:
		return &Unusable{Reason: "the prompt is too long for the model: " + said, TooLong: true}
	case means == badField:
		return fault.Config(err, "use a model and server with structured outputs, and check effort under [models]")
	case means == badContent:
		return &Unusable{Reason: "the provider rejected an image or some text in the prompt: " + said}
	case means == badKey || x.status == http.StatusUnauthorized:
		return fault.Config(err, keyHint)
	case x.status == http.StatusForbidden: // OpenRouter's guardrails answer so to one prompt
		return maybeThePrompt{fault.Config(err, keyHint), said}
	case x.status >= 500 || x.status == http.StatusRequestTimeout:
		return maybeThePrompt{fault.Temporary(err), said}
	case x.status == http.StatusTooManyRequests || x.status == http.StatusConflict:
		return fault.Temporary(err)
	case x.invalid() && means != noModel:
		hint := "check the model's id and effort under [models], and limits.output_tokens"
		return maybeThePrompt{fault.Config(err, hint), said}
	}
	return fault.Config(err, modelHint)
}

// shortLine puts a server's or a model's text on one line of bounded length.
func shortLine(text string) string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(text), " "))
}
