package jsonhtl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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

// normalKey returns a key in lower case and without stray spaces.
func normalKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (v value) get(key string) value {
	if i := slices.IndexFunc(v.keys, func(k string) bool { return normalKey(k) == key }); i >= 0 {
		return v.items[i]
	}
	return value{}
}

// fieldOrSelf returns the field key of an object. Any other value is taken as short for that field.
func (v value) fieldOrSelf(key string) value {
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
	if !gjson.ValidBytes(raw) {
		return value{}, errors.New("this value is not JSON")
	}
	return fromJSON(gjson.ParseBytes(raw), 0)
}

func fromJSON(r gjson.Result, depth int) (value, error) {
	var v value
	switch {
	case depth > maxDepth:
		return value{}, fmt.Errorf("this value is nested more than %d levels deep", maxDepth)
	case r.Type == gjson.Null:
		return value{}, nil
	case r.Type == gjson.String:
		return str(r.Str), nil
	case r.Type != gjson.JSON:
		return value{shape: literal, text: r.Raw}, nil
	case r.IsObject():
		v.shape = object
	default:
		v.shape = array
	}
	for key, element := range r.ForEach {
		item, err := fromJSON(element, depth+1)
		if err != nil {
			return value{}, err
		}
		if v.items = append(v.items, item); v.shape == object {
			v.keys = append(v.keys, key.Str)
		}
	}
	return v, nil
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
