package rule

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"envoy/pkg/core/policy"
	"envoy/pkg/mail/message"
)

// Sees reports whether rules may see a mail: one that is no request, is not
// Envoy's own, and is no automatic reply to Envoy.
func Sees(rules policy.Rules, h message.Header) bool {
	origin := rules.OriginOf(h)
	outOfOffice := rules.IsOwner(h.From.Addr) && strings.Contains(h.Get("Auto-Submitted"), "auto-replied")
	answersEnvoy := outOfOffice || h.Automatic && slices.ContainsFunc(h.References, policy.IsEnvoysID)
	return (origin == policy.Foreign || origin == policy.FromGuest) && !rules.Composed(h) && !answersEnvoy
}

// ByHeader returns those of the rules that a header fits. Their Text and About are left to check.
func ByHeader(rules []Rule, h message.Header) (fitting []Rule) {
	subject, recipients := words(h.Subject), slices.Concat(h.To, h.Cc)
	list := h.Get("List-Id") != "" || h.Get("List-Unsubscribe") != ""
	for _, r := range rules {
		to := func(a message.Address) bool { return fits(r.When.To, a.Addr) }
		peopleFit := fits(r.When.From, h.From.Addr) && (r.When.To == "" || slices.ContainsFunc(recipients, to))
		if peopleFit && (r.When.List == nil || *r.When.List == list) && holdsAll(subject, r.subject) {
			fitting = append(fitting, r)
		}
	}
	return fitting
}

// ByText returns those of the rules whose Text is in a mail's subject or text.
func ByText(rules []Rule, subject, text string) []Rule {
	all := words(subject + "\n" + text)
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !holdsAll(all, r.text) })
}

// fits matches an address, in which a slash is a character like any other.
func fits(glob, address string) bool {
	ok, _ := path.Match(strings.ReplaceAll(glob, "/", " "), strings.ReplaceAll(address, "/", " "))
	return ok || glob == ""
}

// holdsAll reports whether text, which words made, has each term, with or without a final s.
func holdsAll(text string, terms []string) bool {
	has := func(term string) bool { return strings.Contains(text, " "+term+" ") }
	return !slices.ContainsFunc(terms, func(term string) bool {
		singular, isPlural := strings.CutSuffix(term, "s")
		isPlural = isPlural && len(term) > len("news") // which is not the plural of "new"
		return !has(term) && !has(term+"s") && (!isPlural || !has(singular))
	})
}

// terms splits a condition into the words and "quoted phrases" that a mail must have.
func terms(condition string) (all []string) {
	for i, part := range strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(condition), `"`) {
		pieces := []string{part}
		if i%2 == 0 {
			pieces = strings.Fields(part)
		}
		for _, piece := range pieces {
			if term := strings.TrimSpace(words(piece)); term != "" {
				all = append(all, term)
			}
		}
	}
	return all
}

// words returns text without case or punctuation, with one space around each
// word. In a script that has no spaces, each character counts as a word.
func words(text string) string {
	var spaced strings.Builder
	for _, r := range cases.Fold().String(norm.NFKC.String(text)) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			spaced.WriteRune(r)
		case !unicode.Is(unicode.Cf, r): // a soft hyphen does not end a word
			spaced.WriteByte(' ')
		}
	}
	return " " + strings.Join(strings.Fields(spaced.String()), " ") + " "
}
