package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/policy"
	"envoy/pkg/task"
)

func (p *proposal) mail(writes []task.MailWrite) {
	for _, w := range writes {
		m, err := p.address(w)
		act, to := mailAct(m), strings.Join(m.Recipients(), ", ")
		switch {
		case !p.valid(act, to, err):
		case p.repeats(m):
			p.record(task.Fact{Act: act, Result: task.Skipped, Target: to, Detail: "that very mail has gone already"})
		case p.allowed(act, to, p.actor().Send(m, p.t.Count(task.ActSend, task.ActDraft)+len(p.mails))):
			m.ID = p.newID()
			p.mails = append(p.mails, m)
		}
	}
}

func mailAct(m task.Mail) task.Act {
	switch {
	case m.Form == task.Question:
		return task.ActAsk
	case m.Form == task.Report:
		return task.ActReport
	case m.Draft:
		return task.ActDraft
	}
	return task.ActSend
}

// address fills in a mail's defaults and resolves its refs.
func (p *proposal) address(w task.MailWrite) (m task.Mail, err error) {
	m = task.Mail{Subject: strings.Join(strings.Fields(w.Subject), " "), Body: w.Body, Draft: w.Draft}
	m.Draft = m.Draft || p.t.Role == task.Guest && p.Rules.Guests == policy.Draft
	if m.To, err = recipients(w.To, nil); err != nil {
		return m, err
	}
	if m.To == nil {
		m.To = []string{p.t.Request.From}
	}
	if m.Cc, err = recipients(w.Cc, m.To); err != nil {
		return m, err
	}
	parent, ok := p.t.MailIndex(cmp.Or(fold(w.InReplyTo), "m1"))
	m.Parent = parent
	switch {
	case !ok:
		return m, fmt.Errorf("in_reply_to %s: %w", w.InReplyTo, errUnknownRef)
	case strings.TrimSpace(w.Body) == "" && len(w.Attach) == 0:
		return m, errors.New("the mail is empty")
	}
	for _, typed := range w.Attach {
		source, err := p.attachable(strings.TrimSpace(typed))
		if err != nil {
			return m, fmt.Errorf("attach %s: %w", typed, err)
		}
		m.Attach = append(m.Attach, task.Attachment{Source: source})
	}
	return m, nil
}

func recipients(typed, except []string) (addresses []string, err error) {
	for _, one := range typed {
		address := policy.CanonicalAddress(one)
		if address == "" && strings.TrimSpace(one) != "" {
			return nil, fmt.Errorf("%q is not one mail address", one)
		}
		if address != "" && !slices.Contains(addresses, address) && !slices.Contains(except, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func (p *proposal) attachable(typed string) (task.Source, error) {
	if strings.HasPrefix(typed, "file:") {
		return fileSource(typed)
	}
	if !strings.HasPrefix(typed, "note:") {
		source, err := p.refSource(typed)
		if err != nil || source.Kind != task.MailSource && source.Kind != task.AttachmentSource {
			err = errors.New("use a ref that has been shown, file:PATH or note:KEY")
		}
		return source, err
	}
	source, err := noteSource(typed)
	if slices.ContainsFunc(p.held, func(e task.Effect) bool { w, ok := e.(task.WriteNote); return ok && w.Key == source.Name }) {
		err = errors.New("its new text waits for the owner's yes; attach it in a later response")
	}
	return source, err
}

// repeats reports whether m has just been sent. Its attachments may differ if
// anything was written since.
func (p *proposal) repeats(m task.Mail) bool {
	fingerprint := m.Fingerprint()
	if slices.ContainsFunc(p.mails, func(other task.Mail) bool { return other.Fingerprint() == fingerprint }) {
		return true
	}
	written := p.writes != nil
	for _, f := range slices.Backward(p.t.SinceWaking()) {
		if f.Digest == fingerprint && f.Result == task.Done {
			return !written || m.Attach == nil
		}
		written = written || f.Changed() && f.Digest == ""
	}
	return false
}
