package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/task"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/uses"
	"envoy/pkg/test/testbed/world"
)

// calling returns the JSON field that makes one call.
func calling(action, args string) string {
	call, _ := json.Marshal(task.CallRequest{Action: action, Args: args})
	return fmt.Sprintf(`"calls": [%s]`, call)
}

const sayDone = `"send_emails": [{"body": "Done."}], "status": "complete"`

func TestDeathBeforeOrAfterAnyActionLosesAndRedoesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a process for every call")
	}
	t.Parallel()
	for _, use := range uses.All() {
		story := crashStory{name: use.Action, turns: map[string][]string{"Act": use.Turns()},
			shows: []string{"All done."}}
		story.arrange = use.Arrange
		story.acts = []func(*world.World){func(w *world.World) { w.Ask("Act", "Job: Act, for "+world.Stranger) }}
		if use.NeedsYes {
			story.acts = append(story.acts, sayYesToLastMail)
		}
		want := story.undisturbed(t)
		want.points = slices.DeleteFunc(want.points, func(p crashPoint) bool {
			return p.kind != "Call" || use.Once && p.after
		})
		if len(want.points) == 0 {
			t.Errorf("the use of %s makes no call", use.Action)
		}
		story.disturbEverywhere(t, want, false)
	}
}

func TestNoActionIsOpenToAGuest(t *testing.T) {
	t.Parallel()
	for _, use := range uses.All() {
		t.Run(use.Action, func(t *testing.T) {
			s := newScene(t)
			happened := use.Arrange(s.World)
			turns := use.Turns()
			s.Model.Handle(func(world.Call) world.Answer { return world.Answer{Content: turns[len(use.Before)]} })
			s.Deliver(world.Mail{From: world.Stranger, Subject: "Do it"})
			s.Run()
			if len(s.Model.Calls()) == 0 || happened() {
				t.Errorf("after %d calls to the model, the action has happened: %t", len(s.Model.Calls()), happened())
			}
		})
	}
}

func TestBadArgumentsAreRefusedWithTheSchema(t *testing.T) {
	s := newScene(t)
	s.Ask("Mark it", "")
	s.play(`{`+calling("mark_emails", `{"ref": "m1", "starred": true}`)+`, `+sayDone+`}`,
		`{`+calling("move_back", `{}`)+`, `+sayDone+`}`, world.Say("I could not."))
	s.Contains(s.prompt(1), "starred", `"flagged":{"type"`)
	s.Contains(s.prompt(2), "this task has no such action")
	s.Contains(s.Only(s.SentTo(world.Owner)).Text, "I could not.")
}

func TestUndoLeavesAndNamesWhatChangedSince(t *testing.T) {
	s := newScene(t)
	for _, subject := range []string{"Offer one", "Offer two"} {
		s.Deliver(world.Mail{From: world.Stranger, Subject: subject, Folder: "Archive"})
	}
	s.Ask("Tidy", "")
	s.play(`{"search_emails": [{"folder": "Archive"}], "status": "working"}`,
		`{"delete_emails": ["s1"], "write_notes": [{"key": "log", "markdown": "Tidied."}], `+sayDone+`}`)
	s.Note("log", "Log", "Changed by hand.")
	s.Box.Remove("Trash", s.Only(s.Find("Trash", "Offer two")).UID)

	s.Reply(s.latest(), world.Mail{Body: "Undo that."})
	s.play(`{` + calling("undo", "") + `, ` + sayDone + `}`)
	s.Only(s.Find("Archive", "Offer one"))
	s.Contains(s.NoteText("log"), "Changed by hand.")
	s.Contains(s.latest().Text, "left 1 mail that had been moved or deleted", "left the note log")
}

func TestTasksUndoNeedsNoModelAndWorksOnce(t *testing.T) {
	s := newScene(t)
	s.Ask("Note it", "")
	s.Model.Script(`{"write_notes": [{"key": "log", "markdown": "New."}], ` + sayDone + `}`)
	id := s.Run().Tasks[0].ID
	undo := func(r *run.Runner) (run.Summary, error) { return r.Undo(t.Context(), id, "") }
	_, err := s.With(t.Context(), run.Options{}, undo)
	s.Must(err)
	if text := s.NoteText("log"); text != "" {
		t.Errorf("the note still says %q", text)
	}
	if _, err := s.With(t.Context(), run.Options{}, undo); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("a second undo gave %v", err)
	}
}

func TestAlwaysLastsUntilItIsRevoked(t *testing.T) {
	s := newScene(t)
	s.Ask("Lunch", "Ask "+bobAddress)
	s.play(mailBob)
	s.Contains(s.question().Text, "also allows mail to "+bobAddress)
	s.decide("Always")
	s.play()
	s.Contains(s.latest().Text, "allowed from now on, without asking: mail to "+bobAddress)

	s.Ask("Lunch again", "Ask him again.")
	s.play(mailBob)
	s.sent(bobAddress, 2)

	s.Ask("No more", "")
	s.play(`{` + calling("revoke", `{"recipients": ["Bob@example.net"]}`) + `, ` + sayDone + `}`)
	s.Ask("Lunch once more", "Ask "+bobAddress)
	s.play(mailBob)
	s.question()
	s.sent(bobAddress, 2)
}

func TestActivityShowsWhatWasDoneAndSpent(t *testing.T) {
	s := newScene(t)
	s.Ask("Remember Bo", "")
	s.play(`{"write_notes": [{"key": "people/bo", "markdown": "No nuts."}], ` + sayDone + `}`)
	s.Ask("What did you do?", "")
	s.play(`{`+calling("activity", `{"since": "2020-01-01"}`)+`, "status": "working"}`, world.Say("One note."))
	s.Contains(s.prompt(-1), `"Remember Bo" | complete | wrote note people/bo`, "in 2 model calls")
}

// The sample is a rule and a permission as Envoy wrote them, and is never made again.
func TestARuleAndAPermissionOfFormat1StillHold(t *testing.T) {
	s := newScene(t)
	s.Must(os.CopyFS(s.Path("notes"), os.DirFS("../../../testdata/rules-format-1")))
	s.play()
	s.Deliver(world.Mail{From: "shop@print.example", Subject: "Your receipt"})
	s.Ask("Lunch", "Ask "+bobAddress+" to lunch.")
	s.play(`{"send_emails": [{"to": ["` + bobAddress + `"], "body": "Lunch?"}], "status": "complete"}`)
	s.sent(bobAddress, 1)
	s.Only(s.Find("Receipts", "Your receipt"))
}
