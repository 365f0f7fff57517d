package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"envoy/pkg/app/config"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/workspace"
)

// commands runs a pipeline's commands and gates in a task's workspace.
type commands struct {
	config  *config.Config
	fetcher *fetch.Fetcher
}

func (cs *commands) clone(ctx context.Context, t *task.Task, e task.Clone) error {
	return cs.fetcher.Workspace(t).Clone(ctx, cs.config.Repo(e.Repo))
}

func (cs *commands) exec(ctx context.Context, t *task.Task, e task.Exec) (task.Outcome, error) {
	output, err := cs.run(ctx, t, e)
	output = cs.fetcher.Redact(output)
	o := task.Outcome{Context: new(t.Context.Clone()), Product: task.Printed(output)}
	policy.See(o.Context, output)
	return o, err
}

// run returns a command's output, and an error unless it exited 0.
func (cs *commands) run(ctx context.Context, t *task.Task, e task.Exec) (string, error) {
	c, space := e.Command, cs.fetcher.Workspace(t)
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
	command := workspace.Command{
		Argv: c.Argv, Timeout: e.Timeout, ReadOnly: e.ReadOnly, Unsandboxed: c.Sandbox != nil && !*c.Sandbox,
	}
	if c.Ref != "" {
		defined := cs.config.Commands[c.Ref]
		command.Argv, command.Unsandboxed = defined.Argv, command.Unsandboxed || defined.Unsandboxed
	}
	if len(command.Argv) == 0 {
		return "", fmt.Errorf("the config's [commands] has no %q", c.Ref)
	}
	result, err := cs.config.Jail().Run(ctx, space, command)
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
	return cmp.Or(strings.TrimSpace(envelope.CommitMessage), strings.TrimSpace(envelope.Summary),
		t.Request.Subject, "Changes by Envoy")
}
