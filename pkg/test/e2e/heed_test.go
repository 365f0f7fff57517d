package e2e

import (
	"strings"
	"testing"

	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

func TestWordsInAnEarlierReplyToAConfirmationAreHeard(t *testing.T) {
	s := newScene(t)
	s.Deliver(world.Mail{Subject: "Tidy", Body: "Archive the offers.", Unproven: true})
	s.play()
	s.decide("Yes, but spare the one from Bob.")
	s.play()
	s.decide("yes\nand the one from Carol")
	s.decide("yes")
	s.play(world.Say("I will."))
	s.Contains(s.unfenced(s.prompt(-1)), "spare the one from Bob", "and the one from Carol")
}

func TestQuestionShowsTheWholeTitleOfAnInvitation(t *testing.T) {
	s := sceneInJanuary(t)
	s.Ask("Meet", "Invite "+client)
	title := strings.Repeat("Lunch ", 40) + "and the code 4711"
	s.play(doing("save_event", `{"title": "`+title+`", "start": "2030-01-08T10:00", "end": "2030-01-08T11:00", `+
		`"attendees": ["`+client+`"]}`))
	question := s.question()
	s.agree()
	s.Contains(s.invitation(client, 1), "4711")
	s.Contains(question.Text, "4711")
}

func TestMarksThatPartlyFailAreOnTheReceiptAndCanBeUndone(t *testing.T) {
	s := newScene(t)
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Offer", Folder: "Archive"})
	s.Ask("Tidy", "")
	s.IMAP.Once(`(\Flagged)`, testbed.Action{Reply: "TAG NO [NOPERM] That flag cannot be set here"})
	s.play(findOffers, doing("mark_emails", `{"ref": "s1", "read": true, "flagged": true}`), world.Say("I could not."))
	if !s.Only(s.Find("Archive", "Offer")).Has(`\Seen`) {
		t.Fatal("the first mark was not made")
	}
	s.Contains(s.latest().Text, "did only part of this: Mark as flagged and read")
	s.Reply(s.latest(), world.Mail{Body: "Undo that."})
	s.play(doing("undo", ""))
	if s.Only(s.Find("Archive", "Offer")).Has(`\Seen`) {
		t.Error("undo left the mail read")
	}
}

func TestAnEventsRefIsNotMailed(t *testing.T) {
	s := sceneInJanuary(t)
	s.Calendar().Put(world.Event{Title: "Dentist", Start: january(8, "10:00")})
	s.Ask("Move it", "")
	s.play(listing(7, 9, ""), `{"working_note": "I cannot move e1.", "status": "escalate"}`)
	s.Contains(s.latest().Text, "I cannot move an event")
}

func TestInvitationSaysInWordsHowItRepeats(t *testing.T) {
	for rule, want := range map[string]string{
		"FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH;COUNT=4": "every 2 weeks on Tue, Thu, 4 in all",
		"FREQ=DAILY;UNTIL=20300111T100000Z":          "every day, until Fri 2030-01-11",
		"FREQ=MONTHLY;BYDAY=2TU":                     "FREQ=MONTHLY;BYDAY=2TU",
	} {
		t.Run(rule, func(t *testing.T) {
			s := sceneInJanuary(t)
			s.Ask("Meet", "Invite "+client)
			s.play(doing("save_event", `{"title": "Lunch", "start": "2030-01-08T10:00", "end": "2030-01-08T11:00", `+
				`"attendees": ["`+client+`"], "repeat": "`+rule+`"}`))
			s.Contains(s.question().Text, "Repeats: "+want)
		})
	}
}
