package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusanscondensed"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedbold"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedoblique"
	"codeberg.org/go-fonts/dejavu/dejavusansmono"
	"codeberg.org/go-pdf/fpdf"
	"github.com/yuin/goldmark/ast"
	"golang.org/x/image/font/sfnt"
)

const (
	textSize = 10.5
	leading  = 1.4 // a line's height, in font sizes
)

// pdf breaks lines and pages itself, since the library cannot for text in several styles within a cell.
type pdf struct {
	file  *fpdf.Fpdf
	paper paper
	fonts map[string]*sfnt.Font
	y     float64 // the top of the next line
}

func makePDF(blocks []block) (_ []byte, err error) {
	p := pdf{file: fpdf.New("P", "pt", "A4", ""), fonts: map[string]*sfnt.Font{}}
	if err := p.checkGlyphs(blocks); err != nil {
		return nil, err
	}
	if p.paper, err = choosePaper(blocks, p.measure(tableSize)); err != nil {
		return nil, err
	}
	p.file.SetDrawColor(153, 153, 153)
	p.file.SetFillColor(240, 240, 240)
	p.newPage()
	for i, b := range blocks {
		if b.rows != nil {
			p.table(b)
		} else {
			p.paragraph(b)
		}
		if b.depth > 0 && i+1 < len(blocks) && blocks[i+1].depth > 0 {
			p.y += 2
		} else {
			p.y += 7
		}
	}
	var out bytes.Buffer
	err = p.file.Output(&out)
	return out.Bytes(), err
}

// setFont selects the font for a style, and loads it on first use.
func (p *pdf) setFont(s style, size float64) *sfnt.Font {
	name, data := "regular", dejavusanscondensed.TTF
	switch {
	case s.code:
		name, data, size = "mono", dejavusansmono.TTF, size*0.88
	case s.bold:
		name, data = "bold", dejavusanscondensedbold.TTF
	case s.italic:
		name, data = "italic", dejavusanscondensedoblique.TTF
	}
	if p.fonts[name] == nil {
		font, err := sfnt.Parse(data)
		p.fonts[name] = font
		p.file.SetError(err)
		p.file.AddUTF8FontFromBytes(name, "", slices.Clone(data)) // The library writes to it.
	}
	p.file.SetFont(name, when(s.link != "", "U"), size)
	return p.fonts[name]
}

func (p *pdf) measure(size float64) measure {
	return func(s span) float64 {
		p.setFont(s.style, size)
		return p.file.GetStringWidth(s.text)
	}
}

// checkGlyphs refuses characters that would come out as empty boxes, or in the wrong order.
func (p *pdf) checkGlyphs(blocks []block) error {
	var missing []rune
	var buffer sfnt.Buffer
	for _, b := range blocks {
		for _, s := range slices.Concat(append(slices.Concat(b.rows...), b.text)...) {
			font := p.setFont(s.style, textSize)
			for _, r := range s.text {
				glyph, _ := font.GlyphIndex(&buffer, r)
				shows := r == '\n' || r == '\t' ||
					glyph != 0 && r <= 0xffff && !isRightToLeft(r) && !unicode.Is(unicode.Bidi_Control, r)
				if !shows && len(missing) < 20 && !slices.Contains(missing, r) {
					missing = append(missing, r)
				}
			}
		}
	}
	if missing != nil {
		return fmt.Errorf("it cannot show the characters %q; make a .docx, which can, or leave them out",
			string(missing))
	}
	return nil
}

func (p *pdf) newPage() {
	p.file.AddPageFormat("P", fpdf.SizeType{Wd: p.paper.width, Ht: p.paper.height})
	if number := p.file.PageNo(); number > 1 {
		p.draw(spans{{text: fmt.Sprint(number)}}, p.paper.width/2, p.paper.height-margin*0.7, tableSize)
	}
	p.y = margin
}

// makeRoom starts a new page unless this one has so much height left, and reports whether it did.
func (p *pdf) makeRoom(height float64) bool {
	full := p.y+height > p.paper.height-margin
	if full {
		p.newPage()
	}
	return full
}

