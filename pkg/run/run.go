// Package run is one run: it takes the lock, takes in new mail, and drives
// every task that is due.
//
// Trouble with a service stops the tasks that need it, where they stand, and
// is the run's error. Every other task goes on. Trouble that stops the same
// task in run after run, while the service works, escalates that task.
package run

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"envoy/pkg/action"
	"envoy/pkg/app/config"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/verify"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

const day = 24 * time.Hour

// Options are the settings of one run that the config does not hold.
type Options struct {
	// Folder is the watched folder. Since, if set, is the date before which its mail is left alone.
	Folder string
	Since  time.Time
	// MaxIterations overrides limits.iterations if it is above 0.
	MaxIterations int
	DryRun        bool

	Now       func() time.Time
	Log       zerolog.Logger
	LookupTXT func(ctx context.Context, name string) ([]string, error)
	// Observe is told of every effect, from many goroutines. It may be nil.
	Observe func(Step)
	// Mailbox is a connection that outlasts the run. If it is nil, the run has its own.
	Mailbox *mailbox.Mailbox
}

// Moment is a point in the life of an effect.
type Moment int

// The moments, in order.
const (
	Starting Moment = iota
	Performed
	Recorded
)

// Step is an effect at one moment. Next is set once it is Recorded.
type Step struct {
	Moment     Moment
	Task, Next *task.Task
}

// services is what every part of a run works with. No part reaches another through it.
type services struct {
	config  *config.Config
	env     *engine.Env
	key     task.Key
	ledger  *ledger.Ledger
	mailbox *mailbox.Mailbox
	fetcher *fetch.Fetcher
	now     func() time.Time
	log     zerolog.Logger
	opts    Options
}

// loadPhases reads the phase notes, once.
func (s services) loadPhases() (err error) {
	if s.env.Phases == nil {
		s.env.Phases, err = s.config.Phases()
	}
	return err
}

// Runner holds the state folder from Open until Close.
type Runner struct {
	Env    engine.Env
	Key    task.Key
	Ledger *ledger.Ledger
	// Now gives the time in the owner's zone.
	Now func() time.Time

	services services
	state    *stateFolder
	kit      *action.Kit

	results       *results
	limits        *limits
	tasks         *recorder
	downloads     *downloader
	continuations *continuations
	workers       *workers
}

// Open waits for its turn at the state folder. No service is contacted yet.
func Open(ctx context.Context, cfg *config.Config, opts Options) (*Runner, error) {
	state := &stateFolder{config: cfg}
	if err := state.open(ctx, opts.DryRun); err != nil {
		return nil, cmp.Or(err, state.close())
	}
	r := &Runner{
		Key: state.key, Ledger: state.ledger, state: state, results: &results{},
		Env: engine.Env{Rules: cfg.Rules(), Zone: cfg.Zone, TotalIterations: cfg.Limits.TotalIterations},
		Now: func() time.Time { return opts.Now().In(cfg.Zone) },
	}
	box := cmp.Or(opts.Mailbox, mailbox.New(cfg.IMAPAccount()))
	r.kit = action.NewKit(cfg, r.Now, r.Ledger, state.budget, box)
	r.services = services{
		config: cfg, env: &r.Env, key: r.Key, ledger: r.Ledger, mailbox: box, fetcher: r.kit.Fetcher,
		now: r.Now, log: opts.Log, opts: opts,
	}
	r.limits = &limits{config: cfg, now: r.Now, began: r.Now()}
	r.tasks = &recorder{services: r.services}
	r.kit.Verifier = verify.Verifier{AuthservID: cfg.Trust.AuthservID, LookupTXT: opts.LookupTXT}
	r.downloads = &downloader{services: r.services, verifier: r.kit.Verifier}
	r.continuations = &continuations{
		services: r.services, tasks: r.tasks, downloads: r.downloads, behind: state.copied(),
		present: map[task.Place]bool{}, orphans: map[task.ID]bool{},
	}
	r.workers = newWorkers(r.services, r.kit, r.tasks, r.limits, r.results)
	return r, nil
}

