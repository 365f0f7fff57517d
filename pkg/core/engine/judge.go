package engine

import (
	"slices"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// verdicts is what the policy lets through of a response, sorted by when it happens.
type verdicts struct {
	// writes are the notes and files that need no yes. They come first, so that
	// gates can check them and mail can attach them.
	writes []task.Effect
	// actions and answers come after the question, if there is one. The answers
	// are the mail to owners, which may speak of all the rest.
	actions, answers []task.Effect
	// reads need no yes, and askedReads do.
	reads, askedReads []task.Effect

	needsYes bool
	// offers is what the reply "always" would allow.
	offers task.Permissions
}

// judge is the one place where what a response asks for is refused, held for a
// yes or let through.
func (p *proposal) judge() (v verdicts) {
	actor := p.actor()
	needs := make([]task.Need, len(p.effects))
	for i, e := range p.effects {
		needs[i] = actor.Describe(e)
	}
	for i, decision := range actor.Judge(needs...) {
		e, need, free := p.effects[i], needs[i], decision.Verdict == policy.Allow
		switch {
		case decision.Verdict == policy.Refuse:
			fact := factOf(e, need)
			p.refuse(fact.Act, fact.Target, decision.Reason)
			continue
		case need.Class == task.Reads && p.terminal() && !free:
			continue // the task would end before it saw the result
		case need.Class == task.Reads && free:
			v.reads = append(v.reads, e)
		case need.Class == task.Reads:
			v.askedReads = append(v.askedReads, markAsked(e))
		case free && (task.Is[task.WriteNote](e) || task.Is[task.WriteFile](e)):
			v.writes = append(v.writes, e)
		case free && need.Class == task.Answers:
			v.answers = append(v.answers, e)
		default:
			v.actions = append(v.actions, e)
		}
		v.needsYes, v.offers = v.needsYes || !free, v.offers.With(decision.Offer)
	}
	p.checkAttachments(v)
	return v
}

// checkAttachments refuses to attach a note or a file whose new text is held,
// since what the owner is asked about must be what is sent.
func (p *proposal) checkAttachments(v verdicts) {
	for _, source := range attachments(slices.Concat(v.actions, v.answers)) {
		held := slices.ContainsFunc(v.actions, func(e task.Effect) bool {
			note, _ := e.(task.WriteNote)
			file, _ := e.(task.WriteFile)
			return source == noteAt(note.Key) || source == fileAt(file.Path)
		})
		if held {
			p.refuse(task.ActAttach, source.String(), "its new text waits for a yes; attach it in a later response")
		}
	}
}

func attachments(effects []task.Effect) (sources []task.Source) {
	for _, e := range effects {
		send, _ := e.(task.Send)
		for _, file := range send.Mail.Attach {
			sources = append(sources, file.Source)
		}
	}
	return sources
}

// markAsked marks a read as one that is dropped if the owner does not agree.
func markAsked(e task.Effect) task.Effect {
	if call, ok := e.(task.Call); ok {
		call.Asked = true
		return call
	}
	return task.Read{Sources: e.(task.Read).Sources, Asked: true}
}

// mergeReads joins the Reads among effects into one, so that they run side by side.
func mergeReads(effects []task.Effect) (all []task.Effect) {
	var joined task.Read
	for _, e := range effects {
		if read, ok := e.(task.Read); ok {
			joined.Sources, joined.Asked = append(joined.Sources, read.Sources...), read.Asked
		} else {
			all = append(all, e)
		}
	}
	if joined.Sources != nil {
		all = slices.Insert(all, 0, task.Effect(joined))
	}
	return all
}

// queue lays out an accepted response.
func (p *proposal) queue(v verdicts, closing *plan.Close) {
	p.then(withMeasures(v.writes)...)
	if p.route.Status == phase.Done && !p.queueGates() {
		p.then(p.route)
		return
	}
	if sources := attachments(slices.Concat(v.actions, v.answers)); sources != nil {
		p.then(task.Freeze{Sources: sources})
	}
	if v.needsYes {
		p.ask(task.ForApproval, 0)
		p.task.Question.Offers = v.offers
	}
	p.then(withMeasures(v.actions)...)
	if p.terminal() {
		p.then(task.Conclude{Close: closing})
	}
	// The requester's mail comes last, so that its receipt lists the others.
	var toRequester []task.Effect
	for _, e := range v.answers {
		if slices.Contains(e.(task.Send).Mail.Recipients(), p.task.Request.From) {
			toRequester = append(toRequester, e)
		} else {
			p.then(e)
		}
	}
	p.then(toRequester...)
	if !p.terminal() {
		p.then(slices.Concat(mergeReads(v.reads), mergeReads(v.askedReads))...)
	}
	p.then(p.route)
}

// withMeasures puts a Measure before each append to a file.
func withMeasures(effects []task.Effect) (all []task.Effect) {
	for _, e := range effects {
		if write, ok := e.(task.WriteFile); ok && write.Append {
			all = append(all, task.Measure{Path: write.Path})
		}
		all = append(all, e)
	}
	return all
}

// carryOut judges and queues effects that code proposes, and then takes status.
func (s *step) carryOut(effects []task.Effect, status string) {
	p := &proposal{step: s, effects: effects, route: task.Route{Status: status}}
	v := p.judge()
	if v.needsYes {
		s.ask(task.ForApproval, 0)
	}
	s.then(append(v.actions, p.route)...)
}
