package config

import (
	"strings"
	"testing"
)

func TestToolPathsFollowTheFile(t *testing.T) {
	c := parse(t, least+`tools.a.command = ["bin/a", "x/y"]
		tools.b.command = ["b"]
		tools.c = { url = "https://c.example/mcp", token_file = "token" }`, nil)
	equal(t, "a", strings.Join(c.Tools["a"].Command, " "), "/etc/Zoë's envoy/bin/a x/y")
	equal(t, "b", c.Tools["b"].Command[0], "b")
	equal(t, "token", c.Tools["c"].TokenFile, "/etc/Zoë's envoy/token")
}

func TestEachMistakeAboutToolsIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`[tools.a]`:                    "needs either command",
		`tools.a.command = "npx shop"`: "must be a list",
		`tools.a.url = "shop.example"`: "https://HOST",
		`tools."a.b".command = ["a"]`:  "a server's name",
		`web.search = "google"`:        "SearXNG",

		`tools.a = { command = ["a"], alow = ["b"] }`:       "unknown key",
		`tools.a = { command = ["a"], hide = ["[b"] }`:      `"read_*"`,
		`tools.a = { command = ["a"], hide = ["a.order"] }`: "without the server's",
		`tools.a = { command = ["a"], env = ["hush"] }`:     "NAME=value",
		`tools.a = { command = ["a"], token_file = "t" }`:   "token_file with url",
	} {
		_, err := Parse([]byte(least+text), "config.toml", env{}.get)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}

func TestSearchIsOnByDefaultOnlyIfOpenAIGetsEveryPrompt(t *testing.T) {
	const local = `models.nano = { id = "small", base_url = "http://models.example/v1" }` + "\n"
	equal(t, "at OpenAI", parse(t, least, nil).Web.Search, SearchOpenAI)
	equal(t, "partly local", parse(t, least+local, nil).Web.Search, SearchOff)
	c := parse(t, least+local+`web.search = " OpenAI"`, nil)
	equal(t, "asked for", c.Web.Search, SearchOpenAI)
	equal(t, "its model", c.SearchModel().ID, c.Models.Mini.ID)
}
