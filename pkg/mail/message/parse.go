package message

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"envoy/pkg/lazy"
)

// MaxSize is the size in bytes of the largest mail that Parse reads.
const MaxSize = 64 << 20

const maxParts = 1000

// Message is a mail as a reader sees it.
type Message struct {
	Header
	Text string // the plain body, or Markdown made from the HTML one if that says more
	// Remarks tell a reader what Text leaves out or may have wrong. They are
	// whole sentences of Envoy's own, with nothing of the sender's in them.
	Remarks     []string
	Attachments []Attachment
	Bounced     []string // of a bounce: the returned mail's Message-ID and References
}

// Attachment is a part of a mail other than its body.
type Attachment struct {
	Name string   // never empty, and safe as a file name
	Type string   // the media type; with a charset if it is text that is not UTF-8
	Data []byte   // may share memory with the raw mail
	Mail *Message // an attached mail, parsed
}

// Calendar returns the text of the mail's first calendar file, or else of one in a mail that is attached to it.
func (m *Message) Calendar() string {
	var inner string
	for _, a := range m.Attachments {
		if strings.HasPrefix(a.Type, "text/calendar") || strings.EqualFold(path.Ext(a.Name), ".ics") {
			return DecodeText(a.Data, a.Type)
		} else if a.Mail != nil && inner == "" {
			inner = a.Mail.Calendar()
		}
	}
	return inner
}

// LimitError says that a mail is past the limit that it names, such as "1,000 parts".
type LimitError struct{ Limit string }

func (e *LimitError) Error() string { return "the mail is past the limit of " + e.Limit }

// Parse reads a mail. Its only error is a *LimitError.
func Parse(raw []byte) (*Message, error) {
	if len(raw) > MaxSize {
		return nil, &LimitError{"64 MB"}
	}
	var w walker
	if m := w.mail(raw, 0); w.err == nil {
		return m, nil
	}
	return nil, w.err
}

// walker counts against the limits across a mail and the mails attached to it.
type walker struct {
	parts, unpacked int
	err             error
}

func (m *Message) remark(remarks ...string) {
	for _, remark := range remarks {
		if remark != "" && !slices.Contains(m.Remarks, remark) {
			m.Remarks = append(m.Remarks, remark)
		}
	}
}

func (w *walker) mail(raw []byte, depth int) *Message {
	m := &Message{Header: ParseHeader(raw)}
	m.remark(strings.Replace(m.subjectDoubt, "The text", "The subject", 1))
	top := newPart(raw, "text/plain")
	if content := top.signedContent(); content != nil {
		w.unpacked += len(content)
		top = newPart(content, "text/plain")
		m.remark("The mail has an S/MIME signature, which was not checked.")
	}
	var texts []string
	for _, b := range w.walk(m, top, depth) {
		if w.err == nil {
			b = b.rendered()
			texts = append(texts, b.text)
			m.remark(b.remarks...)
		}
	}
	m.Text = strings.Trim(strings.Join(texts, "\n\n"), "\n")
	m.Bounced = bounced(m)
	return m
}

// walk adds the attachments in p to m, and returns the parts of its body.
func (w *walker) walk(m *Message, p part, depth int) []bodyPart {
	if depth > 0 {
		w.parts++
	}
	switch {
	case w.parts > maxParts:
		w.err = &LimitError{"1,000 parts"}
	case depth > 50:
		w.err = &LimitError{"50 levels"}
	case w.unpacked > 100<<20:
		w.err = &LimitError{"100 MB unpacked"}
	case strings.HasPrefix(p.kind, "multipart/"):
		return w.multipart(m, p, depth)
	case strings.HasSuffix(p.kind, "pgp-signature"), strings.HasSuffix(p.kind, "pkcs7-signature"):
	case p.isBody():
		if len(bytes.TrimSpace(p.data)) > 0 {
			return []bodyPart{p.body()}
		}
	default:
		w.attach(m, p, depth)
	}
	return nil
}

