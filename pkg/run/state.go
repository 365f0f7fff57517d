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

// open leaves what it has opened to close, even if it fails.
func (s *stateFolder) open(ctx context.Context, dryRun bool) error {
	unlock, err := lockState(ctx, s.config)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, unlock)
	if s.key, err = loadOrMakeKey(s.config, !dryRun); err != nil {
		return err
	}
	var stat unix.Stat_t
	if unix.Stat(s.config.StatePath(config.KeyFile), &stat) == nil {
		s.stamp = stat.Ctim.Nano()
	}
	s.last = ReadLastRun(s.config)
	if err := s.last.checkMailbox(s.config); err != nil {
		return err
	}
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

// lockState waits for the state folder, for as long as a run may take.
func lockState(ctx context.Context, cfg *config.Config) (unlock func() error, err error) {
	lock := flock.New(cfg.StatePath("run.lock"), flock.SetPermissions(0o600))
	waiting, cancel := context.WithTimeout(ctx, cfg.Limits.RunTime.Duration)
	defer cancel()
	if err = os.MkdirAll(cfg.StateDir, 0o700); err == nil {
		_, err = lock.TryLockContext(waiting, 20*time.Millisecond)
	}
	if err != nil && waiting.Err() != nil {
		return nil, fault.Temporary(ErrBusy)
	} else if err != nil {
		err = fmt.Errorf("lock the state folder: %w", err)
		return nil, fault.Config(err, "state_dir must be a folder that this user can write to")
	}
	return lock.Unlock, nil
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
	return err
}
