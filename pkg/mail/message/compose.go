package message

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"envoy/pkg/lazy"
)

// File is an attachment to send.
type File struct {
	Name, Type string
	Data       []byte
}

// Outgoing is a mail to write. Its ids have no <>.
type Outgoing struct {
	From                            Address
	To, Cc                          []string
	ReplyTo, Subject, ID, InReplyTo string
	References                      []string
	Date                            time.Time
	Markdown                        string
	Footer                          string // Markdown, rendered apart so that the body cannot hide it
	Files                           []File
	Forwarded                       []*Message // shown below the text, and their attachments attached
	Calendar                        []byte     // an invitation or an answer to one, as an iCalendar object
	CalendarMethod                  string     // the object's METHOD, such as REQUEST
	Personal                        bool       // it goes as a person's own mail, so it is not marked as automatic
}

var (
	token       = lazy.Regexp(`^[!-;=?-~]{1,900}$`)
	charsetName = lazy.Regexp(`^[A-Za-z][A-Za-z0-9-]{0,60}$`)
	methodName  = lazy.Regexp(`^[A-Z]{1,20}$`)
	notPlain    = lazy.Regexp(`[^ -~]|=\?|\S{76}`)
	replyPrefix = lazy.Regexp(`(?i)^((re|aw|sv|antw|odp|回复|答复)(\[\d+\])? ?[:：] ?)+`)
)

// ReplySubject returns subject with exactly one "Re: ".
func ReplySubject(subject string) string {
	return strings.TrimSpace("Re: " + replyPrefix().ReplaceAllString(oneLine(subject), ""))
}

// Compose writes o as a 7-bit mail with a plain and an HTML body. It fails if
// an address, the ID or the calendar method cannot stand in a header.
func Compose(o Outgoing) ([]byte, error) {
	fields, err := o.fields()
	if err != nil {
		return nil, fmt.Errorf("compose mail: %w", err)
	}
	var b bytes.Buffer
	for _, f := range fields {
		writeField(&b, f.Name, f.Value)
	}
	files := slices.Clone(o.Files)
	for _, m := range o.Forwarded {
		for _, a := range m.Attachments {
			files = append(files, File{a.Name, a.Type, a.Data})
		}
	}
	if len(files) == 0 {
		writeBodies(&b, o)
		return b.Bytes(), nil
	}
	boundary := openMultipart(&b, "mixed")
	writeBodies(&b, o)
	for _, f := range files {
		b.WriteString(boundary + "\r\n")
		writeFile(&b, f)
	}
	b.WriteString(boundary + "--\r\n")
	return b.Bytes(), nil
}

func (o Outgoing) fields() ([]Field, error) {
	from, fromErr := formatAddresses(o.From.Addr)
	to, toErr := formatAddresses(o.To...)
	cc, ccErr := formatAddresses(o.Cc...)
	replyTo, replyErr := formatAddresses(strings.Fields(o.ReplyTo)...)
	err := errors.Join(fromErr, toErr, ccErr, replyErr)
	if name := oneLine(o.From.Name); notPlain().MatchString(name) {
		from = encodeWords(name) + " <" + from + ">"
	} else if name != "" {
		from = fmt.Sprintf("%q <%s>", name, from)
	}
	if !token().MatchString(o.ID) {
		err = fmt.Errorf("%q is no Message-ID", o.ID)
	}
	if len(o.Calendar) > 0 && !methodName().MatchString(o.CalendarMethod) {
		err = fmt.Errorf("%q is no calendar method, such as REQUEST", o.CalendarMethod)
	}
	fields := []Field{
		{"From", from}, {"To", to}, {"Cc", cc}, {"Reply-To", replyTo}, {"Subject", encodeWords(o.Subject)},
		{"Date", cmp.Or(o.Date, time.Now()).Format(time.RFC1123Z)},
		{"Message-ID", formatIDs(o.ID)}, {"In-Reply-To", formatIDs(o.InReplyTo)},
		{"References", formatIDs(append(slices.Clip(o.References), o.InReplyTo)...)}, {"MIME-Version", "1.0"},
	}
	if !o.Personal {
		automatic := "auto-replied"
		if o.InReplyTo == "" {
			automatic = "auto-generated"
		}
		// "All" would stop Exchange's bounces too.
		fields = append(fields, Field{"Auto-Submitted", automatic},
			Field{"X-Auto-Response-Suppress", "DR, RN, NRN, OOF, AutoReply"})
	}
	return fields, err
}

func formatAddresses(list ...string) (string, error) {
	var out []string
	for _, text := range list {
		if a, err := mail.ParseAddress(text); err == nil {
			addr := strings.Trim((&mail.Address{Address: a.Address}).String(), "<>")
			at := strings.LastIndex(addr, "@") + 1
			if domain, err := idna.Lookup.ToASCII(addr[at:]); err == nil && token().MatchString(addr[:at]+domain) {
				out = append(out, addr[:at]+domain)
				continue
			}
		}
		return "", fmt.Errorf("%q is not one mail address of the form name@example.org, with an ASCII name", text)
	}
	return strings.Join(out, ", "), nil
}

// formatIDs keeps a thread's first id and its last ones. Other people chose
// them, so one that cannot be written is left out and is no error.
func formatIDs(ids ...string) string {
	ids = slices.DeleteFunc(messageIDs(ids...), func(id string) bool { return !token().MatchString(id) })
	if len(ids) == 0 {
		return ""
	}
	return "<" + strings.Join(slices.Delete(ids, 1, max(1, len(ids)-19)), "> <") + ">"
}

