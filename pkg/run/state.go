package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/ledger"
)

// ErrBusy means that another run held the state folder for all of run_time.
var ErrBusy = errors.New("another run is still working on this state folder")

// stateFolder is the state folder, locked and open.
type stateFolder struct {
	config *config.Config
	key    task.Key
	ledger *ledger.Ledger
	budget *ledger.Budget
	last   LastRun
	// stamp is when the key's inode last changed. No copy of a file can keep that time.
	stamp   int64
	closers []func() error
}

func openState(ctx context.Context, cfg *config.Config, dryRun bool) (*stateFolder, error) {
	s := &stateFolder{config: cfg}
	if err := s.open(ctx, dryRun); err != nil {
		_ = s.close() // err says more
		return nil, err
	}
	return s, nil
}

func (s *stateFolder) open(ctx context.Context, dryRun bool) (err error) {
	if err := s.lock(ctx); err != nil {
		return err
	}
	if s.key, err = loadOrMakeKey(s.config, !dryRun); err != nil {
		return err
	}
	var stat unix.Stat_t
	if unix.Stat(s.config.StatePath(config.KeyFile), &stat) == nil {
		s.stamp = stat.Ctim.Nano()
	}
	s.last = ReadLastRun(s.config)
	if err := s.openLedger(s.config.StatePath(config.LedgerFile)); err != nil {
		return err
	}
	s.budget = s.ledger.Budget(s.config.Limits.DailyUSD)
	if dryRun {
		return s.useLedgerCopy()
	}
	return nil
}

// copied reports whether the folder is a copy of the one that the last run
// used, as it is after a restore from a backup.
func (s *stateFolder) copied() bool { return s.last.KeyStamp != 0 && s.last.KeyStamp != s.stamp }

// caughtUp notes that the ledger is known to be as new as the mailbox.
func (s *stateFolder) caughtUp() { s.last.KeyStamp = s.stamp }

func (s *stateFolder) lock(ctx context.Context) error {
	lock := flock.New(s.config.StatePath("run.lock"), flock.SetPermissions(0o600))
	waiting, cancel := context.WithTimeout(ctx, s.config.Limits.RunTime.Duration)
	defer cancel()
	err := os.MkdirAll(s.config.StateDir, 0o700)
	if err == nil {
		_, err = lock.TryLockContext(waiting, 20*time.Millisecond)
	}
	if err != nil && waiting.Err() != nil {
		return ErrBusy
	} else if err != nil {
		err = fmt.Errorf("lock the state folder: %w", err)
		return fault.Config(err, "state_dir must be a folder that this user can write to")
	}
	s.closers = append(s.closers, lock.Unlock)
	return nil
}

func (s *stateFolder) openLedger(path string) (err error) {
	if s.ledger, err = ledger.Open(path); err == nil {
		s.closers = append(s.closers, s.ledger.Close)
	}
	return err
}

// useLedgerCopy has a dry run work on a copy of the ledger. The budget keeps the real one.
func (s *stateFolder) useLedgerCopy() error {
	s.budget.DryRun = true
	dir := s.config.StatePath("dry-run")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return fault.Temporary(err)
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(dir) })
	path := filepath.Join(dir, config.LedgerFile)
	if err := s.ledger.CopyTo(path); err != nil {
		return err
	}
	return s.openLedger(path)
}

func (s *stateFolder) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = cmp.Or(err, closer())
	}
	s.closers = nil
	return err
}
