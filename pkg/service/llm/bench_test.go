package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// BenchmarkCall sets a call with a 9 KB prompt beside the same call through the SDK's own types.
func BenchmarkCall(b *testing.B) {
	c, r := offline(say(200, good)), ask("http://example.org")
	r.Messages = nil
	var messages []openai.ChatCompletionMessageParamUnion
	for range 4 {
		text := strings.Repeat("A line of a prompt, as long as most of them.\n", 50)
		r.Messages, messages = append(r.Messages, Message{Text: text}), append(messages, openai.UserMessage(text))
	}
	b.Run("raw", func(b *testing.B) {
		for b.Loop() {
			if _, err := c.Complete(b.Context(), r); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("typed", func(b *testing.B) {
		service := openai.NewChatCompletionService(option.WithBaseURL(r.Model.BaseURL), option.WithHTTPClient(c.http))
		format := &openai.ResponseFormatJSONSchemaParam{}
		format.JSONSchema.Name, format.JSONSchema.Schema = "Answer", json.RawMessage(r.Schema.json)
		params := openai.ChatCompletionNewParams{Model: r.Model.ID, Messages: messages}
		params.ResponseFormat.OfJSONSchema = format
		for b.Loop() {
			if _, err := service.New(b.Context(), params); err != nil {
				b.Fatal(err)
			}
		}
	})
}
