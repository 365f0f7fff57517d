package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/app/config"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// imageTokens is about what a page-sized image costs.
const imageTokens = 1500

// tokens estimates a text's tokens, on the high side for English.
func tokens(text string) int { return len(text)/3 + 1 }

// thinker writes a task's prompt and has the model answer it.
type thinker struct {
	config *config.Config
	now    func() time.Time
	redact func(string) string
	ledger *ledger.Ledger
	notes  *notes.Store
	caller *caller
	// toolMenu lists the tools that a task may call.
	toolMenu func(context.Context, policy.Actor) string
	// systems holds, by role and memory, a function that gives the system message.
	systems sync.Map
	// present looks up what a response is judged against.
	present func(task.Response) (task.Present, error)
}

func newThinker(kit *action.Kit) *thinker {
	return &thinker{
		config: kit.Config, now: kit.Now, redact: kit.Fetcher.Redact, ledger: kit.Ledger, notes: kit.Notes,
		caller:   &caller{config: kit.Config, now: kit.Now, ledger: kit.Ledger, budget: kit.Budget, model: kit.Model},
		toolMenu: kit.ToolMenu,
		present:  func(r task.Response) (task.Present, error) { return presentFor(kit, r) },
	}
}

func (th *thinker) think(ctx context.Context, step Step) (task.Outcome, error) {
	t, next := step.Task, step.Task.Clone()
	current := step.Env.Phases.Phases[t.Phase]
	messages, err := th.assemble(ctx, step.Env, &next, current)
	if errors.Is(err, ledger.ErrNotFound) || current.Kind != phase.Agent {
		return task.Outcome{Product: task.Thought{Lost: true}}, nil
	} else if err != nil {
		return task.Outcome{}, err
	}
	droppable := 0
	for _, m := range t.Material {
		if m.Source != task.TheRequest() {
			droppable += m.Tokens
		}
	}
	if excess := size(messages) - th.config.Limits.PromptTokens; excess > 0 && droppable > 0 {
		return task.Outcome{Product: task.Thought{Excess: excess}}, nil
	}
	// A broken note of permissions stops the task here, before a call is paid for.
	if _, err := th.present(task.Response{}); err != nil {
		return task.Outcome{}, err
	}
	tier, variant := cmp.Or(current.Model, th.config.Models.Default), variantFor(t, current)
	request := llm.Request{Model: th.config.Model(tier), Messages: messages, Schema: Schema(variant)}
	content, err := th.caller.call(ctx, step, &ledger.Call{Tier: string(tier), Schema: variant}, request)
	unusable, _ := errors.AsType[*llm.Unusable](err)
	waitsForBudget := t.Role != task.Rule && (t.Role != task.Guest || th.now().Sub(t.Created) <= 24*time.Hour)
	switch {
	case unusable != nil && unusable.TooLong:
		return task.Outcome{Product: task.Thought{Excess: droppable/2 + 1}}, err
	case errors.Is(err, ledger.ErrSpent) && !waitsForBudget:
		return task.Outcome{Product: task.Thought{Unfunded: true}}, nil
	case err != nil:
		return task.Outcome{}, err
	}
	response, err := llm.Decode[task.Response](request.Schema, content)
	if err != nil {
		return task.Outcome{}, err
	}
	present, err := th.present(response)
	return task.Outcome{Context: &next.Context, Product: task.Thought{Response: &response, Present: present}}, err
}

// reviewPlan has the second model, if there is one, compare a plan with its guide. With no
// usable answer, the plan is only checked for citing every requirement.
func (th *thinker) reviewPlan(ctx context.Context, step Step, e task.Review) (task.Outcome, error) {
	model, ok := th.config.Reviewer()
	if !ok {
		return task.Outcome{}, nil
	}
	guide := step.Task.Guide
	rules, question := prompt.Reviewer(guide.Requirements, e.Draft)
	request := llm.Request{
		Model: model, Schema: ReviewSchema(),
		Messages: []llm.Message{{System: true, Text: rules}, {Text: th.redact(question)}},
	}
	call := &ledger.Call{Tier: "reviewer", Schema: fmt.Sprint("review ", guide.Rounds)}
	content, err := th.caller.call(ctx, step, call, request)
	if err != nil {
		return task.Outcome{}, err
	}
	review, err := llm.Decode[plan.Review](request.Schema, content)
	if err != nil {
		return task.Outcome{}, err
	}
	return task.Outcome{Product: task.Reviewed{Review: &review}}, nil
}

