package message

import (
	"strings"
	"testing"
)

func expectMarkdown(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		got, err := HTMLToMarkdown(c[0], "")
		equal(t, "error", err, nil)
		equal(t, c[0], got, c[1])
	}
}

func TestHTMLKeepsWhatAReaderSees(t *testing.T) {
	expectMarkdown(t, [][2]string{
		{`<style>p{color:red}</style><script>x()</script><p>a_b &lt;c@d.org&gt; 2*3<br>d`, "a_b <c@d.org> 2*3\nd"},
		{"a&zwnj;&nbsp;&zwnj;&nbsp;&#847; b\u200bc می\u200cرود", "a bc می\u200cرود"},
		{`<img src="t" width="1" alt="t"><img src="x"><img src="x" alt="A bee">`, "(image: A bee)"},
		{`go <a href="https://example.org/?q=a+b/c;d">here</a> now`, "go [here](https://example.org/?q=a+b/c;d) now"},
		{`<a href="mailto:a@b.org">a@b.org</a> <a href="javascript:x()">b</a> <a href="#top">c</a>`, "a@b.org b c"},
		{`<a href="/1">one <a href="/2"><b>two</b></a> <a href="/3"><img></a>`, "[one](/1) [**two**](/2) [](/3)"},
		{`<h2>Steps</h2><ol start=3><li>a<ul><li>b</ul><li value=7>c</ol>`, "## Steps\n\n3. a\n  - b\n7. c"},
		{`<b><p>bold</b> plain<noscript> too</noscript>`, "**bold**\n\nplain too"},
		{strings.Repeat("<blockquote>", 400) + "a", strings.Repeat("> ", 12) + "a"},
		{strings.Repeat("a<!-- -->", 200), strings.Repeat("a", 200)},
		{"<pre>a &lt; b\n  c</pre>", "```\na < b\n  c\n```"},
	})
}

func TestFiguresKeepTheirValue(t *testing.T) {
	expectMarkdown(t, [][2]string{
		{`<del>40</del><ins>35</ins>`, "~~40~~35"},
		{`<style>.was{text-decoration:line-through}</style><span class=was>$<span>40</span></span> 35`, "~~$40~~ 35"},
		{`$19<sup>99</sup> CO<sub>2</sub>`, "$19^(99) CO_(2)"},
		{`$19<span style="vertical-align:super">99</span>`, "$19^(99)"},
		{`$19<span style="font-size:9px">99</span> 1<span lang=en>00</span>`, "$19 99 100"},
		{`1<sup>3</sup>/<sub>4</sub> ¾`, "1^(3)/_(4) ¾"},
		{`<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>`, "(3)/(4)"},
		{`<div style="display:flex"><span>2</span><span>50</span></div>`, "2 50"},
		{`5 <font face=Symbol>m</font>g`, "5 (in a symbol font: m)g"},
	})
}

func TestCellsKeepTheirColumn(t *testing.T) {
	const head, want = "<tr><th>Day<th>Out<th>In", "| Day | Out | In |\n|---|---|---|\n"
	expectMarkdown(t, [][2]string{
		{"<table>" + head + "<tr><td><p>a|b<p>c<td><td>4", want + "| a\\|b<br>c |  | 4 |"},
		{"<table>" + head + "<tr><td rowspan=2>a<td>b<td>c<tr><td>d<td>e<tr><td colspan=2>f<td>g",
			want + "| a | b | c |\n|  | d | e |\n| f |  | g |"},
		{"<table role=presentation>" + head + "<tr><td>1<td><td><table><tr><td>4</table>", want + "| 1 |  | 4 |"},
		{"<table><tr><td><h1>May</h1>" + head + "<tr><td><td><td>4", "# May\n\n" + want + "|  |  | 4 |"},
		{"<table><thead><tr><th rowspan=9>Day<th>Out<th>In<tbody><tr><td>1<td>2<td>3", want + "| 1 | 2 | 3 |"},
		{"<table><tr><th colspan=2>a<th>b<tr><td>1<td>2<td>3", "| a |  | b |\n|---|---|---|\n| 1 | 2 | 3 |"},
		{`<table><tr><td>Menu<td><table><tr><td>1<td>2</table></table>`, "Menu\n\n| 1 | 2 |\n|---|---|"},
		{`<table><tr><td><td>one<td><tr><td><td>two</table>`, "one\ntwo"},
	})
}

func TestFormFieldsShowTheirValues(t *testing.T) {
	expectMarkdown(t, [][2]string{
		{`<input type=checkbox checked>Vegan<input type=radio>Fish`, "[x] Vegan [ ] Fish"},
		{`<input value=Bo><input><input type=hidden value=x><textarea>a <b> c</textarea>`,
			"[Bo] [empty field] a <b> c"},
		{`<select><option>S<option selected>M</select><select><option>1<option>2</select>`, "[M] [1]"},
	})
}

