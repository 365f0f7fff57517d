package message

import (
	"strings"
	"testing"
)

func TestHTMLKeepsWhatAReaderSees(t *testing.T) {
	for _, c := range [][2]string{
		{`<style>p{color:red}</style><script>x()</script><p>a_b &lt;c@example.org&gt; 2*3<br>d`, "a_b <c@example.org> 2*3\nd"},
		{`<p hidden>x</p><p style="color:red; DISPLAY: none">x</p><p style="opacity:0">x</p><p style="opacity:0.9">seen`, "seen"},
		{`<div style="font-size:0">x<p style="font-size:0.9em">seen</p></div><p style="font-size:1px">x`, "seen"},
		{"a&zwnj;&nbsp;&zwnj;&nbsp;&#847; b\u200bc می\u200cرود", "a bc می\u200cرود"},
		{`<img src="https://example.net/t" width="1" alt="t"><img src="x"><img src="x" alt="A bee">`, "(image: A bee)"},
		{`go <a href="https://example.org/?q=a+b/c;d">here</a> now`, "go [here](https://example.org/?q=a+b/c;d) now"},
		{`<a href="mailto:a@example.org">a@example.org</a> <a href="javascript:x()">b</a> <a href="#top">c</a>`, "a@example.org b c"},
		{`<table><tr><th>Item<th>Cost<tr><td><p>a|b<p>c<td>4</table>`, "| Item | Cost |\n|---|---|\n| a\\|b c | 4 |"},
		{`<table><tr><td rowspan=2>a<td>b<td>c<tr><td>d<td>e<tr><td colspan=2>f<td>g</table>`, "| a | b | c |\n|---|---|---|\n|  | d | e |\n| f |  | g |"},
		{`<table><tr><td>Menu<td><table><tr><td>1<td>2</table></table>`, "Menu\n\n| 1 | 2 |\n|---|---|"},
		{`<table role="presentation"><tr><td>one<td>two</table>`, "one\n\ntwo"},
		{strings.Repeat("<blockquote>", 400) + "a", strings.Repeat("> ", 12) + "a"},
		{strings.Repeat("a<!-- -->", 200), strings.Repeat("a", 200)},
		{"<pre>a &lt; b\n  c</pre>", "```\na < b\n  c\n```"},
	} {
		got, err := HTMLToMarkdown(c[0], "")
		equal(t, "error", err, nil)
		equal(t, c[0], got, c[1])
	}
}

func TestRelativeLinksAreResolved(t *testing.T) {
	got, _ := HTMLToMarkdown(`<a href="../b?x=1">b</a>`, "https://example.org/docs/a/")
	equal(t, "link", got, "[b](https://example.org/docs/b?x=1)")
}

func TestTooManyTagsAreRefusedByName(t *testing.T) {
	if _, err := HTMLToMarkdown(strings.Repeat("<p>", 300_001), ""); err == nil || !strings.Contains(err.Error(), "300,000 tags") {
		t.Fatalf("got %v", err)
	}
}

func TestQuotedHTMLStaysForeign(t *testing.T) {
	const said = `On Tue, Jan 5, 2027 at 2:00&#8239;PM Envoy &lt;<a href="mailto:e@example.org">e@example.org</a>&gt; wrote:`
	for name, page := range map[string]string{
		"Gmail":   `<div>yes</div><br><div class="gmail_quote"><div>` + said + `<br></div><blockquote class="gmail_quote">Send?</blockquote></div>`,
		"forward": `<div>yes</div><div class="gmail_quote">Send?</div>`,
		"Apple":   `yes<br><div>Sent from my iPhone</div><div><br><blockquote type="cite">` + said + `</blockquote></div><blockquote>Send?</blockquote>`,
		"Outlook": `<div>yes</div><div>Get <a href="https://example.com/app">Outlook for iOS</a></div><hr><div id="divRplyFwdMsg"><font><b>From:</b> Envoy<br>` +
			`<b>Sent:</b> Tuesday<br><b>To:</b> Ada<br><b>Subject:</b> Send?</font></div><div>Send?</div>`,
	} {
		text, _ := HTMLToMarkdown(page, "")
		equal(t, name, Fresh(text), "yes")
	}
}

func FuzzHTMLToMarkdown(f *testing.F) {
	f.Add(`<table><caption>c</caption><tr><td colspan=9 rowspan=-1><a href="x y"> <b>a</b></a><td><img alt=b></table><ol start=3><li><pre>x`)
	f.Fuzz(func(t *testing.T, page string) {
		if text, _ := HTMLToMarkdown("<p hidden>unseen words</p>"+page, "https://example.org/"); strings.Contains(text, "unseen words") && !strings.Contains(page, "unseen") {
			t.Fatalf("hidden text in %q", text)
		}
	})
}
