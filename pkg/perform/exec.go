package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
	"envoy/pkg/store/workspace"
)

func (p *Performer) exec(ctx context.Context, t *task.Task, e task.Exec) (o task.Outcome, err error) {
	o.Output, err = p.run(ctx, t, e.Command, e.Timeout, e.ReadOnly)
	o.Output, o.Context = p.Fetcher.Redact(o.Output), new(t.Context.Clone())
	see(o.Context, o.Output, inMaterial)
	return o, err
}

// run returns a command's output, and an error unless it exited 0.
func (p *Performer) run(ctx context.Context, t *task.Task, c phase.Command, timeout time.Duration, readOnly bool) (string, error) {
	space := p.Fetcher.Workspace(t)
	switch c.Builtin {
	case "":
	case phase.Noop:
		return "", nil
	case phase.GitStatus:
		return space.Status(ctx)
	case phase.GitCommit:
		return space.Commit(ctx, commitMessage(t, c), t.Request.From)
	default:
		return "", fmt.Errorf("there is no builtin %q", c.Builtin)
	}
	command := workspace.Command{Argv: c.Argv, Timeout: timeout, ReadOnly: readOnly, Unsandboxed: c.Sandbox != nil && !*c.Sandbox}
	if c.Ref != "" {
		defined := p.Config.Commands[c.Ref]
		command.Argv, command.Unsandboxed = defined.Argv, command.Unsandboxed || defined.Unsandboxed
	}
	if len(command.Argv) == 0 {
		return "", fmt.Errorf("the config's [commands] has no %q", c.Ref)
	}
	result, err := p.Config.Jail().Run(ctx, space, command)
	if result.TimedOut {
		err = errors.New("it was stopped at its timeout")
	} else if err == nil && result.Exit != 0 {
		err = fmt.Errorf("exit %d", result.Exit)
	}
	return result.Output, err
}

func commitMessage(t *task.Task, c phase.Command) string {
	source, field := c.MessageSource()
	var envelope task.Envelope
	if t.Pipeline != nil {
		envelope = t.Pipeline.Envelopes[source]
	}
	if field == "summary" {
		envelope.CommitMessage = ""
	}
	return cmp.Or(strings.TrimSpace(envelope.CommitMessage), strings.TrimSpace(envelope.Summary), t.Request.Subject, "Changes by Envoy")
}
