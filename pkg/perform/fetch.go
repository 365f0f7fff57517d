package perform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

const (
	// letterSize is how much of a mail's text the ledger keeps.
	letterSize = 256 << 10
	// parseTries is how many runs may die on one mail or file before it is given up.
	parseTries = 3
)

// SetAt returns a task's place as the mailbox names it.
func SetAt(place task.Place) mailbox.Set {
	uids, _ := mailbox.ParseUIDs(place.UIDs) // PlaceOf wrote it, and the empty set touches nothing
	return mailbox.Set{Folder: place.Folder, Validity: place.Validity, UIDs: uids}
}

// PlaceOf returns the place of the given UIDs in the set's folder.
func PlaceOf(set mailbox.Set, uids mailbox.UIDs) task.Place {
	return task.Place{Folder: set.Folder, Validity: set.Validity, UIDs: uids.String()}
}

// Download fetches a mail of known size and lends it to use, within the run's
// bound on memory. use must not wait for another download.
func (p *Performer) Download(ctx context.Context, place task.Place, size int64, use func(raw []byte) error) error {
	if size > message.MaxSize {
		return mailbox.ErrTooLarge
	}
	return p.incoming.hold(ctx, size, func() error {
		raw, err := p.Mailbox.Fetch(ctx, SetAt(place))
		if err != nil {
			return err
		}
		return use(raw)
	})
}

// Parse reads a mail, unless earlier runs have died on it.
func (p *Performer) Parse(identity string, raw []byte) (m *message.Message, err error) {
	err = p.guard(identity, func() (err error) {
		m, err = message.Parse(raw)
		return err
	})
	return m, err
}

// guard keeps a tally on disk while parse runs. A run that is killed leaves
// its mark, which so counts against the one thing that it was parsing.
func (p *Performer) guard(name string, parse func() error) (err error) {
	p.parsing.Lock()
	defer p.parsing.Unlock()
	path := filepath.Join(p.Config.StateDir, "parsing-"+name)
	tally, _ := os.ReadFile(path) // no file is no tries
	if len(tally) >= parseTries {
		return fmt.Errorf("%d runs died while reading it", parseTries)
	}
	if err := os.WriteFile(path, append(tally, '|'), 0o600); err != nil {
		return fault.Temporary(err)
	}
	defer os.Remove(path)
	defer func() { // a panic would remove its own mark, and so end every run
		if crash := recover(); crash != nil {
			err = fmt.Errorf("it broke the parser: %v", crash)
		}
	}()
	return parse()
}

// Describe returns what a task keeps of a mail's header.
func (p *Performer) Describe(h message.Header, place task.Place) task.MailRef {
	references := h.References
	if n := len(references); n > 10 {
		references = slices.Concat(references[:1], references[n-9:])
	}
	return task.MailRef{Place: place, MessageID: h.ID, References: references, From: h.From.Addr, Subject: p.Redact(h.Subject)}
}

// LetterOf returns a mail as prompts show it. With short, it is cut to what
// the ledger keeps.
func (p *Performer) LetterOf(m *message.Message, ref task.MailRef, short bool) task.Letter {
	list := func(addresses []message.Address) string {
		var names []string
		for _, a := range addresses {
			names = append(names, a.String())
		}
		return strings.Join(names, ", ")
	}
	letter := task.Letter{MailRef: ref, Sender: m.From.String(), To: list(m.To), Cc: list(m.Cc), Date: m.Date, Text: m.Text, Files: parts("", m)}
	if len(m.To) == 1 && p.Env.Rules.IsSelf(m.To[0].Addr) {
		letter.To = ""
	}
	if len(m.ReplyTo) > 0 && m.ReplyTo[0].Addr != m.From.Addr {
		letter.Sender += " (replies to " + list(m.ReplyTo) + ")"
	}
	if short && len(m.Text) > letterSize {
		letter.Long = true
		letter.Text = strings.ToValidUTF8(strings.Clone(m.Text[:letterSize]), "")
	}
	return letter
}

