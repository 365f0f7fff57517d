package message

import (
	"slices"
	"strings"
	"unicode"
)

// Passage is a run of lines. Foreign ones are quoted or forwarded.
type Passage struct {
	Text    string
	Foreign bool
}

const (
	wroteWords   = `(?i:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|kirjoitti|napisał|napsal|пишет|писал|写道|寫道|書きました)`
	fromWords    = `from|von|de|da|van|från|fra|od|от|lähettäjä|kimden|发件人|寄件者|差出人|보낸 사람`
	subjectWords = `subject|betreff|objet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|předmět|тема|aihe|konu|主题|主旨|件名|제목`
	otherWords   = `to|cc|date|sent|reply-to|an|datum|gesendet|à|envoyé|para|fecha|enviado( el)?|a|data|inviato|aan|verzonden`
)

var (
	wrote, nameWrote = pattern(wroteWords), pattern(`^((\p{Lu}\S*|\S+@\S+) ){1,4}` + wroteWords + `\S* ?[:：]$`)
	date, clock      = pattern(`(^|\D)(19|20)\d\d(\D|$)|\d[./-]\d\d?[./-]\d\d`), pattern(`\d[:.h]\d\d([^\d./]|$)`)
	fromLine         = pattern(`(?i)^\**(` + fromWords + `)\** ?[:：]`)
	fieldLine        = pattern(`(?i)^\**(` + fromWords + `|` + subjectWords + `|` + otherWords + `)\** ?[:：]`)
	mailClue         = pattern(`(?im)^.*@|\n\**(` + subjectWords + `)\** ?[:：]`)
	rule             = pattern(`^[-_]{2,}(.*[-_]{2})?$`)
	marker           = pattern(`(?i)^-{2,}.*(original (message|appointment)|forwarded|ursprüngliche|weitergeleitete|d'origine|transféré|mensa\pL+ original|reenviado|inoltrato|messaggio originale|oorspronkelijk|doorgestuurd|原始邮件|转发).*-{2}$|^(begin forwarded message|anfang der weitergeleiteten nachricht|début du message (réexpédié|transféré)|inicio del mensaje reenviado) ?:$`)
	signature        = pattern(`(?ims)^-- ?$.*|^(sent (from|with|via)|get \[?outlook|von meinem|gesendet (von|mit)|envoyé (de|depuis)|enviado (desde|do)|inviato da|(verzonden|verstuurd) vanaf|skickat från|sendt fra|wysłane z|отправлено с|发自我的|iphoneから)[^,\n]{0,40}([<(]http[^\n]*)?$`)
)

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
func wordLines(text, cutset string) (lines []string, starts []int) {
	at := 0
	for raw := range strings.Lines(text) {
		if line := strings.TrimSpace(strings.TrimLeft(raw, cutset)); line != "" {
			lines, starts = append(lines, line), append(starts, at)
		}
		at += len(raw)
	}
	starts = append(starts, at)
	starts[0] = 0
	return lines, starts
}

func markForeign(lines []string) []bool {
	foreign, toEnd := make([]bool, len(lines)), false
	for i := 0; i < len(lines); {
		n, certain := 0, false
		if !toEnd && lines[i][0] != '>' {
			n, certain = introduction(lines[i:])
		}
		quoted := i+n < len(lines) && lines[i+n][0] == '>'
		toEnd = toEnd || certain && !quoted
		if !toEnd && !quoted {
			n = 0
		}
		for end := i + max(n, 1); i < end; i++ {
			foreign[i] = toEnd || quoted
		}
	}
	return foreign
}

// introduction counts the first lines that a mail program wrote to introduce
// another mail. They are certain if they prove that even when no ">" follows.
func introduction(lines []string) (n int, certain bool) {
	switch first := lines[0]; {
	case len(first) > 400:
		return 0, false
	case marker().MatchString(first), isHeaderBlock(lines), rule().MatchString(first) && isHeaderBlock(lines[1:]):
		return 1, true
	case isAttribution(first):
		return 1, wrote().MatchString(first) && date().MatchString(first) && clock().MatchString(first)
	case len(lines) > 1 && strings.Contains(first+lines[1], "@") && isAttribution(first+" "+lines[1]) && clock().MatchString(first) && !date().MatchString(lines[1]):
		return 2, false
	}
	return 0, false
}

func isHeaderBlock(lines []string) bool {
	return len(lines) > 2 && fromLine().MatchString(lines[0]) && strings.ContainsAny(lines[1], ":：") && strings.ContainsAny(lines[2], ":：") &&
		mailClue().MatchString(strings.Join(lines[:min(len(lines), 5)], "\n"))
}

// isAttribution knows "On Monday, Ada wrote:" by its shape, so in any
// language, and leaves "Send this to ada@example.org:" to the writer.
func isAttribution(line string) bool {
	return (strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")) && (nameWrote().MatchString(line) ||
		date().MatchString(line) && (wrote().MatchString(line) || clock().MatchString(line) || strings.Contains(line, "@") && strings.Contains(line, "<")))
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
	if n := knownSuffix(history, words(strings.Join(known, "\n"))); n > 0 {
		return strings.TrimRight(text[:len(text)-len(tail)-n]+tail, "> \r\n")
	}
	return text
}

// knownSuffix returns the length of the run of known mails that ends history.
func knownSuffix(history, known string) (length int) {
	lines, starts := wordLines(history, "> \t")
	matched := false
	for i, line := range slices.Backward(lines) {
		introduces, _ := introduction(lines[i:])
		wrapped, _ := introduction(lines[max(i-1, 0) : i+1])
		switch needle := words(line); {
		case introduces > 0 && matched:
			length = len(history) - starts[i]
		case introduces > 0, wrapped == 2, needle == " ", fieldLine().MatchString(line):
		case len(lines)-i < 20_000 && strings.Contains(known, needle): // Each line costs a search.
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
	list := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return " " + strings.Join(append(list, ""), " ")
}
