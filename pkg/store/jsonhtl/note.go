// Package jsonhtl reads and writes JSONHTL notes, and converts their content
// to and from Markdown.
//
// Strings are never escaped or unescaped on the way, so Markdown for which
// JSONHTL has no block is kept as typed, in a paragraph.
package jsonhtl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Note is a JSONHTL document. The zero value is an empty note, and no method
// changes its receiver.
type Note struct {
	Title   string
	Content []Block
	// Extra holds every other key, and a title that is no string.
	Extra map[string]json.RawMessage
}

// SyntaxError says where a file stops being a note. Both numbers start at 1,
// and Column counts characters.
type SyntaxError struct {
	Line, Column int
	Msg          string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

func errorAfter(good []byte, msg string) error {
	line := good[bytes.LastIndexByte(good, '\n')+1:]
	return &SyntaxError{bytes.Count(good, []byte("\n")) + 1, len(bytes.Runes(line)) + 1, msg}
}

// Parse reads a note in UTF-8, or in UTF-16 with a byte order mark. The keys
// title and content may have any letter case and stray spaces. Every error is
// a *SyntaxError.
func Parse(data []byte) (Note, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return Note{}, errorAfter(data, "this is not UTF-8 text; save the file as UTF-8")
	}
	var n Note
	err = json.Unmarshal(data, &n.Extra)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Note{}, errorAfter(data[:max(bad.Offset-1, 0)], "bad JSON: "+bad.Error())
	}
	if err != nil || n.Extra == nil {
		return Note{}, errorAfter(nil, `a note is a JSON object, such as {"title": "Tea", "content": "No sugar."}`)
	}
	// The exact spelling wins if a key is there in two.
	for _, key := range append([]string{"title", "content"}, slices.Sorted(maps.Keys(n.Extra))...) {
		v, err := decode(n.Extra[key])
		switch name := normalKey(key); {
		case n.Extra[key] == nil:
		case err != nil:
			return Note{}, errorAfter(data[:bytes.Index(data, n.Extra[key])], err.Error())
		case name == "title" && n.Title == "" && (v.shape == text || v.shape == null):
			n.Title = v.text
			delete(n.Extra, key)
		case name == "content" && len(n.Content) == 0:
			n.Content = v.list()
			delete(n.Extra, key)
		}
	}
	return n, nil
}

// Marshal returns the note as indented JSON: the title, the other keys in
// sorted order, and last the content, so that an append changes only the end.
func (n Note) Marshal() []byte {
	doc := value{shape: object}
	if n.Title != "" {
		doc = doc.with("title", str(n.Title))
	}
	for _, key := range slices.Sorted(maps.Keys(n.Extra)) {
		v, err := decode(n.Extra[key])
		if err != nil {
			v = str(string(n.Extra[key]))
		}
		if key != "content" && (key != "title" || n.Title == "") {
			doc.keys, doc.items = append(doc.keys, key), append(doc.items, v)
		}
	}
	content := arr(n.Content...)
	if len(n.Content) == 1 && n.Content[0].shape == text {
		content = n.Content[0]
	}
	return append(doc.with("content", content).appendJSON(nil, "\n"), '\n')
}
