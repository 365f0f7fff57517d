package extract

import (
	"cmp"
	"encoding/xml"
	"strconv"
	"strings"
)

const levels = 9

type value[T any] struct {
	Val T `xml:"val,attr"`
}

// properties are those of a paragraph or a run.
type properties struct {
	Style   value[string]  `xml:"pStyle"`
	List    value[string]  `xml:"numPr>numId"`
	Level   value[uint]    `xml:"numPr>ilvl"`
	Deleted *struct{}      `xml:"rPr>del"`
	Vanish  *value[string] `xml:"vanish"`
}

// A definition is a style, a list or the abstract list that lists share.
type definition struct {
	Name      value[string] `xml:"name"`
	Paragraph properties    `xml:"pPr"`
	Abstract  value[string] `xml:"abstractNumId"`
	Restarts  []value[int]  `xml:"lvlOverride>startOverride"` // by level
	Levels    []struct {
		Start  value[int]    `xml:"start"`
		Format value[string] `xml:"numFmt"`
		Text   value[string] `xml:"lvlText"`
	} `xml:"lvl"`
	seen [levels]int // items so far at each level
}

// definitions are what a Word file's text refers to, by id.
type definitions struct {
	byID  map[[2]string]*definition // by element name and id
	links map[string]string
}

func newDefinitions() definitions {
	return definitions{map[[2]string]*definition{}, map[string]string{}}
}

func (d definitions) define(decoder *xml.Decoder, token xml.Token) error {
	element, _ := token.(xml.StartElement)
	switch name := element.Name.Local; name {
	case "Relationship":
		d.links[attribute(element, "Id")] = attribute(element, "Target")
	case "style", "num", "abstractNum":
		found := new(definition)
		d.byID[[2]string{name, attribute(element, name+"Id")}] = found
		return decoder.DecodeElement(found, &element)
	}
	return nil
}

func (d definitions) find(name, id string) *definition {
	return cmp.Or(d.byID[[2]string{name, id}], new(definition))
}

// prefix is a paragraph's heading mark and list label. It counts the paragraph in its list.
func (d definitions) prefix(p properties) (prefix string) {
	style := d.find("style", p.Style.Val)
	name := strings.ToLower(cmp.Or(style.Name.Val, p.Style.Val))
	if rank, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(name, "heading"))); err == nil && strings.HasPrefix(name, "heading") {
		prefix = strings.Repeat("#", min(max(rank, 1), 6)) + " "
	}
	if p.List.Val == "" {
		p = style.Paragraph
	}
	instance, level := d.find("num", p.List.Val), p.Level.Val
	list := d.find("abstractNum", instance.Abstract.Val)
	if level >= uint(min(len(list.Levels), levels)) {
		return prefix
	} else if len(instance.Restarts) > 0 {
		list.seen[level], instance.Restarts = instance.Restarts[min(int(level), len(instance.Restarts)-1)].Val-list.Levels[level].Start.Val, nil
	}
	list.seen[level]++
	clear(list.seen[level+1:])
	label := list.Levels[level].Text.Val
	for i, l := range list.Levels[:level+1] {
		label = strings.Replace(label, "%"+strconv.Itoa(i+1), numeral(l.Start.Val+cmp.Or(list.seen[i], 1)-1, l.Format.Val), 1)
	}
	if list.Levels[level].Format.Val == "bullet" {
		label = "-"
	}
	return cmp.Or(prefix, strings.Repeat("  ", int(level))) + label + " "
}

func numeral(n int, format string) string {
	text := strconv.Itoa(n)
	if strings.HasSuffix(format, "Letter") && n > 0 && n < 100 {
		text = strings.Repeat(string(rune('a'+(n-1)%26)), (n+25)/26)
	} else if strings.HasSuffix(format, "Roman") && n > 0 && n < 40 {
		text = strings.Repeat("x", n/10) + [...]string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}[n%10]
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
