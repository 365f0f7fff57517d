package extract

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// takeFromSheet reads a row, a column's definition or the drawings of a table, if that is a sheet.
func (o *odf) takeFromSheet(n *node) bool {
	table := n.parent
	for table.parent != nil && table.name != "table" {
		table = table.parent
	}
	if table.parent == nil || table.parent.name != "spreadsheet" {
		return false
	}
	if table != o.table {
		o.table, o.row, o.column = table, 0, 0
		o.book.add(table.attr("name"), o.property(table, "table-properties", "display") == "false")
	}
	s, hidden := o.book.sheets[len(o.book.sheets)-1], cmp.Or(n.attr("visibility"), "visible") != "visible"
	switch n.name {
	case "shapes":
		s.drawings = o.textOf(n, look{})
	case "table-column":
		first := o.column + 1
		if o.column += repeats(n, "columns"); hidden {
			s.hideColumns(first, o.column)
		}
	default:
		// An empty row is repeated a million times to fill the sheet.
		for i := 0; i < repeats(n, "rows") && o.readRow(s, n); i++ {
			s.hiddenRows[o.row] = hidden
			o.row++
		}
	}
	return true
}

func repeats(n *node, what string) int { return max(n.number("number-"+what+"-repeated"), 1) }

// readRow reports whether the row holds anything.
func (o *odf) readRow(s *sheet, row *node) (filled bool) {
	column := 0
	for _, cell := range row.children {
		if !strings.HasSuffix(cell.name, "table-cell") {
			continue
		}
		value, shown := o.sheetCell(s, cell)
		for i := 0; i < repeats(cell, "columns") && shown != ""; i++ {
			o.book.put(position{o.row, column + i}, value, shown)
			filled = true
		}
		column += repeats(cell, "columns")
	}
	return filled
}

func (o *odf) sheetCell(s *sheet, n *node) (value Cell, shown string) {
	var paragraphs, others node
	for _, child := range n.children {
		if child.name == "p" {
			paragraphs.children = append(paragraphs.children, child)
		} else {
			others.children = append(others.children, child)
		}
	}
	styled := o.lookOf(n, look{})
	cellLook := look{struck: styled.struck, red: styled.red}
	text, plain := o.textOf(&paragraphs, look{struck: styled.struck}), paragraphs.text()
	switch kind := n.attr("value-type"); kind {
	case "float", "percentage", "currency":
		format := numberFormat{percent: kind == "percentage", unit: n.attr("currency")}
		if isDigits(plain) {
			format.digits = len(plain)
		}
		value, shown = format.apply(n.attr("value"), time.Time{})
		if kind == "float" && strings.ContainsFunc(plain, unicode.IsLetter) { // it has a unit
			shown += " " + remark("shown as", "", plain)
		}
	case "date":
		value.Text = dateText(n.attr("date-value"))
	case "time":
		value.Text = text
		span, err := time.ParseDuration(strings.ToLower(strings.Replace(n.attr("time-value"), "PT", "", 1)))
		if err == nil {
			value.Text = duration(span.Seconds())
		}
	case "boolean":
		value.Text = strings.ToUpper(strconv.FormatBool(isTrue(n.attr("boolean-value"))))
	default:
		value.Text, cellLook = text, look{} // the text has its marks already
		if formula := n.attr("formula"); formula != "" && kind == "" && len(paragraphs.children) == 0 {
			value.Text = strings.TrimPrefix(formula, "of:")
			s.uncalculated = true
		}
	}
	return value, cellLook.mark(cmp.Or(shown, value.Text)) + o.textOf(&others, look{})
}
