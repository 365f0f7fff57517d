package message

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
)

var (
	hiddenStyle = pattern(`(?i)(^|[;\s])(display\s*:\s*none|visibility\s*:\s*hidden|(opacity|max-height)\s*:\s*0(\.0+)?(px)?\s*([;!]|$))`)
	fontSize    = pattern(`(?i)font-size\s*:\s*((?:0[a-z%]*|[01](?:\.\d+)?p[xt])\s*(?:[;!]|$))?`)
	// Joiners stay after other scripts' letters, where they are spelling.
	padding = pattern(`[\x{ad}\x{34f}\x{200b}\x{2060}\x{feff}\x{e0000}-\x{e007f}]+|(^|[\x00-\x{ff}\pZ])[\x{200c}\x{200d}]+`)
)

// HTMLToMarkdown returns what a person would see of a page or mail, with its
// links and data tables. Links are resolved against baseURL unless it is "".
func HTMLToMarkdown(page, baseURL string) (_ string, err error) {
	defer func() { // The converter is a large library, fed by strangers.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("read HTML: %v", cause)
		}
	}()
	if strings.Count(page, "<") > 300_000 {
		return "", errors.New("read HTML: it has more than 300,000 tags")
	}
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", fmt.Errorf("read HTML: %w", err)
	}
	prune(doc, false, 0)
	// The result is read and never rendered, so escapes would only be noise.
	conv := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithHorizontalRule("---"), commonmark.WithListEndComment(false))))
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	conv.Register.RendererFor("a", converter.TagTypeInline, renderLink, converter.PriorityEarly)
	conv.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityEarly)
	text, err := conv.ConvertNode(doc, converter.WithDomain(baseURL))
	return strings.ReplaceAll(string(text), "  \n", "\n"), err
}

func attr(n *html.Node, name string) string { return dom.GetAttributeOr(n, name, "") }

func named(names ...string) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Type == html.ElementNode && slices.Contains(names, n.Data) }
}

func unseen(n *html.Node) bool {
	_, hidden := dom.GetAttribute(n, "hidden")
	return hidden || n.Type == html.CommentNode || hiddenStyle().MatchString(attr(n, "style")) ||
		named("head", "title", "style", "script", "noscript", "link", "meta", "template", "svg", "iframe", "input", "textarea")(n) ||
		named("img")(n) && (strings.TrimSpace(attr(n, "alt")) == "" || attr(n, "width") == "1" || attr(n, "width") == "0")
}

// prune removes what nobody sees. A tiny font hides only the text that
// inherits it: layouts set one on containers and restore it further in.
// It also breaks up deep indents and long runs of text nodes, for which the
// converter needs quadratic time.
func prune(parent *html.Node, tiny bool, indents int) {
	if size := fontSize().FindStringSubmatch(attr(parent, "style")); size != nil {
		tiny = size[1] != ""
	}
	if named("blockquote", "ul", "ol", "li")(parent) {
		indents++
		if indents > 12 {
			parent.Data = "div"
		}
	}
	for i, n := range dom.AllChildNodes(parent) {
		switch {
		case unseen(n), tiny && n.Type == html.TextNode:
			parent.RemoveChild(n)
			continue
		case n.Type == html.TextNode:
			n.Data = strings.ReplaceAll(padding().ReplaceAllString(n.Data, "$1"), "\u00a0", " ")
		case named("img")(n):
			n.Type, n.Data = html.TextNode, "(image: "+oneLine(attr(n, "alt"))+")"
		case (dom.HasClass(n, "gmail_quote") || dom.HasClass(n, "yahoo_quoted")) && !dom.ContainsNode(n, named("blockquote")):
			n.Data = "blockquote"
		}
		if i > 100 && n.Type == html.TextNode && n.PrevSibling != nil && n.PrevSibling.Type == html.TextNode {
			parent.InsertBefore(&html.Node{Type: html.ElementNode, Data: "span"}, n)
		}
		prune(n, tiny, indents)
	}
}

func renderInline(ctx converter.Context, n *html.Node) string {
	var text strings.Builder
	ctx.RenderChildNodes(ctx, &text, n)
	return text.String()
}

// renderLink keeps the target as it was written, since a re-encoded query can
// break a signed link.
func renderLink(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	text, href := renderInline(ctx, n), oneLine(attr(n, "href"))
	if page, err := url.Parse(converter.GetDomain(ctx)); err == nil && page.Host != "" && href != "" && href[0] != '#' {
		if target, err := page.Parse(href); err == nil {
			href = target.String()
		}
	}
	scheme, _, _ := strings.Cut(strings.ToLower(href), ":")
	if label := oneLine(text); href != "" && href[0] != '#' && scheme != "javascript" && scheme != "data" && strings.TrimPrefix(href, "mailto:") != label {
		text = strings.Replace(text, strings.TrimSpace(text), "["+label+"]("+strings.ReplaceAll(href, " ", "%20")+")", 1)
	}
	_, _ = w.WriteString(text)
	return converter.RenderSuccess
}

// renderTable writes a data table as a table, and a layout table as paragraphs.
func renderTable(ctx converter.Context, w converter.Writer, table *html.Node) converter.RenderStatus {
	rows := dom.FindAllNodes(table, named("tr"))
	if attr(table, "role") == "presentation" || dom.ContainsNode(table, named("table", "blockquote", "hr", "pre", "h1", "h2", "h3")) ||
		!slices.ContainsFunc(rows, func(row *html.Node) bool { return len(dom.AllChildElements(row)) > 1 }) {
		for _, cell := range dom.FindAllNodes(table, named("td", "th")) {
			cell.Data = "div"
		}
		return converter.RenderTryNext
	}
	out := []string{"\n"}
	if caption := dom.FindFirstNode(table, named("caption")); caption != nil {
		out = append(out, renderInline(ctx, caption)+"\n")
	}
	var spanned [64]int // For each column, the first row that no earlier cell reaches into.
	for r, row := range rows {
		var cells []string
		for _, cell := range dom.AllChildElements(row) {
			for len(cells) < len(spanned) && spanned[len(cells)] > r {
				cells = append(cells, "")
			}
			wide, _ := strconv.Atoi(attr(cell, "colspan"))
			tall, _ := strconv.Atoi(attr(cell, "rowspan"))
			for c := len(cells); c < min(len(cells)+max(wide, 1), len(spanned)); c++ {
				spanned[c] = r + max(tall, 1)
			}
			cells = append(cells, strings.ReplaceAll(oneLine(renderInline(ctx, cell)), "|", `\|`))
		}
		out = append(out, "| "+strings.Join(cells, " | ")+" |")
		if r == 0 {
			out = append(out, strings.Repeat("|---", len(cells))+"|")
		}
	}
	_, _ = w.WriteString(strings.Join(out, "\n") + "\n\n")
	return converter.RenderSuccess
}
