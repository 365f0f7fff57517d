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
	"sync"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/app/tune"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/service/llm"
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

// Performer performs effects. It is safe for concurrent use.
type Performer struct {
	*action.Kit
	Options
	Env     engine.Env
	Backlog bool

	outbox   *outbox.Outbox
	model    *llm.Client
	outgoing fetch.MemoryLimit
	// down holds the error of each model that the run has given up on.
	down *sync.Map
}

// New returns a Performer whose services are opened on first use.
func New(kit *action.Kit, opts Options) *Performer {
	return &Performer{
		Kit: kit, Options: opts, outbox: outbox.New(kit.Config.SMTPAccount()), model: llm.New(),
		outgoing: fetch.NewMemoryLimit(), down: &sync.Map{},
	}
}

// Close closes what was opened. Nothing is lost if that fails.
func (p *Performer) Close() { _ = p.outbox.Close() }

// Do performs one effect.
func (p *Performer) Do(ctx context.Context, step Step) (task.Outcome, error) {
	began, current := time.Now(), *p
	current.Env, current.Backlog = step.Env, step.Backlog
	o, err := current.do(ctx, step.Task, step.Again)
	if err != nil && !stops(ctx, err) {
		o.Failure, err = p.Fetcher.Redact(err.Error()), nil
	}
	o.At, o.Took = p.Now(), time.Since(began)
	return o, err
}

// stops reports whether err is the run's trouble and not the task's.
func stops(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || fault.ClassOf(err) != fault.Unclassed || errors.Is(err, ErrParked) || errors.Is(err, ledger.ErrSpent))
}

func (p *Performer) do(ctx context.Context, t *task.Task, again bool) (o task.Outcome, err error) {
	switch e := t.Todo[0].(type) {
	case task.Think:
		return p.think(ctx, t)
	case task.Review:
		return p.review(ctx, t, e)
	case task.Read:
		return p.read(ctx, t, e)
	case task.Number:
		return p.number(ctx, t)
	case task.Quota:
		return p.quota(t, e)
	case task.Await:
		if wait, parked := t.Parked(); parked && p.Now().Before(wait.Until) {
			return o, ErrParked
		}
		return o, nil
	case task.Unknown:
		return o, fault.Config(fmt.Errorf("task %s has the step %q, which this Envoy does not know", t.ID, e.Name),
			"install a newer Envoy, or end the task with `envoy tasks cancel`")
	case task.Cancel:
		return o, p.Cancel(e.Task.ID, t.Request.From)
	case task.Schedule, task.Occur:
		return o, nil // the new task is committed together with this one
	case task.Move:
		return p.move(ctx, t, e, again)
	}
	if p.DryRun {
		return pretend(t.Todo[0]), nil
	}
	return p.change(ctx, t, again)
}

// change performs the effects that a dry run only pretends to.
func (p *Performer) change(ctx context.Context, t *task.Task, again bool) (o task.Outcome, err error) {
	switch e := t.Todo[0].(type) {
	case task.WriteNote:
		return p.writeNote(t, e)
	case task.Tune:
		return o, tune.Apply(p.Notes, e)
	case task.Measure:
		return p.measure(t, e)
	case task.WriteFile:
		return p.writeFile(t, e, again)
	case task.Freeze:
		return p.freeze(ctx, t, e)
	case task.Send:
		err = p.holdingMail(ctx, t, func() (err error) {
			o, err = p.send(ctx, t, e.Mail, again)
			return err
		})
		return o, err
	case task.FileCopy:
		return o, p.holdingMail(ctx, t, func() error { return p.fileCopy(ctx, t, e, again) })
	case task.Flag:
		return o, p.flag(ctx, t, e)
	case task.Checkpoint:
		return p.checkpoint(ctx, t, e, again)
	case task.Discard:
		return o, p.Mailbox.Remove(ctx, fetch.SetAt(e.Place))
	case task.Clone:
		return o, p.Fetcher.Workspace(t).Clone(ctx, p.Config.Repo(e.Repo))
	case task.Exec:
		return p.exec(ctx, t, e)
	case task.Check:
		return p.check(ctx, t, e)
	}
	return o, fmt.Errorf("%s is not an effect to perform", task.KindOf(t.Todo[0]).Name)
}

// pretend is the outcome of an effect that worked.
func pretend(e task.Effect) (o task.Outcome) {
	if freeze, ok := e.(task.Freeze); ok {
		for _, source := range freeze.Sources {
			o.Frozen = append(o.Frozen, task.Attachment{Source: source, Filename: source.Name})
		}
	}
	return o
}

func (p *Performer) quota(t *task.Task, e task.Quota) (o task.Outcome, err error) {
	now := p.Now()
	taken, err := p.Ledger.Take(ledger.Day(now), e.Key, t.ID, e.Max)
	if !taken {
		o.Until = time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location())
	}
	return o, err
}
