package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/perform"
	"envoy/pkg/store/ledger"
)

// grace is how long an effect may go on after a signal, so that what was paid
// for or sent is recorded.
const grace = 5 * time.Second

// errLimit means that a limit of the run allows the task no further iteration.
var errLimit = errors.New("a limit of the run was reached")

// driver carries one task as far as this run can.
type driver struct {
	*Runner
	slot *slot
	// allowed is the iteration at which the task pauses.
	allowed int
	// again says that a run which died may have begun the next effect, and
	// unrecorded that the task is ahead of the ledger.
	again, unrecorded bool
}

// drive is the one loop: perform the first effect, apply its outcome, commit.
// It ends when the task finishes, parks, meets a limit or meets an outage.
func (d *driver) drive(ctx context.Context, t task.Task) (reached task.Task, err error) {
	lenient, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()
	defer func() {
		if crash := recover(); crash != nil {
			reached = t
			err = fault.Temporary(fmt.Errorf("task %s crashed Envoy: %v\n%s", t.ID, crash, debug.Stack()))
		}
	}()
	for !t.Finished() && ctx.Err() == nil {
		outcome, err := d.do(lenient, &t)
		if limited(err) {
			var paused bool
			t, paused = engine.Pause(t, d.Now(), d.Env)
			if paused {
				if err = d.commit(t); err == nil {
					continue // to deliver its continuation
				}
			}
		}
		if err != nil {
			return t, d.leave(t, err)
		}
		next := engine.Apply(t, outcome, d.Env)
		if err := d.record(t, next); err != nil {
			return t, err
		}
		t = next
	}
	return t, d.leave(t, nil)
}

func limited(err error) bool { return errors.Is(err, errLimit) || errors.Is(err, ledger.ErrSpent) }

func (d *driver) do(ctx context.Context, t *task.Task) (task.Outcome, error) {
	d.slot.hold(!task.Has(t.Todo[0], task.Light))
	if task.Is[task.Think](t.Todo[0]) && (t.Iterations >= d.allowed || !d.claimIteration()) {
		return task.Outcome{}, errLimit
	}
	d.observe(Step{Moment: Starting, Task: t})
	outcome, err := d.performer.Do(ctx, perform.Step{Env: d.Env, Task: t, Again: d.again, Backlog: d.backlog})
	switch {
	case errors.Is(err, ledger.ErrSpent) && t.Role == task.Guest:
		d.guestsSpent.Store(true)
	case errors.Is(err, ledger.ErrSpent):
		d.spent.Store(true)
	case err == nil:
		d.observe(Step{Moment: Performed, Task: t})
	}
	return outcome, err
}

// record commits next, and with it any task that t's effect starts. A free
// effect rides on a later commit, unless what follows changes something.
func (d *driver) record(t, next task.Task) error {
	d.unrecorded = task.Has(t.Todo[0], task.Free) &&
		(next.Finished() || task.Has(next.Todo[0], task.Free) || task.Is[task.Think](next.Todo[0]))
	if !d.unrecorded {
		tasks := []task.Task{next}
		switch t.Todo[0].(type) {
		case task.Schedule, task.Occur:
			child := engine.Spawn(t, d.Now(), d.Env)
			tasks = append(tasks, child)
			d.markCreated(child.ID)
		}
		if err := d.commit(tasks...); err != nil {
			return err
		}
		d.again = false
	}
	d.observe(Step{Recorded, &t, &next})
	return nil
}

// leave stages what the ledger lacks of t, and returns err if it is trouble.
func (d *driver) leave(t task.Task, err error) error {
	if limited(err) || errors.Is(err, perform.ErrParked) {
		err = nil
	}
	if d.unrecorded {
		return cmp.Or(err, d.stage(t))
	}
	return err
}

// claimIteration takes one of the run's iterations, if any is left.
func (r *Runner) claimIteration() bool {
	return !r.exhausted() && r.iterations.Add(1) <= int64(r.Config.Limits.RunIterations)
}

// exhausted reports whether the run starts no more iterations.
func (r *Runner) exhausted() bool {
	return r.iterations.Load() >= int64(r.Config.Limits.RunIterations) || r.Now().Sub(r.began) >= r.Config.Limits.RunTime.Duration
}

func (r *Runner) observe(step Step) {
	if step.Moment == Recorded {
		r.log(step.Task, step.Next)
	}
	if r.opts.Observe != nil {
		r.opts.Observe(step)
	}
}

// log leaves out subjects, keys and details, which are mail.
func (r *Runner) log(t, next *task.Task) {
	r.opts.Log.Debug().Str("task", string(t.ID)).Str("effect", task.KindOf(t.Todo[0]).Name).Str("phase", t.Phase).Msg("effect done")
	for _, f := range next.Facts[len(t.Facts):] {
		r.opts.Log.Info().Str("task", string(t.ID)).Int("iteration", f.Iteration).Str("act", string(f.Act)).Str("result", string(f.Result)).Msg("task acted")
	}
	if next.Finished() {
		r.opts.Log.Info().Str("task", string(t.ID)).Str("role", string(t.Role)).Str("ending", string(next.Ending)).Int("iterations", next.Iterations).Msg("task ended")
	}
}
