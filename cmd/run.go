package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/run"
)

func (a *App) runCommand() *cobra.Command {
	var opts run.Options
	var since string
	var linger time.Duration
	c := &cobra.Command{
		Use:   "run",
		Short: "Take the new mail, work on it and answer",
		Long:  "Take the new mail, work on it and answer. Off a terminal, a good run prints nothing.",
		Example: `  envoy run
  envoy run --linger 290s         # stay connected, and answer mail as it arrives
  envoy run --dry-run             # call the model, and only show what would happen
  envoy run --since 2027-01-01    # also take older unread mail`,
		Args: cobra.NoArgs,
		RunE: a.configured(func(ctx context.Context, cfg *config.Config, _ []string) (err error) {
			if since != "" {
				if opts.Since, err = time.ParseInLocation(time.DateOnly, since, cfg.Zone); err != nil {
					return usagef("--since must be a date as YYYY-MM-DD")
				}
			}
			if opts.Since.After(a.Now()) {
				return usagef("--since must not be in the future, or every request until then would be passed over")
			}
			if linger < 0 || linger > 0 && opts.DryRun {
				return usagef("--linger takes a length of time, such as 290s, and does not go with --dry-run")
			}
			err = a.runOrLinger(ctx, cfg, opts, linger)
			if !errors.Is(err, run.ErrBusy) {
				return err
			}
			if isTerminal(a.Out) {
				a.printf("%v\n", err)
			}
			return nil // that run, or the next, takes the mail
		}),
	}
	a.runFlags(c, &opts)
	c.Flags().StringVar(&since, "since", "",
		"pass over mail from before this `date`, from now on (default: 7 days before the first run)")
	c.Flags().BoolVar(&opts.DryRun, "dry-run", false, "call the model, but send, flag, write and run nothing")
	c.Flags().DurationVar(&linger, "linger", 0, "stay connected for this `long`, and work on mail as it arrives")
	return c
}

func (a *App) runOrLinger(ctx context.Context, cfg *config.Config, opts run.Options, linger time.Duration) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	once := func(opts run.Options) error {
		return a.withRunner(ctx, cfg, opts, func(ctx context.Context, r *run.Runner) (run.Summary, error) {
			return r.Run(ctx)
		})
	}
	if linger == 0 {
		return once(opts)
	}
	opts.Now = a.Now
	return run.Linger(ctx, cfg, opts, linger, once)
}

func (a *App) runFlags(c *cobra.Command, opts *run.Options) {
	c.Flags().StringVar(&opts.Folder, "folder", "INBOX", "the `folder` to watch")
	c.Flags().IntVar(&opts.MaxIterations, "max-iterations", 0,
		"iterations for each task in this run (default limits.iterations)")
	a.listing(c)
}

