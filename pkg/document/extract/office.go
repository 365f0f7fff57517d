package extract

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// office writes the text of Word files, and the drawings of which slides are made, as Markdown.
// The two give their elements much the same names (ECMA-376 part 1, sections 17 and 21).
type office struct {
	*archive
	writer
	relations map[string]relation // of the part being written
	link      string              // of the link being written
	field     []string            // the pieces of the instruction of the field being written
	styles    map[string]*node
	lists     lists
	comments  map[string]string // by id
}

func readDocx(a *archive, main string) string {
	o := &office{archive: a, styles: a.tree("/word/styles.xml").index("style", "styleId")}
	o.lists, o.comments = newLists(a.tree("/word/numbering.xml")), map[string]string{}
	o.relations = a.relations("/word/comments.xml")
	for _, comment := range a.tree("/word/comments.xml").all("comment") {
		o.comments[comment.attr("id")] = remark("comment", comment.attr("author"), o.textOf(comment))
	}
	o.part(main)
	for _, name := range slices.Sorted(maps.Keys(a.parts)) {
		kind := strings.TrimRight(strings.TrimPrefix(name, "/word/"), ".xml0123456789")
		if slices.Contains([]string{"header", "footer", "footnotes", "endnotes"}, kind) {
			o.section(kind, func() { o.part(name) })
		}
	}
	return o.String()
}

func readPptx(a *archive) string {
	const main = "/ppt/presentation.xml"
	o, slides := &office{archive: a}, a.relations(main)
	for i, id := range a.tree(main).child("presentation", "sldIdLst").all("sldId") {
		name := slides[id.attr("id")].target
		slide := a.tree(name).child("sld")
		state := ifHidden(!isTrue(cmp.Or(slide.attr("show"), "1")))
		if slide == nil {
			state = ", which is missing from the file"
		}
		o.write(fmt.Sprintf("[slide %d%s]\n", i+1, state))
		o.relations = a.relations(name)
		o.children(slide)
		o.section("speaker's notes", func() { o.part(related(o.relations, "notesSlide")) })
		o.section("comments", func() { o.part(related(o.relations, "comments")) })
	}
	return o.String()
}

// part writes a part once, even if parts refer to each other in a circle.
func (o *office) part(name string) {
	outer, root := o.relations, o.tree(name)
	delete(o.parts, name)
	o.relations = o.archive.relations(name)
	o.children(root)
	o.relations = outer
}

func (o *office) children(n *node) {
	if n != nil {
		for _, child := range n.children {
			o.element(child)
		}
	}
}

func (o *office) textOf(n *node) string { return o.capture(func() { o.children(n) }) }

func (o *office) within(before string, n *node, after string) {
	o.write(before)
	o.children(n)
	o.write(after)
}

func (o *office) element(n *node) {
	switch n.name {
	case "pPr", "rPr", "tcPr", "trPr", "sdtPr", "rPh": // rPh is the reading of a Japanese word
	case "AlternateContent": // each child says the same, for programs of another age
		o.children(cmp.Or(n.child("Choice"), n.child("Fallback")))
	case "p":
		o.within(o.prefix(n.child("pPr")), n, "\n")
	case "t", "delText":
		if n.child("p") != nil { // in a diagram, this element holds paragraphs
			o.children(n)
			return
		}
		o.styled(translateSymbols(o.property(n.parent, "rFonts").attr("ascii"), n.text()), o.lookOf(n.parent))
	case "sym":
		code, _ := strconv.ParseUint(n.attr("char"), 16, 16)
		o.styled(translateSymbols(n.attr("font"), string(rune(max(code, ' ')))), o.lookOf(n.parent))
	case "br", "cr":
		o.write("\n")
	case "tab", "ptab":
		o.write("\t")
	case "noBreakHyphen":
		o.styled("-", o.lookOf(n.parent))
	case "del", "moveFrom":
		o.write(remark("deleted", n.attr("author"), o.textOf(n)))
	case "ins", "moveTo":
		o.within(openRemark("inserted", n.attr("author")), n, "]")
	case "commentReference":
		o.write(o.comments[n.attr("id")])
		delete(o.comments, n.attr("id"))
	case "cm": // a comment on a slide
		o.within(n.child("text").text(), n, "\n")
	case "footnoteReference", "endnoteReference", "footnote", "endnote":
		if kind := n.attr("type"); kind == "" || kind == "normal" { // the others are separator lines
			o.within("[^"+n.name[:1]+n.attr("id")+"]", n, "")
		}
	case "hyperlink":
		o.link = o.relations[n.attr("id")].target
		o.children(n)
		o.link = ""
	case "tr":
		o.within(strings.Repeat("|  ", min(max(n.child("trPr", "gridBefore").number("val"), 0), 64)), n, "|\n")
	case "tc":
		o.cell(n.child("tcPr", "gridSpan").number("val"), func() {
			if merge := n.child("tcPr", "vMerge"); merge != nil && merge.attr("val") != "restart" {
				o.write("[as above]")
			}
			o.children(n)
		})
	case "fldChar", "fldSimple", "instrText", "checkBox", "ddList":
		o.fieldPart(n)
	case "f": // a fraction
		o.write(" (", o.textOf(n.child("num")), ")/(", o.textOf(n.child("den")), ")")
	case "sup":
		o.styled(o.textOf(n), look{shift: 1})
	case "sub":
		o.styled(o.textOf(n), look{shift: -1})
	case "d":
		o.within("(", n, ")")
	case "e": // a term
		o.within(" ", n, "")
	case "rad", "nary", "m", "eqArr":
		o.write(remark("a root, sum or matrix, without its layout", "", o.textOf(n)))
	default:
		o.drawing(n)
	}
}

