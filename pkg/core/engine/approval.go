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
	s.task.Question, s.task.Declined = s.task.Question.Next(id), nil
	if most := s.rights().Questions; most > 0 {
		s.then(task.Quota{Key: "questions of " + string(s.task.Role), Max: most, For: id})
	}
	question := task.Mail{ID: id, Form: task.Question, To: []string{s.task.Request.From}, Parent: s.ownParent()}
	s.then(
		task.Send{Mail: question},
		task.Checkpoint{ID: s.newID(), Parked: true},
		task.Await{For: what, Until: s.now.Add(cmp.Or(limit, defaultWait)), Question: id},
	)
}

// ownParent is the Parent of code's mail to an owner. It never answers the
// stranger's mail that set a rule off.
func (s *step) ownParent() int {
	if len(s.task.Mails) > 0 && s.task.Request.StartedByCode() && !s.task.Mails[0].Owner {
		return task.NoParent
	}
	return 0
}

func (s *step) approval(result task.Result, detail string) {
	s.record(task.Fact{Act: task.ActApprove, Result: result, Target: s.task.Request.From, Detail: detail})
}

// ReadReply finds what an owner's reply says to a question.
func ReadReply(question task.Asked, reply task.Reply) consent.Reading {
	return consent.Read(consent.Reply{
		Text: reply.Text, Question: question.Text, Names: reply.Names, Earlier: reply.Endings,
	})
}

// combinedAnswer gives what several replies amount to. A yes never outweighs anything
// else, and silence is a no.
func combinedAnswer(readings []consent.Reading) consent.Answer {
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
	switch answer := combinedAnswer(readings); {
	case agrees(answer) && mails == nil:
		s.approval(task.Done, "what was held went ahead")
		if offers := s.task.Question.Offers; answer == consent.Always && offers.Len() > 0 {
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
		s.task.Declined = slices.Clone(s.task.Todo)
	}
	if slices.ContainsFunc(s.task.Todo, task.Is[task.Move]) {
		s.task.Moves = nil
	}
	for _, r := range readings {
		s.keepRemark(r.Added)
	}
	why := "they said no"
	switch {
	case mails != nil:
		s.wake(s.readMails(mails))
		why = "they wrote again"
	case readings == nil:
		why = "they did not reply in 7 days"
	case combinedAnswer(readings) == consent.Correction:
		why = "they replied with a correction"
	}
	s.approval(task.Failed, why+"; the mail and actions that were still held did not go ahead")
	s.task.Todo = slices.DeleteFunc(s.task.Todo, isActionMail)
	// The model hears of it even if it meant to escalate.
	s.task.Todo[slices.IndexFunc(s.task.Todo, task.Is[task.Route])] = task.Route{}
	s.abandon()
}

// Stoppable reports whether a task is between a response and its status with
// something still to do that an owner might want to stop.
func Stoppable(t task.Task, env Env) bool {
	_, waiting := t.Awaiting()
	end := slices.IndexFunc(t.Todo, task.Is[task.Route])
	return !waiting && end >= 0 && t.Ending == "" && slices.ContainsFunc(t.Todo[:end], env.Actor(&t).IsAction)
}

// Deliver gives a task a reply. An owner's word that is more than a yes stops
// whatever has not gone yet, even if they had agreed to it.
func Deliver(t task.Task, reply task.Reply, now time.Time, env Env) task.Task {
	return env.change(t, now, func(s *step) {
		s.task.Inbox = append(s.task.Inbox, reply)
		if reply.Kind != task.Decision && reply.Kind != task.FollowUp || !Stoppable(t, env) {
			return
		}
		readings, mails := s.takeReplies(task.Await{For: task.ForApproval, Question: "the latest"})
		if mails == nil && agrees(combinedAnswer(readings)) {
			return
		}
		s.task.Unsaved = true
		for i, e := range t.Todo {
			need, mayHaveBegun := s.actor().Describe(e), i == 0 || isActionMail(e)
			if mayHaveBegun && need.Do != "" && need.Class != task.Answers {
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

// lastAnswer reads the replies to a question that lets later lines add to a yes. It keeps
// those lines for the model, and returns the latest reply's answer and lines.
func (s *step) lastAnswer(readings []consent.Reading) (answer consent.Answer, rest string) {
	answer = consent.No
	for _, r := range readings {
		s.keepRemark(r.Rest)
		answer, rest = r.First, r.Rest
	}
	return answer, rest
}

func (s *step) confirmed(readings []consent.Reading) {
	switch answer, _ := s.lastAnswer(readings); {
	case agrees(answer):
		s.approval(task.Done, "")
		s.task.Role, s.task.Mails[0].Owner = task.Owner, true
		s.start()
	case answer == consent.No:
		s.end(task.Cancelled, "the owner did not confirm it")
	default:
		s.ask(task.ForConfirmation, 0)
	}
}

func (s *step) signedOff(readings []consent.Reading) {
	switch answer, rest := s.lastAnswer(readings); {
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

func (s *step) keepRemark(text string) {
	if text != "" {
		s.task.Said = append(s.task.Said, text)
	}
}
