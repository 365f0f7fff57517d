package world

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"envoy/pkg/mail/message"
	"envoy/pkg/run"
)

// Mail is a mail to deliver. By default it is a proven request of Owner's.
type Mail struct {
	From, Subject, Body string
	// Header adds or replaces fields; an empty value removes one.
	Header map[string]string
	Files  []message.File
	// Unproven leaves out the receiving server's verdict.
	Unproven bool
	Folder   string
	Age      time.Duration
	Flags    []string
}

// Compose returns the mail as its receiving server would store it.
func (w *World) Compose(m Mail) []byte {
	w.mails++
	m.From = cmp.Or(m.From, Owner)
	header := map[string]string{
		"From": m.From, "To": Envoy, "Subject": mime.QEncoding.Encode("utf-8", m.Subject), "Date": w.Now().
			Add(-m.Age).Format(time.RFC1123Z),
		"Message-ID": fmt.Sprintf("<mail-%d@example.org>", w.mails), "Content-Type": "text/plain; charset=utf-8",
		"MIME-Version": "1.0",
	}
	if w.ownMailbox && message.CanonicalAddress(m.From) == Owner {
		header["To"] = PlusForm
	} else if w.ownMailbox {
		header["To"] = Owner
	}
	if !m.Unproven {
		header["Authentication-Results"] = Receiver + "; dmarc=pass header.from=" +
			strings.TrimSuffix(m.From[strings.LastIndexByte(m.From, '@')+1:], ">")
	}
	body := strings.ReplaceAll(cmp.Or(m.Body, "Please look into this."), "\n", "\r\n") + "\r\n"
	if m.Files != nil {
		header["Content-Type"], body = "multipart/mixed; boundary=part", multipart(body, m.Files)
	}
	maps.Copy(header, m.Header)
	var raw strings.Builder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if header[name] != "" {
			fmt.Fprintf(&raw, "%s: %s\r\n", name, header[name])
		}
	}
	return []byte(raw.String() + "\r\n" + body)
}

func multipart(text string, files []message.File) string {
	var body strings.Builder
	body.WriteString("--part\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n" + text)
	for _, f := range files {
		fmt.Fprintf(&body, "--part\r\nContent-Type: %s\r\nContent-Disposition: attachment; filename=%q\r\n"+
			"Content-Transfer-Encoding: base64\r\n\r\n", cmp.Or(f.Type, "application/octet-stream"), f.Name)
		for line := range slices.Chunk(f.Data, 57) {
			body.WriteString(base64.StdEncoding.EncodeToString(line) + "\r\n")
		}
	}
	return body.String() + "--part--\r\n"
}

// Deliver puts a mail in its folder, by default INBOX, and returns it.
func (w *World) Deliver(m Mail) Seen {
	w.T.Helper()
	raw := w.Compose(m)
	w.Box.Deliver(cmp.Or(m.Folder, "INBOX"), raw, w.Now().Add(-m.Age), m.Flags...)
	return w.parse(raw)
}

// Ask delivers a proven request of Owner's.
func (w *World) Ask(subject, body string) Seen {
	m := Mail{Subject: subject, Body: body}
	if w.Thread != "" {
		m.Header = map[string]string{"References": "<" + w.Thread + ">"}
	}
	return w.Deliver(m)
}

// Forget leaves the mail sent and the model calls made so far out of later counts.
func (w *World) Forget() {
	w.forgotten = len(w.Server.Sent())
	w.Model.mu.Lock()
	defer w.Model.mu.Unlock()
	w.Model.calls = nil
}

// Reply answers a mail as a mail program would, quoting it below m's body.
func (w *World) Reply(to Seen, m Mail) Seen {
	m.Subject = cmp.Or(m.Subject, message.ReplySubject(to.Subject))
	m.Body += "\n\nOn Monday, " + to.From.String() + " wrote:\n> " + strings.ReplaceAll(strings.TrimSpace(to.Text),
		"\n", "\n> ")
	header := map[string]string{"In-Reply-To": "<" + to.ID + ">",
		"References": "<" + strings.Join(append(slices.Clone(to.References), to.ID), "> <") + ">"}
	maps.Copy(header, m.Header)
	m.Header = header
	return w.Deliver(m)
}

// Seen is a mail that was sent, with its Recipients, or stored, with its UID and Flags.
type Seen struct {
	*message.Message
	Raw        []byte
	Recipients []string
	UID        uint32
	Flags      []string
}

// Has reports whether the mail has a flag, such as `\Seen`.
func (s Seen) Has(flag string) bool {
	return slices.ContainsFunc(s.Flags, func(f string) bool { return strings.EqualFold(f, flag) })
}

func (w *World) parse(raw []byte) Seen {
	m, err := message.Parse(raw)
	if err != nil {
		m = &message.Message{Header: message.ParseHeader(raw)}
	}
	return Seen{Message: m, Raw: raw}
}

// SentTo returns what SMTP accepted for an address, or with "" for anyone.
func (w *World) SentTo(address string) (all []Seen) {
	for _, sent := range w.Server.Sent()[w.forgotten:] {
		if address == "" || slices.Contains(sent.To, address) {
			seen := w.parse(sent.Raw)
			seen.Recipients = sent.To
			all = append(all, seen)
		}
	}
	return all
}

// List returns a folder's mail, continuations included.
func (w *World) List(folder string) (all []Seen) {
	for _, stored := range w.Box.List(folder) {
		seen := w.parse(stored.Raw)
		seen.UID, seen.Flags = stored.UID, stored.Flags
		all = append(all, seen)
	}
	return all
}

// Find returns a folder's mail whose subject holds text, continuations aside.
func (w *World) Find(folder, text string) []Seen {
	return slices.DeleteFunc(w.List(folder),
		func(s Seen) bool { return !strings.Contains(s.Subject, text) || run.Sealed(s.Message) != nil })
}

// Continuations returns a folder's continuations.
func (w *World) Continuations(folder string) []Seen {
	return slices.DeleteFunc(w.List(folder), func(s Seen) bool { return run.Sealed(s.Message) == nil })
}

// Only returns the one mail of a list, and fails the test if there is another number.
func (w *World) Only(mails []Seen) Seen {
	w.T.Helper()
	if len(mails) != 1 {
		var texts []string
		for _, m := range mails {
			texts = append(texts, m.Subject+"\n"+m.Text)
		}
		w.T.Fatalf("got %d mails, want 1:\n%s", len(mails), strings.Join(texts, "\n----\n"))
	}
	return mails[0]
}

// Contains fails the test unless text holds every one of wants.
func (w *World) Contains(text string, wants ...string) {
	w.T.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.T.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// Lacks fails the test if text holds any of unwanted.
func (w *World) Lacks(text string, unwanted ...string) {
	w.T.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			w.T.Errorf("%q should not be in:\n%s", word, text)
		}
	}
}
