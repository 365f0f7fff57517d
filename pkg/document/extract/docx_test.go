package extract

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"
)

const (
	styles = `<w:styles><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>
		<w:style w:styleId="Dots"><w:pPr><w:numPr><w:numId w:val="3"/></w:numPr></w:pPr></w:style></w:styles>`
	numbering = `<w:numbering><w:abstractNum w:abstractNumId="0">
		<w:lvl><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
		<w:lvl><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1%2)"/></w:lvl>
		<w:lvl><w:start w:val="4"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%3"/></w:lvl></w:abstractNum>
		<w:abstractNum w:abstractNumId="1"><w:lvl><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl></w:abstractNum>
		<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>
		<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>
		<w:lvlOverride w:ilvl="1"><w:startOverride w:val="5"/></w:lvlOverride></w:num></w:numbering>`
)

func docxParts(body string) map[string]string {
	return map[string]string{
		"word/document.xml":            `<w:document xmlns:w="urn:w"><w:body>` + body + `</w:body></w:document>`,
		"word/styles.xml":              styles,
		"word/numbering.xml":           numbering,
		"word/_rels/document.xml.rels": `<Relationships><Relationship Id="r1" Target="https://example.org/terms"/></Relationships>`,
	}
}

func docxOf(body string) []byte { return zipped(docxParts(body)) }

func run(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func paragraph(properties, runs string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + runs + "</w:p>"
}

func item(list, level int, text string) string {
	return paragraph(fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, level, list), run(text))
}

func cell(content string) string { return "<w:tc>" + content + "</w:tc>" }

var docxCases = []struct{ name, body, want string }{
	{"runs", paragraph(`<w:tabs><w:tab/></w:tabs>`, run("Be")+run("es &amp; wax")+"<w:r><w:tab/><w:t>5</w:t><w:br/></w:r>"+run("end")), "Bees & wax\t5\nend"},
	{"heading", paragraph(`<w:pStyle w:val="berschrift2"/>`, run("Kosten")), "## Kosten"},
	{"numbers", item(1, 0, "A") + item(1, 1, "B") + item(1, 1, "C") + item(1, 2, "D") + item(1, 0, "E") + item(1, 1, "F"), "1. A\n  1a) B\n  1b) C\n    IV D\n2. E\n  2a) F"},
	{"restart", item(1, 0, "A") + item(1, 0, "B") + item(2, 0, "C") + item(2, 0, "D") + item(0, 0, "E"), "1. A\n2. B\n1. C\n2. D\nE"},
	{"bullet by style", paragraph(`<w:pStyle w:val="Dots"/>`, run("A")), "- A"},
	{"table", "<w:tbl><w:tr>" + cell(paragraph("", run("a|b"))+paragraph("", run("c"))) + cell("<w:p/>") + cell(paragraph("", run("d"))) + "</w:tr></w:tbl>", `| a\|b c |  | d |`},
	{"merged cell", "<w:tr>" + cell(`<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>`+paragraph("", run("a"))) + cell(paragraph("", run("b"))) + "</w:tr>", `| | a | b |`},
	{"links", `<w:hyperlink r:id="r1">` + run("terms") + `</w:hyperlink><w:instrText> HYPERLINK "https://example.org/x" </w:instrText>`, "[terms](https://example.org/terms)<https://example.org/x>"},
	{"changes", paragraph("", "<w:del>"+run("old")+"</w:del><w:moveFrom>"+run("old")+"</w:moveFrom><w:ins>"+run("new")+"</w:ins>"), "new"},
	{"hidden", `<w:r><w:rPr><w:vanish/></w:rPr><w:t>secret</w:t></w:r>` + run("shown"), "shown"},
	{"text box", "<mc:Choice>" + run("once") + "</mc:Choice><mc:Fallback>" + run("once") + "</mc:Fallback>", "once"},
}

func TestDocxReadsAsItLooks(t *testing.T) {
	for _, c := range docxCases {
		if got := read(t, newExtractor(t), docxOf(c.body)).Text; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestDocxFootersAndFootnotesFollowTheText(t *testing.T) {
	parts := docxParts(paragraph("", run("Due")+`<w:footnoteReference w:id="2"/>`))
	parts["word/footer1.xml"] = paragraph("", run("Account 4471"))
	parts["word/footnotes.xml"] = `<w:footnote w:id="2">` + paragraph("", run(" In May")) + `</w:footnote>`
	if got := read(t, newExtractor(t), zipped(parts)).Text; got != "Due[^2]\nAccount 4471\n[^2] In May" {
		t.Errorf("got %q", got)
	}
}

// The fuzzer calls readDocx itself, since Read would hide a panic.
func FuzzDocxNeverPanics(f *testing.F) {
	for _, c := range docxCases {
		f.Add(c.body, numbering)
	}
	f.Fuzz(func(t *testing.T, body, numbering string) {
		files := docxParts(body)
		files["word/numbering.xml"] = numbering
		data, parts := zipped(files), map[string]*zip.File{}
		archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		for _, file := range archive.File {
			parts[file.Name] = file
		}
		if text, err := readDocx(t.Context(), parts, "document.xml"); err == nil && bytes.ContainsRune([]byte(text), 0) {
			t.Errorf("got %q", text)
		}
	})
}