// withRunner holds the state folder while work runs, and prints what came of it.
func (a *App) withRunner(
	ctx context.Context, cfg *config.Config, opts run.Options,
	work func(context.Context, *run.Runner) (run.Summary, error),
) error {
	if opts.MaxIterations < 0 {
		return usagef("--max-iterations must be above 0")
	}
	log, closeLog, err := a.logger()
	if err != nil {
		return err
	}
	defer closeLog()
	opts.Now, opts.Log = a.Now, log
	talkative := !a.json && (isTerminal(a.Out) || opts.DryRun)
	if talkative {
		opts.Observe = a.progress(cfg, opts.DryRun)
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	waiting := time.AfterFunc(time.Second, func() {
		if isTerminal(a.Err) {
			fmt.Fprintln(a.Err, "Waiting for another run to end…")
		}
	})
	r, err := run.Open(ctx, cfg, opts)
	waiting.Stop()
	if err != nil {
		return err
	}
	summary, err := work(ctx, r)
	err = cmp.Or(err, r.Close())
	ended := log.Info
	if err != nil && opts.Mailbox != nil {
		ended = log.Warn // a lingering process exits only with its last run's error
	}
	ended().Err(err).Int("tasks", len(summary.Tasks)).Int("calls", summary.Calls).Float64("usd", summary.Cost).
		Msg("run ended")
	summary.Tasks = append([]run.Line{}, summary.Tasks...)
	if a.json {
		return cmp.Or(err, printJSON(a, summary))
	}
	if talkative && (err == nil || len(summary.Tasks) > 0) {
		a.printSummary(summary, opts.DryRun)
	}
	return err
}

func (a *App) printSummary(s run.Summary, dry bool) {
	states, parts := map[string]int{}, []string{}
	for _, line := range s.Tasks {
		states[line.State]++
	}
	for _, state := range slices.Sorted(maps.Keys(states)) {
		parts = append(parts, fmt.Sprintf("%d %s", states[state], state))
	}
	if len(parts) == 0 {
		a.printf("Nothing to do.\n")
		return
	}
	a.printf("%s: %s. %s, $%.4f, %.1f s.\n", a.paint(bold, task.Count(len(s.Tasks), "task")), strings.Join(parts, ", "),
		task.Count(s.Calls, "model call"), s.Cost, s.Seconds)
	if s.BudgetSpent {
		a.printf("%s\n", a.paint(yellow, "limits.daily_usd is spent; the rest waits for tomorrow."))
	}
	if dry {
		a.printf("That was a dry run: nothing was sent, flagged, written or run.\n")
	}
}

// progress prints each task's steps as they happen, under its subject.
func (a *App) progress(cfg *config.Config, withMail bool) func(run.Step) {
	var mu sync.Mutex
	var last task.ID
	return func(step run.Step) {
		lines := a.describe(cfg, step, withMail)
		mu.Lock()
		defer mu.Unlock()
		for _, line := range lines {
			if t := step.Task; t.ID != last {
				last = t.ID
				subject := brief(cmp.Or(t.Request.Subject, "(no subject)"), 70)
				a.printf("%s %s\n", a.paint(dim, string(t.ID[:8])), a.paint(bold, subject))
			}
			a.printf("  %s\n", line)
		}
	}
}

func (a *App) describe(cfg *config.Config, step run.Step, withMail bool) (lines []string) {
	t := step.Task
	if _, thinking := t.Todo[0].(task.Think); thinking && step.Moment == run.Starting {
		return []string{a.paint(dim, fmt.Sprintf("iteration %d: %s", t.Iterations+1, t.Phase))}
	}
	if step.Moment != run.Recorded {
		return nil
	}
	for _, f := range step.Next.Facts[len(t.Facts):] {
		lines = append(lines, a.fact(f))
	}
	switch e := t.Todo[0].(type) {
	case task.Send:
		if withMail {
			lines = append(lines, strings.Split(indent(a.mailText(cfg, t, e.Mail), "| "), "\n")...)
		}
	case task.Checkpoint:
		lines = append(lines, a.paint(yellow, either(e.Parked, "parked, and waiting", "mailed itself a continuation")))
	}
	if step.Next.Finished() {
		colour := either(step.Next.Ending == task.Completed, green, yellow)
		lines = append(lines, a.paint(colour, brief(ending(step.Next), 200)))
	}
	return lines
}

// mailText is what a mail would say, code's own words included.
func (a *App) mailText(cfg *config.Config, t *task.Task, m task.Mail) string {
	switch {
	case m.Form == task.Question:
		question := prompt.Question{Task: t, Rules: cfg.Rules(), Now: a.Now().In(cfg.Zone), Exhibit: t.Request.Subject}
		_, body := question.Write()
		return body
	case cfg.Rules().ToOwners(m):
		body, footer := prompt.ToOwner(t, m)
		return body + "\n\n" + footer
	}
	return m.Body
}

func (a *App) fact(f task.Fact) string {
	if f.Result == task.Failed || f.Result == task.Refused {
		return a.paint(red, brief(f.String(), 240))
	}
	return brief(f.String(), 160)
}