// multipart takes one body from alternatives, but the attachments of them all.
func (w *walker) multipart(m *Message, p part, depth int) (body []bodyPart) {
	defaultKind := "text/plain"
	if p.kind == "multipart/digest" {
		defaultKind = "message/rfc822"
	}
	var rich []bodyPart
	for raw := range splitParts(p.data, p.params["boundary"]) {
		switch parts := w.walk(m, newPart(raw, defaultKind), depth+1); {
		case w.err != nil:
			return nil
		case p.kind != "multipart/alternative":
			body = append(body, parts...)
		case slices.ContainsFunc(parts, func(b bodyPart) bool { return b.isHTML }):
			rich = parts
		case len(body) == 0:
			body = parts
		}
	}
	if len(rich) == 0 || len(body) > 0 && !saysMore(textOf(rich), textOf(body)) {
		return body
	}
	for i := range rich {
		rich[i] = rich[i].rendered()
	}
	if len(body) > 0 && strings.TrimSpace(textOf(rich)) == "" {
		return body
	}
	return rich
}

func textOf(parts []bodyPart) string {
	texts := make([]string, len(parts))
	for i, b := range parts {
		texts[i] = b.text
	}
	return strings.Join(texts, "\n")
}

// attach adds p to the attachments, or else what it wraps. That never joins the
// body, where a stranger's wrapped text would pass for the sender's.
func (w *walker) attach(m *Message, p part, depth int) {
	if bytes.HasPrefix(p.data, []byte(tnefSignature)) {
		files, whole := unpackTNEF(p.data)
		for _, file := range files {
			w.walk(m, file, depth+1)
		}
		if whole && len(files) > 0 {
			return
		}
		m.remark("Some or all of what Outlook packed into winmail.dat could not be read.")
	}
	if content := p.signedContent(); content != nil {
		p = part{kind: "message/rfc822", data: content, copied: true}
	} else if p.isSMIME() || p.kind == "application/pgp-encrypted" {
		m.remark("The mail has a part that is encrypted or damaged, which Envoy cannot read.")
	}
	m.Attachments = append(m.Attachments, w.attachment(p, len(m.Attachments)+1, depth))
}

func (w *walker) attachment(p part, number, depth int) Attachment {
	a := Attachment{Name: p.name, Type: p.kind, Data: p.data}
	label := strings.ToLower(p.params["charset"])
	if strings.HasPrefix(p.kind, "text/") && !slices.Contains([]string{"", "utf-8", "us-ascii"}, label) {
		a.Type = mime.FormatMediaType(p.kind, map[string]string{"charset": label})
	}
	extension := extensions[p.kind]
	if extension == ".eml" || strings.EqualFold(path.Ext(p.name), ".eml") {
		if p.copied {
			w.unpacked += len(p.data)
		}
		a.Mail = w.mail(p.data, depth+1)
	}
	a.Name = cmp.Or(a.Name, fmt.Sprintf("attachment-%d%s", number, extension))
	return a
}

// extensions is fixed, so that an unnamed part has the same name on every machine.
var extensions = map[string]string{
	"message/rfc822": ".eml", "message/global": ".eml",
	"text/rfc822-headers": ".eml", "message/global-headers": ".eml",
	"text/plain": ".txt", "text/html": ".html", "text/csv": ".csv", "text/calendar": ".ics", "application/pdf": ".pdf",
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
}

var (
	daemon     = lazy.Regexp(`(?i)mailer-daemon|postmaster@`)
	traceField = lazy.Regexp(`(?im)^(Return-Path|Received|Message-ID|References):`)
)

// bounced finds the returned mail, which is attached or else pasted into the text.
func bounced(m *Message) []string {
	_, params := parseParams(m.Get("Content-Type"))
	isReport := strings.HasSuffix(strings.ToLower(params["report-type"]), "delivery-status")
	if !isReport && !daemon().MatchString(m.Get("From")) {
		return nil
	}
	var returned Header
	if i := slices.IndexFunc(m.Attachments, func(a Attachment) bool { return a.Mail != nil }); i >= 0 {
		returned = m.Attachments[i].Mail.Header
	} else if at := traceField().FindStringIndex(m.Text); at != nil {
		returned = ParseHeader([]byte(m.Text[at[0]:]))
	}
	return messageIDs(returned.Get("Message-ID"), returned.Get("References"), returned.Get("In-Reply-To"))
}
