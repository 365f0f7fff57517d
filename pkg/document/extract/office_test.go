package extract

import (
	"fmt"
	"strings"
	"testing"
)

const (
	styles = `<w:styles><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>
		<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>
		<w:style w:styleId="Older"><w:basedOn w:val="Old"/></w:style>
		<w:style w:styleId="Dots"><w:pPr><w:numPr><w:numId w:val="3"/></w:numPr></w:pPr></w:style></w:styles>`
	numbering = `<w:numbering><w:abstractNum w:abstractNumId="0">
		<w:lvl><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
		<w:lvl><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1%2)"/></w:lvl>
		<w:lvl><w:start w:val="4"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%3"/></w:lvl></w:abstractNum>
		<w:abstractNum w:abstractNumId="1"><w:lvl><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>
		<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>
		<w:num w:numId="2"><w:abstractNumId w:val="0"/>
		<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>
		<w:lvlOverride w:ilvl="1"><w:startOverride w:val="5"/></w:lvlOverride></w:num></w:numbering>`
)

// relationships makes a relation of each target. Its id is also its kind.
func relationships(targets map[string]string) string {
	var list strings.Builder
	for id, target := range targets {
		mode := map[bool]string{true: "External"}[strings.HasPrefix(target, "https:")]
		fmt.Fprintf(&list, `<Relationship Id=%q Type="urn:x/%[1]s" Target=%q TargetMode=%q/>`, id, target, mode)
	}
	return "<Relationships>" + list.String() + "</Relationships>"
}

func docxParts(body string) map[string]string {
	return map[string]string{
		"word/document.xml":  `<w:document xmlns:w="urn:w"><w:body>` + body + `</w:body></w:document>`,
		"word/styles.xml":    styles,
		"word/numbering.xml": numbering,
		"word/comments.xml":  `<w:comment w:id="0" w:author="Bo">` + paragraph("", run("Ninety")) + `</w:comment>`,
		"word/media/a.emf":   "\x01\x00\x00\x00",
		"word/_rels/document.xml.rels": relationships(map[string]string{
			"link": "https://example.org/terms", "png": "media/A.png", "emf": "media/a.emf",
		}),
	}
}

func docxOf(body string) []byte { return zipped(docxParts(body)) }

func run(text string) string { return styledRun("", text) }

func styledRun(properties, text string) string {
	return "<w:r><w:rPr>" + properties + "</w:rPr><w:t>" + text + "</w:t></w:r>"
}

func paragraph(properties, runs string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + runs + "</w:p>"
}

func item(list, level int, text string) string {
	properties := fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, level, list)
	return paragraph(properties, run(text))
}

func cell(properties, text string) string {
	return "<w:tc><w:tcPr>" + properties + "</w:tcPr>" + paragraph("", run(text)) + "</w:tc>"
}

var docxCases = []struct{ name, body, want string }{
	{"runs", paragraph(`<w:tabs><w:tab/></w:tabs>`, run("Be")+run("es &amp; wax")+"<w:tab/><w:br/>"+run("end")),
		"Bees & wax\t\nend"},
	{"heading", paragraph(`<w:pStyle w:val="berschrift2"/>`, run("Kosten")), "## Kosten"},
	{"numbers", item(1, 0, "A") + item(1, 1, "B") + item(1, 2, "D") + item(1, 0, "E") + item(1, 1, "F"),
		"1. A\n  1a) B\n    IV D\n2. E\n  2a) F"},
	{"restart", item(1, 0, "A") + item(1, 0, "B") + item(2, 0, "C") + item(2, 0, "D") + item(0, 0, "E"),
		"1. A\n2. B\n1. C\n2. D\nE"},
	{"bullet by style", paragraph(`<w:pStyle w:val="Dots"/>`, run("A")), "- A"},
	{"table", "<w:tr>" + cell("", "a|b\nc") + cell("", "") + cell("", "d") + "</w:tr>", `| a\|b<br>c |  | d |`},
	{"merged and missing cells", `<w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>` +
		cell(`<w:gridSpan w:val="2"/>`, "a") + cell("<w:vMerge/>", "") + "</w:tr>", `|  | a |  | [as above] |`},
	{"link", `<w:hyperlink r:id="link">` + run("terms") + `</w:hyperlink>`, "[terms](https://example.org/terms)"},
	{"link in pieces", `<w:instrText> HYPERLINK "https://exa</w:instrText><w:instrText>mple.org/x"</w:instrText>` +
		`<w:fldChar/>` + run("here"), "<https://example.org/x> here"},
	{"changes", `<w:del w:author="Bo"><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>` + run("60") + "</w:ins>",
		"[deleted by Bo: 30][inserted: 60]"},
	{"comment", run("30 days") + `<w:commentReference w:id="0"/>`, "30 days[comment by Bo: Ninety]"},
	{"hidden", styledRun("<w:vanish/>", "secret") + run("shown"), "[hidden text left out]shown"},
	{"tiny", styledRun(`<w:sz w:val="2"/>`, "a") + styledRun(`<w:sz w:val="12"/>`, "b"), "[too small to read: a]b"},
	{"white", paragraph(`<w:shd w:fill="auto"/>`, styledRun(`<w:color w:val="FFFFFF"/>`, "a")),
		"[in white, perhaps unseen: a]"},
	{"white on blue", paragraph(`<w:shd w:fill="000080"/>`, styledRun(`<w:color w:val="FFFFFF"/>`, "a")), "a"},
	{"struck", styledRun("<w:strike/>", "4") + styledRun("<w:dstrike/>", "0") + run("35"), "~~40~~35"},
	{"struck by style", paragraph(`<w:pStyle w:val="Older"/>`, run("40")+styledRun(`<w:strike w:val="0"/>`, "35")),
		"~~40~~35"},
	{"red", styledRun(`<w:color w:val="FF0000"/>`, "300"), "300 [in red]"},
	{"raised", run("$19") + styledRun(`<w:vertAlign w:val="superscript"/>`, "99"), "$19^(99)"},
	{"symbols", `<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>` + run("5") +
		styledRun(`<w:rFonts w:ascii="Wingdings"/>`, "4ü"), "−5\ufffd✓"},
	{"fraction", run("1") + "<m:f><m:num>" + run("3") + "</m:num><m:den>" + run("4") + "</m:den></m:f>", "1 (3)/(4)"},
	{"power", "<m:sSup><m:e>" + run("10") + "</m:e><m:sup>" + run("3") + "</m:sup></m:sSup>", "10^(3)"},
	{"root", "<m:rad><m:deg>" + run("3") + "</m:deg><m:e>" + run("8") + "</m:e></m:rad>",
		"[a root, sum or matrix, without its layout: 3 8]"},
	{"form", `<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>
		<w:checkBox><w:checked/></w:checkBox>
		<w:ddList><w:result w:val="1"/><w:listEntry w:val="Fish"/><w:listEntry w:val="Vegan"/></w:ddList>`,
		"[ ][x]Vegan"},
	{"text box", "<mc:AlternateContent><mc:Choice>" + run("once") + "</mc:Choice><mc:Fallback>" + run("once") +
		"</mc:Fallback></mc:AlternateContent>", "once"},
	{"diagram", "<dgm:t>" + paragraph("", run("1")) + paragraph("", run("2")) + "</dgm:t>", "1\n2"},
	{"chart", `<c:chart r:id="chart"/>`, "[a chart, not shown]"},
	{"what cannot be shown", `<v:formulas><v:f/></v:formulas><a:blip r:embed="emf"/><o:OLEObject/>`,
		"[a picture that cannot be shown][an embedded object, not shown]"},
}