func TestHiddenTextIsLeftOutAndSaidToBe(t *testing.T) {
	for _, page := range []string{
		`<p hidden>x`, `<p style="color:red; DISPLAY: none">x`, `<p style="opacity:0">x`, `<p style="font-size:1px">x`,
		`<p style="visibility:hidden"><b>x`, `<p style="height:0;overflow:hidden">x`,
		`<p style="position:absolute;left:-9999px">x`, `<p style="display:/**/none">x`,
		`<style><!-- /* } */ a::before, .a {display:none} --></style><p class="b a">x`,
		`<style>@import "x"; @media screen {div i > b {font-size:0}}</style><div><p><i><b>x`,
		`<style>p[id="a b"] {display:none !important}</style><p id="a b" style="display:block">x`,
		`<style>#a {display:none} p.b {display:block}</style><p id=a class=b>x`,
		`<font color=white>x`, `<p style="color:transparent">x`,
		`<style>td {color:rgb(1, 2, 51)}</style><table bgcolor="#003"><tr><td>x`,
	} {
		expectMarkdown(t, [][2]string{{"<p>seen</p>" + page, "seen\n\n[Text that is hidden from view is left out.]"}})
	}
}

func TestTextThatMayBeVisibleStays(t *testing.T) {
	for _, page := range []string{
		`<p style="opacity:0.9">`, `<div style="font-size:0"><p style="font-size:14px">`, `<body style="opacity:0">`,
		`<div style="visibility:hidden"><p style="visibility:visible">`,
		`<style>@media (max-width:400px) {p {display:none}} @media print {p {display:none}}</style><p>`,
		`<style>p {display:none} p:hover, div p {display:none} .a {display:block}</style><p class=a>`,
		`<p style="color:#fff;background:navy">`, `<table><tr><td background=a.png><font color=white>`,
		`<p style="color:#fff;background-image:url(a);background-color:#fff">`,
		`<style>p:nth-child(1) {background:#000}</style><p style="color:#fff">`,
		`<link rel=stylesheet href=a.css><p style="color:#fff">`, `<font color=white><p></font>`,
	} {
		expectMarkdown(t, [][2]string{{page + "seen", "seen"}})
	}
}

func TestRelativeLinksAreResolved(t *testing.T) {
	got, _ := HTMLToMarkdown(`<a href="../b?x=1">b</a>`, "https://example.org/docs/a/")
	equal(t, "link", got, "[b](https://example.org/docs/b?x=1)")
}

func TestTooManyTagsAreRefusedByName(t *testing.T) {
	if _, err := HTMLToMarkdown(strings.Repeat("<p>", 300_001), ""); err == nil ||
		!strings.Contains(err.Error(), "300,000 tags") {
		t.Fatalf("got %v", err)
	}
}

func TestQuotedHTMLStaysForeign(t *testing.T) {
	const said = `On Tue, Jan 5, 2027 at 2:00&#8239;PM Envoy &lt;<a ` +
		`href="mailto:e@example.org">e@example.org</a>&gt; wrote:`
	for name, page := range map[string]string{
		"Gmail": `<div>yes</div><br><div class="gmail_quote"><div>` + said +
			`<br></div><blockquote class="gmail_quote">Send?</blockquote></div>`,
		"forward": `<div>yes</div><div class="gmail_quote">Send?</div>`,
		"Yahoo":   `yes<div class="ydp1yahoo_quoted">Send?</div>`,
		"Apple": `yes<br><div>Sent from my iPhone</div><div><br><blockquote type="cite">` + said +
			`</blockquote></div><blockquote>Send?</blockquote>`,
		"Outlook": `<div>yes</div><div>Get <a href="https://example.com/app">Outlook for iOS</a></div><hr><div>` +
			`<b>From:</b> Envoy<br><b>Sent:</b> Tuesday<br><b>To:</b> Ada<br><b>Subject:</b> ` +
			`Send?</div><div>Send?</div>`,
		"Outlook, with no address": `<p>yes<p><b>Feladó:</b> Sam<br><b>Küldve:</b> 2027. január 4. 9:00<br>` +
			`<b>Címzett:</b> Ada<br><b>Tárgy:</b> Számla<p>Send?`,
		"in a list, in bold":  `yes<ul><li><b><blockquote>Send?`,
		"a link with no text": `yes<blockquote><a href="https://example.net/"><img></a></blockquote>`,
	} {
		text, _ := HTMLToMarkdown(page, "")
		equal(t, name, Fresh(text), "yes")
	}
}

func FuzzHTMLToMarkdown(f *testing.F) {
	f.Add(`<table><caption>c</caption><tr><td colspan=9 rowspan=-1><a href="x y"> <b>a</b></a><td><img alt=b></table>`)
	f.Add(`<style>@media all{a .b>i[c]{color:#fff}}</style><ol start=3><li><pre>x<select><option>y</select><mfrac>1`)
	f.Fuzz(func(t *testing.T, page string) {
		text, _ := HTMLToMarkdown("<p hidden>unseen words</p>"+page, "https://example.org/")
		if len(text) > 100*len(page)+200 {
			t.Fatalf("%d bytes became %d", len(page), len(text))
		}
		if strings.Contains(text, "unseen words") && !strings.Contains(page, "display") &&
			!strings.Contains(page, "unseen") {
			t.Fatalf("hidden text in %q", text)
		}
	})
}
