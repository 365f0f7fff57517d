package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// Image is a picture with its media type.
type Image struct {
	Type string
	Data []byte
}

// Message is one part of a prompt. Cache puts a cache breakpoint at its end;
// of more than four, the first and the last three are kept.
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
// If an error does not say whose it is, a second call with a trivial prompt does.
// It costs less than r could have, and the first cost nothing.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	reply, err := c.complete(ctx, r)
	doubt, ok := errors.AsType[doubtful](err)
	if !ok || !Unbilled(err) {
		return reply, err
	}
	r.Messages = []Message{{Text: "This is a test. Leave every field empty."}}
	if reply, err = c.complete(ctx, r); err == nil {
		return Reply{Usage: reply.Usage}, &Unusable{Reason: "the provider fails on this prompt, and not on another: " + doubt.said}
	}
	return reply, err
}

func (c *Client) complete(ctx context.Context, r Request) (Reply, error) {
	body := option.WithRequestBody("application/json", r.encode())
	answer, err := c.call(ctx, r.Model, c.Timeout, func(ctx context.Context, options ...option.RequestOption) error {
		service := openai.NewChatCompletionService(options...)
		_, err := service.New(ctx, openai.ChatCompletionNewParams{}, body)
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	choice := answer.Get("choices.0")
	reply := Reply{Content: choice.Get("message.content").Str}
	usage := answer.Get("usage")
	count := func(path string) int { return max(int(usage.Get(path).Int()), 0) }
	reply.Usage = Usage{
		Input: cmp.Or(count("prompt_tokens"), r.mostTokens()/4), Output: cmp.Or(count("completion_tokens"), len(reply.Content)/4),
		Cached: count("prompt_tokens_details.cached_tokens"), CacheWrite: count("prompt_tokens_details.cache_write_tokens"),
		Reasoning: count("completion_tokens_details.reasoning_tokens"),
	}
	switch refusal, finish := choice.Get("message.refusal").Str, choice.Get("finish_reason").Str; {
	case refusal != "":
		err = &Unusable{Reason: "the model refused: " + brief(strings.ReplaceAll(refusal, r.Model.ID, "the model"))}
	case finish == "length":
		err = &Unusable{Reason: "the answer was cut off at the output limit"}
	case finish == "content_filter":
		err = &Unusable{Reason: "the provider's content filter stopped the answer"}
	case reply.Content == "":
		err = &Unusable{Reason: "the model gave no answer"}
	}
	return reply, err
}

type object = map[string]any

// encode writes the request body itself, which is cheaper than the SDK's types and leaves <, > and & unescaped.
func (r Request) encode() []byte {
	body, effort := object{"model": r.Model.ID}, r.Model.Effort
	var marks []int
	if r.Model.atOpenAI() {
		body["store"], body["prompt_cache_key"], body["prompt_cache_options"] = false, "envoy", object{"mode": "explicit"}
		effort = cmp.Or(effort, "low")
		for i, m := range r.Messages {
			if m.Cache {
				marks = append(marks, i)
			}
		}
		if len(marks) > 4 {
			marks = slices.Delete(marks, 1, len(marks)-3)
		}
	}
	messages := make([]object, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = m.encode(slices.Contains(marks, i))
	}
	body["messages"] = messages
	if effort != "" {
		body["reasoning_effort"] = effort
	}
	if r.MaxOutput > 0 {
		body["max_completion_tokens"] = r.MaxOutput
	}
	if s := r.Schema; s != nil {
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": s.name, "strict": true, "schema": json.RawMessage(s.json)}}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // strings, numbers and valid JSON cannot fail
	return out.Bytes()
}

func (m Message) encode(breakpoint bool) object {
	message := object{"role": "user", "content": m.Text}
	if m.System {
		message["role"] = "system"
	}
	parts := []object{{"type": "text", "text": m.Text}}
	for _, image := range m.Images {
		url := "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	if breakpoint {
		parts[len(parts)-1]["prompt_cache_breakpoint"] = object{"mode": "explicit"}
	}
	if breakpoint || len(parts) > 1 {
		message["content"] = parts
	}
	return message
}
