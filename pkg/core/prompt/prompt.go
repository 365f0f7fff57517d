package prompt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

const menuHeading = "=== AVAILABLE PHASES ==="

// System is the first message: the start notes and a guide to the response's
// fields, the same for every task of a role. actions has a line for each action.
func System(a policy.Actor, phases *phase.Set, actions []string, memory string) string {
	if !policy.RightsOf(a.Task.Role).ForOwner {
		return paragraphs(phases.Sources[phase.GuestsKey].Markdown(), text("guest-fields"))
	}
	mailbox, asOwner := "The mailbox is your own, so it holds only what was sent to you.", ""
	if a.SharesMailbox() {
		mailbox = "The mailbox is " + a.Mailbox() + "'s own."
		asOwner = " Write a draft in the owner's voice; as_owner sends a mail as them."
	}
	if memory != "" {
		memory = "Note " + phase.MemoryKey + ":\n" + memory
	}
	return paragraphs(
		phases.Sources[phase.StartKey].Markdown(),
		text("fields", "as_owner", asOwner, "actions", strings.Join(actions, "\n")),
		fmt.Sprintf("Owner: %s. You: %s. %s", strings.Join(a.Owners, ", "), a.Address, mailbox),
		memory,
	)
}

// Tail is the last message: all that changes from one iteration to the next.
func Tail(a policy.Actor, phases *phase.Set, now time.Time) string {
	t, p := a.Task, phases.Phases[a.Task.Phase]
	declined := Question{Task: t, Rules: a.Rules, Now: now}.actions(t.Declined)
	replies := mapped(t.Said, func(said string) string { return "- " + inert(said) })
	return paragraphs(
		"Phase "+p.Name+": "+p.Instructions,
		boundary(a),
		handedOver(t, p),
		planning(t),
		requester(t),
		copied(a),
		fmt.Sprintf("Now: %s (%s)", now.Format("Mon 2006-01-02T15:04Z07:00"), now.Location()),
		optionalData("your working note", t.WorkingNote),
		optionalData("the last question to the owner, whose actions were dropped", declined),
		titled("The owner's replies to questions, oldest first:", replies),
		progress(t),
		menu(t, phases),
	)
}

func requester(t *task.Task) string {
	if t.Request.Name == "" || !policy.RightsOf(t.Role).ForOwner {
		return ""
	}
	return "You work for " + inert(line(t.Request.Name, 80)) + "."
}

// copied says how to take part in a conversation into which the owner has brought Envoy.
func copied(a policy.Actor) string {
	request := a.Task.Request
	if !policy.RightsOf(a.Task.Role).Steers || request.StartedByCode() || a.AllOwners(request.Copied) {
		return ""
	}
	return text("copied")
}

// boundary says what the task may write, so that no call is spent on finding out.
func boundary(a policy.Actor) string {
	if !policy.RightsOf(a.Task.Role).ForOwner {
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
	if len(a.Writes.Actions) > 0 {
		allowed = append(allowed, fmt.Sprintf("It may call actions on %q.", a.Writes.Actions))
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
	return reply + " " + move
}

// handedOver shows a pipeline's phase the earlier results that it has as inputs.
func handedOver(t *task.Task, p phase.Phase) string {
	if t.Pipeline == nil {
		return ""
	}
	parts := []string{fmt.Sprintf("Pipeline %s: %s. Do only this phase's part, and say done in place of complete. %s",
		t.Pipeline.Name, strings.Join(t.Pipeline.Phases, ", "), envelopeGuide(p.Envelope))}
	for _, name := range t.Pipeline.Phases[:max(0, slices.Index(t.Pipeline.Phases, p.Name))] {
		if envelope, ok := t.Pipeline.Envelopes[name]; ok && p.Shows(phase.InputEnvelope+name) {
			parts = append(parts, Data("the result of phase "+name, compact(envelope)))
		}
	}
	if t.Pipeline.FeedbackFor == p.Name && p.Shows(phase.InputFeedback) {
		parts = append(parts, "The work has come back to this phase. Mend what the feedback shows.",
			Data("feedback", t.Pipeline.Feedback))
	}
	return paragraphs(parts...)
}

// envelopeGuide says what the fields of one kind of envelope mean.
func envelopeGuide(kind phase.Envelope) string {
	guide := "With done, fill envelope: ok is false only if you could not do this phase's work at all, " +
		"summary is what later phases and the owner need to know, and artifacts are the paths of your files."
	switch kind {
	case phase.Plan:
		return guide + " In deliverables, " + text("proofs") +
			" requirements are the R-numbers that a deliverable meets; rules are those that ask for no action."
	case phase.Claims:
		return guide + " A claim's citations are refs, note keys, paths or URLs that you read."
	default:
		return guide
	}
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
		parts = append(parts, text("slow", "proofs", text("proofs")))
	}
	if t.Guide != nil {
		parts = append(parts, Data("the guide's requirements", requirements(t.Guide.Requirements)))
	}
	if t.Guide != nil && t.Guide.Rounds > 0 && !t.Plan.Open() {
		parts = append(parts,
			Data("your last plan", plan.Plan{Draft: t.Guide.Last.Draft}.Outline()),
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
		if r.Rule || r.Optional {
			return r.ID + " (marked as a rule): " + r.Text
		}
		return r.ID + ": " + r.Text
	}), "\n")
}

// Reviewer returns the second model's two messages. They hold the guide and
// the deliverables, and never the history or the author's reasoning.
func Reviewer(guide []plan.Requirement, draft plan.Draft) (rules, question string) {
	deliverables := plan.Plan{Draft: plan.Draft{Deliverables: draft.Deliverables}}
	question = paragraphs(Data("the guide", requirements(guide)), Data("the deliverables", deliverables.Outline()))
	return text("reviewer"), question
}

func menu(t *task.Task, phases *phase.Set) string {
	lines := []string{menuHeading, "You may set status to any of these:"}
	choices := slices.DeleteFunc(phases.Menu(t.Position()), func(choice phase.Choice) bool {
		return strings.HasPrefix(choice.Status, phase.PipelinePrefix) && !policy.RightsOf(t.Role).Steers
	})
	for i, choice := range choices {
		if choice.Status == phase.Escalate && !policy.RightsOf(t.Role).ForOwner {
			choice.Remark = "(the owner should see this mail)"
		}
		lines = append(lines, fmt.Sprintf("  %d. %s %s", i+1, choice.Status, choice.Remark))
	}
	if t.Idle == 0 && !phases.Phases[t.Phase].OneShot {
		lines = append(lines, "To see this response's results in the same phase, keep the status "+t.Phase+".")
	}
	return strings.Join(append(lines, fmt.Sprintf("Current phase: %s [idle: %d]", t.Phase, t.Idle)), "\n")
}