// property finds a property of a run: its own, else its style's, else that of its paragraph's style.
func (o *office) property(run *node, name string) *node {
	paragraph := run
	for paragraph.parent != nil && paragraph.name != "p" {
		paragraph = paragraph.parent
	}
	return cmp.Or(run.child("rPr", name), o.inherited(run.child("rPr", "rStyle"), "rPr", name),
		o.inherited(paragraph.child("pPr", "pStyle"), "rPr", name))
}

// inherited finds a property in the style that reference names, or in those that it is based on.
func (o *office) inherited(reference *node, names ...string) *node {
	for depth := 0; reference != nil && depth < 10; depth++ {
		style := o.styles[reference.attr("val")]
		if found := style.child(names...); found != nil {
			return found
		}
		reference = style.child("basedOn")
	}
	return nil
}

// lookOf reads both Word's properties, which are elements, and those of drawings, which are attributes.
func (o *office) lookOf(run *node) look {
	own := run.child("rPr")
	l := look{
		struck: o.property(run, "strike").on() || o.property(run, "dstrike").on() ||
			cmp.Or(own.attr("strike"), "noStrike") != "noStrike",
		hidden: o.property(run, "vanish").on(),
		red:    isRed(cmp.Or(o.property(run, "color"), own.child("solidFill", "srgbClr")).attr("val")),
		shift:  cmp.Compare(own.number("baseline"), 0),
		link:   cmp.Or(o.relations[own.child("hlinkClick").attr("id")].target, o.link),
	}
	align, halfPoints := o.property(run, "vertAlign").attr("val"), o.property(run, "position").number("val")
	if align == "superscript" || halfPoints >= 6 {
		l.shift = 1
	} else if align == "subscript" {
		l.shift = -1
	}
	points := cmp.Or(float64(o.property(run, "sz").number("val"))/2, float64(own.number("sz"))/100)
	if points > 0 && points < tinyLetter {
		l.faint = tiny
	} else if isWhite(o.property(run, "color").attr("val")) && !o.shaded(run) {
		l.faint = white
	}
	return l
}

// shaded reports whether a Word run may have a colour behind it. A text box or a table's style is taken to have one.
func (o *office) shaded(run *node) bool {
	shades := []*node{o.property(run, "shd")}
	for n := run; n != nil; n = n.parent {
		if n.name == "txbxContent" || o.inherited(n.child("tblPr", "tblStyle"), "tblStylePr") != nil {
			return true
		}
		shades = append(shades, n.child("pPr", "shd"), o.inherited(n.child("pPr", "pStyle"), "pPr", "shd"),
			n.child("tcPr", "shd"), n.child("tblPr", "shd"), n.child("background"))
	}
	return o.property(run, "highlight") != nil || slices.ContainsFunc(shades, func(shade *node) bool {
		return isColour(cmp.Or(shade.attr("fill"), shade.attr("color")))
	})
}

// fieldPart writes what a field's own text does not show: a link's target, a tick or a choice.
func (o *office) fieldPart(n *node) {
	switch n.name {
	case "instrText":
		o.field = append(o.field, n.text())
	case "checkBox":
		o.write(checkbox(cmp.Or(n.child("checked"), n.child("default")).on()))
	case "ddList":
		entries, chosen := n.all("listEntry"), cmp.Or(n.child("result"), n.child("default")).number("val")
		if chosen >= 0 && chosen < len(entries) {
			o.write(entries[chosen].attr("val"))
		}
	default:
		if _, target, found := strings.Cut(strings.Join(o.field, "")+n.attr("instr"), `HYPERLINK "`); found {
			target, _, _ = strings.Cut(target, `"`)
			o.write("<", target, "> ")
		}
		o.field = nil
		o.children(n)
	}
}

// drawing writes pictures, charts and shapes. Of any other element it writes the content.
func (o *office) drawing(n *node) {
	switch n.name {
	case "blip", "imagedata":
		if id := cmp.Or(n.attr("embed"), n.attr("link"), n.attr("id")); id != "" {
			o.write(o.picture(o.relations[id].target))
		}
	case "docPr", "cNvPr":
		o.write(remark("described as", "", oneLine(n.attr("descr"))))
		if target := o.relations[n.child("hlinkClick").attr("id")].target; target != "" && !path.IsAbs(target) {
			o.write("<", target, "> ")
		}
	case "sp":
		if isTrue(n.child("nvSpPr", "cNvPr").attr("hidden")) {
			o.styled(o.textOf(n), look{hidden: true})
		} else if n.child("nvSpPr", "nvPr", "ph").attr("type") != "sldNum" {
			o.children(n)
		}
	case "relIds": // a diagram
		o.section("a diagram, of which only the words are shown", func() { o.part(o.relations[n.attr("dm")].target) })
	case "chart":
		o.write("[a chart, not shown]\n")
	case "pic":
		o.within("", n, "\n")
	case "extLst", "formulas": // these reuse the names of other elements
	case "control":
		o.write("[a form control, whose value is not shown]")
	case "OLEObject", "oleObj", "altChunk", "videoFile", "audioFile", "contentPart":
		o.within("[an embedded object, not shown]", n, "")
	default:
		o.children(n)
	}
}
