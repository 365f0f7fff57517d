package extract

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
	"github.com/klippa-app/go-pdfium/structs"
)

const (
	captionBytes  = 80  // a scanner's stamp or a page number is shorter
	pictureShare  = 0.1 // of a page; a logo takes less
	shapeSegments = 20  // a rule or a box has fewer
	cellHeight    = 36  // points; an empty cell of a table is seldom as tall
	maxTallShapes = 100
	tinyLetter    = 2 // points
)

// pdfPage gathers what one page shows.
type pdfPage struct {
	pdf
	layout
	paint
	page     requests.Page
	sheet    box
	layer    references.FPDF_TEXTPAGE
	remarks  []string // links, comments and fields
	drawings int      // pictures, and shapes that are more than a box
	drawn    float64  // the area that they cover
	tall     []box    // plain shapes, which are a chart's bars or lines unless they frame text
	leftOut  bool     // text at an angle was hidden
	unclear  bool     // the page has marks or characters that only a picture can show
}

// readPage gives a page's text, and whether it needs to be seen as a picture too.
func (p pdf) readPage(index int) (text string, pictured bool) {
	g := &pdfPage{pdf: p, layout: layout{rules: map[int][]box{}}}
	g.load(index)
	// Flattening forgets a size that the page inherits, so this is read first.
	g.sheet = boxOf(must(g.FPDF_GetPageBoundingBox(&requests.FPDF_GetPageBoundingBox{Page: g.page})).Rect)
	var fields []responses.FormField
	if count := must(g.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: g.page})).Count; count > 0 {
		if hasFields := g.readAnnotations(count); hasFields {
			// This also draws the fields that the file leaves to the viewer. It fails on one with no name.
			if form, err := g.GetForm(&requests.GetForm{Page: g.page}); err == nil {
				fields = form.Fields
			} else {
				g.unclear = true
			}
		}
		// Flattening makes the text of fields and stamps part of the page, once that is loaded again.
		flattened := must(g.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: g.page}))
		if flattened.Result == responses.FPDFPage_FlattenResultSuccess {
			g.close()
			g.load(index)
		}
	}
	defer g.close()
	for i := range must(g.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: g.page})).Count {
		g.readObject(must(g.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: g.page, Index: i})).PageObject, nil)
	}
	g.readCharacters()
	text = g.text()
	if g.leftOut {
		g.remarks = append(g.remarks, hiddenText+"\n")
	}
	if g.overwritten {
		g.unclear = true
		g.remarks = append(g.remarks, "[some text above may be painted over with other text; go by the picture]\n")
	}
	for _, shape := range g.tall {
		if !slices.ContainsFunc(g.pieces, g.upright(shape).overlaps) {
			g.addDrawing(shape)
		}
	}
	for _, field := range fields {
		if field.Value != nil && field.IsChecked == nil && !strings.Contains(text, *field.Value) {
			g.remarks = append(g.remarks, remark("field "+oneLine(field.Name), "", *field.Value)+"\n")
		}
	}
	pictured = g.unclear || text == "" || g.drawn > pictureShare*g.sheet.width()*g.sheet.height() ||
		g.drawings > 0 && len(text) < captionBytes
	state := ""
	if pictured {
		state = ", also shown as a picture"
	} else if g.drawings > 0 {
		state = ", without its small pictures"
	}
	return fmt.Sprintf("[page %d%s]\n%s%s", index+1, state, text, strings.Join(g.remarks, "")), pictured
}

func (g *pdfPage) load(index int) {
	g.page.ByReference = &must(g.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: g.file, Index: index})).Page
	g.layer = must(g.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: g.page})).TextPage
}

func (g *pdfPage) close() {
	must(g.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: g.layer}))
	must(g.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: *g.page.ByReference}))
}

func boxOf(r structs.FPDF_FS_RECTF) box {
	return between(float64(r.Left), float64(r.Bottom), float64(r.Right), float64(r.Top))
}

// readAnnotations goes backwards, because it removes the tick boxes, whose ticks would read as digits.
func (g *pdfPage) readAnnotations(count int) (hasFields bool) {
	for i := count - 1; i >= 0; i-- {
		found, err := g.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: g.page, Index: i})
		if err != nil {
			continue // the list may hold a null
		}
		a := found.Annotation
		value := func(key string) string {
			return must(g.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: a, Key: key})).Value
		}
		area := boxOf(must(g.FPDFAnnot_GetRect(&requests.FPDFAnnot_GetRect{Annotation: a})).Rect)
		kind, said := "comment", value("Contents")
		switch must(g.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: a})).Subtype {
		case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
			hasFields, said = true, ""
			if state := value("AS"); state != "" {
				g.ticks = append(g.ticks, piece{box: area, text: checkbox(state != "Off")})
				must(g.FPDFPage_RemoveAnnot(&requests.FPDFPage_RemoveAnnot{Page: g.page, Index: i}))
			}
		case enums.FPDF_ANNOT_SUBTYPE_LINK:
			kind, said = "link", g.target(a)
		case enums.FPDF_ANNOT_SUBTYPE_POPUP: // repeats its parent
			said = ""
		case enums.FPDF_ANNOT_SUBTYPE_TEXT, enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
		default: // ink, a stamp, a highlight or a striking out
			g.unclear = true
		}
		if said == "" {
			continue
		}
		under := oneLine(must(g.FPDFText_GetBoundedText(&requests.FPDFText_GetBoundedText{
			TextPage: g.layer, Left: area.left, Top: area.top, Right: area.right, Bottom: area.bottom,
		})).Text)
		if under != "" {
			kind += fmt.Sprintf(" on %.80q", under)
		}
		g.remarks = append(g.remarks, remark(kind, value("T"), said)+"\n")
	}
	slices.Reverse(g.remarks)
	return hasFields
}

