package run

import (
	"context"
	"errors"
	"fmt"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

// Undo takes back the changes of a task, in a task of its own.
func (r *Runner) Undo(ctx context.Context, id task.ID, _ string) (Summary, error) {
	done, err := r.Ledger.Task(id)
	if err != nil {
		return Summary{}, err
	}
	t, err := engine.Undo(done, r.Now(), r.Env)
	if err != nil {
		return Summary{}, err
	}
	if _, err := r.Ledger.Row(t.ID); err == nil {
		return Summary{}, fmt.Errorf("that task has been undone already, by the task %.8s", t.ID)
	} else if !errors.Is(err, ledger.ErrNotFound) {
		return Summary{}, err
	}
	if err := r.tasks.commit(t); err != nil {
		return Summary{}, err
	}
	return r.amend(ctx, t.ID, func(t task.Task) (task.Task, error) { return t, nil })
}