// wrap breaks text into lines between words, and within a word that is wider than a line.
func wrap(text spans, room float64, width measure) []spans {
	lines, used := []spans{nil}, 0.0
	breakLine := func() { lines, used = append(lines, nil), 0 }
	add := func(s span) {
		line := &lines[len(lines)-1]
		if last := len(*line) - 1; last >= 0 && (*line)[last].style == s.style {
			(*line)[last].text += s.text
		} else {
			*line = append(*line, s)
		}
		used += width(s)
	}
	for _, word := range wordsOf(text) {
		needed := word.width(width)
		if word[0].text == "\n" || used > 0 && used+needed > room {
			breakLine()
			if strings.TrimSpace(word[0].text) == "" {
				continue
			}
		}
		for _, s := range word {
			if needed <= room {
				add(s)
				continue
			}
			for _, r := range s.text {
				letter := span{string(r), s.style}
				if used > 0 && used+width(letter) > room {
					breakLine()
				}
				add(letter)
			}
		}
	}
	return lines
}

func (p *pdf) draw(line spans, x, top, size float64) {
	for _, s := range line {
		width := p.measure(size)(s)
		p.file.SetTextColor(0, 0, 0)
		if s.link != "" {
			p.file.SetTextColor(11, 87, 208)
			p.file.LinkString(x, top, width, size*leading, s.link)
		}
		p.file.Text(x, top+size*1.05, s.text)
		x += width
	}
}

func (p *pdf) paragraph(b block) {
	size := []float64{textSize, 18, 14, 12, textSize}[min(b.level, 4)]
	left, right, height := float64(margin+b.depth*indent), p.paper.width-margin, size*leading
	if b.quoted {
		left += 14
	}
	if b.level > 0 {
		if p.y > margin {
			p.y += size / 2
		}
		p.makeRoom(height + 5*textSize*leading) // A heading does not end a page.
	}
	for i, line := range wrap(b.text, right-left, p.measure(size)) {
		p.makeRoom(height)
		switch {
		case b.kind == ast.KindThematicBreak:
			p.file.Line(left, p.y+height/2, right, p.y+height/2)
		case b.kind == ast.KindCodeBlock:
			p.file.Rect(left-padding, p.y, right-left+2*padding, height, "F")
		case b.quoted:
			p.file.Line(margin+padding, p.y, margin+padding, p.y+height)
		}
		if i == 0 && b.list != nil {
			marker := spans{{text: b.marker()}}
			p.draw(marker, left-6-marker.width(p.measure(size)), p.y, size)
		}
		p.draw(line, left, p.y, size)
		p.y += height
	}
}

func (p *pdf) table(b block) {
	widths := fitColumns(b.rows, p.paper.textWidth(), p.measure(tableSize))
	for r := range b.rows {
		p.row(b, r, widths)
	}
	p.y += padding
}

// row draws a row on one page if it is short, and the header again at the top of each new page.
func (p *pdf) row(b block, r int, widths []float64) {
	const lineHeight, shortRow, longestHeader = tableSize * leading, 12, 1000
	width := p.measure(tableSize)
	cells, lines := make([][]spans, len(widths)), 0
	for c, cell := range b.rows[r] {
		cells[c] = wrap(cell, widths[c]-2*padding, width)
		lines = max(lines, len(cells[c]))
	}
	height := float64(min(lines, shortRow))*lineHeight + padding*2
	if r == 0 {
		p.makeRoom(height + 3*lineHeight)
		p.file.Rect(margin, p.y, sum(widths), height, "F")
	} else if p.makeRoom(height) && len(slices.Concat(b.rows[0]...).String()) < longestHeader {
		p.row(b, 0, widths)
	}
	p.y += padding
	for i := range lines {
		p.makeRoom(lineHeight)
		for c, cell := range cells {
			if i < len(cell) {
				x := margin + sum(widths[:c]) + padding
				if b.toRight[c] {
					x += widths[c] - 2*padding - cell[i].width(width)
				}
				p.draw(cell[i], x, p.y, tableSize)
			}
		}
		p.y += lineHeight
	}
	p.y += padding
	p.file.Line(margin, p.y, margin+sum(widths), p.y)
}
