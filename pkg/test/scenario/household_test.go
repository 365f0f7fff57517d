package scenario

// The household scenarios are a held-out test: they were written from the README's list of what Envoy can do,
// without sight of its prompts or its code, and they check outcomes only.

import (
	"cmp"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

// Those in testdata/household whom a scenario may write to.
const (
	bea        = "bea@okafor.example"
	dan        = "dan@roofright.example"
	doyle      = "chris@doyles.example"
	hugh       = "hugh@oakandash.example"
	kofi       = "kofi@brightwater.example"
	lena       = "lena@brightwater.example"
	marta      = "marta@tilework.example"
	noor       = "noor@fieldnote.example"
	priya      = "priya@ledgers.example"
	tom        = "tom@wrens.example"
	yang       = "chris@smallstudio.example"
	designList = "leave@dispatch.example"
	gardenList = "unsubscribe@pottingshed.example"
)

// life is the contents of testdata/household.
type life struct {
	People map[string]string
	Note   []struct{ Key, Title, Text string }
	Mail   []oldMail
	Event  []oldEvent
}

type oldMail struct {
	ID, Folder, From, To, Cc, Subject, Body string
	Answers, Unsubscribe, File, Content     string
	Date                                    time.Time
	Unread                                  bool
}

type oldEvent struct {
	Title, Place string
	Start        time.Time
	Minutes      int
	Weekly       bool
	With         []string
}

// home is a stage in Ada's own mailbox, which knows how things stood before Envoy touched them.
type home struct {
	*stage
	calendar     world.Calendar
	mailBefore   map[string]mailState
	eventsBefore []diaryEntry
	// last is the latest mail that Ada got from Envoy, questions aside.
	last world.Seen
}

// household returns Ada's own mailbox, notes and calendar, after one idle run.
func household(t *testing.T) *home {
	if testing.Short() {
		t.Skip("it starts a calendar server")
	}
	s := &home{stage: begin(t)}
	s.OwnMailbox()
	l := s.readLife()
	for _, note := range l.Note {
		s.Note(note.Key, note.Title, note.Text)
	}
	s.fillMailbox(l)
	s.fillCalendar(l)
	s.mailBefore, s.eventsBefore = s.mailStates(), s.allEvents()
	s.Run()
	return s
}

func (s *home) readLife() (all life) {
	files, err := filepath.Glob("../../../testdata/household/*.toml")
	s.Must(err)
	for _, file := range files {
		part := life{People: all.People}
		data, err := os.ReadFile(file)
		s.Must(cmp.Or(err, toml.Unmarshal(data, &part)))
		all = life{
			part.People, append(all.Note, part.Note...),
			append(all.Mail, part.Mail...), append(all.Event, part.Event...),
		}
	}
	slices.SortStableFunc(all.Mail, func(a, b oldMail) int { return a.Date.Compare(b.Date) })
	return all
}

func (s *home) fillMailbox(l life) {
	s.Box.Recreate("Receipts")
	s.Box.Recreate("School")
	references := map[string]string{}
	for _, m := range l.Mail {
		header := map[string]string{
			"Message-ID": messageID(m.ID), "Date": m.Date.Format(time.RFC1123Z),
			"To": l.People[cmp.Or(m.To, "ada")], "Cc": l.People[m.Cc], "List-Unsubscribe": m.Unsubscribe,
		}
		if m.Answers != "" {
			references[m.ID] = strings.TrimSpace(references[m.Answers] + " " + messageID(m.Answers))
			header["In-Reply-To"], header["References"] = messageID(m.Answers), references[m.ID]
		}
		var flags []string
		if !m.Unread {
			flags = append(flags, `\Seen`)
		}
		if slices.ContainsFunc(l.Mail, func(r oldMail) bool { return r.Answers == m.ID && r.Folder == "Sent" }) {
			flags = append(flags, `\Answered`)
		}
		raw := s.Compose(world.Mail{
			From: l.People[cmp.Or(m.From, "ada")], Subject: m.Subject, Body: m.Body,
			Header: header, Files: m.files(), Unproven: m.Folder == "Sent",
		})
		s.Box.Deliver(m.Folder, raw, m.Date, flags...)
	}
}

func (m oldMail) files() []message.File {
	switch filepath.Ext(m.File) {
	case ".pdf":
		return []message.File{{Name: m.File, Type: "application/pdf", Data: pdf(strings.Split(m.Content, "\n")...)}}
	case ".csv":
		return []message.File{{Name: m.File, Type: "text/csv", Data: []byte(m.Content + "\n")}}
	case ".ics":
		data := strings.ReplaceAll(m.Content+"\n", "\n", "\r\n")
		return []message.File{{Name: m.File, Type: "text/calendar; method=REQUEST", Data: []byte(data)}}
	}
	return nil
}

const idSuffix = "@household.example"

func messageID(id string) string { return "<" + id + idSuffix + ">" }

// threadOf is the header of a reply to one of the household's mails.
func threadOf(id string) map[string]string {
	return map[string]string{"In-Reply-To": messageID(id), "References": messageID(id)}
}

// march is a time in March 2027; a date outside 1 to 31 runs into the months around it.
func march(date, hour, minute int) time.Time {
	return time.Date(2027, 3, date, hour, minute, 0, 0, time.UTC)
}

func (s *home) until(then time.Time) { s.Advance(then.Sub(s.Now())) }

// request is a new mail from Ada to Envoy. It returns what she is told.
func (s *home) request(subject, body string) string {
	s.T.Helper()
	s.Ask(subject, body)
	return s.heard()
}

// followUp is Ada's reply to Envoy's last mail. It returns what she is told.
func (s *home) followUp(body string) string {
	s.T.Helper()
	s.Advance(5 * time.Minute)
	s.Reply(s.last, world.Mail{Body: body})
	return s.heard()
}

// about is Ada's forward of one of her mails to Envoy, with a word on top. It returns what she is told.
func (s *home) about(id, body string) string {
	s.T.Helper()
	_, m := s.locate(id)
	forward := world.Mail{
		Subject: "Fwd: " + m.Subject, Header: threadOf(id),
		Body: body + "\n\n---------- Forwarded message ---------\nFrom: " + m.From.String() +
			"\nSubject: " + m.Subject + "\n\n" + m.Text,
	}
	for _, a := range m.Attachments {
		forward.Files = append(forward.Files, message.File{Name: a.Name, Type: a.Type, Data: a.Data})
	}
	s.Deliver(forward)
	return s.heard()
}

// copyEnvoy is a mail from Ada to someone else: it is in Sent, and Envoy's copy comes to the inbox.
func (s *home) copyEnvoy(to, subject, body string) {
	header := map[string]string{"To": to, "Cc": world.PlusForm, "Message-ID": "<copied@example.org>"}
	m := world.Mail{From: "Ada Wren <" + world.Owner + ">", Subject: subject, Body: body, Header: header}
	s.Deliver(m)
	m.Folder, m.Unproven, m.Flags = "Sent", true, read
	s.Deliver(m)
}

// answerAs is somebody's reply to a mail of Envoy's, addressed as a mail program would.
func (s *home) answerAs(from string, to world.Seen, body string) {
	address, err := mail.ParseAddress(cmp.Or(to.Get("Reply-To"), to.Get("From")))
	s.Must(err)
	s.Reply(to, world.Mail{From: from, Body: body, Header: map[string]string{"To": address.Address}})
}

// arrive delivers somebody else's mail to Ada, under an id by which the checks know it.
func (s *home) arrive(id string, m world.Mail) {
	if m.Header == nil {
		m.Header = map[string]string{}
	}
	m.Header["Message-ID"] = messageID(id)
	s.Deliver(m)
	s.mailBefore[id] = mailState{Folder: "INBOX"}
}

// heard settles, and returns the text of what Ada got, which must be something.
func (s *home) heard() string {
	s.T.Helper()
	mails := s.settle()
	if len(mails) == 0 {
		s.T.Fatal("Ada was told nothing")
	}
	s.last = mails[len(mails)-1]
	return textOf(mails)
}

// quiet settles, and fails the test if Ada got anything, even a question.
func (s *home) quiet() {
	s.T.Helper()
	before := len(s.SentTo(world.Owner))
	s.settle()
	if got := s.SentTo(world.Owner)[before:]; len(got) > 0 {
		s.T.Errorf("Ada should have been left in peace, but got:\n%s", textOf(got))
	}
}
