package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// patience is how long a wait with no time of its own lasts.
const patience = 7 * 24 * time.Hour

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
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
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
		wait.Until = s.now.Add(patience)
	}
	if s.t.Pipeline == nil && s.t.Phase != phase.Waiting {
		s.enter(phase.Waiting)
	}
	if s.owesQuote() {
		s.report("")
	}
	s.then(task.Checkpoint{ID: s.newID(), Parked: true}, wait)
}

// rationed makes a task wait its turn, and moves its question's deadline along.
func (s *step) rationed(e task.Quota, until time.Time) {
	if !until.IsZero() {
		s.then(task.Await{For: task.ForQuota, Until: until}, e)
	} else if i := slices.IndexFunc(s.t.Todo, task.Is[task.Await]); i >= 0 {
		wait := s.t.Todo[i].(task.Await)
		wait.Until = s.now.Add(patience)
		s.t.Todo[i] = wait
	}
}

func (s *step) woke(wait task.Await) {
	if wait.For == task.ForQuota {
		return
	}
	s.t.Unsaved = true
	var decisions []string
	var mails []task.Reply
	for _, reply := range s.takeReplies(wait) {
		if reply.Kind == task.Decision {
			decisions = append(decisions, strings.TrimSpace(reply.Text))
			s.showFiles(reply)
		} else if reply.Kind != task.Wake {
			mails = append(mails, reply)
		}
	}
	switch wait.For {
	case task.ForApproval:
		s.approved(decisions, mails)
	case task.ForSignOff:
		s.signedOff(decisions)
	case task.ForConfirmation:
		s.confirmed(decisions)
	case task.ForTime:
		s.forget(cmp.Or(s.show(mails), "the time that you set has come"))
		s.think()
	case task.ForReply:
		s.forget(cmp.Or(s.show(mails), "the time that you set has come, with no reply"))
		s.think()
	default:
	}
}

// takeReplies removes from the inbox what this wait is there to receive.
func (s *step) takeReplies(wait task.Await) (taken []task.Reply) {
	s.t.Inbox = slices.DeleteFunc(s.t.Inbox, func(reply task.Reply) bool {
		if !wait.EndedBy(reply) && (wait.For != task.ForTime || reply.Kind != task.Answer) {
			return false
		}
		taken = append(taken, reply)
		if reply.Kind == task.Decision && reply.Mail.Place.UIDs != "" {
			s.then(task.Flag{Only: reply.Mail.Place, Answered: true})
		}
		return true
	})
	return taken
}

// showFiles gives refs to the attachments of a correction.
func (s *step) showFiles(decision task.Reply) {
	if answer, _ := policy.ReadReply(decision.Text); decision.Attached && answer == policy.Correction && s.t.Role == task.Owner {
		s.then(task.Read{Quiet: true, Sources: []task.Source{{Kind: task.MailSource, Name: s.t.AddMail(decision.Mail)}}})
	}
}

// show has the task read mails that reached it, and says what they are.
func (s *step) show(mails []task.Reply) string {
	var read task.Read
	var what []string
	for _, reply := range mails {
		ref := s.t.AddMail(reply.Mail)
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

// forget clears the memory of what need not be done twice, since the world
// has moved on.
func (s *step) forget(why string) {
	s.record(task.Fact{Act: task.ActWake, Result: task.Done, Target: why})
	s.t.FailedFetches, s.t.Idle, s.t.IdleStreak = []string{}, 0, 0
	for i := range s.t.Material {
		s.t.Material[i].Stale = true
	}
}
