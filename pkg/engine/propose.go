package engine

import (
	"errors"
	"slices"
	"strings"

	"envoy/pkg/notes"
	"envoy/pkg/policy"
	"envoy/pkg/task"
	"envoy/pkg/workspace"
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
	key, err := notes.CleanKey(w.Key)
	act, decision := noteAct(w), p.actor().WriteNote(key)
	if !p.valid(act, w.Key, err) || !p.allowed(act, key, decision) {
		return
	}
	if now := p.versions[key]; now == "" {
		delete(p.t.Versions, key)
	} else if !w.Append && !w.Delete && now != p.t.Versions[key] {
		p.valid(act, key, errors.New("you had not read all of it as it is now; it is loaded, so write it again or append"))
		p.reads = append(slices.DeleteFunc(p.reads, func(s task.Source) bool { return s == noteAt(key) }), noteAt(key))
		return
	}
	w.Key, w.ID = key, p.newID()
	if decision.Verdict == policy.Ask {
		p.held = append(p.held, w)
	} else {
		p.writes = append(p.writes, w)
	}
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
		path, err := workspace.CleanPath(strings.TrimPrefix(w.Path, "file:"))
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
