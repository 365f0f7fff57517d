// Package doctor checks an installation without changing it.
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
	"strings"
	"syscall"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/mail/verify"
	"envoy/pkg/run"
	"envoy/pkg/service/llm"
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

// Check is one finding. Unless it is OK it has a Fix.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// outcome is OK with detail, or a failure with err's own hint or else fix.
func outcome(name, detail string, err error, fix string) Check {
	if err != nil {
		return Check{name, Fail, err.Error(), cmp.Or(fault.HintOf(err), fix)}
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

// Examine makes each check in turn.
func Examine(ctx context.Context, load func() (*config.Config, error), folder string, now time.Time) iter.Seq[Check] {
	return func(yield func(Check) bool) {
		cfg, err := load()
		if err != nil {
			yield(outcome("config", "", err, ""))
			return
		}
		for _, checks := range []func() []Check{
			func() []Check {
				return append([]Check{outcome("config", cfg.Path, nil, ""), state(cfg)}, secrets(cfg)...)
			},
			func() []Check { return mail(ctx, cfg, folder) },
			func() []Check { return []Check{smtp(ctx, cfg)} },
			func() []Check { return calendars(ctx, cfg, now) },
			func() []Check { return models(ctx, cfg, now) },
			func() []Check { return phases(ctx, cfg) },
		} {
			if slices.ContainsFunc(checks(), func(c Check) bool { return !yield(c) }) {
				return
			}
		}
	}
}

func state(cfg *config.Config) Check {
	dir := cfg.StateDir
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	const writable = 2
	if err := syscall.Access(dir+"/.", writable); err != nil {
		return Check{"state", Fail, dir + ": " + err.Error(), "state_dir must be a folder that this user can write to"}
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

func secrets(cfg *config.Config) (checks []Check) {
	for _, file := range append(cfg.SecretFiles(), new(cfg.StatePath(config.KeyFile))) {
		if info, err := os.Stat(*file); err == nil && othersCanRead(info) {
			checks = append(checks, Check{"secrets", Warn, "other users can read " + *file, "chmod 600 " + *file})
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

func mail(ctx context.Context, cfg *config.Config, watched string) []Check {
	account := cfg.IMAPAccount()
	box := mailbox.New(account)
	defer box.Close()
	capabilities, err := box.Capabilities(ctx)
	checks := []Check{outcome("imap", account.Username+" at "+account.URL.Host, err, "check imap.url, and that this machine can reach it")}
	if err != nil {
		return checks
	}
	if !slices.Contains(capabilities, "UIDPLUS") && !slices.Contains(capabilities, "IMAP4rev2") {
		checks = append(checks, Check{"imap", Warn, "the server lacks UIDPLUS, so spent continuations stay behind, marked as deleted", "let your mail program expunge now and then"})
	}
	folders, err := box.Folders(ctx)
	var names []string
	for _, f := range folders {
		names = append(names, f.Name)
	}
	if err == nil {
		_, err = box.Search(ctx, mailbox.Query{Folder: watched, Unread: true})
	}
	checks = append(checks, outcome("folders", strings.Join(names, ", "), err, "give --folder one of: "+strings.Join(names, ", ")))
	if err != nil {
		return checks
	}
	for _, owner := range cfg.Owners {
		checks = append(checks, proof(ctx, cfg, box, watched, owner))
	}
	return checks
}

// proof says whether an owner's latest mail to Envoy would start a task.
func proof(ctx context.Context, cfg *config.Config, box *mailbox.Mailbox, folder, owner string) Check {
	local, _, _ := strings.Cut(cfg.Address, "@")
	// What doctor prints gets pasted in public, so it never holds the tag.
	secret, to := strings.Replace(cfg.Address, "@", "+TAG@", 1)+" (TAG is trust.tag)", cfg.Address
	if cfg.Trust.Tag != "" {
		to = secret
	}
	set, err := box.Search(ctx, mailbox.Query{Folder: folder, From: owner, To: local})
	uids := set.UIDs.Slice()
	if err == nil && uids == nil {
		return Check{"owner", Warn, "there is no mail from " + owner + " to check yet", "mail " + to + " from there, and run this again"}
	}
	var raw []byte
	if err == nil {
		set.UIDs = mailbox.UIDsOf(uids[len(uids)-1])
		raw, err = box.Fetch(ctx, set)
	}
	h := message.ParseHeader(raw)
	verdict := verify.Verdict{Proven: true, Reason: "it went to the secret address"}
	switch origin := run.Origin(cfg.Rules(), h); {
	case err != nil || origin == policy.Vouched:
	case origin == policy.Claimed:
		verdict, err = verify.Verifier{AuthservID: cfg.Trust.AuthservID}.Verify(ctx, h, raw)
	default:
		return Check{"owner", Warn, "the latest mail from " + owner + " is automatic, or not plainly addressed to Envoy (an old tag is not)", "send one by hand, to " + to}
	}
	if err != nil || verdict.Proven {
		return outcome("owner", "the latest mail from "+owner+" is proven: "+verdict.Reason, err, "run this again later")
	}
	fix := "write to " + secret
	if cfg.Trust.Tag == "" {
		fix = "set trust.tag to a dozen random letters and digits, and " + fix
	}
	if id := verify.TopAuthservID(h); id != "" {
		if would, _ := (verify.Verifier{AuthservID: id}).Verify(ctx, h, nil); would.Proven {
			fix = fmt.Sprintf("if %s is your own receiving server, set trust.authserv_id = %q; or %s", id, id, fix)
		}
	}
	return Check{"owner", Fail, "the latest mail from " + owner + " is not proven, so mail like it needs confirming: " + verdict.Reason, fix}
}

func smtp(ctx context.Context, cfg *config.Config) Check {
	account := cfg.SMTPAccount()
	out := outbox.New(account)
	defer out.Close()
	return outcome("smtp", account.Username+" at "+account.URL.Host, out.Check(ctx), "check smtp.url, and that this machine can reach it")
}

func models(ctx context.Context, cfg *config.Config, now time.Time) (checks []Check) {
	client := llm.New()
	inspect := func(tier string, m llm.Model) {
		shutdown, err := client.Inspect(ctx, m)
		check := outcome("model", tier+" is "+m.ID, err, "check models.base_url, and that the server is running")
		if err == nil && !shutdown.IsZero() {
			check = Check{"model", Warn, fmt.Sprintf("%s is %s, which shuts down on %s", tier, m.ID, shutdown.Format(time.DateOnly)), "give models." + tier + ".id a current model"}
			if shutdown.Before(now) {
				check.Status = Fail
			}
		}
		checks = append(checks, check)
	}
	for _, tier := range phase.Tiers() {
		inspect(string(tier), cfg.Model(tier))
	}
	if m, ok := cfg.Reviewer(); ok {
		inspect("reviewer", m)
	}
	return slices.Compact(checks)
}

func phases(ctx context.Context, cfg *config.Config) (checks []Check) {
	set, problems := phase.Lint(os.DirFS(cfg.NotesDir), cfg.CommandNames(), nil)
	for _, p := range problems {
		checks = append(checks, Check{"phases", Fail, p.File + ": " + p.Message, p.Fix})
	}
	if problems == nil {
		checks = append(checks, outcome("phases", fmt.Sprintf("%d phases and %d pipelines", len(set.Phases), len(set.Pipelines)), nil, ""))
	}
	sandbox := outcome("sandbox", "bubblewrap works", cfg.Jail().Check(ctx), "install bubblewrap")
	runs := slices.ContainsFunc(set.Names(), func(name string) bool {
		return set.Phases[name].Kind == phase.Code || set.Phases[name].HasGate(phase.CommandPasses)
	})
	if sandbox.Status == Fail && !runs {
		sandbox.Status, sandbox.Fix = Warn, "nothing, unless you add a phase that runs a command"
	}
	return append(checks, sandbox)
}
