package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"envoy/pkg/fault"
	"envoy/pkg/ledger"
	"envoy/pkg/llm"
	"envoy/pkg/notes"
	"envoy/pkg/phase"
	"envoy/pkg/plan"
	"envoy/pkg/prompt"
	"envoy/pkg/task"
)

// imageTokens is about what a page-sized image costs.
const imageTokens = 1500

// tokens estimates a text's tokens, on the high side for English.
func tokens(text string) int { return len(text)/3 + 1 }

func (p *Performer) think(ctx context.Context, t *task.Task) (o task.Outcome, err error) {
	current := p.Env.Phases.Phases[t.Phase]
	next := t.Clone()
	messages, err := p.assemble(&next, current)
	if o.Lost = errors.Is(err, ledger.ErrNotFound) || current.Kind != phase.Agent; o.Lost {
		return o, nil
	} else if err != nil {
		return o, err
	}
	droppable := 0
	for _, m := range t.Material {
		if m.Source != task.TheRequest() {
			droppable += m.Tokens
		}
	}
	if excess := size(messages) - p.Config.Limits.PromptTokens; excess > 0 && droppable > 0 {
		return task.Outcome{Excess: excess}, nil
	}
	tier, variant := cmp.Or(current.Model, p.Config.Models.Default), prompt.Variant(t, current)
	call := &ledger.Call{Tier: string(tier), Schema: variant}
	content, err := p.call(ctx, t, call, llm.Request{Model: p.Config.Model(tier), Messages: messages, Schema: prompt.Schema(variant)})
	if unusable, ok := errors.AsType[*llm.Unusable](err); ok && unusable.TooLong {
		o.Excess = droppable/2 + 1
	}
	if o.Unfunded = errors.Is(err, ledger.ErrSpent) && t.Role == task.Guest && p.Now().Sub(t.Created) > 24*time.Hour; o.Unfunded {
		return o, nil
	} else if err != nil {
		return o, err
	}
	response, err := llm.Decode[task.Response](prompt.Schema(variant), content)
	if err != nil {
		return o, err
	}
	return task.Outcome{Response: &response, Context: &next.Context, Versions: p.versions(response)}, nil
}

func size(messages []llm.Message) (n int) {
	for _, m := range messages {
		n += tokens(m.Text) + imageTokens*len(m.Images)
	}
	return n
}

