package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/app/tune"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
	"envoy/pkg/store/workspace"
)

// retention is how long a finished task is kept whole.
const retention = 30 * day

// upkeep ends a run: it tells the owner what they should know, and once a day
// throws out what is old.
type upkeep struct {
	services
	last    *LastRun
	notes   *notes.Store
	tasks   *recorder
	workers *workers
	limits  *limits
	results *results
}

func (u upkeep) run(ctx context.Context) error {
	now := u.now()
	errs := []error{u.reportTrouble(now), u.reportPostponed()}
	if u.limits.spent.Load() {
		due, err := u.ledger.Due(now)
		notice := prompt.BudgetSpent(u.config.Limits.DailyUSD, len(due))
		errs = append(errs, err, u.tasks.notifyDaily("budget", notice))
	}
	errs = append(errs, u.tasks.tellMentions())
	if now.Sub(u.last.Tidied) >= day && !u.opts.DryRun && u.results.err == nil {
		errs = append(errs, u.tidy(now), u.propose())
		u.last.Tidied = now
	}
	u.workers.work(ctx, isNotice)
	if u.opts.DryRun {
		return cmp.Or(errs...)
	}
	u.last.At, u.last.Tasks, u.last.Error = now, len(u.results.tasks), ""
	u.last.BudgetSpent = u.limits.spent.Load()
	if u.results.err != nil {
		u.last.Error = u.results.err.Error()
	}
	errs = append(errs, u.ledger.Commit(), u.last.write(u.config)) // each whatever failed before it
	if err := cmp.Or(errs...); err != nil {
		return fault.Temporary(err)
	}
	return nil
}

func isNotice(row ledger.Row) bool { return row.Role == task.Notice }

// reportTrouble tells the owner once runs have been failing for an hour.
func (u upkeep) reportTrouble(now time.Time) error {
	if u.results.err == nil {
		u.last.TroubleSince = time.Time{}
		return nil
	}
	u.last.TroubleSince = cmp.Or(u.last.TroubleSince, now)
	if now.Sub(u.last.TroubleSince) < time.Hour {
		return nil
	}
	cause := strings.TrimSpace(u.results.err.Error() + "\n" + fault.HintOf(u.results.err))
	return u.tasks.notifyDaily("trouble", prompt.Trouble(u.last.TroubleSince.In(now.Location()), cause))
}

// reportPostponed tells the owner of the requests that wait under a daily cap,
// and drops an unproven one or a rule's task that has waited for a week, so that
// strangers cannot keep real mail waiting for ever.
func (u upkeep) reportPostponed() error {
	if !slices.ContainsFunc(u.results.tasks, func(line Line) bool { return line.State == "waiting" }) {
		return nil
	}
	rows, err := u.ledger.OpenTasks()
	var mails []task.Mention
	for _, row := range rows {
		why := fmt.Sprintf("its thread has had %d requests today", policy.TasksPerThread)
		if row.Role == task.Unconfirmed {
			why = fmt.Sprintf("it is unproven, and Envoy asks about %d such mails a day", policy.QuestionsPerDay)
		}
		if row.Awaits == task.ForQuota && row.Role != task.Owner && u.now().Sub(row.Created) > 7*day {
			why, err = "it has waited for a week, and is dropped", cmp.Or(err, u.workers.cancel(row.ID, row.From))
		}
		if Postponed(row) {
			mails = append(mails, task.Mention{From: row.From, Subject: row.Subject, Remark: why})
		}
	}
	if err != nil || mails == nil {
		return err
	}
	return u.tasks.notifyDaily("postponed", prompt.Postponed(mails))
}

// Postponed reports whether a task is a request that waits under a daily cap.
func Postponed(row ledger.Row) bool {
	return row.Awaits == task.ForQuota && (row.Role == task.Owner || row.Role == task.Unconfirmed)
}

func (u upkeep) tidy(now time.Time) error {
	if err := cmp.Or(u.ledger.Shrink(now.Add(-retention)), u.notes.Prune(now)); err != nil {
		return err
	}
	dir := u.config.StatePath(config.WorkspacesDir)
	entries, _ := os.ReadDir(dir) // there is none until a task writes a file
	for _, entry := range entries {
		thread, _, _ := strings.Cut(entry.Name(), ".")
		live, err := u.ledger.Live(thread)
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
func (u upkeep) propose() error {
	u.last.Reviewed = cmp.Or(u.last.Reviewed, u.now())
	if u.now().Sub(u.last.Reviewed) < 7*day {
		return nil
	}
	trace, err := u.ledger.Trace(u.now().Add(-retention))
	if err != nil || len(trace) < tune.Enough {
		return err
	}
	u.last.Reviewed = u.now()
	proposals, err := tune.Propose(u.config, u.notes, trace)
	for _, p := range proposals {
		notice := prompt.Proposal(p.Title, p.Evidence, p.Diff)
		sent, err := u.tasks.notify("proposal "+p.ID, u.config.Owners[0], notice, p.Changes...)
		if sent || err != nil {
			return err
		}
	}
	return err
}
