package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

// Wake ends a task's own wait now. A question stays open.
func (r *Runner) Wake(ctx context.Context, id task.ID) (Summary, error) {
	return r.changeTask(ctx, id, func(t task.Task) (task.Task, error) {
		switch wait, waiting := t.Awaiting(); {
		case t.Finished():
			return t, fmt.Errorf("task %s has ended (%s); `envoy tasks retry` reopens one that did not complete",
				id, t.Ending)
		case wait.Question != "" && t.Inbox == nil && r.Now().Before(wait.Until):
			return t, fmt.Errorf("task %s waits for a yes; use `envoy tasks approve` or `envoy tasks reject`", id)
		case waiting && wait.EndedBy(task.Reply{Kind: task.Wake}):
			t.Inbox = append(t.Inbox, task.Reply{Kind: task.Wake})
		}
		return t, nil
	})
}

// Approve says yes to a task's question, as a reply would.
func (r *Runner) Approve(ctx context.Context, id task.ID, remark string) (Summary, error) {
	return r.reply(ctx, id, "yes\n\n"+remark)
}

// Reject says no to a task's question, as a reply would.
func (r *Runner) Reject(ctx context.Context, id task.ID, remark string) (Summary, error) {
	return r.reply(ctx, id, "no\n\n"+remark)
}

func (r *Runner) reply(ctx context.Context, id task.ID, text string) (Summary, error) {
	return r.changeTask(ctx, id, func(t task.Task) (task.Task, error) {
		if wait, _ := t.Awaiting(); wait.Question == "" {
			return t, fmt.Errorf("task %s has no open question", id)
		}
		t.Inbox = append(t.Inbox, task.Reply{Kind: task.Decision, Text: text})
		return t, nil
	})
}

// Abort cancels an open task.
func (r *Runner) Abort(ctx context.Context, id task.ID, reason string) (Summary, error) {
	return r.changeTask(ctx, id, func(t task.Task) (task.Task, error) {
		if t.Finished() {
			return t, fmt.Errorf("task %s has ended already", id)
		}
		return engine.Cancel(t, t.Request.From, cmp.Or(reason, "the owner cancelled it"), r.Now(), r.Env), nil
	})
}

// Retry reopens a task, with the owner's remark if there is one.
func (r *Runner) Retry(ctx context.Context, id task.ID, remark string) (Summary, error) {
	return r.changeTask(ctx, id, func(t task.Task) (task.Task, error) {
		if remark != "" {
			t.Said = append(t.Said, remark)
		}
		return engine.Retry(t, r.Now(), r.Env)
	})
}

// Undo takes back the changes of a task, in a task of its own.
func (r *Runner) Undo(ctx context.Context, id task.ID, _ string) (Summary, error) {
	done, err := r.Ledger.Task(id)
	if err != nil {
		return Summary{}, err
	}
	thread, err := r.Ledger.TasksOfThread(done.Thread, done.Created)
	if err != nil {
		return Summary{}, err
	}
	t, err := engine.Undo(done, thread, r.Now(), r.Env)
	if err != nil {
		return Summary{}, err
	}
	if _, err := r.Ledger.Row(t.ID); !errors.Is(err, ledger.ErrNotFound) {
		return Summary{}, cmp.Or(err, fmt.Errorf("that task has been undone already, by the task %.8s", t.ID))
	}
	r.results.fail(r.tasks.stage(t))
	return r.changeTask(ctx, t.ID, func(t task.Task) (task.Task, error) { return t, nil })
}

// changeTask changes one task, durably, and then works on it.
func (r *Runner) changeTask(
	ctx context.Context, id task.ID, change func(task.Task) (task.Task, error),
) (Summary, error) {
	if r.state.copied() {
		if err := r.Recover(ctx); err != nil {
			return Summary{}, err
		}
	}
	t, err := r.Ledger.Task(id)
	if err == nil {
		err = r.services.loadPhases()
	}
	if err == nil {
		t, err = change(t)
	}
	if err == nil {
		err = r.tasks.commit(t)
	}
	if err != nil {
		return Summary{}, err
	}
	r.workers.work(ctx, func(row ledger.Row) bool { return row.ID == id || r.tasks.created(row.ID) })
	return r.result(ctx)
}
