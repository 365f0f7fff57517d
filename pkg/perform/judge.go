package perform

import (
	"context"
	"sync"

	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
)

const judgeTier = "nano"

// judgement is the model's answer about one mail.
type judgement struct {
	Fitting []int `json:"fitting"`
}

var judgementSchema = sync.OnceValue(func() *llm.Schema { return llm.NewSchema[judgement]("EnvoyJudgement") })

// Judge asks the nano tier, in one call, which of the descriptions fit a mail.
// It returns their numbers, which count from 1. The guests' share pays.
func (p *Performer) Judge(ctx context.Context, letter task.Letter, descriptions []string) ([]int, error) {
	th := p.thinker
	instructions, mail := prompt.Judge(descriptions, letter, th.config.Zone)
	request := llm.Request{
		Model: th.config.Model(judgeTier), Schema: judgementSchema(),
		Messages: []llm.Message{{System: true, Text: instructions}, {Text: th.redact(mail)}},
	}
	payer := Step{Task: &task.Task{ID: task.ID(task.Digest("judge", letter.Letter)), Role: task.Rule}}
	content, err := th.caller.call(ctx, payer, &ledger.Call{Tier: judgeTier, Schema: "judgement"}, request)
	if err != nil {
		return nil, err
	}
	answer, err := llm.Decode[judgement](request.Schema, content)
	return answer.Fitting, err
}
