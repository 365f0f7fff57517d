package perform

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
)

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
	if err := p.markCache(t, c); err != nil {
		return "", err
	}
	for _, i := range c.Marks {
		r.Messages[i].Cache = true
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

// markCache picks c's breakpoints. A write costs extra, so there is one only
// where a hit is likely: after the rules when other tasks are queued, and
// after the material when a task is staying with one model and schema in a
// phase that does not expect to finish. Earlier marks stay, to be hit.
func (p *Performer) markCache(t *task.Task, c *ledger.Call) error {
	if t.Iterations == 0 {
		if p.Backlog {
			c.Marks = []int{0}
		}
		return nil
	}
	calls, err := p.Ledger.Calls(t.ID)
	if err != nil || len(calls) == 0 {
		return err
	}
	last := calls[len(calls)-1]
	if last.Tier != c.Tier || last.Schema != c.Schema || c.At.Sub(last.At) >= 30*time.Minute {
		return nil
	}
	changed := func(i int) bool { return i >= len(c.Prompt) || !slices.Equal(last.Prompt[:i+1], c.Prompt[:i+1]) }
	c.Marks = slices.DeleteFunc(last.Marks, changed)
	if next := p.Env.Phases.Next(t.Phase); len(next) == 0 || next[0] != phase.Complete {
		c.Marks = slices.Compact(append(c.Marks, len(c.Prompt)-2))
	}
	return nil
}
