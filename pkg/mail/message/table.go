package message

import (
	"slices"
	"strings"
)

const maxColumns = 100

// cellsOf returns the cells of a row, or none if it lays out a page.
func cellsOf(row *box) []*box {
	if row.tag != "tr" || row.isLayout {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(row.children), func(b *box) bool { return !listed(b.tag, "td th") })
}

// isGrid reports whether a table has a row with text in several cells.
func isGrid(table *box) bool {
	for _, group := range table.children {
		for _, row := range group.children {
			if len(slices.DeleteFunc(cellsOf(row), func(cell *box) bool { return !cell.hasText })) > 1 {
				return true
			}
		}
	}
	return false
}

// writeTable writes rows of data with each cell in its column, and any other row as lines.
func (w *textWriter) writeTable(table *box) {
	if !isGrid(table) {
		w.writeAll(table)
		return
	}
	isFirst := true
	for _, group := range table.children {
		if group.tag == "caption" {
			w.write(group)
			continue
		}
		var freeFrom [maxColumns]int // for each column, the first row that no cell above reaches into
		for r, row := range slices.DeleteFunc(group.children, func(b *box) bool { return b.tag == "" }) {
			cells := cellsOf(row)
			if len(cells) == 0 || !row.hasText && !slices.ContainsFunc(cells, spansRows) {
				w.write(row)
				continue
			}
			if columns := w.writeRow(cells, r, &freeFrom); isFirst {
				w.breaks = 1
				w.word(strings.Repeat("|---", columns)+"|", look{})
			}
			isFirst = false
		}
	}
}

func spansRows(cell *box) bool { return intAttr(cell, "rowspan", 1) > 1 }

func (w *textWriter) writeRow(cells []*box, row int, freeFrom *[maxColumns]int) (columns int) {
	w.breaks = max(w.breaks, 1)
	w.word("|", look{})
	for _, cell := range cells {
		for ; columns < maxColumns && freeFrom[columns] > row; columns++ {
			w.out = append(w.out, "  |"...)
		}
		width := intAttr(cell, "colspan", 1)
		w.lostColumns = w.lostColumns || columns >= maxColumns
		for c := columns; c < min(columns+width, maxColumns); c++ {
			freeFrom[c] = row + intAttr(cell, "rowspan", 1)
		}
		inner := textWriter{base: w.base, inCell: true}
		inner.writeAll(cell)
		inner.setMarks(0)
		w.out = append(w.out, " "+string(inner.out)+" |"...)
		columns++
	}
	return columns
}
