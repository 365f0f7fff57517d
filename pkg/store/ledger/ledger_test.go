package ledger

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// made returns the path of a database that script has set up.
func made(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ledger.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.ExecContext(t.Context(), script)
	must(t, errors.Join(err, db.Close()))
	return path
}

func openAt(t *testing.T, path string) *Ledger {
	t.Helper()
	l, err := Open(path)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func fresh(t *testing.T) *Ledger {
	return openAt(t, filepath.Join(t.TempDir(), "Zoë's #1 ledger?.db"))
}

func put(t *testing.T, l *Ledger, tasks ...task.Task) {
	t.Helper()
	must(t, l.Stage(Batch{At: noon, Tasks: tasks}))
}

func TestFormatOneStillOpens(t *testing.T) {
	script, err := os.ReadFile("../../../testdata/ledger-format-1.sql")
	must(t, err)
	l := openAt(t, made(t, string(script)))
	parked, err := l.Task("0f7b515aac814204")
	must(t, err)
	wait, _ := parked.Parked()
	held, _ := task.First[task.Send](parked.Todo)
	if wait.For != task.ForApproval || held.Mail.Body != "Hello." || parked.Continuation.Folder != "Envoy/Waiting" {
		t.Errorf("the parked task reads %+v", parked)
	}
	due, err1 := l.Due(noon)
	thread, err2 := l.ThreadOf([]string{"64103c1b6ef61331.envoy@example.org"})
	inbox, err3 := l.Folder("INBOX")
	calls, err4 := l.Calls("af5f4260423c9e93")
	trace, err5 := l.Trace(time.Time{})
	must(t, errors.Join(err1, err2, err3, err4, err5))
	if len(due) != 1 || thread != "af5f4260423c9e93" || inbox.Cursor != 2 ||
		len(calls) != 1 || calls[0].Cost != 0.003642 || len(trace) != 1 {
		t.Errorf("got %+v, %s, %+v, %+v and %+v", due, thread, inbox, calls, trace)
	}
	put(t, l, parked)
	must(t, errors.Join(l.Shrink(noon), l.Commit()))
}

func TestFormatThreeStillOpens(t *testing.T) {
	script, err := os.ReadFile("../../../testdata/ledger-format-3.sql")
	must(t, err)
	l := openAt(t, made(t, string(script)))
	parked, err1 := l.Task("51bc09763a0b6d58")
	matches, err2 := l.Matches(time.Time{})
	must(t, errors.Join(err1, err2))
	held, _ := task.First[task.Call](parked.Todo)
	if wait, _ := parked.Parked(); wait.For != task.ForApproval || held.Action != "save_event" {
		t.Errorf("the parked task reads %+v", parked)
	}
	if filed := matches["receipts"]; len(filed) != 1 || filed[0].Move != "Receipts" {
		t.Errorf("the rules' matches read %+v", matches)
	}
	put(t, l, parked)
	must(t, errors.Join(l.Shrink(noon), l.Commit()))
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	path := made(t, "PRAGMA user_version = 99")
	before, _ := os.ReadFile(path)
	_, err := Open(path)
	after, _ := os.ReadFile(path)
	if fault.ClassOf(err) != fault.Setup || !strings.Contains(err.Error(), "format 99") ||
		!slices.Equal(before, after) {
		t.Errorf("got %v", err)
	}
}

func TestStagedWriteIsSeenAtOnceAndDurableOnlyAfterCommit(t *testing.T) {
	l := fresh(t)
	other := openAt(t, l.path)
	put(t, l, task.Task{ID: "a"})
	_, err := l.Row("a")
	must(t, err)
	if _, err := other.Row("a"); !errors.Is(err, ErrNotFound) {
		t.Errorf("before the commit, another reader got %v", err)
	}
	must(t, l.Commit())
	_, err = other.Row("a")
	must(t, err)
}

func TestDamagedEntryNeedsAPersonAndNothingIsCommittedAfterIt(t *testing.T) {
	for _, body := range []string{`{"task_id": "a`, `{"sequence": "one"}`} {
		l := fresh(t)
		put(t, l, task.Task{ID: "a"})
		must(t, l.write("UPDATE tasks SET body = ?", body))
		if _, err := l.Task("a"); fault.ClassOf(err) != fault.Setup || !errors.Is(l.Commit(), err) {
			t.Errorf("%s gave %v of class %d", body, err, fault.ClassOf(err))
		}
	}
}

func TestVisitThatNothingClosedReadsFail(t *testing.T) {
	l := fresh(t)
	put(t, l, task.Task{ID: "a", Role: task.Owner, Ending: task.Completed, Visits: []task.Visit{
		{Phase: "one", Status: task.Success}, {Phase: "two", Status: task.Running}, {Phase: "three", Status: task.Skip},
	}})
	trace, err := l.Trace(time.Time{})
	must(t, err)
	want := []Visit{{"a", task.Completed, "one", task.Success}, {"a", task.Completed, "two", task.Fail},
		{"a", task.Completed, "three", task.Skip}}
	if !slices.Equal(trace, want) {
		t.Errorf("got %v, want %v", trace, want)
	}
}

func TestBlobsAreKeptForAsLongAsTheyAreNeeded(t *testing.T) {
	l := fresh(t)
	must(t, errors.Join(l.PutBlob("a", "mail 1", nil, true), l.PutBlob("a", "frozen", nil, true),
		l.PutBlob("a", "prompt", nil, false)))
	for _, c := range []struct {
		todo task.Queue
		want []string
	}{
		{task.Queue{task.Think{}}, []string{"frozen", "mail 1", "prompt"}},
		{task.Queue{task.Await{Until: noon}}, []string{"frozen", "prompt"}},
		{nil, []string{"prompt"}},
	} {
		put(t, l, task.Task{ID: "a", Todo: c.todo})
		if got, err := all(l, plain[string], "SELECT name FROM blobs ORDER BY name"); err != nil ||
			!slices.Equal(got, c.want) {
			t.Errorf("with the queue %v: got %v, %v; want %v", c.todo, got, err, c.want)
		}
	}
}

func TestTaskKeepsItsPlaceUnderADailyCap(t *testing.T) {
	l := fresh(t)
	for i, c := range []struct {
		day  string
		id   task.ID
		want bool
	}{{"1", "a", true}, {"1", "a", true}, {"1", "b", true}, {"1", "c", false}, {"1", "a", true}, {"2", "c", true}} {
		if got, err := l.Take(c.day, "key", c.id, 2); err != nil || got != c.want {
			t.Errorf("take %d: got %v, %v", i, got, err)
		}
	}
}
