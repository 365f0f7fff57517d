package perform

import (
	"context"
	"slices"

	"envoy/pkg/core/plan"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// numberGuide finds the guide in the request and in the documents that the task has read.
func (r *reader) numberGuide(ctx context.Context, t *task.Task) (o task.Outcome, err error) {
	request, err := r.fetcher.Letter(ctx, t.Mails[0])
	if stops(ctx, err) {
		return o, err
	}
	documents := []task.SourceKind{task.AttachmentSource, task.NoteSource, task.URLSource, task.FileSource}
	texts := []string{""} // the owner's own words come first
	for _, passage := range message.Split(r.fetcher.Redact(request.Text)) {
		if passage.Foreign {
			texts = append(texts, passage.Text)
		} else {
			texts[0] += passage.Text
		}
	}
	for _, m := range t.Material {
		if slices.Contains(documents, m.Kind) && m.Name != task.AllFiles {
			text, _ := r.ledger.Blob(t.ID, m.Digest) // the next Think reads lost material again
			texts = append(texts, prompt.Unfenced(string(text)))
		}
	}
	return task.Outcome{Product: task.Requirements(plan.Number(texts))}, nil
}
