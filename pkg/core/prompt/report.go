package prompt

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/core/plan"
	"envoy/pkg/core/task"
	"envoy/pkg/lazy"
	"envoy/pkg/mail/message"
)

// ToOwner returns the text of a mail to an owner, and the footer that code puts under it.
func ToOwner(t *task.Task, m task.Mail) (body, footer string) {
	footer = receipt(t)
	if m.Closes != "" {
		footer = paragraphs(endingReport(t, m.Closes), footer)
	}
	switch {
	case m.Form != task.Report || m.Body != "":
		return m.Body, footer
	case m.Closes == task.Completed:
		return paragraphs(unanswered(t), footer), ""
	case m.Closes == "":
		return paragraphs("Envoy is now waiting, and will write when it has more to tell.", footer), ""
	}
	return footer, ""
}

// endingReport says how a task ended, as far as the model's own mail cannot be
// trusted to: the reason for an escalation, the plan's close, the phases.
func endingReport(t *task.Task, ending task.Ending) string {
	var parts []string
	if ending == task.Cancelled {
		parts = append(parts, "**Cancelled:** "+literal(t.Reason)+".")
	}
	if ending == task.Escalated {
		reason, evidence, _ := strings.Cut(WithoutRefs(t, t.Reason), "\n")
		parts = append(parts, "**This needs you:** "+message.Escape(strings.TrimRight(reason, "."))+".")
		if evidence != "" {
			parts = append(parts, verbatim(clip(evidence, 4000)))
		}
		parts = append(parts, whereItStood(t))
	}
	return paragraphs(append(parts, closeTable(t, ending), phaseTable(t), unread(t))...)
}

// unread lists the mail that reached a task while it was not waiting for it.
func unread(t *task.Task) string {
	var lines []string
	for _, reply := range t.Inbox {
		if reply.Mail.From != "" {
			lines = append(lines, "- "+literal("“"+line(reply.Mail.Subject, 120)+"” from "+reply.Mail.From))
		}
	}
	return titled("This came meanwhile, and Envoy has not read it:", lines)
}

// unanswered opens the mail about a task that completed with no answer of its own.
func unanswered(t *task.Task) string {
	if len(t.Unreceipted()) > 0 || t.Pipeline != nil {
		return "Envoy wrote no answer of its own. This is what it did."
	}
	return paragraphs("Envoy ended this request without writing an answer. Reply if you want one.", whereItStood(t))
}

func whereItStood(t *task.Task) string {
	if t.WorkingNote == "" {
		return ""
	}
	return paragraphs("Where it stood, in the model's words:", quoted(WithoutRefs(t, t.WorkingNote)))
}

var refPattern = lazy.Regexp(`\b[emrst]\d+(\.\d+)*\b`)

// WithoutRefs puts words in place of the refs in what a model wrote for itself.
func WithoutRefs(t *task.Task, text string) string {
	return refPattern().ReplaceAllStringFunc(text, func(ref string) string { return cmp.Or(t.InWords(ref), ref) })
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = message.Escape(line(cell, 300))
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

// closeTable shows the plan's deliverables, if one fell short and the owner did not call it off.
func closeTable(t *task.Task, ending task.Ending) string {
	if t.Closing == nil || ending == task.Cancelled {
		return ""
	}
	if !t.Closing.Has(plan.Partial, plan.Skipped, plan.Failed, plan.NotAttempted) && t.Plan.Dropped() == nil {
		return ""
	}
	rows := []string{row("Deliverable", "Result"), "|---|---|"}
	for _, claim := range t.Closing.Deliverables {
		what, result := claim.ID, string(claim.Status)
		for _, d := range t.Plan.Deliverables {
			if d.ID == claim.ID && d.Description != "" {
				what = d.Description
			}
		}
		if claim.Reason != "" && claim.Status != plan.Done {
			result += ": " + WithoutRefs(t, claim.Reason)
		}
		rows = append(rows, row(what, result))
	}
	for _, d := range t.Plan.Dropped() {
		rows = append(rows, row(cmp.Or(d.Description, d.ID), "dropped from the plan"))
	}
	return strings.Join(rows, "\n")
}

// phaseTable gives each phase's latest visit. One that is still running has
// passed its gates: this very mail is all that is left of it.
func phaseTable(t *task.Task) string {
	if t.Pipeline == nil || t.Guide != nil && (t.Closing != nil || t.Ending == task.Cancelled) {
		return ""
	}
	rows := []string{row("Phase", "Status"), "|---|---|"}
	for _, name := range t.Pipeline.Phases {
		last, visits := task.Visit{Status: task.Skip}, 0
		for _, v := range t.Visits {
			if v.Phase == name && v.Status != task.Skip && v.Status != task.Queued {
				last, visits = v, visits+1
			}
		}
		if last.Status == task.Running {
			last.Status = task.Success
			if t.Reason != "" {
				last.Status = task.Fail
			}
		}
		status := string(last.Status)
		if visits > 1 {
			status += fmt.Sprintf(" (visit %d)", visits)
		}
		if detail, _, _ := strings.Cut(last.Detail, "\n"); detail != "" {
			status += ": " + detail
		}
		rows = append(rows, row(name, status))
	}
	return strings.Join(rows, "\n")
}

// Notice is a mail from Envoy itself.
type Notice struct{ Subject, Body string }

// BudgetSpent tells the owner why work has stopped for the day.
func BudgetSpent(limit float64, waiting int) Notice {
	body := text("budget", "limit", fmt.Sprintf("%.2f", limit), "waiting", task.Count(waiting, "task"))
	return Notice{"Envoy has spent today's budget", body}
}

// Trouble tells the owner of an outage that has lasted.
func Trouble(since time.Time, cause string) Notice {
	body := text("trouble", "since", date(since, since.Location()), "cause", verbatim(cause))
	return Notice{"Envoy cannot work", body}
}

// PassedOver tells the owner how much old mail the first run left.
func PassedOver(folder string, count int, since time.Time) Notice {
	requests, day := task.Count(count, "unread request"), since.Format(time.DateOnly)
	body := text("passed", "folder", message.Escape(folder), "count", requests, "since", day)
	return Notice{"Envoy passed over old mail", body}
}

// Orphan tells the owner of a continuation that nothing vouches for.
func Orphan(subject string) Notice {
	return Notice{"Envoy found a continuation that it cannot verify", text("orphan", "subject", verbatim(subject))}
}

// Closed tells an owner that their reply came too late to count.
func Closed() Notice {
	return Notice{"That question is closed",
		"Your reply changed nothing: its question had been answered, had expired or was put to someone else."}
}

// Proposal puts a change to the phases to the owner.
func Proposal(title, evidence, diff string) Notice {
	body := paragraphs(message.Escape(evidence), verbatim(diff), "`envoy phases review --undo` takes it back.")
	return Notice{title, body}
}
