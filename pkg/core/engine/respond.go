package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/store/names"
)

// proposal is a response on its way through the policy.
type proposal struct {
	*step
	present task.Present
	// effects is all that the response asks for. Nothing leaves this list but
	// through judge.
	effects []task.Effect
	route   task.Route
	// refused is set once anything but a read has been refused.
	refused bool
}

// respond checks a whole response and queues it. If any write is refused,
// only its allowed reads are queued and its status is not taken.
func (s *step) respond(r task.Response, present task.Present) {
	p := &proposal{step: s, present: present}
	s.task.WorkingNote = cmp.Or(strings.TrimSpace(r.WorkingNote), s.task.WorkingNote)
	s.task.Urgent = s.task.Urgent || r.Urgent
	guided := p.assess(r.Assessment)
	p.bundle(r.BundleKey)
	p.plan(r.Plan, r.StepUpdates)
	p.status(r)
	guided = guided && p.route.Status != phase.Escalate
	if guided {
		p.readGuide()
	}
	p.gather(r)
	p.notes(r)
	p.files(r.WriteFiles)
	p.calls()
	p.cancel(r.CancelTasks)
	p.schedule(r.Schedule)
	queued := s.task.Moves
	s.task.Moves = p.moves(r)
	if p.ends() {
		p.propose(s.queuedMoves()...)
	}
	p.mail(r.SendEmails)
	verdicts := p.judge()
	if guided || p.refused {
		s.task.Moves = queued
		s.then(mergeReads(verdicts.reads)...)
	}
	switch {
	case guided:
		s.then(task.Route{Status: phase.PipelinePrefix + phase.Guided})
	case p.refused:
		s.then(task.Route{})
	default:
		p.queue(verdicts, r.Close)
	}
}

func (p *proposal) propose(effects ...task.Effect) { p.effects = append(p.effects, effects...) }

// actor is the policy for the task, with the permissions as they stand.
func (p *proposal) actor() policy.Actor {
	actor := p.step.actor()
	actor.Permissions = p.present.Permissions
	return actor
}

// refuse records why something that the response asks for will not happen.
func (p *proposal) refuse(act task.Act, target, reason string) {
	p.record(task.Fact{Act: act, Result: task.Refused, Target: target, Detail: reason})
	p.refused = p.refused || act != task.ActRead
}

// valid refuses what has an error, and reports whether it has none.
func (p *proposal) valid(act task.Act, target string, err error) bool {
	if err != nil {
		p.refuse(act, target, err.Error())
	}
	return err == nil
}

// terminal reports whether the response claims to end the task or its phase.
func (p *proposal) terminal() bool {
	return slices.Contains([]string{phase.Complete, phase.Escalate, phase.Done}, p.route.Status)
}

// ends reports whether the queued moves are to be carried out with this response.
func (p *proposal) ends() bool {
	return p.terminal() && (p.task.Pipeline == nil || p.route.Status == phase.Done && p.lastPhase())
}

func (p *proposal) bundle(key *string) {
	if key == nil {
		return
	}
	if strings.TrimSpace(*key) == "" {
		p.task.BundleKey = ""
		return
	}
	clean, err := names.Key(*key)
	if !p.rights().ForOwner {
		err = errors.New("this task cannot have a bundle")
	}
	if p.valid(task.ActRead, *key, err) {
		p.task.BundleKey = clean
	}
}

func (p *proposal) status(r task.Response) {
	status := task.Fold(r.Status)
	name, piped := strings.CutPrefix(status, phase.PipelinePrefix)
	pipeline, startable := p.Phases.Startable(name)
	switch {
	case piped && startable && p.task.Pipeline == nil && p.rights().Steers:
		if decision := p.actor().Run(p.Phases.ReadOnly(pipeline)); decision.Verdict != policy.Allow {
			p.refuse(task.ActStatus, status, decision.Reason)
		}
		status = phase.PipelinePrefix + pipeline.Name
	case !p.Phases.Accepts(p.task.Position(), status):
		p.record(task.Fact{
			Act: task.ActStatus, Result: task.Skipped, Target: status,
			Detail: "it is not available, so the task stays where it is",
		})
		status = ""
	}
	p.route = task.Route{Status: status}
	if status == phase.Done {
		p.route.Envelope = r.Envelope
	}
	switch {
	case r.Wait == nil:
	case status == phase.Waiting:
		var err error
		p.route.Wait, err = p.await(*r.Wait)
		p.valid(task.ActWake, r.Wait.Until, err)
	case *r.Wait != task.Wait{}:
		p.refuse(task.ActWake, r.Wait.Until, "wait needs the status waiting")
	}
}
