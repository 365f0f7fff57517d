package engine

import (
	"errors"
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
	if !p.valid(p.actor().Describe(w).Act, w.Key, err) {
		return
	}
	w.Key, w.ID = key, p.newID()
	now := p.present.Versions[key]
	if now == "" {
		delete(p.task.Versions, key)
	}
	unread := !w.Append && !w.Delete && now != p.task.Versions[key]
	if !unread || p.refusal(w) != "" {
		p.propose(w)
		return
	}
	p.refuse(task.ActWriteNote, key,
		"you had not read all of it as it is now; it is loaded, so write it again or append")
	for _, page := range p.pagesOf(key) {
		if !p.reads(page) {
			p.propose(task.Read{Sources: []task.Source{page}})
		}
	}
}

// refusal returns the policy's reason to refuse an effect, if it has one.
func (p *proposal) refusal(e task.Effect) string {
	actor := p.actor()
	if decision := actor.Judge(actor.Describe(e))[0]; decision.Verdict == policy.Refuse {
		return decision.Reason
	}
	return ""
}

// pagesOf returns a note's first page, and the others that the task holds.
func (s *step) pagesOf(key string) []task.Source {
	pages := []task.Source{noteAt(key)}
	for _, m := range s.task.Material {
		if m.Kind == task.NoteSource && m.Name == key && m.Page > 0 {
			pages = append(pages, m.Source)
		}
	}
	return pages
}

func noteAt(key string) task.Source  { return task.Source{Kind: task.NoteSource, Name: key} }
func fileAt(path string) task.Source { return task.Source{Kind: task.FileSource, Name: path} }

func (p *proposal) files(writes []task.FileWrite) {
	for _, w := range writes {
		path, err := names.Path(strings.TrimPrefix(w.Path, "file:"))
		if p.valid(task.ActWriteFile, w.Path, err) {
			w.Path = path
			p.propose(task.WriteFile{FileWrite: w})
		}
	}
}

// calls proposes the response's calls, which Prepare has described.
func (p *proposal) calls() {
	for _, fault := range p.present.Faults {
		p.refuse(task.ActAction, fault.Action, fault.Reason)
	}
	proposed := map[string]bool{}
	for _, call := range p.present.Calls {
		switch {
		case proposed[call.Fingerprint()]:
		case call.Need.Class == task.Reads && p.holdsOutputOf(call):
			p.record(task.Fact{Act: task.ActRead, Result: task.Skipped, Target: call.Action, Detail: inPrompt})
		default:
			proposed[call.Fingerprint()], call.ID = true, p.newID()
			p.propose(call)
		}
	}
}

func (s *step) holdsOutputOf(call task.Call) bool {
	return slices.ContainsFunc(s.task.Material, func(m task.Material) bool {
		i, ok := s.task.OutputIndex(m.Name)
		freshFirstPage := m.Kind == task.OutputSource && m.Page == 0 && !m.Stale
		return ok && freshFirstPage && s.task.Outputs[i].Call == call.Fingerprint()
	})
}

// moves returns the moves that are queued for the task's end, with the response's.
func (p *proposal) moves(r task.Response) []task.Move {
	var asked []task.Move
	for _, m := range r.MoveEmails {
		asked = append(asked, task.Move{Ref: m.Ref, Folder: strings.Trim(m.Folder, " /")})
	}
	for _, ref := range r.DeleteEmails {
		asked = append(asked, task.Move{Ref: ref, Folder: "Trash", Delete: true})
	}
	queued := slices.Clone(p.task.Moves)
	for _, m := range asked {
		mail, err := p.task.SelectToMove(m.Ref)
		m.Ref, m.Places, m.Count = mail.Ref, mail.Places, mail.Count
		if m.Folder == "" {
			err = errors.New("name a folder")
		} else if all, _ := p.task.Select(m.Ref); m.Count == 0 && all.Count > 0 {
			err = errors.New("its mail is in Sent or Drafts, and moves only if the search names that folder")
		} else if reason := p.refusal(m); err == nil && reason != "" {
			err = errors.New(reason)
		}
		if p.valid(p.actor().Describe(m).Act, m.Folder+" "+m.Ref, err) && m.Count > 0 {
			queued = append(slices.DeleteFunc(queued, func(old task.Move) bool { return old.Ref == m.Ref }), m)
		}
	}
	return queued
}

func (s *step) queuedMoves() (moves []task.Effect) {
	for _, m := range s.task.Moves {
		moves = append(moves, m)
	}
	return moves
}

func (p *proposal) cancel(refs []string) {
	for _, ref := range refs {
		if i, ok := p.task.TaskIndex(task.Fold(ref)); ok {
			p.propose(task.Cancel{Task: p.task.Tasks[i]})
		} else {
			p.valid(task.ActCancel, ref, task.ErrUnknownRef)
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
	if p.valid(task.ActSchedule, r.Cron, err) {
		p.propose(task.Schedule{Recurrence: *r, ID: task.ID(p.newID())})
	}
}
