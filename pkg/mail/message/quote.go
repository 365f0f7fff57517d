package message

import (
	"slices"
	"strings"

	"envoy/pkg/lazy"
)

// Passage is a run of lines. Foreign ones are quoted or forwarded.
type Passage struct {
	Text    string
	Foreign bool
}

// footer matches the line that a phone's mail program adds.
const footer = `^(sent (from|with|via)|get \[?outlook|von meinem|gesendet (von|mit)|envoyé (de|depuis)|` +
	`enviado (desde|do)|inviato da|(verzonden|verstuurd) vanaf|skickat från|sendt fra|wysłane z|` +
	`отправлено с|发自我的|iphoneから)[^,\n]{0,40}([<(]http[^\n]*)?$`

var signature = lazy.Regexp(`(?ims)^-- ?$.*|` + footer)

// line is a line that is not blank, trimmed.
type line struct {
	text       string
	afterBlank bool
}

// Split tells the writer's own words from quoted and forwarded text. Joined,
// the passages are text again, unless it is blank.
func Split(text string) (passages []Passage) {
	lines, starts := wordLines(text, "")
	foreign := markForeign(lines)
	for start, i := 0, 1; i <= len(lines); i++ {
		if i == len(lines) || foreign[i] != foreign[start] {
			passages, start = append(passages, Passage{text[starts[start]:starts[i]], foreign[start]}), i
		}
	}
	return passages
}

// wordLines returns the lines that are not blank, trimmed, and the offsets
// that cut text into one piece for each.
func wordLines(text, cutset string) (lines []line, starts []int) {
	at, afterBlank := 0, false
	for raw := range strings.Lines(text) {
		trimmed := strings.TrimSpace(strings.TrimLeft(raw, cutset))
		if trimmed != "" {
			lines, starts = append(lines, line{trimmed, afterBlank}), append(starts, at)
		}
		at, afterBlank = at+len(raw), trimmed == ""
	}
	starts = append(starts, at)
	starts[0] = 0
	return lines, starts
}

func markForeign(lines []line) []bool {
	foreign, toEnd := make([]bool, len(lines)), false
	for i := 0; i < len(lines); {
		n, certain := 0, false
		if !toEnd && lines[i].text[0] != '>' {
			n, certain = introduction(lines[i:])
		}
		quoted := i+n < len(lines) && lines[i+n].text[0] == '>'
		// A forwarded mail may itself begin with ">", so that does not end one whose header was not quoted.
		toEnd = toEnd || certain && (!quoted || isInlineHeader(lines[i].text))
		if !toEnd && !quoted {
			n = 0
		}
		for end := i + max(n, 1); i < end; i++ {
			foreign[i] = toEnd || quoted
		}
	}
	return foreign
}

// Fresh returns the writer's own words, without quotes or signature.
func Fresh(text string) string {
	var own []string
	for _, p := range Split(strings.ReplaceAll(text, "\r\n", "\n")) {
		if !p.Foreign {
			own = append(own, strings.TrimSpace(signature().ReplaceAllString(p.Text, "")))
		}
	}
	return strings.TrimSpace(strings.Join(own, "\n\n"))
}

// WithoutKnown drops the quoted mails at the end of text whose words are all
// in known. A quote that is answered below it, or holds anything new, stays.
func WithoutKnown(text string, known []string) string {
	passages, tail := Split(text), ""
	if n := len(passages); n > 1 && !passages[n-1].Foreign && Fresh(passages[n-1].Text) == "" {
		passages, tail = passages[:n-1], passages[n-1].Text
	}
	if len(passages) == 0 || !passages[len(passages)-1].Foreign {
		return text
	}
	history := passages[len(passages)-1].Text
	if n := knownTailLength(history, words(strings.Join(known, "\n"))); n > 0 {
		return strings.TrimRight(text[:len(text)-len(tail)-n]+tail, "> \r\n")
	}
	return text
}

// knownTailLength returns the length of the run of known mails that ends history.
func knownTailLength(history, known string) (length int) {
	lines, starts := wordLines(history, "> \t")
	matched := false
	searches := min(20_000, (1<<28)/len(known)) // Each line costs a search of all that is known.
	inHeader := make([]bool, len(lines))
	for i := range lines {
		inHeader[i] = isField(lines[i].text) &&
			(i > 0 && inHeader[i-1] && !lines[i].afterBlank || isHeaderBlock(lines[i:], false))
	}
	for i, line := range slices.Backward(lines) {
		introduces, _ := introduction(lines[i:])
		wrapped, _ := introduction(lines[max(i-1, 0) : i+1])
		switch needle := words(line.text); {
		case introduces > 0 && matched:
			length = len(history) - starts[i]
		case introduces > 0, wrapped == 2, needle == " ", inHeader[i]:
		case len(lines)-i < searches && strings.Contains(known, needle):
			matched = true
		default:
			return length
		}
	}
	if matched {
		return len(history)
	}
	return 0
}

// words reduces text to what survives quoting, rewrapping and rendering.
func words(text string) string {
	list := strings.FieldsFunc(text, separatesWords)
	return " " + strings.Join(append(list, ""), " ")
}
