package extract

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	maxDepth  = 200
	maxLookup = 200 // properties come first, so a search for one need not pass a paragraph's every word
)

// node is an XML element, or with no name a piece of text. Names are without their namespace.
// A nil node stands for an element that is absent, and the methods accept it.
type node struct {
	name, data string
	attributes []xml.Attr
	parent     *node
	children   []*node
}

// tree reads a part of an archive. Its root is empty if there is no such part.
func (a *archive) tree(part string) *node { return a.stream(part, func(*node) bool { return false }) }

// stream is tree for large parts. It offers each complete element to take, and drops those that are taken.
func (a *archive) stream(part string, take func(*node) bool) *node {
	open, depth := &node{}, 0
	if a.parts[part] == nil {
		return open
	}
	decoder := xml.NewDecoder(a.open(a.parts[part]))
	decoder.CharsetReader = charset.NewReaderLabel
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && depth == 0 {
			return open
		}
		switch token := must(token, err).(type) {
		case xml.StartElement:
			if depth++; depth > maxDepth {
				panic("elements nest too deeply")
			}
			open = &node{name: token.Name.Local, attributes: token.Attr, parent: open}
		case xml.CharData:
			open.children = append(open.children, &node{data: string(token), parent: open})
		case xml.EndElement:
			if token.Name.Local != open.name {
				panic("an element is not closed")
			}
			if !take(open) {
				open.parent.children = append(open.parent.children, open)
			}
			open, depth = open.parent, depth-1
		}
	}
}

// attr prefers an attribute with a namespace, because a slide has both an id and an r:id.
func (n *node) attr(name string) (value string) {
	if n == nil {
		return ""
	}
	for _, attribute := range n.attributes {
		if attribute.Name.Local == name && (value == "" || attribute.Name.Space != "") {
			value = attribute.Value
		}
	}
	return value
}

// number is an attribute as an integer, or else zero.
func (n *node) number(name string) int {
	number, _ := strconv.Atoi(cmp.Or(n.attr(name), "0"))
	return number
}

// on reads an element that switches something on, unless its value says otherwise.
func (n *node) on() bool { return n != nil && isTrue(cmp.Or(n.attr("val"), "1")) }

func isTrue(value string) bool { return value == "1" || value == "true" || value == "on" }

// child follows a path of names, taking the first element of each.
func (n *node) child(names ...string) *node {
	if n == nil || len(names) == 0 {
		return n
	}
	for _, child := range n.children[:min(len(n.children), maxLookup)] {
		if child.name == names[0] {
			return child.child(names[1:]...)
		}
	}
	return nil
}

// all finds the outermost elements of a name at any depth below n.
func (n *node) all(name string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if child.name == name {
			found = append(found, child)
		} else {
			found = append(found, child.all(name)...)
		}
	}
	return found
}

// index finds the elements of a name, by the value of one of their attributes.
func (n *node) index(name, key string) map[string]*node {
	found := map[string]*node{}
	for _, element := range n.all(name) {
		found[element.attr(key)] = element
	}
	return found
}

// text is all the text below n.
func (n *node) text() string {
	if n != nil && len(n.children) == 1 && n.children[0].name == "" {
		return n.children[0].data
	}
	var text strings.Builder
	for _, piece := range n.all("") {
		text.WriteString(piece.data)
	}
	return text.String()
}

// relation is what an Office part refers to: a URL, or another part. Its kind is a word such as "comments".
type relation struct{ kind, target string }

// relations are those of a part, by id.
func (a *archive) relations(part string) map[string]relation {
	found, folder := map[string]relation{}, path.Dir(part)
	for id, r := range a.tree(folder+"/_rels/"+path.Base(part)+".rels").index("Relationship", "Id") {
		target := r.attr("Target")
		switch {
		case r.attr("TargetMode") == "External":
		case path.IsAbs(target):
			target = partName(target)
		default:
			target = partName(folder + "/" + target)
		}
		found[id] = relation{path.Base(r.attr("Type")), target}
	}
	return found
}

// related is the part of one kind among relations, or "".
func related(relations map[string]relation, kind string) (part string) {
	for _, r := range relations {
		if r.kind == kind {
			part = max(part, r.target)
		}
	}
	return part
}
