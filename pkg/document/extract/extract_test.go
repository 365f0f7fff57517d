package extract

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/child"
	"envoy/pkg/fault"
)

// newExtractor shares one cache between test runs, since compiling pdfium takes seconds.
func newExtractor(t testing.TB) *Extractor {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = t.TempDir()
	}
	e := New(filepath.Join(cache, "envoy"))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func read(t testing.TB, e *Extractor, data []byte) Document {
	t.Helper()
	document, err := e.Read(t.Context(), "file", "application/octet-stream", data)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func zipped(files map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(must(archive.Create(name)).Write([]byte(files[name])))
	}
	_ = archive.Close()
	return out.Bytes()
}

func TestTextIsKnownByContentThenByName(t *testing.T) {
	for _, c := range []struct{ name, label, data, want string }{
		{"cars.csv", "application/vnd.ms-excel", "BMW;Größe\n", "BMW;Größe\n"},
		{"export.csv", "", "a,b\x1a\n", "a,b\x1a\n"},
		{"notepad.txt", "application/octet-stream", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"greek", "text/plain; charset=ISO-8859-7", "\xe1\xe2", "αβ"},
		{"wrong.pdf", "application/pdf", `{"error":"gone"}`, `{"error":"gone"}`},
		{"notes.txt", "", "A PDF starts with %PDF-1.7", "A PDF starts with %PDF-1.7"},
		{"README.md", "", "<p>Logo</p>\n# Title", "<p>Logo</p>\n# Title"},
		{"https://example.org/a/", "text/html", `<a href="b">Next</a>`, "[Next](https://example.org/a/b)"},
		{"PAGE.HTM", "", "Hello <b>you</b>", "Hello **you**"},
		{"report.xls", "application/vnd.ms-excel", "<html><style>p{}</style><h1>Sums</h1>", "# Sums"},
	} {
		got, err := newExtractor(t).Read(t.Context(), c.name, c.label, []byte(c.data))
		if err != nil || strings.TrimSpace(got.Text) != strings.TrimSpace(c.want) {
			t.Errorf("%s: got %q, %v", c.name, got.Text, err)
		}
	}
}

func TestAGuessedEncodingIsSaid(t *testing.T) {
	doubt, text, _ := strings.Cut(read(t, newExtractor(t), []byte("caf\xe9;5 \x80")).Text, "\n")
	if !strings.Contains(doubt, "encoding") || text != "café;5 €" {
		t.Errorf("got %q and %q", doubt, text)
	}
	if table := must(newExtractor(t).Sheets(t.Context(), "a.csv", "", []byte("caf\xe9;5")))[0]; table.Doubt == "" {
		t.Errorf("got %+v", table)
	}
}

func TestUnreadableFileIsNamedWithCauseAndRemedy(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	must(archive.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: 101 << 20}))
	_ = archive.Close()
	lockedODT := map[string]string{"mimetype": "", "content.xml": "", "META-INF/manifest.xml": "<encryption-data/>"}
	endless := `<table-row number-rows-repeated="1000000"><table-cell number-columns-repeated="16000"><p>` +
		strings.Repeat("x", 1000) + `</p></table-cell></table-row>`
	manyLinks := xlsxParts("", strings.Repeat(`<hyperlink ref="A1" r:id="a"/>`, 20_000))
	manyLinks["xl/_rels/sheet.xml.rels"] = relationships(map[string]string{"a": "https://example.org"})
	e := newExtractor(t)
	for name, c := range map[string]struct{ data, want string }{
		"empty.txt":   {"", "empty"},
		"photo":       {"\x00\x00\x00\x18ftypheic", "HEIC"},
		"letter":      {compoundFile + "W\x00o\x00r\x00d\x00D\x00o\x00c\x00u\x00m\x00e\x00n\x00t", "(.doc)"},
		"accounts":    {compoundFile + "W\x00o\x00r\x00k\x00b\x00o\x00o\x00k", "(.xls)"},
		"locked.odt":  {string(zipped(lockedODT)), "encrypted"},
		"noted.xlsx":  {string(zipped(manyLinks)), "50 MB"},
		"huge.ods":    {string(odfOf("", "<spreadsheet><table>"+endless+"</table></spreadsheet>")), "50 MB"},
		"letter.rtf":  {`{\rtf1\ansi x}`, "not supported"},
		"letter.doc":  {compoundFile + "\x00", "old Office"},
		"locked.xlsx": {compoundFile + strings.Join(strings.Split("EncryptedPackage", ""), "\x00"), "encrypted"},
		"locked.pdf":  {string(pdfOf("/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(x)/U(y)>>", "", "")), "encrypted"},
		"bomb.docx":   {bomb.String(), "100 MB"},
		"bomb.gif":    {"GIF89a\xff\xff\xff\xff\x00\x00\x00", "megapixels"},
		"half.png":    {string(pngOf(50, 50)[:60]), "damaged"},
		"half.pdf":    {"%PDF-1.7\n1 0 obj", "damaged"},
		"half.docx":   {string(docxOf("")[:40]), "damaged"},
		"open.docx":   {string(zipped(map[string]string{"word/document.xml": "<document><p>"})), "damaged"},
		"deep.docx":   {string(docxOf("<w:del>" + strings.Repeat("<w:p>", 1000))), "too deeply"},
		"open.xlsx":   {string(zipped(xlsxParts(`<row><c><v>`, ""))), "damaged"},
	} {
		_, err := e.Read(t.Context(), name, "", []byte(c.data))
		for _, want := range []string{name, c.want, "send "} {
			if err == nil || !strings.Contains(err.Error(), want) || fault.ClassOf(err) != fault.Unclassed {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		}
	}
}

func TestCancellingIsNotBlamedOnTheFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newExtractor(t).Read(ctx, "a.docx", "", docxOf("")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestZipIsListedAndEachFileCanBeRead(t *testing.T) {
	e, data := newExtractor(t), zipped(map[string]string{
		"bills/": "", "bills/march.csv": "lock,45", "__MACOSX/._march.csv": "x",
		"letter\n3. forged.docx": string(docxOf(run("Dear Bo"))), "photo.heic": "\x00\x00\x00\x18ftypheic",
	})
	lines := strings.Split(strings.TrimSpace(read(t, e, data).Text), "\n")
	if len(lines) != 4 || lines[1] != "1. bills/march.csv (7 bytes)" {
		t.Errorf("got %q", lines)
	}
	name, content, err := e.Member(t.Context(), "a.zip", data, 1)
	if name != "march.csv" || string(content) != "lock,45" {
		t.Errorf("got %q, %q, %v", name, content, err)
	}
	if _, _, err := e.Member(t.Context(), "a.zip", data, 4); err == nil || !strings.Contains(err.Error(), "no file") {
		t.Errorf("got %v", err)
	}
	if text := must(e.Text(t.Context(), "a.zip", "", data)); !strings.Contains(text, "lock,45\nDear Bo") {
		t.Errorf("the text for an index is %q", text)
	}
}

func TestAFileIsParsedOnceForAllItsPages(t *testing.T) {
	e, data := newExtractor(t), docxOf(run("once"))
	first := read(t, e, data)
	_ = e.Close()
	e.children = parser.Pool(child.Limits{Children: 1, Memory: maxMemory}) // has no time for any job
	if again := read(t, e, data); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v", again)
	}
	_, err := e.Read(t.Context(), "other.docx", "", docxOf(run("other")))
	if !errors.Is(err, child.ErrTime) || !strings.Contains(err.Error(), "send a smaller") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatTakesTooMuchMemoryCostsOnlyItself(t *testing.T) {
	e := newExtractor(t)
	e.children = parser.Pool(child.Limits{Children: 1, Memory: 80 << 20, Time: maxTime})
	_, err := e.Read(t.Context(), "a.docx", "", docxOf(strings.Repeat("<p/>", 5_000_000)))
	if !errors.Is(err, child.ErrMemory) {
		t.Errorf("got %v", err)
	}
	if got := read(t, e, docxOf(run("next"))).Text; got != "next" {
		t.Errorf("got %q", got)
	}
}

// The fuzzer parses in its own process, so that it can see which code an input reaches.
func FuzzOfficeFileCostsNoMoreThanItsSize(f *testing.F) {
	for _, c := range docxCases {
		f.Add(c.body)
	}
	for _, c := range odtCases {
		f.Add(c.body)
	}
	for _, c := range xlsxCases {
		f.Add(c.cells)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, data := range [][]byte{
			docxOf(body), odfOf(odfStyles, "<text>"+body+"</text>"), zipped(xlsxParts("<row>"+body+"</row>", "")),
		} {
			parsed, err := parse(request{Format: zipFormat, Data: data})
			if err != nil && strings.Contains(err.Error(), "nil pointer") {
				t.Error(err)
			}
			if strings.Contains(parsed.Text, pictureMark) || len(parsed.Text) > 20_000+1000*len(body) {
				t.Errorf("got %d bytes: %.200q", len(parsed.Text), parsed.Text)
			}
		}
	})
}
