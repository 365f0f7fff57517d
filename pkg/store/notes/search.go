package notes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxTerms    = 16
	maxQuery    = 4000      // characters
	snippetSize = 120       // characters
	shortNote   = 400       // bytes of text; such a note is its own snippet, which saves reading it
	longNote    = 256 << 10 // bytes of file; such a note is not parsed for a snippet
	commonWords = ` a about all also am an and any are as at be been but by can could d dear did do does for from fw fwd get
		had has have he hello her hi him his how i if in into is it its just let ll m me my no not of on or our out please re
		regards s she should so some t than thank thanks that the their them then there these they this to up us ve was we
		were what when where which who why will with would you your `
)

// Query asks for notes that hold any of Words, which may be any text.
type Query struct {
	Words         string
	Prefix        string // only keys that start with it, such as "public/"
	Offset, Limit int    // Limit defaults to 10
}

// Hit is a note that matched. Snippet is one line from around the match.
type Hit struct {
	Key     string `json:"key"`
	Title   string `json:"title"`
	Snippet string `json:"snippet"`
}

// Search returns a page of hits, best first, and whether more follow. It sees
// hand edits made before the Store's first search, and all the Store's writes.
func (s *Store) Search(ctx context.Context, q Query) (hits []Hit, more bool, err error) {
	q.Prefix, q.Limit = norm.NFC.String(q.Prefix), cmp.Or(min(max(q.Limit, 0), 1<<30), 10)
	words := sync.OnceValue(func() []string { return terms(q.Words) })
	err = s.withRoot(func(root *os.Root) error {
		keys, err := s.index.find(ctx, root, q, words)
		more = len(keys) > q.Limit
		for _, key := range keys[:min(len(keys), q.Limit)] {
			if info, err := root.Stat(fileOf(root, key)); err == nil && info.Size() > longNote {
				hits = append(hits, Hit{Key: key, Snippet: "… (a long note)"})
			} else if n, err := readNote(root, key); err == nil {
				hits = append(hits, Hit{key, n.Title, snippet(n.Markdown(), words())})
			}
		}
		return err
	})
	if unlessMissing(err) != nil {
		return nil, false, fmt.Errorf("search notes: %w", err)
	}
	return hits, more, nil
}

// unspaced reports whether r is of a script that does not set words apart.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// fold evens out case and width, and makes a word of each unspaced character.
func fold(s string) string {
	var out strings.Builder
	for _, r := range cases.Fold().String(norm.NFKC.String(s)) {
		if unspaced(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// terms returns the first useful words of text, or its common ones if it has
// no others. They hold no quote. Unspaced text gives its pairs of characters.
func terms(text string) []string {
	var useful, common []string
	stop := strings.Fields(commonWords)
	for _, run := range strings.FieldsFunc(fmt.Sprintf("%.*s", maxQuery, text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		words := strings.Fields(fold(run))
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

// snippet cuts text around the first of words that it holds. Five letters
// stand in for a word's stem.
func snippet(text string, words []string) string {
	text = strings.Join(strings.Fields(norm.NFC.String(text)), " ")
	if len(text) <= shortNote {
		return text
	}
	plain, start := strings.Map(baseLetter, text), 0
	for _, word := range words {
		if before, _, ok := strings.Cut(plain, fmt.Sprintf("%.5s", strings.Map(baseLetter, strings.ReplaceAll(word, " ", "")))); ok {
			start = utf8.RuneCountInString(before)
			break
		}
	}
	runes := []rune(text)
	start = max(min(start-snippetSize/4, len(runes)-snippetSize), 0)
	if start > 0 {
		runes = append([]rune("…"), runes[start:]...)
	}
	if len(runes) > snippetSize+1 {
		return string(runes[:snippetSize]) + "…"
	}
	return string(runes)
}

func baseLetter(r rune) rune {
	if r >= utf8.RuneSelf && !unspaced(r) {
		r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
	}
	return unicode.ToLower(r)
}
