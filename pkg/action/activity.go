package action

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

type activityArgs struct {
	Since string `json:"since"`
}

func activity() Spec[activityArgs, time.Time] {
	return Spec[activityArgs, time.Time]{
		Name: "activity", Help: "what you did and spent since a date, and your rules, schedules and permissions",
		Prepare: func(_ context.Context, env Env, args activityArgs) (time.Time, error) {
			since, err := time.ParseInLocation(time.DateOnly, fmt.Sprintf("%.10s", args.Since), env.Config.Zone)
			if err != nil {
				return since, errors.New("since must be a date, as YYYY-MM-DD")
			}
			return since, nil
		},
		Describe: func(time.Time) task.Need { return task.Need{Class: task.Reads, Scope: task.InTasks} },
		Perform: func(_ context.Context, env Env, since time.Time) (Result, error) {
			var text strings.Builder
			fmt.Fprintf(&text, "Since %s. Tasks and their costs are kept for 30 days. "+
				"Mail went from Envoy's address, unless it says otherwise.\n", ledger.Day(since))
			sections := []func(*strings.Builder, Env, time.Time) error{spending, standingOrders, rulesAtWork, tasksDone}
			for _, section := range sections {
				if err := section(&text, env, since); err != nil {
					return Result{}, err
				}
			}
			return Result{Text: text.String()}, nil
		},
	}
}

func spending(text *strings.Builder, env Env, since time.Time) error {
	days, err := env.Ledger.Spending(ledger.Day(since))
	var total ledger.Spend
	for _, day := range days {
		total.Calls, total.Cost, total.Guests = total.Calls+day.Calls, total.Cost+day.Cost, total.Guests+day.Guests
	}
	fmt.Fprintf(text, "Spent: $%.4f in %s, of which $%.4f on guests and rules. The limit is $%.2f a day.\n",
		total.Cost, task.Count(total.Calls, "model call"), total.Guests, env.Config.Limits.DailyUSD)
	return err
}

// standingOrders lists what Envoy does without being asked.
func standingOrders(text *strings.Builder, env Env, _ time.Time) error {
	allowed, err := env.Permissions()
	if err != nil {
		return err
	}
	allowed.Recipients = append(allowed.Recipients, env.Config.Trust.Recipients...)
	if allowed.Len() > 0 {
		fmt.Fprintf(text, "Allowed without asking: %s\n", allowed)
	}
	open, err := env.Ledger.Parked(0, 100)
	for _, row := range open {
		ref := env.Task.AddTask(task.TaskRef{ID: row.ID, Subject: row.Subject})
		waits := prompt.Waiting(row.Awaits, row.Due, env.Config.Zone)
		fmt.Fprintf(text, "Open task %s: %s; waits %s\n", ref, row.Subject, waits)
	}
	return err
}

func tasksDone(text *strings.Builder, env Env, since time.Time) error {
	tasks, err := env.Ledger.TasksSince(since)
	quiet := 0
	for _, t := range tasks {
		var changes []string
		for _, f := range t.Facts {
			if f.Changed() && !f.Receipt && !f.At.Before(since) {
				changes = append(changes, f.String())
			}
		}
		asked := policy.RightsOf(t.Role).Steers && !t.Request.StartedByCode()
		switch {
		case t.ID == env.Task.ID:
		case changes == nil && !asked && t.Ending != task.Escalated:
			quiet++
		default:
			fmt.Fprintf(text, "%s | %s's task %q | %s | %s\n",
				t.Created.In(env.Config.Zone).Format("Mon 2006-01-02 15:04"), t.Role, t.Request.Subject, t.Ending,
				strings.Join(changes, "; "))
		}
	}
	if quiet > 0 {
		fmt.Fprintf(text, "Besides, %s for guests, rules or schedules changed nothing.\n", task.Count(quiet, "task"))
	}
	return err
}
