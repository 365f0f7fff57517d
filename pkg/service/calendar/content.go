package calendar

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	ics "github.com/arran4/golang-ical"
)

// line is a content line (RFC 5545 section 3.1). Its parameters and value stay as they were written, so that a change
// keeps what Envoy does not understand. The library's own properties would alter quoted parameters and lists.
type line struct {
	name   string
	params pairs
	value  string
}

// component is what stands between a BEGIN and its END.
type component struct {
	name     string
	lines    []line
	children []*component
}

// parse reads iCalendar text. Several calendars in one text are read as one.
func parse(text string) (*component, error) {
	// Read as the inside of one component, a text that was cut off is an error, and nothing at its end is ignored.
	stream := ics.NewCalendarStream(strings.NewReader(strings.TrimPrefix(text, "\ufeff") + "\nEND:file"))
	file, err := ics.ParseComponentWithOptions(stream, &ics.BaseProperty{Value: "file"}, asWritten)
	if err != nil || len(file.Components) == 0 {
		return nil, errors.New("it is not a whole iCalendar file")
	}
	root := &component{name: "VCALENDAR"}
	for _, calendar := range componentOf("", file).children {
		root.lines, root.children = calendar.lines, append(root.children, calendar.children...)
	}
	return root, nil
}

// asWritten hands the library a line with its parameters and escapes untouched. It gives the names of components in
// small letters, so that the library makes a GeneralComponent of each.
func asWritten(content ics.ContentLine) (*ics.BaseProperty, error) {
	head, value := cutUnquoted(string(content), ':')
	if strings.EqualFold(head, "BEGIN") || strings.EqualFold(head, "END") {
		head, value = strings.ToUpper(head), strings.ToLower(strings.TrimSpace(value))
	}
	return &ics.BaseProperty{IANAToken: head, Value: value}, nil
}

func componentOf(name string, parsed ics.ComponentBase) *component {
	c := &component{name: strings.ToUpper(name), lines: make([]line, len(parsed.Properties))}
	for i, property := range parsed.Properties {
		name, params := cutUnquoted(property.IANAToken, ';')
		c.lines[i] = line{strings.ToUpper(name), pairs(params), property.Value}
	}
	for _, child := range parsed.Components {
		general := child.(*ics.GeneralComponent)
		c.children = append(c.children, componentOf(general.Token, general.ComponentBase))
	}
	return c
}

func cutUnquoted(text string, separator byte) (before, after string) {
	quoted := false
	for i := range len(text) {
		if quoted = quoted != (text[i] == '"'); text[i] == separator && !quoted {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// word returns a value that is a keyword or a rule, in capitals.
func (l line) word() string { return strings.ToUpper(strings.TrimSpace(l.value)) }

// with sets a parameter, or removes it if the value is empty.
func (l line) with(name, value string) line { return line{l.name, l.params.with(name, value), l.value} }

// pairs is text such as "A=1;B=2", which is the form of both parameters and rules.
type pairs string

func (p pairs) list() (list []string) {
	for pair, rest := "", string(p); rest != ""; {
		pair, rest = cutUnquoted(rest, ';')
		list = append(list, pair)
	}
	return list
}

func (p pairs) get(name string) string {
	for _, pair := range p.list() {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

func (p pairs) with(name, value string) pairs {
	list := filter(p.list(), func(pair string) bool { return !strings.HasPrefix(strings.ToUpper(pair), name+"=") })
	if value != "" {
		list = append(list, name+"="+value)
	}
	return pairs(strings.Join(list, ";"))
}

func (c *component) all(name string) []line {
	return filter(c.lines, func(l line) bool { return l.name == name })
}

// get returns the first line of that name, or the zero line.
func (c *component) get(name string) line {
	if i := slices.IndexFunc(c.lines, func(l line) bool { return l.name == name }); i >= 0 {
		return c.lines[i]
	}
	return line{}
}

func (c *component) has(name string) bool { return c.get(name).name != "" }

func (c *component) text(name string) string { return ics.FromText(c.get(name).value) }

func (c *component) remove(names ...string) {
	c.lines = filter(c.lines, func(l line) bool { return !slices.Contains(names, l.name) })
}

func (c *component) put(l line) {
	c.remove(l.name)
	c.lines = append(c.lines, l)
}

// set gives a property a value, or removes it if the value is empty.
func (c *component) set(name, value string) {
	if c.remove(name); value != "" {
		c.lines = append(c.lines, line{name: name, value: value})
	}
}

// clone copies c's own lines, and shares its children.
func (c *component) clone() *component {
	return &component{c.name, slices.Clone(c.lines), slices.Clone(c.children)}
}

func clones(list []*component) (copies []*component) {
	for _, c := range list {
		copies = append(copies, c.clone())
	}
	return copies
}

func (c *component) named(name string) []*component {
	return filter(c.children, func(child *component) bool { return child.name == name })
}

func (c *component) except(name string) []*component {
	return filter(c.children, func(child *component) bool { return child.name != name })
}

func (c *component) String() string { return string(c.appendTo(nil)) }

// appendTo writes c with folded lines. It drops control characters, so that no value can begin a line of its own.
func (c *component) appendTo(out []byte) []byte {
	write := func(text string) {
		start := len(out)
		for _, r := range text {
			if len(out)-start+utf8.RuneLen(r) > 75 {
				out, start = append(out, "\r\n "...), len(out)+2
			}
			if !unicode.IsControl(r) || r == '\t' {
				out = utf8.AppendRune(out, r)
			}
		}
		out = append(out, "\r\n"...)
	}
	write("BEGIN:" + c.name)
	for _, l := range c.lines {
		write(strings.TrimSuffix(l.name+";"+string(l.params), ";") + ":" + l.value)
	}
	for _, child := range c.children {
		out = child.appendTo(out)
	}
	write("END:" + c.name)
	return out
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
