package engine

import (
	"fmt"

	"envoy/pkg/phase"
	"envoy/pkg/policy"
	"envoy/pkg/task"
)

// callTries is how many calls one iteration may take before it escalates.
const callTries = 3

// fallbackPhase takes a task whose phase has lost its note. It is embedded.
const fallbackPhase = "working"

// think queues the next iteration, if the task may have one.
func (s *step) think() {
	limit := s.t.Retried + s.TotalIterations
	if s.t.Role != task.Owner {
		limit = min(limit, policy.GuestIterations)
	}
	const noteGone = "its note was removed or changed"
	switch p := s.phase(); {
	case s.t.Iterations >= limit:
		s.end(task.Escalated, fmt.Sprintf("it was not finished after %d iterations, the limit for one task", s.t.Iterations))
	case p.Kind != phase.Agent && (s.t.Pipeline != nil || s.t.Role != task.Owner || s.t.Phase == fallbackPhase):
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
	s.shed(o.Excess)
	switch {
	case o.Unfunded:
		s.end(task.Cancelled, "the guests' share of the budget was spent")
	case o.Lost:
		s.refresh(func(task.Material) bool { return true })
		s.think()
	case o.Failure != "":
		s.record(task.Fact{Act: task.ActCall, Result: task.Failed, Detail: o.Failure})
		if s.retry("call", callTries-1) {
			s.think()
		} else {
			s.end(task.Escalated, fmt.Sprintf("the model gave no usable response in %d tries: %s", callTries, o.Failure))
		}
	case o.Response == nil:
		s.think()
	default:
		delete(s.t.Tries, "call")
		s.t.Iterations++
		s.t.Unsaved = true
		s.respond(*o.Response, o.Versions)
	}
}
