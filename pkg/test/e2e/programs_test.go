package e2e

import (
	"html"
	"strings"
	"testing"

	"envoy/pkg/test/testbed/world"
)

// The question has a quotation, a link and a file of its own, which each program quotes in its own way.
func TestYesAboveTheWholeQuestionAsEachProgramQuotesIt(t *testing.T) {
	t.Parallel()
	const (
		attribution = "On 4 Jan 2027, at 10:00, Envoy <envoy@example.org> wrote:\n"
		fields      = "From: Envoy <envoy@example.org>\nSent: Monday, January 4, 2027 10:00 AM\nTo: ada@example.org\n"
		header      = fields + "Subject: Go ahead? Lunch\n\n"
	)
	marked := func(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }
	for name, reply := range map[string]func(question string) world.Mail{
		"Outlook": func(q string) world.Mail { return world.Mail{Body: "Yes\n\n" + header + q} },
		"Outlook, with links broken": func(q string) world.Mail {
			return world.Mail{Body: "Yes\n\n" + header + strings.ReplaceAll(q, "=EnvoyAsk-", "=EnvoyAsk\n-")}
		},
		"Outlook, with a zone and a tag": func(q string) world.Mail {
			zoned := strings.Replace(fields, "AM", "AM (UTC-05:00) Eastern Time (US & Canada)", 1)
			return world.Mail{Body: "Yes\n\n" + zoned + "Subject: EXT: Go ahead? Lunch\n\n" + q}
		},
		"Exchange's warnings": func(q string) world.Mail {
			return world.Mail{Body: "Yes\n\n" + header +
				"You don't often get email from envoy@example.org. Learn why " +
				"this is important<https://aka.ms/LearnAboutSenderIdentification>\n\nCAUTION: This email originated " +
				"from outside of the organization. Do not click links\nor open attachments unless you recognize the " +
				"sender and know the content is safe.\n\n" + q}
		},
		"Outlook's picture in a signature": func(q string) world.Mail {
			return world.Mail{Body: "Yes\n\nAda\n[cid:image001.png@01DB1234.5678ABCD]\n\n" + header + q}
		},
		"Apple Mail": func(q string) world.Mail {
			return world.Mail{Body: "Yes, send\n\n" + marked(attribution+q+"<menu.txt>")}
		},
		"Gmail in Portugal": func(q string) world.Mail {
			intro := "Envoy <envoy@example.org> escreveu no dia segunda, 4/01/2027 à(s) 10:00:\n"
			return world.Mail{Body: "Sim\n\n" + intro + marked(q)}
		},
		"Samsung": func(q string) world.Mail {
			text := "Yes\nSent from my Galaxy\n-------- Original message --------\n" + header + q
			glued := strings.NewReplacer("--\n", "--", "\n", " ").Replace(text)
			page := strings.ReplaceAll(html.EscapeString(text), "\n", "<br>")
			return world.Mail{
				Header: map[string]string{"Content-Type": "multipart/alternative; boundary=part"},
				Body:   "--part\n\n" + glued + "\n--part\nContent-Type: text/html\n\n" + page + "\n--part--",
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Ask("Lunch", "Send the menu to "+bobAddress)
			s.play(`{"write_files": [{"path": "menu.txt", "content": "Soup"}], "send_emails": [
				{"to": ["bob@example.net"], "body": "You wrote:\n> What is there?\nSoup.", "attach": ["file:menu.txt"]},
				{"body": "I have sent Bob [the menu](https://example.net/menu)."}], "status": "complete"}`)
			m := reply(s.question().Text)
			m.Subject = "Re: " + s.question().Subject
			s.Deliver(m)
			s.play()
			s.sent(bobAddress, 1)
		})
	}
}
