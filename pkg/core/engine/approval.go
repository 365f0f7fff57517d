package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// ask queues a question to the requester and the wait for its answer.
func (s *step) ask(what task.Awaited, limit time.Duration) {
	id := s.newID()
	s.t.Declined = nil
	s.then(
		task.Send{Mail: task.Mail{ID: id, Form: task.Question, To: []string{s.t.Request.From}}},
		task.Checkpoint{ID: s.newID(), Parked: true},
		task.Await{For: what, Until: s.now.Add(cmp.Or(limit, patience)), Question: id},
	)
}

func (s *step) approval(result task.Result, detail string) {
	s.record(task.Fact{Act: task.ActApprove, Result: result, Target: s.t.Request.From, Detail: detail})
}

// approved lets what is held go ahead if every reply's first paragraph is a
// yes and the owner wrote nothing else in the thread.
func (s *step) approved(decisions []string, mails []task.Reply) {
	answer, unread := policy.No, false
	for i, text := range decisions {
		one, more := policy.ReadReply(text)
		if i == 0 || one != policy.Yes {
			answer = one
		}
		unread = unread || more
	}
	switch {
	case answer == policy.Yes && mails == nil:
		s.approval(task.Done, "what was held went ahead")
		if unread {
			s.record(task.Fact{Act: task.ActRead, Result: task.Skipped, Target: "what followed the yes", Detail: "mail any request in it again", Tell: true})
		}
	case s.t.Role == task.Owner:
		s.decline(answer, decisions, mails)
	case answer == policy.Correction: // a notice has no model to hear it
		s.ask(task.ForApproval, 0)
	default:
		s.abort(task.Cancelled, "the owner did not agree")
	}
}

// decline drops what is held, and has the model hear why.
func (s *step) decline(answer policy.Answer, decisions []string, mails []task.Reply) {
	if decisions != nil || mails != nil {
		s.t.Declined = slices.Clone(s.t.Todo)
	}
	if slices.ContainsFunc(s.t.Todo, task.Is[task.Move]) {
		s.t.Moves = nil
	}
	s.t.Said = append(s.t.Said, decisions...)
	why := "they said no"
	switch {
	case mails != nil:
		s.forget(s.show(mails))
		why = "they wrote again"
	case decisions == nil:
		why = "they did not reply in 7 days"
	case answer == policy.Correction:
		why = "they replied with a correction"
	}
	s.approval(task.Failed, why+"; none of the held mail and actions went ahead")
	s.t.Todo[slices.IndexFunc(s.t.Todo, task.Is[task.Route])] = task.Route{} // the model hears of it even if it meant to escalate
	s.abandon()
}

// firstLine reads the latest reply to a question that later lines may add to.
func firstLine(decisions []string) (answer policy.Answer, rest string) {
	if decisions == nil {
		return policy.No, ""
	}
	text := decisions[len(decisions)-1]
	first, rest, _ := strings.Cut(text, "\n")
	answer = policy.AnswerOf(first)
	if answer == policy.Correction {
		rest = text
	}
	return answer, strings.TrimSpace(rest)
}

func (s *step) confirmed(decisions []string) {
	switch answer, rest := firstLine(decisions); answer {
	case policy.Yes:
		s.approval(task.Done, "")
		s.say(rest)
		s.t.Role, s.t.Mails[0].Owner = task.Owner, true
		s.start()
	case policy.No:
		s.end(task.Cancelled, "the owner did not confirm it")
	case policy.Correction:
		s.ask(task.ForConfirmation, 0)
	}
}

func (s *step) signedOff(decisions []string) {
	for i := range decisions {
		_, rest := firstLine(decisions[:i+1])
		s.say(rest)
	}
	answer, rest := firstLine(decisions)
	switch {
	case answer == policy.Yes:
		s.approval(task.Done, "")
		s.advance(task.Success, "")
	case decisions == nil:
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
