package message

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"envoy/pkg/lazy"
)

const (
	maxTags = 300_000

	// formattingTags are those that an HTML parser opens again in each later
	// paragraph if they were left open, which takes quadratic time and memory.
	formattingTags = "a b big code em font i nobr s small strike strong tt u"
	// plainPrefix makes an ordinary element of a formatting element while the page is parsed.
	plainPrefix = "plain-"
)

// HTMLToMarkdown returns what a person would see of a page or mail, with its
// links and data tables, and then a remark in brackets on what was left out.
// Links are resolved against baseURL if that has a host.
func HTMLToMarkdown(page, baseURL string) (string, error) {
	text, remarks, err := readHTML(page, baseURL)
	if len(remarks) > 0 {
		text += "\n\n[" + strings.Join(remarks, " ") + "]"
	}
	return text, err
}

func readHTML(page, baseURL string) (text string, remarks []string, err error) {
	if strings.Count(page, "<") > maxTags {
		return "", nil, errors.New("read HTML: it has more than 300,000 tags")
	}
	doc, err := html.Parse(withoutCostlyTags(page))
	if err != nil {
		return "", nil, fmt.Errorf("read HTML: %w", err)
	}
	v := viewer{sheet: newStyleSheet(doc, len(page))}
	var w textWriter
	w.base, _ = url.Parse(baseURL) // Without one, links stay as they were written.
	w.write(v.visibleBox(doc, look{background: colour{255, 255, 255, true}}))
	w.setMarks(0)
	if v.hidText {
		remarks = append(remarks, "Text that is hidden from view is left out.")
	}
	if v.sheet.budget < 0 {
		remarks = append(remarks, "The style sheet is too complex to apply, so hidden text may be shown.")
	}
	if w.lostColumns {
		remarks = append(remarks, "A table is too wide to lay out, so its cells may be in the wrong columns.")
	}
	return string(w.out), remarks, nil
}

// withoutCostlyTags rewrites a page so that parsing it takes linear time and
// memory. Comments go and "<" in text is escaped, so the parser finds no tag
// that was not seen here.
func withoutCostlyTags(page string) *bytes.Buffer {
	out := bytes.NewBuffer(make([]byte, 0, len(page)))
	tokens := html.NewTokenizer(strings.NewReader(page))
	opened := map[string][]int{} // where each open formatting element began
	paragraph, hasBody := -1, false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			out.Write(bytes.ReplaceAll(tokens.Raw(), []byte("<"), []byte("&lt;")))
			continue
		}
		tag, _ := tokens.TagName()
		switch name, raw := string(tag), tokens.Raw(); {
		case name == "noscript": // No script runs, so its content is shown.
			tokens.NextIsNotRawText()
		case name == "", name == "html", name == "body" && hasBody: // The parser would merge their attributes.
		case !listed(name, formattingTags):
			hasBody = hasBody || name == "body"
			if name == "p" {
				paragraph = out.Len()
			}
			if name == "p" && kind == html.EndTagToken {
				paragraph = -1
			}
			out.Write(raw)
		case kind != html.EndTagToken:
			if name == "a" { // A link ends the one before it.
				out.WriteString("</" + plainPrefix + "a>")
			}
			opened[name] = append(opened[name], out.Len())
			out.WriteString("<" + plainPrefix + string(raw[1:]))
		case len(opened[name]) > 0:
			last := len(opened[name]) - 1
			if paragraph > opened[name][last] { // In <b><p>text</b>, the open paragraph would keep <b> open.
				out.WriteString("</p>")
				paragraph = -1
			}
			opened[name] = opened[name][:last]
			out.WriteString("</" + plainPrefix + name + ">")
		}
	}
	return out
}

// gluedHeader is the sign of Samsung's mail program, whose plain version has no line breaks.
var gluedHeader = lazy.Regexp(`\pL -{8}\pL+ ?: `)

// saysMore reports whether the HTML version of a mail has something that the
// plain one lacks: many words, a figure, its links, its lines, or text that is struck out.
func saysMore(page, plain string) bool {
	if gluedHeader().MatchString(plain) {
		return true
	}
	known := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(plain), separatesWords) {
		known[word] = true
	}
	hasLinks := known["http"] || known["https"] || known["www"]
	count, missing, previous := 0, 0, ""
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.TextToken {
			tag, _ := tokens.TagName()
			raw := tokens.Raw()
			if previous = string(tag); kind != html.StartTagToken {
				previous = ""
			}
			if listed(previous, "s del strike") || bytes.Contains(raw, []byte("line-through")) ||
				previous == "a" && !hasLinks && bytes.Contains(raw, []byte("://")) {
				return true
			}
		} else if !listed(previous, "style script title") {
			for word := range bytes.FieldsFuncSeq(bytes.ToLower(tokens.Text()), separatesWords) {
				count++
				if known[string(word)] {
					continue
				}
				if bytes.ContainsAny(word, "0123456789") {
					return true
				}
				missing++
			}
		}
	}
	return missing*4 > count
}
