package perform

import (
	"context"
	"fmt"
	"slices"

	"envoy/pkg/core/plan"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/ledger"
)

// review asks the second model, if there is one. If it gives no usable
// answer, the coverage check stands alone.
func (p *Performer) review(ctx context.Context, t *task.Task, e task.Review) (o task.Outcome, err error) {
	model, ok := p.Config.Reviewer()
	if !ok {
		return o, nil
	}
	rules, question := prompt.Reviewer(t.Guide.Requirements, e.Draft)
	request := llm.Request{Model: model, Schema: prompt.ReviewSchema(), Messages: []llm.Message{{System: true, Text: rules}, {Text: p.Fetcher.Redact(question)}}}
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
	request, err := p.Fetcher.Letter(ctx, t.Mails[0])
	if stops(ctx, err) {
		return o, err
	}
	documents := []task.SourceKind{task.AttachmentSource, task.NoteSource, task.URLSource, task.FileSource}
	texts := []string{""} // the owner's own words come first
	for _, passage := range message.Split(p.Fetcher.Redact(request.Text)) {
		if passage.Foreign {
			texts = append(texts, passage.Text)
		} else {
			texts[0] += passage.Text
		}
	}
	for _, m := range t.Material {
		if slices.Contains(documents, m.Kind) && m.Name != task.AllFiles {
			text, _ := p.Ledger.Blob(t.ID, m.Digest) // the next Think reads lost material again
			texts = append(texts, prompt.Undata(string(text)))
		}
	}
	return task.Outcome{Requirements: plan.Number(texts)}, nil
}
