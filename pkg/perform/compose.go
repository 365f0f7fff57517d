package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

const (
	// attachLimit is what fits in a mail of 64 MB once it is encoded.
	attachLimit = 45 << 20
	// exhibitLimit is shared evenly by the files that go with a question.
	exhibitLimit = 10 << 20
)

var textTypes = map[string]string{".csv": "text/csv", ".md": "text/markdown", ".html": "text/html", ".ics": "text/calendar"}

func (p *Performer) compose(ctx context.Context, t *task.Task, m task.Mail) (out message.Outgoing, err error) {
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
		out.References = append(out.References, MessageID(p.Config, m.ID))
	}
	switch {
	case m.Form == task.Question:
		return p.question(ctx, t, m, out), nil
	case m.Form == task.Report && m.Closes == task.Completed:
		out.Markdown, out.Footer = prompt.Finished+"\n\n"+out.Footer, ""
	case m.Form == task.Report && m.Body == "":
		out.Markdown, out.Footer = out.Footer, ""
	}
	out.Files, err = p.thaw(ctx, t, m.Attach)
	return out, err
}

func footer(t *task.Task, m task.Mail) string {
	if m.Closes == "" {
		return prompt.Receipt(t)
	}
	return strings.TrimSpace(prompt.Report(t, m.Closes) + "\n\n" + prompt.Receipt(t))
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
	out.Files = slices.DeleteFunc(out.Files, func(f message.File) bool { return len(f.Data) > exhibitLimit/len(out.Files) })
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
		_ = p.withAttachable(ctx, t, task.Source{Kind: task.FileSource, Name: artifact}, func(file message.File) error {
			files = append(files, file)
			return nil
		})
	}
	return files
}

func (p *Performer) freeze(ctx context.Context, t *task.Task, e task.Freeze) (o task.Outcome, err error) {
	total := 0
	for _, source := range e.Sources {
		err := p.withAttachable(ctx, t, source, func(file message.File) error {
			total += len(file.Data)
			if total > attachLimit {
				return errors.New("the attachments would take the mail past the limit of 64 MB")
			}
			a := task.Attachment{Source: source, Filename: file.Name, Type: file.Type, Size: len(file.Data), Digest: task.Digest(file.Data)}
			o.Frozen = append(o.Frozen, a)
			return p.Ledger.PutBlob(t.ID, a.Digest, file.Data, true)
		})
		if stops(ctx, err) {
			return o, err
		} else if err != nil {
			return o, fmt.Errorf("%s: %s", source, reason(err))
		}
	}
	return o, nil
}

// withAttachable lends use a file as it would be sent.
func (p *Performer) withAttachable(ctx context.Context, t *task.Task, source task.Source, use func(message.File) error) error {
	return p.Fetcher.File(ctx, t, source, func(file message.File) error {
		text := isText(file.Data)
		if text || file.Type == "message/rfc822" {
			file.Data = []byte(p.Fetcher.Redact(string(file.Data))) // a forwarded mail's To may be the secret address
		}
		if text && file.Type == "" {
			file.Type = cmp.Or(textTypes[path.Ext(file.Name)], "text/plain") + "; charset=utf-8"
		}
		file.Type = cmp.Or(file.Type, mime.TypeByExtension(path.Ext(file.Name)), "application/octet-stream")
		return use(file)
	})
}

// thaw returns frozen attachments. One that the ledger lacks is read again,
// and must be the same bytes.
func (p *Performer) thaw(ctx context.Context, t *task.Task, frozen []task.Attachment) (files []message.File, err error) {
	for _, a := range frozen {
		data, err := p.Ledger.Blob(t.ID, a.Digest)
		if errors.Is(err, ledger.ErrNotFound) {
			err = p.withAttachable(ctx, t, a.Source, func(file message.File) error {
				if task.Digest(file.Data) != a.Digest {
					return fmt.Errorf("%s has changed since it was attached", a.Source)
				}
				data = file.Data
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		files = append(files, message.File{Name: a.Filename, Type: a.Type, Data: data})
	}
	return files, nil
}
