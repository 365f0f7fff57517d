// Package words turns text in any script into the words of a full-text search.
// Notes and mail share it, so that both are found by the same words.
package words

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Tokenizer is the option of an FTS5 table that holds text from Fold.
const Tokenizer = `tokenize='porter unicode61 remove_diacritics 2'`

const (
	maxTerms    = 16
	maxQuery    = 4000 // characters
	commonWords = `a about all also am an and any are as at be been but by can could d dear did do does for from fw
		fwd get had has have he hello her hi him his how i if in into is it its just let ll m me my no not of on or our
		out please re regards s she should so some t than thank thanks that the their them then there these they this
		to up us ve was we were what when where which who why will with would you your`
)

// unspaced reports whether r is of a script that does not set words apart.
func unspaced(r rune) bool {
	return r >= 0xe00 &&
		(r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func separates(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }

// Fold evens out case and width, and makes a word of each unspaced character.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	var out strings.Builder
	for _, r := range cases.Fold().String(norm.NFKC.String(text)) {
		if unspaced(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Split returns the runs of letters and digits in text, as they are written.
func Split(text string) []string { return strings.FieldsFunc(text, separates) }

// Terms returns the first useful words of text, or its common ones if it has
// no others. They hold no quote. Unspaced text gives its pairs of characters.
func Terms(text string) []string {
	var useful, common []string
	stop := strings.Fields(commonWords)
	for _, run := range Split(fmt.Sprintf("%.*s", maxQuery, text)) {
		words := strings.Fields(Fold(run))
		single := func(i int) bool { return i >= 0 && i < len(words) && strings.ContainsFunc(words[i], unspaced) }
		for i, word := range words {
			if single(i) && single(i+1) {
				word += " " + words[i+1]
			} else if single(i) && single(i-1) {
				continue
			}
			if slices.Contains(stop, word) {
				common = append(common, word)
			} else if len(useful) < maxTerms && !slices.Contains(useful, word) {
				useful = append(useful, word)
			}
		}
	}
	if useful == nil {
		return common[:min(len(common), maxTerms)]
	}
	return useful
}

// Any returns the FTS5 query for text that holds any of terms.
func Any(terms []string) string { return `"` + strings.Join(terms, `" OR "`) + `"` }

// All returns the FTS5 query for text that holds every word and every "quoted
// phrase" of typed, or "" if it has none. What is typed without a space, such
// as an address or INV-2041, is a phrase too.
func All(typed string) string {
	var phrases []string
	quotes := strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`, "「", `"`, "」", `"`)
	for i, part := range strings.Split(quotes.Replace(typed), `"`) {
		pieces := []string{part}
		if i%2 == 0 {
			pieces = strings.FieldsFunc(part, func(r rune) bool {
				return unicode.IsSpace(r) || strings.ContainsRune("、，。", r)
			})
		}
		for _, piece := range pieces {
			if words := Split(Fold(piece)); len(words) > 0 {
				phrases = append(phrases, `"`+strings.Join(words, " ")+`"`)
			}
		}
	}
	return strings.Join(phrases, " ")
}
