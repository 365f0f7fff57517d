package message

import (
	"slices"
	"strings"

	"envoy/pkg/lazy"
)

// A mail program introduces another mail with its sender's address and its date,
// and that shape is the same in every language. Words are looked at only where
// the address or the date is missing, as it is within a company's Outlook.
const (
	wroteWords = `(?i:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|kirjoitti|` +
		`napisał|napsal|пишет|писал|写道|寫道|書きました)`
	fromWords    = `from|von|de|da|van|från|fra|od|от|lähettäjä|kimden|发件人|寄件者|差出人|보낸 사람`
	subjectWords = `subject|betreff|objet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|předmět|тема|aihe|` +
		`konu|主题|主旨|件名|제목`
)

var (
	date         = lazy.Regexp(`(^|\D)(19|20|25)\d\d(\D|$)|\d[./-]\d\d?[./-]\d\d`)
	clock        = lazy.Regexp(`\d[:.h]\d\d([^\d./]|$)|\d:\d\d`)
	bracketed    = lazy.Regexp(`[<\[(] ?(mailto:)?[^\s<>@]+@[^\s<>@]+`)
	field        = lazy.Regexp(`^[*|\s]*\pL[\pL\pM .-]{0,24}[*\s\x{a0}]*(：|:([^/]|$))`)
	rule         = lazy.Regexp(`^[-_=—─]{2,}(.*[-_=—─]{2})?$`)
	inlineHeader = lazy.Regexp(`-{3} ?\pL[^-]{2,60}-{3,}.*[:：].*@`)
	ruleWithText = lazy.Regexp(`^-{4,} ?\pL`)

	wrote       = lazy.Regexp(wroteWords)
	nameWrote   = lazy.Regexp(`^((\p{Lu}\S*|\S+@\S+) ){1,4}` + wroteWords + `\S* ?[:：]$`)
	fromLine    = lazy.Regexp(`(?i)^[*|\s]*(` + fromWords + `)[*\s\x{a0}]*[:：]`)
	subjectLine = lazy.Regexp(`(?i)^[*|\s]*(` + subjectWords + `)[*\s\x{a0}]*[:：]`)
	marker      = lazy.Regexp(`(?i)^-{2,}.*(original (message|appointment)|forwarded).*-{2}$` +
		`|^begin forwarded message:$`)
)

// introduction counts the first lines that a mail program wrote to introduce
// another mail. certain says that what follows is that mail even if it is not quoted with ">".
func introduction(lines []line) (n int, certain bool) {
	first := lines[0].text
	switch {
	case isInlineHeader(first), isHeaderBlock(lines, false):
		return 1, true
	case len(first) > 400:
		return 0, false
	case marker().MatchString(first), rule().MatchString(first) && isHeaderBlock(lines[1:], true),
		ruleWithText().MatchString(first) && (hasAddress(first) || isTimestamp(first) || isWrappedRule(lines)):
		return 1, true
	case isAttribution(first):
		return 1, namesMail(first)
	case isUnlabelledHeader(lines):
		return 1, true
	case len(lines) < 2 || lines[1].afterBlank || len(lines[1].text) > 400 || date().MatchString(lines[1].text):
		return 0, false
	}
	wrapped := first + " " + lines[1].text
	if isAttribution(wrapped) && hasAddress(wrapped) && clock().MatchString(first) {
		return 2, namesMail(wrapped)
	}
	return 0, false
}

func hasAddress(text string) bool { return strings.Contains(text, "@") }

func isTimestamp(text string) bool {
	return strings.ContainsAny(text, "0123456789") && date().MatchString(text) && clock().MatchString(text)
}

func isField(text string) bool { return strings.ContainsAny(text, ":：") && field().MatchString(text) }

// isWrappedRule knows a line such as "--- Forwarded by Ada on 04/01/2027 09:00 ---" that was cut in two.
func isWrappedRule(lines []line) bool {
	return len(lines) > 1 && strings.HasSuffix(lines[1].text, "---") && isTimestamp(lines[0].text+" "+lines[1].text)
}

