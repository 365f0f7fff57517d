package message

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"envoy/pkg/lazy"
)

const (
	guessedEncoding = "The text is not UTF-8 and does not name its encoding. " +
		"It was read as Windows-1252, which is a guess, so letters may be wrong."
	unknownEncoding = "The text names an encoding that Envoy does not know, so letters may be wrong."
	wrongEncoding   = "The text has bytes that do not fit its encoding, so letters may be wrong or missing."
)

// Decode turns data into UTF-8, honouring a byte order mark and the charset of
// contentType, which may be "". If the text may be wrong, doubt is a sentence
// that says why.
func Decode(data []byte, contentType string) (text, doubt string) {
	_, params := parseParams(contentType)
	return decode(data, params["charset"])
}

// DecodeText is Decode for a caller that has nobody to tell of a doubt.
func DecodeText(data []byte, contentType string) string {
	text, _ := Decode(data, contentType)
	return text
}

func decode(data []byte, label string) (text, doubt string) {
	label = standardLabel(label)
	enc, name, certain := charset.DetermineEncoding(data, "text/plain; charset="+label)
	// The library gives this answer for any text whose first kilobyte is ASCII.
	if name == "windows-1252" && utf8.Valid(data) {
		enc = encoding.Nop
	}
	decoded, _ := enc.NewDecoder().Bytes(data) // Decoders replace what they cannot read.
	text = strings.TrimPrefix(strings.ToValidUTF8(string(decoded), "\ufffd"), "\ufeff")
	switch {
	case !certain && label != "", name == "replacement":
		doubt = unknownEncoding
	case !certain && name == "windows-1252" && enc != encoding.Nop:
		doubt = guessedEncoding
	case strings.Count(text, "\ufffd") > bytes.Count(data, []byte("\ufffd")), strings.Contains(text, "\x00"):
		doubt = wrongEncoding
	}
	return text, doubt
}

// standardLabel gives the library's name for a charset that mail programs call otherwise.
func standardLabel(label string) string {
	label, _, _ = strings.Cut(strings.ToLower(strings.Trim(label, `'" `)), " ")
	switch strings.TrimLeft(label, "cpmswindox-") { // what is left of cp932, ms932, windows-932 and the like
	case "932":
		return "shift_jis"
	case "936":
		return "gbk"
	case "949":
		return "euc-kr"
	case "950":
		return "big5"
	case "874":
		return "windows-874"
	case "65001":
		return "utf-8"
	case "us-ascii", "ascii", "ansi_x3.4-1968": // These say nothing of the bytes above 127.
		return ""
	}
	return label
}

var encodedWord = lazy.Regexp(`=\?([^?*\s]+)(?:\*[^?\s]*)?\?([bBqQ])\?([^?]*)\?=`)

// decodeHeader reads header text: RFC 2047 words, and raw bytes, which are
// UTF-8 (RFC 6532) or else in the body's charset. Adjacent words in one charset
// are decoded together, because some programs cut a character in two.
func decodeHeader(value, bodyLabel string) (text, doubt string) {
	if !utf8.ValidString(value) || strings.Contains(value, "\x1b$") {
		value, doubt = decode([]byte(value), bodyLabel)
	}
	var out strings.Builder
	var joined []byte
	label, end := "", 0
	flush := func() {
		text, problem := decode(joined, label)
		out.WriteString(text)
		joined, doubt = joined[:0], cmp.Or(doubt, problem)
	}
	for _, at := range encodedWord().FindAllStringSubmatchIndex(value, -1) {
		between, wordLabel, data := value[end:at[0]], value[at[2]:at[3]], value[at[6]:at[7]]
		if strings.TrimSpace(between) != "" {
			flush()
			out.WriteString(between)
		} else if !strings.EqualFold(wordLabel, label) {
			flush()
		}
		if strings.EqualFold(value[at[4]:at[5]], "b") {
			joined = append(joined, decodeBase64([]byte(data))...)
		} else {
			joined = append(joined, decodeQuoted([]byte(strings.ReplaceAll(data, "_", " ")))...)
		}
		label, end = wordLabel, at[1]
	}
	if end > 0 {
		flush()
	}
	return oneLine(out.String() + value[end:]), doubt
}
