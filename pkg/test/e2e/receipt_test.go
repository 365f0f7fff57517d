package e2e

import (
	"testing"
	"time"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

func TestReceiptCountsChangesThatReadAlike(t *testing.T) {
	s := newScene(t)
	for range 3 {
		s.Deliver(world.Mail{From: world.Stranger, Subject: "Offer", Folder: "Archive"})
	}
	s.Ask("Tidy", "")
	s.play(findOffers, `{"delete_emails": ["m2", "m3", "m4"], `+sayDone+`}`)
	s.Contains(s.latest().Text, "moved to Trash: “Offer” (3 times)")
}

func TestOneListThatRefusesItsMailCostsNoOtherAndIsInTheReceipt(t *testing.T) {
	s := newScene(t)
	s.Deliver(offer("beds@example.net", "<mailto:leave-beds@example.net>"))
	s.Deliver(offer("sofas@example.net", "<mailto:leave-sofas@example.net>"))
	s.Ask("Enough", "Get me off these.")
	s.play(findOffers, `{`+calling("unsubscribe", `{"ref": "s1"}`)+`, `+sayDone+`}`)
	s.decide("yes")
	s.SMTP.Once("RCPT", testbed.Action{Reply: "550 5.1.1 no such user"})
	s.play(world.Say("All done."))
	s.sent("leave-sofas@example.net", 1)
	s.Contains(s.latest().Text, "failed to send mail to leave-beds@example.net")
}

func TestReceiptOfAFailedCallIsWrittenForAPerson(t *testing.T) {
	s := newScene(t)
	start := s.Day(time.Wednesday, "10:00")
	calendar := s.Calendar()
	s.Ask("Meet", "Invite "+bobAddress)
	day := start.Format(time.DateOnly)
	args := `{"title": "Lunch", "start": "` + day + `T10:00", "end": "` + day + `T11:00", "attendees": ["` +
		bobAddress + `"]}`
	s.play(`{` + calling("save_event", args) + `, ` + sayDone + `}`)
	calendar.Put(world.Event{Title: "Dentist", Start: start})
	s.decide("yes")
	s.play(world.Say("The time was taken."))
	s.Contains(s.prompt(-1), "no longer free")
	s.Contains(s.latest().Text, "could not confirm", "“Lunch”")
	s.Lacks(s.latest().Text, "save_event", "list_events")
}

func TestWhatWasUndoneIsNotUndoneAgainOrRedone(t *testing.T) {
	undo := `{` + calling("undo", "") + `, ` + sayDone + `}`
	s := newScene(t)
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Offer", Folder: "Archive"})
	s.Ask("Tidy", "")
	s.Model.Script(findOffers,
		`{`+calling("mark_emails", `{"ref": "s1", "flagged": true}`)+`, "delete_emails": ["s1"], `+sayDone+`}`)
	id := s.Run().Tasks[0].ID
	s.Reply(s.latest(), world.Mail{Body: "Undo that."})
	s.play(undo)
	s.Reply(s.latest(), world.Mail{Body: "Did you undo it? If not, do."})
	s.Model.Handle(func(c world.Call) world.Answer {
		if c.Idle > 0 {
			return world.Answer{Content: world.Say("I did.")}
		}
		return world.Answer{Content: undo}
	})
	s.Run()
	if s.Only(s.Find("Archive", "Offer")).Has(`\Flagged`) {
		t.Error("the second undo flagged the mail again")
	}
	s.Contains(s.prompt(-1), "taken back already")
	_, err := s.With(t.Context(), run.Options{},
		func(r *run.Runner) (run.Summary, error) { return r.Undo(t.Context(), id, "") })
	if err == nil {
		t.Error("the command undid the task once more")
	}
}

func TestANoReachesATaskThatWaitsAfterItsYes(t *testing.T) {
	s := newScene(t)
	s.Ask("Lunch", "Ask "+bobAddress+", and remind him later.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "body": "Friday?"}], "wait": {"for_reply": true}, ` +
		`"status": "waiting"}`)
	question := s.question()
	s.decide("always")
	s.play()
	s.Reply(question, world.Mail{Body: "Stop", Unproven: true})
	s.play(world.Say("I will not remind him."))
	s.Contains(s.unfenced(s.prompt(-1)), "Stop")
	s.Contains(s.latest().Text, "I will not remind him.")
}

func TestQuestionShowsAURLThatEndsAnother(t *testing.T) {
	s := newScene(t)
	const hidden, outer = "https://example.net/b", "https://example.com/a?from=https://example.net/b"
	s.Note("links", "Links", outer+" and "+hidden)
	s.Ask("Read", "")
	s.play(`{"read_notes": ["links"], "status": "working"}`,
		`{"fetch_urls": ["`+outer+`", "`+hidden+`"], "status": "working"}`)
	s.Contains(s.question().Text, "\n"+outer+"\n", "\n"+hidden+"\n")
}

func TestMailToAnOutsiderNeverAnswersThePrivateRequest(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["*@example.net"]`
	s.Ask("Get rid of Bob", "Tell "+bobAddress+" that I am busy.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "subject": "Friday", "body": "Ada is busy.", ` +
		`"in_reply_to": "m1"}],
		"status": "complete"}`)
	if parent := s.sent(bobAddress, 1)[0].Get("In-Reply-To"); parent != "" {
		t.Errorf("the mail answers %s", parent)
	}
}

func TestMailToAnOutsiderNeverTakesThePrivateSubject(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["*@example.net"]`
	s.Ask("Get rid of Bob", "Tell "+bobAddress+" that I am busy.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "body": "Ada is busy."}], "status": "complete"}`)
	if subject := s.sent(bobAddress, 1)[0].Subject; subject != "Ada is busy." {
		t.Errorf("the subject is %q", subject)
	}
}
