package llm

import (
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const searched = `{"status":"completed","error":null,"output":[
	{"type":"reasoning","summary":[]},
	{"type":"web_search_call","status":"completed","action":{"type":"search","sources":[
		{"type":"url","url":"https://guide.example/"},{"type":"url","url":"https://hotel.example/"}]}},
	{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Rooms cost 89 euros.",
		"annotations":[{"type":"url_citation","url":"https://hotel.example/","title":"Hotel Rhein"}]}]}],
	"usage":{"input_tokens":10000,"output_tokens":200}}`

func TestSearchSendsOnlyTheQueryAndGivesSourcesAndCost(t *testing.T) {
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := gjson.GetBytes(body, "[input,store,max_tool_calls,tools.0.type,tools.0.external_web_access]").Raw
		if r.URL.Path != "/v1/responses" || got != `["hotels",false,2,"web_search",false]` {
			t.Errorf("%s got %s", r.URL.Path, body)
		}
		say(http.StatusOK, searched)(w, r)
	})
	model := Model{ID: "gpt-6-luna", BaseURL: url, Prices: Prices{Input: 1, Output: 5}}
	found, err := New().Search(t.Context(), model, "hotels")
	want := "Rooms cost 89 euros.\n\nSources:\nhttps://hotel.example/\nhttps://guide.example/"
	if err != nil || !strings.HasSuffix(found.Text, want) {
		t.Errorf("got %q, %v", found.Text, err)
	}
	if math.Abs(found.Cost-0.021) > 1e-9 || found.Cost > model.WorstSearchCost() {
		t.Errorf("it cost %v, and the worst is %v", found.Cost, model.WorstSearchCost())
	}
}

func TestAnswerFromMemoryIsNoSearch(t *testing.T) {
	url, _ := serve(t, say(http.StatusOK, strings.Replace(searched, "web_search_call", "reasoning", 1)))
	found, err := New().Search(t.Context(), Model{ID: "gpt-6-luna", BaseURL: url, Prices: Prices{Input: 1}}, "hotels")
	if !errors.As(err, new(*Unusable)) || found.Text != "" || found.Cost != 0.01 {
		t.Errorf("got %+v, %v", found, err)
	}
}
