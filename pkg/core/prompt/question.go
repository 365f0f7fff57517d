package prompt

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// Question is what a mail that asks for a yes is made from.
type Question struct {
	Task  *task.Task
	Rules policy.Rules
	// Secret goes in the subject, and ReplyTo is where the answer should go.
	Secret, ReplyTo string
	Now             time.Time
	// Ask is an engineer phase's question. Exhibit is the text to be judged:
	// an unproven request, or a phase's artifact.
	Ask, Exhibit string
}

// Write returns the question for the task's next wait.
func (q Question) Write() (subject, body string) {
	t := q.Task
	wait, _ := task.First[task.Await](t.Todo)
	topic := fmt.Sprintf("%s [%s]", line(task.WithoutSecrets(t.Request.Subject), 60), q.Secret)
	links := fmt.Sprintf("[Yes](%s) · [No](%s)", q.link("yes"), q.link("no"))
	expiry := "No reply by " + date(wait.Until, q.Now.Location()) + " counts as a no."
	switch {
	case wait.For == task.ForConfirmation:
		return "Did you send this? " + topic, text("confirm", "links", links, "mail", verbatim(clip(q.Exhibit, 4000)))
	case wait.For == task.ForSignOff:
		return "Sign off? " + topic, paragraphs("**"+message.Escape(q.Ask)+"** Reply **yes** or **no**, or say what to change. Lines after a yes are passed on.",
			links, optionalVerbatim(clip(q.Exhibit, 20000)), q.summaries(), expiry)
	case t.Role == task.Notice:
		return "Go ahead? " + topic, paragraphs("**"+message.Escape(t.Request.Subject)+"?**", t.Request.Text, "Reply **yes** or **no**.", links, expiry)
	}
	return "Go ahead? " + topic, paragraphs(q.Actions(), "Reply **yes** or **no**, or say what to change.", links, expiry)
}

func (q Question) link(answer string) string {
	to := strings.ReplaceAll(url.QueryEscape(q.ReplyTo), "%40", "@") // web mail reads a bare plus as a space
	return fmt.Sprintf("mailto:%s?subject=%s&body=%s", to, q.Secret, answer)
}

func (q Question) summaries() string {
	var lines []string
	for _, name := range q.Task.Pipeline.Phases {
		if envelope, ok := q.Task.Pipeline.Envelopes[name]; ok && envelope.Summary != "" {
			lines = append(lines, "- "+message.Escape(name+": "+line(envelope.Summary, 500)))
		}
	}
	return strings.Join(lines, "\n")
}

// Held returns the effects that the task's next wait holds back.
func Held(t *task.Task) []task.Effect {
	return t.Todo[1+slices.IndexFunc(t.Todo, task.Is[task.Await]):]
}

// Actions shows, exactly, all that a yes would set off, but for mail to owners.
func (q Question) Actions() string { return q.actions(Held(q.Task)) }

func (q Question) actions(held []task.Effect) string {
	var parts, moves []string
	for _, e := range held {
		switch e := e.(type) {
		case task.Send:
			if !q.Rules.ToOwners(e.Mail) {
				parts = append(parts, q.mail(e.Mail))
			}
		case task.WriteNote:
			verb := "Write"
			if e.Delete {
				verb = "Delete"
			} else if e.Append {
				verb = "Add to"
			}
			parts = append(parts, fmt.Sprintf("**%s the note %s, which anyone who writes to Envoy can read?**", verb, message.Escape(e.Key)),
				optionalVerbatim(paragraphs(e.Title, e.Markdown)))
		case task.Move:
			moves = append(moves, q.move(e))
		case task.Read:
			if e.Asked {
				parts = append(parts, "**Fetch from the web?**", verbatim(strings.Join(mapped(e.Sources, task.Source.Ask), "\n")))
			}
		case task.Schedule:
			parts = append(parts, fmt.Sprintf("**Do this on the schedule `%s`?** The next times are %s.", e.Cron, q.occurrences(e.Recurrence)), verbatim(e.Request))
		case task.Cancel:
			parts = append(parts, "**Cancel the task “"+message.Escape(e.Task.Subject)+"”?**")
		}
	}
	return paragraphs(append(parts, titled("**Move this mail?**", moves))...)
}

func (q Question) mail(m task.Mail) string {
	verb := "Send this mail"
	if m.Draft {
		verb = "Save this draft"
	}
	lines := []string{fmt.Sprintf("**%s to %s?**", verb, message.Escape(strings.Join(m.To, ", ")))}
	if m.Cc != nil {
		lines = append(lines, "Cc: "+message.Escape(strings.Join(m.Cc, ", ")))
	}
	lines = append(lines, "Subject: "+message.Escape(Subject(q.Task, m)))
	for _, a := range m.Attach {
		lines = append(lines, fmt.Sprintf("Attached: %s (%s)", message.Escape(a.Filename), Size(a.Size)))
	}
	return paragraphs(strings.Join(lines, "\n"), verbatim(m.Body))
}

// Subject is a mail's subject: its own, or a reply to its parent's.
func Subject(t *task.Task, m task.Mail) string {
	parent := t.Request.Subject
	if m.Parent < len(t.Mails) {
		parent = t.Mails[m.Parent].Subject
	}
	return task.WithoutSecrets(cmp.Or(m.Subject, message.ReplySubject(parent)))
}

func (q Question) move(m task.Move) string {
	what := ""
	if i, ok := q.Task.MailIndex(m.Ref); ok {
		what = fmt.Sprintf("“%s” from %s", line(q.Task.Mails[i].Subject, 80), q.Task.Mails[i].From)
	} else if i, ok := q.Task.SearchIndex(m.Ref); ok {
		what = fmt.Sprintf("%s (%s)", Count(m.Count, "mail"), q.Task.Searches[i].Query)
	}
	return "- " + message.Escape("To "+m.Folder+": "+what)
}

func (q Question) occurrences(r task.Recurrence) string {
	var times []string
	at, zone := q.Now, q.Now.Location()
	for range 3 {
		at, _ = r.Next(at, zone) // the engine has checked the line
		times = append(times, date(at, zone))
	}
	return strings.Join(times, ", ")
}

// Continuation is the subject and the readable summary of a task's continuation.
func Continuation(t *task.Task, zone *time.Location) (subject, body string) {
	state := "The next run goes on with it."
	if wait, ok := t.Awaiting(); ok {
		state = "It waits " + Waiting(wait.For, wait.Until, zone) + "."
	}
	subject = fmt.Sprintf("[%s %s/%d] %s", task.ContinuationMark, t.ID, t.Sequence, line(task.WithoutSecrets(t.Request.Subject), 100))
	return subject, paragraphs(
		fmt.Sprintf("Envoy has put this task down after %s, in the phase %s. %s", Count(t.Iterations, "iteration"), message.Escape(cmp.Or(t.Phase, phase.Triage)), state),
		optionalVerbatim(t.WorkingNote),
		"Envoy removes this mail when it has no more use for it.")
}

// Waiting says what a parked task waits for.
func Waiting(what task.Awaited, until time.Time, zone *time.Location) string {
	return map[task.Awaited]string{
		task.ForReply: "for a reply ", task.ForApproval: "for approval ", task.ForSignOff: "for sign-off ",
		task.ForConfirmation: "for confirmation ", task.ForSchedule: "on its schedule ", task.ForQuota: "its turn ",
	}[what] + "until " + date(until, zone)
}
