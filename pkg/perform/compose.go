package perform

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// exhibitLimit is shared evenly by the files that go with a question. Encoded,
// they stay well within the 10 MB that the strictest servers take.
const exhibitLimit = 5 << 20

func (s *sender) compose(ctx context.Context, step Step, m task.Mail) (out message.Outgoing, err error) {
	t := step.Task
	out = message.Outgoing{
		From: s.rules.From(t, m), To: m.To, Cc: m.Cc, Subject: t.SubjectOf(m), Markdown: m.Body,
		Personal: m.Draft || m.AsOwner, CalendarMethod: m.CalendarMethod,
	}
	if m.Calendar != "" {
		out.Calendar = []byte(m.Calendar)
	}
	if parent, _ := t.ParentOf(m); parent.MessageID != "" {
		out.InReplyTo, out.References = parent.MessageID, append(slices.Clone(parent.References), parent.MessageID)
	}
	if s.rules.ToOwners(m) && policy.RightsOf(t.Role).Reports {
		// Some providers replace a plus form in From, and the reply must still reach Envoy.
		out.ReplyTo = cmp.Or(s.rules.SecretAddress(), s.rules.Address)
		out.Markdown, out.Footer = prompt.ToOwner(t, m)
	} else if !m.Draft {
		// A reply then names this mail even if a provider rewrites its Message-ID.
		out.References = append(out.References, s.rules.MessageID(m.ID))
	}
	if m.Form == task.Question {
		return s.question(ctx, step, m, out), nil
	}
	for _, attachment := range m.Attach {
		if err := s.attach(ctx, t, attachment, &out); err != nil {
			return out, err
		}
	}
	return out, nil
}

// attach adds a frozen file to a mail. A whole mail is forwarded inline.
func (s *sender) attach(ctx context.Context, t *task.Task, attachment task.Attachment, out *message.Outgoing) error {
	file, err := s.frozenFile(ctx, t, attachment)
	if err != nil || attachment.Source.Kind != task.MailSource {
		out.Files = append(out.Files, file)
		return err
	}
	forwarded, err := s.fetcher.Parse(attachment.Digest, file.Data)
	if err != nil {
		return err
	}
	// Its encoding may have hidden a secret from the redaction of its bytes.
	forwarded.Subject, forwarded.Text = s.fetcher.Redact(forwarded.Subject), s.fetcher.Redact(forwarded.Text)
	for i, part := range forwarded.Attachments {
		forwarded.Attachments[i].Data = s.sendable(message.File{Name: part.Name, Type: part.Type, Data: part.Data}).Data
	}
	out.Forwarded = append(out.Forwarded, forwarded)
	return nil
}

// question writes the mail that asks for a yes, with what is to be judged.
// An exhibit that cannot be had is left out: the question must still go.
func (s *sender) question(ctx context.Context, step Step, m task.Mail, out message.Outgoing) message.Outgoing {
	t := step.Task
	q := prompt.Question{Task: t, Rules: s.rules, Now: s.now(), Secret: s.key.Secret(t.ID, m.ID), ReplyTo: out.ReplyTo}
	switch wait, _ := task.First[task.Await](t.Todo); wait.For {
	case task.ForConfirmation:
		letter, _ := s.ledger.Letter(t.Mails[0].Letter)
		q.Exhibit = s.fetcher.Redact(prompt.Exhibit(letter, s.config.Zone))
	case task.ForSignOff:
		q.Ask, out.Files = step.Env.Phases.Phases[t.Phase].Question, s.artifacts(ctx, t)
		if len(out.Files) == 1 && isText(out.Files[0].Data) {
			q.Exhibit = string(out.Files[0].Data)
		}
	default:
		out.Files = s.heldFiles(ctx, t)
	}
	share := exhibitLimit / max(1, len(out.Files))
	out.Files = slices.DeleteFunc(out.Files, func(f message.File) bool { return len(f.Data) > share })
	out.Subject, out.Markdown = q.Write()
	return out
}

// heldFiles returns the attachments of the held mail to others.
func (s *sender) heldFiles(ctx context.Context, t *task.Task) (files []message.File) {
	for _, e := range prompt.Held(t) {
		send, _ := e.(task.Send)
		for _, attachment := range send.Mail.Attach {
			if s.rules.ToOwners(send.Mail) || attachment.Size > exhibitLimit {
				continue
			}
			if file, err := s.frozenFile(ctx, t, attachment); err == nil {
				files = append(files, file)
			}
		}
	}
	return files
}

// artifacts returns the files that a pipeline's phases have handed in.
func (s *sender) artifacts(ctx context.Context, t *task.Task) (files []message.File) {
	var paths []string
	for _, name := range t.Pipeline.Phases {
		for _, artifact := range t.Pipeline.Envelopes[name].Artifacts {
			paths = append(paths, path.Clean(strings.TrimPrefix(artifact, "file:")))
		}
	}
	for _, artifact := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		_ = s.fetcher.File(ctx, t, task.Source{Kind: task.FileSource, Name: artifact}, func(file message.File) error {
			files = append(files, s.sendable(file))
			return nil
		})
	}
	return files
}
