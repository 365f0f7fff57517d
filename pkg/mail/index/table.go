package index

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"

	"envoy/pkg/document/extract"
	"envoy/pkg/lazy"
)

// Table is a sheet of a spreadsheet or a CSV file, under the name that SQL knows it by.
type Table struct {
	Name  string
	Sheet extract.Sheet
}

// A notation is one way to write numbers or dates. read gives nil for text that is not in it.
type notation struct {
	kind string
	read func(text string) driver.Value
}

// notations come in pairs of rivals, which can read the same text differently.
func notations() []notation {
	return []notation{{"number", withPoint}, {"number", withComma}, {"date", dayFirst}, {"date", monthFirst}}
}

const (
	currencies = `\p{Sc}|\b(USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|kr)\b`
	totalWords = `(grand |sub-? ?)?totals?|sum|(gesamt|zwischen)?summe|gesamt|totaal|totale|итого|合計|合计`
)

var (
	decoration = lazy.Regexp(`[\s\pZ'’]|` + currencies)
	// A leading zero or a sixteenth digit makes it a code, which stays text.
	amount = lazy.Regexp(`^(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d\d\d?){0,3},\d\d\d)(\.\d+)?$|^\.\d+$`)
	// Digits that are not set apart in threes are a code too, such as a phone number.
	misgrouped   = lazy.Regexp(`\d[\s\pZ'’]+(\d\d?\b|\d{4})`)
	currencyMark = lazy.Regexp(currencies)
	year         = lazy.Regexp(`^(19|20)\d\d$`)
	total        = lazy.Regexp(`(?i)^(` + totalWords + `) ?:?$`)
	maybeTotal   = lazy.Regexp(`(?i)(^|\PL)(` + totalWords + `)(\PL|$)`)
)

// withPoint reads amounts such as $1,200.50, (45), 45- and 15%.
func withPoint(text string) driver.Value {
	if misgrouped().MatchString(text) {
		return nil
	}
	text, factor := strings.ReplaceAll(decoration().ReplaceAllString(text, ""), "−", "-"), 1.0
	for _, marks := range [][2]string{{"(", ")"}, {"-", ""}, {"", "-"}} {
		if len(text) > 1 && factor > 0 && strings.HasPrefix(text, marks[0]) && strings.HasSuffix(text, marks[1]) {
			text, factor = text[len(marks[0]):len(text)-len(marks[1])], -1
		}
	}
	text, percent := strings.CutSuffix(strings.TrimPrefix(text, "+"), "%")
	if !amount().MatchString(text) {
		return nil
	} else if percent {
		text += "e-2"
	}
	number, _ := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	return factor * number
}

func withComma(text string) driver.Value {
	return withPoint(strings.NewReplacer(".", ",", ",", ".").Replace(text))
}

func dayFirst(text string) driver.Value {
	return readDate(text, "2/1/2006", "2/1/06", "2.1.2006", "2.1.06", "2-1-2006")
}

// monthFirst reads dates with points as dayFirst does, since nobody writes those with the month first.
func monthFirst(text string) driver.Value {
	return readDate(text, "1/2/2006", "1/2/06", "2.1.2006", "2.1.06", "1-2-2006")
}

func readDate(text string, layouts ...string) driver.Value {
	if len(text) > 32 || !strings.ContainsAny(text, "0123456789") {
		return nil
	}
	for _, layout := range append(layouts, "2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
		"2-Jan-06", "Jan 2, 2006", "January 2, 2006") {
		if at, err := time.Parse(layout, text); err == nil {
			return at.Format(time.DateOnly)
		}
		for _, clock := range []string{" 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"} {
			if !strings.Contains(text, ":") {
				break
			} else if at, err := time.Parse(layout+clock, text); err == nil {
				return at.Format(time.DateTime)
			}
		}
	}
	return nil
}

