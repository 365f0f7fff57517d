package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

func (s scene) sleepFor(d time.Duration) string {
	return fmt.Sprintf(`{"working_note": "Remind about the dentist.", "wait": {"until": %q}, "status": "waiting"}`,
		s.Now().Add(d).Format(time.RFC3339))
}

// waitingForBob starts a scene whose task has written to Bob and waits for his answer.
func waitingForBob(t *testing.T) (scene, world.Seen) {
	s := newScene(t)
	s.Set("trust.guests", "ignore")
	s.Settings["trust.recipients"] = `["bob@example.net"]`
	s.Ask("Lunch", "Ask Bob about Friday and tell me what he says.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "subject": "Friday", "body": "Is Friday good?"}], ` +
		`"wait": {"for_reply": true}, "status": "waiting"}`)
	return s, s.sent(bobAddress, 1)[0]
}

func TestReminderSleepsUntilItsTime(t *testing.T) {
	s := newScene(t)
	s.Ask("Dentist", "Remind me in two days.")
	s.play(s.sleepFor(2 * oneDay))
	s.Only(s.Continuations("Envoy/Waiting"))
	s.Advance(2*oneDay - time.Minute)
	s.play()
	s.Advance(2 * time.Minute)
	s.play(world.Say("Call the dentist."))
	s.Contains(s.prompt(-1), "Remind about the dentist.", "Current phase: waiting")
	s.Contains(s.sent("", 1)[0].Subject, "Re: Dentist")
	if left := s.List("Envoy/Waiting"); left != nil || !s.Only(s.List("INBOX")).Has(`\Answered`) {
		t.Errorf("%d continuations are left, or the request is not answered", len(left))
	}
}

func TestParkedTasksAddNoCommandToAnIdleRun(t *testing.T) {
	s := newScene(t)
	// A run does not wait for the answer to LOGOUT, so that may still be on its way.
	sent := func() int {
		commands := s.IMAP.Commands()
		return strings.Count(commands, "\n") - strings.Count(commands, " LOGOUT")
	}
	idle := func() int {
		s.play()
		before := sent()
		s.play()
		return sent() - before
	}
	s.Ask("Sum", "What is 2 + 2?") // an empty folder needs no search
	s.play(world.Say("4"))
	bare := idle()
	for range 3 {
		s.Ask("Dentist", "Remind me.")
		s.play(s.sleepFor(oneDay))
	}
	if parked := idle(); bare == 0 || parked != bare {
		t.Errorf("an idle run sends %d commands with three parked tasks, and %d with none", parked, bare)
	}
}

func TestAnswerReachesTheTaskAsDataThoughItsMessageIDWasRewritten(t *testing.T) {
	s, asked := waitingForBob(t)
	s.Reply(asked, world.Mail{From: world.Stranger, Body: "I am not Bob."})
	s.Reply(asked,
		world.Mail{From: bobAddress, Body: "I am away.", Header: map[string]string{"Auto-Submitted": "auto-replied"}})
	s.play()
	own := asked.References[len(asked.References)-1]
	s.Deliver(world.Mail{From: bobAddress, Subject: "Re: Friday", Body: "Friday suits me.", Unproven: true,
		Header: map[string]string{"In-Reply-To": "<rewritten@example.com>",
			"References": "<" + own + "> <rewritten@example.com>"}})
	s.play(world.Say("Bob can come."))
	s.Contains(s.prompt(-1), "Friday suits me.", "m2 is a reply")
	s.Lacks(s.unfenced(s.prompt(-1)), "Friday suits me.")
	s.Lacks(s.prompt(-1), "I am not Bob.", "I am away.")
	s.Contains(s.latest().Subject, "Re: Lunch")
}

func TestBounceWakesTheTaskThatWrote(t *testing.T) {
	s, asked := waitingForBob(t)
	s.Deliver(world.Mail{From: "MAILER-DAEMON@example.net", Subject: "Undelivered", Unproven: true,
		Header: map[string]string{"Content-Type": "multipart/report; report-type=delivery-status; boundary=b"},
		Body: "--b\n\nNo such user.\n--b\nContent-Type: message/delivery-status\n\nAction: failed\n" +
			"Status: 5.1.1\n--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: <" + asked.ID + ">\n--b--"})
	s.play(world.Say("Bob's address is wrong."))
	s.Contains(s.prompt(-1), "No such user.", "m2 is a bounce")
}

func TestOwnersReplyWakesTheTaskWithWhatItAnswers(t *testing.T) {
	s := newScene(t)
	s.Ask("Hotel", "Find me a room by the harbour.")
	s.play(`{"send_emails": [{"body": "The Anchor or the Compass?"}], "wait": {"for_reply": true}, ` +
		`"status": "waiting"}`)
	s.Reply(s.latest(), world.Mail{Body: "The second."})
	s.play(world.Say("The Compass it is."))
	s.Contains(s.unfenced(s.prompt(-1)), "The second.")
	s.Contains(s.prompt(-1), "The Anchor or the Compass?")
	s.play()
	for _, m := range s.List("INBOX") {
		if !m.Has(`\Answered`) {
			t.Errorf("%q is not marked as answered", m.Subject)
		}
	}
}

