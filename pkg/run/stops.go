package run

import (
	"context"
	"errors"
	"slices"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/store/ledger"
)

// maxStops is how many runs may stop at one step of a task, while the step's
// service works, before the step is given up.
const maxStops = 3

// stop is a task that met what looked like an outage.
type stop struct {
	task task.Task
	err  error
}

// serviceOf names the model or the SMTP server that a task's next step needs,
// and is empty for any other step.
func serviceOf(t *task.Task, env *engine.Env) string {
	switch e := t.Todo[0].(type) {
	case task.Think:
		return "model " + string(env.Phases.Phases[t.Phase].Model)
	case task.Review:
		return "reviewer"
	case task.Send:
		if !e.Mail.Draft {
			return "smtp"
		}
	}
	return ""
}

// noteStop keeps a stop that may be the task's own doing. A recipient who is
// put off has a limit of its own, and a task that only got the error of a
// service that the run had given up on has tried nothing.
func (w *workers) noteStop(t task.Task, err error) {
	secondHand := slices.ContainsFunc(w.stops, func(earlier stop) bool { return errors.Is(err, earlier.err) })
	if fault.ClassOf(err) == fault.Outage && !t.Finished() && !secondHand && !errors.Is(err, outbox.ErrDeferred) {
		w.stops = append(w.stops, stop{t, err})
	}
}

// countStops ends a run's work. It counts each stop against its task if the
// service is known to work, and gives up a step that has had maxStops.
func (w *workers) countStops(ctx context.Context) {
	var givenUp []task.ID
	for _, s := range w.stops {
		row, err := w.ledger.Row(s.task.ID)
		if err != nil || ctx.Err() != nil {
			return // the run's result has the cause
		}
		if row.Stops == 0 || w.works(ctx, serviceOf(&s.task, w.env)) {
			row.Stops++
		}
		if row.Stops < maxStops {
			w.results.fail(w.ledger.SetStops(row.ID, row.Stops))
			continue
		}
		w.log.Warn().Str("task", string(row.ID)).Int("runs", row.Stops).Msg("step given up")
		w.results.fail(w.tasks.commit(engine.GiveUp(s.task, w.fetcher.Redact(s.err.Error()), w.now(), *w.env)))
		delete(w.driven, row.ID)
		delete(w.blocked, row.Thread)
		givenUp = append(givenUp, row.ID)
	}
	if givenUp != nil {
		w.work(ctx, func(row ledger.Row) bool { return slices.Contains(givenUp, row.ID) })
	}
}

// works reports whether a service has served another task in this run. For the
// steps that need neither a model nor SMTP, it is enough that the mailbox answers.
func (w *workers) works(ctx context.Context, service string) bool {
	if service == "" {
		_, err := w.mailbox.Scan(ctx, w.opts.Folder, pastAllMail)
		return err == nil
	}
	_, served := w.workingServices.Load(service)
	return served
}
