// Package prompt writes all that Envoy says: prompts and schemas for the
// model, and receipts, questions and reports for the owner. It does no input
// or output.
package prompt

import (
	"embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

//go:embed texts
var texts embed.FS

// text fills an embedded text's {placeholders} from name, value pairs.
func text(name string, pairs ...string) string {
	raw, err := texts.ReadFile("texts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "{" + pairs[i] + "}"
	}
	return strings.NewReplacer(pairs...).Replace(strings.TrimSpace(string(raw)))
}

var fenceTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(\s*/?\s*data\b)`) })

// inert keeps text from closing a fence, or from passing for the end of the prompt.
func inert(text string) string {
	if strings.Contains(text, "<") {
		text = fenceTag().ReplaceAllString(text, "&lt;$1")
	}
	return strings.ReplaceAll(text, menuHeading, "[AVAILABLE PHASES]")
}

// Data fences and labels text that neither the owner nor the operator wrote.
func Data(label, text string) string {
	return fmt.Sprintf("<data of=%q>\n%s\n</data>", inert(label), inert(strings.TrimRight(text, "\r\n")))
}

// Undata returns the text in a message that Data made.
func Undata(message string) string {
	_, text, _ := strings.Cut(message, "\n")
	text, _, _ = strings.Cut(text, "\n</data>")
	return text
}

// line flattens text to one line of at most n characters.
func line(text string, n int) string { return clip(strings.Join(strings.Fields(text), " "), n) }

func clip(text string, n int) string {
	if utf8.RuneCountInString(text) <= n {
		return text
	}
	return fmt.Sprintf("%.*s…", n, text)
}

// verbatim shows text in a mail exactly, in a code block that it cannot close.
func verbatim(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// Count gives "1 mail" or "2 mails".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Size gives a number of bytes as people say it.
func Size[N int | int64](bytes N) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1000_000:
		return fmt.Sprintf("%d KB", bytes/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}

// titled puts a title over lines, and is empty if they are.
func titled(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return title + "\n" + strings.Join(lines, "\n")
}

func mapped[T any](items []T, show func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, show(item))
	}
	return lines
}

func optionalData(label, text string) string {
	if text == "" {
		return ""
	}
	return Data(label, text)
}

func optionalVerbatim(text string) string {
	if text == "" {
		return ""
	}
	return verbatim(text)
}
