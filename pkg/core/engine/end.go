package engine

import (
	"slices"

	"envoy/pkg/core/task"
)

// finish ends a task whose work is over: as complete, unless its plan closed
// in failure.
func (s *step) finish() {
	ending, reason := s.verdict()
	if ending != task.Escalated {
		s.closeVisit(task.Success, "")
	}
	s.end(ending, reason)
}

// end queues the last effects: the report if the owner still needs one, the
// flags, and the removal of the continuation.
func (s *step) end(ending task.Ending, reason string) {
	s.task.Ending, s.task.Reason, s.task.Moves = ending, reason, nil
	s.closeVisit(task.Fail, reason)
	for i, v := range s.task.Visits {
		if v.Status == task.Queued {
			s.task.Visits[i].Status = task.Skip
		}
	}
	report := s.owesReport()
	if ending != task.Cancelled {
		s.learn()
	}
	if report {
		s.report(ending)
	}
	s.flag(task.Flag{Answered: true, Flagged: ending == task.Escalated})
	s.discard()
}

// report queues code's own mail. With no ending it is only a receipt.
func (s *step) report(ending task.Ending) {
	mail := task.Mail{ID: s.newID(), Form: task.Report, To: s.askers(), Parent: s.ownParent(), Closes: ending}
	s.then(task.Send{Mail: mail})
}

// abort ends the task without doing what it has queued.
func (s *step) abort(ending task.Ending, reason string) {
	s.task.Todo = nil
	s.end(ending, reason)
}

// owesReport reports whether an owner has yet to hear how the task ended.
func (s *step) owesReport() bool {
	awake, escalated := s.task.SinceWaking(), s.task.Ending == task.Escalated
	unanswered := func(owner string) bool {
		return !slices.ContainsFunc(awake, func(f task.Fact) bool { return f.SentTo(owner) })
	}
	unasked := s.task.Request.StartedByCode() && len(s.task.Inbox) == 0
	switch {
	case !s.rights().ForOwner:
		return escalated && s.rights().Reports
	case s.hasUntoldChanges():
		return true
	case s.calledOff:
		return false
	case unasked && s.task.Ending == task.Completed && !s.ownerObjected():
		return false // nobody is waiting to hear that a schedule or a rule found nothing
	case slices.ContainsFunc(s.askers(), unanswered):
		return true
	case awake[len(awake)-1].Closing:
		return false
	}
	return escalated || s.task.Pipeline != nil || len(s.task.Inbox) > 0
}

// hasUntoldChanges reports whether the task has done anything that its owner has not heard of.
func (s *step) hasUntoldChanges() bool {
	untold := func(f task.Fact) bool { return !f.Quiet && !f.SentTo(s.task.Request.From) }
	return s.rights().ForOwner && slices.ContainsFunc(s.task.Unreceipted(), untold)
}

// askers returns the requester, and any other owner whose mail the task took up.
func (s *step) askers() []string {
	askers := []string{s.task.Request.From}
	for _, m := range s.task.Mails {
		if m.Asks && m.Owner && s.Rules.IsOwner(m.From) && !slices.Contains(askers, m.From) {
			askers = append(askers, m.From)
		}
	}
	return askers
}

func (s *step) flag(f task.Flag) {
	if slices.ContainsFunc(s.task.Mails, func(m task.MailRef) bool { return m.Asks }) {
		s.then(f)
	}
}

func (s *step) discard() {
	if s.task.Continuation.UIDs != "" {
		s.then(task.Discard{Place: s.task.Continuation})
	}
	s.task.Continuation = task.Place{}
}
