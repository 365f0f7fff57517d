package message

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// marks is a set of the ways in which text is set off.
type marks uint8

const (
	bold marks = 1 << iota
	italic
	struck
	raised
	lowered
)

// delimiters stand before and after marked text, in the order of the marks.
var delimiters = [...][2]string{{"**", "**"}, {"*", "*"}, {"~~", "~~"}, {"^(", ")"}, {"_(", ")"}}

const (
	paragraphTags = "p h1 h2 h3 h4 h5 h6 blockquote pre hr table ul ol dl figure"
	lineTags      = "div li tr td th dt dd caption section article header footer nav main aside address center " +
		"form fieldset legend figcaption details summary text"
	maxIndent = 24
)

// textWriter writes boxes as Markdown, in one pass. The result is read and
// never rendered, so nothing is escaped. White space is written only when a
// word follows it.
type textWriter struct {
	out         []byte
	base        *url.URL
	indent      string // starts each line of a quotation or a list item
	lineIndent  string // what the current line started with
	prefix      string // stands before the next word: a bullet, or the bracket of a link
	breaks      int    // line breaks that are due
	space       bool   // a space is due
	marks       marks
	size        string
	number      int // of the next list item; 0 for bullets
	inCell      bool
	lostColumns bool
}

func (w *textWriter) write(b *box) {
	if b.tag == "" {
		w.writeText(b)
		return
	}
	w.separate(b)
	indent := w.indent
	switch b.tag {
	case "br":
		w.breaks = min(w.breaks+1, 2)
	case "hr":
		w.word("---", look{})
	case "a":
		w.writeLink(b)
	case "table":
		w.writeTable(b)
	case "pre":
		w.word("```", look{})
		w.breaks = 1
		w.writeAll(b)
		w.breaks = 1
		w.word("```", look{})
	case "ul", "ol":
		outer := w.number
		if w.number = 0; b.tag == "ol" {
			w.number = intAttr(b, "start", 1)
		}
		w.writeAll(b)
		w.number = outer
	case "mfrac", "msup", "msub", "msqrt":
		w.writeFormula(b)
	default:
		w.begin(b)
		w.writeAll(b)
	}
	w.indent = indent
	w.separate(b)
}

// begin prepares what starts a quotation, a list item or a heading.
func (w *textWriter) begin(b *box) {
	switch {
	case b.tag == "blockquote" && (len(w.indent) < maxIndent || w.indent[0] != '>'):
		w.indent = "> " + w.indent
	case b.tag == "li":
		bullet := "- "
		if w.number > 0 {
			w.number = intAttr(b, "value", w.number) + 1
			bullet = strconv.Itoa(w.number-1) + ". "
		}
		if b.hasText {
			w.prefix += bullet
		}
	case listed(b.tag, "h1 h2 h3 h4 h5 h6") && b.hasText && !w.inCell:
		w.prefix += strings.Repeat("#", int(b.tag[1]-'0')) + " "
	}
}

func (w *textWriter) writeAll(b *box) {
	for _, child := range b.children {
		indent := w.indent
		if b.tag == "li" && listed(child.tag, "ul ol") && len(indent) < maxIndent {
			w.indent += "  "
		}
		w.space = w.space || strings.HasSuffix(b.display, "flex") || strings.HasSuffix(b.display, "grid")
		w.write(child)
		w.indent = indent
	}
}

// separate sets b apart from what stands before or after it.
func (w *textWriter) separate(b *box) {
	switch {
	case listed(b.tag, paragraphTags) && (b.tag != "ul" && b.tag != "ol" || b.node.Parent.Data != "li"):
		w.breaks = 2
	case b.display == "inline":
	case listed(b.tag, lineTags), b.display == "block":
		w.breaks = max(w.breaks, 1)
	case b.display != "", listed(b.tag, "input select textarea button"):
		w.space = true
	}
}

