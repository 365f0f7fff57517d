package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"envoy/pkg/engine"
	"envoy/pkg/fault"
	"envoy/pkg/ledger"
	"envoy/pkg/mailbox"
	"envoy/pkg/message"
	"envoy/pkg/outbox"
	"envoy/pkg/policy"
	"envoy/pkg/prompt"
	"envoy/pkg/task"
)

// attachLimit is what fits in a mail of 64 MB once it is encoded.
const attachLimit = 45 << 20

func (p *Performer) freeze(ctx context.Context, t *task.Task, e task.Freeze) (o task.Outcome, err error) {
	total := 0
	for _, source := range e.Sources {
		file, err := p.attachable(ctx, t, source)
		if total += len(file.Data); total > attachLimit {
			err = errors.New("the attachments would take the mail past the limit of 64 MB")
		}
		if err != nil && !stops(ctx, err) {
			return o, fmt.Errorf("%s: %s", source, reason(err))
		} else if err != nil {
			return o, err
		}
		a := task.Attachment{Source: source, Filename: file.Name, Type: file.Type, Size: len(file.Data), Digest: task.Digest(file.Data)}
		if err := p.Ledger.PutBlob(t.ID, a.Digest, file.Data, true); err != nil {
			return o, err
		}
		o.Frozen = append(o.Frozen, a)
	}
	return o, nil
}

func (p *Performer) attachable(ctx context.Context, t *task.Task, source task.Source) (message.File, error) {
	file, err := p.file(ctx, t, source)
	text := isText(file.Data)
	if text || file.Type == "message/rfc822" {
		file.Data = []byte(p.Redact(string(file.Data))) // a forwarded mail's To may be the secret address
	}
	if text && file.Type == "" {
		file.Type = cmp.Or(map[string]string{".csv": "text/csv", ".md": "text/markdown", ".html": "text/html", ".ics": "text/calendar"}[path.Ext(file.Name)], "text/plain") + "; charset=utf-8"
	}
	file.Type = cmp.Or(file.Type, mime.TypeByExtension(path.Ext(file.Name)), "application/octet-stream")
	return file, err
}

