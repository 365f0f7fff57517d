package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

const modelEscalated = "Envoy is blocked, and a person must help"

func (s *step) route(e task.Route) {
	switch {
	case s.t.Phase == "":
		s.goTo(s.firstStatus())
	case e.Status == "" && s.t.Visit() < 0: // only the queued moves come after a pipeline's last phase
		s.end(task.Escalated, "the mail that the pipeline was to move has not all been moved")
	case e.Status == phase.Escalate && s.t.Pipeline != nil:
		s.failPhase(modelEscalated)
	case e.Status == phase.Escalate:
		s.end(task.Escalated, cmp.Or(s.t.Reason, modelEscalated))
	case e.Status == phase.Complete:
		s.finish()
	case e.Status == phase.Done:
		s.handIn(e.Envelope)
	case e.Wait.For != "":
		s.park(e.Wait)
	default:
		s.climb(e.Status)
	}
}

// climb takes a status that is not terminal, under the idle ladder.
func (s *step) climb(status string) {
	s.t.Idle, s.t.IdleStreak = s.t.Idle+1, s.t.IdleStreak+1
	if slices.ContainsFunc(s.t.Results(), progress) {
		s.t.Idle, s.t.IdleStreak = 0, 0
	}
	switch {
	case s.t.IdleStreak >= phase.MaxIdleStreak:
		s.end(task.Escalated, fmt.Sprintf("%d iterations in a row made no progress", s.t.IdleStreak))
	case status != "" && status != s.t.Phase && s.t.Pipeline == nil:
		s.goTo(status)
	case s.t.Idle >= phase.MaxIdle:
		s.stuck(fmt.Sprintf("%d iterations in a row made no progress", s.t.Idle))
	default:
		s.think()
	}
}

func progress(f task.Fact) bool { return f.Changed() || f.Act == task.ActRead && f.Result == task.Done }

// stuck leaves a phase that gets nowhere: for its force_next, if it has one.
func (s *step) stuck(why string) {
	next := s.phase().ForceNext
	if s.t.Pipeline != nil || s.t.Role != task.Owner || next == s.t.Phase || !s.Phases.Open(next) || slices.Contains(s.t.Left, next) {
		s.failPhase(why)
		return
	}
	s.closeVisit(task.Fail, why)
	s.record(task.Fact{Act: task.ActStatus, Result: task.Done, Target: next, Detail: "forced, because " + why})
	s.goTo(next)
}

func (s *step) goTo(status string) {
	if name, ok := strings.CutPrefix(status, phase.PipelinePrefix); ok {
		s.startPipeline(name)
		return
	}
	s.enter(status)
	s.think()
}

// enter closes the running visit as a success and opens the next.
func (s *step) enter(name string) {
	s.closeVisit(task.Success, "")
	if s.phase().OneShot && s.t.Phase != name && !slices.Contains(s.t.Left, s.t.Phase) {
		s.t.Left = append(s.t.Left, s.t.Phase)
	}
	s.t.Phase, s.t.Idle = name, 0
	if i := slices.Index(s.t.Visits, task.Visit{Phase: name, Status: task.Queued}); i >= 0 {
		s.t.Visits[i].Status = task.Running
	} else {
		s.t.Visits = append(s.t.Visits, task.Visit{Phase: name, Status: task.Running})
	}
}

func (s *step) closeVisit(as task.Standing, detail string) {
	if i := s.t.Visit(); i >= 0 {
		s.t.Visits[i].Status, s.t.Visits[i].Detail = as, detail
	}
}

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
		s.report(ending)
	}
	s.flag(task.Flag{Answered: true, Flagged: ending == task.Escalated})
	s.discard()
}

// report queues code's own mail. With no ending it is only a receipt.
func (s *step) report(ending task.Ending) {
	s.then(task.Send{Mail: task.Mail{ID: s.newID(), Form: task.Report, To: s.askers(), Closes: ending}})
}

// abort ends the task without doing what it has queued.
func (s *step) abort(ending task.Ending, reason string) {
	s.t.Todo = nil
	s.end(ending, reason)
}

// owesReport reports whether an owner has yet to hear how the task ended.
func (s *step) owesReport() bool {
	awake := s.t.SinceWaking()
	unanswered := func(owner string) bool {
		return !slices.ContainsFunc(awake, func(f task.Fact) bool { return f.SentTo(owner) })
	}
	switch {
	case s.t.Role == task.Guest || s.t.Ending == task.Cancelled:
		return s.owesQuote()
	case s.t.Role != task.Owner:
		return s.t.Ending == task.Escalated
	case slices.ContainsFunc(s.askers(), unanswered):
		return true
	case awake[len(awake)-1].Closing:
		return false
	case s.t.Ending == task.Escalated || s.t.Pipeline != nil || s.t.Plan.Open() || len(s.t.Inbox) > 0:
		return true
	}
	return slices.ContainsFunc(s.t.Unreceipted(), func(f task.Fact) bool { return !f.SentTo(s.t.Request.From) })
}

// owesQuote reports whether memory/start has changed without the owner's knowledge.
func (s *step) owesQuote() bool {
	return slices.ContainsFunc(s.t.Unreceipted(), func(f task.Fact) bool { return f.Quote != "" })
}

// askers returns the requester, and any other owner whose mail the task took up.
func (s *step) askers() []string {
	askers := []string{s.t.Request.From}
	for _, m := range s.t.Mails {
		if m.Asks && m.Owner && s.Rules.IsOwner(m.From) && !slices.Contains(askers, m.From) {
			askers = append(askers, m.From)
		}
	}
	return askers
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
