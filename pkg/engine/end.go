package engine

import (
	"fmt"
	"slices"

	"envoy/pkg/task"
)

func (s *step) failPhase(why string) {
	s.closeVisit(task.Fail, why)
	s.end(task.Escalated, fmt.Sprintf("phase %s failed: %s", s.t.Phase, why))
}

// finish ends a task whose work is over: as complete, unless its plan closed
// in failure.
func (s *step) finish() {
	ending, reason := s.verdict()
	if ending == task.Completed {
		s.closeVisit(task.Success, "")
	}
	s.end(ending, reason)
}

// end queues the last effects: the report if the owner still needs one, the
// flags, and the removal of the continuation.
func (s *step) end(ending task.Ending, reason string) {
	s.t.Ending, s.t.Reason, s.t.Moves = ending, reason, nil
	s.closeVisit(task.Fail, reason)
	for i, v := range s.t.Visits {
		if v.Status == task.Queued {
			s.t.Visits[i].Status = task.Skip
		}
	}
	report := s.owesReport()
	if ending != task.Cancelled {
		s.learn()
	}
	if report {
		s.then(task.Send{Mail: task.Mail{ID: s.newID(), Form: task.Report, To: []string{s.t.Request.From}, Closes: ending}})
	}
	s.flag(task.Flag{Answered: true, Flagged: ending == task.Escalated})
	s.discard()
}

// abort ends the task without doing what it has queued.
func (s *step) abort(ending task.Ending, reason string) {
	s.t.Todo = nil
	s.end(ending, reason)
}

// owesReport reports whether the requester has yet to hear how the task ended.
func (s *step) owesReport() bool {
	toRequester := func(f task.Fact) bool { return f.SentTo(s.t.Request.From) }
	awake := s.t.SinceWaking()
	switch {
	case s.t.Role == task.Guest || s.t.Ending == task.Cancelled:
		return false
	case s.t.Role != task.Owner:
		return s.t.Ending == task.Escalated
	case len(awake) > 0 && awake[len(awake)-1].Closing:
		return false
	case s.t.Ending == task.Escalated || s.t.Pipeline != nil || s.t.Plan.Open():
		return true
	}
	return !slices.ContainsFunc(awake, toRequester) || slices.ContainsFunc(s.t.Unreceipted(), func(f task.Fact) bool { return !toRequester(f) })
}

func (s *step) flag(f task.Flag) {
	if slices.ContainsFunc(s.t.Mails, func(m task.MailRef) bool { return m.Asks }) {
		s.then(f)
	}
}

func (s *step) discard() {
	if s.t.Continuation.UIDs != "" {
		s.then(task.Discard{Place: s.t.Continuation})
	}
	s.t.Continuation = task.Place{}
}
