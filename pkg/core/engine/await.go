package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/consent"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// defaultWait is how long a wait lasts if no time is given for it.
const defaultWait = 7 * 24 * time.Hour

// await reads the model's wait. A time with no offset is the owner's.
func (s *step) await(w task.Wait) (task.Await, error) {
	a := task.Await{For: task.ForTime}
	if w.ForReply {
		a.For = task.ForReply
	}
	typed := strings.TrimSpace(w.Until)
	if typed == "" {
		return a, nil
	}
	layouts := []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"}
	for _, layout := range layouts {
		until, err := time.ParseInLocation(layout, typed, s.Zone)
		a.Until = until.In(s.Zone) // JSON cannot hold every offset or year that parses
		switch {
		case err != nil:
		case until.Before(s.now.Add(-10 * time.Minute)):
			return a, errors.New("that time has passed")
		case until.After(s.now.AddDate(100, 0, 0)):
			return a, errors.New("that time is over 100 years away")
		default:
			return a, nil
		}
	}
	return a, errors.New("until must be an RFC 3339 time, such as 2030-01-31T09:00:00+01:00")
}

// park starts a wait. Its default runs from now, since an approval may have held it.
func (s *step) park(wait task.Await) {
	if wait.Until.IsZero() {
		wait.Until = s.now.Add(defaultWait)
	}
	if s.task.Pipeline == nil && s.task.Phase != phase.Waiting {
		s.enter(phase.Waiting)
	}
	if s.hasUntoldChanges() {
		s.report("")
	}
	s.then(task.Checkpoint{ID: s.newID(), Parked: true}, wait)
}

// tookTurn makes a task wait while its quota is used up. Once it has its turn,
// its question gets the whole time for an answer.
func (s *step) tookTurn(e task.Quota, until time.Time) {
	if !until.IsZero() {
		s.then(task.Await{For: task.ForQuota, Until: until}, e)
	} else if i := slices.IndexFunc(s.task.Todo, task.Is[task.Await]); i >= 0 {
		wait := s.task.Todo[i].(task.Await)
		wait.Until = s.now.Add(defaultWait)
		s.task.Todo[i] = wait
	}
}

func (s *step) woke(wait task.Await) {
	if wait.For == task.ForQuota {
		return
	}
	s.task.Unsaved = true
	decisions, mails := s.takeReplies(wait)
	if answered := decisions != nil || mails != nil; answered && wait.Question != "" && s.Rules.SharesMailbox() {
		s.then(task.Discard{Question: wait.Question})
	}
	switch wait.For {
	case task.ForApproval:
		s.approved(decisions, mails)
	case task.ForSignOff:
		s.signedOff(decisions)
	case task.ForConfirmation:
		s.confirmed(decisions)
	case task.ForTime:
		s.wake(cmp.Or(s.readMails(mails), "the time that you set has come"))
		s.think()
	case task.ForReply:
		s.wake(cmp.Or(s.readMails(mails), "the time that you set has come, with no reply"))
		s.think()
	default:
	}
}

// takeReplies removes from the inbox what this wait is there to receive: the
// replies to its question, which it reads, and other mail.
func (s *step) takeReplies(wait task.Await) (decisions []consent.Reading, mails []task.Reply) {
	s.task.Inbox = slices.DeleteFunc(s.task.Inbox, func(reply task.Reply) bool {
		// An outsider's answer does not end a wait for a time, but is read when that time comes.
		wanted := wait.EndedBy(reply) || wait.For == task.ForTime && reply.Kind == task.Answer
		switch {
		case !wanted:
			return false
		case reply.Kind == task.Decision:
			decisions = append(decisions, s.takeDecision(reply))
		case reply.Kind != task.Wake:
			mails = append(mails, reply)
		}
		return true
	})
	return decisions, mails
}

// takeDecision reads a reply to a question, and gives refs to the attachments of a correction.
func (s *step) takeDecision(reply task.Reply) consent.Reading {
	reading := ReadReply(s.task.Question, reply)
	if reply.Mail.Place.UIDs != "" {
		s.then(task.Flag{Only: reply.Mail.Place, Answered: true})
	}
	if reply.Attached && reading.Answer == consent.Correction && s.rights().ForOwner {
		mail := task.Source{Kind: task.MailSource, Name: s.task.AddMail(reply.Mail)}
		s.then(task.Read{Quiet: true, Sources: []task.Source{mail}})
	}
	return reading
}

// readMails has the task read mails that reached it, and says what they are.
func (s *step) readMails(mails []task.Reply) string {
	var read task.Read
	var what []string
	for _, reply := range mails {
		ref := s.task.AddMail(reply.Mail)
		read.Sources = append(read.Sources, task.Source{Kind: task.MailSource, Name: ref})
		switch reply.Kind {
		case task.Bounce:
			what = append(what, ref+" is a bounce")
		case task.FollowUp:
			what = append(what, ref+" is new mail from the owner, which needs an answer")
		default:
			what = append(what, ref+" is a reply")
		}
	}
	if mails != nil {
		s.then(read)
	}
	return strings.Join(what, "; ")
}

// wake records why a task goes on. Anything may have changed meanwhile, so the task
// may read and send again what it did before.
func (s *step) wake(why string) {
	s.record(task.Fact{Act: task.ActWake, Result: task.Done, Target: why})
	s.task.FailedFetches, s.task.Idle, s.task.IdleStreak = []string{}, 0, 0
	s.makeStale(func(task.Material) bool { return true })
}

// makeStale lets the task ask again for the matching material.
func (s *step) makeStale(match func(task.Material) bool) {
	for i, m := range s.task.Material {
		s.task.Material[i].Stale = m.Stale || match(m)
	}
}
