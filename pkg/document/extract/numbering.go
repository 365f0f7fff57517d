package extract

import (
	"cmp"
	"strconv"
	"strings"
)

// counter holds how many items a list has had so far at each of its levels.
type counter [10]int

func (c *counter) count(level int) {
	c[level]++
	clear(c[level+1:])
}

// lists are a Word file's numbered lists. Several instances can share one abstract list, and its counter.
type lists struct {
	instances, abstracts map[string]*node
	counters             map[*node]counter
}

func newLists(numbering *node) lists {
	return lists{numbering.index("num", "numId"), numbering.index("abstractNum", "abstractNumId"), map[*node]counter{}}
}

// prefix is a paragraph's heading mark and list label.
func (o *office) prefix(properties *node) (prefix string) {
	style := properties.child("pStyle")
	name := strings.ToLower(cmp.Or(o.styles[style.attr("val")].child("name").attr("val"), style.attr("val")))
	if rank, found := strings.CutPrefix(name, "heading"); found {
		number, _ := strconv.Atoi(strings.TrimSpace(rank))
		prefix = heading(number)
	}
	numbering := func(name string) *node {
		return cmp.Or(properties.child("numPr", name), o.inherited(style, "pPr", "numPr", name))
	}
	level := numbering("ilvl").number("val")
	label := o.lists.label(numbering("numId").attr("val"), level)
	if label == "" || properties.child("rPr", "del") != nil {
		return prefix
	}
	return cmp.Or(prefix, strings.Repeat("  ", level)) + label + " "
}

func heading(rank int) string { return strings.Repeat("#", min(max(rank, 1), 6)) + " " }

// label counts a paragraph in its list, and gives its number or bullet.
func (l lists) label(id string, level int) string {
	instance := l.instances[id]
	list := l.abstracts[instance.child("abstractNumId").attr("val")]
	levels, seen := list.all("lvl"), l.counters[list]
	if level < 0 || level >= min(len(levels), len(seen)) {
		return ""
	}
	if restart := instance.index("lvlOverride", "ilvl")[strconv.Itoa(level)]; restart.child("startOverride") != nil {
		seen[level] = restart.child("startOverride").number("val") - levels[level].child("start").number("val")
		restart.children = nil // it applies to the first item only
	}
	seen.count(level)
	l.counters[list] = seen
	if levels[level].child("numFmt").attr("val") == "bullet" {
		return "-"
	}
	label := levels[level].child("lvlText").attr("val")
	for i, outer := range levels[:level+1] {
		number := numeral(outer.child("start").number("val")+cmp.Or(seen[i], 1)-1, outer.child("numFmt").attr("val"))
		label = strings.Replace(label, "%"+strconv.Itoa(i+1), number, 1)
	}
	return label
}

// numeral takes Word's names of formats, and OpenDocument's, which are their first numerals.
func numeral(n int, format string) string {
	text := strconv.Itoa(n)
	switch {
	case (strings.HasSuffix(format, "Letter") || strings.EqualFold(format, "a")) && n > 0 && n < 100:
		text = strings.Repeat(string(rune('a'+(n-1)%26)), (n+25)/26)
	case (strings.HasSuffix(format, "Roman") || strings.EqualFold(format, "i")) && n > 0 && n < 40:
		units := [...]string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}
		text = strings.Repeat("x", n/10) + units[n%10]
	}
	if strings.HasPrefix(format, "upper") || format == "A" || format == "I" {
		return strings.ToUpper(text)
	}
	return text
}