// assemble lays the prompt out from constant to changing, and records in t
// what the notes that load by themselves have shown it.
func (p *Performer) assemble(t *task.Task, current phase.Phase) ([]llm.Message, error) {
	actor := p.Env.Actor(t)
	t.Standing = nil
	memory := ""
	if t.Role == task.Owner {
		memory = p.standing(t, phase.MemoryKey, p.Config.Limits.PromptTokens/2)
	}
	messages := []llm.Message{{System: true, Text: p.Redact(prompt.Rules(actor, p.Env.Phases, memory))}}
	for _, m := range t.Material {
		if m.Opening() && !current.Shows(phase.InputRequest) {
			continue
		}
		message, err := p.load(t.ID, m)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	if t.BundleKey != "" {
		messages = append(messages, llm.Message{Text: p.Redact(p.bundle(t))})
	}
	for _, trusted := range append([]string{messages[0].Text, current.Instructions}, t.Said...) {
		see(&t.Context, trusted, func(string) task.Sight { return task.InMaterial })
	}
	return append(messages, llm.Message{Text: p.Redact(prompt.Tail(actor, p.Env.Phases, p.Now()))}), nil
}

func (p *Performer) load(id task.ID, m task.Material) (message llm.Message, err error) {
	text, err := p.Ledger.Blob(id, m.Digest)
	message.Text = string(text)
	for _, name := range m.Images {
		if err != nil {
			break
		}
		var data []byte
		data, err = p.Ledger.Blob(id, name)
		message.Images = append(message.Images, llm.Image{Type: http.DetectContentType(data), Data: data})
	}
	return message, err
}

// standing returns a note that loads by itself, if it exists and fits in room bytes.
func (p *Performer) standing(t *task.Task, key string, room int) string {
	note, err := p.Notes.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil {
		return "(unreadable: " + err.Error() + ")"
	}
	text := note.Markdown()
	if len(text) > room {
		return "(too long to load by itself; read it with read_notes)"
	}
	t.Standing = append(t.Standing, note.Key)
	t.SawVersion(note.Key, note.Version)
	see(&t.Context, text, func(string) task.Sight { return task.InMaterial })
	return text
}

// bundle loads the bundle's note and every note that it links to, in up to
// half of the prompt.
func (p *Performer) bundle(t *task.Task) (text string) {
	keys := []string{t.BundleKey}
	if note, err := p.Notes.Read(t.BundleKey); err == nil {
		keys = append(keys, note.Links()...)
	}
	for _, key := range keys {
		if !slices.Contains(t.Standing, key) {
			text += prompt.Data("bundle note "+key, cmp.Or(p.standing(t, key, p.Config.Limits.PromptTokens*3/2-len(text)), "(no such note)")) + "\n"
		}
	}
	return text
}

// versions looks up the notes that a response would change. One that cannot
// be looked up fails when it is written.
func (p *Performer) versions(r task.Response) map[string]string {
	keys, versions := slices.Clone(r.DeleteNotes), map[string]string{}
	for _, w := range r.WriteNotes {
		keys = append(keys, w.Key)
	}
	for _, typed := range keys {
		if key, err := notes.CleanKey(typed); err == nil {
			versions[key], _ = p.Notes.Version(key)
		}
	}
	return versions
}

// call makes one model call within the budget, and records it.
func (p *Performer) call(ctx context.Context, t *task.Task, c *ledger.Call, r llm.Request) (content string, err error) {
	endpoint := r.Model.BaseURL + " " + r.Model.ID
	if err, down := p.down.Load(endpoint); down {
		return "", err.(error)
	}
	r.MaxOutput = p.Config.Limits.OutputTokens
	c.Task, c.Guest, c.At, c.Model, c.Cost = t.ID, t.Role != task.Owner, p.Now(), r.Model.ID, r.WorstCost()
	c.Iteration, c.Visit, c.Phase, c.Idle = t.Iterations+1, t.Visit(), t.Phase, t.Idle
	for _, m := range r.Messages {
		c.Prompt = append(c.Prompt, task.Digest(m.Text))
	}
	if err := p.markCache(t, c, r.Messages); err != nil {
		return "", err
	}
	if err := p.Budget.Reserve(c); err != nil {
		return "", err
	}
	began := time.Now()
	reply, err := p.model.Complete(ctx, r)
	c.Usage, c.Response, c.Took = reply.Usage, reply.Content, time.Since(began)
	cost := r.Model.Prices.Cost(reply.Usage)
	if err != nil && reply.Usage == (llm.Usage{}) && !llm.Unbilled(err) {
		cost = c.Cost
	}
	if fault.ClassOf(err) != fault.Unclassed {
		p.down.Store(endpoint, err)
	}
	return reply.Content, cmp.Or(p.Budget.Settle(c, cost), p.keepPrompt(t, c, r.Messages), err)
}

// keepPrompt stores the messages that the ledger does not hold as material.
func (p *Performer) keepPrompt(t *task.Task, c *ledger.Call, messages []llm.Message) (err error) {
	for i, digest := range c.Prompt {
		if !slices.ContainsFunc(t.Material, func(held task.Material) bool { return held.Digest == digest }) {
			err = errors.Join(err, p.Ledger.PutBlob(t.ID, digest, []byte(messages[i].Text), false))
		}
	}
	return err
}

// markCache sets cache breakpoints. A write costs extra, so there is one only
// where a hit is likely: after the rules when other tasks are queued, and
// after the material when a task is staying with one model and schema in a
// phase that does not expect to finish. Earlier marks stay, to be hit.
func (p *Performer) markCache(t *task.Task, c *ledger.Call, messages []llm.Message) error {
	if p.Backlog && t.Iterations == 0 {
		c.Marks = []int{0}
	}
	if t.Iterations > 0 {
		calls, err := p.Ledger.Calls(t.ID)
		if err != nil {
			return err
		}
		if n := len(calls) - 1; n >= 0 && calls[n].Tier == c.Tier && calls[n].Schema == c.Schema && c.At.Sub(calls[n].At) < 30*time.Minute {
			c.Marks = slices.DeleteFunc(calls[n].Marks, func(i int) bool { return i >= len(c.Prompt) || !slices.Equal(calls[n].Prompt[:i+1], c.Prompt[:i+1]) })
			if next := p.Env.Phases.Next(t.Phase); len(next) == 0 || next[0] != phase.Complete {
				c.Marks = slices.Compact(append(c.Marks, len(messages)-2))
			}
		}
	}
	for _, i := range c.Marks {
		messages[i].Cache = true
	}
	return nil
}

// review asks the second model, if there is one. If it gives no usable
// answer, the coverage check stands alone.
func (p *Performer) review(ctx context.Context, t *task.Task, e task.Review) (o task.Outcome, err error) {
	model, ok := p.Config.Reviewer()
	if !ok {
		return o, nil
	}
	rules, question := prompt.Reviewer(t.Guide.Requirements, e.Draft)
	request := llm.Request{Model: model, Schema: prompt.ReviewSchema(), Messages: []llm.Message{{System: true, Text: rules}, {Text: p.Redact(question)}}}
	content, err := p.call(ctx, t, &ledger.Call{Tier: "reviewer", Schema: fmt.Sprint("review ", t.Guide.Rounds)}, request)
	if err != nil {
		return o, err
	}
	review, err := llm.Decode[plan.Review](request.Schema, content)
	if err == nil {
		o.Review = &review
	}
	return o, err
}

// number finds the guide in the request and in the documents that the task has read.
func (p *Performer) number(ctx context.Context, t *task.Task) (o task.Outcome, err error) {
	request, err := p.letter(ctx, t.Mails[0])
	if stops(ctx, err) {
		return o, err
	}
	texts := []string{p.Redact(request.Text)}
	for _, m := range t.Material {
		if slices.Contains([]task.SourceKind{task.AttachmentSource, task.NoteSource, task.URLSource, task.FileSource}, m.Kind) && m.Name != task.AllFiles {
			text, _ := p.Ledger.Blob(t.ID, m.Digest) // the next Think reads lost material again
			texts = append(texts, prompt.Undata(string(text)))
		}
	}
	return task.Outcome{Requirements: plan.Number(texts)}, nil
}
