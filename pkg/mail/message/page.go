package message

import (
	"bufio"
	"html"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tableast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/idna"

	"envoy/pkg/lazy"
)

var htmlRenderer = sync.OnceValue(func() renderer.Renderer {
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return renderer.NewRenderer(renderer.WithNodeRenderers(
		util.Prioritized(goldhtml.NewRenderer(goldhtml.WithHardWraps()), 1000), util.Prioritized(tables, 500)))
})

const (
	shaded   = "background:rgba(128,128,128,.14);font-size:13px"
	wrapping = "white-space:pre-wrap;word-break:break-word"
	cell     = "padding:6px 8px;vertical-align:top;border-bottom:"
)

// styles leave text and page colours to the mail program and add only greys, which suit dark mode
// as well as light. On a phone, code and links wrap, and a wide table scrolls within the page.
var styles = strings.NewReplacer(
	"<pre><code", `<pre style="padding:10px 12px;border-radius:6px;`+shaded+";"+wrapping+`"><code`,
	"<code>", `<code style="padding:1px 4px;border-radius:4px;`+shaded+`;word-break:break-word">`,
	"<blockquote>", `<blockquote style="margin:1em 0;padding-left:12px;border-left:3px solid #999">`,
	"<table>", `<div style="margin:1em 0;overflow-x:auto"><table style="border-collapse:collapse;font-size:14px">`,
	"</table>", "</table></div>",
	"<th>", `<th align="left" style="`+cell+`2px solid #999">`, "<th ", `<th style="`+cell+`2px solid #999" `,
	"<td", `<td style="`+cell+`1px solid #999"`, "<hr>", `<hr style="border:0;border-top:1px solid #999">`,
	"<a ", `<a style="word-break:break-word" `,
	"<ul>", `<ul style="padding-left:24px">`, "<ol", `<ol style="padding-left:28px"`,
	"<h1>", `<h1 style="font-size:22px">`, "<h2>", `<h2 style="font-size:18px">`,
	"<h3>", `<h3 style="font-size:16px">`,
	"\u202d", "", "\u202e", "") // These two would show a link's host backwards.

// page returns the mail's HTML part.
func (o Outgoing) page() string {
	var body strings.Builder
	body.WriteString(renderMarkdown(o.Markdown, o.ReplyTo))
	if o.Footer != "" {
		footer := renderMarkdown(o.Footer, o.ReplyTo)
		body.WriteString(`<div style="margin-top:24px;font-size:12px;color:#808080"><hr>` + footer + "</div>")
	}
	for _, m := range o.Forwarded {
		lines := strings.NewReplacer("\r\n", "<br>", "\n", "<br>").Replace(html.EscapeString(forwardedText(m)))
		body.WriteString(`<div style="margin-top:24px;` + wrapping + `">` + lines + "</div>")
	}
	return `<!DOCTYPE html><html><head><meta name="color-scheme" content="light dark">` +
		`<meta name="viewport" content="width=device-width"></head><body><div dir="auto" ` +
		`style="max-width:720px;font:15px/1.5 system-ui,'Segoe UI',Arial,sans-serif;overflow-wrap:break-word">` +
		styles.Replace(body.String()) + "</div></body></html>\n"
}

func renderMarkdown(markdown, replyTo string) string {
	var out strings.Builder
	source := []byte(markdown)
	doc := ParseMarkdown(source)
	DisarmLinks(doc, source, replyTo)
	breakLongWords(doc, source)
	_ = htmlRenderer().Render(&out, source, doc) // A builder takes every write.
	return out.String()
}

var longWord = lazy.Regexp(`\S{18}`)

// breakLongWords lets an address or the like wrap in its cell, so that the table fits a phone.
// Other cells keep their words and numbers whole.
func breakLongWords(parent ast.Node, source []byte) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n.Kind() != tableast.KindTableCell {
			breakLongWords(n, source)
		} else if longWord().MatchString(TextOf(n, source)) {
			opening := ast.NewString([]byte(`<span style="display:inline-block;min-width:5em;word-break:break-word">`))
			closing := ast.NewString([]byte("</span>"))
			opening.SetCode(true)
			closing.SetCode(true)
			n.InsertBefore(n, n.FirstChild(), opening)
			n.AppendChild(n, closing)
		}
	}
}

