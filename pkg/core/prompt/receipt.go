package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/task"
)

// receiptLines is how many changes a receipt lists one by one.
const receiptLines = 12

// receipt lists what was done since the last receipt. It quotes each draft, and a
// change to memory/start, since that steers every later task.
func receipt(t *task.Task) string {
	facts := t.Unreceipted()
	lines := counted(mapped(facts, forOwner))
	if len(lines) > receiptLines {
		lines = summedUp(facts)
	}
	parts := []string{titled("Envoy:", mapped(lines, func(done string) string {
		return "- " + literal(strings.Join(strings.Fields(done), " "))
	}))}
	for _, f := range facts {
		if f.Act == task.ActDraft && f.Quote != "" {
			parts = append(parts, "The draft to "+literal(f.Target)+":", quoted(f.Quote))
		} else if f.Quote != "" {
			parts = append(parts, "Every task will now see this, in "+literal(f.Target)+":", verbatim(f.Quote))
		}
	}
	return paragraphs(parts...)
}

// forOwner leaves out why a call failed, which is written for the model.
func forOwner(f task.Fact) string { return cmp.Or(f.Words, f.String()) }

// summedUp gives one line for each kind of change, which still names all that was changed.
func summedUp(facts []task.Fact) []string {
	var kinds []string
	alike := map[string][]task.Fact{}
	for _, f := range facts {
		kind := task.Fact{Act: f.Act, Result: f.Result, Words: f.Words}
		if f.Act == task.ActMove || f.Act == task.ActDeleteMail || f.Result != task.Done {
			kind.Target = f.Target
		}
		name := forOwner(kind)
		if alike[name] == nil {
			kinds = append(kinds, name)
		}
		alike[name] = append(alike[name], f)
	}
	return mapped(kinds, func(kind string) string {
		group, count := alike[kind], 0
		for _, f := range group {
			count += f.Count
		}
		switch first := group[0]; {
		case len(group) == 1:
			return forOwner(first)
		case first.Act == task.ActMove || first.Act == task.ActDeleteMail:
			return kind + ": " + task.Count(count, "mail")
		case first.Words != "" || first.Result != task.Done:
			return fmt.Sprintf("%s (%d times)", kind, len(group))
		}
		return kind + " " + strings.Join(counted(mapped(group, func(f task.Fact) string { return f.Target })), ", ")
	})
}

// counted returns the lines in their order, each once, and says how often one came.
func counted(lines []string) []string {
	times := map[string]int{}
	lines = slices.DeleteFunc(lines, func(one string) bool {
		times[one]++
		return times[one] > 1
	})
	return mapped(lines, func(one string) string {
		if times[one] == 1 {
			return one
		}
		return fmt.Sprintf("%s (%d times)", one, times[one])
	})
}
