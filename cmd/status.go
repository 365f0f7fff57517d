package cmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/index"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
)

type status struct {
	// Problem is empty when all is well.
	Problem  string         `json:"problem"`
	LastRun  run.LastRun    `json:"last_run"`
	Open     map[string]int `json:"open_tasks"`
	DailyUSD float64        `json:"daily_usd"`
	Spend    []ledger.Spend `json:"spend"`
	// Index is nil if it is turned off.
	Index *index.Progress `json:"index"`
}

func (a *App) statusCommand() *cobra.Command {
	var maxAge time.Duration
	c := a.listing(&cobra.Command{
		Use: "status", Short: "Show the last run, what is waiting, and the spend", Args: cobra.NoArgs,
		Long: `Show the last run, what is waiting, and the spend of the last 7 days. It contacts no server.
Exit 1 if the last run failed or is too old, or if the budget is spent.`,
		Example: "  envoy status\n  envoy status --max-age 15m --json",
		RunE: a.configured(func(_ context.Context, cfg *config.Config, _ []string) error {
			s, err := a.readStatus(cfg, maxAge)
			if err == nil && a.json {
				err = printJSON(a, s)
			} else if err == nil {
				err = a.printStatus(s, cfg.Zone)
			}
			if err == nil && s.Problem != "" {
				return errCheck
			}
			return err
		}),
	})
	c.Flags().DurationVar(&maxAge, "max-age", 30*time.Minute, "how long ago the last run may be")
	return c
}

func (a *App) readStatus(cfg *config.Config, maxAge time.Duration) (status, error) {
	s := status{LastRun: run.ReadLastRun(cfg), Open: map[string]int{}, DailyUSD: cfg.Limits.DailyUSD}
	switch last := s.LastRun; {
	case last.At.IsZero():
		s.Problem = "there has been no run yet"
	case last.Error != "":
		s.Problem = last.Error
	case a.Now().Sub(last.At) > maxAge:
		s.Problem = "there has been no run for over " + maxAge.String() + "; is the crontab line in place?"
	case last.BudgetSpent:
		s.Problem = "limits.daily_usd is spent"
	}
	if cfg.Index.Enabled {
		p, err := cfg.IndexProgress()
		if s.Index = &p; err != nil {
			s.Problem = cmp.Or(s.Problem, err.Error())
		}
	}
	err := reading(cfg, func(l *ledger.Ledger) error {
		rows, err1 := l.OpenTasks()
		for _, row := range rows {
			s.Open[cmp.Or(string(row.Awaits), "the next run")]++
			if run.Postponed(row) {
				s.Problem = cmp.Or(s.Problem, "a daily limit holds requests until tomorrow")
			}
		}
		spend, err2 := l.Spending(ledger.Day(a.Now().In(cfg.Zone).AddDate(0, 0, -6)))
		s.Spend = append([]ledger.Spend{}, spend...)
		return cmp.Or(err1, err2)
	})
	return s, err
}

func (a *App) printStatus(s status, zone *time.Location) error {
	a.field("Status", cmp.Or(s.Problem, "ok"), either(s.Problem == "", green, red))
	if !s.LastRun.At.IsZero() {
		a.field("Last run", clock(s.LastRun.At, zone)+", "+task.Count(s.LastRun.Tasks, "task"), plain)
	}
	var open []string
	for _, what := range slices.Sorted(maps.Keys(s.Open)) {
		open = append(open, fmt.Sprintf("%d for %s", s.Open[what], what))
	}
	a.field("Waiting", cmp.Or(strings.Join(open, ", "), "nothing"), plain)
	if s.Index != nil {
		a.field("Mail index", s.Index.String(), plain)
	}
	a.field("Daily budget", fmt.Sprintf("$%.2f", s.DailyUSD), plain)
	a.printf("\n")
	const heading = "DAY\tTIER\tCALLS\tSPENT\tRESERVED\tGUESTS' PART"
	dollars := func(amount float64) string { return fmt.Sprintf("$%.4f", amount) }
	err := printList(a, s.Spend, "No spend in the last 7 days.", heading, func(s ledger.Spend) []string {
		spent := dollars(max(s.Cost-s.Reserved, 0))
		return []string{s.Day, s.Tier, fmt.Sprint(s.Calls), spent, dollars(s.Reserved), dollars(s.Guests)}
	})
	if slices.ContainsFunc(s.Spend, func(s ledger.Spend) bool { return s.Reserved > 0 }) {
		a.printf("\nReserved is the most that calls with no answer can have cost. It counts toward the daily budget.\n")
	}
	return err
}
