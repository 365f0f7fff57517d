package run_test

import (
	"os"
	"strings"
	"testing"

	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

// started returns a world that has had its first run, and whose model answers "Done."
func started(t *testing.T) *world.World {
	t.Parallel()
	w := world.New(t)
	answerAlways(w, world.Say("Done."))
	w.Run()
	return w
}

func answerAlways(w *world.World, content string) {
	w.Model.Handle(func(world.Call) world.Answer { return world.Answer{Content: content} })
}

func wantTotals(w *world.World, calls, sent int) {
	w.T.Helper()
	if gotCalls, mails := len(w.Model.Calls()), w.SentTo(""); gotCalls != calls || len(mails) != sent {
		w.T.Fatalf("%d calls and %d mails, want %d and %d:\n%s", gotCalls, len(mails), calls, sent, textOf(mails))
	}
}

func textOf(mails []world.Seen) string {
	var all strings.Builder
	for _, m := range mails {
		all.WriteString(m.Subject + "\n" + m.Text + "\n")
	}
	return all.String()
}

func lastToOwner(w *world.World) world.Seen {
	sent := w.SentTo(world.Owner)
	return sent[len(sent)-1]
}

func openTasks(w *world.World) (rows []ledger.Row) {
	_, err := w.With(w.T.Context(), run.Options{}, func(r *run.Runner) (_ run.Summary, err error) {
		rows, err = r.Ledger.OpenTasks()
		return run.Summary{}, err
	})
	w.Must(err)
	return rows
}

// backUp returns a function that puts the state folder back as it is now. With
// snapshot, nothing on the disk tells that it did, as when a whole machine is restored.
func backUp(w *world.World, snapshot bool) (restore func()) {
	w.Must(os.CopyFS(w.Path("backup"), os.DirFS(w.Path("state"))))
	return func() {
		if !snapshot {
			w.Must(os.RemoveAll(w.Path("state")))
			w.Must(os.CopyFS(w.Path("state"), os.DirFS(w.Path("backup"))))
			return
		}
		for _, name := range []string{"ledger.db", "last-run.json"} {
			w.Must(os.Rename(w.Path("backup/"+name), w.Path("state/"+name)))
		}
	}
}
