package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

func (a *App) tasksShowCommand() *cobra.Command {
	var iteration int
	c := a.listing(&cobra.Command{
		Use: "show TASK", Short: "Show a task's timeline, or one iteration's exact prompt and response",
		Example: "  envoy tasks show 3fa2c1d0\n  envoy tasks show 3fa2c1d0 --iteration 2",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeTasks(anyTask),
		RunE: a.configured(func(_ context.Context, cfg *config.Config, args []string) error {
			return reading(cfg, func(l *ledger.Ledger) error {
				id, err := findTask(l, args[0])
				if err != nil {
					return err
				}
				t, err1 := l.Task(id)
				calls, err2 := l.Calls(id)
				if err := cmp.Or(err1, err2); err != nil {
					return err
				} else if iteration != 0 {
					return a.printExchanges(l, calls, iteration)
				}
				return a.printTimeline(cfg, t, calls)
			})
		}),
	})
	c.Flags().IntVar(&iteration, "iteration", 0, "print the prompt and the response of this iteration")
	return c
}

func (a *App) printTimeline(cfg *config.Config, t task.Task, calls []ledger.Call) error {
	if a.json {
		type timeline struct {
			Task  task.Task     `json:"task"`
			Calls []ledger.Call `json:"calls"`
		}
		return printJSON(a, timeline{t, append([]ledger.Call{}, calls...)})
	}
	a.printState(t, cfg.Zone)
	a.field("Asks", a.held(cfg, &t), plain)
	a.printf("\n")
	facts, total := t.Facts, 0.0
	printFacts := func(before int) {
		for ; len(facts) > 0 && facts[0].Iteration < before; facts = facts[1:] {
			a.printf("    %s\n", a.fact(facts[0]))
		}
	}
	for _, c := range calls {
		total += c.Cost
		if c.DryRun {
			c.Phase += " (dry run)"
		} else {
			printFacts(c.Iteration)
		}
		a.printf("%s %s\n", a.paint(bold, fmt.Sprintf("%2d  %s [idle: %d]", c.Iteration, c.Phase, c.Idle)),
			a.paint(dim, fmt.Sprintf(
				"%s, %s, %d in (%d cached), %d out, $%.4f, %.1f s", clock(c.At, cfg.Zone), c.Tier, c.Usage.Input,
				c.Usage.Cached, c.Usage.Output, c.Cost, c.Took.Seconds())))
	}
	printFacts(t.Iterations + 1)
	a.printf("\n")
	type row struct {
		task.Visit
		calls int
		cost  float64
	}
	rows := make([]row, len(t.Visits))
	for i, v := range t.Visits {
		rows[i].Visit = v
		if _, waiting := t.Awaiting(); waiting && v.Status == task.Running {
			rows[i].Status = "waiting"
		}
	}
	for _, c := range calls {
		if !c.DryRun && c.Visit >= 0 && c.Visit < len(rows) {
			rows[c.Visit].calls, rows[c.Visit].cost = rows[c.Visit].calls+1, rows[c.Visit].cost+c.Cost
		}
	}
	err := printList(a, rows, "No phase has begun.", "PHASE\tSTATUS\tCALLS\tCOST\tTIME\t", func(r row) []string {
		return []string{r.Phase, string(r.Status), fmt.Sprint(r.calls), fmt.Sprintf("$%.4f", r.cost),
			fmt.Sprintf("%.1f s", r.Worked.Seconds()), r.Detail}
	})
	a.printf("%s, $%.4f in all\n", task.Count(len(calls), "model call"), total)
	return err
}

// held is what a yes would set off, in the words of the question's mail.
func (a *App) held(cfg *config.Config, t *task.Task) string {
	if wait, _ := t.Awaiting(); wait.For != task.ForApproval {
		return ""
	} else if t.Role == task.Notice {
		return t.Request.Text
	}
	return prompt.Question{Task: t, Rules: cfg.Rules(), Now: a.Now().In(cfg.Zone)}.Actions()
}

func (a *App) printExchanges(l *ledger.Ledger, calls []ledger.Call, iteration int) error {
	type exchange struct {
		Messages []string `json:"messages"`
		Response string   `json:"response"`
	}
	var exchanges []exchange
calls:
	for _, c := range slices.DeleteFunc(calls,
		func(c ledger.Call) bool { return c.Iteration != iteration || c.DryRun }) {
		e := exchange{Response: c.Response}
		for _, name := range c.Prompt {
			text, err := l.Blob(c.Task, name)
			if errors.Is(err, ledger.ErrNotFound) {
				continue calls // it was killed in flight, before its prompt was kept
			} else if err != nil {
				return err
			}
			e.Messages = append(e.Messages, string(text))
		}
		exchanges = append(exchanges, e)
	}
	if exchanges == nil {
		return fmt.Errorf("the ledger has no call for iteration %d of that task", iteration)
	} else if a.json {
		return printJSON(a, exchanges)
	}
	for _, e := range exchanges {
		for i, text := range e.Messages {
			a.printf("%s\n%s\n\n", a.paint(bold, fmt.Sprintf("──── message %d", i+1)), safe(text))
		}
		a.printf("%s\n%s\n", a.paint(bold, "──── response"), safe(e.Response))
	}
	return nil
}
