package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"envoy/pkg/core/task"
)

// doneLines is how many earlier changes a prompt recalls.
const doneLines = 40

// progress says what has been done, what is queued, and what came of the
// last response. It leaves out the reads that worked, since the prompt holds their text.
func progress(t *task.Task) string {
	results := t.Results()
	done := slices.DeleteFunc(slices.Clone(t.Facts[:len(t.Facts)-len(results)]), func(f task.Fact) bool {
		return !f.Changed() && f.Act != task.ActWake
	})
	results = slices.DeleteFunc(slices.Clone(results), func(f task.Fact) bool {
		return f.Result == task.Done && (f.Act == task.ActRead || f.Act == task.ActGate)
	})
	moves := mapped(t.Moves, func(m task.Move) string { return "- " + m.Ref + " to " + inert(line(m.Folder, 80)) })
	failed := mapped(t.FailedFetches, func(source string) string { return "- " + inert(line(source, 200)) })
	return paragraphs(
		titled("Done earlier:", mapped(done[max(0, len(done)-doneLines):], result)),
		titled("Moves queued for the end:", moves),
		titled("Fetches that failed:", failed),
		titled("Searches that had no hit:", droppedSearches(t)),
		titled("Latest results:", mapped(results, result)),
		advise(t, results),
	)
}

// droppedSearches names the latest fruitless searches that the prompt no longer holds.
func droppedSearches(t *task.Task) (lines []string) {
	for i, search := range t.Searches {
		source := task.Source{Kind: task.MailSearch, Name: fmt.Sprint("s", i+1)}
		held := slices.ContainsFunc(t.Material, func(m task.Material) bool { return m.Source == source })
		if search.Fruitless() && !held {
			lines = append(lines, "- "+source.Name+": "+inert(line(search.Query.String(), 200)))
		}
	}
	return lines[max(0, len(lines)-doneLines):]
}

// result shows a fact. It fences whatever may hold a file's name, a subject or a server's words.
func result(f task.Fact) string {
	foreign := []task.Act{
		task.ActGate, task.ActRead, task.ActAttach, task.ActSend, task.ActMove, task.ActDeleteMail, task.ActAction,
	}
	detail := cmp.Or(f.Words, f.Detail)
	if f.Result == task.Failed {
		detail = f.Detail
	}
	writtenByCode := f.Words == "" && f.Act != task.ActAction && (f.Result == task.Refused || f.Result == task.Skipped)
	if detail == "" || writtenByCode || !slices.Contains(foreign, f.Act) {
		return "- " + inert(line(f.String(), 1000))
	}
	f.Detail, f.Words = "", ""
	return "- " + inert(line(f.String(), 1000)) + ":\n" + Data("detail", detail)
}

func advise(t *task.Task, results []task.Fact) (advice string) {
	for _, f := range results {
		switch {
		case f.Result == task.Done || f.Result == task.Skipped,
			f.Act == task.ActRead || f.Act == task.ActCall || f.Act == task.ActApprove:
			continue
		case f.Result == task.Refused && f.Act != task.ActClose:
			advice = "Because of the refusal, none of that response's writes or mails happened. " +
				"Send again what you still want."
		default:
			advice = "What came after the failure in that response was not carried out, and its status was not taken."
		}
		if t.Plan.Open() && t.Pipeline == nil && repeated(t.Facts, f) {
			return advice + " The same failure has now come twice: revise the plan to go around it."
		}
	}
	return advice
}

// repeated reports whether f is not the first failure of its action, target
// and class. Numbers in an error do not change its class.
func repeated(facts []task.Fact, f task.Fact) bool {
	class := func(f task.Fact) string { return strings.Join(strings.FieldsFunc(f.String(), unicode.IsDigit), "") }
	return slices.ContainsFunc(facts, func(other task.Fact) bool {
		return other.Iteration < f.Iteration && class(other) == class(f)
	})
}
