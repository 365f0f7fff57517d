package message

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMarkdownRendersSafely(t *testing.T) {
	for source, want := range map[string]string{
		"**x**\ny":                                   "<strong>x</strong><br>\ny",
		"<script>a()</script> <b>c</b>":              "&lt;script&gt;a()&lt;/script&gt; &lt;b&gt;c&lt;/b&gt;",
		"[a](javascript:x) ![](file:///b) <ftp://c>": "a file:///b &lt;ftp://c&gt;",
		"Ada <ada@example.org>":                      "Ada &lt;ada@example.org&gt;",
		"9~12 and 14~18":                             "9~12 and 14~18",
		"[hidden]: words":                            "[hidden]: words",
	} {
		equal(t, source, renderMarkdown(source, ""), "<p>"+want+"</p>\n")
	}
}

func TestALinkShowsWhereItLeads(t *testing.T) {
	anchor := regexp.MustCompile(`<a href="([^"]*)">([^<]*)</a>`)
	for _, c := range []struct{ source, shown, target string }{
		{"https://a.example/b_c?d=1&e=2", "{https://a.example/b_c?d=1&e=2}", "https://a.example/b_c?d=1&e=2"},
		{"https://a.example?d=1", "{https://a.example?d=1}", "https://a.example?d=1"},
		{"www.a.example", "{www.a.example}", "http://www.a.example"},
		{"[a.example](https://www.a.example/b)", "{a.example}", "https://www.a.example/b"},
		{"[the *bill*](https://a.example/b)", "{the bill} (a.example)", "https://a.example/b"},
		{"![bee](https://a.example/b.png)", "{bee} (a.example)", "https://a.example/b.png"},
		{"[![b](https://b.example)](https://a.example)", "{b} (a.example)", "https://a.example"},
		{"[https://b.example](https://a.example)", "https://b.example → {https://a.example}", "https://a.example"},
		{"[a.example/b](https://a.example/c)", "a.example/b → {https://a.example/c}", "https://a.example/c"},
		{"<https://b.example@a.example>", "{https://b.example@a.example} (a.example)", "https://b.example@a.example"},
		{"[x](https://b.example&#64;a.example)", "{x} (a.example)", "https://b.example@a.example"},
		{"[x](https://а.example)", "{x} (xn--80a.example)", "https://%D0%B0.example"},
		{"[bo@a.example](mailto:bo@a.example)", "{bo@a.example}", "mailto:bo@a.example"},
		{"[Yes](mailto:e%2B1@a.example?subject=k&body=yes)", "{Yes}", "mailto:e%2B1@a.example?subject=k&body=yes"},
		{"[No](mailto:e+1@a.example?body=yes)", "{No} (e+1@a.example?body=yes)", "mailto:e+1@a.example?body=yes"},
		{"[Yes](mailto:bo@a.example?body=yes)", "{Yes} (bo@a.example?body=yes)", "mailto:bo@a.example?body=yes"},
	} {
		page := renderMarkdown(c.source, "e+1@a.example")
		equal(t, c.source, html.UnescapeString(anchor.ReplaceAllString(page, "{$2}")), "<p>"+c.shown+"</p>\n")
		equal(t, c.source, strings.Contains(page, `href="`+html.EscapeString(c.target)+`"`), true)
	}
}

func TestATableLosesNoCell(t *testing.T) {
	for rows, isTable := range map[string]bool{"| x | last |": true, "| last |": true, "| x | y | last |": false} {
		page := renderMarkdown("| a | b |\n|---|--:|\n"+rows, "")
		equal(t, rows, strings.Contains(page, "<table>"), isTable)
		equal(t, rows, strings.Contains(page, "last"), true)
	}
}

// costlyMarkdown returns texts of about n repeats that cost Markdown parsers more than n steps.
func costlyMarkdown(n int) map[string]string {
	repeat := func(text string) string { return strings.Repeat(text, n) }
	return map[string]string{
		"ragged table":  repeat("|a") + "\n" + repeat("|-") + repeat("\nx"),
		"escaped pipes": "|a|\n|-|" + repeat("\n|`\\|`|"),
		"quotes":        repeat(">") + repeat("\n>a"), "lists": repeat("- ") + "a" + repeat("\n"),
		"open links": repeat("[a]("), "open targets": repeat("[a](<b"), "brackets": repeat("[") + repeat("]"),
		"emphasis": repeat("*a_ "), "nested emphasis": repeat("*a ") + repeat("a* "), "code": repeat("` ``a"),
		"images": repeat("![") + repeat("](http://a.b)"), "bare links": repeat("http://a.bc/)( www."),
		"words": repeat("a "), "underscores": repeat("a_"), "tags": repeat("<a:"),
	}
}

func TestAMailGrowsNoFasterThanItsMarkdown(t *testing.T) {
	for name, source := range costlyMarkdown(4000) {
		if size := len(renderMarkdown(source, "")); size > 20*len(source) {
			t.Errorf("%s: %d bytes give %d", name, len(source), size)
		}
	}
}

func BenchmarkCostlyMarkdown(b *testing.B) {
	for _, n := range []int{10_000, 40_000} {
		for name, source := range costlyMarkdown(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					renderMarkdown(source, "")
				}
			})
		}
	}
}

func TestWhatIsInvisibleIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"a\u200bb\u202ec": "a⟨U+200B⟩b⟨U+202E⟩c", "a\U000e0041\ufe01": "a⟨U+E0041⟩⟨U+FE01⟩",
		"\x1b\r\u3164": "⟨U+001B⟩⟨U+000D⟩⟨U+3164⟩", "a\u200db": "a⟨U+200D⟩b", "👍\u200d\u200d": "👍\u200d⟨U+200D⟩",
	} {
		equal(t, text, Visible(text), want)
	}
	for _, text := range []string{"Grüße\u00a0!\n\t東京", "❤\ufe0f 👩🏽\u200d💻", "می\u200cخواهم"} {
		equal(t, text, Visible(text), text)
	}
}

func TestTheBodyCannotSwallowTheFooter(t *testing.T) {
	for _, body := range []string{"```\nopen", "<!--", "<div hidden>", "| a |\n|---|"} {
		o := outgoing()
		o.Markdown, o.Footer = body, "Sent **one** mail."
		equal(t, body, compose(t, o).Text, body+"\n\n-- \n"+o.Footer)
		seen, _ := HTMLToMarkdown(o.page(), "")
		equal(t, body, strings.HasSuffix(seen, "---\n\n"+o.Footer), true)
	}
}

func TestEscapeLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{
		"people/bo_x_y", "JOB-1", "Bo <bo_x@example.org>", "[write] a (short) piece!",
		"1 < 2 & 3 > 2", `C:\Users`, "#12", "+44 1.5",
	} {
		equal(t, text, Escape(text), text)
	}
}

func TestEscapedTextShowsAsItIs(t *testing.T) {
	wrapping := regexp.MustCompile(`^<p>|</p>\n$|<a href="https?://[^"]*">|</a>`)
	pieces := append(strings.Split("\\`*_~|[]()<>&#;!+-=:.1aé \n", ""),
		"amp", "https://example.org/", "a@b.org", "www.a.org")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		page := wrapping.ReplaceAllString(renderMarkdown(Escape(text), ""), "")
		if strings.Contains(page, "<") || html.UnescapeString(page) != oneLine(text) {
			t.Fatalf("%q, escaped as %q, shows as %q", text, Escape(text), page)
		}
	})
}
