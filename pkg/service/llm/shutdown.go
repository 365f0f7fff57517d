package llm

import (
	"context"
	"net/url"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// Shutdown returns the day on which OpenAI will retire a model. It is zero if
// none is announced, if the question fails, and at any other server.
func (c *Client) Shutdown(ctx context.Context, m Model) (day time.Time) {
	if m.atOpenAI() {
		once := callLimits{1, retryWindow}
		answer, _ := c.call(ctx, m, once, func(ctx context.Context, o ...option.RequestOption) error {
			return (&openai.Client{Options: o}).Get(ctx, "models/"+url.PathEscape(m.ID), nil, nil)
		})
		day, _ = time.Parse(time.DateOnly, answer.Get("shutdown_date").Str)
	}
	return day
}
