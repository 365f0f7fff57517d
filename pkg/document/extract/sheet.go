package extract

import (
	"encoding/csv"
	"fmt"
	"strings"
)

// cellCost is what a cell counts toward maxText besides its text, so that empty cells are bounded too.
const cellCost = 8

// Sheet is a table. Its rows differ in length, and the empty ones are left out.
type Sheet struct {
	Name   string
	Hidden bool
	Rows   [][]Cell
	Doubt  string // if the letters may be wrong, a sentence that says why
}

// Cell is a value. A number is written as strconv.ParseFloat reads it, with 15% as 0.15. A date is
// written as 2027-01-04 or 2027-01-04 09:30:00, a time or duration as 36:30:00, and a boolean as TRUE or FALSE.
type Cell struct {
	Text   string
	Number bool
}

// position is a row and a column, each counted from 0.
type position struct{ row, column int }

// sheet is a Sheet with what only a reader of its text is shown.
type sheet struct {
	Sheet
	shown        [][]string  // each cell of Rows with its unit, link or comment
	rowIndex     map[int]int // where in Rows each row of the file is
	hiddenRows   map[int]bool
	remarks      []string // about the whole sheet
	drawings     string
	uncalculated bool // a formula stands in place of its value
}

type workbook struct {
	sheets []*sheet
	size   int
}

func (b *workbook) add(name string, hidden bool) *sheet {
	s := &sheet{Sheet: Sheet{Name: name, Hidden: hidden}, rowIndex: map[int]int{}, hiddenRows: map[int]bool{}}
	b.sheets = append(b.sheets, s)
	return s
}

// put adds to a cell of the last sheet: its value, what is shown of it, or both.
func (b *workbook) put(where position, value Cell, shown string) {
	if shown == "" {
		return
	}
	s := b.sheets[len(b.sheets)-1]
	row, found := s.rowIndex[where.row]
	if !found {
		row, s.rowIndex[where.row] = len(s.Rows), len(s.Rows)
		s.Rows, s.shown = append(s.Rows, nil), append(s.shown, nil)
	}
	missing := max(0, where.column+1-len(s.Rows[row]))
	shown = elementAt(s.shown[row], where.column) + shown
	if b.size += len(shown) + min(missing, maxText)*cellCost; b.size > maxText {
		panic(errTooLong)
	}
	s.Rows[row] = append(s.Rows[row], make([]Cell, missing)...)
	s.shown[row] = append(s.shown[row], make([]string, missing)...)
	s.shown[row][where.column] = shown
	if value.Text != "" {
		s.Rows[row][where.column] = value
	}
}

// hideColumns takes the numbers of the first and the last, counted from 1.
func (s *sheet) hideColumns(first, last int) {
	s.remarks = append(s.remarks, fmt.Sprintf("[hidden: column %d to column %d]", first, last))
}

func (b *workbook) values() (sheets []Sheet) {
	if len(b.sheets) == 0 {
		panic(errNoTable)
	}
	for _, s := range b.sheets {
		sheets = append(sheets, s.Sheet)
	}
	return sheets
}

// text gives each sheet as CSV.
func (b *workbook) text() string {
	var text strings.Builder
	table := csv.NewWriter(&text)
	for _, s := range b.sheets {
		if s.uncalculated {
			s.remarks = append(s.remarks, "[some formulas have no stored value, and are shown in place of it]")
		}
		fmt.Fprintf(&text, "[sheet %s%s]%s\n", oneLine(s.Name), ifHidden(s.Hidden), strings.Join(s.remarks, ""))
		for number, hidden := range s.hiddenRows {
			if row, found := s.rowIndex[number]; found && hidden {
				s.shown[row][0] = "[hidden row]" + s.shown[row][0]
			}
		}
		_ = table.WriteAll(s.shown) // a Builder never fails
		if s.drawings != "" {
			text.WriteString(s.drawings + "\n")
		}
	}
	return text.String()
}

func readCSV(text string) (rows [][]Cell) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	separators := "\t;,|"
	if first, rest, _ := strings.Cut(text, "\n"); len(first) == len("sep=;") && strings.HasPrefix(first, "sep=") {
		separators, text = first[len("sep="):], rest
	}
	// The separator is the one that gives the most of the first rows one same width. A comma can also be
	// a decimal sign, so it loses a tie.
	separator, best := rune(separators[0]), 0
	for _, candidate := range separators {
		widths := map[int]int{}
		for _, row := range splitCSV(text[:min(len(text), 16<<10)], candidate) {
			if widths[len(row)]++; len(row) > 1 && widths[len(row)] > best {
				separator, best = candidate, widths[len(row)]
			}
		}
	}
	if best == 0 && len(separators) > 1 {
		separator = ','
	}
	for _, fields := range splitCSV(text, separator) {
		if strings.TrimSpace(strings.Join(fields, "")) != "" {
			row := make([]Cell, len(fields))
			for i, field := range fields {
				row[i].Text = strings.TrimSpace(field)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func splitCSV(text string, separator rune) [][]string {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	return must(reader.ReadAll())
}