// target is the URL of a link, or "" if it leads to a place in the file.
func (g *pdfPage) target(annotation references.FPDF_ANNOTATION) string {
	link := must(g.FPDFAnnot_GetLink(&requests.FPDFAnnot_GetLink{Annotation: annotation})).Link
	action := must(g.FPDFLink_GetAction(&requests.FPDFLink_GetAction{Link: link})).Action
	if action == nil {
		return ""
	}
	uri := must(g.FPDFAction_GetURIPath(&requests.FPDFAction_GetURIPath{Document: g.file, Action: *action})).URIPath
	if uri == nil {
		return ""
	}
	return oneLine(strings.ToValidUTF8(*uri, "\ufffd"))
}

// readObject notes what is drawn where. The matrices are those of the groups around it, from the inside out.
func (g *pdfPage) readObject(object references.FPDF_PAGEOBJECT, matrices []structs.FPDF_FS_MATRIX) {
	kind := must(g.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})).Type
	if kind == enums.FPDF_PAGEOBJ_FORM {
		own := must(g.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: object})).Matrix
		for i := range must(g.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: object})).Count {
			request := &requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)}
			inner := must(g.FPDFFormObj_GetObject(request))
			g.readObject(inner.PageObject, append([]structs.FPDF_FS_MATRIX{own}, matrices...))
		}
	}
	if kind != enums.FPDF_PAGEOBJ_IMAGE && kind != enums.FPDF_PAGEOBJ_PATH && kind != enums.FPDF_PAGEOBJ_TEXT {
		return
	}
	b := must(g.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object}))
	area := box{float64(b.Left), float64(b.Bottom), float64(b.Right), float64(b.Top)}
	for _, m := range matrices {
		area = area.transformed(float64(m.A), float64(m.B), float64(m.C), float64(m.D), float64(m.E), float64(m.F))
	}
	switch {
	case kind == enums.FPDF_PAGEOBJ_TEXT:
		g.noteText(object, area)
	case area.height() < 3 && area.width() > area.height():
		g.rules[int(area.middle())] = append(g.rules[int(area.middle())], area)
	case kind == enums.FPDF_PAGEOBJ_IMAGE:
		g.addDrawing(area)
		g.notePicture(area)
	default:
		g.readShape(object, area)
	}
}

func (g *pdfPage) readShape(object references.FPDF_PAGEOBJECT, area box) {
	segments := must(g.FPDFPath_CountSegments(&requests.FPDFPath_CountSegments{PageObject: object})).Count
	if segments <= boxSegments {
		g.noteBox(object, area)
	}
	switch {
	case segments > shapeSegments:
		g.addDrawing(area)
	case area.height() > cellHeight && area.width() > 4 && len(g.tall) < maxTallShapes:
		g.tall = append(g.tall, area)
	}
}

func (g *pdfPage) addDrawing(area box) {
	g.drawings++
	g.drawn += area.width() * area.height()
}

func (g *pdfPage) readCharacters() {
	count := must(g.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: g.layer})).Count
	turnsAt := func(i int) float64 {
		angle := must(g.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: g.layer, Index: i})).CharAngle
		return math.Mod(math.Round(float64(angle)/(math.Pi/8))/4, 4) // quarter turns, to the nearest quarter of one
	}
	votes := map[float64]int{}
	for i := 0; i < count; i += 1 + count/32 {
		turns := turnsAt(i)
		if votes[turns]++; votes[turns] > votes[g.turns] && turns == math.Trunc(turns) {
			g.turns = turns
		}
	}
	height, mark, suspects := 0.0, look{}, g.suspects()
	for i := range count {
		r := rune(must(g.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: g.layer, Index: i})).Unicode)
		switch {
		case unicode.IsSpace(r):
			g.spaced = true
			continue
		case r == 2 || r == 0xfffe: // pdfium's marks for a hyphen that ends a line
			r = '-'
		case r == 0xf0b7 || r == 0xf0a7: // Word's bullets
			r = '•'
		case unicode.IsControl(r) || r >= 0xe000 && unicode.Is(unicode.Co, r):
			r, g.unclear = unicode.ReplacementChar, true
		}
		loose := must(g.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: g.layer, Index: i}))
		area := boxOf(loose.Rect)
		mark.hidden = g.hidden(i, r, suspects)
		if !g.continues(area) || math.Abs(area.height()-height) > 0.1*height { // asking about every character is slow
			character := &requests.FPDFText_HasUnicodeMapError{TextPage: g.layer, Index: i}
			g.unclear = g.unclear || must(g.FPDFText_HasUnicodeMapError(character)).HasUnicodeMapError
			if turnsAt(i) != g.turns {
				if !mark.hidden {
					g.addAslant(r)
				}
				g.leftOut = g.leftOut || mark.hidden
				height = 0
				continue
			}
			c, err := g.FPDFText_GetFillColor(&requests.FPDFText_GetFillColor{TextPage: g.layer, Index: i})
			height, mark.red = area.height(), err == nil && isRed(fmt.Sprintf("%02x%02x%02x", c.R, c.G, c.B))
			mark.faint = faintness(r, area, g.sheet)
		}
		g.add(r, area, mark)
	}
}

// faintness says why a reader would miss the text that begins with a character, or is empty.
func faintness(r rune, area, sheet box) string {
	size := max(area.width(), area.height())
	switch {
	case area.right < sheet.left || area.left > sheet.right || area.top < sheet.bottom || area.bottom > sheet.top:
		return offPage
	case size > 0 && size < tinyLetter && isAlphanumeric(r):
		return tiny
	}
	return ""
}
