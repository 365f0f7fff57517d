package prompt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

const menuHeading = "=== AVAILABLE PHASES ==="

// doneLines is how many earlier changes a prompt recalls.
const doneLines = 40

// Rules is the first message: the start notes, the same for every task of a role.
func Rules(a policy.Actor, phases *phase.Set, memory string) string {
	if a.Task.Role != task.Owner {
		return phases.Sources[phase.GuestsKey].Markdown()
	}
	if memory != "" {
		memory = "Note " + phase.MemoryKey + ":\n" + memory
	}
	return paragraphs(phases.Sources[phase.StartKey].Markdown(), "Owner: "+strings.Join(a.Owners, ", "), memory)
}

// Tail is the last message: all that changes from one iteration to the next.
func Tail(a policy.Actor, phases *phase.Set, now time.Time) string {
	t, p := a.Task, phases.Phases[a.Task.Phase]
	return paragraphs(
		"Phase "+p.Name+": "+p.Instructions,
		boundary(a),
		handedOver(t, p),
		planning(t),
		fmt.Sprintf("Now: %s (%s)", now.Format("Mon 2006-01-02T15:04Z07:00"), now.Location()),
		optionalData("your working note", t.WorkingNote),
		optionalData("the last question to the owner, whose actions were dropped", Question{Task: t, Rules: a.Rules, Now: now}.actions(t.Declined)),
		titled("The owner's replies to questions, oldest first:", mapped(t.Said, func(said string) string { return "- " + inert(said) })),
		progress(t),
		menu(t, phases),
	)
}

// boundary says what the task may write, so that no call is spent on finding out.
func boundary(a policy.Actor) string {
	if a.Task.Role != task.Owner {
		return guestBoundary(a)
	}
	if a.Writes == nil {
		return ""
	}
	allowed := []string{"This phase may read."}
	if len(a.Writes.Notes) > 0 {
		allowed = append(allowed, fmt.Sprintf("It may write notes that match %q.", a.Writes.Notes))
	}
	if len(a.Writes.Files) > 0 {
		allowed = append(allowed, fmt.Sprintf("It may write files that match %q.", a.Writes.Files))
	}
	if a.Writes.Mail {
		allowed = append(allowed, "It may send mail.")
	}
	return strings.Join(append(allowed, "Leave every other action empty."), " ")
}

func guestBoundary(a policy.Actor) string {
	reply, move := "You cannot reply to this mail.", "Do not move it."
	if a.MayAnswerGuest() {
		reply = "You may send the sender one reply."
	}
	if len(a.GuestFolders) > 0 {
		move = fmt.Sprintf("You may move m1 to one of %q.", a.GuestFolders)
	}
	return "To read something first, keep the status guest. " + reply + " " + move
}

// handedOver shows a pipeline's phase the earlier results that it has as inputs.
func handedOver(t *task.Task, p phase.Phase) string {
	if t.Pipeline == nil {
		return ""
	}
	parts := []string{fmt.Sprintf("Pipeline %s: %s. Do only this phase's part, and say done in place of complete. To read or do more first, keep the status %s.",
		t.Pipeline.Name, strings.Join(t.Pipeline.Phases, ", "), p.Name)}
	for _, name := range t.Pipeline.Phases[:max(0, slices.Index(t.Pipeline.Phases, p.Name))] {
		if envelope, ok := t.Pipeline.Envelopes[name]; ok && p.Shows(phase.InputEnvelope+name) {
			parts = append(parts, Data("the result of phase "+name, compact(envelope)))
		}
	}
	if t.Pipeline.FeedbackFor == p.Name && p.Shows(phase.InputFeedback) {
		parts = append(parts, "The work has come back to this phase. Mend what the feedback shows.", Data("feedback", t.Pipeline.Feedback))
	}
	return paragraphs(parts...)
}

func compact(envelope task.Envelope) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(envelope) // strings and booleans always encode
	return text.String()
}

