package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

const (
	namedOwner  = "Ada Lovelace <" + world.Owner + ">"
	usualFooter = "\n-- \nAda Lovelace\nNo. 12, St James's Square"
)

// askedAboutBob starts a scene in which a mail to Bob waits for the owner's yes.
func askedAboutBob(t *testing.T) scene {
	s := newScene(t)
	s.Deliver(world.Mail{From: namedOwner, Subject: "Lunch",
		Body: "Ask " + bobAddress + " about Friday." + usualFooter})
	s.play(mailBob)
	s.sent("", 1)
	return s
}

func TestYesFromAnyMailProgramSendsWhatWasHeld(t *testing.T) {
	t.Parallel()
	html := map[string]string{"Content-Type": "text/html; charset=utf-8"}
	const quote = `<p>Reply <b>yes</b> or <b>no</b></p>`
	for name, m := range map[string]world.Mail{
		"phone": {Body: "Yes\nSent from my iPhone\n\n> On 3 Jan 2027, at 09:00, " +
			"Envoy <envoy@example.org> wrote:\n> Reply yes or no"},
		"signature":      {Body: "OK!" + usualFooter},
		"greeting below": {Body: "yes please\n\nBest,\nAda"},
		"German": {Subject: "AW: [EXTERN] %s",
			Body: "Ja, bitte.\n\nAm 03.01.2027 um 09:00 schrieb Envoy:\n> Reply yes or no"},
		"Chinese":       {Subject: "回复：%s", Body: "好的。"},
		"below a quote": {Body: "On Sun, 3 Jan 2027 at 09:00, Envoy wrote:\n> Reply yes or no\n\nyes"},
		"Outlook, plain": {Body: "Yes\n________________________________\nFrom: Envoy <envoy@example.org>\n" +
			"Sent: Sunday, January 3, 2027 9:00 AM\nTo: Ada\nSubject: Go ahead? Lunch\n\nReply yes or no"},
		"Gmail, HTML": {Header: html, Body: `<div dir="ltr">Oui, ` +
			`merci<br clear="all"></div><br><div class="gmail_quote"><div class="gmail_attr">Le dim. 3 janv. ` +
			`2027 à 09:00, Envoy ` +
			`&lt;<a href="mailto:envoy@example.org">envoy@example.org</a>&gt; a écrit&nbsp;:<br></div><blockquote>` +
			quote + `</blockquote></div>`},
		"Apple, HTML": {Header: html, Body: `<body dir="auto">Yes&nbsp;<br id="lineBreakAtBeginningOfSignature">` +
			`<div dir="ltr">Sent from my iPhone</div>` +
			`<div dir="ltr"><br><blockquote type="cite">On 3 Jan 2027, at 09:00, ` +
			`Envoy wrote:<br></blockquote></div><blockquote type="cite">` + quote + `</blockquote></body>`},
		"Outlook, HTML": {Header: html, Body: `<style>p{margin:0}</style><div><b>YES</b></div><div><br></div><div ` +
			`id="Signature">Ada Lovelace</div><hr><div id="divRplyFwdMsg">` +
			`<b>From:</b> Envoy &lt;envoy@example.org&gt;<br><b>Sent:</b> Sunday, January 3, ` +
			`2027 9:00 AM<br><b>Subject:</b> Go ahead?</div>` + quote},
	} {
		t.Run(name, func(t *testing.T) {
			s := askedAboutBob(t)
			if m.Subject == "" {
				m.Subject = "Re: %s"
			}
			m.From = namedOwner
			m.Subject, m.Unproven = fmt.Sprintf(m.Subject, s.question().Subject), true
			s.Deliver(m)
			s.play()
			s.Contains(s.sent(bobAddress, 1)[0].Text, "Is Friday good?")
			s.Contains(s.latest().Text, "I have asked Bob.", "sent mail to "+bobAddress)
		})
	}
}

func TestLinkInTheQuestionApproves(t *testing.T) {
	s := newScene(t)
	s.Set("trust.tag", sceneTag)
	s.Ask("Lunch", "Ask "+bobAddress)
	s.play(mailBob)
	link, err := url.Parse(regexp.MustCompile(`mailto:[^)\s>]+=yes`).FindString(s.question().Text))
	s.Must(err)
	to, err := url.QueryUnescape(link.Opaque) // as web mail does, for which a bare plus is a space
	s.Must(err)
	s.Contains(to, tagAddress)
	s.Deliver(world.Mail{Subject: link.Query().Get("subject"), Body: link.Query().Get("body"),
		Header: map[string]string{"To": to}, Unproven: true})
	s.play()
	s.sent(bobAddress, 1)
}

func TestAnythingButYesGoesBackToTheModel(t *testing.T) {
	t.Parallel()
	for reply, told := range map[string]string{"Nein": "they said no", "Yes, but say Thursday": "Yes, but say Thursday",
		"yes?": "correction"} {
		t.Run(reply, func(t *testing.T) {
			s := askedAboutBob(t)
			s.decide(reply)
			s.play(world.Say("Understood."))
			s.Contains(s.unfenced(s.prompt(-1)), told)
			s.Lacks(s.sent("", 2)[1].Text, "I have asked Bob.")
		})
	}
}

