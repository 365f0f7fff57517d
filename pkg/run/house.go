package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/app/tune"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/workspace"
)

const (
	day = 24 * time.Hour
	// retention is how long a finished task is kept whole.
	retention   = 30 * day
	digestLines = 50
)

// keepHouse ends a run: it tells the owner what they should know, and once a
// day throws out what is old.
func (r *Runner) keepHouse(ctx context.Context) error {
	last, now := ReadLastRun(r.Config), r.Now()
	errs := []error{r.reportTrouble(&last, now)}
	if r.spent.Load() {
		due, err := r.Ledger.Due(now)
		errs = append(errs, err, r.notifyDaily("budget", prompt.BudgetSpent(r.Config.Limits.DailyUSD, len(due))))
	}
	errs = append(errs, r.digest(&last))
	if now.Sub(last.Tidied) >= day && !r.DryRun && r.err == nil {
		errs = append(errs, r.tidy(now), r.propose(&last))
		last.Tidied = now
	}
	r.work(ctx, func(row ledger.Row) bool { return row.Role == task.Notice })
	if r.DryRun {
		return cmp.Or(errs...)
	}
	last.At, last.Tasks, last.BudgetSpent, last.Error = now, len(r.summary.Tasks), r.spent.Load(), ""
	if r.err != nil {
		last.Error = r.err.Error()
	}
	errs = append(errs, r.Ledger.Commit(), last.write(r.Config)) // each whatever failed before it
	if err := cmp.Or(errs...); err != nil {
		return fault.Temporary(err)
	}
	return nil
}

// reportTrouble tells the owner once runs have been failing for an hour.
func (r *Runner) reportTrouble(last *LastRun, now time.Time) error {
	if r.err == nil {
		last.TroubleSince = time.Time{}
		return nil
	}
	last.TroubleSince = cmp.Or(last.TroubleSince, now)
	if now.Sub(last.TroubleSince) < time.Hour {
		return nil
	}
	cause := strings.TrimSpace(r.err.Error() + "\n" + fault.HintOf(r.err))
	return r.notifyDaily("trouble", prompt.Trouble(last.TroubleSince.In(now.Location()), cause))
}

// notify starts a task that mails an owner, unless one with that key
// has been started before. It reports whether it did.
func (r *Runner) notify(key, to string, n prompt.Notice, proposal ...task.Tune) (bool, error) {
	t := engine.Notice(key, to, n.Subject, n.Body, proposal, r.Now(), r.Env)
	if _, err := r.Ledger.Row(t.ID); !errors.Is(err, ledger.ErrNotFound) {
		return false, err
	}
	r.markCreated(t.ID)
	return true, r.stage(t)
}

func (r *Runner) notifyDaily(kind string, n prompt.Notice) error {
	_, err := r.notify(kind+" "+ledger.Day(r.Now()), r.Config.Owners[0], n)
	return err
}

func (r *Runner) digest(last *LastRun) error {
	if ledger.Day(last.Digested.In(r.Config.Zone)) == ledger.Day(r.Now()) {
		return nil
	}
	rows, err := r.Ledger.Escalated(task.Guest, last.Digested)
	if err != nil || rows == nil {
		return err
	}
	tasks := make([]task.Task, min(len(rows), digestLines))
	for i := range tasks {
		if tasks[i], err = r.Ledger.Task(rows[i].ID); err != nil {
			return err
		}
	}
	sent, err := r.notify("digest "+ledger.Day(r.Now()), r.Config.Owners[0], prompt.Digest(tasks, len(rows)))
	if sent {
		last.Digested = r.Now()
	}
	return err
}

func (r *Runner) tidy(now time.Time) error {
	if err := cmp.Or(r.Ledger.Shrink(now.Add(-retention)), r.Notes.Prune(now)); err != nil {
		return err
	}
	dir := r.Config.StatePath(config.WorkspacesDir)
	entries, _ := os.ReadDir(dir) // there is none until a task writes a file
	for _, entry := range entries {
		thread, _, _ := strings.Cut(entry.Name(), ".")
		live, err := r.Ledger.Live(thread)
		if err == nil && !live {
			err = workspace.At(filepath.Join(dir, thread)).Remove()
		}
		if err != nil {
			return fmt.Errorf("remove an old workspace: %w", err)
		}
	}
	return nil
}

// propose mails at most one change to the phases a week, none twice, and none
// in the first week, whose mail may be one unusual batch.
func (r *Runner) propose(last *LastRun) error {
	last.Reviewed = cmp.Or(last.Reviewed, r.Now())
	if r.Now().Sub(last.Reviewed) < 7*day {
		return nil
	}
	trace, err := r.Ledger.Trace(r.Now().Add(-retention))
	if err != nil || len(trace) < tune.Enough {
		return err
	}
	last.Reviewed = r.Now()
	proposals, err := tune.Propose(r.Config, r.Notes, trace)
	for _, p := range proposals {
		notice := prompt.Proposal(p.Title, p.Evidence, p.Diff)
		if sent, err := r.notify("proposal "+p.ID, r.Config.Owners[0], notice, p.Changes...); sent || err != nil {
			return err
		}
	}
	return err
}
