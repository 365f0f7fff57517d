package message

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"iter"
	"net/url"
	"strings"

	"envoy/pkg/lazy"
)

var parameter = lazy.Regexp(`([\w-]+)(\*\d+)?(\*)?\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)

// parseParams reads a Content-Type or Content-Disposition. Unlike package mime
// it takes unquoted spaces, repeats, and RFC 2231 values in any charset.
func parseParams(value string) (kind string, params map[string]string) {
	end := strings.IndexAny(value+";", "; (")
	params, extended := map[string]string{}, map[string]string{}
	for _, m := range parameter().FindAllStringSubmatch(value[end:], 100) {
		name, text := strings.ToLower(m[1]), strings.ReplaceAll(m[4], `\"`, `"`)+strings.TrimSpace(m[5])
		if plain, err := url.PathUnescape(text); err == nil && m[3] != "" {
			text = plain
		}
		switch section, encoded := m[2], m[3] != ""; {
		case section == "" && !encoded:
			params[name] = cmp.Or(params[name], text)
		case section == "*0" && !encoded:
			extended[name] = "''" + text // no charset, no language
		default:
			extended[name] += text
		}
	}
	for name, text := range extended {
		if parts := strings.SplitN(text, "'", 3); len(parts) == 3 {
			text, _ = decode([]byte(parts[2]), parts[0])
		}
		params[name] = text
	}
	return strings.ToLower(value[:end]), params
}

// splitParts yields slices of a multipart body, which may lack its last boundary.
func splitParts(body []byte, boundary string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		delimiter, start, at := []byte("--"+boundary), -1, 0
		for line := range bytes.Lines(body) {
			rest, ok := bytes.CutPrefix(line, delimiter)
			rest = bytes.TrimSpace(rest)
			if ok && (len(rest) == 0 || string(rest) == "--") {
				content := bytes.TrimSuffix(bytes.TrimSuffix(body[max(start, 0):at], []byte("\n")), []byte("\r"))
				if start >= 0 && !yield(content) || len(rest) > 0 {
					return
				}
				start = at + len(line)
			}
			at += len(line)
		}
		yield(body[max(start, 0):])
	}
}

// decodeBase64 reads past stray characters, and past padding in the middle.
func decodeBase64(body []byte) []byte {
	data, err := base64.StdEncoding.AppendDecode(make([]byte, 0, len(body)*3/4), body)
	if err == nil {
		return data
	}
	data = data[:0]
	for run := range bytes.SplitSeq(body, []byte("=")) {
		data, _ = base64.RawStdEncoding.AppendDecode(data, bytes.Map(func(r rune) rune {
			if r == '+' || r >= '/' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' {
				return r
			}
			return -1
		}, run))
	}
	return data
}

// decodeQuoted reads quoted-printable. Unlike the standard reader it does not
// stop at a long line, a control character or a stray equals sign.
func decodeQuoted(body []byte) []byte {
	data := make([]byte, 0, len(body))
	for {
		plain, rest, found := bytes.Cut(body, []byte("="))
		data = append(data, plain...)
		if !found {
			return data
		}
		if end := bytes.TrimLeft(rest, " \t\r"); len(end) == 0 || end[0] == '\n' {
			body = end[min(1, len(end)):]
		} else if more, err := hex.AppendDecode(data, rest[:min(2, len(rest))]); err == nil {
			data, body = more, rest[2:]
		} else {
			data, body = append(data, '='), rest
		}
	}
}
