package ledger

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/core/task"
)

func formatOne(t *testing.T, more string) (path string) {
	script, err := os.ReadFile("../../../testdata/ledger-format-1.sql")
	must(t, err)
	return made(t, "PRAGMA journal_mode = WAL;"+string(script)+more)
}

func columns(t *testing.T, l *Ledger) []string {
	found, err := all(l, plain[string], `SELECT s.name || ' ' || coalesce(c.name || ' ' || c.type, '')
		FROM sqlite_schema AS s LEFT JOIN pragma_table_info(s.name) AS c ORDER BY 1`)
	must(t, err)
	return found
}

func TestMigratedLedgerHasTheSchemaOfANewOne(t *testing.T) {
	got, want := columns(t, openAt(t, formatOne(t, ""))), columns(t, fresh(t))
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommandsThatOpenAnOldLedgerTogetherMigrateItOnce(t *testing.T) {
	path := formatOne(t, "")
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			l, err := Open(path)
			if err != nil {
				return err
			}
			return l.Close()
		})
	}
	must(t, group.Wait())
}

func TestFailedMigrationLeavesTheOldFormat(t *testing.T) {
	path := formatOne(t, "ALTER TABLE tasks ADD COLUMN stops;")
	before, err := os.ReadFile(path)
	must(t, err)
	_, failure := Open(path)
	after, err := os.ReadFile(path)
	must(t, err)
	if failure == nil || !slices.Equal(before, after) {
		t.Errorf("Open gave %v, and the file is the same: %v", failure, slices.Equal(before, after))
	}
}

func TestProgressClearsATasksStops(t *testing.T) {
	l := fresh(t)
	put(t, l, task.Task{ID: "a"})
	must(t, l.SetStops("a", 2))
	stopped, err := l.Row("a")
	must(t, err)
	put(t, l, task.Task{ID: "a"})
	resumed, err := l.Row("a")
	must(t, err)
	if stopped.Stops != 2 || resumed.Stops != 0 {
		t.Errorf("the stops are %d and then %d, want 2 and 0", stopped.Stops, resumed.Stops)
	}
}
