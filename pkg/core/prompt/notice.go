package prompt

import (
	"fmt"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// listedMails is how many mails a notice names one by one.
const listedMails = 50

// Mention is a mail as a notice lists it. None of its fields is trusted.
type Mention struct {
	From, Subject, Remark string
}

func mentions(mails []Mention) string {
	lines := mapped(mails[:min(len(mails), listedMails)], func(m Mention) string {
		return fmt.Sprintf("- **%s**, from %s: %s", message.Escape("“"+line(m.Subject, 120)+"”"),
			message.Escape(line(m.From, 120)), message.Escape(line(m.Remark, 300)))
	})
	if len(mails) > listedMails {
		lines = append(lines, fmt.Sprintf("- and %d more", len(mails)-listedMails))
	}
	return strings.Join(lines, "\n")
}

// NotTaken tells the owner of requests that intake left alone.
func NotTaken(mails []Mention) Notice {
	return Notice{"Envoy did not take " + task.Count(len(mails), "request"), text("not-taken", "list", mentions(mails))}
}

// Postponed tells the owner of requests that a daily cap holds back.
func Postponed(mails []Mention) Notice {
	subject := "Envoy has put off " + task.Count(len(mails), "request")
	return Notice{subject, text("postponed", "list", mentions(mails))}
}
