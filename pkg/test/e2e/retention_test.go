package e2e

import (
	"database/sql"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

func ledgerCount(w *world.World, from string) (n int) {
	w.T.Helper()
	db, err := sql.Open("sqlite", w.Path("state/ledger.db"))
	w.Must(err)
	defer db.Close()
	w.Must(db.QueryRowContext(w.T.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func TestFinishedTaskShrinksToItsIdentityAfterThirtyDays(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	asked := w.Ask("Sums", "")
	w.Model.Script(`{"write_files": [{"path": "sums.csv", "content": "1"}], `+
		`"send_emails": [{"body": "Which year?"}], "wait": {"for_reply": true}, "status": "waiting"}`,
		world.Say("Done."))
	w.Run()
	followUp := w.Reply(w.Only(w.SentTo("")), world.Mail{Body: "This one."})
	w.Run()
	for _, kept := range []bool{true, false} {
		w.Advance(29 * 24 * time.Hour)
		w.Run()
		for _, from := range []string{"tasks WHERE body IS NOT NULL OR subject != ''", "blobs", "calls", "quotas",
			"letters WHERE body LIKE '%This one%'"} {
			if n := ledgerCount(w, from); (n > 0) != kept {
				t.Errorf("%d rows in %s; kept should be %v", n, from, kept)
			}
		}
		if files := filesLeft(w); (files != nil) != kept {
			t.Errorf("the workspaces hold %v; kept should be %v", files, kept)
		}
	}
	w.Box.Deliver("INBOX", asked.Raw, w.Now())
	w.Box.Deliver("INBOX", followUp.Raw, w.Now())
	w.Run()
	wantTotals(w, 2, 2)
}

func TestScheduleKeepsItsWorkspaceAndPilesNothingUp(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Daily", "")
	w.Model.Script(`{"write_files": [{"path": "sums.csv", "content": "1"}], "schedule": {"cron": "0 9 * * *", ` +
		`"request": "Say hello."}, "status": "complete"}`)
	w.Run()
	sayYesToLastMail(w)
	sayAlways(w, "Hello.")
	for range 4 {
		w.Run()
		w.Advance(40 * 24 * time.Hour)
	}
	if n := ledgerCount(w, "blobs JOIN tasks ON tasks.id = task WHERE awaits = 'schedule'"); n != 0 {
		t.Errorf("the schedule holds %d blobs, want none", n)
	}
	w.Contains(strings.Join(filesLeft(w), "\n"), "sums.csv")
}

func TestStateIsReadableByItsUserAlone(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	paperworkStory.play(w, func(int) {})
	w.Ask("Killed", "")
	mishap{Point: 6}.befall(w) // leaves SQLite's other files behind
	var names []string
	w.Must(filepath.Walk(w.Path("state"), func(path string, info fs.FileInfo, err error) error {
		if names = append(names, path); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	w.Contains(strings.Join(names, "\n"), "signing.key", "ledger.db-wal", "last-run.json", "sums.csv")
}
