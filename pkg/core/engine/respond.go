package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/store/names"
)

// proposal is a response on its way through the policy.
type proposal struct {
	*step
	// versions holds the present version of each note that it would change.
	versions map[string]string

	reads, askedReads []task.Source
	// writes happen at once, and held after the question, if there is one.
	writes, held []task.Effect
	mails        []task.Mail
	moves        []task.Move
	route        task.Route

	needsYes, refused bool
}

// respond checks a whole response and queues it. If any write is refused,
// only its allowed reads are queued and its status is not taken.
func (s *step) respond(r task.Response, versions map[string]string) {
	p := &proposal{step: s, versions: versions}
	s.t.WorkingNote = cmp.Or(strings.TrimSpace(r.WorkingNote), s.t.WorkingNote)
	guided := p.assess(r.Assessment)
	p.bundle(r.BundleKey)
	p.plan(r.Plan, r.StepUpdates)
	p.status(r)
	p.gather(r)
	p.notes(r)
	p.files(r.WriteFiles)
	p.mail(r.SendEmails)
	p.filing(r)
	p.cancel(r.CancelTasks)
	p.schedule(r.Schedule)
	switch {
	case guided && p.route.Status != phase.Escalate:
		p.readGuide()
		p.queueReads()
		s.then(task.Route{Status: phase.PipelinePrefix + phase.Guided})
	case p.refused:
		p.queueReads()
		s.then(task.Route{})
	default:
		p.queue(r.Close)
	}
}

// allowed records a refusal, or notes the need of a yes, and reports whether
// the action may be queued.
func (p *proposal) allowed(act task.Act, target string, d policy.Decision) bool {
	if d.Verdict == policy.Refuse {
		p.record(task.Fact{Act: act, Result: task.Refused, Target: target, Detail: d.Reason})
		p.refused = p.refused || act != task.ActRead
	}
	p.needsYes = p.needsYes || d.Verdict == policy.Ask
	return d.Verdict != policy.Refuse
}

// valid refuses an action that has an error, and reports whether it has none.
func (p *proposal) valid(act task.Act, target string, err error) bool {
	return err == nil || p.allowed(act, target, policy.Decision{Reason: err.Error()})
}

// fold is the one spelling of a ref or a status that the model typed.
func fold(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func (p *proposal) bundle(key *string) {
	if key == nil {
		return
	}
	if strings.TrimSpace(*key) == "" {
		p.t.BundleKey = ""
		return
	}
	clean, err := names.Key(*key)
	if p.valid(task.ActRead, *key, err) && p.allowed(task.ActRead, clean, p.actor().Read(noteAt(clean))) && p.t.Role == task.Owner {
		p.t.BundleKey = clean
	}
}

func (p *proposal) status(r task.Response) {
	status := fold(r.Status)
	name, piped := strings.CutPrefix(status, phase.PipelinePrefix)
	pipeline, startable := p.Phases.Startable(name)
	switch {
	case piped && startable && p.t.Pipeline == nil && p.t.Role == task.Owner:
		p.allowed(task.ActStatus, status, p.actor().Run(p.Phases.ReadOnly(pipeline)))
		status = phase.PipelinePrefix + pipeline.Name
	case !p.Phases.Accepts(p.t.Position(), status):
		p.record(task.Fact{Act: task.ActStatus, Result: task.Skipped, Target: status, Detail: "it is not available, so the task stays where it is"})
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
		p.valid(task.ActWake, r.Wait.Until, errors.New("wait needs the status waiting"))
	}
}

// queue lays out an accepted response: writes, gates, the question, what it
// holds, moves, mail to others, and last the mail to owners, which may speak
// of all the rest.
func (p *proposal) queue(closing *plan.Close) {
	status := p.route.Status
	terminal := status == phase.Complete || status == phase.Escalate || status == phase.Done
	p.then(p.writes...)
	for _, m := range p.moves {
		p.t.Moves = append(slices.DeleteFunc(p.t.Moves, func(old task.Move) bool { return old.Ref == m.Ref }), m)
	}
	if status == phase.Done && !p.queueGates() {
		p.then(p.route)
		return
	}
	var moves []task.Effect
	if terminal && (p.t.Pipeline == nil || status == phase.Done && p.lastPhase()) {
		moves = p.queuedMoves()
	}
	if terminal {
		p.reads, p.askedReads = nil, nil
	}
	p.queueFreeze()
	if p.needsYes || p.askedReads != nil || moves != nil && p.actor().Moves().Verdict == policy.Ask {
		p.ask(task.ForApproval, 0)
	}
	p.then(slices.Concat(p.held, moves, p.sends(false))...)
	if terminal {
		p.then(task.Conclude{Close: closing})
	}
	p.then(p.sends(true)...)
	p.queueReads()
	if p.askedReads != nil {
		p.then(task.Read{Sources: p.askedReads, Asked: true})
	}
	p.then(p.route)
}

func (s *step) queuedMoves() (moves []task.Effect) {
	for _, m := range s.t.Moves {
		moves = append(moves, m)
	}
	return moves
}

func (p *proposal) queueReads() {
	if p.reads != nil {
		p.then(task.Read{Sources: p.reads})
	}
}

func (p *proposal) queueFreeze() {
	var freeze task.Freeze
	for _, m := range p.mails {
		for _, a := range m.Attach {
			freeze.Sources = append(freeze.Sources, a.Source)
		}
	}
	if freeze.Sources != nil {
		p.then(freeze)
	}
}

// sends returns the mails to owners alone, or else the rest. The requester's
// come last, so that their receipt lists the others.
func (p *proposal) sends(toOwners bool) (sends []task.Effect) {
	var toRequester []task.Effect
	for _, m := range p.mails {
		switch {
		case p.Rules.ToOwners(m) != toOwners:
		case slices.Contains(m.Recipients(), p.t.Request.From):
			toRequester = append(toRequester, task.Send{Mail: m})
		default:
			sends = append(sends, task.Send{Mail: m})
		}
	}
	return append(sends, toRequester...)
}
