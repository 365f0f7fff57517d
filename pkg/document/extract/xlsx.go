package extract

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// xlsx reads a workbook (ECMA-376 part 1, section 18) a row at a time.
type xlsx struct {
	office
	book        workbook
	shared      []richText
	cellStyles  []cellStyle
	epoch       time.Time
	recalculate bool // the program that wrote the file stored 0 as the value of each formula
}

// richText is a string whose start has the look of its cell, and whose rest is marked with looks of its own.
type richText struct{ start, rest string }

type cellStyle struct {
	numberFormat
	look
}

func readXlsx(a *archive) workbook {
	const main = "/xl/workbook.xml"
	x := &xlsx{office: office{archive: a}}
	root, relations := a.tree(main).child("workbook"), a.relations(main)
	x.recalculate = isTrue(root.child("calcPr").attr("fullCalcOnLoad"))
	x.epoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if isTrue(root.child("workbookPr").attr("date1904")) {
		x.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	x.readStyles(a.tree(cmp.Or(related(relations, "styles"), "/xl/styles.xml")).child("styleSheet"))
	a.stream(cmp.Or(related(relations, "sharedStrings"), "/xl/sharedstrings.xml"), func(n *node) bool {
		if n.name == "si" {
			x.shared = append(x.shared, x.richText(n))
		}
		return n.name == "si"
	})
	for _, entry := range root.child("sheets").all("sheet") {
		s := x.book.add(entry.attr("name"), cmp.Or(entry.attr("state"), "visible") != "visible")
		x.readSheet(s, relations[entry.attr("id")].target)
	}
	if len(x.book.sheets) == 0 {
		panic("the workbook names no sheet")
	}
	return x.book
}

func (x *xlsx) readStyles(styles *node) {
	formats := parseFormats(styles.child("numFmts").index("numFmt", "numFmtId"))
	fonts := styles.child("fonts").all("font")
	for _, style := range styles.child("cellXfs").all("xf") {
		format, defined := formats[style.attr("numFmtId")]
		if !defined {
			format = builtInFormat(style.number("numFmtId"))
		}
		font := elementAt(fonts, style.number("fontId"))
		colour := font.child("color").attr("rgb")
		colour = colour[max(len(colour)-6, 0):] // without its opacity
		marks := look{struck: font.child("strike").on(), red: isRed(colour)}
		x.cellStyles = append(x.cellStyles, cellStyle{format, marks})
	}
}

// elementAt is the zero value for an index that is out of range.
func elementAt[T any](list []T, index int) (element T) {
	if index >= 0 && index < len(list) {
		element = list[index]
	}
	return element
}

func (x *xlsx) richText(n *node) richText {
	start, runs := n.child("t"), n.all("r")
	if len(runs) > 0 && runs[0].child("rPr") == nil {
		start, runs = runs[0].child("t"), runs[1:]
	}
	rest := office{archive: x.archive}
	rest.children(&node{children: runs})
	return richText{unescape(start.text()), unescape(rest.String())}
}

// unescape removes a carriage return, which a workbook writes so.
func unescape(text string) string { return strings.ReplaceAll(text, "_x000D_", "") }

func (x *xlsx) readSheet(s *sheet, part string) {
	if x.parts[part] == nil {
		s.remarks = append(s.remarks, "[it is missing from the file]")
		return
	}
	x.relations = x.archive.relations(part)
	row := -1
	rest := x.stream(part, func(n *node) bool {
		if n.name != "row" || n.parent.name != "sheetData" {
			return false
		}
		row = cmp.Or(n.number("r"), row+2) - 1
		if isTrue(n.attr("hidden")) {
			s.hiddenRows[row] = true
		}
		column := -1
		for _, cell := range n.all("c") {
			column++
			if name := cell.attr("r"); name != "" {
				column = positionOf(name).column
			}
			value, shown := x.cell(s, cell)
			x.book.put(position{row, column}, value, shown)
		}
		return true
	})
	for _, columns := range rest.child("worksheet", "cols").all("col") {
		if isTrue(columns.attr("hidden")) {
			s.hideColumns(columns.number("min"), columns.number("max"))
		}
	}
	for _, link := range rest.all("hyperlink") {
		if target := x.relations[link.attr("id")].target; target != "" {
			x.book.put(positionOf(link.attr("ref")), Cell{}, " <"+target+">")
		}
	}
	comments := x.tree(related(x.relations, "comments"))
	authors := comments.all("author")
	for _, c := range comments.all("comment") {
		text := remark("comment", elementAt(authors, c.number("authorId")).text(), unescape(x.textOf(c.child("text"))))
		x.book.put(positionOf(c.attr("ref")), Cell{}, text)
	}
	s.drawings = x.capture(func() { x.part(related(x.relations, "drawing")) })
}

func (x *xlsx) cell(s *sheet, n *node) (value Cell, shown string) {
	stored, kind, formula := n.child("v").text(), n.attr("t"), n.child("f")
	style := elementAt(x.cellStyles, n.number("s"))
	var text richText
	switch {
	case formula != nil && (stored == "" && kind != "str" || n.child("v") == nil || stored == "0" && x.recalculate):
		value.Text = "=" + cmp.Or(formula.text(), "[the formula of an earlier cell, copied]")
		s.uncalculated = true
	case kind == "inlineStr":
		text = x.richText(n.child("is"))
	case stored == "":
	case kind == "s":
		text = x.shared[must(strconv.Atoi(strings.TrimSpace(stored)))]
	case kind == "b":
		value.Text = strings.ToUpper(strconv.FormatBool(isTrue(stored)))
	case kind == "d":
		value.Text = dateText(stored)
	case kind == "str" || kind == "e":
		value.Text = stored
	default:
		value, shown = style.apply(strings.TrimSpace(stored), x.epoch)
	}
	if target, found := strings.CutPrefix(formula.text(), `HYPERLINK("`); found {
		style.link, _, _ = strings.Cut(target, `"`)
	}
	shown = style.mark(cmp.Or(shown, value.Text, text.start)) + text.rest
	style.red = false // a colour is no part of a value
	value.Text = cmp.Or(value.Text, style.mark(text.start)+text.rest)
	return value, shown
}

// positionOf reads the name of a cell, such as B7, or of a range that starts there.
func positionOf(name string) position {
	name, _, _ = strings.Cut(name, ":")
	letters := strings.TrimRight(name, "0123456789")
	row, _ := strconv.Atoi(name[len(letters):])
	column := 0
	for _, letter := range strings.ToUpper(strings.ReplaceAll(letters, "$", "")) {
		column = column*26 + int(letter-'A') + 1
	}
	return position{row - 1, column - 1}
}
