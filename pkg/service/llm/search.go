package llm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

const (
	searchTime   = 2 * time.Minute
	searchPrice  = 0.01 // dollars for each search that the model makes, besides its tokens
	searchCalls  = 2
	searchInput  = 128_000 // the most that the search tool gives a model to read
	searchOutput = 4000
	maxSources   = 10

	searchInstructions = "Search the web for the user's words. Report briefly what the pages say, " +
		"with exact names, figures and dates, and cite each page."
)

// Findings are what a web search gave: a model's summary, then the pages that it drew on.
type Findings struct {
	Text  string
	Usage Usage
	Cost  float64
}

// WorstSearchCost is the most that Search can cost.
func (m Model) WorstSearchCost() float64 {
	return searchCalls*searchPrice + m.Prices.Cost(Usage{Input: searchInput, Output: searchOutput})
}

// Search has a model look a query up in OpenAI's index of the web. The model is
// given nothing but the query, and no site is contacted.
func (c *Client) Search(ctx context.Context, m Model, query string) (Findings, error) {
	request := responses.ResponseNewParams{
		Model:        m.ID,
		Instructions: openai.String(searchInstructions),
		Input:        responses.ResponseNewParamsInputUnion{OfString: openai.String(query)},
		Tools: []responses.ToolUnionParam{{OfWebSearch: &responses.WebSearchToolParam{
			Type:              responses.WebSearchToolTypeWebSearch,
			ExternalWebAccess: openai.Bool(false),
			// Without this, results are for the United States.
			UserLocation: responses.WebSearchToolUserLocationParam{Type: "approximate"},
		}}},
		ToolChoice: responses.ResponseNewParamsToolChoiceUnion{
			OfToolChoiceMode: openai.Opt(responses.ToolChoiceOptionsRequired),
		},
		Include:         []responses.ResponseIncludable{responses.ResponseIncludableWebSearchCallActionSources},
		Reasoning:       shared.ReasoningParam{Effort: shared.ReasoningEffortLow},
		MaxToolCalls:    openai.Int(searchCalls),
		MaxOutputTokens: openai.Int(searchOutput),
		Store:           openai.Bool(false),
	}
	allowed := callLimits{maxTries, searchTime}
	answer, err := c.call(ctx, m, allowed, func(ctx context.Context, options ...option.RequestOption) error {
		service := responses.NewResponseService(options...)
		_, err := service.New(ctx, request)
		return err
	})
	if err != nil {
		return Findings{}, err
	}
	count := func(path string) int { return max(int(answer.Get(path).Int()), 0) }
	searches := count(`output.#(type=="web_search_call")#|#`)
	found := Findings{Usage: Usage{
		Input:     count("usage.input_tokens"),
		Cached:    count("usage.input_tokens_details.cached_tokens"),
		Output:    count("usage.output_tokens"),
		Reasoning: count("usage.output_tokens_details.reasoning_tokens"),
	}}
	found.Cost = float64(searches)*searchPrice + m.Prices.Cost(found.Usage)
	if searches == 0 { // what it wrote is from memory
		return found, &Unusable{Reason: "the provider made no search"}
	}
	var summary strings.Builder
	for _, text := range answer.Get("output.#.content.#.text|@flatten").Array() {
		summary.WriteString(text.Str)
	}
	var sources []string
	cited, consulted := "output.#.content.#.annotations.#.url", "output.#.action.sources.#.url"
	for _, url := range answer.Get("[" + cited + "," + consulted + `]|@flatten:{"deep":true}`).Array() {
		if len(sources) < maxSources && !slices.Contains(sources, url.Str) {
			sources = append(sources, url.Str)
		}
	}
	found.Text = fmt.Sprintf("A model's summary of the pages found:\n%s\n\nSources:\n%s",
		cmp.Or(summary.String(), "(none)"), strings.Join(sources, "\n"))
	return found, nil
}
