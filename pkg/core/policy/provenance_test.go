package policy_test

import (
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/policy"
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
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(addresses))), " "); got != want || urls != nil {
			t.Errorf("%q holds %q and the URLs %q, want %q", text, got, urls, want)
		}
	}
}

func TestURLsAreFoundWhole(t *testing.T) {
	for text, want := range map[string]string{
		"See HTTPS://Example.net/Menu/.":              "example.net/Menu",
		"<https://example.net/a?b=1&c=2#top>":         "example.net/a?b=1&c=2",
		"(see https://example.net/Go_(game)), or not": "example.net/Go_(game)",
		"[https://example.net/a](http://example.com)": "example.net/a example.com",
		"Read “https://example.net/a”, please":        "example.net/a",
		"Lies „www.example.net/a“ und «example.com»":  "www.example.net/a example.com",
		"请看「https://example.net/a」，谢谢":                "example.net/a",
		"`https://example.net/a`":                     "example.net/a",
		"http://wiki:8080/page":                       "wiki:8080/page",
		"https://example.net/@bob":                    "example.net/@bob",
		"It costs 3.50 or so.":                        "",
	} {
		if _, urls := policy.Identifiers(text); strings.Join(urls, " ") != want {
			t.Errorf("%q holds %q, want %q", text, urls, want)
		}
	}
}

func TestOnlyOneAddressIsCanonical(t *testing.T) {
	for typed, want := range map[string]string{
		" Bob@Example.net ": bob, "Bob Ross <bob@example.net>": bob, "mailto:bob@example.net": bob, `"ada@example.org" <bob@example.net>`: bob,
		"bob": "", "bob@localhost": "", bob + ", " + ada: "", bob + "\r\nBcc: " + ada: "", `"bob@example.net"@example.org`: "", "bob@[192.0.2.1]": "",
	} {
		if got := policy.CanonicalAddress(typed); got != want {
			t.Errorf("%q is %q, want %q", typed, got, want)
		}
	}
}

// Whatever is found was there to be read, in that order.
func FuzzIdentifiers(f *testing.F) {
	for _, seed := range []string{"Ask <bob@example.net>.", "[a](https://example.net/(b)))", "„example.net/a“", `a\_b@c.de`, "http://", "发a@b.cn给"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses, urls := policy.Identifiers(text)
		for _, found := range slices.Concat(addresses, urls) {
			if !strings.Contains(strings.ToLower(strings.ReplaceAll(text, `\_`, "_")), strings.ToLower(found)) || len(strings.Fields(found)) > 1 {
				t.Errorf("%q does not hold %q", text, found)
			}
		}
	})
}

// A URL with something added to it is never the URL that was read.
func FuzzCanonicalURL(f *testing.F) {
	for _, seed := range []string{"https://Example.net/a/", "example.net?a=http://b", "İ.example/ß", "://", "HTTP://a#b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		url, _, _ = strings.Cut(strings.TrimSpace(url), "#")
		canonical := policy.CanonicalURL(url)
		if got := policy.CanonicalURL(url + "#top"); got != canonical && url == strings.TrimSpace(url) {
			t.Errorf("%q is %q, but with a fragment %q", url, canonical, got)
		}
		for _, more := range []string{"x", "/x", "?x", ".example.com", "@example.com"} {
			if policy.CanonicalURL(url+more) == canonical {
				t.Errorf("%q passes for %q", url+more, url)
			}
		}
	})
}
