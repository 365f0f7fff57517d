package jsonhtl

import (
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Append returns the note with markdown added after its blocks.
func (n Note) Append(markdown string) Note {
	if added := convert(markdown); len(added) > 0 {
		n.Content = slices.Concat(n.Content, added)
		if n.Content[0].shape == text {
			n.Content[0] = obj("para", arr(n.Content[0]))
		}
	}
	return n
}

// Rewrite returns the note with markdown as its content. A block whose
// Markdown is unchanged is kept as it is. A block that Markdown cannot carry
// takes the place of its placeholder, or goes to the end if that was removed.
func (n Note) Rewrite(markdown string) Note {
	markdown = tidy(markdown)
	if markdown == n.Markdown() {
		return n
	}
	old := originals{}
	old.add(n.Content, 2)
	content := old.reuse(markdown)
	kept := map[string]int{}
	visitOpaque(content, true, func(v value) { kept[placeholder(v)]++ })
	visitOpaque(n.Content, true, func(v value) {
		kept[placeholder(v)]--
		if kept[placeholder(v)] < 0 {
			content = append(content, v)
		}
	})
	n.Content = content
	return n
}

// originals holds a note's blocks, outer ones first, by their first line.
type originals map[string][]original

type original struct {
	block    value
	markdown string
}

func (o originals) add(list []value, level int) {
	for _, v := range list {
		section := v.get("section")
		if v.shape == text {
			v = obj("para", arr(v))
		} else if level != 2 && len(v.keys) == 1 && section.shape == object && section.get("level").shape == null {
			// The level is written down, since the edit may remove the section that implied it.
			v = obj("section", section.with("level", lit(levelOf(section, level))))
		}
		markdown := block(v, 2)
		first, _, _ := strings.Cut(markdown, "\n")
		o[first] = append(o[first], original{v, markdown})
		o.add(section.fieldOrSelf("content").list(), levelOf(section, level)+1)
		o.add(v.get("details").fieldOrSelf("content").list(), level)
	}
}

// reuse converts markdown to blocks. It takes an original block where that
// block's Markdown is found unchanged, or its placeholder is on a line by itself.
func (o originals) reuse(markdown string) (content []value) {
	cuts := boundaries(markdown, true)
	atCut := func(i int) bool { _, ok := slices.BinarySearch(cuts, i); return ok }
	done, at := 0, 0
	for at < len(markdown) {
		line, _, _ := strings.Cut(markdown[at:], "\n")
		i := slices.IndexFunc(o[line], func(c original) bool {
			rest, ok := strings.CutPrefix(markdown[at:], c.markdown)
			next := len(markdown) - len(strings.TrimLeft(rest, "\n"))
			return ok && line != "" && (atCut(at) && atCut(next) || line == c.markdown && opaque(c.block))
		})
		if i < 0 {
			at += len(line) + 1
			continue
		}
		found := o[line][i]
		copy(o[line][1:], o[line][:i])
		o[line] = o[line][1:]
		content = append(append(content, convert(markdown[done:at])...), found.block)
		done = at + len(found.markdown)
		at = done + 1
	}
	return append(content, convert(markdown[done:])...)
}

// opaque reports whether v is shown only as a placeholder.
func opaque(v value) bool {
	return picture(v) || v.shape == object && renderKnown(v, 2) == "" && placeholder(v) != ""
}

func picture(v value) bool { return v.get("image").shape != null || v.get("svg").shape != null }

// visitOpaque visits what is shown as a placeholder: among blocks that is
// anything unknown, and among inlines the pictures.
func visitOpaque(list []value, areBlocks bool, visit func(value)) {
	for _, v := range list {
		if picture(v) || areBlocks && opaque(v) {
			visit(v)
			continue
		}
		for i, item := range v.items {
			if v.shape == object && (normalKey(v.keys[i]) == "section" || normalKey(v.keys[i]) == "details") {
				visitOpaque(item.fieldOrSelf("content").list(), true, visit)
			} else {
				visitOpaque([]value{item}, false, visit)
			}
		}
	}
}

// Links returns the keys of the notes that the content links to, in order and
// without repeats. Links typed as Markdown in a string count too.
func (n Note) Links() (keys []string) {
	seen := map[string]bool{"": true}
	visitLinks(arr(n.Content...), func(href string) {
		if key := keyOf(href); !seen[key] {
			seen[key], keys = true, append(keys, key)
		}
	})
	return keys
}

func visitLinks(v value, visit func(href string)) {
	if strings.Contains(v.text, "]") {
		_ = ast.Walk(parse([]byte(v.text)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
			if link, ok := node.(*ast.Link); ok {
				visit(string(link.Destination))
			}
			return ast.WalkContinue, nil
		})
	}
	visit(v.get("link").fieldOrSelf("href").text)
	for i, item := range v.items {
		if v.shape != object || !strings.HasPrefix(normalKey(v.keys[i]), "code") {
			visitLinks(item, visit)
		}
	}
}

// keyOf returns the key that href names, or "" for a URL.
func keyOf(href string) string {
	href, _, _ = strings.Cut(strings.TrimSpace(href), "#")
	u, err := url.Parse(href)
	isURL := err == nil && (u.Host != "" || u.Scheme != "" && !strings.HasPrefix(u.Opaque, " "))
	if isURL || strings.Contains(href, "://") {
		return ""
	}
	if unescaped, err := url.PathUnescape(href); err == nil {
		href = unescaped
	}
	return strings.TrimSuffix(strings.TrimPrefix(href, "./"), ".json")
}
