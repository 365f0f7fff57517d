package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"
	"unicode"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"envoy/pkg/fault"
)

// A probe only has to show that the service answers.
const (
	probeOutput = 256
	probeTime   = time.Minute
)

// Image is a picture with its media type.
type Image struct {
	Type string
	Data []byte
}

// Message is one part of a prompt. The parts are sent as one system message and
// one user message, since many chat templates refuse two of a role in a row.
// Cache puts a breakpoint at the part's end; of more than four, the first and
// the last three are kept.
type Message struct {
	System bool
	Text   string
	Images []Image
	Cache  bool
}

// Request is one call. MaxOutput counts tokens, reasoning included.
type Request struct {
	Model     Model
	Messages  []Message
	Schema    *Schema
	MaxOutput int
}

// Reply is a model's answer. Usage is an estimate if the server reported none.
type Reply struct {
	Content string
	Usage   Usage
}

// Complete calls the model. An error is an *Unusable, a fault or the context's.
//
// A dropped call, a timeout, a 5xx or an unexplained refusal may be the fault of
// the service or of this one prompt. A second call with a trivial prompt decides:
// if that works, the error is an *Unusable.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	reply, err := c.complete(ctx, r, callLimits{maxTries, c.Timeout})
	doubt, ok := errors.AsType[maybeThePrompt](err)
	if !ok {
		return reply, err
	}
	r.Messages = []Message{{Text: "This is a test. Leave every field empty."}}
	if fault.ClassOf(err) == fault.Outage { // otherwise the limit itself may be what was refused
		r.MaxOutput = probeOutput
	}
	probe, probeErr := c.complete(ctx, r, callLimits{1, min(c.Timeout, probeTime)})
	_, answered := errors.AsType[*Unusable](probeErr)
	unusable := &Unusable{Reason: "the provider fails on this prompt, and not on another: " + doubt.said}
	switch {
	case probeErr != nil && !answered && Unbilled(err):
		return Reply{}, probeErr
	case probeErr != nil && !answered:
		return Reply{}, err
	case Unbilled(err) && !Unbilled(probeErr):
		return Reply{Usage: probe.Usage}, unusable
	}
	return Reply{}, unusable // with no usage, the caller counts the worst case
}

func (c *Client) complete(ctx context.Context, r Request, a callLimits) (Reply, error) {
	body := option.WithRequestBody("application/json", r.encode())
	answer, err := c.call(ctx, r.Model, a, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewChatCompletionService(options...)
		_, err := service.New(ctx, openai.ChatCompletionNewParams{}, body)
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	choice := answer.Get("choices.0")
	reply := Reply{Content: choice.Get("message.content").Str}
	count := func(path string) int { return max(int(answer.Get("usage."+path).Int()), 0) }
	reply.Usage = Usage{
		Input:      cmp.Or(count("prompt_tokens"), r.maxInputTokens()/4),
		Output:     cmp.Or(count("completion_tokens"), len(reply.Content)/4),
		Cached:     count("prompt_tokens_details.cached_tokens"),
		CacheWrite: count("prompt_tokens_details.cache_write_tokens"),
		Reasoning:  count("completion_tokens_details.reasoning_tokens"),
	}
	switch refusal, finish := choice.Get("message.refusal").Str, choice.Get("finish_reason").Str; {
	case count("prompt_tokens") >= smallestContext && r.wasCut(reply.Usage):
		err = &Unusable{Reason: fmt.Sprintf(cutReason, reply.Usage.Input), TooLong: true}
	case refusal != "":
		err = &Unusable{Reason: "the model refused: " + shortLine(strings.ReplaceAll(refusal, r.Model.ID, "the model"))}
	case finish == "length":
		err = &Unusable{Reason: "the answer was cut off at the output limit"}
	case finish == "content_filter":
		err = &Unusable{Reason: "the provider's content filter stopped the answer"}
	case reply.Content == "":
		err = &Unusable{Reason: "the model gave no answer"}
	}
	return reply, err
}

// No model's context is as small as smallestContext, so a lower count of tokens is no sign of a cut.
const smallestContext = 1024

const cutReason = "the server kept only %d tokens of the prompt and dropped the rest; " +
	"give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"

// wasCut reports whether the server silently dropped a part of the prompt, as
// Ollama does. That shows as fewer tokens than the text has words, or as a count
// that is too low for its size and is exactly the size of a context window.
func (r Request) wasCut(u Usage) bool {
	words, size := 0, 0
	for _, m := range r.Messages {
		size += len(m.Text)
		for range strings.FieldsFuncSeq(m.Text, func(r rune) bool { return !unicode.IsLetter(r) }) {
			words++
		}
	}
	isWindow := func(n int) bool { return n >= 2048 && bits.OnesCount(uint(n)) == 1 }
	tooFew := u.Input+u.Cached < words*9/10 // some gateways leave the cached tokens out of the count
	return !r.Model.atOpenAI() && (tooFew || u.Input < size/4 && (isWindow(u.Input) || isWindow(u.Input+1)))
}
