package extract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"
)

// readXlsx gives each sheet as CSV, with values as they are displayed. Dates
// whose look depends on the reader's locale are given as year-month-day.
func readXlsx(ctx context.Context, parts map[string]*zip.File, data []byte) (string, error) {
	for name, part := range parts { // excelize takes broken XML for the end of a sheet
		if strings.HasPrefix(name, "xl/worksheets/sheet") {
			if err := readPart(ctx, part, func(*xml.Decoder, xml.Token) error { return nil }); err != nil {
				return "", err
			}
		}
	}
	// The XML limit keeps sheets out of temporary files, which a killed run would leave behind.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{ShortDatePattern: "yyyy-mm-dd", UnzipXMLSizeLimit: maxUnpacked})
	if err != nil {
		return "", err
	}
	defer book.Close()
	var text strings.Builder
	for _, sheet := range book.GetSheetList() {
		fmt.Fprintf(&text, "[sheet %s]\n", sheet)
		if err := writeSheet(ctx, &text, book, sheet); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

func writeSheet(ctx context.Context, text *strings.Builder, book *excelize.File, sheet string) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer rows.Close()
	table := csv.NewWriter(text)
	defer table.Flush()
	for rows.Next() {
		cells, err := rows.Columns()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		size := text.Len()
		for _, cell := range cells { // one shared string may fill every cell
			size += len(cell)
			if size > maxUnpacked {
				return errTooLarge
			}
		}
		if len(cells) > 0 {
			_ = table.Write(cells) // a Builder never fails
		}
	}
	return rows.Error()
}