func (n notation) value(c extract.Cell) driver.Value {
	if number, err := strconv.ParseFloat(c.Text, 64); c.Number && err == nil && n.kind == "number" {
		return number
	}
	return n.read(width.Fold.String(strings.TrimSpace(c.Text)))
}

func filled(row []extract.Cell) []extract.Cell {
	return slices.DeleteFunc(slices.Clone(row), func(c extract.Cell) bool { return strings.TrimSpace(c.Text) == "" })
}

// isData reports whether a row has a date or an amount. A heading may be a year.
func isData(row []extract.Cell) bool {
	return slices.ContainsFunc(row, func(c extract.Cell) bool {
		return !year().MatchString(c.Text) &&
			slices.ContainsFunc(notations(), func(n notation) bool { return n.value(c) != nil })
	})
}

// splitHeadings skips title rows, which are narrower than the table. The headings are nil if there are none.
func splitHeadings(rows [][]extract.Cell) (headings []extract.Cell, data [][]extract.Cell) {
	first, widest := 0, 0
	for i, row := range rows[:min(len(rows), 30)] {
		if n := len(filled(row)); n > widest {
			first, widest = i, n
		}
	}
	// A heading may be blank, and so may cells of the first rows.
	for first > 0 && isData(rows[first]) && 2*len(filled(rows[first-1])) > widest {
		first--
	}
	if len(rows) == 0 || isData(rows[first]) {
		return nil, rows[first:]
	}
	return rows[first], rows[first+1:]
}

// withoutTotals drops the rows that are surely totals. Its notes count those, and the rows that only may be.
func withoutTotals(data [][]extract.Cell, headings int) (rows [][]extract.Cell, notes []string) {
	var doubtful []string
	for i, row := range data {
		cells, label := filled(row), ""
		if len(cells) > 0 {
			label = strings.TrimSpace(cells[0].Text)
		}
		if total().MatchString(label) && (i == len(data)-1 || len(cells) < headings) {
			continue
		}
		rows = append(rows, row)
		if maybeTotal().MatchString(label) {
			doubtful = append(doubtful, label)
		}
	}
	if len(rows) < len(data) {
		notes = append(notes, fmt.Sprintf("rows of totals left out: %d", len(data)-len(rows)))
	}
	if doubtful != nil {
		notes = append(notes,
			fmt.Sprintf("rows kept that may be totals: %d, such as %.40q", len(doubtful), doubtful[0]))
	}
	return rows, notes
}

