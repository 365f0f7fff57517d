package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

// continueOnce leaves a task in its first continuation, with a note read.
func continueOnce(w *world.World) (request world.Seen) {
	w.T.Helper()
	w.Settings["limits.iterations"] = "1"
	w.Note("atlas", "Atlas", strings.Repeat("Filler. ", 200)+"Its capital is Lima.")
	request = w.Ask("Peru", "Which city governs it?")
	w.Model.Script(`{"working_note": "Asked the atlas.", "read_notes": ["atlas"], "status": "working"}`)
	w.Run()
	return request
}

// finishContinued checks that the task goes on where it stood, once.
func finishContinued(w *world.World) {
	w.T.Helper()
	w.Settings["limits.iterations"] = "8"
	w.Model.Script(world.Say("Lima."))
	w.Run()
	w.Run()
	w.Contains(w.Only(w.SentTo(world.Owner)).Text, "Lima.")
	w.Contains(w.Model.Calls()[1].Prompt, "Which city governs it?", "Its capital is Lima.", "Asked the atlas.",
		"Current phase: working")
	if left := w.Continuations("INBOX"); len(left) > 0 {
		w.T.Errorf("%d continuations are left", len(left))
	}
}

func removeFiles(w *world.World, pattern string) {
	w.T.Helper()
	paths, _ := filepath.Glob(w.Path(pattern))
	if paths == nil {
		w.T.Fatalf("there is no %s", pattern)
	}
	for _, path := range paths {
		w.Must(os.Remove(path))
	}
}

func loseLedger(w *world.World) { removeFiles(w, "state/ledger*") }

func TestContinuedTaskSurvives(t *testing.T) {
	t.Parallel()
	for name, upset := range map[string]func(*world.World, world.Seen){
		"nothing":                        func(*world.World, world.Seen) {},
		"the loss of the ledger":         func(w *world.World, _ world.Seen) { loseLedger(w) },
		"the loss of the key":            func(w *world.World, _ world.Seen) { removeFiles(w, "state/signing.key") },
		"its continuation being deleted": func(w *world.World, c world.Seen) { w.Box.Remove("INBOX", c.UID) },
		"its continuation arriving twice": func(w *world.World,
			c world.Seen) {
			w.Box.Deliver("INBOX", c.Raw, w.Now())
		},
		"an opened continuation and no ledger": func(w *world.World, c world.Seen) {
			w.Box.SetFlag("INBOX", c.UID, `\Seen`, true)
			w.Advance(20 * 24 * time.Hour)
			loseLedger(w)
		},
		"a damaged ledger": func(w *world.World, _ world.Seen) {
			w.WriteFile("state/ledger.db", strings.Repeat("rubbish ", 1000))
			w.Contains(runFails(w, fault.Setup), "ledger.db", "move it aside")
			loseLedger(w)
		},
		"a damaged key": func(w *world.World, _ world.Seen) {
			w.WriteFile("state/signing.key", "abc")
			w.Contains(runFails(w, fault.Setup), "signing.key", "backup")
			removeFiles(w, "state/signing.key")
		},
	} {
		for _, via := range []string{"append", "smtp"} {
			if via == "smtp" && strings.HasSuffix(name, "key") {
				continue // nothing then tells the continuation from a forged one, so it stays
			}
			t.Run(name+" via "+via, func(t *testing.T) {
				t.Parallel()
				w := world.New(t)
				if via == "smtp" {
					w.Set("continuation.via", via)
				}
				asked := continueOnce(w)
				wantRequestFlags(w, "Peru", `\Seen`)
				c := w.Only(w.Continuations("INBOX"))
				if c.Flags != nil || c.From.Addr != world.Envoy || c.To[0].Addr != world.Envoy || c.ID == asked.ID ||
					(w.SentTo(world.Envoy) != nil) != (via == "smtp") {
					t.Errorf("the continuation has the flags %v, and is:\n%s", c.Flags, c.Raw)
				}
				upset(w, c)
				finishContinued(w)
				wantRequestFlags(w, "Peru", `\Answered \Seen`)
			})
		}
	}
}

