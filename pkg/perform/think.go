package perform

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/names"
)

// imageTokens is about what a page-sized image costs.
const imageTokens = 1500

// tokens estimates a text's tokens, on the high side for English.
func tokens(text string) int { return len(text)/3 + 1 }

func (p *Performer) think(ctx context.Context, t *task.Task) (o task.Outcome, err error) {
	current := p.Env.Phases.Phases[t.Phase]
	next := t.Clone()
	messages, err := p.assemble(&next, current)
	if errors.Is(err, ledger.ErrNotFound) || current.Kind != phase.Agent {
		return task.Outcome{Lost: true}, nil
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
	if errors.Is(err, ledger.ErrSpent) && t.Role == task.Guest && p.Now().Sub(t.Created) > 24*time.Hour {
		return task.Outcome{Unfunded: true}, nil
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
	messages := []llm.Message{{System: true, Text: p.Fetcher.Redact(prompt.Rules(actor, p.Env.Phases, memory))}}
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
	t.SawNotes()
	if t.BundleKey != "" {
		messages = append(messages, llm.Message{Text: p.Fetcher.Redact(p.bundle(t))})
	}
	for _, trusted := range append([]string{messages[0].Text, current.Instructions}, t.Said...) {
		see(&t.Context, trusted, inMaterial)
	}
	return append(messages, llm.Message{Text: p.Fetcher.Redact(prompt.Tail(actor, p.Env.Phases, p.Now()))}), nil
}

func (p *Performer) load(id task.ID, m task.Material) (message llm.Message, err error) {
	text, err := p.Ledger.Blob(id, m.Digest)
	message.Text = string(text)
	for _, name := range m.Images {
		data, err := p.Ledger.Blob(id, name)
		if err != nil {
			return message, err
		}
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
	see(&t.Context, text, inMaterial)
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
			room := p.Config.Limits.PromptTokens*3/2 - len(text)
			text += prompt.Data("bundle note "+key, cmp.Or(p.standing(t, key, room), "(no such note)")) + "\n"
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
		if key, err := names.Key(typed); err == nil {
			versions[key], _ = p.Notes.Version(key)
		}
	}
	return versions
}
