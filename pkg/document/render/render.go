// Package render makes Word files, PDFs and workbooks from Markdown. What a
// format cannot show is never left out: the error names it and says what to do.
package render

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxSource is the size in bytes of the longest text that a file is made from.
const maxSource = 4 << 20

// otherFormats are endings under which text would only be a file that does not open.
const otherFormats = ".doc .xls .ppt .pptx .odt .ods .odp .png .jpg .jpeg .gif .zip"

var makers = map[string]func([]block) ([]byte, error){".docx": makeDocx, ".pdf": makePDF, ".xlsx": makeXlsx}

func ending(name string) string { return strings.ToLower(path.Ext(name)) }

// Makes reports whether File makes a file of this name, rather than keeping its text.
func Makes(name string) bool { return makers[ending(name)] != nil }

// File returns the content of a file called name that says what source does. A .docx or a .pdf is
// made from Markdown, and an .xlsx from Markdown tables or CSV. Any other file is source itself.
func File(name, source string) ([]byte, error) {
	if ending(name) == ".xlsx" && !delimiterRow().MatchString(source) {
		return FromCSV(name, source)
	}
	return convert(name, source, parse)
}

// FromCSV is like File for a source that is known to be CSV, whatever its cells hold.
func FromCSV(name, source string) ([]byte, error) { return convert(name, source, readCSV) }

func convert(name, source string, read func(string) ([]block, error)) (data []byte, err error) {
	switch {
	case source != "" && slices.Contains(strings.Fields(otherFormats), ending(name)):
		return nil, fmt.Errorf("%s cannot be made from text; make a .docx, .xlsx, .pdf or a text file", name)
	case !Makes(name):
		return []byte(source), nil
	case len(source) > maxSource:
		return nil, fmt.Errorf("%s cannot be made from more than 4 MB of text; split it, or use a .csv or .md", name)
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(strings.ToValidUTF8(source, "\ufffd"))
	for _, r := range source {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
			return nil, fmt.Errorf("%s cannot hold the control character %U; leave it out", name, r)
		}
	}
	if ending(name) == ".pdf" {
		// These only choose between two looks of a symbol, or allow a hyphen.
		source = strings.NewReplacer("\ufe0e", "", "\ufe0f", "", "\u00ad", "").Replace(source)
	}
	blocks, err := read(norm.NFC.String(source))
	if err == nil {
		data, err = makers[ending(name)](blocks)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be made: %w", name, err)
	}
	return data, nil
}
