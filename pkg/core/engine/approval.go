package engine

import (
	"cmp"
	"slices"
	"time"

	"envoy/pkg/core/consent"
	"envoy/pkg/core/task"
)

// ask queues a question to the requester and the wait for its answer.
func (s *step) ask(what task.Awaited, limit time.Duration) {
	id := s.newID()
	s.t.Question, s.t.Declined = task.Asked{ID: id}, nil
	if most := s.rights().Questions; most > 0 {
		s.then(task.Quota{Key: "questions of " + string(s.t.Role), Max: most, For: id})
	}
	s.then(
		task.Send{Mail: task.Mail{ID: id, Form: task.Question, To: []string{s.t.Request.From}, Parent: s.ownParent()}},
		task.Checkpoint{ID: s.newID(), Parked: true},
		task.Await{For: what, Until: s.now.Add(cmp.Or(limit, patience)), Question: id},
	)
}

// ownParent is the Parent of code's mail to an owner. It never answers the
// stranger's mail that set a rule off.
func (s *step) ownParent() int {
	if len(s.t.Mails) > 0 && s.t.Request.Text != "" && !s.t.Mails[0].Owner {
		return task.NoParent
	}
	return 0
}

func (s *step) approval(result task.Result, detail string) {
	s.record(task.Fact{Act: task.ActApprove, Result: result, Target: s.t.Request.From, Detail: detail})
}

// reading compares a reply with the task's latest question.
func (s *step) reading(reply task.Reply) consent.Reading {
	return consent.Read(consent.Reply{
		Text: reply.Text, Question: s.t.Question.Text, Names: reply.Names, Earlier: reply.Endings,
	})
}

// together gives what several replies amount to. A yes never outweighs anything
// else, and silence is a no.
func together(readings []consent.Reading) consent.Answer {
	answer := consent.No
	for i, r := range readings {
		if i == 0 || !agrees(r.Answer) || agrees(answer) {
			answer = r.Answer
		}
	}
	return answer
}

func agrees(answer consent.Answer) bool { return answer == consent.Yes || answer == consent.Always }

// approved lets what is held go ahead if every reply is only a yes, and the
// owner wrote nothing else in the thread.
func (s *step) approved(readings []consent.Reading, mails []task.Reply) {
	switch answer := together(readings); {
	case agrees(answer) && mails == nil:
		s.approval(task.Done, "what was held went ahead")
		if offers := s.t.Question.Offers; answer == consent.Always && offers.Len() > 0 {
			s.then(task.Call{ID: s.newID(), Action: task.AllowAction, Job: task.JobOf(offers), Need: offers.Need()})
		}
	case s.rights().ForOwner:
		s.decline(readings, mails)
	case answer == consent.Correction: // a notice has no model to hear it
		s.ask(task.ForApproval, 0)
	default:
		s.abort(task.Cancelled, "the owner did not agree")
	}
}

// decline drops what is held, and has the model hear why.
func (s *step) decline(readings []consent.Reading, mails []task.Reply) {
	if readings != nil || mails != nil {
		s.t.Declined = slices.Clone(s.t.Todo)
	}
	if slices.ContainsFunc(s.t.Todo, task.Is[task.Move]) {
		s.t.Moves = nil
	}
	for _, r := range readings {
		s.say(r.Added)
	}
	why := "they said no"
	switch {
	case mails != nil:
		s.wake(s.show(mails))
		why = "they wrote again"
	case readings == nil:
		why = "they did not reply in 7 days"
	case together(readings) == consent.Correction:
		why = "they replied with a correction"
	}
	s.approval(task.Failed, why+"; the mail and actions that were still held did not go ahead")
	s.t.Todo = slices.DeleteFunc(s.t.Todo, byAction)
	// The model hears of it even if it meant to escalate.
	s.t.Todo[slices.IndexFunc(s.t.Todo, task.Is[task.Route])] = task.Route{}
	s.abandon()
}

// Stoppable reports whether a task is between a response and its status with
// something still to do that an owner might want to stop.
func Stoppable(t task.Task, env Env) bool {
	_, waiting := t.Awaiting()
	end := slices.IndexFunc(t.Todo, task.Is[task.Route])
	if waiting || end < 0 || t.Ending != "" {
		return false
	}
	return slices.ContainsFunc(t.Todo[:end], func(e task.Effect) bool {
		class := env.Actor(&t).Describe(e).Class
		return class != "" && class != task.Answers && !task.IsFreeRead(e)
	})
}

// Deliver gives a task a reply. An owner's word that is more than a yes stops
// whatever has not gone yet, even if they had agreed to it.
func Deliver(t task.Task, reply task.Reply, now time.Time, env Env) task.Task {
	return env.change(t, now, func(s *step) {
		s.t.Inbox = append(s.t.Inbox, reply)
		if reply.Kind != task.Decision && reply.Kind != task.FollowUp || !Stoppable(t, env) {
			return
		}
		readings, mails := s.takeReplies(task.Await{For: task.ForApproval, Question: "the latest"})
		if mails == nil && agrees(together(readings)) {
			return
		}
		s.t.Unsaved = true
		for i, e := range t.Todo {
			if need := s.actor().Describe(e); (i == 0 || byAction(e)) && need.Do != "" && need.Class != task.Answers {
				words := "stopped, unless the last try had got through: " + need.Do
				s.record(task.Fact{Act: task.ActAction, Result: task.Skipped, Words: words, Tell: true})
			}
		}
		if s.rights().ForOwner {
			s.decline(readings, mails)
		} else {
			s.abort(task.Cancelled, "the owner stopped it")
		}
	})
}

// lastOf returns the answer of the latest reply to a question that lets later
// lines add to a yes, and those lines.
func lastOf(readings []consent.Reading) (answer consent.Answer, rest string) {
	if readings == nil {
		return consent.No, ""
	}
	last := readings[len(readings)-1]
	return last.First, last.Rest
}

func (s *step) confirmed(readings []consent.Reading) {
	for _, r := range readings {
		s.say(r.Rest)
	}
	switch answer, _ := lastOf(readings); {
	case agrees(answer):
		s.approval(task.Done, "")
		s.t.Role, s.t.Mails[0].Owner = task.Owner, true
		s.start()
	case answer == consent.No:
		s.end(task.Cancelled, "the owner did not confirm it")
	default:
		s.ask(task.ForConfirmation, 0)
	}
}

func (s *step) signedOff(readings []consent.Reading) {
	for _, r := range readings {
		s.say(r.Rest)
	}
	switch answer, rest := lastOf(readings); {
	case agrees(answer):
		s.approval(task.Done, "")
		s.advance(task.Success, "")
	case readings == nil:
		s.failPhase("the owner did not reply in time")
	case rest == "":
		s.failPhase("the owner said no")
	default:
		s.rejected("the owner asked for changes", rest)
	}
}

func (s *step) say(text string) {
	if text != "" {
		s.t.Said = append(s.t.Said, text)
	}
}
