// Package prompt writes all that Envoy says: prompts for the
// model, and receipts, questions and reports for the owner. It does no input
// or output.
package prompt

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"envoy/pkg/lazy"
	"envoy/pkg/mail/message"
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

var fenceTag = lazy.Regexp(`(?i)<(\s*/?\s*data\b)`)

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

// Unfenced returns the text in a message that Data made.
func Unfenced(message string) string {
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

// verbatim shows text in a mail exactly, with nothing invisible, in a code block
// that it cannot close.
func verbatim(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + message.Visible(strings.TrimRight(text, "\n")) + "\n" + fence
}

// literal makes text that others chose safe to stand in a mail's Markdown.
func literal(text string) string { return message.Escape(message.Visible(text)) }

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string {
	kept := slices.DeleteFunc(mapped(parts, strings.TrimSpace), func(part string) bool { return part == "" })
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

// quoted sets a model's prose apart in a mail, as plain words.
func quoted(text string) string {
	return strings.Join(mapped(strings.Split(strings.TrimSpace(text), "\n"), func(one string) string {
		return strings.TrimSpace("> " + literal(one))
	}), "\n")
}
