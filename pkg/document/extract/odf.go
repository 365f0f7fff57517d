package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// odf writes OpenDocument text, slides and spreadsheets (OASIS OpenDocument 1.3, part 3).
type odf struct {
	*archive
	writer
	styles   map[string]*node // by element name and style name
	byID     map[string]*node // tracked changes and form controls
	counters map[*node]counter
	label    string // of the list item whose first paragraph comes next
	slides   int

	book        workbook
	table       *node // the sheet being read
	row, column int   // how many of its rows and column definitions have been read
}

func readODF(a *archive) (string, workbook) {
	if len(a.tree("/meta-inf/manifest.xml").all("encryption-data")) > 0 {
		panic(errEncrypted)
	}
	o := &odf{archive: a, styles: map[string]*node{}, byID: map[string]*node{}, counters: map[*node]counter{}}
	styles := a.stream("/styles.xml", o.take)
	body := a.stream("/content.xml", o.take).child("document-content", "body")
	if body.child("spreadsheet") != nil {
		return "", o.book
	}
	o.children(body, look{})
	for _, kind := range []string{"header", "header-first", "footer", "footer-first"} {
		for _, part := range styles.all(kind) {
			o.section(kind, func() { o.children(part, look{}) })
		}
	}
	return o.String(), workbook{}
}

// take notes what the text refers to, and reads a spreadsheet a row at a time.
func (o *odf) take(n *node) bool {
	switch {
	case n.name == "style" || n.name == "list-style":
		o.styles[n.name+" "+n.attr("name")] = n
	case n.name == "outline-style":
		o.styles[n.name] = n
	case n.name == "changed-region" || n.parent.name == "form":
		o.byID[n.attr("id")] = n
	case n.name == "table-row" || n.name == "table-column" || n.name == "shapes":
		return o.takeFromSheet(n)
	}
	return false
}

// property finds an attribute in a group of properties of an element's style, or of the styles it is based on.
func (o *odf) property(n *node, group, name string) string {
	style := o.styles["style "+n.attr("style-name")]
	for depth := 0; style != nil && depth < 10; depth++ {
		if value := style.child(group).attr(name); value != "" {
			return value
		}
		style = o.styles["style "+style.attr("parent-style-name")]
	}
	return ""
}

func (o *odf) lookOf(n *node, l look) look {
	if line := cmp.Or(o.property(n, "text-properties", "text-line-through-style"),
		o.property(n, "text-properties", "text-line-through-type")); line != "" {
		l.struck = line != "none"
	}
	if height, _, _ := strings.Cut(o.property(n, "text-properties", "text-position"), " "); height != "" {
		l.shift = 1
		if height == "sub" || height[0] == '-' {
			l.shift = -1
		} else if height == "0%" {
			l.shift = 0
		}
	}
	if colour := o.property(n, "text-properties", "color"); colour != "" {
		if l.red, l.faint = isRed(colour), ""; isWhite(colour) && !o.shaded(n) {
			l.faint = white
		}
	}
	size := strings.TrimSuffix(o.property(n, "text-properties", "font-size"), "pt")
	if points, err := strconv.ParseFloat(size, 64); err == nil && points < tinyLetter {
		l.faint = tiny
	} else if err == nil && l.faint == tiny {
		l.faint = ""
	}
	l.hidden = l.hidden || o.property(n, "text-properties", "display") == "none" || n.attr("display") == "none"
	return l
}

// shaded reports whether an element may have a colour behind it. That of a slide, frame or sheet is not looked up.
func (o *odf) shaded(n *node) bool {
	for ; n != nil; n = n.parent {
		if slices.Contains([]string{"page", "frame", "custom-shape", "spreadsheet"}, n.name) {
			return true
		}
		for _, group := range []string{"text", "paragraph", "table-cell", "table-row", "table"} {
			if isColour(o.property(n, group+"-properties", "background-color")) {
				return true
			}
		}
	}
	return false
}

func (o *odf) children(n *node, l look) {
	if n != nil {
		for _, child := range n.children {
			o.element(child, o.lookOf(child, l))
		}
	}
}

func (o *odf) textOf(n *node, l look) string { return o.capture(func() { o.children(n, l) }) }

