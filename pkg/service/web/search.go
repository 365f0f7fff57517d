package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

const maxResults = 8

// Search asks the SearXNG server at base, and returns the best results as text.
// The operator chose the server, so it may be private.
func Search(ctx context.Context, base, query string) (string, error) {
	text, err := search(ctx, base, query)
	if errors.Is(err, statusError(http.StatusForbidden)) {
		err = fmt.Errorf("%w; SearXNG does so until json is among search.formats in its settings.yml", err)
	}
	return text, failure("search the web", err)
}

func search(ctx context.Context, base, query string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base, nil)
	if err != nil {
		return "", err
	}
	request.URL.Path = strings.TrimSuffix(strings.TrimRight(request.URL.Path, "/"), "/search") + "/search"
	request.URL.RawQuery = url.Values{"q": {plainWords(query)}, "format": {"json"}}.Encode()
	request.Header.Set("User-Agent", userAgent)
	page, err := (&Client{AllowPrivate: true}).send(request, noRedirect)
	if err != nil {
		return "", err
	}
	answer := gjson.ParseBytes(page.Data)
	if !answer.Get("results").IsArray() {
		return "", errors.New("the answer is not SearXNG's JSON; check web.search")
	}
	results := answer.Get("results").Array()
	if silent := answer.Get("unresponsive_engines"); len(results) == 0 && len(silent.Array()) > 0 {
		return "", fmt.Errorf("nothing was found, and these engines did not answer: %.300s", silent.Raw)
	}
	results = results[:min(len(results), maxResults)]
	var text strings.Builder
	fmt.Fprintf(&text, "%d results.", len(results))
	for _, result := range results {
		line := func(field string) string { return strings.Join(strings.Fields(result.Get(field).Str), " ") }
		fmt.Fprintf(&text, "\n\n%.200s\n%.2000s\n%.600s", line("title"), line("url"), line("content"))
	}
	return text.String(), nil
}

// plainWords drops the "!" with which a query could choose the engine or site that gets it.
func plainWords(query string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(query, "!", " ")), " ")
}
