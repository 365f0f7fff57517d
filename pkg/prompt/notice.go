package prompt

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/message"
	"envoy/pkg/task"
)

// Notice is a mail from Envoy itself.
type Notice struct{ Subject, Body string }

// BudgetSpent tells the owner why work has stopped for the day.
func BudgetSpent(limit float64, waiting int) Notice {
	return Notice{"Envoy has spent today's budget", text("budget", "limit", fmt.Sprintf("%.2f", limit), "waiting", Count(waiting, "task"))}
}

// Trouble tells the owner of an outage that has lasted.
func Trouble(since time.Time, cause string) Notice {
	return Notice{"Envoy cannot work", text("trouble", "since", date(since, since.Location()), "cause", verbatim(cause))}
}

// PassedOver tells the owner how much old mail the first run left.
func PassedOver(folder string, count int, since time.Time) Notice {
	return Notice{"Envoy passed over old mail", text("passed", "folder", message.Escape(folder), "count", Count(count, "unread mail"), "since", since.Format(time.DateOnly))}
}

// Orphan tells the owner of a continuation that nothing vouches for.
func Orphan(subject string) Notice {
	return Notice{"Envoy found a continuation that it cannot verify", text("orphan", "subject", verbatim(subject))}
}

// Closed tells the owner that a reply came too late to count.
func Closed(from string) Notice {
	return Notice{"That question is closed", "A reply from " + message.Escape(from) + " changed nothing: its question had been answered, had expired or was put to someone else."}
}

// Digest lists guests' tasks that escalated, of which there are total.
func Digest(tasks []task.Task, total int) Notice {
	lines := mapped(tasks, func(t task.Task) string {
		remark := cmp.Or(t.WorkingNote, t.Reason)
		return fmt.Sprintf("- **%s**, from %s: %s", message.Escape(line("“"+t.Request.Subject+"”", 120)), message.Escape(t.Request.From), message.Escape(line(remark, 300)))
	})
	if total > len(tasks) {
		lines = append(lines, fmt.Sprintf("- and %d more", total-len(tasks)))
	}
	return Notice{Count(total, "mail") + " for you to see", text("digest", "list", strings.Join(lines, "\n"))}
}

// Proposal puts a change to the phases to the owner.
func Proposal(title, evidence, diff string) Notice {
	return Notice{title, paragraphs(message.Escape(evidence), verbatim(diff), "`envoy phases review --undo` takes it back.")}
}
