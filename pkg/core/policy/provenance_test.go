package policy_test

import (
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

func TestAddressesAreFoundWhole(t *testing.T) {
	for text, want := range map[string]string{
		"Ask Bob <Bob@Example.NET>.":            "bob@example.net",
		"jim.bob@example.net.example.com, then": "jim.bob@example.net.example.com",
		"[Bob](mailto:bob@example.net?cc=)":     "bob@example.net",
		"**bob+tax@example.net**":               "bob+tax@example.net",
		`bob\_ross@example.net`:                 "bob_ross@example.net",
		"o'neil@example.net’s desk":             "o'neil@example.net",
		"a@example.net;b@example.net":           "a@example.net b@example.net",
		"'bob@example.net'":                     "'bob@example.net bob@example.net",
		"请发给bob@example.net谢谢":                  "bob@example.net 请发给bob@example.net谢谢",
		"josé@bücher.example":                   "josé@bücher.example",
		"meet @bob at 5@home.":                  "",
	} {
		addresses, urls := policy.Identifiers(text)
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(addresses))), " "); got != want ||
			urls != nil {
			t.Errorf("%q holds %q and the URLs %q, want %q", text, got, urls, want)
		}
	}
}

func TestURLsAreFoundWhole(t *testing.T) {
	for text, want := range map[string]string{
		"See HTTPS://Example.net/Menu/.":              "https://example.net/Menu/",
		"<https://example.net/a?b=1&c=2#top>":         "https://example.net/a?b=1&c=2",
		"(see https://example.net/Go_(game)), or not": "https://example.net/Go_(game)",
		"[https://example.net/a](http://example.com)": "https://example.net/a http://example.com",
		"Read “https://example.net/a”, please":        "https://example.net/a",
		"Lies „www.example.net/a“ und «example.com»":  "https://www.example.net/a https://example.com",
		"请看「https://example.net/a」，谢谢":                "https://example.net/a",
		"`https://example.net/a`":                     "https://example.net/a",
		"http://wiki:8080/page":                       "http://wiki:8080/page",
		"https://example.net/@bob":                    "https://example.net/@bob",
		"It costs 3.50 or so.":                        "",
	} {
		if _, urls := policy.Identifiers(text); strings.Join(urls, " ") != want {
			t.Errorf("%q holds %q, want %q", text, urls, want)
		}
	}
}

// Whatever is found was there to be read, in that order.
func FuzzIdentifiers(f *testing.F) {
	for _, seed := range []string{"Ask <bob@example.net>.", "[a](https://example.net/(b)))", "„example.net/a“",
		`a\_b@c.de`, "http://", "发a@b.cn给"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses, urls := policy.Identifiers(text)
		for _, found := range slices.Concat(addresses, urls) {
			if !strings.Contains(strings.ToLower(strings.ReplaceAll(text, `\_`, "_")),
				strings.ToLower(strings.TrimPrefix(found, "https://"))) || len(strings.Fields(found)) > 1 {
				t.Errorf("%q does not hold %q", text, found)
			}
		}
	})
}

func TestAURLIsFetchedAsItWasFoundHoweverTheModelSpellsIt(t *testing.T) {
	var c task.Context
	c.See(policy.RequestURL("HTTP://Example.net/Menu#top"), task.Typed)
	for _, typed := range []string{"https://EXAMPLE.net/Menu/", "example.net/Menu",
		"http://example.net/Menu#31-41-59"} {
		if got := policy.AsFound(c, typed); got != "http://example.net/Menu" {
			t.Errorf("%q is fetched as %q", typed, got)
		}
	}
	for _, typed := range []string{"example.net/menu", "example.net/Menu?", "example.net/Menu//",
		"example.net:80/Menu"} {
		if got := policy.AsFound(c, typed); c.ProvenanceOf(got) != task.Unseen {
			t.Errorf("%q passes for what was read", typed)
		}
	}
}
