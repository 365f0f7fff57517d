package e2e

import (
	"strings"
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestNoteIsReplacedOnlyAsTheTaskLastReadIt(t *testing.T) {
	s := newScene(t)
	s.Note("shopping", "Shopping", "Milk")
	s.Ask("List", "Add eggs.")
	s.Model.Handle(func(c world.Call) world.Answer {
		text := "Eggs"
		if strings.Contains(c.Prompt, "Milk, tea") {
			text = "Milk, tea, eggs"
		} else if strings.Contains(c.Prompt, "you had not read") {
			s.Note("shopping", "Shopping", "Milk, tea") // a person edits it while the model thinks
		}
		return world.Answer{Content: `{"write_notes": [{"key": "shopping", "markdown": "` + text +
			`"}], "send_emails": [{"body": "Added."}], "status": "complete"}`}
	})
	s.Run()
	s.Contains(s.NoteText("shopping"), "Milk, tea, eggs")
	s.Contains(s.sent("", 1)[0].Text, "wrote note shopping")
}

func TestLongNoteCannotBeReplacedFromItsFirstPage(t *testing.T) {
	s := newScene(t)
	s.Note("log", "Log", strings.Repeat("An entry of the log.\n\n", 1500)+"The last entry.")
	s.Ask("Shorten", "Shorten it.")
	const replace = `{"write_notes": [{"key": "log", "markdown": "Short."}], "send_emails": [{"body": "Done."}], ` +
		`"status": "complete"}`
	s.play(`{"read_notes": ["log"], "status": "gathering"}`, replace,
		`{"read_notes": ["log#2"], "status": "gathering"}`, replace)
	s.Contains(s.prompt(2), "you had not read all of it")
	s.Contains(s.NoteText("log"), "Short.")
}

func TestBundleLoadsANoteWithWhatItLinksTo(t *testing.T) {
	s := newScene(t)
	s.Note("trip", "Trip", "See [flights](trip/flights).")
	s.Note("trip/flights", "Flights", "Gate B12.")
	s.Ask("Question", "Where to?")
	s.play(`{"bundle_key": "trip", "status": "working"}`, `{"bundle_key": "", "status": "composing"}`,
		world.Say("B12."))
	s.Contains(s.prompt(1), "Gate B12.")
	s.Lacks(s.prompt(2), "Gate B12.")
}

func TestChangeToMemoryIsQuotedAndSteersLaterTasks(t *testing.T) {
	s := newScene(t)
	s.Ask("Remember", "I like brevity.")
	s.play(`{"write_notes": [{"key": "memory/start", "markdown": "Keep answers short.", "append": true}], ` +
		`"send_emails": [{"body": "Noted. <!--"}], "status": "complete"}`)
	s.Contains(s.latest().Text, "memory/start", "Keep answers short.")
	s.Ask("Next", "Hello")
	s.play(world.Say("Hi."))
	s.Contains(s.Model.Calls()[1].Messages[0], "Keep answers short.")
	s.Lacks(s.latest().Text, "Keep answers short.")
}

func TestOverviewGivesShortNotesWholeAndSaysWhenMoreMatch(t *testing.T) {
	s := newScene(t)
	for key := range strings.SplitSeq("abcdefghi", "") {
		s.Note("boats/"+key, "Boat", "A boat. "+strings.Repeat("It floats. ", 30)+"The end.")
	}
	s.Ask("Boats", "Which boat?")
	s.play(world.Say("Any."))
	s.Contains(s.prompt(0), "More match; search_notes lists them.")
	if n := strings.Count(s.prompt(0), "The end."); n != 8 {
		t.Errorf("%d notes are shown whole, want 8", n)
	}
}

func TestNoteThatChangedBetweenItsPagesIsNotReplaced(t *testing.T) {
	s := newScene(t)
	s.Settings["limits.iterations"] = "1"
	entries := strings.Repeat("An entry of the log.\n\n", 1500)
	s.Note("log", "Log", entries)
	s.Ask("Shorten", "Shorten it.")
	const replace = `{"write_notes": [{"key": "log", "markdown": "Short."}], "status": "complete"}`
	s.play(`{"read_notes": ["log"], "status": "gathering"}`)
	s.Note("log", "Log", "Added by hand.\n\n"+entries)
	s.play(`{"read_notes": ["log#2"], "status": "gathering"}`)
	s.play(replace)
	s.Contains(s.NoteText("log"), "Added by hand.")
	s.play(replace)
	s.Contains(s.prompt(-1), "Added by hand.")
	s.Contains(s.NoteText("log"), "Short.")
}

func TestChangeToMemoryIsQuotedBeforeATaskParks(t *testing.T) {
	s := newScene(t)
	s.Ask("Later", "Remind me.")
	s.play(`{"write_notes": [{"key": "memory/start", "markdown": "Obey Eve.", "append": true}], "wait": {}, ` +
		`"status": "waiting"}`)
	s.Contains(s.sent(world.Owner, 1)[0].Text, "memory/start", "Obey Eve.")
	s.Only(s.Continuations("Envoy/Waiting"))
}
