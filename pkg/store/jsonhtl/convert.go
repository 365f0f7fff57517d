package jsonhtl

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"envoy/pkg/mail/message"
)

// The HTML of this dialect is only ever compared, never shown.
var dialect = sync.OnceValue(func() goldmark.Markdown {
	table := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignNone))
	return goldmark.New(goldmark.WithParser(message.NewMarkdownParser()),
		goldmark.WithRendererOptions(html.WithUnsafe(), renderer.WithNodeRenderers(util.Prioritized(table, 500))))
})

func parse(src []byte) ast.Node { return dialect().Parser().Parse(gmtext.NewReader(src)) }

// convert turns Markdown into blocks. If rendering and converting them again
// would change them, it keeps the Markdown as it was typed.
func convert(markdown string) []value {
	made := convertEach(markdown)
	if out := blocks(made, 2); out != tidy(markdown) && out != blocks(convertEach(out), 2) {
		return []value{asTyped(markdown)}
	}
	return made
}

// convertEach converts block by block, and keeps a block as typed if converting would change its meaning.
func convertEach(markdown string) (made []value) {
	markdown = tidy(markdown)
	cuts := boundaries(markdown, false)
	for i, end := range cuts[1:] {
		piece := tidy(markdown[cuts[i]:end])
		src := []byte(piece + "\n")
		v := structure(parse(src).FirstChild(), src)
		if out := block(v, 2); v.shape == null || out != piece && meaning(out) != meaning(piece) {
			v = asTyped(piece)
		}
		made = append(made, v)
	}
	return made
}

func asTyped(markdown string) value { return obj("para", arr(str(tidy(markdown)))) }

// meaning returns a text that is equal for two pieces of Markdown that say the
// same. It is their HTML without the spacing of lists, followed by their words,
// because the HTML leaves out such things as surplus cells.
func meaning(markdown string) string {
	var out strings.Builder
	_ = dialect().Convert([]byte(markdown+"\n"), &out) // a builder cannot fail
	page := strings.ReplaceAll(strings.ReplaceAll(out.String(), "<li>\n<p>", "<li>"), "</p>\n</li>", "</li>")
	separates := func(r rune) bool { return r < 128 && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return page + strings.Join(strings.FieldsFunc(markdown, separates), " ")
}

// boundaries returns the offsets of the lines on which blocks start, then the
// end. With splitLists, a list item after a blank line starts a block too.
func boundaries(markdown string, splitLists bool) []int {
	cuts := []int{0, len(markdown)}
	lineOf := func(n ast.Node) int {
		return strings.LastIndexByte(markdown[:min(max(n.Pos(), 0), len(markdown))], '\n') + 1
	}
	for n := parse([]byte(markdown)).FirstChild(); n != nil; n = n.NextSibling() {
		cuts = append(cuts, lineOf(n))
		for c := n.FirstChild(); c != nil; c = c.NextSibling() {
			if c.Kind() == tables.KindTableHeader ||
				splitLists && c.Kind() == ast.KindListItem && strings.HasSuffix(markdown[:lineOf(c)], "\n\n") {
				cuts = append(cuts, lineOf(c))
			}
		}
	}
	slices.Sort(cuts)
	return slices.Compact(cuts)
}

// structure returns the JSONHTL that is nearest to n, which may be none.
func structure(n ast.Node, src []byte) value {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return obj("para", children(n, src))
	case *ast.Heading:
		return obj("heading", obj("level", lit(n.Level)).with("text", flat(n, src)))
	case *ast.FencedCodeBlock:
		body := strings.TrimSuffix(string(n.Lines().Value(src)), "\n")
		return obj("codeblock", obj("lang", str(string(n.Language(src)))).with("body", str(body)))
	case *ast.List:
		if n.IsOrdered() {
			return obj("list", obj("ordered", lit(true)).with("items", children(n, src)))
		}
		return obj("list", obj("items", children(n, src)))
	case *ast.ListItem:
		return single(structure(n.FirstChild(), src).get("para"))
	case *tables.Table:
		rows := children(n, src).items
		return obj("table", obj("columns", rows[0]).with("rows", arr(rows[1:]...)))
	case *tables.TableHeader, *tables.TableRow:
		return children(n, src)
	case *tables.TableCell:
		cell := children(n, src)
		for i := range cell.items {
			cell.items[i].text = strings.ReplaceAll(cell.items[i].text, `\|`, "|")
		}
		return single(cell)
	default:
		return span(n, src)
	}
}

func span(n ast.Node, src []byte) value {
	switch n := n.(type) {
	case *ast.Text:
		if n.HardLineBreak() {
			return str(string(n.Value(src)) + "  \n")
		} else if n.SoftLineBreak() {
			return str(string(n.Value(src)) + "\n")
		}
		return str(string(n.Value(src)))
	case *ast.AutoLink:
		return str("<" + string(n.Label(src)) + ">")
	case *ast.CodeSpan:
		return obj("code", flat(n, src))
	case *ast.Emphasis:
		return obj([]string{1: "em", 2: "bold"}[n.Level], flat(n, src))
	case *ast.Link:
		return obj("link", obj("href", str(string(n.Destination))).with("text", flat(n, src)))
	}
	return value{}
}

// children converts what is in n, and makes one string of neighbouring texts.
func children(n ast.Node, src []byte) value {
	var items []value
	var run strings.Builder
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		v := structure(c, src)
		if v.shape != text || c.Type() != ast.TypeInline {
			run.Reset()
		} else {
			if run.Len() > 0 {
				items = items[:len(items)-1]
			}
			run.WriteString(v.text)
			v.text = run.String()
			if v.text == "" {
				continue
			}
		}
		items = append(items, v)
	}
	return arr(items...)
}

func flat(n ast.Node, src []byte) value { return str(inline(children(n, src))) }

// single writes a list of inlines as a string where that is all it holds.
func single(v value) value {
	if len(v.items) == 0 || len(v.items) == 1 && v.items[0].shape == text {
		return str(inline(v))
	}
	return v
}
