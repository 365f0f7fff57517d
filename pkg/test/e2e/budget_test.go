package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

func askMany(w *world.World, n int) {
	for i := range n {
		w.Ask(fmt.Sprint("Request ", i), "")
	}
}

func TestDailyBudgetIsACapUnderParallelCalls(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	advanceToDawn(w)
	// A call reserves one dollar and costs half of it.
	w.Settings["models.mini.prices"], w.Settings["limits.output_tokens"], w.Settings["limits.daily_usd"] = "{ "+
		"input = 0.0, output = 100.0 }", "10000", "4.2"
	w.Model.Handle(func(world.Call) world.Answer {
		return world.Answer{Status: 200,
			Content: fmt.Sprintf(`{"choices": [{"finish_reason": "stop", "message": {"content": %q}}],
			"usage": {"prompt_tokens": 10, "completion_tokens": 5000}}`, world.Say("Done."))}
	})
	askMany(w, 12)
	if summary := w.Run(); !summary.BudgetSpent || summary.Cost != 3.5 {
		t.Errorf("the run spent $%v, want $3.5 and a spent budget", summary.Cost)
	}
	w.Run()
	wantTotals(w, 7, 8)
	w.Contains(w.SentTo("")[7].Text, "daily_usd", "5 tasks")
	w.Advance(24 * time.Hour)
	w.Run()
	wantTotals(w, 12, 13)
}

func TestRunIterationsBoundAllTasksTogether(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Settings["limits.run_iterations"] = "3"
	sayAlways(w, "Done.")
	askMany(w, 8)
	for _, total := range []int{3, 6, 8} {
		w.Run()
		wantTotals(w, total, total)
	}
}

func TestRunTimeStartsNoNewIteration(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Settings["limits.parallel"] = "1"
	askMany(w, 2)
	w.Model.Handle(func(world.Call) world.Answer {
		w.Advance(5 * time.Minute)
		return world.Answer{Content: `{"search_notes": ["x"], "status": "working"}`}
	})
	w.Run()
	wantTotals(w, 1, 0)
	w.Only(w.Continuations("INBOX"))
	wantRequestFlags(w, "Request 1", "")
	sayAlways(w, "Done.")
	w.Run()
	wantTotals(w, 3, 2)
}

func TestDryRunRecordsItsSpendAndMakesNoKey(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	askMany(w, 1)
	sayAlways(w, "Done.")
	_, err := w.Try(run.Options{Folder: "INBOX", DryRun: true})
	w.Must(err)
	if _, err := os.Stat(w.Path("state/signing.key")); err == nil || ledgerCount(w, "tasks") != 0 {
		t.Error("the dry run left a key or a task")
	}
	w.Run()
	if all, dry := ledgerCount(w, "calls"), ledgerCount(w, "calls WHERE body ->> 'dry_run'"); all != 2 || dry != 1 {
		t.Errorf("%d calls, %d of them dry; want 2 and 1", all, dry)
	}
}
