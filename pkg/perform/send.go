package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/app/config"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// maxDeferral is how long a server may put off mail to others before the model is told.
const maxDeferral = 4 * time.Hour

// sender composes, stores and delivers mail: to people, to Drafts and Sent, and continuations.
type sender struct {
	config  *config.Config
	rules   policy.Rules
	now     func() time.Time
	key     task.Key
	ledger  *ledger.Ledger
	mailbox *mailbox.Mailbox
	outbox  *outbox.Outbox
	fetcher *fetch.Fetcher
	memory  fetch.MemoryLimit
}

func newSender(kit *action.Kit, key task.Key) *sender {
	return &sender{
		config: kit.Config, rules: kit.Config.Rules(), now: kit.Now, key: key, ledger: kit.Ledger, mailbox: kit.Mailbox,
		outbox: outbox.New(kit.Config.SMTPAccount()), fetcher: kit.Fetcher, memory: fetch.NewMemoryLimit(),
	}
}

// withMemory runs use once there is memory for the task's attachments and stored mail.
func (s *sender) withMemory(ctx context.Context, t *task.Task, use func() error) error {
	size, err := s.ledger.TransientSize(t.ID)
	if err != nil {
		return err
	}
	return s.memory.Hold(ctx, size, use)
}

// stored returns a mail's bytes, which are durable before any server sees them.
func (s *sender) stored(t *task.Task, id string, compose func() (message.Outgoing, error)) ([]byte, error) {
	raw, err := s.ledger.Blob(t.ID, "mail "+id)
	if !errors.Is(err, ledger.ErrNotFound) {
		return raw, err
	}
	out, err := compose()
	if err != nil {
		return nil, err
	}
	out.ID, out.Date = s.rules.MessageID(id), s.now()
	if raw, err = message.Compose(out); err != nil {
		return nil, err
	}
	if err := s.ledger.PutBlob(t.ID, "mail "+id, raw, true); err != nil {
		return nil, err
	}
	return raw, s.ledger.Commit()
}

func (s *sender) send(ctx context.Context, step Step, m task.Mail) (task.Outcome, error) {
	t := step.Task
	var sent task.Sent
	var refusals []outbox.Refusal
	err := s.withMemory(ctx, t, func() (err error) {
		sent.Text, refusals, err = s.deliver(ctx, step, m)
		return err
	})
	if cause := unreachable(t, m, refusals, err); cause != nil && !stops(ctx, err) {
		err = fmt.Errorf("send mail to the owner %s: %w", t.Request.From, cause)
		const hint = "check owners in the config, and that the SMTP account may write to them"
		return task.Outcome{}, fault.Config(err, hint)
	}
	sent.Refused = map[string]string{}
	for _, r := range refusals {
		sent.Refused[r.Address] = cmp.Or(r.Reason, "refused")
	}
	arrived := err == nil && !m.Draft && len(refusals) < len(m.Recipients())
	if arrived && m.Form != task.Question && policy.RightsOf(t.Role).Reports {
		err = s.ledger.Stage(ledger.Batch{Letters: []task.Letter{s.sentLetter(t, m)}})
	}
	return task.Outcome{Product: sent}, err
}

// deliver hands a mail to SMTP, or saves it to Drafts. For a question it also
// returns the text that went out.
func (s *sender) deliver(ctx context.Context, step Step, m task.Mail) (string, []outbox.Refusal, error) {
	raw, err := s.stored(step.Task, m.ID, func() (message.Outgoing, error) { return s.compose(ctx, step, m) })
	if err != nil {
		return "", nil, err
	}
	if m.Draft {
		return "", nil, s.file(ctx, step, m.ID, raw, "Drafts", mailbox.Draft, mailbox.Seen)
	}
	from := s.rules.From(step.Task, m).Addr
	refusals, err := s.outbox.Send(ctx, from, m.Recipients(), raw)
	if errors.Is(err, outbox.ErrTooLarge) && m.Form == task.Question {
		raw, err = s.stored(step.Task, m.ID+"-bare", func() (message.Outgoing, error) {
			out, err := s.compose(ctx, step, m)
			out.Files = nil
			return out, err
		})
		if err == nil {
			refusals, err = s.outbox.Send(ctx, from, m.Recipients(), raw)
		}
	}
	deferred := errors.Is(err, outbox.ErrDeferred) && !s.rules.ToOwners(m)
	if deferred && s.now().Sub(message.ParseHeader(raw).Date) > maxDeferral {
		return "", nil, fmt.Errorf("it went to nobody in %.0f hours: %s", maxDeferral.Hours(), err.Error())
	}
	if err != nil || m.Form != task.Question {
		return "", refusals, err
	}
	question, err := message.Parse(raw)
	if err != nil {
		return "", refusals, err
	}
	return s.fetcher.Redact(question.Subject + "\n" + question.Text), refusals, nil
}

