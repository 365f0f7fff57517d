package jsonhtl

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Markdown returns the content, with no final newline. A block that Markdown
// cannot carry is a line such as "[image #3fa2c1: a cat]".
func (n Note) Markdown() string { return blocks(n.Content, 2) }

// blocks renders a list of blocks; level is that of a section that names none.
func blocks(list []value, level int) string {
	return join(each(list, func(v value) string { return block(v, level) })...)
}

func block(v value, level int) string {
	if v.shape != object {
		return tidy(inline(v))
	}
	return cmp.Or(renderKnown(v, level), placeholder(v))
}

// renderKnown renders an object of a kind that Markdown can carry, else returns "".
func renderKnown(v value, level int) string {
	var parts []string
	for i, kind := range v.keys {
		switch b := v.items[i]; normalKey(kind) {
		case "para":
			parts = append(parts, inline(b))
		case "heading":
			parts = append(parts, heading(b.fieldOrSelf("text"), levelOf(b, level)))
		case "codeblock":
			body := inline(b.fieldOrSelf("body"))
			f := fence(body, "```")
			parts = append(parts, f+inline(b.get("lang"))+"\n"+body+"\n"+f)
		case "list":
			parts = append(parts, inline(b.get("label")), list(b))
		case "table":
			parts = append(parts, inline(b.get("caption")), table(b))
		case "section":
			own := levelOf(b, level)
			parts = append(parts, heading(b.get("title"), own), blocks(b.fieldOrSelf("content").list(), own+1))
		case "details":
			parts = append(parts, wrap("**", inline(b.get("summary"))),
				blocks(b.fieldOrSelf("content").list(), level))
		case "image", "svg":
			parts = append(parts, placeholder(v))
		}
	}
	return join(parts...)
}

// placeholder is the line that stands for a block which Markdown cannot carry.
// It holds the block's hash, so edits to other blocks do not change it.
func placeholder(v value) string {
	if len(v.keys) == 0 || len(v.keys) == 1 && normalKey(v.keys[0]) == "para" {
		return ""
	}
	name := fmt.Sprintf("%.20s #%.3x", oneLine(v.keys[0]), sha256.Sum256(v.appendJSON(nil, "")))
	if alt := oneLine(v.items[0].get("alt").text); alt != "" {
		return fmt.Sprintf("[%s: %.100s]", name, alt)
	}
	return "[" + name + "]"
}

func levelOf(v value, fallback int) int {
	level, _ := strconv.Atoi(v.get("level").text)
	return min(max(cmp.Or(level, fallback), 1), 6)
}

func heading(title value, level int) string {
	if s := oneLine(inline(title)); s != "" {
		return strings.Repeat("#", level) + " " + s
	}
	return ""
}

func list(v value) string {
	lines := each(v.fieldOrSelf("items").list(), inline)
	for i, item := range lines {
		mark := "- "
		if v.get("ordered").text == "true" {
			mark = strconv.Itoa(i+1) + ". "
		}
		lines[i] = mark + strings.ReplaceAll(tidy(item), "\n", "\n"+strings.Repeat(" ", len(mark)))
	}
	return strings.Join(lines, "\n")
}

func table(v value) string {
	head, rows := v.get("columns").list(), v.fieldOrSelf("rows").list()
	for _, row := range rows {
		head = append(slices.Clip(head), make([]value, max(len(row.list())-len(head), 0))...)
	}
	if len(head) == 0 {
		return ""
	}
	line := func(row value) string { return "\n| " + strings.Join(each(row.list(), cell), " | ") + " |" }
	return line(arr(head...)) + "\n|" + strings.Repeat("---|", len(head)) + strings.Join(each(rows, line), "")
}

func cell(v value) string {
	return strings.ReplaceAll(strings.ReplaceAll(tidy(inline(v)), "|", `\|`), "\n", "<br>")
}

func inline(v value) string {
	if v.shape != object {
		return v.text + strings.Join(each(v.items, inline), "")
	}
	for i, kind := range v.keys {
		switch b := v.items[i]; normalKey(kind) {
		case "bold", "strong":
			return wrap("**", inline(b))
		case "em", "italic":
			return wrap("*", inline(b))
		case "code":
			s := inline(b)
			return wrap(fence(s, "`")+strings.Repeat(" ", min(strings.Count(s, "`"), 1)), s)
		case "link":
			href := b.fieldOrSelf("href").text
			label := cmp.Or(inline(b.get("text")), href)
			if strings.ContainsAny(href, " ()") {
				href = "<" + href + ">"
			}
			return "[" + label + "](" + href + ")"
		}
	}
	if nested := renderKnown(v, 2); nested != "" {
		return "\n" + nested + "\n"
	}
	return strings.Join(each(v.items, inline), " ")
}

// wrap puts mark around s, mirrored at the end, and leaves s's outer spaces outside.
func wrap(mark, s string) string {
	core := strings.TrimSpace(s)
	if core == "" {
		return s
	}
	bare := strings.TrimSpace(mark)
	return strings.Replace(s, core, mark+core+mark[len(bare):]+bare, 1)
}

// fence lengthens ticks until body cannot close it.
func fence(body, ticks string) string {
	for strings.Contains(body, ticks) {
		ticks += ticks
	}
	return ticks
}

func each(list []value, f func(value) string) []string {
	out := make([]string, len(list))
	for i, v := range list {
		out[i] = f(v)
	}
	return out
}

func join(parts ...string) string {
	for i := range parts {
		parts[i] = tidy(parts[i])
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n")
}

// tidy drops carriage returns and outer blank lines, but keeps the first indent.
func tidy(s string) string {
	s = strings.TrimRight(strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n"), " \t\n")
	blank := len(s) - len(strings.TrimLeft(s, " \t\n"))
	return s[strings.LastIndexByte(s[:blank], '\n')+1:]
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
