package render

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
)

//go:embed docx-styles.xml
var docxStyles string

const (
	wordNamespaces = `xmlns:w="` + schemas + `wordprocessingml/2006/main" xmlns:r="` + relationships + `"`
	twips          = 20 // in a point
	listLevels     = 9
)

type docx struct {
	body, levels, numbers strings.Builder
	relations             relations
	lists                 map[*ast.List]int
	paper                 paper
}

func makeDocx(blocks []block) (_ []byte, err error) {
	// Word chooses the font, so this is an estimate. It is generous, to keep words whole.
	width := func(s span) float64 { return (float64(columnsOf(s.text))*0.62 + 0.8) * tableSize }
	d := docx{lists: map[*ast.List]int{}}
	if d.paper, err = choosePaper(blocks, width); err != nil {
		return nil, err
	}
	d.relations.add("styles", "styles.xml")
	d.relations.add("numbering", "numbering.xml")
	for _, b := range blocks {
		if b.rows != nil {
			d.table(b, fitColumns(b.rows, d.paper.textWidth(), width))
		} else {
			position := fmt.Sprintf(`<w:ind w:left="%d"/>`, b.depth*indent*twips)
			d.paragraph(d.properties(b), when(b.depth > 0 && b.list == nil, position), b.text)
		}
	}
	document := fmt.Sprintf(`<w:document %s><w:body>%s<w:sectPr><w:pgSz w:w="%.0f" w:h="%.0f"%s/>`+
		`<w:pgMar w:top="%[6]d" w:right="%[6]d" w:bottom="%[6]d" w:left="%[6]d" `+
		`w:header="0" w:footer="0" w:gutter="0"/></w:sectPr></w:body></w:document>`,
		wordNamespaces, &d.body, d.paper.width*twips, d.paper.height*twips,
		when(d.paper.width > d.paper.height, ` w:orient="landscape"`), margin*twips)
	numbering := "<w:numbering " + wordNamespaces + ">" + d.levels.String() + d.numbers.String() + "</w:numbering>"
	return pack(part{"word/document.xml", "wordprocessingml.document.main", document, d.relations},
		part{"word/styles.xml", "wordprocessingml.styles", docxStyles, nil},
		part{"word/numbering.xml", "wordprocessingml.numbering", numbering, nil})
}

func (d *docx) properties(b block) string {
	name := "Normal"
	switch {
	case b.level > 0:
		name = fmt.Sprint("Heading", min(b.level, 4))
	case b.kind == ast.KindCodeBlock:
		name = "Code"
	case b.kind == ast.KindThematicBreak:
		name = "Rule"
	case b.quoted:
		name = "Quote"
	case b.depth > 0:
		name = "ListParagraph"
	}
	properties := `<w:pStyle w:val="` + name + `"/>`
	if b.list != nil {
		return properties + fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`,
			min(b.depth, listLevels)-1, d.numbering(b.list))
	}
	return properties
}

// numbering gives each list a definition of its own, so that each counts from its own start.
func (d *docx) numbering(list *ast.List) int {
	if id, ok := d.lists[list]; ok {
		return id
	}
	id := len(d.lists) + 1
	d.lists[list] = id
	fmt.Fprintf(&d.numbers, `<w:num w:numId="%d"><w:abstractNumId w:val="%[1]d"/></w:num>`, id)
	fmt.Fprintf(&d.levels, `<w:abstractNum w:abstractNumId="%d">`, id)
	for level := range listLevels {
		format, marker := "bullet", "•"
		if list.IsOrdered() {
			format, marker = "decimal", fmt.Sprintf("%%%d.", level+1)
		}
		fmt.Fprintf(&d.levels, `<w:lvl w:ilvl="%d"><w:start w:val="%d"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/>`+
			`<w:pPr><w:ind w:left="%d" w:hanging="%d"/></w:pPr></w:lvl>`,
			level, list.Start, format, marker, (level+1)*indent*twips, indent*twips)
	}
	d.levels.WriteString("</w:abstractNum>")
	return id
}

func (d *docx) paragraph(properties, position string, text spans) {
	const open = `<w:t xml:space="preserve">`
	// The format wants the direction before the indent and the alignment.
	direction := when(readsRightToLeft(text.String()), "<w:bidi/>")
	d.body.WriteString("<w:p><w:pPr>" + properties + direction + position + "</w:pPr>")
	for _, s := range text {
		content := strings.ReplaceAll(escape(s.text), "&#xA;", "</w:t><w:br/>"+open)
		content = strings.ReplaceAll(content, "&#x9;", "</w:t><w:tab/>"+open)
		run := "<w:r><w:rPr>" + when(s.link != "", `<w:rStyle w:val="Hyperlink"/>`) +
			when(s.code, `<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>`) + when(s.bold, "<w:b/>") +
			when(s.italic, "<w:i/>") + when(readsRightToLeft(s.text), "<w:rtl/>") + "</w:rPr>" +
			open + content + "</w:t></w:r>"
		if s.link != "" {
			run = `<w:hyperlink r:id="` + d.relations.add("hyperlink", s.link) + `">` + run + "</w:hyperlink>"
		}
		d.body.WriteString(run)
	}
	d.body.WriteString("</w:p>")
}

func (d *docx) table(b block, widths []float64) {
	d.body.WriteString(`<w:tbl><w:tblPr><w:tblStyle w:val="Table"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr>`)
	d.body.WriteString("<w:tblGrid>")
	for _, width := range widths {
		fmt.Fprintf(&d.body, `<w:gridCol w:w="%.0f"/>`, width*twips)
	}
	d.body.WriteString("</w:tblGrid>")
	for r, row := range b.rows {
		d.body.WriteString("<w:tr>" + when(r == 0, "<w:trPr><w:tblHeader/></w:trPr>"))
		for c, cell := range row {
			fmt.Fprintf(&d.body, `<w:tc><w:tcPr><w:tcW w:w="%.0f" w:type="dxa"/>%s</w:tcPr>`, widths[c]*twips,
				when(r == 0, `<w:shd w:val="clear" w:color="auto" w:fill="F0F0F0"/>`))
			d.paragraph(`<w:pStyle w:val="Cell"/>`, when(b.toRight[c], `<w:jc w:val="right"/>`), cell)
			d.body.WriteString("</w:tc>")
		}
		d.body.WriteString("</w:tr>")
	}
	// Word joins two tables that have no paragraph between them.
	d.body.WriteString(`</w:tbl><w:p><w:pPr><w:spacing w:after="0"/></w:pPr></w:p>`)
}
