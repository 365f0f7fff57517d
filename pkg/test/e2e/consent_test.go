package e2e

import (
	"cmp"
	"strings"
	"testing"

	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

func TestNoWordOfAReplyGoesUnheeded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply func(question world.Seen) world.Mail
		words string
	}{
		"after the yes": {func(world.Seen) world.Mail { return world.Mail{Body: "Yes\n\nbut not to Bob"} },
			"but not to Bob"},
		"below dashes": {func(world.Seen) world.Mail { return world.Mail{Body: "Yes\n-- \nask Carol too"} },
			"ask Carol too"},
		"in the quote": {func(q world.Seen) world.Mail {
			return world.Mail{Body: "OK\n\n> " + strings.ReplaceAll(strings.Replace(q.Text, "Friday", "Monday", 1),
				"\n", "\n> ")}
		}, "Monday"},
		"in the subject": {func(q world.Seen) world.Mail {
			return world.Mail{Subject: "NO: " + q.Subject + " wait", Body: "Yes"}
		}, "wait NO"},
		"in a file": {func(world.Seen) world.Mail {
			return world.Mail{Body: "Yes", Files: []message.File{{Name: "better.txt", Data: []byte("Monday?")}}}
		}, "better.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			s := askedAboutBob(t)
			reply := c.reply(s.question())
			reply.Subject = cmp.Or(reply.Subject, "Re: "+s.question().Subject)
			s.Deliver(reply)
			s.play(world.Say("Understood."))
			s.sent(bobAddress, 0)
			s.Contains(s.unfenced(s.prompt(-1)), c.words)
		})
	}
}

func TestAnOwnersWordStopsWhatHasNotGoneAfterAYes(t *testing.T) {
	t.Parallel()
	for name, subject := range map[string]string{"in reply to the question": "",
		"elsewhere in the thread": "Re: Lunch"} {
		t.Run(name, func(t *testing.T) {
			s := askedAboutBob(t)
			question := s.question()
			s.decide("yes")
			s.SMTP.Once("RCPT", testbed.Action{Reply: "450 4.2.0 greylisted"})
			if _, err := s.Try(run.Options{}); fault.ClassOf(err) != fault.Outage {
				t.Fatalf("the run ended with %v, want an outage", err)
			}
			s.Reply(question, world.Mail{Subject: subject, Body: "No! Stop"})
			s.play(world.Say("Stopped."))
			s.sent(bobAddress, 0)
			s.Contains(s.prompt(-1), "Stop")
			s.Contains(s.latest().Text, "Stopped.", "stopped, unless the last try had got through")
		})
	}
}

func TestQuestionShowsAllThatWillHappenAndNothingInvisible(t *testing.T) {
	s := newScene(t)
	s.Deliver(world.Mail{From: "bo@example.com", Subject: "Lease", Folder: "Archive"})
	s.Ask("Lease", "Forward the lease to "+bobAddress)
	s.play(`{"search_emails": [{"folder": "Archive"}], "status": "working"}`,
		`{"send_emails": [{"to": ["bob@example.net"], "body": "See\u200b\u202ebelow.", "attach": ["m2"]},
			{"body": "I left out the deposit."}], "wait": {"for_reply": true}, "status": "waiting"}`)
	s.Contains(s.question().Text, "From: Envoy <"+world.Envoy+">", "To: "+bobAddress, "Subject: Fwd: Lease",
		"“Lease” from bo@example.com", "U+202E", "I left out the deposit.", "wait for a reply")
	s.decide("yes")
	s.play()
	if forward := s.sent(bobAddress, 1)[0]; forward.Get("In-Reply-To") != "" {
		t.Errorf("a new conversation answers %s", forward.Get("In-Reply-To"))
	}
}

func TestTaskReportsItsChangesBeforeItWaits(t *testing.T) {
	s := newScene(t)
	s.Note("costs", "Costs", "Ten years of costs.")
	s.Ask("Later", "")
	s.play(`{"delete_notes": ["costs"], "wait": {"until": "2099-01-01T00:00:00Z"}, "status": "waiting"}`)
	s.Contains(s.sent(world.Owner, 1)[0].Text, "deleted note costs")
}

func TestScheduleWithNothingToSaySaysNothingAndABriefHasItsOwnThread(t *testing.T) {
	s := newScene(t)
	s.Ask("Watch", "")
	s.play(`{"schedule": {"cron": "0 8 * * *", "request": "Tell me if Bo wrote."}, ` + sayDone + `}`)
	s.decide("yes")
	s.play()
	s.Advance(oneDay)
	s.play(`{"status": "complete"}`)
	s.sent(world.Owner, 2)
	s.Advance(oneDay)
	s.play(`{"send_emails": [{"subject": "Bo wrote", "body": "He did."}], "status": "complete"}`)
	if brief := s.latest(); brief.Subject != "Bo wrote" || brief.Get("In-Reply-To") != "" {
		t.Errorf("the mail %q answers %q", brief.Subject, brief.Get("In-Reply-To"))
	}
}

func TestEscalationHasWordsInPlaceOfRefs(t *testing.T) {
	s := newScene(t)
	s.Ask("The vault", "")
	s.play(`{"working_note": "Stuck on m1, which needs 12 m2 of steel.", "status": "escalate"}`)
	s.Contains(s.latest().Text, "Stuck on “The vault” from "+world.Owner, "12 m2")
}