func TestDocxReadsAsItLooks(t *testing.T) {
	e := newExtractor(t)
	for _, c := range docxCases {
		if got := read(t, e, docxOf(c.body)).Text; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestDocxFootersAndFootnotesFollowTheText(t *testing.T) {
	parts := docxParts(paragraph("", run("Due")+`<w:footnoteReference w:id="2"/>`))
	parts["word/footer1.xml"] = paragraph("", run("Account 4471"))
	parts["word/footnotes.xml"] = `<w:footnote w:id="2">` + paragraph("", run(" In May")) + `</w:footnote>`
	want := "Due[^f2]\n[footer]\nAccount 4471\n[footnotes]\n[^f2] In May"
	if got := read(t, newExtractor(t), zipped(parts)).Text; got != want {
		t.Errorf("got %q", got)
	}
}

func TestDocxPictureIsShownOnceInItsPlace(t *testing.T) {
	parts := docxParts(run("Plan: ") + strings.Repeat(`<a:blip r:embed="png"/>`, 2))
	parts["word/media/a.png"] = string(pngOf(100, 60))
	got := read(t, newExtractor(t), zipped(parts))
	if got.Text != "Plan: [picture][a picture that occurs above]" || len(got.Images) != 1 {
		t.Fatalf("got %q with %d pictures", got.Text, len(got.Images))
	}
	if size := loaded(t, got.Images[0]).Bounds(); got.Images[0].Offset != len("Plan: ") || size.Dx() != 100 {
		t.Errorf("got a picture of %v at %d", size, got.Images[0].Offset)
	}
}

func TestSlidesComeInTheOrderOfTheShowWithTheirNotes(t *testing.T) {
	deck := zipped(map[string]string{
		"ppt/presentation.xml": `<p:presentation><p:sldIdLst><p:sldId id="256" r:id="b"/><p:sldId r:id="a" id="257"/>
			</p:sldIdLst></p:presentation>`,
		"ppt/_rels/presentation.xml.rels": relationships(map[string]string{"a": "s/1.xml", "b": "/ppt/s/2.xml"}),
		"ppt/s/1.xml":                     `<p:sld show="0">` + paragraph("", run("Spare")) + `</p:sld>`,
		"ppt/s/2.xml": `<p:sld><a:p><a:r><a:rPr strike="sngStrike"/><a:t>40</a:t></a:r><a:r><a:t>35</a:t></a:r>
			<a:r><a:rPr baseline="30000"/><a:t>99</a:t></a:r></a:p></p:sld>`,
		"ppt/s/_rels/2.xml.rels": relationships(map[string]string{"notesSlide": "../notes.xml"}),
		"ppt/notes.xml":          paragraph("", run("Smile")),
	})
	want := "[slide 1]\n~~40~~35^(99)\n[speaker's notes]\nSmile\n[slide 2, hidden]\nSpare"
	if got := read(t, newExtractor(t), deck).Text; got != want {
		t.Errorf("got %q", got)
	}
}
