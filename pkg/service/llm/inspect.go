package llm

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"envoy/pkg/fault"
)

// Inspect checks, free of charge, that the server answers, takes the key and
// has the model. Shutdown is zero unless the provider has announced a date.
func (c *Client) Inspect(ctx context.Context, m Model) (shutdown time.Time, err error) {
	path, azure := "models", false // only OpenAI is sure to answer for a single model
	if m.atOpenAI() {
		path += "/" + url.PathEscape(m.ID)
	} else if base, err := url.Parse(m.BaseURL); err == nil && m.atAzure() {
		base.Path, _, _ = strings.Cut(base.Path, "/deployments/")
		m.BaseURL, azure = base.String(), true
	}
	quickly := allowance{tries, min(c.Timeout, patience)}
	answer, err := c.call(ctx, m, quickly, func(ctx context.Context, options ...option.RequestOption) error {
		return (&openai.Client{Options: options}).Get(ctx, path, nil, nil)
	})
	if err != nil || azure || m.atOpenAI() { // Azure does not list deployments
		shutdown, _ = time.Parse(time.DateOnly, answer.Get("shutdown_date").Str)
		return shutdown, err
	}
	for _, model := range answer.Get("data").Array() {
		// Gemini adds a prefix, Ollama a tag and OpenRouter's users a variant; llama.cpp takes any id.
		id := strings.TrimPrefix(model.Get("id").Str, "models/")
		same := id == m.ID || id == m.ID+":latest" || strings.HasPrefix(m.ID, id+":")
		if same || model.Get("owned_by").Str == "llamacpp" {
			return time.Time{}, nil
		}
	}
	return time.Time{}, fault.Config(fmt.Errorf("the server does not list the model %s", m.ID), modelHint)
}
