package run

import (
	"errors"
	"sync"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

// recorder puts tasks in the ledger. It is safe for concurrent use.
type recorder struct {
	services
	// fresh has the ID of each task that no earlier run can have worked on.
	fresh sync.Map
}

func (r *recorder) stage(tasks ...task.Task) error {
	batch := ledger.Batch{At: r.now(), Tasks: tasks}
	for i := range tasks {
		batch.Mentions = append(batch.Mentions, r.mentionsOf(&tasks[i])...)
	}
	return r.ledger.Stage(batch)
}

func (r *recorder) commit(tasks ...task.Task) error {
	if err := r.stage(tasks...); err != nil {
		return err
	}
	return r.ledger.Commit()
}

func (r *recorder) markCreated(id task.ID) { r.fresh.Store(id, true) }

// created reports whether this run made the task.
func (r *recorder) created(id task.ID) bool {
	_, ok := r.fresh.Load(id)
	return ok
}

// notify starts a task that mails an owner, unless one with that key has been
// started before. It reports whether it did.
func (r *recorder) notify(key, to string, n prompt.Notice, proposal ...task.Tune) (bool, error) {
	t := engine.Notice(key, to, n.Subject, n.Body, proposal, r.now(), *r.env)
	if _, err := r.ledger.Row(t.ID); !errors.Is(err, ledger.ErrNotFound) {
		return false, err
	}
	r.markCreated(t.ID)
	return true, r.stage(t)
}

// notifyDaily mails the first owner one notice of a kind a day.
func (r *recorder) notifyDaily(kind string, n prompt.Notice) error {
	_, err := r.notify(kind+" "+ledger.Day(r.now()), r.config.Owners[0], n)
	return err
}
