package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
)

func (a *App) tasksCommand() *cobra.Command {
	asks := func(row ledger.Row) bool { return row.Open && row.Question != "" }
	isOpen := func(row ledger.Row) bool { return row.Open }
	fellShort := func(row ledger.Row) bool { return !row.Open && row.Ending != task.Completed }
	approve := a.steerCommand("approve", "Say yes to a task's question", (*run.Runner).Approve, asks)
	approve.Long += "\nWith a remark, what was asked is held back, and the model gets the remark as a correction."
	undo := a.steerCommand("undo", "Take back a task's moves, marks, note changes and events",
		(*run.Runner).Undo, anyTask)
	undo.Use, undo.Long, undo.Args = "undo TASK", "", cobra.ExactArgs(1)
	return group("tasks", "See and steer tasks", a.tasksListCommand(), a.tasksShowCommand(), approve, undo,
		a.steerCommand("reject", "Say no to a task's question", (*run.Runner).Reject, asks),
		a.steerCommand("cancel", "End an open task or a schedule", (*run.Runner).Abort, isOpen),
		a.steerCommand("retry", "Give an escalated or cancelled task another go", (*run.Runner).Retry, fellShort),
	)
}

func anyTask(ledger.Row) bool { return true }

// reading lends out the ledger without the run lock. Before the first run it
// is an empty one, so that looking creates nothing.
func reading(cfg *config.Config, use func(*ledger.Ledger) error) error {
	path := cfg.StatePath(config.LedgerFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		dir, err := os.MkdirTemp("", "envoy")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		path = filepath.Join(dir, config.LedgerFile)
	}
	l, err := ledger.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(use(l), l.Close())
}

// findTask accepts any start of an ID that only one task has.
func findTask(l *ledger.Ledger, prefix string) (task.ID, error) {
	rows, err := l.Matching(strings.ToLower(prefix))
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0 || prefix == "":
		return "", fault.Hinted(fmt.Errorf("no task starts with %q", prefix),
			"`envoy tasks list` has those of the last 30 days")
	case len(rows) > 1:
		return "", fmt.Errorf("several tasks start with %q; give more of the id", prefix)
	}
	return rows[0].ID, nil
}

// completeTasks offers the tasks that a command can be used on.
func (a *App) completeTasks(fits func(ledger.Row) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, prefix string) (ids []string, _ cobra.ShellCompDirective) {
		cfg, err := a.config()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		_ = reading(cfg, func(l *ledger.Ledger) error {
			rows, err := l.Matching(prefix)
			for _, row := range rows {
				if fits(row) {
					ids = append(ids, string(row.ID)+"\t"+brief(row.Subject, 60))
				}
			}
			return err
		})
		return ids, cobra.ShellCompDirectiveDefault
	}
}

func (a *App) tasksListCommand() *cobra.Command {
	var open bool
	var limit int
	c := a.listing(&cobra.Command{
		Use: "list", Short: "List tasks, newest first", Args: cobra.NoArgs,
		Example: "  envoy tasks list --open\n  envoy tasks list --limit 0 --json",
		RunE: a.configured(func(_ context.Context, cfg *config.Config, _ []string) error {
			if limit < 0 {
				return usagef("--limit cannot be negative")
			}
			return a.listTasks(cfg,
				func(l *ledger.Ledger) ([]ledger.Row, error) { return l.Recent(open, cmp.Or(limit, -1)) })
		}),
	})
	c.Flags().BoolVar(&open, "open", false, "only tasks that have not ended")
	c.Flags().IntVar(&limit, "limit", 50, "how many; 0 is all")
	return c
}

func (a *App) listTasks(cfg *config.Config, find func(*ledger.Ledger) ([]ledger.Row, error)) error {
	return reading(cfg, func(l *ledger.Ledger) error {
		rows, err := find(l)
		if err != nil {
			return err
		}
		return printList(a, rows, "No tasks.", "ID\tRECEIVED\tFROM\tSUBJECT\tSTATE", func(row ledger.Row) []string {
			return []string{string(row.ID[:8]), clock(row.Created, cfg.Zone), row.From, brief(row.Subject, 40),
				state(row, cfg.Zone)}
		})
	})
}

func state(row ledger.Row, zone *time.Location) string {
	switch {
	case row.Role != task.Owner && !row.Open:
		return string(row.Ending) + " (" + string(row.Role) + ")"
	case !row.Open:
		return string(row.Ending)
	case !row.Due.IsZero():
		return "waits " + prompt.Waiting(row.Awaits, row.Due, zone)
	case row.Phase == "":
		return "queued"
	}
	return "in " + row.Phase
}

// steerFunc does something to a task, with the owner's remark.
type steerFunc func(*run.Runner, context.Context, task.ID, string) (run.Summary, error)

func (a *App) steerCommand(verb, short string, steer steerFunc, fits func(ledger.Row) bool) *cobra.Command {
	return a.listing(&cobra.Command{
		Use: verb + " TASK [REMARK]", Short: short, Long: short + ", and carry on with it now.",
		Example: "  envoy tasks " + verb + " 3fa2c1d0", Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeTasks(fits),
		RunE: a.configured(func(ctx context.Context, cfg *config.Config, args []string) error {
			return a.withRunner(ctx, cfg, run.Options{}, func(ctx context.Context, r *run.Runner) (run.Summary, error) {
				id, err := findTask(r.Ledger, args[0])
				if err != nil {
					return run.Summary{}, err
				}
				return steer(r, ctx, id, strings.Join(args[1:], ""))
			})
		}),
	})
}
