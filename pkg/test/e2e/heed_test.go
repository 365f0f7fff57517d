package e2e

import (
	"testing"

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
