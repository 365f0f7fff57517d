package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"envoy/pkg/lazy"
)

const (
	sheetNamespaces = `xmlns="` + schemas + `spreadsheetml/2006/main" xmlns:r="` + relationships + `"`
	// These limits are Excel's.
	maxRows, maxColumns, maxCell, maxSheetName = 1 << 20, 1 << 14, 32767, 31
	maxSheets                                  = 250
	widestColumn, notesColumn                  = 50, 66 // in characters
)

type sheet struct {
	name    string
	rows    [][]spans
	isNotes bool
}

// cellStyle is how a cell looks.
type cellStyle struct {
	format                string // "" for text
	bold, header, toRight bool
}

type workbook struct {
	styles []cellStyle
	ids    map[cellStyle]int
}

func makeXlsx(blocks []block) ([]byte, error) {
	sheets, err := sheetsOf(blocks)
	if err != nil {
		return nil, err
	}
	if len(sheets) > maxSheets {
		return nil, fmt.Errorf("it would have more than %d sheets; split it", maxSheets)
	}
	book := workbook{ids: map[cellStyle]int{}}
	book.styleID(cellStyle{format: "General"}) // The first style is that of an empty cell.
	parts := []part{{name: "xl/workbook.xml", contentType: "spreadsheetml.sheet.main"}}
	var list strings.Builder
	for i, s := range sheets {
		p, err := book.sheet(s)
		if err != nil {
			return nil, err
		}
		file := fmt.Sprintf("worksheets/sheet%d.xml", i+1)
		p.name = "xl/" + file
		fmt.Fprintf(&list, `<sheet name="%s" sheetId="%d" r:id="%s"/>`, escape(s.name), i+1,
			parts[0].relations.add("worksheet", file))
		parts = append(parts, p)
	}
	parts[0].relations.add("styles", "styles.xml")
	parts[0].xml = "<workbook " + sheetNamespaces + "><sheets>" + list.String() + "</sheets></workbook>"
	return pack(append(parts, part{"xl/styles.xml", "spreadsheetml.styles", book.styleSheet(), nil})...)
}

var badSheetName = lazy.Regexp(`(?i)^$|^'|'$|[:\\/?*\[\]\n]|^sheet\d+$`)

func isSheetName(text string) bool {
	return !badSheetName().MatchString(text) && len(utf16.Encode([]rune(text))) <= maxSheetName
}

// sheetsOf gives each table a sheet, named by the heading above it. All other text goes to a last sheet.
func sheetsOf(blocks []block) (sheets []sheet, err error) {
	notes, name, taken := sheet{name: "Notes", isNotes: true}, "", map[string]bool{"notes": true, "history": true}
	for i, b := range blocks {
		text := b.text.String()
		isTitle := b.level > 0 && i+1 < len(blocks) && blocks[i+1].rows != nil
		switch {
		case b.rows != nil:
			sheets = append(sheets, sheet{name: cmp.Or(name, fmt.Sprint("Sheet", len(sheets)+1)), rows: b.rows})
			name = ""
		case isTitle && isSheetName(text) && !taken[strings.ToLower(text)]:
			name, taken[strings.ToLower(text)] = text, true
		case text != "":
			marker := span{text: when(b.list != nil, b.marker()+" ")}
			notes.rows = append(notes.rows, []spans{append(spans{marker}, b.text...)})
		}
	}
	if sheets == nil {
		return nil, errors.New("it has no table; give Markdown tables outside code fences, or CSV")
	}
	if notes.rows != nil {
		sheets = append(sheets, notes)
	}
	return sheets, nil
}

// Excel reads _x0041_ in a text as the letter A.
var encodedLetter = lazy.Regexp(`_(x[0-9A-Fa-f]{4})`)

