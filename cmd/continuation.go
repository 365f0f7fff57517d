package cmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
)

func (a *App) resumeCommand() *cobra.Command {
	var opts run.Options
	c := &cobra.Command{
		Use:   "resume [TASK|FILE]",
		Short: "Continue every due continuation, or wake the one named",
		Long: "Continue every due continuation, or wake the one named. It takes no new mail, " +
			"and waking approves nothing.",
		Example: `  envoy resume
  envoy resume 3fa2c1d0           # wake a parked task now
  envoy resume continuation.eml   # take a task up from a file`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTasks(anyTask),
		RunE: a.configured(func(ctx context.Context, cfg *config.Config, args []string) error {
			return a.withRunner(ctx, cfg, opts, func(ctx context.Context, r *run.Runner) (run.Summary, error) {
				if len(args) == 0 {
					return r.Resume(ctx)
				}
				id, err := a.toResume(ctx, r, args[0])
				if err != nil {
					return run.Summary{}, err
				}
				return r.Wake(ctx, id)
			})
		}),
	}
	a.runFlags(c, &opts)
	return c
}

func (a *App) toResume(ctx context.Context, r *run.Runner, target string) (task.ID, error) {
	if !isFile(target) {
		if err := r.Recover(ctx); err != nil {
			return "", err
		}
		return findTask(r.Ledger, target)
	}
	sealed, err := a.readSealed(target)
	if err != nil {
		return "", err
	}
	t, err := r.Key.Open(sealed)
	if err != nil {
		return "", fault.Hinted(fmt.Errorf("%s: %w", target, err),
			"a continuation resumes only unchanged, and with the signing.key that made it")
	}
	live, err := r.Adopt(ctx, t)
	if !live && err == nil {
		err = fmt.Errorf("%s is spent: task %s has gone on since", target, t.ID)
	}
	return t.ID, err
}

// isFile tells a file's name from a task's, which is hexadecimal.
func isFile(target string) bool {
	_, err := os.Stat(target)
	return err == nil || strings.Trim(strings.ToLower(target), "0123456789abcdef") != ""
}

// readSealed reads a continuation from a saved mail or from its attachment.
func (a *App) readSealed(path string) (data []byte, err error) {
	if path == "-" {
		data, err = io.ReadAll(io.LimitReader(a.In, message.MaxSize+1))
	} else {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fault.Hinted(err, "name a saved continuation, or a task by the id that `envoy tasks list` shows")
	}
	if text := []byte(message.DecodeText(data, "")); bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return text, nil
	}
	m, err := message.Parse(data)
	if err == nil && run.Sealed(m) == nil {
		err = fmt.Errorf("%s is neither JSON nor a mail with a %s", path, task.ContinuationFile)
	}
	if err != nil {
		return nil, err
	}
	return run.Sealed(m), nil
}

func (a *App) inspectCommand() *cobra.Command {
	var folder string
	c := a.listing(&cobra.Command{
		Use:   "inspect-continuation [TASK|FILE|-]",
		Short: "Show a continuation, and whether its signature holds",
		Long: "Show a continuation (.eml or .json), and whether its signature holds; exit 1 if not.\n" +
			"A file needs no server. With no argument, list the tasks that have one.",
		Example: "  envoy inspect-continuation saved.eml\n  envoy inspect-continuation 3fa2c1d0 --json",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTasks(anyTask),
		RunE: func(c *cobra.Command, args []string) error {
			cfg, err := a.config()
			var sealed []byte
			switch {
			case len(args) == 1 && isFile(args[0]):
				sealed, err = a.readSealed(args[0])
			case err == nil && len(args) == 0:
				return a.listTasks(cfg, continued)
			case err == nil:
				sealed, err = run.FetchContinuation(c.Context(), cfg, folder, args[0])
			}
			if err != nil {
				return err
			}
			return a.inspect(cfg, sealed)
		},
	})
	c.Flags().StringVar(&folder, "folder", "INBOX", "the watched `folder`")
	return c
}

// continued finds the tasks that have a continuation.
func continued(l *ledger.Ledger) ([]ledger.Row, error) {
	rows, err := l.Recent(true, -1)
	return slices.DeleteFunc(rows, func(row ledger.Row) bool { return row.Sequence == 0 }), err
}

// inspect shows a continuation. Without a config there is no key to check it by.
func (a *App) inspect(cfg *config.Config, sealed []byte) error {
	var key task.Key
	zone, verdict := time.Local, "cannot be checked: there is no usable config or signing.key here"
	if cfg != nil {
		key, _ = run.LoadKey(cfg)
		zone = cfg.Zone
	}
	t, err := key.Open(sealed)
	switch {
	case err == nil:
		verdict = "holds"
	case !errors.Is(err, task.ErrForged):
		return err
	case key != nil:
		verdict = "DOES NOT HOLD: it was edited, forged, or signed with another key"
	}
	if a.json {
		type inspected struct {
			Authentic    bool      `json:"authentic"`
			Continuation task.Task `json:"continuation"`
		}
		_ = printJSON(a, inspected{err == nil, t})
	} else {
		a.printState(t, zone)
		a.field("Signature", verdict, either(err == nil, green, red))
	}
	if err != nil {
		return errCheck
	}
	return nil
}

func (a *App) printState(t task.Task, zone *time.Location) {
	var material, next []string
	for _, m := range t.Material {
		material = append(material, prompt.WithoutRefs(&t, m.String()))
	}
	for _, e := range t.Todo {
		next = append(next, task.KindOf(e).Words)
	}
	wait, waiting := t.Awaiting()
	for _, f := range [][2]string{
		{"Task", fmt.Sprintf("%s, sequence %d", brief(string(t.ID), 40), t.Sequence)},
		{"Request", brief(fmt.Sprintf("%q from %s (%s)", t.Request.Subject, t.Request.From, t.Role), 200)},
		{"Phase", brief(fmt.Sprintf("%s, idle %d, after %s", cmp.Or(t.Phase, "none yet"), t.Idle,
			task.Count(t.Iterations, "iteration")), 100)},
		{"Waits", either(waiting, prompt.Waiting(wait.For, wait.Until, zone), "")},
		{"Ending", ending(&t)},
		{"Working note", t.WorkingNote},
		{"Bundle", t.BundleKey},
		{"Material", brief(strings.Join(material, ", "), 400)},
		{"Failed fetches", brief(strings.Join(t.FailedFetches, ", "), 400)},
		{"Plan", strings.TrimSpace(t.Plan.Outline())},
		{"Next", strings.Join(slices.Compact(next), ", ")},
	} {
		a.field(f[0], f[1], plain)
	}
}

func ending(t *task.Task) string { return strings.TrimSuffix(string(t.Ending)+": "+t.Reason, ": ") }
