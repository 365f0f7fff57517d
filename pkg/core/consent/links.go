package consent

import (
	"net/url"
	"strings"

	"envoy/pkg/lazy"
)

const (
	lineBreak  = `\n[> ]*`
	targetPart = `[^\s<>()\[\]]+`
)

var (
	// A target in brackets may be wrapped anywhere. A mailto link may also stand bare, and a host alone.
	linkTarget = lazy.Regexp(`[<(\[] ?(?:` + lineBreak + `)?(?:https?|mailto|tel|cid|x-apple-data-detectors):` +
		targetPart + `(?: ?` + lineBreak + targetPart + `)* ?[>)\]]` +
		`|mailto:` + targetPart + `|\([a-z0-9-]+(?:\.[a-z0-9-]+)+\)`)
	markdownTarget = lazy.Regexp(`\]\(((?:https?://([^\s/?#()]+)|mailto:)[^\s()]*)\)`)
	safeLink       = lazy.Regexp(`https://[\w.]+\.safelinks\.protection\.outlook\.com/[^\s<>()\[\]]*`)
	// Mail programs make these of a phone number, a picture, a date or a street in the text.
	detectedLink = lazy.Regexp(`^.(tel:|cid:|x-apple-data-detectors:|https://www\.google\.com/maps/search/)`)
	scheme       = lazy.Regexp(`^(https?|mailto)`)
	// This is the key of a link to answer with. Wrapping may have hidden its secret from redaction.
	answerLink = lazy.Regexp(`^mailto.*subject.*body(yes|no|always)$`)
	// Apple Mail writes <plan.pdf> for each file of the mail that it quotes.
	fileMark = lazy.Regexp(`<[^<>\n]+>`)
	// Exchange puts these warnings above a mail from outside, and the reply quotes them.
	warning = lazy.Regexp(strings.ReplaceAll(`You don.t often get email from \S+ Learn why this is important`+
		`( at)?[\s>]*([<(]?https://aka\.ms/\w+[>)]?)?|CAUTION:\** This email originated from outside (of )?the `+
		`organi[sz]ation\.( Do not click links or open attachments unless you recogni[sz]e the sender and know the `+
		`content is safe\.)?`, " ", `[\s>\[]+`))
	attachedFile = lazy.Regexp(`(?m)^Attached: (.+) \(`)
)

// linkTargets returns the keys of the targets of the question's links, and of their hosts.
func linkTargets(question string) map[string]bool {
	targets := map[string]bool{}
	for _, found := range markdownTarget().FindAllStringSubmatch(question, -1) {
		targets[targetKey(found[1])], targets[targetKey(found[2])] = true, true
	}
	return targets
}

func targetKey(target string) string {
	if plain, err := url.PathUnescape(target); err == nil {
		target = plain
	}
	return scheme().ReplaceAllString(key(target), "")
}

// dropLinkTargets removes the targets that one mail program shows and another does not: those
// of the question's own links, and those that only repeat the text before them.
func dropLinkTargets(text string, targets map[string]bool) string {
	text = safeLink().ReplaceAllStringFunc(strings.ReplaceAll(text, "\r\n", "\n"), func(link string) string {
		if wrapper, err := url.Parse(link); err == nil && wrapper.Query().Has("url") {
			return wrapper.Query().Get("url")
		}
		return link
	})
	var kept strings.Builder
	done := 0
	for _, at := range linkTarget().FindAllStringIndex(text, -1) {
		target, before := text[at[0]:at[1]], text[done:at[0]]
		kept.WriteString(before)
		k := targetKey(target)
		byProgram := detectedLink().MatchString(target) || answerLink().MatchString(key(target))
		repeatsText := strings.HasSuffix(targetKey(before[max(0, len(before)-2*len(target)):]), k)
		if !targets[k] && !byProgram && !repeatsText {
			kept.WriteString(target)
		}
		done = at[1]
	}
	return kept.String() + text[done:]
}

// dropInsertions removes what programs put into a quote: warnings, and marks for the question's files.
func dropInsertions(reply, question string) string {
	if !warning().MatchString(question) {
		reply = warning().ReplaceAllString(reply, "")
	}
	marks := map[string]bool{}
	for _, found := range attachedFile().FindAllStringSubmatch(question, -1) {
		marks["<"+found[1]+">"] = true
	}
	forwards := strings.Contains(question, "\nForwards, ")
	return fileMark().ReplaceAllStringFunc(reply, func(mark string) string {
		if marks[mark] || forwards && strings.HasSuffix(mark, ".eml>") {
			return ""
		}
		return mark
	})
}
