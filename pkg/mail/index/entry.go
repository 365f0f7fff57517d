package index

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/child"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/words"
)

const (
	// maxText is how many bytes are kept of a mail's body, and again of all its documents.
	maxText = 1 << 20
	// documentTime is how long the documents of one mail may take together.
	documentTime = 20 * time.Second
)

// entry is a downloaded part of a mail on its way into the database.
type entry struct {
	place         *place
	part          mailbox.Part
	arrived, size int64
	raw           []byte

	// key is the same for each folder's copy of a mail. It is nil if there is nothing to keep.
	key []byte
	// mail, body, documents and the people have no secret in them.
	mail            Mail
	own             bool
	body, documents string
	from, to, cc    string
}

// File is an attachment. Suffix is its position, as in ".2" or, inside an attached mail, ".2.1".
type File struct{ Suffix, Name string }

// parse fills in e. Its only errors are those that say nothing about the mail.
func (x *Index) parse(ctx context.Context, e *entry) error {
	if e.part == mailbox.SizeAndDate {
		return nil
	}
	raw, redact := e.raw, x.opts.Redact
	m, err := parseSafely(raw)
	if err != nil {
		m = &message.Message{Header: message.ParseHeader(raw)} // it is still found by its header
	}
	hidden := x.opts.HiddenMail(m.Header)
	if hidden || e.size > message.MaxSize {
		e.part = mailbox.Whole // there is no more to be read
	}
	if hidden {
		return nil
	}
	header, _, _ := bytes.Cut(raw, []byte("\r\n\r\n"))
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s", e.size, bytes.TrimSpace(header)))
	e.key, e.own, e.body = key[:16], x.opts.Own(m.Header), shortened(redact(m.Text))
	e.from, e.to, e.cc = redact(people(m.From)), redact(people(m.To...)), redact(people(m.Cc...))
	e.mail = Mail{
		MessageID: redact(m.ID), Thread: redact(append(m.References, m.ID)[0]), Subject: redact(m.Subject),
		From: redact(m.From.Addr), FromName: redact(m.From.Name),
		List: m.Get("List-Id") != "" || m.Get("List-Unsubscribe") != "",
		To:   redact(addresses(m.To)), Cc: redact(addresses(m.Cc)),
	}
	limited, cancel := context.WithTimeout(ctx, documentTime)
	defer cancel()
	var documents strings.Builder
	err = x.readAttachments(limited, m, "", &e.mail.Files, &documents)
	e.documents, e.raw = shortened(redact(documents.String())), nil
	return cmp.Or(ctx.Err(), err)
}

func parseSafely(raw []byte) (m *message.Message, err error) {
	defer fault.Recover(&err)
	return message.Parse(raw)
}

// readAttachments lists the attachments of m in files, and adds their names and their text to text.
func (x *Index) readAttachments(ctx context.Context, m *message.Message, prefix string, files *[]File,
	text *strings.Builder) error {
	for i, a := range m.Attachments {
		suffix := fmt.Sprintf("%s.%d", prefix, i+1)
		*files = append(*files, File{suffix, x.opts.Redact(a.Name)})
		fmt.Fprintf(text, "\n[%s]\n", a.Name)
		switch {
		case a.Mail != nil && x.opts.HiddenMail(a.Mail.Header):
		case a.Mail != nil:
			fmt.Fprintf(text, "%s\n%s\n%s", a.Mail.From, a.Mail.Subject, a.Mail.Text)
			if err := x.readAttachments(ctx, a.Mail, suffix, files, text); err != nil {
				return err
			}
		case text.Len() < maxText && ctx.Err() == nil:
			content, err := x.opts.Document(ctx, a.Name, a.Type, a.Data)
			if errors.Is(err, child.ErrStart) {
				return err
			}
			text.WriteString(content) // a file that cannot be read is found by its name
		}
	}
	return nil
}

func shortened(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

// people puts every address in angle brackets, so that a search can tell where one begins.
func people(list ...message.Address) string {
	var all strings.Builder
	for _, a := range list {
		all.WriteString(a.Name + " <" + a.Addr + "> ")
	}
	return all.String()
}

func addresses(list []message.Address) string {
	all := make([]string, len(list))
	for i, a := range list {
		all[i] = a.Addr
	}
	return strings.Join(all, ",")
}

// store records e, in the database and in its place.
func (x *Index) store(e entry) {
	p := e.place
	p.part, p.tries, p.arrived, p.size, p.mail = e.part, 0, e.arrived, e.size, 0
	if e.key != nil {
		var had mailbox.Part
		x.db.query(`SELECT id, part FROM mails WHERE key = ?`, e.key).into(&p.mail, &had)
		if had < e.part {
			p.mail = x.storeMail(p.mail, e)
		}
		p.part = max(had, e.part)
	}
	x.db.exec(`UPDATE places SET part = ?, tries = 0, arrived = ?, size = ?, mail = nullif(?, 0)
		WHERE folder = ? AND uid = ?`, p.part, p.arrived, p.size, p.mail, p.folder, p.uid)
}

// storeMail adds a mail, or with an id replaces one of which only the header was known.
// It avoids REPLACE, which takes a savepoint: FTS5 writes out its words at each, and that would cost a third more.
func (x *Index) storeMail(id int64, e entry) int64 {
	if id != 0 {
		x.db.exec(`DELETE FROM words WHERE rowid = ?1; DELETE FROM texts WHERE id = ?1; DELETE FROM mails WHERE id = ?1;
			UPDATE places SET part = ?2 WHERE mail = ?1`, id, e.part)
	}
	m, from, to := e.mail, words.Fold(e.from), words.Fold(e.to)
	id = x.db.exec(`INSERT INTO mails VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, e.key, e.part, e.own, m.List, m.MessageID, m.Thread, m.From, m.FromName, m.To, m.Cc, m.Subject,
		asJSON(m.Files), from, to)
	x.db.exec(`INSERT INTO texts VALUES (?, ?, ?)`, id, e.body, e.documents)
	x.db.exec(`INSERT INTO words (rowid, subject, people, body, documents) VALUES (?, ?, ?, ?, ?)`,
		id, words.Fold(m.Subject), from+to+words.Fold(e.cc), words.Fold(e.body), words.Fold(e.documents))
	return id
}
