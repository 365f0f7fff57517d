package run_test

import (
	"os"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

const (
	sleeps    = `{"wait": {"until": ""}, "status": "waiting"}`
	schedules = `{"schedule": {"cron": "0 8 * * 1", "request": "Send the bills."},
		"send_emails": [{"body": "Scheduled."}], "status": "complete"}`
	week = 7 * 24 * time.Hour
)

func askAndRun(w *world.World, response string) {
	answerAlways(w, response)
	w.Ask("Chores", "")
	w.Run()
	answerAlways(w, world.Say("Done."))
}

func makeSchedule(w *world.World) {
	askAndRun(w, schedules)
	w.Reply(lastToOwner(w), world.Mail{Body: "yes"})
	w.Run()
}

func runNextWeek(w *world.World) {
	w.Advance(week + time.Minute)
	w.Run()
}

func TestRestoredLedgerLosesRepeatsAndRevivesNothing(t *testing.T) {
	nothing := func(*world.World) {}
	for name, c := range map[string]struct {
		before, after func(*world.World)
		open          int
	}{
		"a request answered": {nothing, func(w *world.World) { askAndRun(w, world.Say("Done.")) }, 0},
		"a task parked":      {nothing, func(w *world.World) { askAndRun(w, sleeps) }, 1},
		"a schedule made":    {nothing, makeSchedule, 1},
		"a timer fired":      {func(w *world.World) { askAndRun(w, sleeps) }, runNextWeek, 0},
		"a schedule fired":   {makeSchedule, runNextWeek, 1},
		"a question answered": {func(w *world.World) { askAndRun(w, schedules) }, func(w *world.World) {
			w.Reply(lastToOwner(w), world.Mail{Body: "yes"})
			w.Run()
		}, 1},
		"a schedule cancelled": {makeSchedule, func(w *world.World) {
			askAndRun(w, `{"cancel_tasks": ["t1"], "send_emails": [{"body": "Gone."}], "status": "complete"}`)
		}, 0},
	} {
		for way, snapshot := range map[string]bool{"copy": false, "snapshot": true} {
			t.Run(name+" after the "+way, func(t *testing.T) {
				w := started(t)
				c.before(w)
				restore := backUp(w, snapshot)
				c.after(w)
				calls, sent := len(w.Model.Calls()), len(w.SentTo(""))
				restore()
				w.Run()
				w.Run()
				wantTotals(w, calls, sent)
				if open := openTasks(w); len(open) != c.open {
					t.Errorf("the open tasks are %+v, want %d", open, c.open)
				}
			})
		}
	}
}

func TestScheduleCancelledOnTheCommandLineStaysCancelledAfterARestore(t *testing.T) {
	w := started(t)
	makeSchedule(w)
	restore, id := backUp(w, false), openTasks(w)[0].ID
	_, err := w.With(t.Context(), run.Options{}, func(r *run.Runner) (run.Summary, error) {
		return r.Abort(t.Context(), id, "")
	})
	w.Must(err)
	restore()
	runNextWeek(w)
	wantTotals(w, 1, 2)
}

func TestScheduleGoesOnIfAPersonDeletedItsContinuation(t *testing.T) {
	w := started(t)
	makeSchedule(w)
	w.Box.Remove("Envoy/Waiting", w.Only(w.List("Envoy/Waiting")).UID)
	runNextWeek(w)
	wantTotals(w, 2, 3)
}

func TestSpentContinuationStartsNothingThoughTheLedgerIsLostAndItsRequestWasFiled(t *testing.T) {
	w := started(t)
	askAndRun(w, sleeps)
	spent := w.Only(w.List("Envoy/Waiting"))
	answerAlways(w, `{"move_emails": [{"ref": "m1", "folder": "Archive"}], "status": "complete"}`)
	runNextWeek(w)
	w.Must(os.Remove(w.Path("state/ledger.db")))
	w.Box.Deliver("INBOX", spent.Raw, w.Now())
	runNextWeek(w)
	wantTotals(w, 2, 1)
}

func TestDeathInATasksLastStepsIsNotTakenForARestore(t *testing.T) {
	w := started(t)
	askAndRun(w, sleeps)
	w.Advance(week + time.Minute)
	_, err := w.Try(run.Options{Observe: func(step run.Step) {
		if step.Moment == run.Performed && task.Is[task.Discard](step.Task.Todo[0]) {
			if err := os.CopyFS(w.Path("at-death"), os.DirFS(w.Path("state"))); err != nil {
				t.Error(err)
			}
		}
	}})
	w.Must(err)
	for _, name := range []string{"ledger.db", "ledger.db-wal"} {
		w.Must(os.Rename(w.Path("at-death/"+name), w.Path("state/"+name)))
	}
	if tasks := w.Run().Tasks; len(tasks) != 1 || tasks[0].State != string(task.Completed) {
		t.Errorf("the next run did %+v", tasks)
	}
}

func TestAStateFolderServesOneMailbox(t *testing.T) {
	ada, bo := started(t), world.New(t)
	bo.Set("address", "bo+envoy@example.org")
	bo.Set("state_dir", ada.Path("state"))
	if _, err := bo.Try(run.Options{}); fault.ClassOf(err) != fault.Setup {
		t.Errorf("a second mailbox in Ada's state folder got %v", err)
	}
	ada.Set("address", "helper@example.org")
	ada.Run()
}