// Close makes all that was recorded durable and gives the state folder up.
func (r *Runner) Close() error {
	if r.services.opts.Mailbox == nil {
		_ = r.services.mailbox.Close() // nothing is lost if that fails
	}
	r.workers.performer.Close()
	r.kit.Close()
	return r.state.close()
}

// Run takes in the watched folder's new mail and works on all that is due:
// continuations, then owners, then rules, then guests.
func (r *Runner) Run(ctx context.Context) (Summary, error) {
	rules := &ruleApplier{
		services: r.services, tasks: r.tasks, downloads: r.downloads, limits: r.limits, performer: r.workers.performer,
		claimed: map[uint32]bool{},
	}
	in := &intake{
		services: r.services, tasks: r.tasks, downloads: r.downloads, continuations: r.continuations,
		rules: rules, results: r.results, began: r.limits.began,
	}
	err := r.state.last.checkNotes(r.services.config)
	if err == nil {
		err = in.takeIn(ctx)
	}
	r.results.fail(err)
	if err == nil {
		r.state.last.KeyStamp = r.state.stamp // the ledger is as new as the mailbox again
		if in.missed != nil {
			r.workers.timerDelay = time.Hour // the mail that could not be read may be a reply
		}
		// Schedules are parked again before any task can want to cancel one.
		r.workers.work(ctx, func(row ledger.Row) bool { return row.Awaits == task.ForSchedule })
		r.workers.work(ctx, func(row ledger.Row) bool { return row.Role != task.Guest && row.Role != task.Rule })
		r.results.fail(rules.apply(ctx, in.folder))
		// A rule tells "at once", so its notice does not wait for the tasks of rules and guests.
		r.results.fail(r.tasks.tellRuleMatches())
		r.workers.work(ctx, isNotice)
		r.results.fail(r.serveGuests(ctx, in))
		r.workers.countStops(ctx)
	}
	end := upkeep{
		services: r.services, last: &r.state.last, notes: r.kit.Notes,
		tasks: r.tasks, workers: r.workers, limits: r.limits, results: r.results,
	}
	r.results.fail(end.run(ctx))
	if len(r.results.tasks) == 0 && r.results.err == nil && !r.services.opts.DryRun {
		r.tendIndex(ctx)
	}
	return r.result(ctx)
}

// Resume works on every task that has begun and is due. It takes no new mail.
func (r *Runner) Resume(ctx context.Context) (Summary, error) {
	if err := r.Recover(ctx); err != nil {
		return Summary{}, err
	}
	r.workers.work(ctx, func(row ledger.Row) bool {
		return row.Role != task.Guest && (row.Iterations > 0 || row.Sequence > 0 || r.tasks.created(row.ID))
	})
	return r.result(ctx)
}

// Recover brings the ledger up to date with the continuations in the mailbox.
func (r *Runner) Recover(ctx context.Context) error {
	if err := r.continuations.adoptAll(ctx, true); err != nil {
		return err
	}
	if err := r.continuations.closeEnded(ctx); err != nil {
		return err
	}
	return r.Ledger.Commit()
}

// PreviewRule says what a rule would have matched lately.
func (r *Runner) PreviewRule(ctx context.Context, one rule.Rule) (string, error) {
	return r.kit.PreviewRule(ctx, one)
}

// Adopt compares an authentic continuation with the ledger, and reports whether it is its task's latest.
func (r *Runner) Adopt(ctx context.Context, t task.Task) (live bool, err error) {
	return r.continuations.adopt(ctx, t)
}

func (r *Runner) result(ctx context.Context) (Summary, error) {
	r.results.fail(r.Ledger.Commit())
	used, began := r.state.budget.Used(), r.limits.began
	summary := Summary{
		Began: began, Seconds: r.Now().Sub(began).Seconds(), Calls: used.Calls, Cost: used.Cost,
		BudgetSpent: r.limits.spent.Load(), Tasks: r.results.tasks,
	}
	if ctx.Err() != nil {
		return summary, fault.Temporary(errors.New("stopped by a signal; the next run goes on from here"))
	}
	return summary, r.results.err
}
