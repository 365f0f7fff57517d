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
	links := q.links()
	expiry := "No reply by " + date(wait.Until, q.Now.Location()) + " counts as a no."
	switch {
	case wait.For == task.ForConfirmation:
		return "Did you send this? " + topic, text("confirm", "links", links, "mail", verbatim(clip(q.Exhibit, 4000)))
	case wait.For == task.ForSignOff:
		how := "** Reply **yes** or **no**, or say what to change. Lines after a yes are passed on."
		exhibit := optionalVerbatim(clip(q.Exhibit, 20000))
		return "Sign off? " + topic, paragraphs("**"+literal(q.Ask)+how, links, exhibit, q.summaries(), expiry)
	case t.Role == task.Notice:
		heading, how := "**"+literal(t.Request.Subject)+"?**", "Reply **yes** or **no**."
		return "Go ahead? " + topic, paragraphs(heading, t.Request.Text, q.Actions(), how, links, expiry)
	}
	how := "Reply **yes** or **no**, or say what to change."
	if offers := t.Question.Offers; offers.Len() > 0 {
		how += " **Always** is a yes that also allows " + literal(offers.String()) + " from now on."
	}
	cause := ""
	if t.Role == task.Rule {
		cause = "A mail from " + literal(line(t.Mails[0].From, 120)) + " set off a rule of yours. " +
			"That mail may have swayed the model, which now asks:"
	}
	return "Go ahead? " + topic, paragraphs(cause, q.Actions(), q.afterwards(), how, links, expiry)
}

// links lets the owner answer with a tap. A question that is not mailed has none.
func (q Question) links() string {
	if q.ReplyTo == "" {
		return ""
	}
	answers := []string{"Yes", "No"}
	if q.Task.Question.Offers.Len() > 0 {
		answers = append(answers, "Always")
	}
	to := strings.ReplaceAll(url.QueryEscape(q.ReplyTo), "%40", "@") // web mail reads a bare plus as a space
	return strings.Join(mapped(answers, func(answer string) string {
		return fmt.Sprintf("[%s](mailto:%s?subject=%s&body=%s)", answer, to, q.Secret, strings.ToLower(answer))
	}), " · ")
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
	actor := policy.Actor{Rules: q.Rules, Task: q.Task}
	var parts, plain []string
	for _, e := range held {
		if !actor.IsAction(e) {
			continue
		}
		need := actor.Describe(e)
		if need.Detail == "" {
			plain = append(plain, literal(need.Do))
			continue
		}
		parts = append(parts, "**"+literal(need.Do)+"?**", verbatim(need.Detail))
		if schedule, ok := e.(task.Schedule); ok {
			parts = append(parts, "The next times are "+q.occurrences(schedule.Recurrence)+".")
		}
	}
	if len(plain) == 1 {
		return paragraphs(append(parts, "**"+plain[0]+"?**")...)
	}
	heading := "**Do all this?**\n"
	if parts != nil {
		heading = "**And do all this?**\n"
	}
	bullets := mapped(plain, func(do string) string { return "- " + do })
	return paragraphs(append(parts, titled(heading, bullets))...)
}

// afterwards says what a yes leads to later. The answer that is held with the
// actions is where the model says what it will not do.
func (q Question) afterwards() string {
	var parts []string
	for _, e := range Held(q.Task) {
		if send, ok := e.(task.Send); ok && q.Rules.ToOwners(send.Mail) && send.Mail.Body != "" {
			answer := strings.ReplaceAll(send.Mail.Body, "**", "") // it is shown as plain text
			parts = append(parts, "After a yes, this model-written answer follows:", quoted(clip(answer, 1500)))
		}
		if route, _ := e.(task.Route); route.Wait.For == task.ForReply {
			parts = append(parts, "Envoy will then wait for a reply, and go on with it.")
		} else if route.Wait.For == task.ForTime && !route.Wait.Until.IsZero() {
			parts = append(parts, "Envoy will go on with this on "+date(route.Wait.Until, q.Now.Location())+".")
		}
	}
	return paragraphs(parts...)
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
	topic := line(task.WithoutSecrets(t.Request.Subject), 100)
	return fmt.Sprintf("[%s %s/%d] %s", task.ContinuationMark, t.ID, t.Sequence, topic), paragraphs(
		fmt.Sprintf("Envoy has put this task down after %s, in the phase %s. %s",
			task.Count(t.Iterations, "iteration"), literal(cmp.Or(t.Phase, phase.Triage)), state),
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
