package render

import (
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	tableast "github.com/yuin/goldmark/extension/ast"

	"envoy/pkg/lazy"
	"envoy/pkg/mail/message"
)

type style struct {
	bold, italic, code bool
	link               string
}

// span is text in one style. It may hold line breaks.
type span struct {
	text string
	style
}

type spans []span

func (s spans) String() string {
	var text strings.Builder
	for _, one := range s {
		text.WriteString(one.text)
	}
	return text.String()
}

// block is a paragraph or a table. Every format is written from a flat list of them.
type block struct {
	kind    ast.NodeKind // a heading, code block or thematic break; anything else is ordinary text
	level   int          // of a heading
	depth   int          // how many lists it is in
	quoted  bool
	list    *ast.List // set if it begins an item
	number  int       // of that item
	text    spans
	rows    [][]spans // of a table, the header first
	toRight []bool    // for each column
}

// marker returns the bullet or the number of a block that begins an item, or "".
func (b block) marker() string {
	switch {
	case b.list == nil:
		return ""
	case b.list.IsOrdered():
		return fmt.Sprint(b.number, ".")
	}
	return "•"
}

func parse(markdown string) ([]block, error) {
	source := []byte(markdown)
	doc := message.ParseMarkdown(source)
	err := ast.Walk(doc, func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		if image, ok := n.(*ast.Image); ok {
			return ast.WalkStop, fmt.Errorf("it cannot show the picture %q; link to it instead", image.Destination)
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		return nil, err
	}
	message.DisarmLinks(doc, source, "")
	blocks := appendBlocks(nil, doc, source, block{})
	for _, b := range blocks {
		if b.kind != ast.KindCodeBlock && delimiterRow().MatchString(b.text.String()) {
			return nil, errors.New("the rows of a table do not match its header; give each row as many cells, " +
				`and write a | within a cell as \|`)
		}
	}
	return blocks, nil
}

var delimiterRow = lazy.Regexp(`(?m)^[ >]*\|?( *:?-+:? *\|)+( *:?-+:?)? *$`)

// appendBlocks adds the blocks within parent. They take their place in lists and quotes from outer.
func appendBlocks(blocks []block, parent ast.Node, source []byte, outer block) []block {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		b := outer
		b.kind = n.Kind()
		switch n := n.(type) {
		case *ast.Blockquote:
			b.quoted = true
			blocks = appendBlocks(blocks, n, source, b)
			continue
		case *ast.List:
			blocks = appendItems(blocks, n, source, b)
			continue
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			code := strings.TrimRight(string(n.Lines().Value(source)), "\n")
			b.kind, b.text = ast.KindCodeBlock, spans{{code, style{code: true}}}
		case *tableast.Table:
			b.rows, b.toRight = tableOf(n, source)
		case *ast.Heading:
			b.level, b.text = n.Level, appendSpans(nil, n, source, style{bold: true})
		default:
			b.text = appendSpans(nil, n, source, style{})
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func appendItems(blocks []block, list *ast.List, source []byte, outer block) []block {
	outer.depth++
	for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
		first := len(blocks)
		if n := item.FirstChild(); n == nil || n.Kind() != ast.KindTextBlock && n.Kind() != ast.KindParagraph {
			blocks = append(blocks, outer) // The marker needs a line of text to stand on.
		}
		blocks = appendBlocks(blocks, item, source, outer)
		blocks[first].list, blocks[first].number = list, number
	}
	return blocks
}

// tableOf sets a column to the right if the Markdown says so, or says nothing and it holds numbers.
func tableOf(table *tableast.Table, source []byte) (rows [][]spans, toRight []bool) {
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []spans
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			text := appendSpans(nil, cell, source, style{bold: rows == nil})
			for i := range text {
				text[i].text = cellBreak().ReplaceAllString(text[i].text, "\n")
			}
			cells = append(cells, text)
		}
		rows = append(rows, cells)
	}
	for c, alignment := range table.Alignments {
		toRight = append(toRight, alignment == tableast.AlignRight ||
			alignment == tableast.AlignNone && holdsNumbers(rows[1:], c))
	}
	return rows, toRight
}

var cellBreak = lazy.Regexp(`<br ?/?>`)

func appendSpans(list spans, parent ast.Node, source []byte, outer style) spans {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		inner := outer
		switch n := n.(type) {
		case *ast.Emphasis:
			inner.bold, inner.italic = inner.bold || n.Level == 2, inner.italic || n.Level == 1
		case *ast.CodeSpan:
			inner.code = true
		case *ast.Link:
			inner.link = html.UnescapeString(string(n.Destination))
		default:
			list = append(list, span{message.TextOf(n, source), outer})
		}
		list = appendSpans(list, n, source, inner)
	}
	return list
}