func parts(prefix string, m *message.Message) (all []task.Part) {
	for i, a := range m.Attachments {
		suffix := prefix + "." + strconv.Itoa(i+1)
		all = append(all, task.Part{Suffix: suffix, Name: a.Name, Type: a.Type, Size: len(a.Data)})
		if a.Mail != nil {
			all = append(all, parts(suffix, a.Mail)...)
		}
	}
	return all
}

// letter returns a mail's text from the ledger, or else from the mailbox.
func (p *Performer) letter(ctx context.Context, ref task.MailRef) (letter task.Letter, err error) {
	if letter, err = p.Ledger.Letter(ref.Letter); errors.Is(err, ledger.ErrNotFound) || err == nil && letter.Long {
		err = p.open(ctx, ref, func(_ []byte, m *message.Message) error {
			letter = p.LetterOf(m, ref, false)
			return nil
		})
	}
	letter.MailRef = ref
	return letter, err
}

// open fetches and parses the mail behind a ref.
func (p *Performer) open(ctx context.Context, ref task.MailRef, use func(raw []byte, m *message.Message) error) error {
	place, head, err := p.locate(ctx, ref)
	if err != nil {
		return err
	}
	return p.Download(ctx, place, head.Size, func(raw []byte) error {
		m, err := p.Parse(message.Identity(raw), raw)
		if err == nil && place != ref.Place && (m.From.Addr != ref.From || p.Redact(m.Subject) != ref.Subject) {
			err = mailbox.ErrGone // another mail has its Message-ID
		}
		if err != nil {
			return err
		}
		return use(raw, m)
	})
}

// locate finds a mail where it was, or else by its Message-ID: in that folder,
// which may have been rebuilt, and where people move mail to.
func (p *Performer) locate(ctx context.Context, ref task.MailRef) (task.Place, mailbox.Head, error) {
	set := SetAt(ref.Place)
	for _, folder := range []string{ref.Place.Folder, "Archive", "Trash", ""} {
		heads, err := p.Mailbox.Heads(ctx, set)
		if len(heads) > 0 && !heads[0].Deleted {
			return PlaceOf(set, mailbox.UIDsOf(heads[0].UID)), heads[0], nil
		}
		if !stops(ctx, err) && folder != "" && ref.MessageID != "" {
			set, err = p.Mailbox.Find(ctx, folder, ref.MessageID)
		}
		if stops(ctx, err) {
			return task.Place{}, mailbox.Head{}, err
		}
	}
	return task.Place{}, mailbox.Head{}, mailbox.ErrGone
}

// withFile lends use something that can be attached, within the run's bound on memory.
func (p *Performer) withFile(ctx context.Context, t *task.Task, source task.Source, use func(message.File) error) error {
	name := filepath.Base(source.Name)
	switch source.Kind {
	case task.FileSource:
		size, _ := p.workspace(t).Size(source.Name) // Read fails likewise
		return p.incoming.hold(ctx, size, func() error {
			data, err := p.workspace(t).Read(source.Name)
			if err != nil {
				return err
			}
			return use(message.File{Name: name, Data: data})
		})
	case task.NoteSource:
		note, err := p.Notes.Read(source.Name)
		if err != nil {
			return err
		}
		return use(message.File{Name: name + ".md", Type: "text/markdown; charset=utf-8", Data: []byte(note.Markdown() + "\n")})
	default:
		return p.withPart(ctx, t, source.Name, use)
	}
}

// withPart lends use a mail such as m2 whole, or an attachment such as m2.1.3.
func (p *Performer) withPart(ctx context.Context, t *task.Task, name string, use func(message.File) error) error {
	ref, path, _ := strings.Cut(name, ".")
	i, _ := t.MailIndex(ref)
	return p.open(ctx, t.Mails[i], func(raw []byte, m *message.Message) error {
		file := message.File{Name: "forwarded.eml", Type: "message/rfc822", Data: raw}
		for number := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
			n, _ := strconv.Atoi(number)
			if m == nil || n < 1 || n > len(m.Attachments) {
				return errors.New("the mail has no such attachment")
			}
			a := m.Attachments[n-1]
			file, m = message.File{Name: a.Name, Type: a.Type, Data: a.Data}, a.Mail
		}
		return use(file)
	})
}
