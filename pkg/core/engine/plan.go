package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/task"
)

// assess makes a task slow if triage finds more than one thing to do, and reports
// whether it enters the guided loop. A single outward action needs no plan: its
// question and its receipt do that job.
func (p *proposal) assess(a *task.Assessment) (guided bool) {
	if a == nil || p.task.Phase != phase.Triage || p.task.Pipeline != nil || !p.rights().Steers {
		return false
	}
	p.task.Slow = p.task.Slow || a.SeveralOutputs || a.DependentSteps || a.HasGuide
	return a.HasGuide && !p.task.Request.StartedByCode() && !p.task.Plan.Open()
}

// guideParts bounds the attachments that are read in case they hold the guide.
const guideParts = 4

// readGuide reads the request's attachments, so that no plan is judged against
// a guide that nobody has opened.
func (p *proposal) readGuide() {
	parts := p.task.Mails[0].Parts
	for _, part := range parts[:min(len(parts), guideParts)] {
		p.read(task.Source{Kind: task.AttachmentSource, Name: "m1" + part})
	}
}

func (p *proposal) plan(draft *plan.Draft, updates []plan.StepUpdate) {
	if !p.task.Slow || p.task.Pipeline != nil {
		return
	}
	if draft != nil && p.valid(task.ActPlan, "", errorOf(draft.Faults())) {
		p.task.Plan = p.task.Plan.Revise(*draft)
	}
	var faults []string
	p.task.Plan, faults = p.task.Plan.Update(updates)
	if faults != nil {
		detail := strings.Join(faults, " ")
		p.record(task.Fact{Act: task.ActPlan, Result: task.Skipped, Target: "step_updates", Detail: detail})
	}
}

func errorOf(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, " "))
}

// conclude judges a terminal response when all but its mail to owners is
// done. That mail counts as sent, and goes out only if the close holds.
func (s *step) conclude(e task.Conclude) {
	route, _ := task.First[task.Route](s.task.Todo)
	actions, last := s.task.Actions(), -1
	for i, queued := range s.task.Todo {
		if send, ok := queued.(task.Send); ok {
			actions = append(actions, plan.Action{Kind: plan.MailSent, Targets: send.Mail.Recipients()})
			if slices.Contains(send.Mail.Recipients(), s.task.Request.From) {
				last = i
			}
		}
	}
	ending := task.Escalated
	switch {
	case route.Status == phase.Escalate:
		s.task.Reason = modelEscalated
		s.failPlan(actions)
	case route.Status == phase.Done && !s.endsPipeline(*route.Envelope, actions):
		return
	case route.Status == phase.Complete && s.task.Plan.Open() && !s.closes(e.Close, actions):
		return
	default:
		ending, s.task.Reason = s.verdict()
	}
	if last >= 0 {
		send := s.task.Todo[last].(task.Send)
		send.Mail.Closes = ending
		s.task.Todo[last] = send
	}
}

// closes reports whether the model's close holds. If it does not, the model
// gets one more try, and then the task escalates.
func (s *step) closes(c *plan.Close, actions []plan.Action) bool {
	if c != nil && s.ownerObjected() && !c.Has(plan.Done) {
		c = &plan.Close{Deliverables: c.Deliverables} // it need not pass for a success
	}
	found := s.task.Plan.Check(c, actions)
	if c != nil && c.Success {
		found = append(found, s.task.Plan.CheckEvidence()...)
	}
	faults := strings.Join(found, " ")
	if faults == "" {
		s.task.Closing = c
		return true
	}
	faults += " Your mail to the owner was not sent."
	s.record(task.Fact{Act: task.ActClose, Result: task.Refused, Detail: faults})
	if s.retry("close", 1) {
		s.abandon()
		return false
	}
	s.failPlan(s.task.Actions())
	s.abort(task.Escalated, "what was claimed does not match what was recorded")
	return false
}

// failPlan closes the plan, if there is one, as a failure with what is proven.
func (s *step) failPlan(actions []plan.Action) {
	if s.task.Plan.Open() {
		s.task.Closing = new(s.task.Plan.Compute(actions))
		s.task.Closing.Success = false
	}
}

