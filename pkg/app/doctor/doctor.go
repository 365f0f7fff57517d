// Package doctor checks an installation against its real servers. It changes
// nothing unless it is asked to send, and then removes its test mails again.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
)

// Status is how a check went.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding. Unless it is OK it has a Fix. Facts are for a
// maintainer, and are kept only in a report.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	Facts  string `json:"facts,omitempty"`
}

// outcome is OK with detail, or a failure with err's own hint or else fix.
func outcome(name, detail string, err error, fix string) Check {
	if err != nil {
		return Check{Name: name, Status: Fail, Detail: err.Error(), Fix: cmp.Or(fault.HintOf(err), fix)}
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

func warning(name, detail, fix string) Check {
	return Check{Name: name, Status: Warn, Detail: detail, Fix: fix}
}

// Options say what to examine, and how.
type Options struct {
	Folder string // the watched one
	Now    time.Time
	// Send also stores and sends a test mail, and waits as long as Patience for it to arrive.
	Send     bool
	Patience time.Duration
	// Report adds what a maintainer needs, and takes out what is private.
	Report bool
}

// exam is what the checks share.
type exam struct {
	Options
	cfg *config.Config
	box *mailbox.Mailbox
	out *outbox.Outbox
	// canRead and canSend are set once IMAP and SMTP have been seen to work.
	canRead, canSend bool
	// toolNames are the tools that the servers were seen to offer.
	toolNames []string
}

// checks lists every group of checks, in the order in which they are made.
func (e *exam) checks() []func(context.Context) []Check {
	return []func(context.Context) []Check{
		e.files,
		e.imap,
		e.index,
		e.owners,
		e.smtp,
		e.roundTrip,
		e.calendars,
		e.tools,
		e.search,
		e.models,
		e.rules,
		e.phases,
		e.lastRun,
	}
}

// Examine makes each check in turn.
func Examine(ctx context.Context, load func() (*config.Config, error), o Options) iter.Seq[Check] {
	return func(yield func(Check) bool) {
		cfg, err := load()
		e := &exam{Options: o, cfg: cfg}
		if err != nil {
			yield(e.shown(outcome("config", "", err, "")))
			return
		}
		e.box, e.out = mailbox.New(cfg.IMAPAccount()), outbox.New(cfg.SMTPAccount())
		defer e.box.Close()
		defer e.out.Close()
		for _, group := range e.checks() {
			for _, check := range group(ctx) {
				if !yield(e.shown(check)) {
					return
				}
			}
		}
	}
}

// shown takes out the tag, which a server may have quoted, and whatever else the reader should not get.
func (e *exam) shown(c Check) Check {
	if e.cfg != nil {
		c.Detail = e.cfg.Rules().Redactor()(c.Detail)
	}
	if e.Report {
		return e.anonymised(c)
	}
	c.Facts = ""
	return c
}

func (e *exam) files(context.Context) []Check {
	loaded := Check{Name: "config", Status: OK, Detail: e.cfg.Path, Facts: e.describeSetup()}
	return append([]Check{loaded, state(e.cfg), notesFolder(e.cfg)}, secrets(e.cfg)...)
}

func state(cfg *config.Config) Check {
	dir := cfg.StateDir
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	const writable = 2
	if err := syscall.Access(dir+"/.", writable); err != nil {
		err = fmt.Errorf("%s: %w", dir, err)
		return outcome("state", "", err, "state_dir must be a folder that this user can write to")
	}
	_, err := run.LoadKey(cfg)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // a run makes it
	}
	if _, missing := os.Stat(cfg.StatePath(config.LedgerFile)); err == nil && missing == nil {
		var l *ledger.Ledger
		if l, err = ledger.Open(cfg.StatePath(config.LedgerFile)); err == nil {
			_, err = l.OpenTasks()
			err = cmp.Or(err, l.Close())
		}
	}
	return outcome("state", cfg.StateDir, err, "")
}

// notesFolder matters because a first run takes a mistyped notes_dir for one with no notes, rules or permissions.
func notesFolder(cfg *config.Config) Check {
	_, err := os.ReadDir(cfg.NotesDir)
	if errors.Is(err, fs.ErrNotExist) {
		return warning("notes", cfg.NotesDir+" does not exist, so there are no notes or rules",
			"if you have some, correct notes_dir; otherwise the first note makes the folder")
	}
	return outcome("notes", cfg.NotesDir, err, "notes_dir must be a folder that this user can read")
}

func secrets(cfg *config.Config) (checks []Check) {
	for _, file := range append(cfg.SecretFiles(), new(cfg.StatePath(config.KeyFile))) {
		if info, err := os.Stat(*file); err == nil && othersCanRead(info) {
			checks = append(checks, warning("secrets", "other users can read "+*file, "chmod 600 "+*file))
		}
	}
	return checks
}

// othersCanRead does not count the group of a file that another user owns:
// that is how Kubernetes and systemd hand a secret to a service.
func othersCanRead(info fs.FileInfo) bool {
	own := int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
	return info.Mode()&0o004 != 0 || own && info.Mode()&0o040 != 0
}

func (e *exam) rules(context.Context) (checks []Check) {
	rules, problems := rule.Load(os.DirFS(e.cfg.NotesDir))
	if len(rules) > 0 {
		checks = append(checks, Check{Name: "rules", Status: OK, Detail: task.Count(len(rules), "rule") + " in force"})
	}
	for _, p := range problems {
		// The file's name is quoted, so that a report leaves it out.
		detail := fmt.Sprintf("%q is not applied: %s", p.File, p.Message)
		checks = append(checks, Check{Name: "rules", Status: Fail, Detail: detail, Fix: p.Fix})
	}
	return checks
}

func (e *exam) phases(ctx context.Context) (checks []Check) {
	cfg := e.cfg
	set, problems := phase.Lint(os.DirFS(cfg.NotesDir), cfg.CommandNames(), nil)
	problems = append(problems, set.LintActions(task.Scopes(), func() []string { return e.toolNames })...)
	for _, p := range problems {
		checks = append(checks, Check{Name: "phases", Status: Fail, Detail: p.File + ": " + p.Message, Fix: p.Fix})
	}
	if problems == nil {
		detail := fmt.Sprintf("%d phases and %d pipelines", len(set.Phases), len(set.Pipelines))
		checks = append(checks, Check{Name: "phases", Status: OK, Detail: detail})
	}
	sandbox := outcome("sandbox", "bubblewrap works", cfg.Jail().Check(ctx), "mend that, or run no commands")
	runs := slices.ContainsFunc(set.Names(), func(name string) bool {
		return set.Phases[name].Kind == phase.Code || set.Phases[name].HasGate(phase.CommandPasses)
	})
	if sandbox.Status == Fail && !runs {
		sandbox.Status, sandbox.Fix = Warn, "nothing, unless you add a phase that runs a command"
	}
	return append(checks, sandbox)
}
