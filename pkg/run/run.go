// Package run is one run: it takes the lock, takes in new mail, and drives
// every task that is due.
//
// Trouble with a service stops the tasks that need it, where they stand, and
// is the run's error. Every other task goes on.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"envoy/pkg/action"
	"envoy/pkg/app/config"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/verify"
	"envoy/pkg/perform"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// ErrBusy means that another run held the state folder for all of run_time.
var ErrBusy = errors.New("another run is still working on this state folder")

// Options are the settings of one run that the config does not hold.
type Options struct {
	// Folder is the watched folder, and Since moves its line for old mail.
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

// Runner holds the state folder from Open until Close.
type Runner struct {
	Config  *config.Config
	Env     engine.Env
	Key     task.Key
	Ledger  *ledger.Ledger
	Budget  *ledger.Budget
	Mailbox *mailbox.Mailbox
	Notes   *notes.Store
	// Now gives the time in the owner's zone.
	Now    func() time.Time
	DryRun bool

	kit       *action.Kit
	fetcher   *fetch.Fetcher
	performer *perform.Performer
	// backlog says that tasks are queued behind those that start together.
	backlog bool

	opts     Options
	verifier verify.Verifier
	closers  []func() error
	began    time.Time

	// slots bounds the tasks that are working, and iterations counts the run's.
	slots      chan struct{}
	iterations atomic.Int64
	// spent and guestsSpent are set once the budget has refused a call.
	spent, guestsSpent atomic.Bool
	// blocked has the threads in which a task stopped short.
	blocked map[string]bool
	// lag holds timers back while a mail that may be a reply could not be read.
	lag time.Duration

	mu sync.Mutex
	// driven has every task that this run has begun; true while it is in hand.
	driven map[task.ID]bool
	// created has the tasks that no earlier run can have worked on.
	created map[task.ID]bool
	summary Summary
	// err is the error that matters most, of so many failures.
	err      error
	failures int
}

// Open waits for its turn at the state folder. No service is contacted yet.
func Open(ctx context.Context, cfg *config.Config, opts Options) (_ *Runner, err error) {
	r := &Runner{
		Config: cfg, Now: func() time.Time { return opts.Now().In(cfg.Zone) }, DryRun: opts.DryRun, opts: opts,
		Env:      engine.Env{Rules: cfg.Rules(), Zone: cfg.Zone, TotalIterations: cfg.Limits.TotalIterations},
		Mailbox:  mailbox.New(cfg.IMAPAccount()),
		verifier: verify.Verifier{AuthservID: cfg.Trust.AuthservID, LookupTXT: opts.LookupTXT},
		slots:    make(chan struct{}, cfg.Limits.Parallel),
		driven:   map[task.ID]bool{}, created: map[task.ID]bool{}, blocked: map[string]bool{},
	}
	defer func() {
		if err != nil {
			_ = r.Close() // err says more
		}
	}()
	if err := r.lock(ctx); err != nil {
		return nil, err
	}
	r.began = r.Now()
	if r.Key, err = loadOrMakeKey(cfg, !opts.DryRun); err != nil {
		return nil, err
	}
	if err := r.openLedger(cfg.StatePath(config.LedgerFile)); err != nil {
		return nil, err
	}
	r.Budget = r.Ledger.Budget(cfg.Limits.DailyUSD)
	if opts.DryRun {
		if err := r.rehearse(); err != nil {
			return nil, err
		}
	}
	r.kit = action.NewKit(cfg, r.Now, r.Ledger, r.Budget, r.Mailbox)
	r.Notes, r.fetcher = r.kit.Notes, r.kit.Fetcher
	r.performer = perform.New(r.kit, perform.Options{Key: r.Key, Cancel: r.cancel, DryRun: opts.DryRun})
	return r, nil
}

func (r *Runner) lock(ctx context.Context) error {
	lock := flock.New(r.Config.StatePath("run.lock"), flock.SetPermissions(0o600))
	waiting, cancel := context.WithTimeout(ctx, r.Config.Limits.RunTime.Duration)
	defer cancel()
	err := os.MkdirAll(r.Config.StateDir, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(waiting, 20*time.Millisecond)
	}
	if err != nil && waiting.Err() != nil {
		return ErrBusy
	} else if err != nil {
		return fault.Config(fmt.Errorf("lock the state folder: %w", err), "state_dir must be a folder that this user can write to")
	}
	r.closers = append(r.closers, lock.Unlock)
	return nil
}

func (r *Runner) openLedger(path string) (err error) {
	if r.Ledger, err = ledger.Open(path); err == nil {
		r.closers = append(r.closers, r.Ledger.Close)
	}
	return err
}

// rehearse turns a dry run to a copy of the ledger. The budget keeps the real one.
func (r *Runner) rehearse() error {
	r.Budget.DryRun = true
	dir := r.Config.StatePath("dry-run")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return fault.Temporary(err)
	}
	r.closers = append(r.closers, func() error { return os.RemoveAll(dir) })
	path := filepath.Join(dir, config.LedgerFile)
	if err := r.Ledger.CopyTo(path); err != nil {
		return err
	}
	return r.openLedger(path)
}