// endsPipeline reports whether the status done ends the whole pipeline, and if so
// computes the close of its plan.
func (s *step) endsPipeline(envelope task.Envelope, actions []plan.Action) bool {
	p := s.task.Plan
	if s.stepping() {
		p = s.stepped(envelope)
		if _, more := p.NextStep(actions); more {
			return false
		}
	}
	if s.lastPhase() && p.Open() {
		s.task.Closing = new(p.Compute(actions))
	}
	return s.lastPhase()
}

// verdict is the ending of a task whose work is over. A plan that no response
// closed is closed here, from the record.
func (s *step) verdict() (task.Ending, string) {
	if s.task.Plan.Open() && s.task.Closing == nil {
		s.task.Closing = new(s.task.Plan.Compute(s.task.Actions()))
	}
	switch closing := s.task.Closing; {
	case closing == nil || closing.Success:
		return task.Completed, ""
	case s.ownerObjected() && !closing.Has(plan.Failed, plan.Partial):
		return task.Cancelled, calledOffReason
	}
	return task.Escalated, "not all of the plan was done"
}

const calledOffReason = "you called it off"

// ownerObjected reports whether the owner has answered a question with anything
// but a yes, or has written to the task while it waited.
func (s *step) ownerObjected() bool {
	wroteAgain := slices.ContainsFunc(s.task.Mails[1:], func(m task.MailRef) bool { return m.Asks })
	return wroteAgain || s.task.Declined != nil
}

func (s *step) numbered(requirements task.Requirements) {
	s.task.Guide = &plan.Ratchet{Requirements: requirements}
}

// drafted starts a round of the guided loop.
func (s *step) drafted(envelope task.Envelope) {
	if s.task.Guide == nil {
		s.task.Guide = &plan.Ratchet{}
	}
	s.task.Guide = new(s.task.Guide.WithRules(envelope.Rules))
	draft := s.task.Guide.Merged(plan.Draft{Deliverables: envelope.Deliverables, Steps: envelope.Steps})
	if err := errorOf(draft.Faults()); err != nil {
		s.malformed(err.Error())
	} else {
		s.then(task.Review{Draft: draft})
	}
}

func (s *step) reviewed(draft plan.Draft, review *plan.Review) {
	ratchet := s.task.Guide.Round(draft, review)
	s.task.Guide, s.task.Idle = &ratchet, 0
	f := task.Fact{Act: task.ActGate, Result: task.Done, Target: phase.GuideCovered}
	f.Detail = fmt.Sprintf("round %d left %d gaps", ratchet.Rounds, len(ratchet.Gaps()))
	if !ratchet.Settled() {
		f.Result = task.Failed
		s.record(f)
		s.think()
		return
	}
	s.record(f)
	final, _ := ratchet.Final(s.task.Request.From)
	s.task.Plan = s.task.Plan.Revise(final)
	delete(s.task.Pipeline.Envelopes, s.task.Phase) // the plan that runs may not be the last one handed in
	s.advance(task.Success, "")
}

// stepping reports whether code is walking the task through a guide's plan.
func (s *step) stepping() bool { return s.task.Guide != nil && s.task.Plan.Open() && s.lastPhase() }

// beginStep thinks, in a guided task about the next step that has work left.
func (s *step) beginStep() {
	if s.stepping() {
		next, ok := s.task.Plan.NextStep(s.task.Actions())
		if !ok {
			s.advance(task.Success, "")
			return
		}
		s.task.Plan, _ = s.task.Plan.Update([]plan.StepUpdate{{ID: next.ID, Status: plan.StepDoing}})
		s.task.Idle, s.task.IdleStreak = 0, 0
	}
	s.think()
}

// stepped returns the plan with the step in hand marked as envelope says.
func (s *step) stepped(envelope task.Envelope) plan.Plan {
	update := plan.StepUpdate{Status: plan.StepDone, Evidence: envelope.Summary}
	if !envelope.OK {
		update.Status = plan.StepBlocked
	}
	p := s.task.Plan
	for _, step := range p.Steps {
		if p.Progress[step.ID].Status == plan.StepDoing {
			update.ID = step.ID
			p, _ = p.Update([]plan.StepUpdate{update})
		}
	}
	return p
}

func (s *step) endStep(envelope task.Envelope) {
	if !envelope.OK && s.ownerObjected() {
		s.end(task.Cancelled, calledOffReason)
		return
	}
	s.task.Plan = s.stepped(envelope)
	delete(s.task.Pipeline.Envelopes, s.task.Phase) // the plan keeps each step's summary
	s.beginStep()
}