// isInlineHeader knows a whole header that was run into one line, as Yahoo does it.
func isInlineHeader(text string) bool {
	return strings.Contains(text, "---") && inlineHeader().MatchString(text)
}

// isHeaderBlock reports whether lines begin with the fields of a mail's header,
// and not with a list such as "From: Leeds", "To: York", "Date: 4 March".
func isHeaderBlock(lines []line, underRule bool) bool {
	fields := leadingFields(lines)
	if len(fields) < 2 {
		return false
	}
	sender, isDated := fields[0], slices.ContainsFunc(fields, isTimestamp)
	dateIsSecond := len(fields) >= 4 && isTimestamp(fields[1])
	switch {
	case hasAddress(sender) && bracketed().MatchString(sender):
		return isDated || underRule || fromLine().MatchString(sender) ||
			len(fields) >= 4 && slices.ContainsFunc(fields, date().MatchString)
	case hasAddress(sender) && isDated && len(fields) >= 3,
		underRule && (dateIsSecond || isDated && slices.ContainsFunc(fields[:min(len(fields), 3)], hasAddress)),
		dateIsSecond && hasAddress(fields[2]) && hasAddress(fields[3]),
		dateIsSecond && strings.HasPrefix(sender, "**") && strings.HasPrefix(fields[3], "**"):
		return true
	}
	return len(fields) >= 3 && fromLine().MatchString(sender) &&
		(hasAddress(sender) || slices.ContainsFunc(fields, subjectLine().MatchString))
}

// isUnlabelledHeader knows the header of Lotus Notes: a sender and a date with
// no labels, perhaps an address to reply to, and then the other fields.
func isUnlabelledHeader(lines []line) bool {
	if len(lines) < 5 || len(lines[0].text) > 120 {
		return false
	}
	rest := lines[1:]
	if !isTimestamp(lines[0].text) {
		if rest[0].afterBlank || len(rest[0].text) > 25 || !isTimestamp(rest[0].text) {
			return false
		}
		rest = rest[1:]
	}
	if !isField(rest[0].text) && hasAddress(rest[0].text) {
		rest = rest[1:]
	}
	fields := leadingFields(rest)
	return len(fields) >= 3 && hasAddress(fields[0]+fields[1]) && !isHeaderBlock(rest, false)
}

// leadingFields returns the lines of the form "Label: value" with which lines
// begin, each joined with the line that it was wrapped onto.
func leadingFields(lines []line) (fields []string) {
	// A line that stands apart from the fields below it is the writer's own.
	if len(lines) < 2 || !isField(lines[0].text) || len(lines) > 2 && lines[1].afterBlank && !lines[2].afterBlank {
		return nil
	}
	for _, l := range lines[:min(len(lines), 16)] {
		switch text := l.text[:min(len(l.text), 400)]; {
		case isField(text):
			fields = append(fields, text)
		case l.afterBlank || len(fields) == 0:
			return fields
		case strings.HasPrefix(text, "|---"): // The fields are the rows of a table.
		case len(fields) == 1 && !hasAddress(text) && !strings.Contains(fields[0], "<"):
			return nil
		default:
			fields[len(fields)-1] += text
		}
	}
	return fields
}

// isAttribution knows "On Monday, Ada wrote:" by its shape, so in any
// language, and leaves "Send this to ada@example.org:" to the writer.
func isAttribution(text string) bool {
	if !strings.HasSuffix(text, ":") && !strings.HasSuffix(text, "：") {
		return false
	}
	return nameWrote().MatchString(text) || date().MatchString(text) &&
		(wrote().MatchString(text) || clock().MatchString(text) || bracketed().MatchString(text))
}

// namesMail reports whether an attribution is too exact to be a person's own sentence.
func namesMail(attribution string) bool {
	hasSender, saysWrote := bracketed().MatchString(attribution), wrote().MatchString(attribution)
	return isTimestamp(attribution) && (hasSender || saysWrote) || hasSender && saysWrote
}