// load makes the table, adds its addresses and URLs to stored, and returns a description of it.
func (t Table) load(db *database, stored map[string]bool) string {
	headings, data := splitHeadings(t.Sheet.Rows)
	var notes []string
	if skipped := len(t.Sheet.Rows) - len(data) - min(len(headings), 1); skipped > 0 {
		notes = append(notes, fmt.Sprintf("title rows left out: %d", skipped))
	}
	rows, aboutTotals := withoutTotals(data, len(headings))
	notes = append(notes, aboutTotals...)
	width := max(len(headings), 1)
	for _, row := range rows {
		width = max(width, len(row))
	}
	names, described := columnNames(headings, width), make([]string, width)
	chosen, doubts := chooseNotations(rows, width)
	for i, name := range names {
		described[i] = strings.TrimSpace(name + " " + chosen[i].kind + " " + doubts[i])
	}
	db.transact(func() {
		db.exec(`CREATE TABLE ` + quoted(t.Name) + ` (` + strings.Join(names, ", ") + `)`)
		insert := `INSERT INTO ` + quoted(t.Name) + ` VALUES (?` + strings.Repeat(", ?", width-1) + `)`
		for _, row := range rows {
			values := make([]any, width)
			for i, c := range row {
				if text := strings.TrimSpace(c.Text); text != "" {
					values[i] = cmp.Or(chosen[i].value(c), driver.Value(text))
					if strings.ContainsAny(text, "@/") {
						stored[text] = true
					}
				}
			}
			db.exec(insert, values...)
		}
	})
	if t.Sheet.Name != "" {
		notes = append(notes, fmt.Sprintf("from the sheet %q", t.Sheet.Name))
	}
	if t.Sheet.Hidden {
		notes = append(notes, "that sheet is hidden")
	}
	if t.Sheet.Doubt != "" {
		notes = append(notes, t.Sheet.Doubt)
	}
	summary := fmt.Sprintf("%s(%s), rows: %d", t.Name, strings.Join(described, ", "), len(rows))
	return strings.Join(append([]string{summary}, notes...), "; ") + "."
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// columnNames quotes the headings. A column whose heading is blank or taken is named by its number, as in c3.
func columnNames(headings []extract.Cell, width int) (names []string) {
	taken := map[string]bool{"": true}
	for i := range width {
		var name string
		if i < len(headings) {
			name = strings.Join(strings.Fields(strings.ReplaceAll(headings[i].Text, "\x00", "")), " ")
		}
		for taken[strings.ToLower(name)] {
			name = strings.TrimSpace(fmt.Sprintf("%s c%d", name, i+1))
		}
		names, taken[strings.ToLower(name)] = append(names, quoted(name)), true
	}
	return names
}

// chooseNotations gives each column the notation that reads most of its cells,
// if that is over half. Between rivals that do equally well, the other columns decide.
func chooseNotations(rows [][]extract.Cell, width int) (chosen []notation, doubts []string) {
	all := notations()
	type tally struct {
		cells int
		read  [4]int
		// twoWays is a cell that rivals read differently.
		twoWays string
	}
	columns, table := make([]tally, width), tally{}
	for _, row := range rows {
		for i, c := range row {
			if strings.TrimSpace(c.Text) == "" {
				continue
			}
			columns[i].cells++
			var values [4]driver.Value
			for n := range all {
				if values[n] = all[n].value(c); values[n] != nil {
					columns[i].read[n]++
					table.read[n]++
				}
				if n%2 == 1 && values[n] != nil && values[n-1] != nil && values[n] != values[n-1] {
					columns[i].twoWays = c.Text
				}
			}
		}
	}
	for i, column := range columns {
		compare := func(a, b int) int { return cmp.Or(column.read[a]-column.read[b], table.read[a]-table.read[b]) }
		best := slices.MaxFunc([]int{0, 1, 2, 3}, compare)
		n, doubt := all[best], ""
		text := notation{"text", func(string) driver.Value { return nil }}
		switch unsure := column.twoWays != "" && compare(best, best^1) == 0; {
		case 2*column.read[best] <= column.cells:
			n = text
		case unsure && n.kind == "date":
			n, doubt = text, fmt.Sprintf("[%q could have the day or the month first]", column.twoWays)
		case unsure:
			doubt = fmt.Sprintf("[%q was taken as %v]", column.twoWays, withPoint(column.twoWays))
		}
		if n.kind != "text" {
			doubt += n.oddCells(rows, i)
		}
		chosen, doubts = append(chosen, n), append(doubts, doubt)
	}
	return chosen, doubts
}

// oddCells warns of what would spoil a column's sum or maximum: cells that stay text, and a mix of currencies.
func (n notation) oddCells(rows [][]extract.Cell, column int) (warning string) {
	var texts []string
	marks := map[string]bool{}
	for _, row := range rows {
		if column >= len(row) || strings.TrimSpace(row[column].Text) == "" {
			continue
		}
		if c := row[column]; n.value(c) == nil {
			texts = append(texts, c.Text)
		} else if mark := currencyMark().FindString(c.Text); mark != "" {
			marks[mark] = true
		}
	}
	if texts != nil {
		warning = fmt.Sprintf("[but text in %d cells, such as %.40q]", len(texts), texts[0])
	}
	if len(marks) > 1 {
		warning += fmt.Sprintf("[mixes %s]", strings.Join(slices.Sorted(maps.Keys(marks)), " and "))
	}
	return warning
}
