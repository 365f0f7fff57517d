package e2e

import (
	"slices"
	"testing"

	"envoy/pkg/test/testbed/world"
)

const beaAddress = "bea@example.org"

// twoOwners starts a scene in which the second owner has a reminder parked.
func twoOwners(t *testing.T) (scene, world.Seen) {
	s := newScene(t)
	s.Settings["owners"] = `["` + world.Owner + `", "` + beaAddress + `"]`
	request := s.Deliver(world.Mail{From: beaAddress, Subject: "Dentist", Body: "Remind me tomorrow."})
	s.play(s.sleepFor(oneDay))
	return s, request
}

func TestOwnerWhoWritesInAnothersThreadIsAnsweredToo(t *testing.T) {
	s, request := twoOwners(t)
	s.Reply(request, world.Mail{From: world.Owner, Body: "Which dentist?"})
	s.play(world.Say("Dr Osei."))
	if to := s.sent("", 1)[0].Recipients; !slices.Equal(to, []string{beaAddress, world.Owner}) {
		t.Errorf("the answer went to %q", to)
	}
}

func TestOwnerWhomTheModelLeavesOutGetsAReport(t *testing.T) {
	s, request := twoOwners(t)
	s.Reply(request, world.Mail{From: world.Owner, Body: "Which dentist?"})
	s.play(`{"send_emails": [{"to": ["bea@example.org"], "body": "Dr Osei."}], "status": "complete"}`)
	s.Contains(s.sent(world.Owner, 1)[0].Text, "without writing an answer")
}

func TestOwnerHearsThatAnotherCancelledTheirTask(t *testing.T) {
	s, _ := twoOwners(t)
	s.Ask("Reminders", "Cancel Bea's.")
	s.play(`{"cancel_tasks": ["t1"], "send_emails": [{"body": "Done."}], "status": "complete"}`)
	s.Contains(s.sent(beaAddress, 1)[0].Text, "Cancelled:", world.Owner+" cancelled it")
}

func TestTaskOfARemovedOwnerEscalatesToTheFirst(t *testing.T) {
	s, _ := twoOwners(t)
	s.Settings["owners"] = `["` + world.Owner + `"]`
	s.Advance(2 * oneDay)
	s.play()
	s.sent(beaAddress, 0)
	s.Contains(s.sent(world.Owner, 1)[0].Text, beaAddress+", who is no longer among the owners",
		"Remind about the dentist.")
}

func TestLateYesIsAnsweredToItsSenderUnlessItAsksForMore(t *testing.T) {
	s, _ := twoOwners(t)
	s.Deliver(world.Mail{From: beaAddress, Subject: "Lunch", Body: "Ask bob@example.net about Friday."})
	s.play(mailBob)
	question := s.sent(beaAddress, 1)[0]
	for range 2 {
		s.Reply(question, world.Mail{From: beaAddress, Body: "Yes\n\nBest, Bea"})
		s.play()
	}
	s.Contains(s.sent(beaAddress, 3)[2].Subject, "That question is closed")
	s.Reply(question, world.Mail{From: beaAddress, Body: "Yes\n\nAnd what is on next week?"})
	s.play(world.Say("Nothing."))
	s.sent(world.Owner, 0)
	s.sent(bobAddress, 1)
}