func TestMailboxNotesAndKeyAreEnoughOnEveryServer(t *testing.T) {
	t.Parallel()
	world.Each(t, func(_ *testing.T, w *world.World) {
		continueOnce(w)
		key, err := os.ReadFile(w.Path("state/signing.key"))
		w.Must(err)
		w.WriteFile("elsewhere/signing.key", string(key))
		w.Set("state_dir", "elsewhere")
		finishContinued(w)
		wantRequestFlags(w, "Peru", `\Answered \Seen`)
	})
}

func TestSpentContinuationStartsNothing(t *testing.T) {
	t.Parallel()
	for name, upset := range map[string]func(*world.World){
		"with the ledger": func(*world.World) {},
		"without it":      loseLedger,
		"after a month":   func(w *world.World) { w.Advance(31 * 24 * time.Hour); w.Run() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			continueOnce(w)
			spent := w.Only(w.Continuations("INBOX"))
			finishContinued(w)
			upset(w)
			w.Box.Deliver("INBOX", spent.Raw, w.Now())
			w.Run()
			wantTotals(w, 2, 1)
			w.Only(w.List("INBOX"))
		})
	}
}

func TestHighestSequenceWins(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	continueOnce(w)
	older := w.Only(w.Continuations("INBOX"))
	backup, err := os.ReadFile(w.Path("state/ledger.db"))
	w.Must(err)
	w.Model.Script(`{"working_note": "Nearly there.", "search_notes": ["city"], "status": "composing"}`,
		world.Say("Lima."))
	w.Run()
	w.Only(w.Continuations("INBOX"))
	w.Box.Deliver("INBOX", older.Raw, w.Now())
	w.WriteFile("state/ledger.db", string(backup))
	w.Run()
	wantTotals(w, 3, 1)
	w.Contains(w.Model.Calls()[2].Prompt, "Nearly there.", "Current phase: composing")
	w.Only(w.List("INBOX"))
}

func TestEditedContinuationStartsNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	continueOnce(w)
	c := w.Only(w.Continuations("INBOX"))
	edited := bytes.Replace(run.Sealed(c.Message), []byte(`"sequence": 1`), []byte(`"sequence": 7`), 1)
	w.Box.Remove("INBOX", c.UID)
	w.Deliver(world.Mail{From: world.Envoy, Subject: c.Subject,
		Header: map[string]string{"Auto-Submitted": "auto-generated"},
		Files:  []message.File{{Name: task.ContinuationFile, Data: edited}}})
	loseLedger(w)
	w.Run()
	w.Run()
	wantTotals(w, 1, 1)
	w.Contains(w.Only(w.SentTo(world.Owner)).Text, "cannot verify")
}

func TestParkedTaskNeedsNoLedger(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, last string
		wake        func(*world.World)
	}{
		"timer": {`{"wait": {"until": ""}, "status": "waiting"}`, world.Say("Done."),
			func(w *world.World) { w.Advance(8 * 24 * time.Hour) }},
		"approval": {`{"send_emails": [{"to": ["bo@example.net"], "body": "Hello."}, {"body": "Done."}], ` +
			`"status": "complete"}`, "", sayYesToLastMail},
		"reply": {`{"send_emails": [{"body": "Which Bo?"}], "wait": {"for_reply": true}, "status": "waiting"}`,
			world.Say("Done."),
			func(w *world.World) {
				w.Reply(w.Only(w.SentTo("")), world.Mail{Subject: "Re: that", Body: "The tall one."})
			}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Ask("Greeting", "Greet bo@example.net.")
			w.Model.Script(c.first)
			w.Run()
			w.Only(w.Continuations("Envoy/Waiting"))
			loseLedger(w)
			if c.wake(w); c.last != "" {
				w.Model.Script(c.last)
			}
			w.Run()
			sent := w.SentTo(world.Owner)
			w.Contains(sent[len(sent)-1].Text, "Done.")
			if !w.List("INBOX")[0].Has(`\Answered`) || w.List("Envoy/Waiting") != nil {
				t.Error("the request is unanswered, or its continuation is still there")
			}
		})
	}
}

func TestResumeTakesNoNewMail(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	continueOnce(w)
	loseLedger(w)
	w.Ask("Chile", "")
	w.Model.Script(world.Say("Lima."))
	_, err := w.With(t.Context(), run.Options{Folder: "INBOX"},
		func(r *run.Runner) (run.Summary, error) { return r.Resume(t.Context()) })
	w.Must(err)
	wantRequestFlags(w, "Peru", `\Answered \Seen`)
	wantRequestFlags(w, "Chile", "")
}
