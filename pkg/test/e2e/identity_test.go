package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

func TestMailIsKnownByMoreThanItsMessageID(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]string{"missing": "", "reused": "<same@example.org>"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			sayAlways(w, "Done.")
			header := map[string]string{"Message-ID": id, "Date": w.Now().Format(time.RFC1123Z)}
			first := w.Deliver(world.Mail{Subject: "Same", Body: "One.", Header: header})
			w.Deliver(world.Mail{Subject: "Same", Body: "Two.", Header: header})
			w.Box.Deliver("INBOX", first.Raw, w.Now())
			w.Run()
			wantTotals(w, 2, 2)
			w.Box.Deliver("INBOX", append([]byte("Received: by another way\r\n"), first.Raw...), w.Now())
			w.Deliver(world.Mail{Subject: "Same", Body: "Three.", Header: header})
			w.Run()
			wantTotals(w, 3, 3)
			for _, m := range w.List("INBOX") {
				if !m.Has(`\Answered`) {
					t.Errorf("mail %d is not marked as answered", m.UID)
				}
			}
		})
	}
}

func TestRecreatedFolderRedoesNothingAndMissesNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Model.Script(world.Say("Old news."), `{"search_notes": ["x"], "status": "working"}`)
	w.Ask("Finished", "")
	w.Run()
	w.Settings["limits.iterations"] = "1"
	w.Ask("Begun", "")
	w.Run()
	old := w.List("INBOX")
	w.Box.Recreate("INBOX")
	w.Ask("New", "")
	w.Deliver(world.Mail{Subject: "Opened", Flags: []string{`\Seen`}})
	for _, m := range old {
		w.Box.Deliver("INBOX", m.Raw, w.Now())
	}
	sayAlways(w, "Done.")
	w.Run()
	w.Run()
	wantTotals(w, 5, 4)
	for _, subject := range []string{"Finished", "Begun", "New", "Opened"} {
		wantRequestFlags(w, subject, `\Answered \Seen`)
	}
	if len(w.Continuations("INBOX")) > 0 {
		t.Error("the spent continuation is still there")
	}
}

func TestRequestThatSomeoneOpenedIsAnsweredIfItCameSinceTheLastRun(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Deliver(world.Mail{Subject: "Before", Flags: []string{`\Seen`}})
	w.Run()
	w.Contains(w.Only(w.SentTo("")).Text, "Before", "opened before Envoy began")
	w.Deliver(world.Mail{Subject: "Since", Flags: []string{`\Seen`}})
	w.Model.Script(world.Say("Done."))
	w.Run()
	wantTotals(w, 1, 2)
	w.Contains(w.SentTo("")[1].Subject, "Since")
}

func TestFirstRunPassesOverOldMailUntilTheLineIsMoved(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	for i := range 3000 {
		w.Must(w.Server.Deliver("INBOX", w.Compose(world.Mail{Subject: fmt.Sprint("Ancient ", i)}),
			w.Now().AddDate(0, 0, -100)))
	}
	w.Deliver(world.Mail{Subject: "Too old", Age: 7*24*time.Hour + time.Minute})
	w.Deliver(world.Mail{Subject: "Recent", Age: 6 * 24 * time.Hour})
	sayAlways(w, "Done.")
	w.Run()
	w.Run()
	wantTotals(w, 1, 2)
	w.Contains(strings.ReplaceAll(w.SentTo("")[0].Text+w.SentTo("")[1].Text, ",", ""), "3001")
	_, err := w.Try(run.Options{Folder: "INBOX", Since: w.Now().AddDate(0, 0, -20)})
	w.Must(err)
	w.Run()
	wantTotals(w, 2, 3)
	w.Contains(w.SentTo("")[2].Subject, "Too old")
}

func TestThreadsMailsGoInOrderEvenAcrossAContinuation(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Settings["limits.iterations"] = "1"
	w.Reply(w.Ask("Peru", "Find its capital."), world.Mail{Body: "And then its currency."})
	w.Model.Script(`{"search_notes": ["capital"], "status": "working"}`, world.Say("Lima."), world.Say("The sol."))
	w.Run()
	wantTotals(w, 1, 0)
	w.Run()
	wantTotals(w, 3, 2)
	w.Lacks(w.Model.Calls()[1].Prompt, "its currency")
	w.Contains(w.Model.Calls()[2].Prompt, "its currency", "Lima.")
}
