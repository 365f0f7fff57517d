// Package perform performs one effect of a task through the adapters.
//
// Trouble that belongs to the task comes back as an outcome's Failure. Trouble
// with a service comes back as an error and consumes nothing. Whatever an
// effect stages in the ledger becomes durable with the task's next commit.
package perform

import (
	"context"
	"errors"
	"fmt"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/app/tune"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/ledger"
)

// ErrParked means that the task waits, and its time has not come.
var ErrParked = errors.New("the task is parked")

// Step is one effect to perform: the one at the head of Task's queue.
type Step struct {
	Env  engine.Env
	Task *task.Task
	// Again says that a run which died may have begun the effect.
	Again bool
	// Backlog says that tasks are queued behind those that start together, so
	// that the start of the prompt is worth caching.
	Backlog bool
}

// Options is what a Performer needs besides the run's services.
type Options struct {
	Key task.Key
	// Cancel ends another task for an owner, or says why not.
	Cancel func(id task.ID, by string) error
	// DryRun has every effect that would change anything only pretend to.
	DryRun bool
}

// Performer hands each effect to the part whose job it is. It is safe for concurrent use.
type Performer struct {
	opts   Options
	now    func() time.Time
	redact func(string) string
	ledger *ledger.Ledger

	thinker  *thinker
	reader   *reader
	actions  *actions
	writer   *writer
	sender   *sender
	filer    *filer
	commands *commands
}

// New returns a Performer whose services are opened on first use.
func New(kit *action.Kit, opts Options) *Performer {
	return &Performer{
		opts: opts, now: kit.Now, redact: kit.Fetcher.Redact, ledger: kit.Ledger,
		thinker:  newThinker(kit),
		reader:   newReader(kit),
		actions:  &actions{kit},
		writer:   &writer{notes: kit.Notes, fetcher: kit.Fetcher, ledger: kit.Ledger},
		sender:   newSender(kit, opts.Key),
		filer:    newFiler(kit, opts.DryRun),
		commands: &commands{config: kit.Config, fetcher: kit.Fetcher},
	}
}

// Close closes what was opened. Nothing is lost if that fails.
func (p *Performer) Close() { _ = p.sender.outbox.Close() }

// Do performs one effect.
func (p *Performer) Do(ctx context.Context, step Step) (task.Outcome, error) {
	began := time.Now()
	o, err := p.do(ctx, step)
	if err != nil && !stops(ctx, err) {
		o.Failure, err = p.redact(err.Error()), nil
	}
	o.At, o.Took = p.now(), time.Since(began)
	return o, err
}

// stops reports whether err holds the task where it is, as an outage does, and is no failure to show the model.
func stops(ctx context.Context, err error) bool {
	return fault.Stops(ctx, err) || errors.Is(err, ErrParked) || errors.Is(err, ledger.ErrSpent)
}

func (p *Performer) do(ctx context.Context, step Step) (o task.Outcome, err error) {
	t := step.Task
	if p.opts.DryRun && task.Has(t.Todo[0], task.Changes) {
		return pretend(t.Todo[0]), nil
	}
	switch e := t.Todo[0].(type) {
	case task.Think:
		return p.thinker.think(ctx, step)
	case task.Review:
		return p.thinker.reviewPlan(ctx, step, e)
	case task.Read:
		return p.reader.read(ctx, t, e)
	case task.Number:
		return p.reader.numberGuide(ctx, t)
	case task.Prepare:
		return p.actions.prepare(ctx, t, e.Response)
	case task.Call:
		return p.actions.call(ctx, step, e)
	case task.WriteNote:
		return p.writer.writeNote(t, e)
	case task.Tune:
		return o, tune.Apply(p.writer.notes, e)
	case task.Measure:
		return p.writer.measure(t, e)
	case task.WriteFile:
		return p.writer.writeFile(step, e)
	case task.Freeze:
		return p.sender.freeze(ctx, t, e)
	case task.Send:
		return p.sender.send(ctx, step, e.Mail)
	case task.FileCopy:
		return o, p.sender.fileCopy(ctx, step, e)
	case task.Checkpoint:
		return p.sender.checkpoint(ctx, step, e)
	case task.Move:
		return p.filer.move(ctx, step, e)
	case task.Flag:
		return o, p.filer.flag(ctx, t, e)
	case task.Discard:
		return o, p.filer.discard(ctx, step, e)
	case task.Clone:
		return o, p.commands.clone(ctx, t, e)
	case task.Exec:
		return p.commands.exec(ctx, t, e)
	case task.Check:
		return p.commands.check(ctx, step, e)
	case task.Quota:
		return p.count(t, e)
	case task.Await:
		if wait, parked := t.Parked(); parked && p.now().Before(wait.Until) {
			return o, ErrParked
		}
		return o, nil
	case task.Cancel:
		return o, p.opts.Cancel(e.Task.ID, t.Request.From)
	case task.Schedule, task.Occur:
		return o, nil // the new task is committed together with this one
	}
	err = fmt.Errorf("task %s has the step %q, which this Envoy does not know", t.ID, task.KindOf(t.Todo[0]).Name)
	return o, fault.Config(err, "install a newer Envoy, or end the task with `envoy tasks cancel`")
}

// pretend is the outcome of an effect that worked.
func pretend(e task.Effect) task.Outcome {
	var frozen task.Frozen
	freeze, _ := e.(task.Freeze)
	for _, source := range freeze.Sources {
		frozen = append(frozen, task.Attachment{Source: source, Filename: source.Name})
	}
	return task.Outcome{Product: frozen}
}

// count counts a task against a daily cap.
func (p *Performer) count(t *task.Task, e task.Quota) (o task.Outcome, err error) {
	now := p.now()
	taken, err := p.ledger.Take(ledger.Day(now), e.Key, t.ID+task.ID(e.For), e.Max)
	if !taken {
		o.Product = task.Exhausted{Until: time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location())}
	}
	return o, err
}
