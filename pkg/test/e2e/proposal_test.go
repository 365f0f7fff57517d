package e2e

import (
	"fmt"
	"os"
	"testing"

	"envoy/pkg/app/tune"
	"envoy/pkg/test/testbed/world"
)

func TestChangeToThePhasesIsMailedWeeklyAtMostAndWaitsForAYes(t *testing.T) {
	s := newScene(t)
	s.Model.Handle(func(c world.Call) world.Answer {
		if next := map[string]string{"triage": "working", "working": "composing"}[c.Phase]; next != "" {
			return world.Answer{Content: `{"status": "` + next + `"}`}
		}
		return world.Answer{Content: world.Say("Done.")}
	})
	for i := range tune.Enough {
		s.Ask(fmt.Sprint("Job ", i), "")
	}
	s.Run()
	s.Advance(6 * oneDay)
	s.play()
	s.sent("", tune.Enough)

	s.Advance(2 * oneDay)
	s.play()
	s.Contains(s.question().Text, "Recommend working first after the phase triage", "20 of the last 20",
		"+ next_phases")
	if _, err := os.Stat(s.Path("notes/envoy/states/triage.json")); err == nil {
		t.Fatal("the phase changed without a yes")
	}
	s.decide("yes")
	s.Advance(2 * oneDay)
	s.play()
	phases, err := s.Config().Phases()
	if s.Must(err); phases.Next("triage")[0] != "working" {
		t.Errorf("after triage come %v", phases.Next("triage"))
	}
	s.sent("", tune.Enough+1)

	s.Advance(6 * oneDay)
	s.play()
	s.Contains(s.question().Subject, "Recommend composing first")
	s.decide("no")
	s.play()
	s.Advance(8 * oneDay)
	s.play()
	s.Lacks(s.question().Subject, "Recommend composing first")
	s.sent("", tune.Enough+3)
}
