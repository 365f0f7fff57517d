package render_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/document/extract"
	"envoy/pkg/document/render"
)

func made(t testing.TB, name, source string) []byte {
	t.Helper()
	data, err := render.File(name, source)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func report(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/report.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEachFormatReadsBack(t *testing.T) {
	reader := extract.New(t.TempDir())
	defer reader.Close()
	var long strings.Builder
	long.WriteString("\n\n| Row | Said |\n|---|---|\n")
	for n := range 120 {
		fmt.Fprintf(&long, "| row%dx | y |\n", n)
	}
	long.WriteString("| tall | " + strings.Repeat("word ", 2000) + "lastword |\n")
	everywhere := []string{
		"Müller & Søn", "Nguyễn", "Ελληνικά", "Русский", "LN-2027/04", "2026-03-04", "00123", "12.5%",
		"=1+1", "two sets", "in blue ink", "<b>as typed</b>", "BYLADEM1001", "row0x", "row119x", "lastword",
	}
	for name, wanted := range map[string][]string{
		"a.docx": {"€1,245.50", "3. Sign the form", "4. Send it back", "https://example.org/a?x=1&y=2"},
		"a.PDF":  {"€1,245.50", "3. Sign the form", "4. Send it back"},
		"a.xlsx": {"Costs", "Notes", "1245.5 €", "-20 €", "https://example.org/keys"},
	} {
		document, err := reader.Read(t.Context(), name, "", made(t, name, report(t)+long.String()))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range append(wanted, everywhere...) {
			if !strings.Contains(strings.Join(strings.Fields(document.Text), " "), want) {
				t.Errorf("%s lacks %q:\n%.2000s", name, want, document.Text)
			}
		}
	}
}

// parts unzips an Office file, and checks that each part is XML.
func parts(data []byte) (map[string]string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for _, f := range archive.File {
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(r)
		if err := errors.Join(err, xml.Unmarshal(content, new(struct{}))); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		all[f.Name] = string(content)
	}
	return all, nil
}

func TestAColumnIsTypedAsAPersonReadsIt(t *testing.T) {
	cell := regexp.MustCompile(`<v>([^<]*)|<t [^>]*>`)
	for column, want := range map[string]string{
		"45|-3.50|1,200|$1,200.50|−2 €|12.5%":               "45|-3.50|1200|1200.50|-2|12.5E-2",
		"1.200|3,50|1 234,5 EUR":                            "1200|3.50|1234.5",
		"1.5|2,5":                                           "|",
		"01234|12345":                                       "|",
		"4111111111111111|+442079460000|1.2.3":              "||",
		"=1+1|@SUM(A1)|-A1|1e5":                             "|||",
		"2027-01-04|2027-01-04 12:00|4 Jan 2027|04.01.2027": "46391|46391.5|46391|46391",
		"03/04/2027|2027-02-30|1899-01-01":                  "||",
	} {
		cells := strings.Split(column, "|")
		for _, source := range []string{
			"| A |\n|---|\n| " + strings.Join(cells, " |\n| ") + " |",
			"\ufeffA\r\n\"" + strings.Join(cells, "\"\r\n\"") + `"`,
		} {
			files, err := parts(made(t, "a.xlsx", source))
			var got []string
			for _, found := range cell.FindAllStringSubmatch(files["xl/worksheets/sheet1.xml"], -1) {
				got = append(got, found[1])
			}
			if err != nil || strings.Join(got, "|") != "|"+want {
				t.Errorf("%q has the numbers %q (%v), want %q", source, got, err, want)
			}
		}
	}
}

func TestHeadingsNameSheets(t *testing.T) {
	const table = "\n| a |\n|---|\n| 1 |\n\n"
	files, err := parts(made(t, "a.xlsx", "# R&D"+table+"# r&d"+table+"# In/out"+table))
	names := regexp.MustCompile(`name="[^"]*"`).FindAllString(files["xl/workbook.xml"], -1)
	want := `name="R&amp;D" name="Sheet2" name="Sheet3" name="Notes"`
	if err != nil || strings.Join(names, " ") != want {
		t.Errorf("got %s (%v), want %s", names, err, want)
	}
	if !strings.Contains(files["xl/worksheets/sheet4.xml"], "In/out") {
		t.Error("a heading that cannot name a sheet is lost")
	}
}

func TestWhatAFormatCannotShowIsRefusedByName(t *testing.T) {
	wide := strings.Repeat("| Category ", 30) + "|\n" + strings.Repeat("|---", 30) + "|"
	for _, c := range []struct{ name, source, want string }{
		{"a.pdf", "Meet in 東京", "東京"}, {"a.pdf", "| a |\n|---|\n| 🎉 |", "🎉"}, {"a.pdf", "שלום", "שלום"},
		{"a.pdf", wide, "30 columns"}, {"a.docx", wide, "30 columns"},
		{"a.docx", "![logo](logo.png)", "logo.png"}, {"a.docx", "a\x00b", "U+0000"},
		{"a.docx", "| a |\n|---|\n| b | c |", "do not match its header"},
		{"a.xlsx", "a,b\n1,2,3", "line 2"}, {"a.xlsx", "\n", "empty"},
		{"a.xlsx", "a\n" + strings.Repeat("x", 40_000), "cell A2"}, {"a.xlsx", strings.Repeat("a\n", 3<<20), "4 MB"},
	} {
		if _, err := render.File(c.name, c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %.40q gives %v, want an error with %q", c.name, c.source, err, c.want)
		}
	}
}

func TestAnyTextGivesASoundFileOrAnError(t *testing.T) {
	pieces := append(strings.Split("<>&\"'*`#-|\\[]()=1,; \t\n東ש", ""),
		"\n\n", "\n- ", "\n1. ", "\n> ", "\n| a | b |\n|---|---|\n", "[a](https://a.example/?\"<&)", "```", "&#1;")
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "source"), "")
		for _, name := range []string{"a.docx", "a.xlsx", "a.pdf"} {
			data, err := render.File(name, source)
			if err != nil || bytes.HasPrefix(data, []byte("%PDF-")) {
				continue
			}
			files, err := parts(data)
			if err != nil || strings.Contains(files["xl/worksheets/sheet1.xml"], "<f>") {
				t.Fatalf("%s: %v in %q", name, err, files)
			}
		}
	})
}

