package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

const (
	// longestSleep is how long a lingering process goes without a run. Work that
	// a limit or an outage stopped goes on after that, as it would under cron.
	longestSleep = 5 * time.Minute
	// longestSilence is how long a connection goes unchecked, since one can die without a sign.
	longestSilence = time.Minute
)

// Linger calls run at once, and again whenever mail arrives or a timer is due,
// until period is over. The runs share one connection, and the state folder is
// free between them. It returns the last run's error, or the first that needs a person.
func Linger(
	ctx context.Context, cfg *config.Config, opts Options, period time.Duration, run func(Options) error,
) error {
	w := &watcher{config: cfg, opts: opts, box: mailbox.New(cfg.IMAPAccount()), cursor: pastAllMail}
	defer func() { _ = w.box.Close() }() // nothing is lost if that fails
	end := opts.Now().Add(period)
	_, _ = w.hasNews(ctx) // sets the cursor; the run meets and reports the same trouble
	for {
		began := opts.Now()
		opts.Mailbox = w.box
		err := run(opts)
		if fault.ClassOf(err) == fault.Setup {
			return err
		}
		if !errors.Is(err, ErrBusy) { // or this run has not seen the mail that woke it
			w.sleep(ctx, began, min(end.Sub(opts.Now()), longestSleep))
		}
		if ctx.Err() != nil || !opts.Now().Before(end) {
			return err
		}
	}
}

// watcher watches the folder between runs.
type watcher struct {
	config *config.Config
	opts   Options
	box    *mailbox.Mailbox
	// validity and cursor say how far the folder has been watched.
	validity, cursor uint32
	// pause is the last wait before a new connection. It doubles until mail comes through,
	// since providers lock out a client that keeps logging in.
	pause time.Duration
}

// nextTimer returns the earliest time between after and next at which a task is due, or else next.
func (w *watcher) nextTimer(after, next time.Time) time.Time {
	l, err := ledger.Open(w.config.StatePath(config.LedgerFile))
	if err != nil {
		return next // each run reports that
	}
	defer l.Close()
	rows, _ := l.Due(next)
	for _, row := range rows {
		if row.Due.After(after) && row.Due.Before(next) {
			next = row.Due
		}
	}
	return next
}

// sleep follows a run that began then. It returns when mail arrives, when a timer
// is due, once a lost connection is worth replacing, or after longest.
func (w *watcher) sleep(ctx context.Context, began time.Time, longest time.Duration) {
	for until := w.opts.Now().Add(longest); ; {
		left := w.nextTimer(began, until).Sub(w.opts.Now()) // another process may have set one meanwhile
		if left <= 0 {
			return
		}
		news, err := w.hasNews(ctx)
		if err == nil && !news {
			err = w.box.Wait(ctx, w.opts.Folder, min(left, longestSilence))
		}
		if err != nil {
			w.replaceConnection(ctx, until)
			return
		}
		if news {
			w.pause = 0
			return
		}
	}
}

func (w *watcher) replaceConnection(ctx context.Context, latest time.Time) {
	_ = w.box.Close() // it has failed already
	w.box = mailbox.New(w.config.IMAPAccount())
	w.pause = min(max(2*w.pause, time.Second), longestSilence)
	select {
	case <-ctx.Done():
	case <-time.After(min(w.pause, latest.Sub(w.opts.Now()))):
	}
}

// hasNews reports whether mail other than Envoy's own has come since it was last called.
func (w *watcher) hasNews(ctx context.Context) (bool, error) {
	scan, err := w.box.Scan(ctx, w.opts.Folder, w.cursor)
	if err != nil {
		return false, err
	}
	rebuilt := scan.Validity != w.validity
	w.validity, w.cursor = scan.Validity, scan.Next-1
	if rebuilt || scan.Fresh.Len() > headsAtOnce {
		return true, nil
	}
	heads, err := w.box.Heads(ctx, mailbox.Set{Folder: w.opts.Folder, Validity: scan.Validity, UIDs: scan.Fresh})
	rules := w.config.Rules()
	return slices.ContainsFunc(heads, func(head mailbox.Head) bool {
		return !rules.Composed(message.ParseHeader(head.Header))
	}), err
}
