package render

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"envoy/pkg/lazy"
)

// Lengths are in points.
const (
	margin    = 60
	indent    = 20 // of each level of a list
	padding   = 4.5
	tableSize = 9.5 // of the font
	// A column need not be wider than this to keep a word whole.
	widestWord = 110
)

type paper struct{ width, height float64 }

func (p paper) textWidth() float64 { return p.width - 2*margin }

// measure returns the width of text in a table.
type measure func(span) float64

// choosePaper returns A4, turned on its side if a table needs that.
func choosePaper(blocks []block, width measure) (paper, error) {
	chosen, turned := paper{595, 842}, paper{842, 595}
	for _, b := range blocks {
		if b.rows == nil {
			continue
		}
		least, _ := columnWidths(b.rows, width)
		if sum(least) > turned.textWidth() {
			return chosen, fmt.Errorf("a table of %d columns is too wide for a page; split it, or make an .xlsx",
				len(least))
		}
		if sum(least) > chosen.textWidth() {
			chosen = turned
		}
	}
	return chosen, nil
}

// columnWidths returns what each column needs to keep its words whole, and to keep its cells on one line.
func columnWidths(rows [][]spans, width measure) (least, most []float64) {
	least, most = make([]float64, len(rows[0])), make([]float64, len(rows[0]))
	for _, row := range rows {
		for c, cell := range row {
			line := 0.0
			for _, word := range wordsOf(cell) {
				w := word.width(width)
				line += w
				least[c] = max(least[c], min(w, widestWord))
			}
			most[c] = max(most[c], line)
		}
	}
	for c := range least {
		least[c], most[c] = least[c]+2*padding+1, most[c]+2*padding+1
	}
	return least, most
}

// fitColumns shares total among the columns. Narrow ones get all that they want first.
func fitColumns(rows [][]spans, total float64, width measure) []float64 {
	widths, most := columnWidths(rows, width)
	for grown := true; grown && sum(widths)+float64(len(widths)) < total; {
		grown = false
		for c := range widths {
			if widths[c] < most[c] {
				widths[c], grown = widths[c]+1, true
			}
		}
	}
	stretch := total / sum(widths)
	for c := range widths {
		widths[c] *= stretch
	}
	return widths
}

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func (s spans) width(of measure) (total float64) {
	for _, one := range s {
		total += of(one)
	}
	return total
}

var wordOrGap = lazy.Regexp(`\n| +|[^ \n]+`)

// wordsOf cuts text into words, runs of spaces and line breaks. A word may change its style midway.
func wordsOf(text spans) (words []spans) {
	inWord := false
	for _, s := range text {
		for _, piece := range wordOrGap().FindAllString(strings.ReplaceAll(s.text, "\t", "    "), -1) {
			isGap := piece[0] == ' ' || piece[0] == '\n'
			if isGap || !inWord {
				words = append(words, nil)
			}
			words[len(words)-1], inWord = append(words[len(words)-1], span{piece, s.style}), !isGap
		}
	}
	return words
}

// columnsOf returns the width of text in characters, of which East Asian ones count twice.
func columnsOf(text string) (columns int) {
	for _, r := range text {
		columns++
		if width.LookupRune(r).Kind() == width.EastAsianWide {
			columns++
		}
	}
	return columns
}

func isRightToLeft(r rune) bool { return unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Nko) }

// readsRightToLeft judges text by its first letter.
func readsRightToLeft(text string) bool {
	for _, r := range text {
		if unicode.IsLetter(r) {
			return isRightToLeft(r)
		}
	}
	return false
}
