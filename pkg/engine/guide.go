package engine

import (
	"fmt"

	"envoy/pkg/phase"
	"envoy/pkg/plan"
	"envoy/pkg/task"
)

func (s *step) numbered(requirements []plan.Requirement) {
	s.t.Guide = &plan.Ratchet{Requirements: requirements}
}

// drafted starts a round of the guided loop.
func (s *step) drafted(envelope task.Envelope) {
	if s.t.Guide == nil {
		s.t.Guide = &plan.Ratchet{}
	}
	draft := s.t.Guide.Merged(plan.Draft{Deliverables: envelope.Deliverables, Steps: envelope.Steps})
	if err := sentences(draft.Faults()); err != nil {
		s.malformed(err.Error())
	} else {
		s.then(task.Review{Draft: draft})
	}
}

func (s *step) reviewed(draft plan.Draft, review *plan.Review) {
	ratchet := s.t.Guide.Round(draft, review)
	s.t.Guide, s.t.Idle = &ratchet, 0
	f := task.Fact{Act: task.ActGate, Result: task.Done, Target: phase.GuideCovered, Detail: fmt.Sprintf("round %d left %d gaps", ratchet.Rounds, len(ratchet.Gaps()))}
	if !ratchet.Settled() {
		f.Result = task.Failed
		s.record(f)
		s.think()
		return
	}
	s.record(f)
	final, _ := ratchet.Final(s.t.Request.From)
	s.t.Plan = s.t.Plan.Revise(final)
	delete(s.t.Pipeline.Envelopes, s.t.Phase) // the plan that runs may not be the last one handed in
	s.advance(task.Success, "")
}

// stepping reports whether code is walking the task through a guide's plan.
func (s *step) stepping() bool { return s.t.Guide != nil && s.t.Plan.Open() && s.lastPhase() }

// beginStep thinks, in a guided task about the next step that has work left.
func (s *step) beginStep() {
	if !s.stepping() {
		s.think()
		return
	}
	next, ok := s.t.Plan.NextStep(s.t.Actions())
	if !ok {
		s.advance(task.Success, "")
		return
	}
	s.t.Plan, _ = s.t.Plan.Update([]plan.StepUpdate{{ID: next.ID, Status: plan.StepDoing}})
	s.t.Idle, s.t.IdleStreak = 0, 0
	s.think()
}

// stepped returns the plan with the step in hand marked as envelope says.
func (s *step) stepped(envelope task.Envelope) plan.Plan {
	update := plan.StepUpdate{Status: plan.StepDone, Evidence: envelope.Summary}
	if !envelope.OK {
		update.Status = plan.StepBlocked
	}
	p := s.t.Plan
	for _, step := range p.Steps {
		if p.Progress[step.ID].Status == plan.StepDoing {
			update.ID = step.ID
			p, _ = p.Update([]plan.StepUpdate{update})
		}
	}
	return p
}

func (s *step) endStep(envelope task.Envelope) {
	s.t.Plan = s.stepped(envelope)
	delete(s.t.Pipeline.Envelopes, s.t.Phase) // the plan keeps each step's summary
	s.beginStep()
}
