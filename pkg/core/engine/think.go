package engine

import (
	"fmt"
	"slices"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// callTries is how many calls one iteration may take before it escalates.
const callTries = 3

// Unfunded is the reason of a task that ended because it could not be paid for.
const Unfunded = "the guests' share of the budget was spent"

// fallbackPhase takes a task whose phase has lost its note. It is embedded.
const fallbackPhase = "working"

// think queues the next iteration, if the task may have one.
func (s *step) think() {
	limit := s.t.Retried + s.TotalIterations
	if most := s.rights().Iterations; most > 0 {
		limit = min(limit, s.t.Retried+most)
	}
	const noteGone = "its note was removed or changed"
	switch p := s.phase(); {
	case s.t.Iterations >= limit:
		reason := fmt.Sprintf("it was not finished after %d iterations, the limit for one task", s.t.Iterations)
		s.end(task.Escalated, reason)
	case p.Kind != phase.Agent && (s.t.Pipeline != nil || !s.rights().ForOwner || s.t.Phase == fallbackPhase):
		s.failPhase(noteGone)
	case p.Kind != phase.Agent:
		s.closeVisit(task.Fail, noteGone)
		s.enter(fallbackPhase)
		s.think()
	case p.Timeout > 0 && s.t.Visits[s.t.Visit()].Worked > p.Timeout:
		s.stuck("it ran past its timeout of " + p.Timeout.String())
	case p.HasGate(phase.GuideCovered) && (s.t.Guide == nil || s.t.Guide.Rounds == 0):
		s.then(task.Number{}, task.Think{})
	default:
		s.then(task.Think{})
	}
}

func (s *step) thought(o task.Outcome) {
	thought := task.ProductOf[task.Thought](o)
	s.shed(thought.Excess)
	switch {
	case thought.Unfunded:
		s.calledOff = true // the digest tells of a rule's task
		s.end(task.Cancelled, Unfunded)
	case thought.Lost:
		s.refresh(func(task.Material) bool { return true })
		s.think()
	case o.Failure != "":
		s.record(task.Fact{Act: task.ActCall, Result: task.Failed, Detail: o.Failure})
		if s.retry("call", callTries-1) {
			s.think()
		} else {
			reason := fmt.Sprintf("the model gave no usable response in %d tries: %s", callTries, o.Failure)
			s.end(task.Escalated, reason)
		}
	case thought.Response == nil:
		s.think()
	default:
		delete(s.t.Tries, "call")
		s.t.Iterations++
		s.t.Unsaved = true
		if len(thought.Response.Calls) > 0 {
			s.then(task.Prepare{Response: *thought.Response})
		} else {
			s.respond(*thought.Response, thought.Present)
		}
	}
}

func (s *step) prepared(e task.Prepare, o task.Outcome) {
	present := task.ProductOf[task.Present](o)
	if o.Failure != "" {
		present.Faults = []task.CallFault{{Action: "calls", Reason: o.Failure}}
	}
	s.respond(e.Response, present)
}

// shed drops the oldest material until that many tokens are free.
func (s *step) shed(tokens int) {
	s.t.Material = slices.DeleteFunc(s.t.Material, func(m task.Material) bool {
		if tokens <= 0 || m.Source == task.TheRequest() {
			return false
		}
		tokens -= m.Tokens
		s.record(task.Fact{
			Act: task.ActRead, Result: task.Skipped, Target: m.String(),
			Detail: "it dropped out of a full prompt; ask again if you need it",
		})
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

func (s *step) gathered(e task.Read, found task.Gathered) {
	for _, f := range found {
		if f.Failure != "" && f.Source == task.TheRequest() && s.t.Ending == "" {
			s.abort(task.Escalated, "the request cannot be read: "+f.Failure)
			return
		}
		fact := task.Fact{Act: task.ActRead, Result: task.Done, Target: f.String()}
		if f.Kind != task.NoteSearch {
			fact.Also = []string{f.Name}
		}
		if f.Requested {
			fact.Count = 1
		}
		if i, ok := s.t.SearchIndex(f.Name); ok && f.Kind == task.MailSearch {
			fact.Detail = s.t.InWords(fmt.Sprint("s", i+1))
		} else if i, ok := s.t.OutputIndex(f.Name); ok && f.Kind == task.OutputSource {
			fact.Detail = s.t.Outputs[i].Action
		}
		if f.Failure != "" {
			fact.Result, fact.Detail = task.Failed, f.Failure
			s.t.FailedFetches = append(s.t.FailedFetches, f.String())
		}
		s.keep(f.Material)
		if f.Failure != "" || f.Requested || !e.Quiet {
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
	s.t.FailedFetches = slices.DeleteFunc(s.t.FailedFetches, func(failed string) bool {
		return failed == source.String()
	})
	if gone {
		s.t.Material = slices.DeleteFunc(s.t.Material, same)
	}
	s.refresh(same)
}
