package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/store/names"
)

func (p *proposal) notes(r task.Response) {
	for _, w := range r.WriteNotes {
		p.note(task.WriteNote{NoteWrite: w})
	}
	for _, key := range r.DeleteNotes {
		p.note(task.WriteNote{NoteWrite: task.NoteWrite{Key: key}, Delete: true})
	}
}

func (p *proposal) note(w task.WriteNote) {
	key, err := names.Key(w.Key)
	act, decision := noteAct(w), p.actor().WriteNote(key)
	if !p.valid(act, w.Key, err) || !p.allowed(act, key, decision) {
		return
	}
	if now := p.versions[key]; now == "" {
		delete(p.t.Versions, key)
	} else if !w.Append && !w.Delete && now != p.t.Versions[key] {
		p.valid(act, key, errors.New("you had not read all of it as it is now; it is loaded, so write it again or append"))
		pages := p.pagesOf(key)
		p.reads = append(slices.DeleteFunc(p.reads, func(s task.Source) bool { return slices.Contains(pages, s) }), pages...)
		return
	}
	w.Key, w.ID = key, p.newID()
	if decision.Verdict == policy.Ask {
		p.held = append(p.held, w)
	} else {
		p.writes = append(p.writes, w)
	}
}

// pagesOf returns a note's first page, and the others that the task holds.
func (s *step) pagesOf(key string) []task.Source {
	pages := []task.Source{noteAt(key)}
	for _, m := range s.t.Material {
		if m.Kind == task.NoteSource && m.Name == key && m.Page > 0 {
			pages = append(pages, m.Source)
		}
	}
	return pages
}

func noteAct(w task.WriteNote) task.Act {
	if w.Delete {
		return task.ActDeleteNote
	}
	return task.ActWriteNote
}

func noteAt(key string) task.Source { return task.Source{Kind: task.NoteSource, Name: key} }

func (p *proposal) files(writes []task.FileWrite) {
	for _, w := range writes {
		path, err := names.Path(strings.TrimPrefix(w.Path, "file:"))
		if !p.valid(task.ActWriteFile, w.Path, err) || !p.allowed(task.ActWriteFile, path, p.actor().WriteFile(path)) {
			continue
		}
		w.Path = path
		if w.Append {
			p.writes = append(p.writes, task.Measure{Path: path})
		}
		p.writes = append(p.writes, task.WriteFile{FileWrite: w})
	}
}

func (p *proposal) filing(r task.Response) {
	for _, m := range r.MoveEmails {
		p.move(task.Move{Ref: m.Ref, Folder: strings.Trim(m.Folder, " /")})
	}
	for _, ref := range r.DeleteEmails {
		p.move(task.Move{Ref: ref, Folder: "Trash", Delete: true})
	}
}

func (p *proposal) move(m task.Move) {
	var err error
	m.Ref = fold(m.Ref)
	if i, ok := p.t.MailIndex(m.Ref); ok {
		m.Place, m.Count = p.t.Mails[i].Place, 1
	} else if i, ok := p.t.SearchIndex(m.Ref); ok {
		m.Place, m.Count = p.t.Searches[i].Place, p.t.Searches[i].Count
	} else {
		err = errUnknownRef
	}
	if m.Folder == "" {
		err = errors.New("name a folder")
	}
	act, target := moveAct(m), m.Folder+" "+m.Ref
	if p.valid(act, target, err) && p.allowed(act, target, p.actor().Move(m)) && m.Count > 0 {
		p.moves = append(p.moves, m)
	}
}

func moveAct(m task.Move) task.Act {
	if m.Delete {
		return task.ActDeleteMail
	}
	return task.ActMove
}

func (p *proposal) cancel(refs []string) {
	for _, ref := range refs {
		if i, ok := p.t.TaskIndex(fold(ref)); !ok {
			p.valid(task.ActCancel, ref, errUnknownRef)
		} else if p.allowed(task.ActCancel, ref, p.actor().Cancel()) {
			p.held = append(p.held, task.Cancel{Task: p.t.Tasks[i]})
		}
	}
}

func (p *proposal) schedule(r *task.Recurrence) {
	if r == nil || *r == (task.Recurrence{}) {
		return
	}
	_, err := r.Next(p.now, p.Zone)
	if strings.TrimSpace(r.Request) == "" {
		err = errors.New("say in request what is to be done each time")
	}
	if p.valid(task.ActSchedule, r.Cron, err) && p.allowed(task.ActSchedule, r.Cron, p.actor().Schedule()) {
		p.held = append(p.held, task.Schedule{Recurrence: *r, ID: task.ID(p.newID())})
	}
}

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
		m.To = p.askers()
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
