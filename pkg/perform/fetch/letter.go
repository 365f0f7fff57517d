package fetch

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

// letterSize is how much of a mail's text the ledger keeps.
const letterSize = 256 << 10

// Describe returns what a task keeps of a mail's header.
func (f *Fetcher) Describe(h message.Header, place task.Place) task.MailRef {
	references := h.References
	if n := len(references); n > 10 {
		references = slices.Concat(references[:1], references[n-9:])
	}
	return task.MailRef{
		Place: place, MessageID: h.ID, References: references, From: h.From.Addr, Subject: f.Redact(h.Subject),
	}
}

// LetterOf returns a mail as prompts show it. With short, it is cut to what
// the ledger keeps.
func (f *Fetcher) LetterOf(m *message.Message, ref task.MailRef, short bool) task.Letter {
	letter := task.Letter{
		MailRef: ref, Sender: m.From.String(), To: list(m.To), Cc: list(m.Cc),
		Date: m.Date, Text: m.Text, Remarks: m.Remarks, Files: parts("", m),
	}
	if text := m.Calendar(); text != "" {
		letter.Events = f.config.Calendars().Describe(text)
	}
	if len(m.To) == 1 && f.rules.IsSelf(m.To[0].Addr) {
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

func list(addresses []message.Address) string {
	var names []string
	for _, a := range addresses {
		names = append(names, a.String())
	}
	return strings.Join(names, ", ")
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

// Letter returns a mail's text from the ledger, or else from the mailbox.
func (f *Fetcher) Letter(ctx context.Context, ref task.MailRef) (task.Letter, error) {
	letter, err := f.ledger.Letter(ref.Letter)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && letter.Long {
		err = f.Open(ctx, ref, func(_ []byte, m *message.Message) error {
			letter = f.LetterOf(m, ref, false)
			return nil
		})
	}
	letter.MailRef = ref
	return letter, err
}
