// Package action holds what a model can do through the response's field calls.
//
// An action is one Spec in one file, and one line in All. It never asks whether
// it may run: Describe says what it would do, and the policy and the engine
// refuse it, hold it for a yes or queue it. The question and the receipt come
// from the same description.
package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
)

// All lists every action but the tools of MCP servers, which are known only at run time.
func All() []Action {
	return []Action{
		markEmails(),
		undo(),
		activity(),
		query(),
		allow(),
		revoke(),
		addRule(),
		removeRule(),
		unsubscribe(),
		searchWeb(),
		findTools(),
		listEvents(),
		saveEvent(),
		cancelEvent(),
		answerInvitation(),
		moveBack(),
		restoreNote(),
		restoreEvent(),
	}
}

// Spec defines an action. Args is what the model gives, and Job is what is
// stored with the call. A Job's JSON is a stored format: add to it, and rename nothing.
type Spec[Args, Job any] struct {
	Name string
	// Help is the action's line in the prompt. An action with none is a step of
	// undo, and no model can call it.
	Help string
	// Offered says whether a task has the action. With none, every task that works for an owner has.
	Offered func(*config.Config, policy.Rights) bool

	// Prepare checks the arguments, and looks up all that the description and the
	// work will need. It changes nothing. Its error is shown to the model.
	Prepare func(context.Context, Env, Args) (Job, error)
	// Describe is pure.
	Describe func(Job) task.Need
	// Perform does the job. Unless Once is set, doing it twice must be safe.
	Perform func(context.Context, Env, Job) (Result, error)
	// Once marks an action that is not repeated after a death.
	Once bool

	// Expand takes the place of those three in an action that stands for other calls.
	Expand func(context.Context, Env, Args) ([]task.Call, error)
}

// Env is the circumstances of one call.
type Env struct {
	*Kit
	// Task is a copy. Refs that Perform adds to its context are kept.
	Task *task.Task
	// ID is the same each time that the call is tried, and Again says that a run
	// which died may have begun it. Prepare has neither.
	ID    string
	Again bool
	// Earlier holds, for Prepare, the calls that come before this one in the response.
	Earlier []task.Call
}

// Result is what came of a job.
type Result struct {
	// Text and Images are shown to the model, fenced and in pages.
	Text   string
	Images []llm.Image
	// Table, if set, is the result as CSV. write_files then saves it in place of Text.
	Table string
	// Computed says that the model chose what Text holds, so that an address or
	// a URL in it does not count as read.
	Computed bool

	// Did replaces the description's line in the receipt.
	Did string
	// Unchanged says that there was nothing to do. The receipt then has only Did.
	Unchanged bool
	// Mails are sent next, each once. They may go to owners, and to the description's To.
	Mails []task.Mail
	// Undo holds the calls that would take the job back. With an error, they say that a part of it was done.
	Undo []task.Call
}

// Action is a Spec of any types.
type Action interface {
	// ActionName is the name that the model calls it by.
	ActionName() string
	// Line is its line in the prompt, or "" if no model can call it.
	Line() string

	offered(*config.Config, policy.Rights) bool
	prepare(ctx context.Context, env Env, args string) ([]task.Call, error)
	perform(ctx context.Context, env Env, job json.RawMessage) (Result, error)
}

// ActionName implements Action.
func (s Spec[Args, Job]) ActionName() string { return s.Name }

// Line implements Action.
func (s Spec[Args, Job]) Line() string {
	if s.Help == "" {
		return ""
	}
	return fmt.Sprintf("%s %s: %s", s.Name, outline(schemaOf[Args]()), s.Help)
}

func (s Spec[Args, Job]) offered(cfg *config.Config, rights policy.Rights) bool {
	return s.Help != "" && rights.ForOwner && (s.Offered == nil || s.Offered(cfg, rights))
}

// ownRequests offers an action only to a task that an owner asked for.
func ownRequests(_ *config.Config, rights policy.Rights) bool { return rights.Steers }

// call returns a described call of the action.
func (s Spec[Args, Job]) call(job Job) task.Call {
	return task.Call{Action: s.Name, Job: task.JobOf(job), Need: s.Describe(job)}
}

func (s Spec[Args, Job]) prepare(ctx context.Context, env Env, typed string) ([]task.Call, error) {
	args, err := decodeArgs[Args](typed)
	if err != nil {
		return nil, err
	}
	if s.Expand != nil {
		return s.Expand(ctx, env, args)
	}
	job, err := s.Prepare(ctx, env, args)
	if err != nil {
		return nil, err
	}
	return []task.Call{s.call(job)}, nil
}

func (s Spec[Args, Job]) perform(ctx context.Context, env Env, stored json.RawMessage) (Result, error) {
	var job Job
	if err := json.Unmarshal(stored, &job); err != nil {
		return Result{}, fmt.Errorf("read the stored call of %s: %w", s.Name, err)
	}
	if s.Once {
		if err := env.beginOnce(); err != nil {
			return Result{}, err
		}
	}
	return s.Perform(ctx, env, job)
}

// offeredTo lists the actions that a task of the role has.
func offeredTo(cfg *config.Config, role task.Role) []Action {
	return slices.DeleteFunc(All(), func(a Action) bool { return !a.offered(cfg, policy.RightsOf(role)) })
}

// Lines returns the prompt's line for each action that a task of the role has.
func Lines(cfg *config.Config, role task.Role) (lines []string) {
	for _, a := range offeredTo(cfg, role) {
		lines = append(lines, a.Line())
	}
	return lines
}

// Prepare checks what the model asks for, and returns it as described calls.
func Prepare(ctx context.Context, env Env, request task.CallRequest) ([]task.Call, error) {
	name := strings.TrimSpace(request.Action)
	if isTool(name) && policy.RightsOf(env.Task.Role).ForOwner {
		return prepareTool(ctx, env, name, request.Args)
	}
	var names []string
	for _, a := range offeredTo(env.Config, env.Task.Role) {
		if a.ActionName() == name {
			return a.prepare(ctx, env, request.Args)
		}
		names = append(names, a.ActionName())
	}
	return nil, fmt.Errorf("this task has no such action; it has %s", strings.Join(names, ", "))
}

// Perform carries out a call that the engine has queued.
func Perform(ctx context.Context, env Env, call task.Call) (Result, error) {
	if isTool(call.Action) {
		return tool(call.Action).perform(ctx, env, call.Job)
	}
	for _, a := range All() {
		if a.ActionName() == call.Action {
			return a.perform(ctx, env, call.Job)
		}
	}
	return Result{}, fmt.Errorf("this Envoy has no action %s", call.Action)
}
