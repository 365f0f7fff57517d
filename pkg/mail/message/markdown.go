package message

import (
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown has no parsers for raw HTML or link definitions, so both show as typed.
// Nor has it strikethrough, since 9~12 is how much of Asia writes a range.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...))),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.NewLinkify(extension.WithLinkifyAllowedProtocols([]string{"http:", "https:"}), extension.WithLinkifyEmailRegexp(pattern(`^\b\B`)()))),
		goldmark.WithRendererOptions(html.WithHardWraps()))
})

// styles leave text and page colours to the mail program and add only greys,
// which suit dark mode as well as light.
var styles = strings.NewReplacer(
	"<pre><code", `<pre style="padding:10px 12px;border-radius:6px;background:rgba(128,128,128,.14);font-size:13px;white-space:pre-wrap"><code`,
	"<code>", `<code style="padding:1px 4px;border-radius:4px;background:rgba(128,128,128,.14);font-size:13px">`,
	"<blockquote>", `<blockquote style="margin:1em 0;padding-left:12px;border-left:3px solid #999">`,
	"<table>", `<table style="margin:1em 0;border-collapse:collapse">`, "<thead>", "<thead>",
	"<th>", `<th align="left" style="padding:6px 12px;border-bottom:2px solid #999">`, "<th ", `<th style="padding:6px 12px;border-bottom:2px solid #999" `,
	"<td", `<td style="padding:6px 12px;border-bottom:1px solid #999"`, "<hr>", `<hr style="border:0;border-top:1px solid #999">`,
	"<h1>", `<h1 style="font-size:22px">`, "<h2>", `<h2 style="font-size:18px">`, "<h3>", `<h3 style="font-size:16px">`)

func renderPage(body, footer string) string {
	page := renderMarkdown(body)
	if footer != "" {
		page += `<div style="margin-top:24px;font-size:12px;color:#808080"><hr>` + renderMarkdown(footer) + "</div>"
	}
	return `<!DOCTYPE html><html><head><meta name="color-scheme" content="light dark"><meta name="viewport" content="width=device-width"></head><body>` +
		`<div dir="auto" style="max-width:720px;font:15px/1.5 system-ui,'Segoe UI',Arial,sans-serif;overflow-wrap:break-word">` + styles.Replace(page) + "</div></body></html>\n"
}

func renderMarkdown(source string) string {
	var out strings.Builder
	src := []byte(source)
	doc := markdown().Parser().Parse(text.NewReader(src))
	disarm(doc, src, false)
	_ = markdown().Renderer().Render(&out, src, doc) // A builder takes every write.
	return out.String()
}

var safeLink = pattern(`(?i)^(https?://|mailto:)`)

// disarm turns images into links, and links of any other scheme into text.
func disarm(parent ast.Node, src []byte, inLink bool) {
	for n, next := parent.FirstChild(), ast.Node(nil); n != nil; n = next {
		next = n.NextSibling()
		disarm(n, src, inLink || n.Kind() == ast.KindLink)
		switch n := n.(type) {
		case *ast.AutoLink:
			if !safeLink().Match(n.URL(src)) {
				parent.ReplaceChild(parent, n, ast.NewString([]byte("<"+string(n.Label(src))+">")))
			}
		case *ast.Link:
			relink(n, n.Destination, true)
		case *ast.Image:
			relink(n, n.Destination, !inLink)
		}
	}
}

// relink replaces n by a link to target if that is wanted and safe, or else by its label.
func relink(n ast.Node, target []byte, wanted bool) {
	parent, link := n.Parent(), ast.NewLink()
	if !n.HasChildren() {
		n.AppendChild(n, ast.NewString(target))
	}
	link.Destination = target
	if wanted && safeLink().Match(target) {
		parent.InsertBefore(parent, n, link)
	}
	for n.HasChildren() {
		if link.Parent() != nil {
			link.AppendChild(link, n.FirstChild())
		} else {
			parent.InsertBefore(parent, n, n.FirstChild())
		}
	}
	parent.RemoveChild(parent, n)
}

var (
	// The group is what only looks like Markdown: a_b, <a@b>, [tag], C:\x, 0 8 * * *.
	inlineSyntax = pattern(`([\pL\pN]+(?:_+[\pL\pN]+)+|<[\w.+-]+@[a-zA-Z0-9.-]+>|\[[\pL\pN -]+\](?: |$)|\\[a-zA-Z0-9]|(?: \*)+[ :)])|[\x60*_~|\[\]\\]|<[a-zA-Z/!?]|&#?[a-zA-Z0-9]+;`)
	blockSyntax  = pattern(`^(\d+)([.)](?: |$))|^((?:#+|[-+])(?: |$)|>|[-=:][-=: ]*$)`)
)

// Escape makes text inert on one line of Markdown. It escapes only what
// needs it, since the plain part of a mail shows the backslashes.
func Escape(text string) string {
	text = inlineSyntax().ReplaceAllStringFunc(oneLine(text), func(found string) string {
		if inlineSyntax().FindStringSubmatch(found)[1] != "" {
			return found
		}
		return `\` + found
	})
	return blockSyntax().ReplaceAllString(text, `$1\$2$3`)
}
