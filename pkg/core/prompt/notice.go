package prompt

import (
	"fmt"
	"strings"

	"envoy/pkg/core/task"
)

// ListedMails is how many mails a notice names one by one.
const ListedMails = 50

// mentions lists the first of total mails.
func mentions(mails []task.Mention, total int) string {
	lines := mapped(mails[:min(len(mails), ListedMails)], func(m task.Mention) string {
		entry := fmt.Sprintf("- **%s**, from %s: %s", literal("“"+line(m.Subject, 120)+"”"),
			literal(line(m.From, 120)), literal(line(m.Remark, 300)))
		if m.Lines != "" {
			entry += "\n  " + quoted(line(m.Lines, 300))
		}
		return entry
	})
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("- and %d more", total-len(lines)))
	}
	return strings.Join(lines, "\n")
}

// Digest lists the first of total mails that could wait for the day's one notice.
func Digest(mails []task.Mention, total int) Notice {
	return Notice{task.Count(total, "mail") + " for you to see", text("digest", "list", mentions(mails, total))}
}

// RuleMatches lists the first of total mails that the owner asked to be told of.
func RuleMatches(mails []task.Mention, total int) Notice {
	return Notice{"A rule matched " + whichMail(mails, total), mentions(mails, total)}
}

// Urgent lists the first of total mails that cannot wait for the digest.
func Urgent(mails []task.Mention, total int) Notice {
	return Notice{"Please look at " + whichMail(mails, total), mentions(mails, total)}
}

// whichMail leaves the mail's subject out, since the owner's reply would carry a stranger's words as their own.
func whichMail(mails []task.Mention, total int) string {
	if total == 1 && mails[0].From != "" {
		return "a mail from " + line(mails[0].From, 80)
	}
	return task.Count(total, "mail")
}

// Escalation returns what the owner is told of a guest's mail that needs them.
func Escalation(t *task.Task) task.Mention {
	remark := t.Reason
	if t.WorkingNote != "" {
		remark = line(t.WorkingNote, 250) + " (model-written)"
	}
	return task.Mention{From: t.Request.From, Subject: t.Request.Subject, Remark: WithoutRefs(t, remark)}
}

// BrokenRule tells the owner that a rule's note has a fault.
func BrokenRule(problem string) Notice {
	return Notice{"A rule is not being applied", text("broken-rule", "problem", verbatim(problem))}
}

// NotTaken tells the owner of requests that intake left alone.
func NotTaken(mails []task.Mention) Notice {
	subject := "Envoy did not take " + task.Count(len(mails), "request")
	return Notice{subject, text("not-taken", "list", mentions(mails, len(mails)))}
}

// Postponed tells the owner of requests that a daily cap holds back.
func Postponed(mails []task.Mention) Notice {
	subject := "Envoy has put off " + task.Count(len(mails), "request")
	return Notice{subject, text("postponed", "list", mentions(mails, len(mails)))}
}
