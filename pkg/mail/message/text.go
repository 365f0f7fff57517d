// Package message reads and writes mail. Reading forgives: a damaged mail
// yields what can be read. Writing is strict: text never becomes a header,
// markup or a request to a server.
//
// MIME is read by hand because package mime and go-message give up on faults
// that real mail has (a missing last boundary, a stray character in base64, a
// file name without quotes), while enmime guesses at charsets and holds each
// attachment several times over. It is written by hand because Envoy sends
// only a few fixed shapes of mail, and must control every byte of their headers.
package message

import (
	"strings"
	"unicode"
)

// oneLine collapses white space, and drops what could break or reorder a line.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool {
		return unicode.IsControl(r) || r == ' ' || r == '\ufeff' ||
			r > unicode.MaxASCII && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}), " ")
}

// separatesWords reports whether r is neither a letter nor a digit.
func separatesWords(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }

// listed reports whether name is one of the words of list, which spaces separate.
func listed(name, list string) bool {
	if !strings.Contains(list, name) {
		return false
	}
	for word := range strings.SplitSeq(list, " ") {
		if word == name {
			return true
		}
	}
	return false
}
