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
// keeps what Envoy does not understand. The library's writer would alter quoted parameters and lists.
type line struct {
	name   string
	params []string // each is NAME=value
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
	const maxDepth = 8
	text = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "", "\ufeff", "").Replace(text)
	root := &component{name: "VCALENDAR"}
	var open []*component
	found := false
	for raw := range strings.Lines(text) {
		l := parseLine(strings.TrimRight(raw, "\r\n"))
		switch last := len(open) - 1; {
		case last < 0 && l.name == "BEGIN" && l.word() == root.name:
			open, found = append(open, root), true
		case last < 0 || l.name == "":
		case l.name == "BEGIN" && last < maxDepth:
			child := &component{name: l.word()}
			open[last].children = append(open[last].children, child)
			open = append(open, child)
		case l.name == "END" && l.word() == open[last].name:
			open = open[:last]
		case l.name == "BEGIN" || l.name == "END":
			return nil, errors.New("its BEGIN and END lines do not match")
		default:
			open[last].lines = append(open[last].lines, l)
		}
	}
	if !found || len(open) > 0 {
		return nil, errors.New("it is not a whole iCalendar file")
	}
	return root, nil
}

func parseLine(raw string) (l line) {
	var head []string
	start, quoted := 0, false
	for i, char := range []byte(raw + ":") {
		if char == '"' {
			quoted = !quoted
		} else if (char == ';' || char == ':') && !quoted || i == len(raw) {
			head, start = append(head, raw[start:i]), i+1
			if char == ':' {
				break
			}
		}
	}
	return line{strings.ToUpper(strings.TrimSpace(head[0])), head[1:], raw[min(start, len(raw)):]}
}

// word returns a value that is a keyword or a rule, in capitals.
func (l line) word() string { return strings.ToUpper(strings.TrimSpace(l.value)) }

func (l line) param(name string) string { return lookUp(l.params, name) }

// with sets a parameter, or removes it if the value is empty.
func (l line) with(name, value string) line {
	l.params = replace(l.params, name, value)
	return l
}

// lookUp finds a value among NAME=value pairs, which is the form of both parameters and the parts of a rule.
func lookUp(pairs []string, name string) string {
	for _, pair := range pairs {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// replace returns a copy of the pairs in which name has the value, or is absent if the value is empty.
func replace(pairs []string, name, value string) []string {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool {
		return strings.HasPrefix(strings.ToUpper(pair), name+"=")
	})
	if value == "" {
		return pairs
	}
	return append(pairs, name+"="+value)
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

// String writes c with folded lines. It drops control characters, so that no value can begin a line of its own.
func (c *component) String() string {
	var b strings.Builder
	write := func(text string) {
		width := 0
		for _, r := range text {
			if unicode.IsControl(r) && r != '\t' {
				continue
			}
			if width += utf8.RuneLen(r); width > 75 {
				b.WriteString("\r\n ")
				width = 1 + utf8.RuneLen(r)
			}
			b.WriteRune(r)
		}
		b.WriteString("\r\n")
	}
	write("BEGIN:" + c.name)
	for _, l := range c.lines {
		write(strings.Join(append([]string{l.name}, l.params...), ";") + ":" + l.value)
	}
	for _, child := range c.children {
		b.WriteString(child.String())
	}
	write("END:" + c.name)
	return b.String()
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
