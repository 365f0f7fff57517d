package run

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/atomicfile"
)

// Summary is what a run did.
type Summary struct {
	Began       time.Time `json:"began"`
	Seconds     float64   `json:"seconds"`
	Calls       int       `json:"calls"`
	Cost        float64   `json:"cost_usd"`
	BudgetSpent bool      `json:"budget_spent"`
	Tasks       []Line    `json:"tasks"`
}

// Line is where a run left one task.
type Line struct {
	ID      task.ID   `json:"id"`
	Role    task.Role `json:"role"`
	Subject string    `json:"subject"`
	// State is an ending, or waiting, continued or stopped.
	State string `json:"state"`
}

func lineOf(t task.Task, err error) Line {
	line := Line{t.ID, t.Role, t.Request.Subject, "continued"}
	switch _, parked := t.Parked(); {
	case err != nil:
		line.State = "stopped"
	case t.Finished():
		line.State = string(t.Ending)
	case parked:
		line.State = "waiting"
	}
	return line
}

// results collects a run's tasks and its error. Its methods are safe for concurrent use.
type results struct {
	mu    sync.Mutex
	tasks []Line
	err   error
}

// add records where a task was left, in place of any earlier line for it.
func (r *results) add(line Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks = append(slices.DeleteFunc(r.tasks, func(old Line) bool { return old.ID == line.ID }), line)
}

// fail keeps the error that matters most: the first that needs a person, else the first.
func (r *results) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil || fault.ClassOf(err) == fault.Setup && fault.ClassOf(r.err) != fault.Setup {
		r.err = err
	}
}

// LastRun is the file that each run leaves for `envoy status` and for the
// next. It is not in the ledger, so that an idle run commits nothing, and
// losing it costs at most an early tidying.
type LastRun struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Tasks   int       `json:"tasks"`
	Error   string    `json:"error,omitempty"`
	// BudgetSpent says that daily_usd stopped a task.
	BudgetSpent  bool      `json:"budget_spent,omitempty"`
	TroubleSince time.Time `json:"trouble_since,omitzero"`
	Tidied       time.Time `json:"tidied,omitzero"`
	Reviewed     time.Time `json:"reviewed,omitzero"`
	// KeyStamp tells the state folder from a copy of it.
	KeyStamp int64 `json:"key_stamp,omitempty"`
	// HadNotes says that a run has seen the folder of notes.
	HadNotes bool `json:"had_notes,omitempty"`
	// Config and Address say whose state folder this is.
	Config  string `json:"config,omitempty"`
	Address string `json:"address,omitempty"`
}

const lastRunFile = "last-run.json"

// ReadLastRun returns the zero LastRun if there has been none.
func ReadLastRun(cfg *config.Config) (last LastRun) {
	if data, err := os.ReadFile(cfg.StatePath(lastRunFile)); err != nil || json.Unmarshal(data, &last) != nil {
		return LastRun{}
	}
	return last
}

// checkMailbox refuses a state folder that another config uses for another mailbox.
// A config that was moved, or given a new address, keeps its folder.
func (last LastRun) checkMailbox(cfg *config.Config) error {
	if _, err := os.Stat(last.Config); err != nil || last.Config == cfg.Path || last.Address == cfg.Address {
		return nil //nolint:nilerr // with that config gone, the folder is free
	}
	err := fmt.Errorf("the state folder %s belongs to %s, whose config is %s", cfg.StateDir, last.Address, last.Config)
	return fault.Config(err, `give this config its own, with state_dir = "state" and notes_dir = "notes"`)
}

// checkNotes refuses to work without the rules, permissions and notes that an earlier run had.
func (last *LastRun) checkNotes(cfg *config.Config) error {
	_, err := os.Stat(cfg.NotesDir)
	if err != nil && last.HadNotes {
		return fault.Config(fmt.Errorf("the notes that earlier runs had are gone: %w", err),
			"correct notes_dir, or mount or restore that folder; to go on with no notes or rules, make it empty")
	}
	last.HadNotes = err == nil
	return nil
}

func (last LastRun) write(cfg *config.Config) error {
	last.Version, last.Config, last.Address = 1, cfg.Path, cfg.Address
	data, err := json.Marshal(last)
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(cfg.StatePath(lastRunFile), data)
}
