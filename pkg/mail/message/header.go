package message

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"envoy/pkg/lazy"
)

// Field is one header field, unfolded but not decoded.
type Field struct{ Name, Value string }

// Header is what a mail says about itself. None of it is proven.
type Header struct {
	From            Address
	To, Cc, ReplyTo []Address
	Subject         string    // decoded, on one line
	ID              string    // Message-ID without <>, or ""
	References      []string  // References, then In-Reply-To, without <> or repeats
	Date            time.Time // zero if missing or unreadable
	Doubled         bool      // From, To or Cc occurs twice, or From holds several addresses
	Automatic       bool      // a program sent it (RFC 3834)
	NoAutoReply     bool      // the sender asks for no automatic answer
	Fields          []Field
	subjectDoubt    string // why Subject may be decoded wrongly
}

const maxHeader = 1 << 20

var (
	fieldStart   = lazy.Regexp(`^(From |[!-9;-~]+[ \t]*:)`)
	robotAddress = lazy.Regexp(`^(mailer-daemon|postmaster|bounces?|` +
		`(.*[-_.+])?(no|do[-_.]?not)[-_.]?reply)([-_.+].*)?@`)
	suppress  = lazy.Regexp(`(?i)\b(all|autoreply|dr)\b`)
	messageID = lazy.Regexp(`<[^<>\s]+>|^[^<>\s]+$`)
)

// Get returns the value of the first field called name, in any letter case.
func (h Header) Get(name string) string {
	return append(h.Values(name), "")[0]
}

// Values returns the values of all fields called name, topmost first.
func (h Header) Values(name string) (values []string) {
	for _, f := range h.Fields {
		if len(f.Name) == len(name) && strings.EqualFold(f.Name, name) {
			values = append(values, f.Value)
		}
	}
	return values
}

// ParseHeader reads a header block, or the header of a whole mail.
func ParseHeader(raw []byte) Header {
	h, _ := cutHeader(raw)
	_, params := parseParams(h.Get("Content-Type"))
	label := params["charset"]
	from, several := parseAddresses(h.Get("From"), label)
	h.From = append(from, Address{})[0]
	h.To, _ = parseAddresses(h.Get("To"), label)
	h.Cc, _ = parseAddresses(h.Get("Cc"), label)
	h.ReplyTo, _ = parseAddresses(h.Get("Reply-To"), label)
	h.Doubled = several || len(h.Values("From")) > 1 || len(h.Values("To")) > 1 || len(h.Values("Cc")) > 1
	h.Subject, h.subjectDoubt = decodeHeader(h.Get("Subject"), label)
	h.ID = append(messageIDs(h.Get("Message-ID")), "")[0]
	h.References = messageIDs(h.Get("References"), h.Get("In-Reply-To"))
	h.Date, _ = mail.ParseDate(h.Get("Date"))
	h.Automatic = robotAddress().MatchString(h.From.Addr) || slices.ContainsFunc(h.Fields, marksAutomatic) ||
		h.From.Addr == "" && strings.Contains(strings.ToLower(h.Get("From")), "mailer-daemon")
	h.NoAutoReply = suppress().MatchString(h.Get("X-Auto-Response-Suppress"))
	return h
}

// cutHeader separates fields from body. A header too long to be real counts
// as none, because reading only its top could hide a second From.
func cutHeader(raw []byte) (h Header, body []byte) {
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	end := 0
	for line := range bytes.Lines(raw) {
		if string(line) == "\r\n" || string(line) == "\n" {
			body = raw[end+len(line):]
			break
		}
		end += len(line)
		if end > maxHeader || end == len(line) && !fieldStart().Match(line) {
			return Header{}, raw
		}
	}
	block := strings.ReplaceAll(string(raw[:end]), "\r\n", "\n")
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(block, "\n ", " "), "\n\t", " ")) {
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if ok && !strings.Contains(name, " ") {
			h.Fields = append(h.Fields, Field{name, strings.TrimSpace(value)})
		}
	}
	return h, body
}

func marksAutomatic(f Field) bool {
	word := func() string { return strings.ToLower(f.Value[:strings.IndexAny(f.Value+" ", " ;(")]) }
	switch name := strings.ToLower(f.Name); name {
	case "auto-submitted", "x-autoreply", "x-autorespond":
		return word() != "no"
	case "precedence":
		return slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, word())
	case "return-path":
		return strings.ReplaceAll(f.Value, " ", "") == "<>"
	case "content-type":
		return word() == "multipart/report"
	default:
		return strings.HasPrefix(name, "list-")
	}
}

func messageIDs(values ...string) (ids []string) {
	seen := map[string]bool{}
	for _, value := range values {
		for _, id := range messageID().FindAllString(value, -1) {
			id = oneLine(strings.Trim(id, "<>"))
			if !seen[id] {
				ids, seen[id] = append(ids, id), true
			}
		}
	}
	return ids
}

// Identity names a mail by what its sender wrote, so that it is the same for
// every delivery of that mail, whatever servers did to trace fields and line ends.
// It goes by the fields that DKIM signs, the lowest of each, so that adding one
// to a copy of a signed request does not make a new request.
func Identity(raw []byte) string {
	h, body := cutHeader(raw)
	sum, newline := sha256.New(), []byte("\n")
	for _, name := range []string{"Message-ID", "From", "To", "Date", "Subject"} {
		if values := h.Values(name); values != nil {
			fmt.Fprintf(sum, "%s %q\n", name, strings.Fields(values[len(values)-1]))
		}
	}
	for line := range bytes.Lines(bytes.TrimRight(body, "\r\n")) {
		sum.Write(newline)
		sum.Write(bytes.TrimRight(line, "\r\n"))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}
