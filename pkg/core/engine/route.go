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
	case s.t.Role == task.Notice && e.Status != phase.Complete: // it has no model to turn to
		s.end(task.Escalated, "not all of it could be done")
	case s.t.Role == task.Notice:
		s.end(task.Completed, "")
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
		s.takeStatus(e.Status)
	}
}

// takeStatus takes a status that is not terminal, under the idle ladder.
func (s *step) takeStatus(status string) {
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
	enterable := next != s.t.Phase && s.Phases.Open(next) && !slices.Contains(s.t.Left, next)
	if !enterable || s.t.Pipeline != nil || !s.rights().ForOwner {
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

func (s *step) closeVisit(as task.VisitStatus, detail string) {
	if i := s.t.Visit(); i >= 0 {
		s.t.Visits[i].Status, s.t.Visits[i].Detail = as, detail
	}
}

func (s *step) failPhase(why string) {
	s.closeVisit(task.Fail, why)
	s.end(task.Escalated, fmt.Sprintf("phase %s failed: %s", s.t.Phase, why))
}
