package perform

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
)

// caller makes model calls within the budget, and records them.
type caller struct {
	config *config.Config
	now    func() time.Time
	ledger *ledger.Ledger
	budget *ledger.Budget
	model  *llm.Client
	// down holds the error of each model that the run has given up on.
	down sync.Map
}

func (cl *caller) call(ctx context.Context, step Step, c *ledger.Call, r llm.Request) (content string, err error) {
	t := step.Task
	endpoint := r.Model.BaseURL + " " + r.Model.ID
	if err, down := cl.down.Load(endpoint); down {
		return "", err.(error)
	}
	r.MaxOutput = cl.config.Limits.OutputTokens
	c.Task, c.Guest = t.ID, !policy.RightsOf(t.Role).Steers
	c.At, c.Model, c.Cost = cl.now(), r.Model.ID, r.WorstCost()
	c.Iteration, c.Visit, c.Phase, c.Idle = t.Iterations+1, t.Visit(), t.Phase, t.Idle
	for _, m := range r.Messages {
		c.Prompt = append(c.Prompt, task.Digest(m.Text))
	}
	if err := cl.markCache(step, c); err != nil {
		return "", err
	}
	for _, i := range c.Marks {
		r.Messages[i].Cache = true
	}
	if err := cl.budget.Reserve(c); err != nil {
		return "", err
	}
	began := time.Now()
	reply, err := cl.model.Complete(ctx, r)
	c.Usage, c.Response, c.Took = reply.Usage, reply.Content, time.Since(began)
	cost := r.Model.Prices.Cost(reply.Usage)
	if err != nil && reply.Usage == (llm.Usage{}) && !llm.Unbilled(err) {
		cost = c.Cost
	}
	if fault.ClassOf(err) != fault.Unclassed {
		cl.down.Store(endpoint, err)
	}
	return reply.Content, cmp.Or(cl.budget.Settle(c, cost), cl.keepPrompt(t, c, r.Messages), err)
}

// keepPrompt stores the messages that the ledger does not hold as material.
func (cl *caller) keepPrompt(t *task.Task, c *ledger.Call, messages []llm.Message) (err error) {
	for i, digest := range c.Prompt {
		if !slices.ContainsFunc(t.Material, func(held task.Material) bool { return held.Digest == digest }) {
			err = errors.Join(err, cl.ledger.PutBlob(t.ID, digest, []byte(messages[i].Text), false))
		}
	}
	return err
}

// markCache picks the messages up to which the provider is to cache the prompt. Caching
// costs extra, so it is asked for only where a hit is likely: after the system message
// when other tasks are queued, and after the material from a task's third call on, if its
// model and schema stay the same. Earlier marks stay while the prompt before them does.
func (cl *caller) markCache(step Step, c *ledger.Call) error {
	t := step.Task
	if t.Iterations == 0 {
		if step.Backlog {
			c.Marks = []int{0}
		}
		return nil
	}
	calls, err := cl.ledger.Calls(t.ID)
	calls = slices.DeleteFunc(calls, func(earlier ledger.Call) bool { return earlier.Prompt == nil }) // web searches
	if err != nil || len(calls) == 0 {
		return err
	}
	last := calls[len(calls)-1]
	if last.Tier != c.Tier || last.Schema != c.Schema || c.At.Sub(last.At) >= 30*time.Minute {
		return nil
	}
	changed := func(i int) bool { return i >= len(c.Prompt) || !slices.Equal(last.Prompt[:i+1], c.Prompt[:i+1]) }
	c.Marks = slices.DeleteFunc(last.Marks, changed)
	if t.Iterations >= 2 {
		c.Marks = slices.Compact(append(c.Marks, len(c.Prompt)-2))
	}
	return nil
}
