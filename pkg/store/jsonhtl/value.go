package jsonhtl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	maxDepth  = 100
	lineWidth = 80 // a smaller block is written on one line
)

type shape int

const (
	null    shape = iota
	literal       // a number or a boolean
	text
	array
	object
)

// Block is one element of a note's content, exactly as it was read.
type Block = value

// value is any JSON, with keys in their order and numbers as they were spelt.
type value struct {
	shape shape
	text  string   // of a literal or a text
	keys  []string // of an object, one for each item
	items []value
}

func str(s string) value            { return value{shape: text, text: s} }
func lit[T int | bool](x T) value   { return value{shape: literal, text: fmt.Sprint(x)} }
func arr(items ...value) value      { return value{shape: array, items: items} }
func obj(key string, v value) value { return value{}.with(key, v) }

func (v value) with(key string, item value) value {
	return value{shape: object, keys: append(slices.Clip(v.keys), key), items: append(slices.Clip(v.items), item)}
}

// plain forgives a key its letter case and stray spaces.
func plain(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (v value) get(key string) value {
	if i := slices.IndexFunc(v.keys, func(k string) bool { return plain(k) == key }); i >= 0 {
		return v.items[i]
	}
	return value{}
}

// main returns v's main field, or v itself where that was written in its place.
func (v value) main(key string) value {
	if v.shape == object {
		return v.get(key)
	}
	return v
}

// list reads a single value as a list of one.
func (v value) list() []value {
	if v.shape == array || v.shape == null {
		return v.items
	}
	return []value{v}
}

func (v value) size() int {
	n := len(v.text) + 4 + 8*len(v.keys)
	for _, item := range v.items {
		n += item.size()
	}
	return n
}

func decode(raw []byte) (value, error) {
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	return decodeNext(d, 0)
}

func decodeNext(d *json.Decoder, depth int) (value, error) {
	if depth > maxDepth {
		return value{}, fmt.Errorf("this value is nested more than %d levels deep", maxDepth)
	}
	token, err := d.Token()
	if s, ok := token.(string); ok {
		return str(s), nil
	} else if token == nil {
		return value{}, err
	} else if _, ok := token.(json.Delim); !ok {
		return value{shape: literal, text: fmt.Sprint(token)}, nil
	}
	v := arr()
	if token == json.Delim('{') {
		v.shape = object
	}
	for d.More() {
		item, err := decodeNext(d, depth+1)
		if err != nil {
			return value{}, err
		} else if v.shape == object && len(v.keys) == len(v.items) {
			v.keys = append(v.keys, item.text)
		} else {
			v.items = append(v.items, item)
		}
	}
	_, err = d.Token()
	return v, err
}

// appendJSON appends v to out. newline starts a line at v's indent, or is ""
// for output on one line.
func (v value) appendJSON(out []byte, newline string) []byte {
	switch v.shape {
	case null:
		return append(out, "null"...)
	case literal:
		return append(out, v.text...)
	case text:
		buf := bytes.NewBuffer(out)
		e := json.NewEncoder(buf)
		e.SetEscapeHTML(false)
		_ = e.Encode(v.text) // a string and a buffer cannot fail
		return buf.Bytes()[:buf.Len()-1]
	default:
	}
	brackets, inner, comma := "[]", newline+"  ", ","
	if v.shape == object {
		brackets = "{}"
	}
	if newline == "" || len(v.items) == 0 || len(newline) > len("\n  ") && v.size() < lineWidth {
		newline, inner, comma = "", "", ", "
	}
	out = append(out, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			out = append(out, comma...)
		}
		out = append(out, inner...)
		if v.shape == object {
			out = append(str(v.keys[i]).appendJSON(out, ""), ": "...)
		}
		out = item.appendJSON(out, inner)
	}
	return append(append(out, newline...), brackets[1])
}
