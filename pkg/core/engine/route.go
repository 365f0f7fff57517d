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
	case s.task.Role == task.Notice && e.Status != phase.Complete: // it has no model to turn to
		s.end(task.Escalated, "not all of it could be done")
	case s.task.Role == task.Notice:
		s.end(task.Completed, "")
	case s.task.Phase == "":
		s.goTo(s.firstStatus())
	case e.Status == "" && s.task.Visit() < 0: // only the queued moves come after a pipeline's last phase
		s.end(task.Escalated, "the mail that the pipeline was to move has not all been moved")
	case e.Status == phase.Escalate && s.task.Pipeline != nil:
		s.failPhase(modelEscalated)
	case e.Status == phase.Escalate:
		s.end(task.Escalated, cmp.Or(s.task.Reason, modelEscalated))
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

// takeStatus follows a status that ends nothing, unless the task has been idle for too long.
func (s *step) takeStatus(status string) {
	s.task.Idle, s.task.IdleStreak = s.task.Idle+1, s.task.IdleStreak+1
	if slices.ContainsFunc(s.task.Results(), isProgress) {
		s.task.Idle, s.task.IdleStreak = 0, 0
	}
	switch {
	case s.task.IdleStreak >= phase.MaxIdleStreak:
		s.end(task.Escalated, fmt.Sprintf("%d iterations in a row made no progress", s.task.IdleStreak))
	case status != "" && status != s.task.Phase && s.task.Pipeline == nil:
		s.goTo(status)
	case s.task.Idle >= phase.MaxIdle:
		s.leaveStuckPhase(fmt.Sprintf("%d iterations in a row made no progress", s.task.Idle))
	default:
		s.think()
	}
}

func isProgress(f task.Fact) bool {
	return f.Changed() || f.Act == task.ActRead && f.Result == task.Done
}

// leaveStuckPhase leaves a phase that gets nowhere: for its force_next, if it has one.
func (s *step) leaveStuckPhase(why string) {
	next := s.phase().ForceNext
	enterable := next != s.task.Phase && s.Phases.Open(next) && !slices.Contains(s.task.Left, next)
	if !enterable || s.task.Pipeline != nil || !s.rights().ForOwner {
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
	if s.phase().OneShot && s.task.Phase != name && !slices.Contains(s.task.Left, s.task.Phase) {
		s.task.Left = append(s.task.Left, s.task.Phase)
	}
	s.task.Phase, s.task.Idle = name, 0
	if i := slices.Index(s.task.Visits, task.Visit{Phase: name, Status: task.Queued}); i >= 0 {
		s.task.Visits[i].Status = task.Running
	} else {
		s.task.Visits = append(s.task.Visits, task.Visit{Phase: name, Status: task.Running})
	}
}

func (s *step) closeVisit(as task.VisitStatus, detail string) {
	if i := s.task.Visit(); i >= 0 {
		s.task.Visits[i].Status, s.task.Visits[i].Detail = as, detail
	}
}

func (s *step) failPhase(why string) {
	s.closeVisit(task.Fail, why)
	s.end(task.Escalated, fmt.Sprintf("phase %s failed: %s", s.task.Phase, why))
}
