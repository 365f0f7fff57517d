package llm

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func bodyOf(r *http.Request) gjson.Result {
	data, _ := io.ReadAll(r.Body)
	return gjson.ParseBytes(data)
}

func TestAPromptThatAlwaysFailsWhileOthersWorkIsUnusable(t *testing.T) {
	const guardrail = `{"error":{"code":403,"message":"Request blocked: prompt injection patterns detected"}}`
	for name, c := range map[string]struct {
		fail      http.HandlerFunc
		worstCase bool // the call may have been charged, so its usage is unknown
	}{
		"504":                    {say(504, "<html>Gateway Time-out</html>"), false},
		"503":                    {say(503, "upstream connect error"), false},
		"OpenRouter's guardrail": {say(403, guardrail), false},
		"dropped":                {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
		"silent":                 {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, true},
	} {
		url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(bodyOf(r).Raw, "<a> & b") {
				c.fail(w, r)
			} else {
				fmt.Fprint(w, good)
			}
		})
		client := quick()
		client.Timeout, client.noWorkWithin = time.Second, 0
		reply, err := client.Complete(t.Context(), ask(url))
		if kind(err) != "unusable" || Unbilled(err) || reply.Content != "" || c.worstCase != (reply.Usage == Usage{}) {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestEachOfOpenAIsModelsGetsOnlyTheFieldsThatItTakes(t *testing.T) {
	for id, want := range map[string]struct{ cacheOptions, effort bool }{
		"gpt-4o-mini": {}, "gpt-4.1": {}, "ft:gpt-4.1:org::x": {}, "gpt-5.2-chat-latest": {},
		"gpt-5": {effort: true}, "gpt-5.4-mini": {effort: true}, "o3": {effort: true},
		"gpt-5.6-sol": {true, true}, "gpt-6-luna": {true, true}, "gpt-6.2-sol-2026-11-05": {true, true},
	} {
		r := ask("https://api.openai.com/v1")
		r.Model.ID = id
		_, body := sent(t, r)
		if body.Get("prompt_cache_options").Exists() != want.cacheOptions ||
			strings.Contains(body.Raw, "prompt_cache_breakpoint") != want.cacheOptions ||
			body.Get("reasoning_effort").Exists() != want.effort || body.Get("max_tokens").Exists() {
			t.Errorf("%s was sent %s", id, body.Raw)
		}
	}
}

// ollama knows only max_tokens, and cuts a prompt down to its context without a word.
func ollama(t *testing.T, context int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := bodyOf(r)
		if body.Get("max_tokens").Int() != 100 {
			t.Errorf("the output is not limited: %s", body.Get("@keys"))
		}
		tokens := min(len(body.Get("messages").Raw)/4, context)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"{}"}}],"usage":{"prompt_tokens":%d}}`, tokens)
	}
}

func TestAPromptThatOllamaCutIsNotTakenForAnswered(t *testing.T) {
	for _, c := range []struct {
		line           string
		lines, context int
		want           string
	}{
		{"What did the boiler cost last year?\n", 400, 4096, ""},
		{"What did the boiler cost last year?\n", 500, 4096, "too long"},
		{"What did the boiler cost last year?\n", 2000, 5000, "too long"},
		{"去年のボイラーの費用はいくらですか\n", 500, 4096, "too long"},
		{"|------------------------|          |\n", 2000, 3000, ""}, // such text does take few tokens
	} {
		url, _ := serve(t, ollama(t, c.context))
		r := ask(url)
		r.Model.ID, r.Messages[1].Text = "gpt-oss:20b", strings.Repeat(c.line, c.lines)
		_, err := quick().Complete(t.Context(), r)
		if kind(err) != c.want || err != nil && !strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestImagesStayWhereTheyBelongInTheOneUserMessage(t *testing.T) {
	r := ask("http://example.org/v1")
	r.Messages[1].Images = []Image{{"image/png", []byte("abc")}}
	r.Messages = append(r.Messages, Message{Text: "last"})
	_, body := sent(t, r)
	expect(t, body, map[string]string{
		"messages.#.role":           `["system","user"]`,
		"messages.0.content":        `"rules"`,
		"messages.1.content.#.type": `["text","image_url","text"]`,
	})
}