func (o *odf) element(n *node, l look) {
	switch n.name {
	case "":
		if strings.TrimSpace(n.data) != "" || slices.Contains([]string{"p", "h", "span", "a"}, n.parent.name) {
			o.styled(translateSymbols(o.property(n.parent, "text-properties", "font-name"), n.data), l)
		}
	case "tracked-changes", "forms", "creator", "creator-initials", "change-info", "number", "binary-data":
	case "date": // of a comment, or else a field in the text
		if n.parent.name != "annotation" {
			o.children(n, l)
		}
	case "p", "h":
		if rank := n.number("outline-level"); n.name == "h" {
			o.write(heading(rank))
			o.label = cmp.Or(strings.TrimLeft(o.label, " "), o.count(o.styles["outline-style"], rank-1, n))
		}
		o.write(o.label)
		o.label = ""
		o.children(n, l)
		o.write("\n")
	case "list-item":
		o.listItem(n)
		o.children(n, l)
	case "s":
		o.styled(" ", l)
	case "tab":
		o.write("\t")
	case "line-break":
		o.write("\n")
	case "a":
		if target := n.attr("href"); !strings.HasPrefix(target, "#") {
			l.link = target
		}
		o.children(n, l)
	case "note":
		o.write(remark("footnote", "", o.textOf(n.child("note-body"), look{})))
	case "annotation":
		o.write(remark("comment", n.child("creator").text(), o.textOf(n, look{})))
	case "change", "change-start", "change-end":
		o.change(n)
	case "table-row":
		o.children(n, l)
		o.write("|\n")
	case "table-cell", "covered-table-cell":
		o.cell(n.number("number-columns-repeated"), func() { o.children(n, l) })
	default:
		o.drawing(n, l)
	}
}

// change writes a tracked change. Deleted text is kept with the change, and inserted text lies between two marks.
func (o *odf) change(mark *node) {
	id := mark.attr("change-id")
	insertion, deletion := o.byID[id].child("insertion"), o.byID[id].child("deletion")
	author := cmp.Or(insertion, deletion).child("change-info", "creator").text()
	switch {
	case deletion != nil:
		delete(o.byID, id)
		o.write(remark("deleted", author, o.textOf(deletion, look{})))
	case insertion != nil && mark.name == "change-start":
		o.write(openRemark("inserted", author))
	case insertion != nil:
		o.write("]")
	}
}

// drawing writes slides, pictures, charts and form controls. Of any other element it writes the content.
func (o *odf) drawing(n *node, l look) {
	switch n.name {
	case "page":
		o.slides++
		hidden := o.property(n, "drawing-page-properties", "visibility") == "hidden"
		o.write(fmt.Sprintf("[slide %d%s]\n", o.slides, ifHidden(hidden)))
		o.children(n, l)
	case "notes":
		o.section("speaker's notes", func() { o.children(n, l) })
	case "image":
		if n == n.parent.child("image") && cmp.Or(n.parent.child("object"), n.parent.child("table")) == nil {
			o.write(o.picture(partName(n.attr("href")))) // any other is a preview of its sibling
		}
	case "object", "object-ole":
		o.write("[a chart, formula or other embedded object, not shown]\n")
	case "control":
		control := o.byID[n.attr("control")]
		if control != nil && (control.name == "checkbox" || control.name == "radio") {
			o.write(checkbox(control.attr("current-state") == "checked" || isTrue(control.attr("current-selected"))))
		}
		options := control.index("option", "current-selected")
		o.write(cmp.Or(control.attr("label"), control.attr("current-value"), options["true"].attr("label")))
	default:
		o.children(n, l)
	}
}

// listItem counts an item in its list, whose style is named by the outermost of the lists around it.
func (o *odf) listItem(item *node) {
	outermost, level := item.parent, 0
	for outermost.parent != nil && strings.HasPrefix(outermost.parent.name, "list-") {
		outermost, level = outermost.parent.parent, level+1
	}
	style := o.styles["list-style "+outermost.attr("style-name")]
	continues := isTrue(outermost.attr("continue-numbering")) || outermost.attr("continue-list") != ""
	if item == outermost.child("list-item") && !continues {
		delete(o.counters, style)
	}
	if cmp.Or(item.child("p"), item.child("h")) != nil {
		o.label = strings.Repeat("  ", level) + cmp.Or(o.count(style, level, item), "- ")
	}
}

// count gives the number of an item or a heading, or "" if its level has none.
func (o *odf) count(style *node, level int, item *node) string {
	levels := style.index("list-level-style-number", "level")
	maps.Copy(levels, style.index("outline-level-style", "level"))
	own, seen := levels[strconv.Itoa(level+1)], o.counters[style]
	if own.attr("num-format") == "" || level < 0 || level >= len(seen) {
		return ""
	}
	seen.count(level)
	if start := item.number("start-value"); start > 0 {
		seen[level] = start - max(own.number("start-value"), 1) + 1
	}
	o.counters[style] = seen
	var numbers []string
	for i := max(0, level+1-max(own.number("display-levels"), 1)); i <= level; i++ {
		outer := levels[strconv.Itoa(i+1)]
		first := max(outer.number("start-value"), 1)
		numbers = append(numbers, numeral(first+max(seen[i], 1)-1, outer.attr("num-format")))
	}
	return own.attr("num-prefix") + strings.Join(numbers, ".") + own.attr("num-suffix") + " "
}
