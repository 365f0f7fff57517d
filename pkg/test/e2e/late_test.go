package e2e

import (
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestEachNoThatComesTooLateIsAnswered(t *testing.T) {
	s := newScene(t)
	for _, subject := range []string{"Lunch", "Dinner"} {
		s.Ask(subject, "Ask "+bobAddress)
		s.play(mailBob)
		question := s.question()
		s.agree()
		s.Reply(question, world.Mail{Body: "Stop"})
		s.play()
		s.Contains(s.latest().Subject, "That question is closed")
	}
}

func TestANoToAnEarlierQuestionStopsWhatHasNotGone(t *testing.T) {
	s := newScene(t)
	s.Ask("Lunch", "Ask "+bobAddress)
	s.play(mailBob)
	first := s.question()
	s.decide("Be brief.")
	s.play(mailBob)
	s.decide("yes")
	s.Reply(first, world.Mail{Body: "Stop"})
	s.Model.Script(world.Say("I have stopped."))
	s.Run()
	s.sent(bobAddress, 0)
	s.Contains(s.latest().Text, "I have stopped.")
}
