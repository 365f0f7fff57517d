// Package message reads and writes mail. Reading forgives: a damaged mail
// yields what can be read. Writing is strict: text never becomes a header,
// markup or a request to a server.
package message

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
)

// DecodeText turns data into UTF-8, honouring a byte order mark and the
// charset of contentType, which may be "".
func DecodeText(data []byte, contentType string) string {
	enc, name, _ := charset.DetermineEncoding(data, contentType)
	// The library gives this answer for any text whose first kilobyte is ASCII.
	if name == "windows-1252" && utf8.Valid(data) {
		enc = encoding.Nop
	}
	text, _ := enc.NewDecoder().Bytes(data) // Decoders replace what they cannot read.
	return strings.TrimPrefix(strings.ToValidUTF8(string(text), "\ufffd"), "\ufeff")
}

// oneLine collapses white space, and drops what could break or reorder a line.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool {
		return unicode.IsControl(r) || r == ' ' || r > unicode.MaxASCII && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}), " ")
}

// pattern compiles expr on first use, which keeps the program's start quick.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