func (w *workbook) sheet(s sheet) (part, error) {
	p := part{contentType: "spreadsheetml.worksheet"}
	if len(s.rows) > maxRows || len(s.rows[0]) > maxColumns {
		return p, errors.New("a sheet holds 1,048,576 rows of 16,384 cells at most; split the table")
	}
	var columns, cells strings.Builder
	values, numeric := make([][]value, len(s.rows[0])), make([]bool, len(s.rows[0]))
	widths := make([]int, len(values))
	for c := range values {
		values[c], numeric[c] = append([]value{{}}, typeColumn(s.rows[1:], c)...), holdsNumbers(s.rows[1:], c)
		width := 6
		for _, row := range s.rows {
			width = max(width, min(columnsOf(cellText(row[c])), widestColumn))
		}
		if s.isNotes {
			width = notesColumn
		}
		widths[c] = width
		fmt.Fprintf(&columns, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, c+1, width+width/8+2)
	}
	for r, row := range s.rows {
		fmt.Fprintf(&cells, `<row r="%d" ht="%d" customHeight="1">`, r+1, rowHeight(row, widths))
		for c, cell := range row {
			place, v, header := fmt.Sprint(columnName(c), r+1), values[c][r], r == 0 && !s.isNotes
			text := cellText(cell)
			if len(utf16.Encode([]rune(text))) > maxCell {
				return p, fmt.Errorf("cell %s has more than 32,767 characters; shorten it", place)
			}
			bold := header || text != "" &&
				!slices.ContainsFunc(cell, func(s span) bool { return !s.bold && s.text != "" })
			id := w.styleID(cellStyle{v.format, bold, header, numeric[c]})
			if v.number != "" {
				fmt.Fprintf(&cells, `<c r="%s" s="%d"><v>%s</v></c>`, place, id, v.number)
			} else if text != "" {
				fmt.Fprintf(&cells, `<c r="%s" s="%d" t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>`,
					place, id, escape(encodedLetter().ReplaceAllString(text, "_x005F_$1")))
			}
		}
		cells.WriteString("</row>")
	}
	p.xml = "<worksheet " + sheetNamespaces + `><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>` +
		when(!s.isNotes, `<sheetViews><sheetView workbookViewId="0">`+
			`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`) +
		"<cols>" + columns.String() + "</cols><sheetData>" + cells.String() + "</sheetData>" +
		`<pageSetup paperSize="9" fitToHeight="0"/></worksheet>`
	return p, nil
}

// cellText returns a cell's text, with each link's whole target in place of the host that follows it.
func cellText(cell spans) string {
	cell = slices.Clone(cell)
	for i := 1; i < len(cell); i++ {
		if target := cell[i-1].link; target != "" && shownHost().MatchString(cell[i].text) {
			cell[i].text = " (" + target + ")"
		}
	}
	return cell.String()
}

var shownHost = lazy.Regexp(`^ \(\S+\)$`)

// rowHeight estimates in points what a row's wrapped text needs, since not every spreadsheet works that out.
func rowHeight(row []spans, widths []int) int {
	const lineHeight, tallest = 13, 409
	most := 1
	for c, cell := range row {
		lines := 0
		for line := range strings.SplitSeq(cellText(cell), "\n") {
			lines += 1 + max(columnsOf(line)-1, 0)/widths[c]
		}
		most = max(most, lines)
	}
	return min(most*lineHeight+3, tallest)
}

// columnName counts A to Z, then AA.
func columnName(c int) string {
	if c >= 26 {
		return columnName(c/26-1) + columnName(c%26)
	}
	return string(rune('A' + c))
}

func (w *workbook) styleID(s cellStyle) int {
	if _, ok := w.ids[s]; !ok {
		w.ids[s], w.styles = len(w.styles), append(w.styles, s)
	}
	return w.ids[s]
}

// styleSheet gives each style a font and a number format of its own. The quote prefix
// keeps a text from turning into a formula when somebody edits its cell.
func (w *workbook) styleSheet() string {
	const firstOwnFormat = 164
	var formats, fonts, styles strings.Builder
	for i, s := range w.styles {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstOwnFormat+i,
			escape(cmp.Or(s.format, "General")))
		fonts.WriteString("<font>" + when(s.bold, "<b/>") + `<sz val="10"/><name val="Arial"/></font>`)
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fontId="%d" fillId="%s" borderId="0" xfId="0" quotePrefix="%t" `+
			`applyNumberFormat="1" applyFont="1" applyFill="1" applyAlignment="1">`+
			`<alignment horizontal="%s" vertical="top" wrapText="%[4]t"/></xf>`, firstOwnFormat+i, i,
			cmp.Or(when(s.header, "2"), "0"), s.format == "",
			cmp.Or(when(s.toRight, "right"), when(i > 0, "left"), "general"))
	}
	return "<styleSheet " + sheetNamespaces + "><numFmts>" + formats.String() + "</numFmts><fonts>" + fonts.String() +
		`</fonts><fills><fill><patternFill patternType="none"/></fill>` +
		`<fill><patternFill patternType="gray125"/></fill>` +
		`<fill><patternFill patternType="solid"><fgColor rgb="FFF0F0F0"/></patternFill></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs>` + styles.String() +
		"</cellXfs></styleSheet>"
}
