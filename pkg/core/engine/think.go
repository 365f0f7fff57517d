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

// fallbackPhase is where a task goes if its phase has lost its note. Its own note is built in, so it always exists.
const fallbackPhase = "working"

// think queues the next iteration, if the task may have one.
func (s *step) think() {
	limit := s.task.Retried + s.TotalIterations
	if most := s.rights().Iterations; most > 0 {
		limit = min(limit, s.task.Retried+most)
	}
	const noteGone = "its note was removed or changed"
	switch p := s.phase(); {
	case s.task.Iterations >= limit:
		reason := fmt.Sprintf("it was not finished after %d iterations, the limit for one task", s.task.Iterations)
		s.end(task.Escalated, reason)
	case p.Kind != phase.Agent && (s.task.Pipeline != nil || !s.rights().ForOwner || s.task.Phase == fallbackPhase):
		s.failPhase(noteGone)
	case p.Kind != phase.Agent:
		s.closeVisit(task.Fail, noteGone)
		s.enter(fallbackPhase)
		s.think()
	case p.Timeout > 0 && s.task.Visits[s.task.Visit()].Worked > p.Timeout:
		s.leaveStuckPhase("it ran past its timeout of " + p.Timeout.String())
	case p.HasGate(phase.GuideCovered) && (s.task.Guide == nil || s.task.Guide.Rounds == 0):
		s.then(task.Number{}, task.Think{})
	default:
		s.then(task.Think{})
	}
}

func (s *step) thought(o task.Outcome) {
	thought := task.ProductOf[task.Thought](o)
	s.dropOldest(thought.Excess)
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
		delete(s.task.Tries, "call")
		s.task.Iterations++
		s.task.Unsaved = true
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

// dropOldest drops the oldest material until that many tokens are free.
func (s *step) dropOldest(tokens int) {
	s.task.Material = slices.DeleteFunc(s.task.Material, func(m task.Material) bool {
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
	for _, m := range s.task.Material {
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
		if f.Failure != "" && f.Source == task.TheRequest() && s.task.Ending == "" {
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
		if i, ok := s.task.SearchIndex(f.Name); ok && f.Kind == task.MailSearch {
			fact.Detail = s.task.InWords(fmt.Sprint("s", i+1))
		} else if i, ok := s.task.OutputIndex(f.Name); ok && f.Kind == task.OutputSource {
			fact.Detail = s.task.Outputs[i].Action
		}
		if f.Failure != "" {
			fact.Result, fact.Detail = task.Failed, f.Failure
			s.task.FailedFetches = append(s.task.FailedFetches, f.String())
		}
		s.addMaterial(f.Material)
		if f.Failure != "" || f.Requested || !e.Quiet {
			s.record(fact)
		}
	}
}

// addMaterial adds material at the end, unless the prompt holds those very bytes.
func (s *step) addMaterial(m task.Material) {
	i := slices.IndexFunc(s.task.Material, func(old task.Material) bool { return old.Source == m.Source })
	switch {
	case i >= 0 && m.Digest != "" && (m.Opening() || s.task.Material[i].Digest == m.Digest):
		s.task.Material[i] = m
		return
	case i >= 0:
		s.task.Material = slices.Delete(s.task.Material, i, i+1)
	}
	if m.Digest != "" {
		s.task.Material = append(s.task.Material, m)
	}
}

// changed updates the prompt after the task has changed or deleted a note or a file.
func (s *step) changed(source task.Source, gone bool) {
	same := func(m task.Material) bool { return m.Kind == source.Kind && m.Name == source.Name }
	s.task.FailedFetches = slices.DeleteFunc(s.task.FailedFetches, func(failed string) bool {
		return failed == source.String()
	})
	if gone {
		s.task.Material = slices.DeleteFunc(s.task.Material, same)
	}
	s.refresh(same)
}
