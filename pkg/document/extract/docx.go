package extract

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

// docx writes the parts of a Word file (ECMA-376 part 1, section 17) as Markdown.
type docx struct {
	definitions
	out    strings.Builder
	cells  int    // how many table cells are open
	hidden bool   // the open run is hidden text
	target string // of the open link
}

func readDocx(ctx context.Context, parts map[string]*zip.File, main string) (string, error) {
	names, asides := []string{main}, []string{"header", "footer", "footnotes", "endnotes"}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		name = strings.TrimPrefix(name, "word/")
		if slices.Contains(asides, strings.TrimRight(name, ".xml0123456789")) {
			names = append(names, name)
		}
	}
	d := docx{definitions: newDefinitions()}
	err := cmp.Or(readPart(ctx, parts["word/styles.xml"], d.define), readPart(ctx, parts["word/numbering.xml"], d.define))
	for _, name := range names {
		err = cmp.Or(err, readPart(ctx, parts["word/_rels/"+name+".rels"], d.define), readPart(ctx, parts["word/"+name], d.write))
	}
	return strings.TrimSpace(d.out.String()), err
}

// readPart streams a part, if there is one, through visit.
func readPart(ctx context.Context, part *zip.File, visit func(*xml.Decoder, xml.Token) error) error {
	if part == nil {
		return nil
	}
	file, err := part.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	source := xml.NewDecoder(file)
	source.CharsetReader = charset.NewReaderLabel
	decoder := xml.NewTokenDecoder(&shallow{source: source})
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err := cmp.Or(err, visit(decoder, token), ctx.Err()); err != nil {
			return err
		}
	}
}

// shallow bounds the nesting of elements, each level of which costs memory.
type shallow struct {
	source *xml.Decoder
	depth  int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.source.RawToken()
	switch token.(type) {
	case xml.StartElement:
		s.depth++
		if s.depth > 500 {
			return nil, errors.New("elements nest too deeply")
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}

func (d *docx) write(decoder *xml.Decoder, token xml.Token) error {
	if d.out.Len() > maxUnpacked {
		return errTooLarge
	}
	switch token := token.(type) {
	case xml.StartElement:
		return d.start(decoder, token)
	case xml.EndElement:
		d.end(token.Name.Local)
	}
	return nil
}

func (d *docx) start(decoder *xml.Decoder, element xml.StartElement) (err error) {
	var text string
	switch element.Name.Local {
	case "del", "moveFrom", "Fallback": // a fallback repeats its sibling for older programs
		return decoder.Skip()
	case "pPr", "rPr":
		var p properties
		err = decoder.DecodeElement(&p, &element)
		d.hidden = p.Vanish != nil && p.Vanish.Val != "0" && p.Vanish.Val != "false"
		if element.Name.Local == "pPr" && p.Deleted == nil {
			text = d.prefix(p)
		}
	case "t":
		err = decoder.DecodeElement(&text, &element)
		if d.cells > 0 {
			text = strings.ReplaceAll(text, "|", `\|`)
		}
	case "instrText":
		var field string
		err = decoder.DecodeElement(&field, &element)
		if _, target, ok := strings.Cut(field, `HYPERLINK "`); ok {
			target, _, _ = strings.Cut(target, `"`)
			text = "<" + target + "> "
		}
	case "hyperlink":
		d.target = d.links[attribute(element, "id")]
		if d.target != "" {
			text = "["
		}
	case "footnoteReference", "endnoteReference", "footnote", "endnote":
		if attribute(element, "type") == "" { // the others are separator lines
			text = "[^" + attribute(element, "id") + "]"
		}
	case "br", "cr":
		d.end("p")
	case "gridSpan":
		span, _ := strconv.Atoi(attribute(element, "val"))
		text = strings.Repeat("| ", min(max(span, 1), 64)-1)
	case "tc":
		d.cells++
		text = "| "
	default:
		text = map[string]string{"tab": "\t", "noBreakHyphen": "-", "blip": "[picture]"}[element.Name.Local]
	}
	if !d.hidden {
		d.out.WriteString(text)
	}
	return err
}

func (d *docx) end(name string) {
	switch {
	case name == "r":
		d.hidden = false
	case name == "hyperlink" && d.target != "":
		d.out.WriteString("](" + d.target + ")")
	case name == "tc":
		d.cells--
	case name == "p" && d.cells > 0:
		d.out.WriteString(" ")
	case name == "tr" && d.cells == 0:
		d.out.WriteString("|\n")
	case name == "p":
		d.out.WriteString("\n")
	}
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return element.Attr[i].Value
	}
	return ""
}
