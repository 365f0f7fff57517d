package extract

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
	for name, content := range files {
		file, _ := archive.Create(name)
		_, _ = file.Write([]byte(content))
	}
	_ = archive.Close()
	return out.Bytes()
}

func TestTextIsKnownByContentThenByName(t *testing.T) {
	for _, c := range []struct{ name, label, data, want string }{
		{"cars.csv", "application/vnd.ms-excel", "BMW;Größe\n", "BMW;Größe\n"},
		{"export.csv", "", "a,b\x00\n", "a,b\x00\n"},
		{"old.csv", "text/csv", "caf\xe9;5 \x80", "café;5 €"},
		{"notepad.txt", "application/octet-stream", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"greek", "text/plain; charset=ISO-8859-7", "\xe1\xe2", "αβ"},
		{"wrong.pdf", "application/pdf", `{"error":"gone"}`, `{"error":"gone"}`},
		{"notes.txt", "", "A PDF starts with %PDF-1.7", "A PDF starts with %PDF-1.7"},
		{"README.md", "", "<p>Logo</p>\n# Title", "<p>Logo</p>\n# Title"},
		{"PAGE.HTM", "", "Hello <b>you</b>", "Hello **you**"},
		{"report.xls", "application/vnd.ms-excel", "<html><style>p{}</style><h1>Sums</h1>", "# Sums"},
	} {
		got, err := newExtractor(t).Read(t.Context(), c.name, c.label, []byte(c.data))
		if err != nil || strings.TrimSpace(got.Text) != strings.TrimSpace(c.want) {
			t.Errorf("%s: got %q, %v", c.name, got.Text, err)
		}
	}
}

func TestUnreadableFileIsNamedWithCauseAndRemedy(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	for _, name := range []string{"word/document.xml", "word/styles.xml"} {
		_, _ = archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: 60 << 20})
	}
	_ = archive.Close()
	e, sheet := newExtractor(t), `<worksheet><sheetData><row r="1"><c r="A1"><v>1</v></c></row><row r="2"><c r="A2"><v>`
	for name, c := range map[string]struct{ data, want string }{
		"empty.txt":   {"", "empty"},
		"photo.heic":  {"\x00\x00\x00\x18ftypheic", "not supported"},
		"letter.rtf":  {`{\rtf1\ansi x}`, "not supported"},
		"slides.pptx": {string(zipped(map[string]string{"ppt/presentation.xml": ""})), "not supported"},
		"letter.doc":  {compoundFile + "\x00", "old Office"},
		"locked.xlsx": {compoundFile + "\x00" + encryptedStream, "encrypted"},
		"locked.pdf":  {string(pdfOf("/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(x)/U(y)>>", "", line("x"))), "encrypted"},
		"bomb.docx":   {bomb.String(), "100 MB"},
		"bomb.gif":    {"GIF89a\xff\xff\xff\xff\x00\x00\x00", "megapixels"},
		"half.png":    {string(pngOf(50, 50)[:60]), "damaged"},
		"half.pdf":    {"%PDF-1.7\n1 0 obj", "damaged"},
		"half.docx":   {string(docxOf("")[:40]), "damaged"},
		"open.docx":   {string(zipped(map[string]string{"word/document.xml": "<document><p>"})), "damaged"},
		"deep.docx":   {string(docxOf("<w:del>" + strings.Repeat("<w:p>", 1000))), "too deeply"},
		"open.xlsx":   {string(withSheet(t, sheet)), "damaged"},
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
