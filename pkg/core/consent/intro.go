package consent

import (
	"slices"
	"strings"

	"envoy/pkg/lazy"
)

const (
	wroteWords = `(?i:wrote|writes|schrieb|geschrieben|a écrit|escribió|escreveu|ha scritto|schreef|skrev|` +
		`kirjoitti|napisał|napsal|пишет|писал|写道|寫道|書きました|작성)`
	openingWords = `(?:On|Am|Le|El|Em|Op|Il|Den)`

	longestIntroduction = 400 // in bytes
)

var (
	wrote   = lazy.Regexp(wroteWords)
	undated = lazy.Regexp(`^(` + openingWords + ` \S+, )?` + wroteWords + `\S*$`)
	glued   = lazy.Regexp(`^\D*\pL\PL*` + openingWords + ` `)
	date    = lazy.Regexp(`(^|\D)(19|20|25)\d\d(\D|$)|\d[./-]\d\d?[./-]\d\d`)
	// Only the shape of a date matters, so digits of other scripts need not keep their values.
	arabicYear  = lazy.Regexp(`[٢۲][٠۰]\p{Nd}{2}`)
	otherDigits = lazy.Regexp(`[^\P{Nd}0-9]`)
	clock       = lazy.Regexp(`\d[:.h]\d\d([^\d./]|$)`)
	// The groups are the text before the first digit and after the last.
	aroundDigits = lazy.Regexp(`^(\D*)\d(?:.*\d)?(\D*)$`)
	timeEnd      = lazy.Regexp(`(?i)\d\W*([ap]\W*m|uhr|[a-z]{1,3}t|utc)?\W*$`)
	introEnd     = lazy.Regexp(`([:：]|--)$`)
	field        = lazy.Regexp(`^\**(\pL[\pL\pM-]*(?: \pL+)?)\**[ \x{a0}]?[:：](.*)`)
	subjectTags  = lazy.Regexp(`(?i)^[\s*]*((re|aw|sv)\s?:\s*|\[?ext\pL*[\]:]\s*)*`)
	zoneName     = lazy.Regexp(`\(UTC[+\-\d:]*\)([ ,&()]+\p{Lu}\pL+)*\)?$`)
	zoneOffset   = lazy.Regexp(` [+-]\d{4}( \(\w+\))?$`)
	// These are programs' words that would pass for the owner's: a long opening, or a no of another language.
	stockWords   = lazy.Regexp(`(?i)^(Wiadomość napisana przez|Missatge de|Zitat von|El El) |\bno dia\b|^ne \d`)
	originalRule = lazy.Regexp(`(?i)^-{2,} ?(\pL+ )?(d['’])?(origin|ursprüng|oorspronk|ursprung|opprinn|oprind|` +
		`alkuper|původn|исходн|原始|元の|원본|replied)\pL*([ -]\pL+)? ?-{2,}$`)
)

// introduction counts the first lines that a mail program wrote to introduce the quote.
func (c *comparison) introduction(lines []line) int {
	first := lines[0].text
	switch {
	case len(first) > longestIntroduction:
		return 0
	case originalRule().MatchString(first):
		return 1
	case c.inHeader || c.opensHeader(lines):
		c.inHeader = field().MatchString(first) || strings.HasSuffix(c.subject, lines[0].key)
		if c.inHeader && c.isExpectedField(first, len(lines) == 1 || lines[1].afterBlank) {
			return 1
		}
	}
	joined := first
	for n := 1; len(joined) <= longestIntroduction; n++ {
		if isAttribution(joined, c.known) {
			return n
		}
		if n == min(len(lines), 3) || !isWrapped(lines[n-1], lines[n]) || isDatedAttribution(lines[n].text, c.known) {
			break
		}
		joined += " " + lines[n].text
	}
	return 0
}

// isWrapped reports whether a mail program may have broken one long line into these two.
func isWrapped(first, second line) bool {
	word, _, _ := strings.Cut(second.text, " ")
	endsInMidst := strings.HasSuffix(first.text, "<") || zoneOffset().MatchString(first.text)
	return !second.afterBlank && (len(first.text)+len(word) > 60 || endsInMidst)
}

func isDatedAttribution(text string, known names) bool {
	return date().MatchString(text) && isAttribution(text, known)
}

// isAttribution knows "On Monday, Envoy wrote:" by its shape, so in any language.
func isAttribution(text string, known names) bool {
	text = otherDigits().ReplaceAllString(arabicYear().ReplaceAllString(text, "2000"), "0")
	rest, hasName, hasAddress := known.remove(stockWords().ReplaceAllString(text, ""))
	if !introEnd().MatchString(text) || objects(rest) || glued().MatchString(rest) {
		return false
	}
	if !date().MatchString(rest) && !clock().MatchString(rest) {
		return (hasName || hasAddress) && undated().MatchString(rest) ||
			hasAddress && strings.Contains(text, "<") && len(strings.Fields(rest)) <= 1
	}
	// "Envoy, send it on 5.1.2027 at 10:00:" has a name and a time too, but begins with the name.
	_, addressed, _ := known.remove(strings.Fields(text)[0])
	isProgram := wrote().MatchString(rest) || date().MatchString(rest) && (hasAddress || hasName && !addressed)
	return isProgram && isTime(rest, 6)
}

// isTime reports whether text is a date or a time, with at most so many words after its last digit.
func isTime(text string, wordsAfter int) bool {
	around := aroundDigits().FindStringSubmatch(text)
	return around != nil && len(strings.Fields(around[1])) <= 3 && len(strings.Fields(around[2])) <= wordsAfter &&
		len(strings.Fields(text)) <= 16
}

// opensHeader reports whether lines begin with a block of fields, as Outlook writes above a quote.
func (c *comparison) opensHeader(lines []line) bool {
	if len(lines) < 3 || slices.ContainsFunc(lines[:3], func(l line) bool { return !field().MatchString(l.text) }) {
		return false
	}
	return slices.ContainsFunc(lines[:3], func(l line) bool {
		_, hasName, hasAddress := c.known.remove(l.text)
		return hasName || hasAddress
	})
}

// isExpectedField reports whether a line of a header block holds only names, a time or the subject.
// A line that is no field is the end of a wrapped subject.
func (c *comparison) isExpectedField(text string, isLast bool) bool {
	value := text
	if found := field().FindStringSubmatch(text); found != nil {
		if value = found[2]; objects(found[1]) {
			return false
		}
	}
	if rest, _, _ := c.known.remove(value); rest == "" {
		return true
	}
	when := zoneName().ReplaceAllString(value, "")
	if date().MatchString(when) && clock().MatchString(when) && isTime(when, 2) {
		return !objects(value) && timeEnd().MatchString(when)
	}
	value = subjectTags().ReplaceAllString(value, "")
	answer, _ := answerOf(value, c.known)
	// The subject comes last, and may be one that the question names.
	isNamed := isLast && !strings.Contains(value, "@") && c.search(key(value)) >= 0
	return answer == Correction && (strings.Contains(c.subject, key(value)) || isNamed)
}