// Close makes all that was recorded durable and gives the state folder up.
func (r *Runner) Close() (err error) {
	_ = r.Mailbox.Close() // nothing is lost if that fails
	if r.performer != nil {
		r.performer.Close()
		r.kit.Close()
	}
	for _, closer := range slices.Backward(r.closers) {
		err = cmp.Or(err, closer())
	}
	r.closers = nil
	return err
}

// Run takes in the watched folder's new mail and works on all that is due:
// continuations, then owners, then guests.
func (r *Runner) Run(ctx context.Context) (Summary, error) {
	in, err := r.takeIn(ctx)
	r.fail(err)
	if in != nil {
		// Schedules are parked again before any task can want to cancel one.
		r.work(ctx, func(row ledger.Row) bool { return row.Awaits == task.ForSchedule })
		r.work(ctx, func(row ledger.Row) bool { return row.Role != task.Guest })
		r.fail(in.serveGuests(ctx))
	}
	r.fail(r.keepHouse(ctx))
	return r.result(ctx)
}

// Resume works on every task that has begun and is due. It takes no new mail.
func (r *Runner) Resume(ctx context.Context) (Summary, error) {
	if err := r.Recover(ctx); err != nil {
		return r.summary, err
	}
	r.work(ctx, func(row ledger.Row) bool {
		return row.Role != task.Guest && (row.Iterations > 0 || row.Sequence > 0 || r.created[row.ID])
	})
	return r.result(ctx)
}

// loadPhases reads the phase notes, once.
func (r *Runner) loadPhases() (err error) {
	if r.Env.Phases == nil {
		r.Env.Phases, err = r.Config.Phases()
	}
	return err
}

func (r *Runner) stage(tasks ...task.Task) error {
	return r.Ledger.Stage(ledger.Batch{At: r.Now(), Tasks: tasks})
}

func (r *Runner) commit(tasks ...task.Task) error {
	if err := r.stage(tasks...); err != nil {
		return err
	}
	return r.Ledger.Commit()
}

func (r *Runner) markCreated(id task.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.created[id] = true
}

// fail keeps the error that matters most: the first that needs a person, else the first.
func (r *Runner) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failures++
	}
	if r.err == nil || fault.ClassOf(err) == fault.Setup && fault.ClassOf(r.err) != fault.Setup {
		r.err = err
	}
}

func (r *Runner) result(ctx context.Context) (Summary, error) {
	r.fail(r.Ledger.Commit())
	used := r.Budget.Used()
	r.summary.Calls, r.summary.Cost, r.summary.BudgetSpent = used.Calls, used.Cost, r.spent.Load()
	r.summary.Began, r.summary.Seconds = r.began, r.Now().Sub(r.began).Seconds()
	if ctx.Err() != nil {
		r.err = fault.Temporary(errors.New("stopped by a signal; the next run goes on from here"))
	}
	return r.summary, r.err
}