func (w *textWriter) writeText(b *box) {
	for line := range strings.Lines(b.text) {
		if b.look.keepLines {
			if words := strings.TrimRightFunc(line, unicode.IsSpace); words != "" {
				w.word(words, b.look)
			}
		} else {
			w.space = w.space || strings.TrimLeftFunc(line, unicode.IsSpace) != line
			if words := strings.Join(strings.Fields(line), " "); words != "" {
				w.word(words, b.look)
			}
		}
		w.space = w.space || strings.TrimRightFunc(line, unicode.IsSpace) != line
		if b.look.keepLines && strings.HasSuffix(line, "\n") {
			w.breaks = min(w.breaks+1, 2)
		}
	}
}

// word writes text, after any line breaks, space, prefix and marks that have been held back for it.
func (w *textWriter) word(text string, l look) {
	if w.breaks > 0 || w.prefix != "" || l.marks != w.marks {
		w.setMarks(0)
	}
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	switch last := len(w.out) - 1; {
	case last < 0:
		w.out = append(w.out, w.indent...)
	case w.breaks > 0 && w.inCell:
		w.out = append(w.out, "<br>"...)
	case w.breaks > 0:
		if w.breaks > 1 {
			w.out = append(w.out, "\n"+strings.TrimSpace(min(w.indent, w.lineIndent))...)
		}
		w.out = append(w.out, "\n"+w.indent...)
	// Digits of different sizes are two figures, as in a price with small cents.
	case w.space, l.size != w.size && isDigit(w.out[last]) && isDigit(text[0]) && l.marks == w.marks:
		w.out = append(w.out, ' ')
	}
	w.out = append(w.out, w.prefix...)
	w.setMarks(l.marks)
	if w.inCell {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	w.out = append(w.out, text...)
	w.breaks, w.space, w.prefix, w.size, w.lineIndent = 0, false, "", l.size, w.indent
}

// setMarks opens the marks m, or closes all if m is 0. Any that are open must be closed first.
func (w *textWriter) setMarks(m marks) {
	for i := range delimiters {
		if last := len(delimiters) - 1 - i; m == 0 && w.marks&(1<<last) != 0 {
			w.out = append(w.out, delimiters[last][1]...)
		} else if w.marks == 0 && m&(1<<i) != 0 {
			w.out = append(w.out, delimiters[i][0]...)
		}
	}
	w.marks = m
}

// writeLink keeps the target as it was written, since a re-encoded query can break a signed link.
func (w *textWriter) writeLink(b *box) {
	href := oneLine(attr(b.node, "href"))
	scheme, _, _ := strings.Cut(strings.ToLower(href), ":")
	isOwnLabel := len(b.children) == 1 && strings.TrimSpace(b.children[0].text) == strings.TrimPrefix(href, "mailto:")
	if href == "" || href[0] == '#' || scheme == "javascript" || scheme == "data" || isOwnLabel {
		w.writeAll(b)
		return
	}
	if w.base != nil && w.base.Host != "" {
		if target, err := w.base.Parse(href); err == nil {
			href = target.String()
		}
	}
	if b.hasText {
		w.prefix += "["
		w.writeAll(b)
	} else {
		w.word("[", look{})
	}
	w.setMarks(0)
	w.out = append(w.out, "]("+strings.ReplaceAll(href, " ", "%20")+")"...)
}

// writeFormula writes MathML as (3)/(4), (x)^(2), (x)_(1) or sqrt(2).
func (w *textWriter) writeFormula(b *box) {
	before, between := "(", map[string]string{"mfrac": ")/(", "msup": ")^(", "msub": ")_(", "msqrt": " "}[b.tag]
	if b.tag == "msqrt" {
		before = "sqrt("
	}
	for _, operand := range b.children {
		if operand.hasText {
			w.word(before, b.look)
			w.write(operand)
			before = between
		}
	}
	w.word(")", b.look)
}

func intAttr(b *box, name string, fallback int) int {
	if n, err := strconv.Atoi(strings.TrimSpace(attr(b.node, name))); err == nil && n > 0 {
		return min(n, 1<<30)
	}
	return fallback
}
