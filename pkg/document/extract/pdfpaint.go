package extract

import (
	"image"
	"image/color"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	boxSegments = 5    // a rectangle has no more
	maxPainted  = 2000 // texts and fills of a page that are compared with each other
	proofSide   = 1200 // pixels of the picture that shows whether a character can be seen
	sameShade   = 12   // of 255; an eye does not tell closer colours apart
)

var paper = color.RGBA{R: 255, G: 255, B: 255, A: 255}

// fill is an area of one colour. A picture is a fill with no colour.
type fill struct {
	box
	colour color.RGBA
}

// paint finds the text of a page that nobody can see. The order of drawing gives the
// suspects, and a character among them counts as hidden only if the rendered page is blank there.
type paint struct {
	texts []box
	fills []fill
	// faint is text in the colour behind it, covered is text under a later box, and inkless is text that is not drawn.
	faint, covered, inkless []box
	// overwritten says that new text stands where old text was covered, so that a picture shows ink for both.
	overwritten bool

	proof    *image.RGBA
	toPixels func(box) box
}

func (g *pdfPage) noteText(object references.FPDF_PAGEOBJECT, area box) {
	if len(g.texts) >= maxPainted {
		return
	}
	g.texts = append(g.texts, area)
	if uncovered := slices.DeleteFunc(g.covered, area.crosses); len(uncovered) < len(g.covered) {
		g.covered, g.overwritten = uncovered, true
	}
	behind := paper
	for _, f := range g.fills {
		if f.contains(area.centre(), area.middle()) {
			behind = f.colour
		}
	}
	ink := g.colourOf(object)
	mode := must(g.FPDFTextObj_GetTextRenderMode(&requests.FPDFTextObj_GetTextRenderMode{PageObject: object}))
	filled := mode.TextRenderMode == enums.FPDF_TEXTRENDERMODE_FILL // an outline has a colour of its own
	if mode.TextRenderMode == enums.FPDF_TEXTRENDERMODE_INVISIBLE || filled && ink.A <= sameShade {
		g.inkless = append(g.inkless, area)
	} else if filled && behind.A > 0 && alike(ink, behind) {
		g.faint = append(g.faint, area)
	}
}

func (g *pdfPage) notePicture(area box) {
	if len(g.fills) < maxPainted {
		g.fills = append(g.fills, fill{box: area})
	}
}

func (g *pdfPage) noteBox(object references.FPDF_PAGEOBJECT, area box) {
	mode := must(g.FPDFPath_GetDrawMode(&requests.FPDFPath_GetDrawMode{PageObject: object})).FillMode
	if len(g.fills) >= maxPainted || mode == enums.FPDF_FILLMODE_NONE ||
		must(g.FPDFPageObj_HasTransparency(&requests.FPDFPageObj_HasTransparency{PageObject: object})).HasTransparency {
		return
	}
	g.fills = append(g.fills, fill{area, g.colourOf(object)})
	for _, text := range g.texts {
		if area.crosses(text) && len(g.covered) < maxPainted {
			text.left, text.right = max(text.left, area.left), min(text.right, area.right)
			g.covered = append(g.covered, text)
		}
	}
}

// colourOf gives black for a colour that is not one of RGB, such as a pattern.
func (g *pdfPage) colourOf(object references.FPDF_PAGEOBJECT) color.RGBA {
	found, err := g.FPDFPageObj_GetFillColor(&requests.FPDFPageObj_GetFillColor{PageObject: object})
	if err != nil {
		return color.RGBA{A: 255}
	}
	c := found.FillColor
	return color.RGBA{R: uint8(c.R), G: uint8(c.G), B: uint8(c.B), A: uint8(c.A)}
}

func alike(a, b color.RGBA) bool {
	near := func(x, y uint8) bool { return max(x, y)-min(x, y) <= sameShade }
	return near(a.R, b.R) && near(a.G, b.G) && near(a.B, b.B)
}

// suspects returns where text may be hidden. On a page with pictures, inkless text is what a scanner recognised.
func (g *pdfPage) suspects() []box {
	if g.drawings > 0 {
		return slices.Concat(g.faint, g.covered)
	}
	return slices.Concat(g.faint, g.covered, g.inkless)
}

// hidden reports whether a character is among the suspects, and leaves no trace on the page.
func (g *pdfPage) hidden(index int, r rune, suspects []box) bool {
	if len(suspects) == 0 {
		return false
	}
	b := must(g.FPDFText_GetCharBox(&requests.FPDFText_GetCharBox{TextPage: g.layer, Index: index}))
	ink := between(b.Left, b.Bottom, b.Right, b.Top)
	if !slices.ContainsFunc(suspects, func(s box) bool { return s.contains(ink.centre(), ink.middle()) }) {
		return false
	}
	if g.proof == nil {
		g.renderProof()
	}
	ink = g.toPixels(ink)
	pixels := image.Rect(int(ink.left), int(ink.bottom), int(ink.right)+1, int(ink.top)+1)
	short, long := min(pixels.Dx(), pixels.Dy()), max(pixels.Dx(), pixels.Dy())
	if isAlphanumeric(r) && short >= 6 && long < 2*short {
		pixels = pixels.Inset(1) // the edge of a bar that covers it may touch it
	} else {
		pixels = pixels.Inset(-1) // a dot or a stroke fills its own box, and shows only against what is around it
	}
	return isBlank(g.proof, pixels.Intersect(g.proof.Rect))
}

func (g *pdfPage) renderProof() {
	rendered := must(g.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: g.page, Width: proofSide, Height: proofSide,
	}))
	defer rendered.Cleanup()
	picture := *rendered.Result.RenderedImage.(*image.RGBA)
	picture.Pix = slices.Clone(picture.Pix) // the original lies in the sandbox's memory
	g.proof = &picture
	const fine = 1000 // pdfium answers in whole pixels, so it is asked about a picture this much larger
	pixelOf := func(x, y float64) (float64, float64) {
		at := must(g.FPDF_PageToDevice(&requests.FPDF_PageToDevice{
			Page: g.page, SizeX: fine * picture.Rect.Dx(), SizeY: fine * picture.Rect.Dy(), PageX: x, PageY: y,
		}))
		return float64(at.DeviceX) / fine, float64(at.DeviceY) / fine
	}
	g.toPixels = func(b box) box {
		x1, y1 := pixelOf(b.left, b.bottom)
		x2, y2 := pixelOf(b.right, b.top)
		return between(x1, y1, x2, y2)
	}
}

// isBlank reports whether an area of a picture has one colour.
func isBlank(picture *image.RGBA, area image.Rectangle) bool {
	first := picture.RGBAAt(area.Min.X, area.Min.Y)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if !alike(picture.RGBAAt(x, y), first) {
				return false
			}
		}
	}
	return !area.Empty()
}
