package engine

import (
	"slices"

	"envoy/pkg/task"
)

// shed drops the oldest material until that many tokens are free.
func (s *step) shed(tokens int) {
	s.t.Material = slices.DeleteFunc(s.t.Material, func(m task.Material) bool {
		if tokens <= 0 || m.Source == task.TheRequest() {
			return false
		}
		tokens -= m.Tokens
		s.record(task.Fact{Act: task.ActRead, Result: task.Skipped, Target: m.String(), Detail: "it dropped out of a full prompt; ask again if you need it"})
		return true
	})
}

// refresh reads the matching material again.
func (s *step) refresh(match func(task.Material) bool) {
	read := task.Read{Quiet: true}
	for _, m := range s.t.Material {
		if match(m) {
			read.Sources = append(read.Sources, m.Source)
		}
	}
	if read.Sources != nil {
		s.then(read)
	}
}

func (s *step) gathered(e task.Read, found []task.Found) {
	for _, f := range found {
		if f.Failure != "" && f.Source == task.TheRequest() && s.t.Ending == "" {
			s.abort(task.Escalated, "the request cannot be read: "+f.Failure)
			return
		}
		fact := task.Fact{Act: task.ActRead, Result: task.Done, Target: f.String()}
		if f.Kind != task.NoteSearch {
			fact.Also = []string{f.Name}
		}
		if s.isNewFetch(f.Source) {
			fact.Count = 1
		}
		if f.Failure != "" {
			fact.Result, fact.Detail = task.Failed, f.Failure
			s.t.FailedFetches = append(s.t.FailedFetches, f.String())
		}
		s.keep(f.Material)
		if f.Failure != "" || !e.Quiet {
			s.record(fact)
		}
	}
}

// keep adds material at the end, unless the prompt holds those very bytes.
func (s *step) keep(m task.Material) {
	i := slices.IndexFunc(s.t.Material, func(old task.Material) bool { return old.Source == m.Source })
	switch {
	case i >= 0 && m.Digest != "" && (m.Opening() || s.t.Material[i].Digest == m.Digest):
		s.t.Material[i] = m
		return
	case i >= 0:
		s.t.Material = slices.Delete(s.t.Material, i, i+1)
	}
	if m.Digest != "" {
		s.t.Material = append(s.t.Material, m)
	}
}

// changed keeps the prompt true to a note or file that the task has changed.
func (s *step) changed(source task.Source, gone bool) {
	same := func(m task.Material) bool { return m.Kind == source.Kind && m.Name == source.Name }
	s.t.FailedFetches = slices.DeleteFunc(s.t.FailedFetches, func(failed string) bool { return failed == source.String() })
	if gone {
		s.t.Material = slices.DeleteFunc(s.t.Material, same)
	}
	s.refresh(same)
}