func size(messages []llm.Message) (n int) {
	for _, m := range messages {
		n += tokens(m.Text) + imageTokens*len(m.Images)
	}
	return n
}

// assemble lays the prompt out from constant to changing, and records in t
// what the notes that load by themselves have shown it.
func (th *thinker) assemble(
	ctx context.Context, env engine.Env, t *task.Task, current phase.Phase,
) ([]llm.Message, error) {
	actor := env.Actor(t)
	t.AutoLoaded = nil
	memory := ""
	if policy.RightsOf(t.Role).ForOwner {
		memory = th.autoLoad(t, phase.MemoryKey, th.config.Limits.PromptTokens/2)
	}
	messages := []llm.Message{{System: true, Text: th.system(actor, env.Phases, memory)}}
	if menu := th.toolMenu(ctx, actor); menu != "" {
		menu = prompt.Data("the tools, as their servers describe them", menu)
		messages = append(messages, llm.Message{Text: th.redact(menu)})
	}
	for _, m := range t.Material {
		if m.Opening() && !current.Shows(phase.InputRequest) {
			continue
		}
		message, err := th.load(t.ID, m)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	t.SawNotes()
	if t.BundleKey != "" {
		messages = append(messages, llm.Message{Text: th.redact(th.bundle(t))})
	}
	for _, trusted := range append([]string{messages[0].Text, current.Instructions}, t.Said...) {
		policy.See(&t.Context, trusted)
	}
	return append(messages, llm.Message{Text: th.redact(prompt.Tail(actor, env.Phases, th.now()))}), nil
}

// system returns the system message, which is written once for all the tasks that share it.
func (th *thinker) system(actor policy.Actor, phases *phase.Set, memory string) string {
	role := actor.Task.Role
	write, _ := th.systems.LoadOrStore(string(role)+" "+memory, sync.OnceValue(func() string {
		return th.redact(prompt.System(actor, phases, action.Lines(th.config, role), memory))
	}))
	return write.(func() string)()
}

func (th *thinker) load(id task.ID, m task.Material) (message llm.Message, err error) {
	text, err := th.ledger.Blob(id, m.Digest)
	message.Text = string(text)
	for _, name := range m.Images {
		data, err := th.ledger.Blob(id, name)
		if err != nil {
			return message, err
		}
		message.Images = append(message.Images, llm.Image{Type: http.DetectContentType(data), Data: data})
	}
	return message, err
}

// autoLoad returns a note that loads by itself, if it exists and fits in maxBytes.
func (th *thinker) autoLoad(t *task.Task, key string, maxBytes int) string {
	note, err := th.notes.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil {
		return "(unreadable: " + err.Error() + ")"
	}
	text := note.Markdown()
	if len(text) > maxBytes {
		return "(too long to load by itself; read it with read_notes)"
	}
	t.AutoLoaded = append(t.AutoLoaded, note.Key)
	t.SawVersion(note.Key, note.Version)
	policy.See(&t.Context, text)
	return text
}

// bundle loads the bundle's note and every note that it links to, in up to
// half of the prompt.
func (th *thinker) bundle(t *task.Task) (text string) {
	keys := []string{t.BundleKey}
	if note, err := th.notes.Read(t.BundleKey); err == nil {
		keys = append(keys, note.Links()...)
	}
	for _, key := range keys {
		if !slices.Contains(t.AutoLoaded, key) {
			maxBytes := th.config.Limits.PromptTokens*3/2 - len(text)
			text += prompt.Data("bundle note "+key, cmp.Or(th.autoLoad(t, key, maxBytes), "(no such note)")) + "\n"
		}
	}
	return text
}