// thaw returns frozen attachments. One that the ledger lacks is read again,
// and must be the same bytes.
func (p *Performer) thaw(ctx context.Context, t *task.Task, frozen []task.Attachment) (files []message.File, err error) {
	for _, a := range frozen {
		file := message.File{Name: a.Filename, Type: a.Type}
		if file.Data, err = p.Ledger.Blob(t.ID, a.Digest); errors.Is(err, ledger.ErrNotFound) {
			if file, err = p.attachable(ctx, t, a.Source); err == nil && task.Digest(file.Data) != a.Digest {
				err = fmt.Errorf("%s has changed since it was attached", a.Source)
			}
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// MessageID returns the Message-ID of the mail with the given ID.
func (p *Performer) MessageID(id string) string {
	_, domain, _ := strings.Cut(p.Config.Address, "@")
	return id + ".envoy@" + domain
}

// stored returns a mail's bytes, which are durable before any server sees them.
func (p *Performer) stored(t *task.Task, id string, write func() (message.Outgoing, error)) ([]byte, error) {
	raw, err := p.Ledger.Blob(t.ID, "mail "+id)
	if !errors.Is(err, ledger.ErrNotFound) {
		return raw, err
	}
	out, err := write()
	if err != nil {
		return nil, err
	}
	out.From, out.ID, out.Date = message.Address{Name: "Envoy", Addr: p.Config.Address}, p.MessageID(id), p.Now()
	if raw, err = message.Compose(out); err != nil {
		return nil, err
	}
	return raw, cmp.Or(p.Ledger.PutBlob(t.ID, "mail "+id, raw, true), p.Ledger.Commit())
}

func (p *Performer) send(ctx context.Context, t *task.Task, m task.Mail, again bool) (o task.Outcome, err error) {
	raw, err := p.stored(t, m.ID, func() (message.Outgoing, error) { return p.write(ctx, t, m) })
	if err == nil && m.Draft {
		_, err = p.Mailbox.Append(ctx, mailbox.Delivery{Folder: "Drafts", Raw: raw, MessageID: p.MessageID(m.ID), Flags: []mailbox.Flag{mailbox.Draft, mailbox.Seen}, Again: again})
		return o, err
	}
	var refusals []outbox.Refusal
	if err == nil {
		refusals, err = p.outbox.Send(ctx, p.Config.Address, m.Recipients(), raw)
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
	ref := task.MailRef{Place: task.Place{Folder: "Sent"}, Letter: m.ID, MessageID: p.MessageID(m.ID), From: p.Config.Address, Subject: prompt.Subject(t, m)}
	letter := task.Letter{MailRef: ref, Task: t.ID, Thread: t.Thread, Sender: "you, Envoy", To: strings.Join(m.To, ", "), Cc: strings.Join(m.Cc, ", "), Date: p.Now(), Text: m.Body}
	if p.Env.Rules.ToOwners(m) {
		letter.Text = strings.TrimSpace(m.Body + "\n\n" + footer(t, m))
	}
	for i, a := range m.Attach {
		letter.Files = append(letter.Files, task.Part{Suffix: fmt.Sprint(".", i+1), Name: a.Filename, Type: a.Type, Size: a.Size})
	}
	return letter
}

func footer(t *task.Task, m task.Mail) string {
	if m.Closes == "" {
		return prompt.Receipt(t)
	}
	return strings.TrimSpace(prompt.Report(t, m.Closes) + "\n\n" + prompt.Receipt(t))
}

func (p *Performer) write(ctx context.Context, t *task.Task, m task.Mail) (out message.Outgoing, err error) {
	out = message.Outgoing{To: m.To, Cc: m.Cc, Subject: prompt.Subject(t, m), Markdown: m.Body, Draft: m.Draft}
	if m.Parent < len(t.Mails) && t.Mails[m.Parent].MessageID != "" {
		parent := t.Mails[m.Parent]
		out.InReplyTo, out.References = parent.MessageID, append(slices.Clone(parent.References), parent.MessageID)
	}
	if p.Env.Rules.ToOwners(m) && t.Role != task.Guest {
		// Some providers replace a plus form in From, and the reply must still reach Envoy.
		out.ReplyTo, out.Footer = cmp.Or(p.Env.Rules.SecretAddress(), p.Config.Address), footer(t, m)
	} else if !m.Draft {
		// A reply then names this mail even if a provider rewrites its Message-ID.
		out.References = append(out.References, p.MessageID(m.ID))
	}
	switch {
	case m.Form == task.Question:
		return p.question(ctx, t, m, out), nil
	case m.Form == task.Report && m.Closes == task.Escalated:
		out.Markdown, out.Footer = out.Footer, ""
	case m.Form == task.Report && m.Closes != "":
		out.Markdown, out.Footer = prompt.Finished+"\n\n"+out.Footer, ""
	}
	out.Files, err = p.thaw(ctx, t, m.Attach)
	return out, err
}

// question writes the mail that asks for a yes, with what is to be judged.
// An exhibit that cannot be had is left out: the question must still go.
func (p *Performer) question(ctx context.Context, t *task.Task, m task.Mail, out message.Outgoing) message.Outgoing {
	q := prompt.Question{
		Task: t, Rules: p.Env.Rules, Now: p.Now(), Ask: p.Env.Phases.Phases[t.Phase].Question,
		Secret: p.Key.Secret(t.ID, m.ID), ReplyTo: out.ReplyTo,
	}
	switch wait, _ := task.First[task.Await](t.Todo); wait.For {
	case task.ForConfirmation:
		letter, _ := p.Ledger.Letter(t.Mails[0].Letter)
		q.Exhibit = prompt.Exhibit(letter, p.Config.Zone)
	case task.ForSignOff:
		out.Files = p.artifacts(ctx, t)
		if len(out.Files) == 1 && isText(out.Files[0].Data) {
			q.Exhibit = string(out.Files[0].Data)
		}
	default:
		for _, e := range prompt.Held(t) {
			if send, ok := e.(task.Send); ok && !p.Env.Rules.ToOwners(send.Mail) {
				files, _ := p.thaw(ctx, t, send.Mail.Attach)
				out.Files = append(out.Files, files...)
			}
		}
	}
	out.Files = slices.DeleteFunc(out.Files, func(f message.File) bool { return len(f.Data) > 10<<20/len(out.Files) })
	out.Subject, out.Markdown = q.Write()
	return out
}

func (p *Performer) artifacts(ctx context.Context, t *task.Task) (files []message.File) {
	var paths []string
	for _, name := range t.Pipeline.Phases {
		for _, artifact := range t.Pipeline.Envelopes[name].Artifacts {
			paths = append(paths, path.Clean(strings.TrimPrefix(artifact, "file:")))
		}
	}
	for _, artifact := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if file, err := p.attachable(ctx, t, task.Source{Kind: task.FileSource, Name: artifact}); err == nil {
			files = append(files, file)
		}
	}
	return files
}

func (p *Performer) fileCopy(ctx context.Context, t *task.Task, e task.FileCopy, again bool) error {
	if p.Config.SavesSent() {
		return nil
	}
	raw, err := p.Ledger.Blob(t.ID, "mail "+e.ID)
	if err == nil {
		_, err = p.Mailbox.Append(ctx, mailbox.Delivery{Folder: "Sent", Raw: raw, MessageID: p.MessageID(e.ID), Flags: []mailbox.Flag{mailbox.Seen}, Again: again})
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
	delivery := mailbox.Delivery{Folder: t.Request.Folder, Raw: raw, MessageID: p.MessageID(e.ID), Again: again, Locate: true}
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
	return task.Outcome{Place: PlaceOf(set, set.UIDs)}, err
}