// DisarmLinks makes every link under parent an *ast.Link that shows where it leads. An image becomes
// such a link, and a link that is neither web nor mail becomes text. A link that only mails its own
// label to replyTo, as a question's Yes does, needs no explaining.
func DisarmLinks(parent ast.Node, source []byte, replyTo string) {
	for n, next := parent.FirstChild(), ast.Node(nil); n != nil; n = next {
		next = n.NextSibling()
		var label, target string
		switch n := n.(type) {
		case *ast.AutoLink:
			label, target = string(n.Label(source)), string(util.URLEscape(n.URL(source), false))
			if linkPlace(target) == "" {
				label = "<" + label + ">"
			}
		case *ast.Link:
			label, target = TextOf(n, source), string(util.URLEscape(n.Destination, true))
		case *ast.Image:
			label, target = TextOf(n, source), string(util.URLEscape(n.Destination, true))
		default:
			DisarmLinks(n, source, replyTo)
			continue
		}
		for _, part := range honestLink(label, target, replyTo) {
			parent.InsertBefore(parent, n, part)
		}
		parent.RemoveChild(parent, n)
	}
}

var (
	looksLikeTarget = lazy.Regexp(`[\pL\pN][.。．․]\pL{2}|\d\.\d+\.\d+\.\d|://|@`)
	linkPrefix      = lazy.Regexp(`(?i)^(https?://|mailto:)?(www\.)?`)
)

func honestLink(label, target, replyTo string) []ast.Node {
	link := func(text string) ast.Node {
		n := ast.NewLink()
		n.Destination = []byte(strings.ReplaceAll(target, "&", "&amp;")) // It is read for entities once more.
		n.AppendChild(n, rawString(text))
		return n
	}
	if strings.TrimSpace(label) == "" {
		label = target
	}
	place := linkPlace(target)
	shown := strings.TrimSuffix(linkPrefix().ReplaceAllString(label, ""), "/")
	shownPlace := shown[:strings.IndexAny(shown+"/", "/?#")]
	switch {
	case place == "":
		return []ast.Node{rawString(label)}
	case isAnswerLink(label, target, replyTo), strings.EqualFold(shown, place),
		strings.EqualFold(shownPlace, place) && strings.HasSuffix(strings.TrimSuffix(target, "/"),
			string(util.URLEscape([]byte(shown), false))):
		return []ast.Node{link(label)}
	case label != target && looksLikeTarget().MatchString(label):
		return append([]ast.Node{rawString(label + " → ")}, honestLink(target, target, "")...)
	}
	return []ast.Node{link(label), rawString(" (" + place + ")")}
}

// linkPlace returns the host of a web link, all of a mail link, and "" for any other.
func linkPlace(target string) string {
	u, err := url.Parse(target)
	switch {
	case err != nil:
	case u.Scheme == "mailto":
		return target[len("mailto:"):]
	case (u.Scheme == "http" || u.Scheme == "https") && len(u.Host) < 256:
		if host, err := idna.Punycode.ToASCII(strings.ToLower(u.Host)); err == nil {
			return strings.TrimPrefix(host, "www.")
		}
	}
	return ""
}

func isAnswerLink(label, target, replyTo string) bool {
	u, err := url.Parse(target)
	if err != nil || u.Scheme != "mailto" || replyTo == "" {
		return false
	}
	to, _ := url.PathUnescape(u.Opaque)
	query := u.Query()
	query.Del("subject")
	return strings.EqualFold(to, replyTo) && strings.EqualFold(query.Encode(), "body="+label)
}

func rawString(text string) ast.Node {
	n := ast.NewString([]byte(text))
	n.SetRaw(true)
	return n
}

// TextOf returns the text that an inline node and those within it show.
func TextOf(node ast.Node, source []byte) string {
	var escaped strings.Builder
	w := bufio.NewWriterSize(&escaped, 64)
	_ = ast.Walk(node, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // No step fails.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.AutoLink:
			goldhtml.DefaultWriter.RawWrite(w, n.Label(source))
		case *ast.String:
			goldhtml.DefaultWriter.RawWrite(w, n.Value)
		case *ast.Text:
			if n.IsRaw() {
				goldhtml.DefaultWriter.RawWrite(w, n.Value(source))
			} else {
				goldhtml.DefaultWriter.Write(w, n.Value(source))
			}
			if n.SoftLineBreak() || n.HardLineBreak() {
				_ = w.WriteByte('\n')
			}
		}
		return ast.WalkContinue, nil
	})
	_ = w.Flush()
	return html.UnescapeString(escaped.String())
}