func TestScheduleRunsOnceForMissedTimesUntilItIsCancelled(t *testing.T) {
	s := newScene(t)
	s.Ask("Digest", "Every morning, tell me the news.")
	s.play(`{"schedule": {"cron": "0 8 * * *", "request": "Sum up the news."}, ` +
		`"send_emails": [{"body": "Set up."}], "status": "complete"}`)
	s.Contains(s.question().Text, "at 08:00 every day", "Sum up the news.", "08:00")
	s.decide("yes")
	s.play()
	s.Advance(8 * time.Hour)
	s.play(world.Say("Monday's news."))
	s.Contains(s.unfenced(s.prompt(-1)), "Sum up the news.")
	s.Advance(4 * oneDay)
	s.play(world.Say("Friday's news."))
	s.play()
	s.Reply(s.latest(), world.Mail{Body: "Stop this."})
	s.play(`{"cancel_tasks": ["t1"], "send_emails": [{"body": "Stopped."}], "status": "complete"}`)
	s.Contains(s.latest().Text, "Stopped.", "cancelled")
	s.Advance(2 * oneDay)
	s.play()
	if left := s.List("Envoy/Waiting"); left != nil {
		t.Errorf("%q is left", left[0].Subject)
	}
}

func TestThreadStartsTwentyTasksADay(t *testing.T) {
	s := newScene(t)
	s.Model.Handle(func(world.Call) world.Answer { return world.Answer{Content: world.Say("Noted.")} })
	first := s.Ask("Chatter", "One")
	for i := range 21 {
		s.Reply(first, world.Mail{Body: fmt.Sprint("More ", i)})
	}
	s.Run()
	s.Contains(s.sent("", 21)[20].Subject, "put off 2 requests")
	s.Advance(oneDay)
	s.Run()
	s.sent("", 23)
}

func TestAnswerThatComesBeforeTheTaskParksIsKeptForIt(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"], s.Settings["limits.iterations"] = `["bob@example.net"]`, "1"
	s.Ask("Lunch", "Ask Bob about Friday and tell me what he says.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "body": "Is Friday good?"}], "status": "working"}`)
	s.Reply(s.sent(bobAddress, 1)[0], world.Mail{From: bobAddress, Body: "Friday suits me."})
	s.play(`{"wait": {"for_reply": true}, "status": "waiting"}`)
	s.play(world.Say("Bob can come."))
	s.Contains(s.prompt(-1), "Friday suits me.", "m2 is a reply")
}

func TestAnswerThatTheTaskEndsWithoutReadingIsReported(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["bob@example.net"]`
	s.Ask("Lunch", "Invite Bob, and then carol@example.net.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "subject": "Friday", "body": "Come."}], "status": "working"}`,
		`{"send_emails": [{"to": ["carol@example.net"], "body": "Come."}, {"body": "Both are invited."}], `+
			`"status": "complete"}`)
	s.Reply(s.sent(bobAddress, 1)[0], world.Mail{From: bobAddress, Body: "I cannot."})
	s.decide("yes")
	s.play()
	s.Contains(s.latest().Text, "Both are invited.", "has not read it", "“Re: Friday” from "+bobAddress)
}

func TestDefaultWaitRunsFromTheYes(t *testing.T) {
	s := newScene(t)
	s.Ask("Lunch", "Ask bob@example.net about Friday.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "body": "Is Friday good?"}], "wait": {"for_reply": true}, ` +
		`"status": "waiting"}`)
	s.Advance(6 * oneDay)
	s.decide("yes")
	s.play()
	s.Advance(6 * oneDay)
	s.play()
	s.Advance(2 * oneDay)
	s.play(world.Say("Bob has not answered."))
}

func TestScheduleCanBeCancelledInTheRunInWhichItIsDue(t *testing.T) {
	s := newScene(t)
	s.Ask("Digest", "Every morning, tell me the news.")
	s.play(`{"schedule": {"cron": "0 8 * * *", "request": "Sum up the news."}, "status": "complete"}`)
	s.decide("yes")
	s.play()
	s.Advance(oneDay)
	s.Ask("Enough", "Stop the digest.")
	s.Model.Handle(func(c world.Call) world.Answer {
		if strings.Contains(c.Prompt, "Stop the digest.") {
			return world.Answer{Content: `{"cancel_tasks": ["t1"], "send_emails": [{"body": "Stopped."}], ` +
				`"status": "complete"}`}
		}
		return world.Answer{Content: world.Say("The news.")}
	})
	s.Run()
	if calls, left := len(s.Model.Calls()), s.List("Envoy/Waiting"); calls != 3 || left != nil {
		t.Errorf("%d calls, want 3; %d continuations are left", calls, len(left))
	}
}