func planning(t *task.Task) string {
	var parts []string
	if t.Slow && t.Pipeline == nil {
		parts = append(parts, text("slow"))
	}
	if t.Guide != nil {
		parts = append(parts, Data("the guide's requirements", requirements(t.Guide.Requirements)))
	}
	if t.Guide != nil && t.Guide.Rounds > 0 && !t.Plan.Open() {
		parts = append(parts,
			Data("your last plan", plan.Plan{Draft: t.Guide.Latest()}.Outline()),
			Data("its gaps", strings.Join(mapped(t.Guide.Gaps(), plan.Gap.String), "\n")))
	}
	if t.Plan.Open() {
		parts = append(parts, Data("the plan", t.Plan.Outline()))
	}
	for _, step := range t.Plan.Steps {
		if t.Guide != nil && t.Plan.Progress[step.ID].Status == plan.StepDoing {
			parts = append(parts, "Current step: "+inert(line(step.ID, 80)))
		}
	}
	return paragraphs(parts...)
}

func requirements(all []plan.Requirement) string {
	return strings.Join(mapped(all, func(r plan.Requirement) string {
		if r.Rule {
			return r.ID + " (rule): " + r.Text
		} else if r.Optional {
			return r.ID + " (needs no deliverable): " + r.Text
		}
		return r.ID + ": " + r.Text
	}), "\n")
}

// Reviewer returns the second model's two messages. They hold the guide and
// the deliverables, and never the history or the author's reasoning.
func Reviewer(guide []plan.Requirement, draft plan.Draft) (rules, question string) {
	deliverables := plan.Plan{Draft: plan.Draft{Deliverables: draft.Deliverables}}
	return text("reviewer"), paragraphs(Data("the guide", requirements(guide)), Data("the deliverables", deliverables.Outline()))
}

// progress says what has been done, what is queued, and what came of the
// last response. A read that worked speaks for itself.
func progress(t *task.Task) string {
	results := t.Results()
	done := slices.DeleteFunc(slices.Clone(t.Facts[:len(t.Facts)-len(results)]), func(f task.Fact) bool {
		return !f.Changed() && f.Act != task.ActWake
	})
	results = slices.DeleteFunc(slices.Clone(results), func(f task.Fact) bool {
		return f.Result == task.Done && (f.Act == task.ActRead || f.Act == task.ActGate)
	})
	return paragraphs(
		titled("Done earlier:", mapped(done[max(0, len(done)-doneLines):], result)),
		titled("Moves queued for the end:", mapped(t.Moves, func(m task.Move) string { return "- " + m.Ref + " to " + inert(line(m.Folder, 80)) })),
		titled("Fetches that failed:", mapped(t.FailedFetches, func(f string) string { return "- " + inert(line(f, 200)) })),
		titled("Latest results:", mapped(results, result)),
		advise(t, results),
	)
}

// result fences a detail that may hold a file's name, a subject or a server's words.
func result(f task.Fact) string {
	outward := []task.Act{task.ActGate, task.ActRead, task.ActAttach, task.ActSend, task.ActMove, task.ActDeleteMail}
	if f.Detail == "" || f.Result == task.Refused || f.Result == task.Skipped || !slices.Contains(outward, f.Act) {
		return "- " + inert(line(f.String(), 1000))
	}
	detail := f.Detail
	f.Detail = ""
	return "- " + inert(line(f.String(), 1000)) + ":\n" + Data("detail", detail)
}

func advise(t *task.Task, results []task.Fact) (advice string) {
	for _, f := range results {
		switch {
		case f.Act == task.ActRead || f.Act == task.ActCall || f.Act == task.ActApprove || f.Result == task.Done || f.Result == task.Skipped:
			continue
		case f.Result == task.Refused && f.Act != task.ActClose:
			advice = "Because of the refusal, none of that response's writes or mails happened. Send again what you still want."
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
	return slices.ContainsFunc(facts, func(other task.Fact) bool { return other.Iteration < f.Iteration && class(other) == class(f) })
}

func menu(t *task.Task, phases *phase.Set) string {
	lines := []string{menuHeading, "You may set status to any of these:"}
	for i, choice := range phases.Menu(t.Position()) {
		lines = append(lines, fmt.Sprintf("  %d. %s %s", i+1, choice.Status, choice.Remark))
	}
	return strings.Join(append(lines, fmt.Sprintf("Current phase: %s [idle: %d]", t.Phase, t.Idle)), "\n")
}