// unreachable returns the cause if nothing that the model could do would get
// a mail to the owner. Nobody is left to tell then, so the run fails and the
// mail stays queued.
func unreachable(t *task.Task, m task.Mail, refusals []outbox.Refusal, err error) error {
	byCode := m.Form == task.Question || m.Form == task.Report
	if byCode && err != nil {
		return err
	}
	if !policy.RightsOf(t.Role).Reports || len(refusals) < len(m.Recipients()) {
		return nil
	}
	for _, r := range refusals {
		if r.Address == t.Request.From && (byCode || r.ByName) {
			return errors.New(r.Reason)
		}
	}
	return nil
}

func (s *sender) sentLetter(t *task.Task, m task.Mail) task.Letter {
	letter := task.Letter{
		MailRef: task.MailRef{
			Place: task.Place{Folder: "Sent"}, Letter: m.ID, MessageID: s.rules.MessageID(m.ID),
			From: s.rules.From(t, m).Addr, Subject: t.SubjectOf(m),
		},
		Task: t.ID, Thread: t.Thread, Date: s.now(), Text: m.Body,
		Sender: envoyAsSender, To: strings.Join(m.To, ", "), Cc: strings.Join(m.Cc, ", "),
	}
	if s.rules.ToOwners(m) {
		body, footer := prompt.ToOwner(t, m)
		letter.Text = strings.TrimSpace(body + "\n\n" + footer)
	}
	for i, a := range m.Attach {
		if a.Source.Kind == task.MailSource {
			break // the forwarded mail's own attachments take the numbers from here on
		}
		part := task.Part{Suffix: fmt.Sprint(".", i+1), Name: a.Filename, Type: a.Type, Size: a.Size}
		letter.Files = append(letter.Files, part)
	}
	return letter
}

// envoyAsSender is the Sender of the letters that Envoy wrote.
const envoyAsSender = "you, Envoy"

// fileCopy files a mail in Sent.
func (s *sender) fileCopy(ctx context.Context, step Step, e task.FileCopy) error {
	if s.config.SavesSent() {
		return nil
	}
	return s.withMemory(ctx, step.Task, func() error {
		raw, err := s.ledger.Blob(step.Task.ID, "mail "+e.ID)
		if err != nil {
			return err
		}
		return s.file(ctx, step, e.ID, raw, "Sent", mailbox.Seen)
	})
}

func (s *sender) file(
	ctx context.Context, step Step, id string, raw []byte, folder string, flags ...mailbox.Flag,
) error {
	_, err := s.mailbox.Append(ctx, mailbox.Delivery{
		Folder: folder, Raw: raw, MessageID: s.rules.MessageID(id), Flags: flags, Again: step.Again,
	})
	return err
}

// checkpoint delivers the task as it will be once that is done.
func (s *sender) checkpoint(ctx context.Context, step Step, e task.Checkpoint) (o task.Outcome, err error) {
	t, self := step.Task, s.config.Address
	raw, err := s.stored(t, e.ID, func() (message.Outgoing, error) {
		next := engine.Apply(*t, task.Outcome{At: s.now()}, step.Env)
		sealed, err := s.key.Seal(next)
		out := message.Outgoing{
			From: s.rules.From(t, task.Mail{}), To: []string{self},
			Files: []message.File{{Name: task.ContinuationFile, Type: "application/json", Data: sealed}},
		}
		out.Subject, out.Markdown = prompt.Continuation(&next, s.config.Zone)
		return out, err
	})
	if err != nil {
		return o, err
	}
	delivery := mailbox.Delivery{
		Folder: t.Request.Folder, Raw: raw, MessageID: s.rules.MessageID(e.ID), Again: step.Again, Locate: true,
	}
	if e.Parked {
		delivery.Folder, delivery.Flags = policy.WaitingFolder, []mailbox.Flag{mailbox.Seen}
	} else if s.config.Continuation.Via == "smtp" {
		// One that SMTP will not take is appended instead.
		refused, err := s.outbox.Send(ctx, self, []string{self}, raw)
		if stops(ctx, err) || err == nil && len(refused) == 0 {
			return o, err
		}
	}
	set, err := s.mailbox.Append(ctx, delivery)
	if err != nil && !stops(ctx, err) {
		err = fault.Config(fmt.Errorf("store the continuation of task %s: %w", t.ID, err),
			"check that the mailbox has room, and may make the folder "+delivery.Folder)
	}
	return task.Outcome{Product: task.Saved(fetch.PlaceOf(set, set.UIDs))}, err
}
