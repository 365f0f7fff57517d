package extract

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func saved(book *excelize.File) []byte { return must(book.WriteToBuffer()).Bytes() }

// xlsxParts makes a workbook with one sheet, in which style 1 is struck out and style 2 is red.
func xlsxParts(rows, after string) map[string]string {
	return map[string]string{
		"xl/workbook.xml":            `<workbook><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": relationships(map[string]string{"a": "sheet.xml"}),
		"xl/sheet.xml":               "<worksheet><sheetData>" + rows + "</sheetData>" + after + "</worksheet>",
		"xl/styles.xml": `<styleSheet><fonts><font/><font><strike/></font><font><color rgb="FFFF0000"/></font></fonts>
			<cellXfs><xf/><xf fontId="1"/><xf fontId="2"/></cellXfs></styleSheet>`,
	}
}

var xlsxCases = []struct{ name, cells, want string }{
	{"empty style, no positions", `<c s=""><v>1</v></c><c/><c t="b"><v>1</v></c>`, "1,,TRUE"},
	{"gap", `<c r="C1" t="e"><v>#DIV/0!</v></c>`, ",,#DIV/0!"},
	{"formula with no value", `<c><f>SUM(B1:B2)</f><v/></c>`, "=SUM(B1:B2)"},
	{"formula that gives no text", `<c t="str"><f>""</f><v/></c><c><v>2</v></c>`, ",2"},
	{"struck cell", `<c s="1"><v>40</v></c>`, "~~40~~"},
	{"red figure", `<c s="2"><v>80</v></c>`, "80 [in red]"},
	{"struck start", `<c s="1" t="inlineStr"><is><r><t>40</t></r><r><rPr/><t> 35</t></r></is></c>`, "~~40~~ 35"},
	{"escape and reading aid", `<c t="inlineStr"><is><t>a_x000D_b</t><rPh><t>c</t></rPh></is></c>`, "ab"},
}

func TestCellsKeepTheirPlaceAndMeaning(t *testing.T) {
	e := newExtractor(t)
	for _, c := range xlsxCases {
		_, got, _ := strings.Cut(read(t, e, zipped(xlsxParts("<row>"+c.cells+"</row>", ""))).Text, "\n")
		if got != c.want+"\n" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestANumberIsShownByItsValueFirst(t *testing.T) {
	e := newExtractor(t)
	for _, c := range []struct {
		format string
		value  float64
		want   string
	}{
		{"#,##0;[Red]#,##0", -300, "-300"},
		{"General", 0.1 + 0.7, "0.8"},
		{"0.00E+00", 400012341234123, "400012341234123"},
		{"0", 2.5, "2.5"},
		{"0%", 0.175, "17.5%"},
		{"00000", 2134, "02134"},
		{`#,##0.00\ [$€-407]`, 1234.5, "1234.5 €"},
		{`_("$"* #,##0.00_);_("$"* \(#,##0.00\)`, -5, "-5 $"},
		{`0.0 "days"`, 3, "3 days"},
		{`#,##0,"k"`, 12000, "12000"},
		{";;;", 7, "7"},
		{"d/m/yy", 46388, "2027-01-01"},
		{"[$-409]mmm", 46388.5, "2027-01-01 12:00:00"},
		{"d/m/yy", 1, "1900-01-01"},
		{"h:mm AM/PM", 0.75, "18:00:00"},
		{"[h]:mm", 1000.5, "24012:00:00"},
		{"mm:ss.0", 0.5 / 86400, "00:00:00.500"},
	} {
		book := excelize.NewFile()
		_ = book.SetCellValue("Sheet1", "A1", c.value)
		_ = book.SetCellStyle("Sheet1", "A1", "A1", must(book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})))
		if got := read(t, e, saved(book)).Text; got != "[sheet Sheet1]\n"+c.want+"\n" {
			t.Errorf("%v as %s: got %q, want %q", c.value, c.format, got, c.want)
		}
	}
}

func TestWhatIsHiddenOrBesideTheCellsIsSaid(t *testing.T) {
	book, date1904 := excelize.NewFile(), true
	_ = book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904})
	_ = book.SetSheetRow("Sheet1", "A1", &[]any{"Tür, alt", 1, 0.25})
	_ = book.SetCellStyle("Sheet1", "B1", "B1", must(book.NewStyle(&excelize.Style{NumFmt: 14})))
	_ = book.SetCellStyle("Sheet1", "C1", "C1", must(book.NewStyle(&excelize.Style{NumFmt: 10})))
	_ = book.SetCellHyperLink("Sheet1", "A1", "https://example.org/door", "External")
	_ = book.AddComment("Sheet1", excelize.Comment{Cell: "C1", Author: "Bo", Text: "net"})
	_ = book.SetColVisible("Sheet1", "B", false)
	must(book.NewSheet("Old"))
	_ = book.SetCellValue("Old", "B900", "last")
	_ = book.SetRowVisible("Old", 900, false)
	_ = book.SetSheetVisible("Old", false)
	e, data := newExtractor(t), saved(book)
	want := `[sheet Sheet1][hidden: column 2 to column 2]
"Tür, alt <https://example.org/door>",1904-01-02,25%[comment by Bo: net]
[sheet Old, hidden]
[hidden row],last
`
	if got := read(t, e, data).Text; got != want {
		t.Errorf("got %q", got)
	}
	sheets := []Sheet{
		{"Sheet1", false, [][]Cell{{{"Tür, alt", false}, {"1904-01-02", false}, {"0.25", true}}}, ""},
		{"Old", true, [][]Cell{{{}, {"last", false}}}, ""},
	}
	if got := must(e.Sheets(t.Context(), "a.xlsx", "", data)); !reflect.DeepEqual(got, sheets) {
		t.Errorf("got %+v", got)
	}
}

func TestCSVGivesTheSameCellsHoweverItWasSaved(t *testing.T) {
	e, want := newExtractor(t), [][]Cell{{{Text: "item"}, {Text: "cost"}}, {{Text: "lock, old"}, {Text: "4,5"}}}
	for _, text := range []string{
		"item,cost\n\"lock, old\",\"4,5\"", "\ufeffitem;cost\r\n;\r\nlock, old;4,5\r\n",
		"item\tcost\rlock, old\t4,5", "sep=|\nitem|cost\nlock, old|4,5", "item, cost\n\"lock, old\", \"4,5\"",
	} {
		if got := must(e.Sheets(t.Context(), "a.csv", "", []byte(text)))[0].Rows; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func BenchmarkSheet(b *testing.B) {
	for _, rows := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			book := excelize.NewFile()
			for i := range rows {
				row := []any{i, fmt.Sprint("Customer ", i), 46388 + i%365, float64(i) / 4, "paid"}
				_ = book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row)
			}
			_ = book.SetColStyle("Sheet1", "C", must(book.NewStyle(&excelize.Style{NumFmt: 14})))
			e, data := newExtractor(b), saved(book)
			for b.Loop() {
				must(e.Text(b.Context(), "a.xlsx", "", data))
			}
		})
	}
}