// encodeWords applies RFC 2047, also to ASCII that is too long to fold or
// that would be mistaken for an encoded word.
func encodeWords(text string) string {
	text = oneLine(text)
	if !notPlain().MatchString(text) {
		return text
	}
	var encoded []string
	for text != "" {
		chunk := strings.ToValidUTF8(text[:min(len(text), 39)], "")
		encoded = append(encoded, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(chunk))+"?=")
		text = text[len(chunk):]
	}
	return strings.Join(encoded, " ")
}

func writeField(b *bytes.Buffer, name, value string) {
	if value == "" {
		return
	}
	line := name + ":"
	for i, word := range strings.Split(value, " ") {
		if i > 0 && len(line)+len(word) > 75 {
			b.WriteString(line + "\r\n")
			line = ""
		}
		line += " " + word
	}
	b.WriteString(line + "\r\n")
}

// openMultipart starts a multipart and its first part, and returns the delimiter.
func openMultipart(b *bytes.Buffer, subtype string) string {
	boundary := "=_" + rand.Text()
	fmt.Fprintf(b, "Content-Type: multipart/%s;\r\n boundary=%q\r\n\r\n--%s\r\n", subtype, boundary, boundary)
	return "\r\n--" + boundary
}

func writeBodies(b *bytes.Buffer, o Outgoing) {
	boundary := openMultipart(b, "alternative")
	writeText(b, "plain", o.Plain())
	b.WriteString(boundary + "\r\n")
	writeText(b, "html", o.page())
	if len(o.Calendar) > 0 {
		// Outlook takes only an alternative, and not an attachment, for an invitation (RFC 6047).
		b.WriteString(boundary + "\r\n")
		writeField(b, "Content-Type", "text/calendar; charset=utf-8; method="+o.CalendarMethod)
		writeBase64(b, o.Calendar)
	}
	b.WriteString(boundary + "--\r\n")
}

// Plain returns the text of the mail's plain part.
func (o Outgoing) Plain() string {
	plain := o.Markdown
	if o.Footer != "" {
		plain = strings.TrimRight(plain, "\r\n") + "\n\n-- \n" + o.Footer
	}
	for _, m := range o.Forwarded {
		plain = strings.TrimRight(plain, "\r\n") + "\n\n" + forwardedText(m)
	}
	return plain
}

// forwardedText writes m as mail programs do in an inline forward.
func forwardedText(m *Message) string {
	list := func(addresses ...Address) string {
		var shown []string
		for _, a := range addresses {
			shown = append(shown, a.String())
		}
		return strings.Join(shown, ", ")
	}
	date := ""
	if !m.Date.IsZero() {
		date = m.Date.Format("Mon, 2 Jan 2006 15:04 -0700")
	}
	lines := []string{"---------- Forwarded message ----------"}
	for _, f := range []Field{
		{"From", list(m.From)}, {"Date", date}, {"Subject", m.Subject}, {"To", list(m.To...)}, {"Cc", list(m.Cc...)},
	} {
		if f.Value != "" {
			lines = append(lines, f.Name+": "+oneLine(f.Value))
		}
	}
	return strings.Join(lines, "\n") + "\n\n" + m.Text
}

func writeText(b *bytes.Buffer, subtype, text string) {
	writeField(b, "Content-Type", "text/"+subtype+"; charset=utf-8")
	b.WriteString("Content-Transfer-Encoding: quoted-printable\r\n\r\n")
	w := quotedprintable.NewWriter(b)
	_, _ = w.Write([]byte(strings.ToValidUTF8(text, "\ufffd"))) // A buffer takes every write.
	_ = w.Close()
}

// writeFile attaches f byte for byte. RFC 2046 forbids encoding an attached
// mail, so one that is not 7-bit clean goes as a plain .eml file.
func writeFile(b *bytes.Buffer, f File) {
	kind, params := parseParams(f.Type)
	name, label := cmp.Or(safeName(f.Name), "attachment"+extensions[kind]), params["charset"]
	isCleanMail := kind == "message/rfc822" && isSevenBit(f.Data)
	switch {
	case isCleanMail:
	case !mediaType().MatchString(kind), strings.HasPrefix(kind, "multipart/"), strings.HasPrefix(kind, "message/"):
		if extensions[kind] == ".eml" {
			name = strings.TrimSuffix(name, ".eml") + ".eml"
		}
		kind = "application/octet-stream"
	case strings.HasPrefix(kind, "text/") && (charsetName().MatchString(label) || utf8.Valid(f.Data)):
		kind = mime.FormatMediaType(kind, map[string]string{"charset": cmp.Or(label, "utf-8")})
	}
	writeField(b, "Content-Type", fmt.Sprintf("%s; name=%q", kind, encodeWords(name)))
	writeField(b, "Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	if isCleanMail {
		b.WriteString("Content-Transfer-Encoding: 7bit\r\n\r\n")
		b.Write(f.Data)
		return
	}
	writeBase64(b, f.Data)
}

func writeBase64(b *bytes.Buffer, data []byte) {
	b.WriteString("Content-Transfer-Encoding: base64\r\n\r\n")
	b.Grow(len(data)/57*78 + 256)
	for line := range slices.Chunk(data, 57) {
		b.Write(append(base64.StdEncoding.AppendEncode(b.AvailableBuffer(), line), "\r\n"...))
	}
}

func isSevenBit(data []byte) bool {
	for line := range bytes.SplitSeq(data, []byte("\r\n")) {
		if len(line) > 998 || bytes.ContainsFunc(line, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' }) {
			return false
		}
	}
	return true
}
