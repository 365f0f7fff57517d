package message

import (
	"cmp"
	"strings"
	"unicode"

	"envoy/pkg/lazy"
)

// Address is a mailbox. Addr is in lower case.
type Address struct{ Name, Addr string }

// String gives "Name <addr>" for reading; it is not encoded for a header.
func (a Address) String() string {
	if a.Name == "" {
		return a.Addr
	}
	return a.Name + " <" + a.Addr + ">"
}

const addrSpec = `([^\s<>@:]+@[^\s<>@"?]+)`

// mailbox matches one entry of a masked list, after the name of any group.
var mailbox = lazy.Regexp(`^(?:[^<>:@]*:)?(?:([^<>]*)<\s*(?:@[^:]*:)?` + addrSpec + `\s*>|` +
	`(?:[^<>@]*\s)?` + addrSpec + `)\s*$`)

var (
	// loneMailbox matches a masked list of one entry, with no group, route or stray word.
	loneMailbox  = lazy.Regexp(`^\s*([^<>@,;:]*<[^<>,;:]+>|[^\s<>,;:]+)\s*$`)
	plainAddress = lazy.Regexp(`^[\p{L}\p{N}_%+'=&#$!-]+(\.[\p{L}\p{N}_%+'=&#$!-]+)*` +
		`@[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)+$`)
)

// CanonicalAddress returns the bare, lower-case form of an address as a person
// or a model typed it, or "" unless it is exactly one ordinary address.
func CanonicalAddress(typed string) string {
	typed = strings.TrimPrefix(strings.TrimSpace(typed), "mailto:")
	_, masked := mask(typed)
	list, _ := parseAddresses(typed, "")
	if len(list) != 1 || strings.ContainsAny(typed, "\r\n") || strings.Count(typed, "(") > strings.Count(typed, ")") ||
		!loneMailbox().MatchString(masked) || !plainAddress().MatchString(list[0].Addr) {
		return ""
	}
	return list[0].Addr
}

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `"`, "")

// parseAddresses reads an address list (RFC 5322 section 3.4) and skips the
// entries that it cannot read; several counts those too.
func parseAddresses(value, label string) (list []Address, several bool) {
	text, masked := mask(value)
	entries := 0
	for entry := range strings.SplitSeq(strings.ReplaceAll(masked, ";", ","), ",") {
		entries += min(strings.Count(entry, "@"), cmp.Or(strings.Count(entry, "<"), len(entry)))
		if at := mailbox().FindStringSubmatchIndex(entry); at != nil {
			name, _ := decodeHeader(unquote.Replace(text[max(at[2], 0):max(at[3], 0)]), label)
			if addr := text[max(at[4], at[6]):max(at[5], at[7])]; addr == oneLine(addr) {
				list = append(list, Address{name, strings.Map(lower, addr)})
			}
		}
		text = text[min(len(entry)+1, len(text)):]
	}
	return list, entries > 1
}

// lower never turns a look-alike, such as the Kelvin sign, into an ASCII letter.
func lower(r rune) rune {
	if r > unicode.MaxASCII && unicode.ToLower(r) <= unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

// mask returns value without comments, and a copy of equal length in which
// quoted strings are blotted out, so that nothing in either passes for an address.
func mask(value string) (string, string) {
	var text, masked []byte
	depth, quoted, escaped := 0, false, false
	for _, c := range []byte(value) {
		inComment, inQuotes := depth > 0, quoted
		switch {
		case escaped, c == '\\':
			escaped = !escaped
		case c == '"' && !inComment:
			quoted = !quoted
		case c == '(' && !quoted:
			depth++
		case c == ')' && inComment:
			depth--
		}
		if inQuotes {
			text, masked = append(text, c), append(masked, '"')
		} else if !inComment && depth == 0 {
			text, masked = append(text, c), append(masked, c)
		}
	}
	return string(text), string(masked)
}
