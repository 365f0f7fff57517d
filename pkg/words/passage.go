package words

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Passage cuts from text, as one line, the size characters that hold the most
// of terms. An ellipsis marks each end that was cut. It cuts at a space if one
// is near, since half a date or half an address reads as another.
func Passage(text string, terms []string, size int) string {
	runes := []rune(strings.Join(strings.Fields(norm.NFC.String(text)), " "))
	start := max(min(densest(runes, terms, size*3/4)-size/4, len(runes)-size), 0)
	end, before, after := min(start+size, len(runes)), "", ""
	if end < len(runes) {
		tail := slices.Clone(runes[end-size/5 : end+1])
		slices.Reverse(tail)
		end, after = end-max(slices.Index(tail, ' '), 0), "…"
	}
	if start > 0 {
		start, before = start+max(slices.Index(runes[start-1:start+size/5], ' '), 0), "…"
	}
	return before + string(runes[start:end]) + after
}

// densest returns where the first stretch of width characters begins that has
// the most different terms. Five letters stand in for a word's stem.
func densest(text []rune, terms []string, width int) (start int) {
	stems := make([]string, len(terms))
	for i, term := range terms {
		if len(term) > 3 {
			term = strings.TrimSuffix(term, "s")
		}
		stems[i] = fmt.Sprintf("%.5s", strings.Map(baseLetter, strings.ReplaceAll(term, " ", "")))
	}
	plain, latest := strings.Map(baseLetter, string(text)), map[string]int{}
	at, most := -1, 0
	for offset, r := range plain {
		at++
		if at > 0 && !separates(text[at-1]) && !unspaced(r) && !unspaced(text[at-1]) {
			continue
		}
		for _, stem := range stems {
			if !strings.HasPrefix(plain[offset:], stem) {
				continue
			}
			latest[stem] = at
			first, count := at, 0
			for _, seen := range latest {
				if at-seen < width {
					first, count = min(first, seen), count+1
				}
			}
			if count > most {
				start, most = first, count
			}
		}
	}
	return start
}

func baseLetter(r rune) rune {
	if r >= utf8.RuneSelf && !unspaced(r) {
		r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
	}
	return unicode.ToLower(r)
}
