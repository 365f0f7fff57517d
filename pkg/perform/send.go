package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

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

// deferral is how long a server may put off mail to others before the model is told.
const deferral = 4 * time.Hour

// MessageID returns the Message-ID of the mail with the given ID.
func MessageID(cfg *config.Config, id string) string {
	_, domain, _ := strings.Cut(cfg.Address, "@")
	return id + ".envoy@" + domain
}

// holdingMail runs use once there is room for the task's attachments and stored mail.
func (p *Performer) holdingMail(ctx context.Context, t *task.Task, use func() error) error {
	size, err := p.Ledger.TransientSize(t.ID)
	if err != nil {
		return err
	}
	return p.outgoing.Hold(ctx, size, use)
}

// stored returns a mail's bytes, which are durable before any server sees them.
func (p *Performer) stored(t *task.Task, id string, compose func() (message.Outgoing, error)) ([]byte, error) {
	raw, err := p.Ledger.Blob(t.ID, "mail "+id)
	if !errors.Is(err, ledger.ErrNotFound) {
		return raw, err
	}
	out, err := compose()
	if err != nil {
		return nil, err
	}
	out.From, out.ID, out.Date = message.Address{Name: "Envoy", Addr: p.Config.Address}, MessageID(p.Config, id), p.Now()
	if raw, err = message.Compose(out); err != nil {
		return nil, err
	}
	if err := p.Ledger.PutBlob(t.ID, "mail "+id, raw, true); err != nil {
		return nil, err
	}
	return raw, p.Ledger.Commit()
}

func (p *Performer) send(ctx context.Context, t *task.Task, m task.Mail, again bool) (o task.Outcome, err error) {
	raw, err := p.stored(t, m.ID, func() (message.Outgoing, error) { return p.compose(ctx, t, m) })
	if err == nil && m.Draft {
		flags := []mailbox.Flag{mailbox.Draft, mailbox.Seen}
		_, err = p.Mailbox.Append(ctx, mailbox.Delivery{Folder: "Drafts", Raw: raw, MessageID: MessageID(p.Config, m.ID), Flags: flags, Again: again})
		return o, err
	}
	var refusals []outbox.Refusal
	if err == nil {
		refusals, err = p.outbox.Send(ctx, p.Config.Address, m.Recipients(), raw)
	}
	if errors.Is(err, outbox.ErrDeferred) && !p.Env.Rules.ToOwners(m) && p.Now().Sub(message.ParseHeader(raw).Date) > deferral {
		return o, fmt.Errorf("it went to nobody in %.0f hours: %s", deferral.Hours(), err.Error())
	}
	if cause := unreachable(t, m, refusals, err); cause != nil && !stops(ctx, err) {
		err = fmt.Errorf("send mail to the owner %s: %w", t.Request.From, cause)
		return o, fault.Config(err, "check owners in the config, and that the SMTP account may write to them")
	}
	o.Refused = map[string]string{}
	for _, r := range refusals {
		o.Refused[r.Address] = cmp.Or(r.Reason, "refused")
	}
	if err != nil || m.Form == task.Question || t.Role == task.Guest || len(refusals) == len(m.Recipients()) {
		return o, err
	}
	return o, p.Ledger.Stage(ledger.Batch{Letters: []task.Letter{p.sentLetter(t, m)}})
}

// unreachable returns the cause if nothing that the model could do would get
// a mail to the owner. Nobody is left to tell then, so the run fails and the
// mail stays queued.
func unreachable(t *task.Task, m task.Mail, refusals []outbox.Refusal, err error) error {
	byCode := m.Form != task.Written
	if byCode && err != nil {
		return err
	}
	if t.Role == task.Guest || len(refusals) < len(m.Recipients()) {
		return nil
	}
	for _, r := range refusals {
		if r.Address == t.Request.From && (byCode || r.ByName) {
			return errors.New(r.Reason)
		}
	}
	return nil
}

func (p *Performer) sentLetter(t *task.Task, m task.Mail) task.Letter {
	ref := task.MailRef{Place: task.Place{Folder: "Sent"}, Letter: m.ID, MessageID: MessageID(p.Config, m.ID), From: p.Config.Address, Subject: prompt.Subject(t, m)}
	letter := task.Letter{
		MailRef: ref, Task: t.ID, Thread: t.Thread, Date: p.Now(), Text: m.Body,
		Sender: "you, Envoy", To: strings.Join(m.To, ", "), Cc: strings.Join(m.Cc, ", "),
	}
	if p.Env.Rules.ToOwners(m) {
		letter.Text = strings.TrimSpace(m.Body + "\n\n" + footer(t, m))
	}
	for i, a := range m.Attach {
		letter.Files = append(letter.Files, task.Part{Suffix: fmt.Sprint(".", i+1), Name: a.Filename, Type: a.Type, Size: a.Size})
	}
	return letter
}

func (p *Performer) fileCopy(ctx context.Context, t *task.Task, e task.FileCopy, again bool) error {
	if p.Config.SavesSent() {
		return nil
	}
	raw, err := p.Ledger.Blob(t.ID, "mail "+e.ID)
	if err == nil {
		_, err = p.Mailbox.Append(ctx, mailbox.Delivery{Folder: "Sent", Raw: raw, MessageID: MessageID(p.Config, e.ID), Flags: []mailbox.Flag{mailbox.Seen}, Again: again})
	}
	return err
}

// checkpoint delivers the task as it will be once that is done.
func (p *Performer) checkpoint(ctx context.Context, t *task.Task, e task.Checkpoint, again bool) (o task.Outcome, err error) {
	raw, err := p.stored(t, e.ID, func() (message.Outgoing, error) {
		next := engine.Apply(*t, task.Outcome{At: p.Now()}, p.Env)
		sealed, err := p.Key.Seal(next)
		out := message.Outgoing{To: []string{p.Config.Address}, Files: []message.File{{Name: task.ContinuationFile, Type: "application/json", Data: sealed}}}
		out.Subject, out.Markdown = prompt.Continuation(&next, p.Config.Zone)
		return out, err
	})
	if err != nil {
		return o, err
	}
	delivery := mailbox.Delivery{Folder: t.Request.Folder, Raw: raw, MessageID: MessageID(p.Config, e.ID), Again: again, Locate: true}
	if e.Parked {
		delivery.Folder, delivery.Flags = policy.WaitingFolder, []mailbox.Flag{mailbox.Seen}
	} else if p.Config.Continuation.Via == "smtp" {
		if refused, err := p.outbox.Send(ctx, p.Config.Address, []string{p.Config.Address}, raw); err != nil || len(refused) == 0 {
			return o, err
		}
	}
	set, err := p.Mailbox.Append(ctx, delivery)
	if err != nil && !stops(ctx, err) {
		err = fault.Config(fmt.Errorf("store the continuation of task %s: %w", t.ID, err), "check that the mailbox has room, and may make the folder "+delivery.Folder)
	}
	return task.Outcome{Place: fetch.PlaceOf(set, set.UIDs)}, err
}
