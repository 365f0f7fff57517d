package e2e

import (
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

const justComplete = `{"status": "complete"}`

func TestGuestIsAnsweredOnlyAsTheModeAllows(t *testing.T) {
	t.Parallel()
	reply := world.Say("We open at nine.")
	for name, c := range map[string]struct {
		mode         string
		mail         world.Mail
		turns        []string
		sent, drafts int
	}{
		"ignore": {mode: "ignore"},
		"triage": {mode: "triage", turns: []string{reply, justComplete}},
		"draft":  {mode: "draft", mail: world.Mail{Unproven: true}, turns: []string{reply}, drafts: 1},
		"reply": {mode: "reply", mail: world.Mail{Header: map[string]string{"Reply-To": bobAddress}},
			turns: []string{reply}, sent: 1},
		"unproven": {mode: "reply", mail: world.Mail{Unproven: true}, turns: []string{reply, justComplete}},
		"automatic": {mode: "reply", mail: world.Mail{Header: map[string]string{"Auto-Submitted": "auto-replied"}},
			turns: []string{reply, justComplete}},
		"list": {mode: "draft", mail: world.Mail{Header: map[string]string{"List-Id": "<news.example.net>"}},
			turns: []string{reply, justComplete}},
		"bounce": {mode: "reply", mail: world.Mail{Header: map[string]string{"From": "MAILER-DAEMON@example.net"}},
			turns: []string{reply, justComplete}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Set("trust.guests", c.mode)
			s.Set("trust.tag", sceneTag)
			c.mail.From, c.mail.Subject = world.Stranger, "Hours"
			s.Deliver(c.mail)
			s.play(c.turns...)
			s.play()
			s.sent("", c.sent)
			for _, m := range s.sent(world.Stranger, c.sent) {
				s.Lacks(string(m.Raw), sceneTag, world.Owner)
			}
			if drafts := len(s.List("Drafts")); drafts != c.drafts {
				t.Errorf("%d drafts, want %d", drafts, c.drafts)
			}
			if flags := s.Only(s.List("INBOX")).Flags; len(flags) > 0 {
				t.Errorf("the guest's mail has the flags %v", flags)
			}
		})
	}
}

func TestGuestsTaskSeesOnlyPublicNotesAndItsOwnMail(t *testing.T) {
	s := newScene(t)
	s.Note("public/hours", "Hours", "Our hours are nine to five.")
	s.Note("diary", "Private hours", "My hours at the clinic.")
	s.Note("memory/start", "Memory", "The alarm code is 4711.")
	asked := s.Ask("Plans", "I am off to Lisbon.")
	s.play(world.Say("Enjoy Portugal."))
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Hours", Body: "What are your hours?",
		Header: map[string]string{"In-Reply-To": "<" + asked.ID + ">"}})
	s.play(`{"read_notes": ["diary", "public/hours", "public/../diary"], "search_notes": ["hours"], `+
		`"search_emails": [{}], "fetch_emails": ["m2", "tasks"],
		"bundle_key": "diary", "write_notes": [{"key": "public/hours", "markdown": "Closed.", "append": true}], `+
		`"status": "working"}`, justComplete)
	s.Contains(s.prompt(-1), "nine to five", "Current phase: guest")
	s.Lacks(s.prompt(-1), "clinic", "4711", "Lisbon", "Portugal", "Plans", world.Owner)
	s.Lacks(s.NoteText("public/hours"), "Closed")
}

func TestGuestsMailIsFiledOnlyInTheListedFolders(t *testing.T) {
	s := newScene(t)
	s.WriteFile("notes/envoy/guests.json", `{"folders": ["Newsletters"], "content": "File newsletters."}`)
	s.Deliver(world.Mail{From: world.Stranger, Subject: "News"})
	s.play(`{"delete_emails": ["m1"], "status": "complete"}`,
		`{"move_emails": [{"ref": "m1", "folder": "Newsletters"}], "status": "complete"}`)
	if s.Only(s.List("Newsletters")).Has(`\Seen`) {
		t.Error("the filed mail was marked as read")
	}
}

func TestGuestsEscalationsComeInOneDigestADay(t *testing.T) {
	s := newScene(t)
	const escalate = `{"working_note": "Wants [a call](https://example.net/x).", "status": "escalate"}`
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Leak"})
	s.Deliver(world.Mail{From: bobAddress, Subject: "Invoice"})
	s.play(escalate, escalate)
	s.Contains(s.latest().Text, "Leak", world.Stranger, "Invoice", bobAddress)
	s.Lacks(string(s.latest().Raw), ">a call</a>")
	s.Advance(time.Hour)
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Flood"})
	s.play(escalate)
	s.sent("", 1)
	s.Advance(oneDay)
	s.play()
	s.Contains(s.latest().Text, "Flood")
	s.Lacks(s.latest().Text, "Leak")
	s.Advance(oneDay)
	s.play()
	s.sent("", 2)
}

func TestGuestWhoseDNSStaysDownStopsFailingTheRun(t *testing.T) {
	s := newScene(t)
	s.Set("trust.guests", "reply")
	s.Box.Deliver("INBOX", s.signed(world.Mail{From: world.Stranger}, "example.net"), s.Now())
	if s.runWithoutDNS() == nil {
		t.Error("a fresh mail did not wait for DNS")
	}
	s.Advance(35 * time.Minute)
	s.Model.Script(justComplete)
	s.Must(s.runWithoutDNS())
	s.Contains(s.prompt(0), "You cannot reply")
}
