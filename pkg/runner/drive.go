package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"envoy/pkg/effect"
	"envoy/pkg/engine"
	"envoy/pkg/fault"
	"envoy/pkg/ledger"
	"envoy/pkg/task"
)

// grace is how long an effect may go on after a signal, so that what was paid
// for or sent is recorded.
const grace = 5 * time.Second

// errLimit means that a limit of the run allows the task no further iteration.
var errLimit = errors.New("a limit of the run was reached")

// drive is the one loop: perform the first effect, apply its outcome, commit.
// It ends when the task finishes, parks, meets a limit or meets an outage.
func (r *Runner) drive(ctx context.Context, t task.Task, again bool, s *slot) (_ task.Task, err error) {
	lenient, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()
	defer func() {
		if crash := recover(); crash != nil {
			err = fault.Temporary(fmt.Errorf("task %s crashed Envoy: %v\n%s", t.ID, crash, debug.Stack()))
		}
	}()
	allowed, unrecorded := t.Iterations+cmp.Or(r.opts.MaxIterations, r.Config.Limits.Iterations), false
	for !t.Finished() && ctx.Err() == nil {
		s.hold(works(t.Todo[0]))
		var outcome task.Outcome
		outcome, err = r.perform(lenient, &t, again, allowed)
		if errors.Is(err, errLimit) || errors.Is(err, ledger.ErrSpent) {
			var paused bool
			if t, paused = engine.Pause(t, r.Now(), r.Env); paused {
				if err = cmp.Or(r.stage(t), r.Ledger.Commit()); err == nil {
					continue
				}
			}
		}
		if err != nil {
			break
		}
		next := engine.Apply(t, outcome, r.Env)
		if unrecorded = free(t.Todo[0]) && (next.Finished() || free(next.Todo[0]) || isThink(next.Todo[0])); !unrecorded {
			if err := r.commit(t, next); err != nil {
				return t, err
			}
			again = false
		}
		r.observe(Step{Recorded, &t, &next})
		t = next
	}
	if errors.Is(err, errLimit) || errors.Is(err, ledger.ErrSpent) || errors.Is(err, effect.ErrParked) {
		err = nil
	}
	if unrecorded {
		err = cmp.Or(err, r.stage(t))
	}
	return t, err
}

func (r *Runner) perform(ctx context.Context, t *task.Task, again bool, allowed int) (task.Outcome, error) {
	if isThink(t.Todo[0]) && (t.Iterations >= allowed || r.exhausted() || r.iterations.Add(1) > int64(r.Config.Limits.RunIterations)) {
		return task.Outcome{}, errLimit
	}
	r.observe(Step{Moment: Starting, Task: t})
	outcome, err := r.Do(ctx, t, again)
	switch {
	case errors.Is(err, ledger.ErrSpent) && t.Role == task.Guest:
		r.guestsSpent.Store(true)
	case errors.Is(err, ledger.ErrSpent):
		r.spent.Store(true)
	case err == nil:
		r.observe(Step{Moment: Performed, Task: t})
	}
	return outcome, err
}

// exhausted reports whether the run starts no more iterations.
func (r *Runner) exhausted() bool {
	return r.iterations.Load() >= int64(r.Config.Limits.RunIterations) || r.Now().Sub(r.began) >= r.Config.Limits.RunTime.Duration
}

// commit records next, and with it any task that t's effect starts.
func (r *Runner) commit(t, next task.Task) error {
	tasks := []task.Task{next}
	switch t.Todo[0].(type) {
	case task.Schedule, task.Occur:
		child := engine.Spawn(t, r.Now(), r.Env)
		tasks = append(tasks, child)
		r.mu.Lock()
		r.created[child.ID] = true
		r.mu.Unlock()
	}
	return cmp.Or(r.stage(tasks...), r.Ledger.Commit())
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
	r.opts.Log.Debug().Str("task", string(t.ID)).Str("effect", task.KindOf(t.Todo[0])).Str("phase", t.Phase).Msg("effect done")
	for _, f := range next.Facts[len(t.Facts):] {
		r.opts.Log.Info().Str("task", string(t.ID)).Int("iteration", f.Iteration).Str("act", string(f.Act)).Str("result", string(f.Result)).Msg("task acted")
	}
	if next.Finished() {
		r.opts.Log.Info().Str("task", string(t.ID)).Str("role", string(t.Role)).Str("ending", string(next.Ending)).Int("iterations", next.Iterations).Msg("task ended")
	}
}

func isThink(e task.Effect) bool {
	_, ok := e.(task.Think)
	return ok
}

// works reports whether an effect needs a slot. Delivery does not.
func works(e task.Effect) bool {
	switch e.(type) {
	case task.Send, task.Move, task.Await:
		return false
	}
	return !task.Housekeeping(e)
}

// free reports whether an effect costs nothing and changes nothing when it is
// done twice. Between two such effects no commit is needed.
func free(e task.Effect) bool {
	switch e := e.(type) {
	case task.Quota, task.Number, task.Flag, task.Discard, task.FileCopy:
		return true
	case task.Read:
		return e.Quiet
	}
	return false
}
