package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

func (p *proposal) mail(writes []task.MailWrite) {
	for _, w := range writes {
		m, err := p.address(w)
		if err == nil {
			err = p.fill(&m, w)
		}
		need := p.actor().Describe(task.Send{Mail: m})
		switch {
		case !p.valid(need.Act, need.Target, err):
		case p.repeats(m):
			p.record(task.Fact{
				Act: need.Act, Result: task.Skipped, Target: need.Target, Detail: "that very mail has gone already",
			})
		default:
			m.ID = p.newID()
			p.propose(task.Send{Mail: m})
		}
	}
}

// address gives a mail its sender and its recipients.
func (p *proposal) address(w task.MailWrite) (m task.Mail, err error) {
	m.Draft = w.Draft || p.actor().OnlyDrafts()
	m.AsOwner = w.AsOwner && !m.Draft
	if m.To, err = recipients(w.To, nil); err != nil {
		return m, err
	}
	if i, ok := p.task.MailIndex(task.Fold(w.InReplyTo)); ok && m.To == nil && (m.Draft || m.AsOwner) {
		m.To = []string{p.task.Mails[i].From} // the owner's own reply goes to the one whom it answers
	}
	if m.To == nil {
		m.To = p.askers()
	}
	if m.Cc, err = recipients(w.Cc, m.To); err != nil {
		return m, err
	}
	if m.AsOwner && p.task.Request.From != p.Rules.Mailbox() {
		return m, errors.New("as_owner works only in the requester's own mailbox; send it as Envoy")
	}
	return m, nil
}

func recipients(typed, except []string) (addresses []string, err error) {
	for _, one := range typed {
		address := message.CanonicalAddress(one)
		if address == "" && strings.TrimSpace(one) != "" {
			return nil, fmt.Errorf("%q is not one mail address", one)
		}
		if address != "" && !slices.Contains(addresses, address) && !slices.Contains(except, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// fill gives a mail its content and its place in a conversation.
func (p *proposal) fill(m *task.Mail, w task.MailWrite) error {
	m.Subject, m.Body = strings.Join(strings.Fields(w.Subject), " "), w.Body
	if strings.TrimSpace(w.Body) == "" && len(w.Attach) == 0 {
		return errors.New("the mail is empty")
	}
	for _, typed := range w.Attach {
		source, err := p.attachable(strings.TrimSpace(typed))
		if err != nil {
			return fmt.Errorf("attach %s: %w", typed, err)
		}
		m.Attach = append(m.Attach, task.Attachment{Source: source})
	}
	// A mail joins the thread of an owner's request only if its recipients got that request, whatever the model says.
	if ref := task.Fold(w.InReplyTo); ref != "" && (ref != "m1" || !p.task.Mails[0].Owner) {
		parent, ok := p.task.MailIndex(ref)
		if !ok {
			return fmt.Errorf("in_reply_to %s: %w", w.InReplyTo, task.ErrUnknownRef)
		}
		m.Parent = parent
	} else if !p.answersRequest(*m) {
		m.Parent, m.Subject = task.NoParent, cmp.Or(m.Subject, p.defaultSubject(*m))
	}
	return nil
}

// answersRequest reports whether a mail with no in_reply_to belongs under m1,
// and does not start a conversation.
func (p *proposal) answersRequest(m task.Mail) bool {
	request := p.task.Mails[0]
	if p.Rules.AllOwners(m.Recipients()) && p.task.Request.StartedByCode() {
		return request.Owner && m.Subject == ""
	}
	return !slices.ContainsFunc(m.Recipients(), func(to string) bool {
		return !p.Rules.IsOwner(to) && to != request.From && !slices.Contains(p.task.Request.Copied, to)
	})
}

// defaultSubject names a mail that starts a conversation. Only owners get the
// request's subject, since it is private.
func (p *proposal) defaultSubject(m task.Mail) string {
	for _, file := range m.Attach {
		if i, ok := p.task.MailIndex(file.Source.Name); ok && file.Source.Kind == task.MailSource {
			return "Fwd: " + p.task.Mails[i].Subject
		}
	}
	if p.Rules.ToOwners(m) {
		return ""
	}
	words := strings.Fields(m.Body)
	return cmp.Or(fmt.Sprintf("%.80s", strings.Join(words[:min(len(words), 8)], " ")), "(no subject)")
}

func (p *proposal) attachable(typed string) (task.Source, error) {
	switch {
	case strings.HasPrefix(typed, "file:"):
		return fileSource(typed)
	case strings.HasPrefix(typed, "note:"):
		return noteSource(typed)
	}
	source, err := p.refSource(typed)
	if err != nil || source.Kind != task.MailSource && source.Kind != task.AttachmentSource {
		err = errors.New("use a ref that has been shown, file:PATH or note:KEY")
	}
	return source, err
}

// repeats reports whether m has just been sent. Its attachments may differ if
// anything was written since.
func (p *proposal) repeats(m task.Mail) bool {
	fingerprint, written := m.Fingerprint(), false
	for _, e := range p.effects {
		if send, ok := e.(task.Send); ok && send.Mail.Fingerprint() == fingerprint {
			return true
		}
		written = written || task.Is[task.WriteNote](e) || task.Is[task.WriteFile](e)
	}
	for _, f := range slices.Backward(p.task.SinceWaking()) {
		if f.Digest == fingerprint && f.Result == task.Done {
			return !written || m.Attach == nil
		}
		written = written || f.Changed() && f.Digest == ""
	}
	return false
}
