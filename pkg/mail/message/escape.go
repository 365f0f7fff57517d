package message

import (
	"fmt"
	"strings"
	"unicode"

	"envoy/pkg/lazy"
)

var (
	// The group is what only looks like Markdown: a_b, <a@b>, [tag], C:\x, 0 8 * * *.
	inlineSyntax = lazy.Regexp(`([\pL\pN]+(?:_+[\pL\pN]+)+|<[\w.+-]+@[a-zA-Z0-9.-]+>|\[[\pL\pN -]+\](?: |$)|` +
		`\\[a-zA-Z0-9]|(?: \*)+[ :)])|[\x60*_~|\[\]\\]|<[a-zA-Z/!?]|&#?[a-zA-Z0-9]+;`)
	blockSyntax = lazy.Regexp(`^(\d+)([.)](?: |$))|^((?:#+|[-+])(?: |$)|>|[-=:][-=: ]*$)`)
)

// Escape makes text inert on one line of Markdown. It escapes only what
// needs it, since the plain part of a mail shows the backslashes.
func Escape(text string) string {
	text = inlineSyntax().ReplaceAllStringFunc(oneLine(text), func(found string) string {
		if inlineSyntax().FindStringSubmatch(found)[1] != "" {
			return found
		}
		return `\` + found
	})
	return blockSyntax().ReplaceAllString(text, `$1\$2$3`)
}

// Visible spells out, as in ⟨U+202E⟩, each character that shows nothing or changes the direction
// of the text. One that is part of an emoji, or of a word's spelling in its script, stays.
func Visible(text string) string {
	var shown strings.Builder
	previous := ' '
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if isInvisible(r) && !isSpelling(previous, r) {
			fmt.Fprintf(&shown, "⟨U+%04X⟩", r)
			previous = ' '
			continue
		}
		shown.WriteRune(r)
		previous = r
	}
	return shown.String()
}

func isInvisible(r rune) bool {
	const ordinarySpaces, brailleBlank = " \t\n\u00a0\u202f\u3000", '\u2800'
	return r == brailleBlank || !strings.ContainsRune(ordinarySpaces, r) && unicode.In(r, unicode.Cc, unicode.Cf,
		unicode.Co, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// isSpelling reports whether the invisible r changes how the character before it looks.
func isSpelling(previous, r rune) bool {
	const emojiStyle, nonJoiner, joiner = '\ufe0f', '\u200c', '\u200d'
	joins := unicode.In(previous, unicode.Arabic, unicode.Devanagari, unicode.Bengali, unicode.Malayalam,
		unicode.Sinhala, unicode.Kannada, unicode.Telugu)
	switch r {
	case emojiStyle:
		return unicode.Is(unicode.So, previous)
	case joiner:
		return joins || previous == emojiStyle || previous > unicode.MaxLatin1 && unicode.IsSymbol(previous)
	}
	return r == nonJoiner && joins
}
