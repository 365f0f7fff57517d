package run

import (
	"context"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

// decide gives an owner's reply to the question whose secret it has. A bare
// yes or no to a question that is closed starts nothing.
func (in *intake) decide(ctx context.Context, a *arrival, secret string) (taken bool, err error) {
	rows, err := in.ledger.OpenTasks()
	if err != nil {
		return false, err
	}
	text := message.Fresh(a.letter.Text)
	for _, row := range rows {
		if row.Question != "" && row.From == a.header.From.Addr && !a.header.Doubled && in.key.Secret(row.ID, row.Question) == secret {
			t, err := in.ledger.Task(row.ID)
			if err != nil {
				return false, err
			}
			return true, in.deliver(t, a, task.Reply{Kind: task.Decision, Mail: a.letter.MailRef, Text: in.fetcher.Redact(text), Attached: a.letter.Files != nil})
		}
	}
	if answer, more := policy.ReadReply(text); answer == policy.Correction || more {
		return false, nil
	}
	from := a.header.From.Addr
	if _, err := in.tasks.notify("closed "+from+" "+ledger.Day(in.now()), from, prompt.Closed()); err != nil {
		return true, err
	}
	return true, in.markAnswered(ctx, a)
}
