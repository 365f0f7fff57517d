package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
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
	services
	tasks     *recorder
	limits    *limits
	performer *perform.Performer
	// workingServices collects the services that worked.
	workingServices *sync.Map
	slot            *slot
	backlog         bool
	// allowed is the iteration at which the task pauses.
	allowed int
	// again says that a run which died may have begun the next effect, and
	// unrecorded that the task is ahead of the ledger.
	again, unrecorded bool
}

// drive ends when the task finishes, parks, meets a limit or meets an outage.
func (d *driver) drive(ctx context.Context, t task.Task) (task.Task, error) {
	graceCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()
	t, err := d.loop(ctx, graceCtx, t)
	if crash, ok := errors.AsType[crashError](err); ok && !t.Finished() {
		// The same step would crash every later run too.
		d.log.Error().Str("task", string(t.ID)).Str("stack", crash.stack).Msg("task crashed")
		t = engine.GiveUp(t, d.fetcher.Redact(crash.Error()), d.now(), *d.env)
		if err = d.tasks.commit(t); err == nil {
			return d.loop(ctx, graceCtx, t)
		}
	}
	return t, err
}

// crashError is a panic in the work on a task.
type crashError struct{ cause, stack string }

func (c crashError) Error() string { return "a fault in Envoy itself: " + c.cause }

// loop is the one loop: perform the first effect, apply its outcome, commit.
// Effects run under graceCtx, which outlasts ctx.
func (d *driver) loop(ctx, graceCtx context.Context, t task.Task) (reached task.Task, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			reached, err = t, fault.Temporary(crashError{fmt.Sprint(cause), string(debug.Stack())})
		}
	}()
	for !t.Finished() && ctx.Err() == nil {
		outcome, err := d.do(graceCtx, &t)
		if limited(err) {
			var paused bool
			t, paused = engine.Pause(t, d.now(), *d.env)
			if paused {
				if err = d.tasks.commit(t); err == nil {
					continue // to deliver its continuation
				}
			}
		}
		if err != nil {
			return t, d.putDown(t, err)
		}
		next := engine.Apply(t, outcome, *d.env)
		if err := d.record(t, next); err != nil {
			return t, err
		}
		before := t
		t = next
		d.logStep(&before, &next)
		d.observe(Step{Recorded, &before, &next})
	}
	return t, d.putDown(t, nil)
}

func limited(err error) bool { return errors.Is(err, errLimit) || errors.Is(err, ledger.ErrSpent) }

func (d *driver) do(ctx context.Context, t *task.Task) (task.Outcome, error) {
	d.slot.hold(!task.Has(t.Todo[0], task.Light))
	if task.Is[task.Think](t.Todo[0]) && (t.Iterations >= d.allowed || !d.limits.claimIteration()) {
		return task.Outcome{}, errLimit
	}
	d.observe(Step{Moment: Starting, Task: t})
	outcome, err := d.performer.Do(ctx, perform.Step{Env: *d.env, Task: t, Again: d.again, Backlog: d.backlog})
	switch {
	case errors.Is(err, mailbox.ErrFull) && task.Is[task.FileCopy](t.Todo[0]):
		d.log.Warn().Str("task", string(t.ID)).Msg("no copy filed in Sent, since the mailbox is full")
		return outcome, nil
	case errors.Is(err, ledger.ErrSpent) && !policy.RightsOf(t.Role).Steers:
		d.limits.guestsSpent.Store(true)
	case errors.Is(err, ledger.ErrSpent):
		d.limits.spent.Store(true)
	case err == nil:
		d.workingServices.Store(serviceOf(t, d.env), true)
		d.observe(Step{Moment: Performed, Task: t})
	}
	return outcome, err
}

// record commits next, and with it any task that t's effect starts. An effect
// that is safe to repeat is left to a later commit, unless what follows it
// changes something.
func (d *driver) record(t, next task.Task) error {
	d.unrecorded = task.Has(t.Todo[0], task.Free) &&
		(next.Finished() || task.Has(next.Todo[0], task.Free) || task.Is[task.Think](next.Todo[0]))
	if d.unrecorded {
		return nil
	}
	tasks := []task.Task{next}
	if task.Is[task.Schedule](t.Todo[0]) || task.Is[task.Occur](t.Todo[0]) {
		child := engine.Spawn(t, d.now(), *d.env)
		tasks = append(tasks, child)
		d.tasks.markCreated(child.ID)
	}
	d.again = false
	return d.tasks.commit(tasks...)
}

// putDown stages what the ledger lacks of t. It returns err, unless that only means a limit or a wait.
func (d *driver) putDown(t task.Task, err error) error {
	if limited(err) || errors.Is(err, perform.ErrParked) {
		err = nil
	}
	if d.unrecorded {
		return cmp.Or(err, d.tasks.stage(t))
	}
	return err
}

func (d *driver) observe(step Step) {
	if d.opts.Observe != nil {
		d.opts.Observe(step)
	}
}

// logStep leaves out subjects, keys and details, which are mail.
func (d *driver) logStep(t, next *task.Task) {
	log := d.log.With().Str("task", string(t.ID)).Logger()
	log.Debug().Str("effect", task.KindOf(t.Todo[0]).Name).Str("phase", t.Phase).Msg("effect done")
	for _, f := range next.Facts[len(t.Facts):] {
		log.Info().Int("iteration", f.Iteration).Str("act", string(f.Act)).Str("result", string(f.Result)).
			Msg("task acted")
	}
	if next.Finished() {
		log.Info().Str("role", string(t.Role)).Str("ending", string(next.Ending)).Int("iterations", next.Iterations).
			Msg("task ended")
	}
}