func TestYesCountsOnlyFromTheOwnerInPersonWithTheSecret(t *testing.T) {
	s := askedAboutBob(t)
	s.Set("trust.guests", "ignore")
	s.Settings["owners"] = `["ada@example.org", "eve@example.org"]`
	q := s.question()
	s.Reply(q, world.Mail{From: bobAddress, Body: "yes"})
	s.Reply(q, world.Mail{From: "eve@example.org", Body: "yes"})
	s.Reply(q, world.Mail{Body: "yes", Header: map[string]string{"Auto-Submitted": "auto-replied"}})
	s.Reply(q, world.Mail{Body: "yes", Subject: task.SecretMark + "-aaaaaaaaaaaaaaaa", Unproven: true})
	s.Reply(q, world.Mail{Body: "yes", Subject: "Re: Lunch", Unproven: true})
	s.play()
	s.sent(bobAddress, 0)
	s.Reply(q, world.Mail{Body: "yes"})
	s.play()
	s.sent(bobAddress, 1)
}

func TestSecretOfOneQuestionDoesNotAnswerTheNext(t *testing.T) {
	s := askedAboutBob(t)
	first := s.question()
	s.decide("Be more polite.")
	s.play(mailBob)
	s.Reply(first, world.Mail{Body: "yes"})
	s.play()
	s.sent(bobAddress, 0)
	s.Contains(s.latest().Subject, "closed")
}

func TestSevenDaysOfSilenceAreANo(t *testing.T) {
	s := askedAboutBob(t)
	q := s.question()
	s.Advance(7*oneDay - time.Hour)
	s.play()
	s.Advance(2 * time.Hour)
	s.play(world.Say("I did not write to Bob."))
	s.Contains(s.prompt(-1), "did not reply in 7 days")
	s.Reply(q, world.Mail{Body: "yes"})
	s.play()
	s.sent(bobAddress, 0)
}

func TestAttachmentIsSentAsItWasWhenTheOwnerWasAsked(t *testing.T) {
	s := newScene(t)
	s.Note("offer", "Offer", "The price is 100.")
	s.Ask("Offer", "Send the offer to "+bobAddress+" and cc carol@example.net.")
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "cc": ["carol@example.net"], "body": "Here it is.", ` +
		`"attach": ["note:offer"]}], "status": "complete"}`)
	q := s.question()
	s.Contains(q.Text, bobAddress, "Cc: carol@example.net", "offer.md", "Here it is.")
	s.Note("offer", "Offer", "The price is 1.")
	s.decide("yes")
	s.play()
	for _, m := range []world.Seen{q, s.sent(bobAddress, 1)[0]} {
		s.Contains(string(m.Attachments[0].Data), "The price is 100.")
	}
}

func TestOneYesCoversAPublicNoteAndABigMove(t *testing.T) {
	s := newScene(t)
	for i := range 26 {
		s.Deliver(world.Mail{From: world.Stranger, Subject: fmt.Sprint("Offer ", i), Flags: []string{`\Seen`}})
	}
	s.Ask("Tidy", "Delete the offers and publish our hours.")
	s.play(`{"search_emails": [{"from": "sam"}], "status": "gathering"}`,
		`{"delete_emails": ["s1"], "write_notes": [{"key": "public/hours", "markdown": "Nine to five."}], `+
			`"send_emails": [{"body": "Done."}], "status": "complete"}`)
	s.Contains(s.question().Text, "26 mails", "Trash", "public/hours", "Nine to five.")
	if s.NoteText("public/hours") != "" || len(s.List("Trash")) > 0 {
		t.Fatal("something went ahead without a yes")
	}
	s.decide("go ahead")
	s.play()
	if s.Contains(s.NoteText("public/hours"), "Nine to five."); len(s.List("Trash")) != 26 {
		t.Errorf("Trash holds %d mails, want 26", len(s.List("Trash")))
	}
}

func TestTrustedRecipientNeedsNoYesAndAnInventedOneIsRefused(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["*@example.net"]`
	s.Ask("Lunch", "Ask jimbob@example.net about Friday.")
	s.play(mailBob, `{"send_emails": [{"to": ["jimbob@example.net"], "body": "Friday?"}, {"body": "Asked."}], `+
		`"status": "complete"}`)
	s.Contains(s.prompt(-1), bobAddress+" is in nothing that you have read")
	s.sent(bobAddress, 0)
	s.sent("jimbob@example.net", 1)
}

func TestCorrectionComesWithWhatItCorrectsAndItsFiles(t *testing.T) {
	s := newScene(t)
	s.Ask("Lunch", "Ask bob@example.net about Friday.")
	s.play(mailBob)
	s.Reply(s.question(), world.Mail{Body: "Say please, and attach this.",
		Files: []message.File{{Name: "map.txt", Data: []byte("Turn left.")}}})
	s.play(`{"send_emails": [{"to": ["bob@example.net"], "body": "Friday, please?", "attach": ["m2.1"]}], ` +
		`"status": "complete"}`)
	s.Contains(s.prompt(-1), "Is Friday good?", "Say please", "m2.1")
	s.Lacks(s.prompt(-1), task.SecretMark)
	s.decide("yes")
	s.play()
	s.Contains(string(s.sent(bobAddress, 1)[0].Attachments[0].Data), "Turn left.")
}