func TestOnlyFormulasInACSVAreChanged(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff=1+1,@A1\r\n-A1,\"+44 20 7946\"":                   "\ufeff'=1+1,'@A1\r\n'-A1,\"'+44 20 7946\"",
		"a,\"b;=cmd|x\"":                                          "a,\"b;'=cmd|x\"",
		"a;b\n-1,50;-1,5+A1":                                      "a;b\n-1,50;'-1,5+A1",
		"-5,-1.5e3,+3%,-,\"-1,200.50\",\"Hi, @bo\n- milk\",a=b\n": "",
	} {
		if want == "" {
			want = text
		}
		if got := string(render.SafeCSV([]byte(text))); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestNoCellOfASafeCSVCallsAFunction(t *testing.T) {
	call := regexp.MustCompile(`(?s)^[=+\-@].*F\(`)
	field := rapid.StringMatching(`([=+\-@",; \n1]|F\(){0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "divider")
		if err := writer.WriteAll([][]string{{"a", "b"}, {field.Draw(t, "a"), field.Draw(t, "b")}}); err != nil {
			t.Fatal(err)
		}
		reader := csv.NewReader(bytes.NewReader(render.SafeCSV(file.Bytes())))
		reader.Comma = writer.Comma
		if rows, err := reader.ReadAll(); err != nil || slices.ContainsFunc(rows[1], call.MatchString) {
			t.Fatalf("%q reads as %q (%v)", &file, rows, err)
		}
	})
}

func BenchmarkFile(b *testing.B) {
	for _, name := range []string{"a.docx", "a.pdf", "a.xlsx"} {
		for _, copies := range []int{1, 20, 200} {
			source := strings.Repeat(report(b), copies)
			b.Run(fmt.Sprint(name, "/", copies), func(b *testing.B) {
				for b.Loop() {
					made(b, name, source)
				}
			})
		}
	}
}

func TestACSVIsOneTableWhateverItsCellsHold(t *testing.T) {
	const source = "Said,Cost\n\"| a |\n|---|\n| **b** |\",45\n"
	for name, want := range map[string]string{"a.xlsx": "<v>45</v>", "a.docx": "<w:tbl>"} {
		data, err := render.FromCSV(name, source)
		if err != nil {
			t.Fatal(err)
		}
		files, err := parts(data)
		text := files["xl/worksheets/sheet1.xml"] + files["word/document.xml"]
		if err != nil || !strings.Contains(text, want) || !strings.Contains(text, "**b**") {
			t.Errorf("%s is %s, %v", name, text, err)
		}
	}
}
