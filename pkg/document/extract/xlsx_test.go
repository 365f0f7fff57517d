package extract

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"testing"

	"github.com/xuri/excelize/v2"
)

func saved(book *excelize.File) []byte { return must(book.WriteToBuffer()).Bytes() }

// withSheet returns a workbook whose one sheet is the given XML.
func withSheet(t *testing.T, sheet string) []byte {
	t.Helper()
	data, files := saved(excelize.NewFile()), map[string]string{}
	archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	for _, file := range archive.File {
		files[file.Name] = string(must(fs.ReadFile(archive, file.Name)))
	}
	files["xl/worksheets/sheet1.xml"] = sheet
	return zipped(files)
}

func TestEverySheetIsReadAsDisplayed(t *testing.T) {
	book := excelize.NewFile()
	_ = book.SetSheetRow("Sheet1", "A1", &[]any{"Tür, alt", nil, 46388, 0.256, 1234.5, 46388.5, 0.1 + 0.7, true})
	for cell, format := range map[string]int{"C1": 14, "D1": 10, "E1": 4, "F1": 22} {
		_ = book.SetCellStyle("Sheet1", cell, cell, must(book.NewStyle(&excelize.Style{NumFmt: format})))
	}
	must(book.NewSheet("Später"))
	_ = book.SetCellValue("Später", "B900", "last")
	want := "[sheet Sheet1]\n\"Tür, alt\",,2027-01-01,25.60%,\"1,234.50\",2027-01-01 12:00,0.8,TRUE\n[sheet Später]\n,last\n"
	if got := read(t, newExtractor(t), saved(book)).Text; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkSheet(b *testing.B) {
	for _, rows := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			book := excelize.NewFile()
			for i := range rows {
				_ = book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &[]any{i, fmt.Sprint("Customer ", i), 46388 + i%365, float64(i) / 4, "paid"})
			}
			_ = book.SetColStyle("Sheet1", "C", must(book.NewStyle(&excelize.Style{NumFmt: 14})))
			e, data := newExtractor(b), saved(book)
			for b.Loop() {
				read(b, e, data)
			}
		})
	}
}
