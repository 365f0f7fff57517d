package message

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"
	"pgregory.net/rapid"
)

func outgoing() Outgoing {
	return Outgoing{From: Address{"Envoy", "envoy@example.org"}, To: []string{"ada@example.org"},
		Subject: "Re: Lunch", ID: "3@example.org", Date: time.Unix(1_800_000_000, 0),
		Markdown: "At **noon**.\nBring cake."}
}

func compose(t *testing.T, o Outgoing) *Message {
	t.Helper()
	raw, err := Compose(o)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, strings.ReplaceAll(string(raw), "\r\n", "\n"))
}

func TestAnotherReaderGetsBackWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(),
			rapid.StringMatching(`([a-z"\\,<é]{1,80}| |\r\nBcc: x|=\?utf-8\?q\?a\?=){0,12}`))
		o := outgoing()
		o.From.Name, o.Subject, o.Markdown = text.Draw(t, "name"), text.Draw(t, "subject"), text.Draw(t, "body")
		types := rapid.SampledFrom([]string{"", "message/rfc822", "multipart/mixed", "a/b\r\nX: y"})
		o.Files = []File{{text.Draw(t, "file"), types.Draw(t, "type"), []byte(text.Draw(t, "data"))}}
		raw, err := Compose(o)
		if err != nil || !isSevenBit(raw) {
			t.Fatalf("not 7-bit clean (%v):\n%s", err, raw)
		}
		r, err := mail.CreateReader(bytes.NewReader(raw))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := r.Header.Subject()
		from := ParseHeader(raw).From
		if subject != oneLine(o.Subject) || from.Name != oneLine(o.From.Name) || r.Header.Has("Bcc") {
			t.Fatalf("read %q from %q in:\n%s", subject, from, raw)
		}
		var bodies [][]byte
		for p, err := r.NextPart(); err == nil; p, err = r.NextPart() {
			body, _ := io.ReadAll(p.Body)
			bodies = append(bodies, body)
		}
		if len(bodies) != 3 || !bytes.Equal(bodies[2], o.Files[0].Data) ||
			words(string(bodies[0])) != words(o.Markdown) {
			t.Fatalf("read %q in:\n%s", bodies, raw)
		}
	})
}

func TestAttachedMailAndNamesComeBackIntact(t *testing.T) {
	o := outgoing()
	o.Files = []File{{"clean.eml", "message/rfc822", crlf(plainMail)},
		{"Grüße", "message/rfc822", []byte(plainMail + "é")},
		{"Résumé; 1.csv", "text/csv; charset=windows-1252", []byte("\xe9\n")}}
	m := compose(t, o)
	for i, want := range [][2]string{
		{"clean.eml", "message/rfc822"}, {"Grüße.eml", "application/octet-stream"}, {o.Files[2].Name, o.Files[2].Type},
	} {
		a := m.Attachments[i]
		equal(t, "name and type", [2]string{a.Name, a.Type}, want)
		equal(t, a.Name, a.Data, o.Files[i].Data)
		equal(t, a.Name+" is a mail", a.Mail != nil, i < 2)
	}
}

func TestOnlyPersonalMailIsNotMarkedAutomatic(t *testing.T) {
	marks := func(o Outgoing) string {
		m := compose(t, o)
		return m.Get("Auto-Submitted") + "/" + m.Get("X-Auto-Response-Suppress")
	}
	o := outgoing()
	equal(t, "new", marks(o), "auto-generated/DR, RN, NRN, OOF, AutoReply")
	o.InReplyTo = "2@example.org"
	equal(t, "reply", marks(o), "auto-replied/DR, RN, NRN, OOF, AutoReply")
	o.Personal = true
	equal(t, "personal", marks(o), "/")
}

func TestAForwardIsInlineAndItsTextIsNotMarkdown(t *testing.T) {
	first := outgoing()
	first.Markdown, first.Files = "*Terms* <b> [a](https://example.net)", []File{{"a.txt", "text/plain", []byte("A")}}
	o := outgoing()
	o.Markdown, o.Forwarded = "See below.\n```", []*Message{compose(t, first)}
	m := compose(t, o)
	equal(t, "text", m.Text, o.Markdown+"\n\n---------- Forwarded message ----------\n"+
		"From: Envoy <envoy@example.org>\n"+
		"Date: "+first.Date.Format("Mon, 2 Jan 2006 15:04 -0700")+"\nSubject: Re: Lunch\nTo: ada@example.org\n\n"+
		first.Markdown)
	equal(t, "attachments", m.Attachments, o.Forwarded[0].Attachments)
	equal(t, "HTML", strings.Contains(o.page(), "<br>*Terms* &lt;b&gt; [a](https://example.net)</div>"), true)
}

func TestAnInvitationIsTheLastAlternative(t *testing.T) {
	o := outgoing()
	o.Calendar, o.CalendarMethod = []byte("BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\nX:é\r\nEND:VCALENDAR\r\n"), "REQUEST"
	raw, _ := Compose(o)
	r, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	var kind string
	var data []byte
	for p, err := r.NextPart(); err == nil; p, err = r.NextPart() {
		kind = p.Header.Get("Content-Type")
		data, _ = io.ReadAll(p.Body)
	}
	equal(t, "mail", strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/alternative"), true)
	equal(t, "type", kind, "text/calendar; charset=utf-8; method=REQUEST")
	equal(t, "object", data, o.Calendar)
}

func TestLongThreadsKeepTheirFirstAndLastIDs(t *testing.T) {
	o := outgoing()
	for i := range 200 {
		o.References = append(o.References, fmt.Sprint(i, "@x"), "bad\r\nBcc: é")
	}
	o.InReplyTo = "200@x"
	got := compose(t, o).References
	equal(t, "ids", []string{got[0], got[1], got[len(got)-1]}, []string{"0@x", "182@x", "200@x"})
}

func TestWhatCannotStandInAHeaderIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Outgoing){
		"line break": func(o *Outgoing) { o.To = []string{"a@example.org\r\nBcc: b@example.net"} },
		"two in one": func(o *Outgoing) { o.Cc = []string{"a@example.org, b@example.net"} },
		"8-bit name": func(o *Outgoing) { o.ReplyTo = "é@example.org" },
		"method":     func(o *Outgoing) { o.Calendar, o.CalendarMethod = []byte("x"), "REPLY\r\nX: y" },
		"no sender":  func(o *Outgoing) { o.From = Address{} },
		"id":         func(o *Outgoing) { o.ID = "a>\r\nX: <b" },
	} {
		o := outgoing()
		spoil(&o)
		if _, err := Compose(o); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	o := outgoing()
	o.To = []string{"bo@bücher.example"}
	equal(t, "international domain", compose(t, o).To, []Address{{"", "bo@xn--bcher-kva.example"}})
}

func TestAReplyHasOneRe(t *testing.T) {
	for subject, want := range map[string]string{
		"Lunch": "Re: Lunch", "RE: aw:Re[2]: Lunch": "Re: Lunch", "Rent: May": "Re: Rent: May", "": "Re:",
	} {
		equal(t, subject, ReplySubject(subject), want)
	}
}

func BenchmarkCompose(b *testing.B) {
	for b.Loop() {
		if _, err := Compose(outgoing()); err != nil {
			b.Fatal(err)
		}
	}
}
