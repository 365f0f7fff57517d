package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/perform"
	"envoy/pkg/service/llm"
)

// The test request has one word in each of its two messages, so an answer with both shows that both arrived.
const firstWord, secondWord = "marigold", "lighthouse"

// models checks each model once, under the first tier that has it.
func (e *exam) models(ctx context.Context) (checks []Check) {
	phases, err := e.cfg.Phases()
	if err != nil {
		return []Check{warning("model", "no model was called, since the prompt cannot be made", "mend the phases")}
	}
	var seen []string
	add := func(tier string, m llm.Model) {
		if where := m.BaseURL + " " + m.ID + " " + m.Effort; !slices.Contains(seen, where) {
			seen = append(seen, where)
			request := e.testRequest(phases, m)
			checks = append(checks, e.call(ctx, tier, request))
			checks = append(checks, e.budget(request)...)
			checks = append(checks, e.modelWarnings(ctx, tier, m)...)
		}
	}
	for _, tier := range phase.Tiers() {
		add(string(tier), e.cfg.Model(tier))
	}
	if m, ok := e.cfg.Reviewer(); ok {
		add("reviewer", m)
	}
	return slices.Compact(checks)
}

// testRequest is the first call of an owner's task. It holds no mail, and none of the owner's memory.
func (e *exam) testRequest(phases *phase.Set, m llm.Model) llm.Request {
	t := &task.Task{Role: task.Owner}
	t.Phase = phase.Triage
	actor := engine.Env{Rules: e.cfg.Rules(), Phases: phases}.Actor(t)
	system := prompt.System(actor, phases, action.Lines(e.cfg, t.Role), "The first test word is "+firstWord+".")
	return llm.Request{
		Model: m, Schema: perform.Schema("base"), MaxOutput: e.cfg.Limits.OutputTokens,
		Messages: []llm.Message{
			{System: true, Text: system},
			{Text: "The owner writes: The second test word is " + secondWord + ". Reply with both test words."},
			{Text: prompt.Tail(actor, phases, e.Now)},
		},
	}
}

// call makes a real call. Nothing that the answer asks for is done.
func (e *exam) call(ctx context.Context, tier string, r llm.Request) Check {
	name, began := tier+" is "+r.Model.ID, time.Now()
	reply, err := llm.New().Complete(ctx, r)
	fix := "check models.base_url, and that the server is running"
	if unusable, ok := errors.AsType[*llm.Unusable](err); ok && unusable.TooLong {
		fix = "give the model a context of limits.prompt_tokens plus limits.output_tokens"
	} else if ok {
		fix = "try another model, or raise limits.output_tokens"
	} else if err == nil {
		_, err = llm.Decode[task.Response](r.Schema, reply.Content)
		fix = "use a model and a server that have structured outputs"
	}
	if err != nil {
		return outcome("model", "", fmt.Errorf("%s: %w", name, err), fix)
	}
	detail := fmt.Sprintf("%s; a test call of %d tokens took %.1f s and cost $%.4f", name,
		reply.Usage.Input+reply.Usage.Output, time.Since(began).Seconds(), r.Model.Prices.Cost(reply.Usage))
	answer := strings.ToLower(reply.Content)
	if !strings.Contains(answer, firstWord) || !strings.Contains(answer, secondWord) {
		return warning("model", detail+", but the answer lacks words that the prompt asked for",
			"give the model a larger context, so that the whole prompt reaches it, or try a stronger model")
	}
	return outcome("model", detail, nil, "")
}

// budget fails if the whole day's budget is too small for even this short request to be reserved.
func (e *exam) budget(r llm.Request) []Check {
	worst, daily := r.WorstCost(), e.cfg.Limits.DailyUSD
	if worst <= daily {
		return nil
	}
	const detail = "one call to %s can cost $%.2f and limits.daily_usd is $%.2f, so no task can call it"
	return []Check{{
		Name: "budget", Status: Fail, Detail: fmt.Sprintf(detail, r.Model.ID, worst, daily),
		Fix: "raise limits.daily_usd, or lower limits.output_tokens",
	}}
}

// modelWarnings warns of a model that is being retired or has no price.
func (e *exam) modelWarnings(ctx context.Context, tier string, m llm.Model) (checks []Check) {
	if day := llm.New().Shutdown(ctx, m); !day.IsZero() {
		detail := m.ID + " shuts down on " + day.Format(time.DateOnly)
		checks = append(checks, warning("model", detail, "give models."+tier+".id a current model"))
	}
	if !m.Priced {
		detail := fmt.Sprintf("%s has no known price, so a million tokens count as $%g in and $%g out",
			m.ID, m.Prices.Input, m.Prices.Output)
		checks = append(checks, warning("model", detail, "set models."+tier+".prices"))
	}
	return checks
}
