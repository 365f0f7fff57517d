package engine

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"envoy/pkg/core/plan"
	"envoy/pkg/core/task"
)

// learn leaves an ordinary note for later tasks to find: a playbook after a
// failed close, and a replayable plan after a verified guided task.
func (s *step) learn() {
	closing := s.task.Closing
	if closing == nil || closing.Success && (s.task.Guide == nil || !s.task.Guide.Demanding()) {
		return
	}
	note := task.NoteWrite{Key: "plans/", Title: "A plan that worked: ", Markdown: s.task.Plan.Outline()}
	if !closing.Success {
		note.Key, note.Title = "playbooks/", "What went wrong: "
		note.Markdown += "\nWhat was not done:\n\n" + s.shortfall()
	}
	note.Key += slug(s.task.Request.Subject) + "-" + s.newID()[:6]
	note.Title += s.task.Request.Subject
	s.then(task.WriteNote{NoteWrite: note, ID: s.newID(), ByCode: true})
}

func (s *step) shortfall() string {
	var text strings.Builder
	for _, claim := range s.task.Closing.Deliverables {
		if claim.Status != plan.Done {
			fmt.Fprintf(&text, "- %s: %s. %s\n", claim.ID, claim.Status, claim.Reason)
		}
	}
	for _, f := range s.task.Facts {
		if f.Result == task.Failed || f.Result == task.Refused {
			fmt.Fprintf(&text, "- %s\n", strings.Join(strings.Fields(f.String()), " "))
		}
	}
	return text.String()
}

func slug(subject string) string {
	words := strings.FieldsFunc(strings.ToLower(subject), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return fmt.Sprintf("%.40s", cmp.Or(strings.Join(words, "-"), "task"))
}
