package message

import (
	"bytes"
	"slices"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"envoy/pkg/lazy"
)

// Markup past these limits stays text. They keep the parser's time and output linear in its input.
const (
	maxNesting      = 20   // quotes, lists and items within each other
	maxInlineMarks  = 1000 // in one paragraph or cell
	maxEscapedPipes = 5000 // in all tables
)

// ParseMarkdown parses Markdown as Envoy writes it, with tables and bare links.
func ParseMarkdown(source []byte) ast.Node {
	return markdownParser().Parse(text.NewReader(source))
}

var markdownParser = sync.OnceValue(func() parser.Parser {
	bareLinks := extension.NewLinkifyParser(extension.WithLinkifyAllowedProtocols([]string{"http:", "https:"}),
		extension.WithLinkifyEmailRegexp(lazy.Regexp(`^\b\B`)())) // this matches no address
	return NewMarkdownParser(util.Prioritized(bareLinks, 999))
})

// NewMarkdownParser returns a parser of Markdown with tables, whose cost is linear in its input.
// It does not read raw HTML or link definitions, so both show as typed.
// Nor does it read strikethrough, since 9~12 is how much of Asia writes a range.
func NewMarkdownParser(moreInlines ...util.PrioritizedValue) parser.Parser {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)
	for i, p := range blocks {
		if p.Value == parser.NewBlockquoteParser() || p.Value == parser.NewListParser() {
			blocks[i].Value = shallowBlocks{p.Value.(parser.BlockParser)}
		}
	}
	inlines := slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)
	for i, p := range inlines {
		inlines[i].Value = countedInlines{p.Value.(parser.InlineParser), parser.NewContextKey()}
	}
	return parser.NewParser(
		parser.WithBlockParsers(blocks...),
		parser.WithInlineParsers(append(inlines, moreInlines...)...),
		parser.WithParagraphTransformers(util.Prioritized(evenTables{parser.NewContextKey()}, 200)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)))
}

// shallowBlocks opens no block deeper than maxNesting.
type shallowBlocks struct{ parser.BlockParser }

func (p shallowBlocks) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// countedInlines reads no more than maxInlineMarks in a block, since each may cost a search of the block.
type countedInlines struct {
	parser.InlineParser
	count parser.ContextKey
}

func (p countedInlines) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	count, _ := pc.Get(p.count).(int)
	if count >= maxInlineMarks {
		return nil
	}
	pc.Set(p.count, count+1)
	return p.InlineParser.Parse(parent, block, pc)
}

func (p countedInlines) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	pc.Set(p.count, 0)
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// evenTables makes a table only of rows that are about as wide as their header. The library would
// drop the cells of a longer row, and fill every shorter one however many cells that takes.
type evenTables struct{ escapedPipes parser.ContextKey }

var delimiterRow = lazy.Regexp(`^\s*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?\s*$`)

func (t evenTables) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	escaped, _ := pc.Get(t.escapedPipes).(int)
	columns, written, missing := 0, 0, 0
	for i := range paragraph.Lines().Len() {
		segment := paragraph.Lines().At(i)
		row := bytes.TrimSpace(segment.Value(reader.Source()))
		escapes := bytes.Count(row, []byte(`\|`))
		inner := bytes.TrimSuffix(bytes.TrimPrefix(row, []byte("|")), []byte("|"))
		cells := 1 + bytes.Count(inner, []byte("|")) - bytes.Count(inner, []byte(`\|`))
		escaped += escapes
		switch {
		case columns == 0 && i > 0 && len(bytes.Trim(row, "-")) > 0 && delimiterRow().Match(row):
			columns, written = cells, 2*cells
		case columns > 0 && cells > columns:
			return
		case columns > 0:
			written, missing = written+cells, missing+columns-cells
		}
	}
	if columns > 0 && missing <= 3*written && escaped <= maxEscapedPipes {
		pc.Set(t.escapedPipes, escaped)
		extension.NewTableParagraphTransformer().Transform(paragraph, reader, pc)
	}
}
