package render

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"envoy/pkg/lazy"
)

// divider returns whichever of comma, semicolon and tab the header has most.
func divider(source string) rune {
	header, _, _ := strings.Cut(strings.TrimLeft(source, "\n"), "\n")
	header = quotedField().ReplaceAllString(header, "")
	most := ','
	for _, other := range ";\t" {
		if strings.Count(header, string(other)) > strings.Count(header, string(most)) {
			most = other
		}
	}
	return most
}

// readCSV reads rows of equal length as one table.
func readCSV(source string) ([]block, error) {
	reader := csv.NewReader(strings.NewReader(source))
	reader.Comma = divider(source)
	reader.TrimLeadingSpace = reader.Comma != '\t'
	records, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("it is neither Markdown with a table nor CSV: %w", err)
	}
	if len(records) == 0 {
		return nil, errors.New("it is empty; give Markdown tables or CSV")
	}
	var table block
	for r, record := range records {
		row := make([]spans, len(record))
		for c, field := range record {
			row[c] = spans{{field, style{bold: r == 0}}}
		}
		table.rows = append(table.rows, row)
	}
	for c := range records[0] {
		table.toRight = append(table.toRight, holdsNumbers(table.rows[1:], c))
	}
	return []block{table}, nil
}

var (
	quotedField = lazy.Regexp(`"[^"]*"`)
	formula     = lazy.Regexp(`^[=+\-@＝＋－＠]`)
	harmless    = lazy.Regexp(`^(-+|-\p{Sc}?[\d., ]+([eE][-+]?\d+)?|\+\d{1,6}([.,]\d+)?) ?[%\p{Sc}]?$`)
	// A spreadsheet that divides a file wrongly finds cells after any divider, even within quotes.
	hiddenFormula = lazy.Regexp(`([,;\t\r\n][ "]*)([=＝]|[+\-@][^,;\t\r\n(|!]*[(|!])`)
)

// SafeCSV puts an apostrophe before each cell that a spreadsheet would take for a formula, and changes
// nothing else. Whichever divider the spreadsheet's locale expects, it finds no formula to run.
func SafeCSV(data []byte) []byte {
	ends := "\r\n" + string(divider(string(data)))
	safe := make([]byte, 0, len(data))
	for len(data) > 0 {
		length, quoted := 0, false
		for ; length < len(data) && (quoted || !strings.ContainsRune(ends, rune(data[length]))); length++ {
			quoted = quoted != (data[length] == '"')
		}
		text := bytes.TrimLeft(data[:length], "\ufeff \"")
		safe = append(safe, data[:length-len(text)]...)
		if formula().Match(text) && !harmless().Match(bytes.TrimRight(text, `" `)) {
			safe = append(safe, '\'')
		}
		next := min(length+1, len(data))
		safe, data = append(safe, data[length-len(text):next]...), data[next:]
	}
	return hiddenFormula().ReplaceAll(safe, []byte("$1'$2"))
}
