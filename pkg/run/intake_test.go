package run_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

func TestOwnerIsToldOnceOfARequestThatIsNotTaken(t *testing.T) {
	for why, mail := range map[string]world.Mail{
		"marked as answered": {Flags: []string{`\Seen`, `\Answered`}},
		"marked as deleted":  {Flags: []string{`\Deleted`}},
		"--since":            {Age: 30 * 24 * time.Hour},
	} {
		t.Run(why, func(t *testing.T) {
			w := started(t)
			mail.Subject = "Peru"
			w.Deliver(mail)
			w.Run()
			w.Run()
			wantTotals(w, 0, 1)
			w.Contains(lastToOwner(w).Text, "Peru", why)
		})
	}
}

func TestAnsweredRequestThatIsMovedBackIsNoNews(t *testing.T) {
	w := started(t)
	asked := w.Ask("Peru", "")
	w.Run()
	w.Box.Deliver("INBOX", asked.Raw, w.Now(), `\Seen`, `\Answered`)
	w.Run()
	wantTotals(w, 1, 1)
}

func TestOwnerIsToldOfRequestsBehindAQueueOfForgedMailAndTheQueueEnds(t *testing.T) {
	w := started(t)
	for n := range 30 {
		w.Deliver(world.Mail{Subject: fmt.Sprint("Forged ", n), Unproven: true})
	}
	w.Deliver(world.Mail{Subject: "Real", Unproven: true})
	w.Run()
	w.Contains(textOf(w.SentTo("")), "Real", "put off 26 requests")
	runNextWeek(w)
	for _, row := range openTasks(w) {
		if run.Postponed(row) {
			t.Errorf("%q is still in the queue", row.Subject)
		}
	}
}

func TestFailedDMARCOutweighsTheSecretAddress(t *testing.T) {
	w := started(t)
	w.Set("trust.tag", "k3vq7x2m7hd4")
	w.Deliver(world.Mail{Header: map[string]string{
		"To":                     "envoy+k3vq7x2m7hd4@example.org",
		"Authentication-Results": world.Receiver + "; dmarc=fail header.from=example.org",
	}})
	w.Run()
	wantTotals(w, 0, 1)
	w.Contains(lastToOwner(w).Subject, "Did you send this?")
}

func TestMailThatEnvoyWroteInTheOwnersNameIsNoRequest(t *testing.T) {
	w := started(t)
	w.Deliver(world.Mail{Header: map[string]string{"Message-ID": "<0123456789abcdef.envoy@example.org>"}})
	w.Run()
	wantTotals(w, 0, 0)
}

func TestOwnerIsAskedAboutARequestWithEnvoyInBcc(t *testing.T) {
	w := started(t)
	w.Set("address", "ada+envoy@example.org")
	w.Deliver(world.Mail{Header: map[string]string{"To": world.Stranger, "Delivered-To": "ada+envoy@example.org"}})
	w.Run()
	wantTotals(w, 0, 1)
}

func TestReplyToTheOwnersPlainAddressCountsAndItsQuestionLeavesTheInbox(t *testing.T) {
	w := started(t)
	w.Set("address", "ada+envoy@example.org")
	answerAlways(w, `{"send_emails": [{"to": ["sam@example.net"], "body": "Noon."}], "status": "complete"}`)
	w.Deliver(world.Mail{Body: "Tell sam@example.net.", Header: map[string]string{"To": "ada+envoy@example.org"}})
	w.Run()
	question := lastToOwner(w)
	w.Box.Deliver("INBOX", question.Raw, w.Now())
	w.Reply(question, world.Mail{Body: "yes", Header: map[string]string{"To": world.Owner, "Cc": world.Stranger}})
	w.Run()
	wantTotals(w, 1, 1)
	w.Reply(question, world.Mail{Body: "yes", Header: map[string]string{"To": world.Owner}})
	w.Run()
	toSam := w.Only(w.SentTo(world.Stranger))
	w.Contains(w.Only(w.List("Archive")).ID, question.ID)

	answerAlways(w, world.Say("Welcome."))
	w.Reply(toSam, world.Mail{Body: "A note to myself.", Header: map[string]string{"To": world.Owner}})
	w.Reply(lastToOwner(w), world.Mail{Body: "Thanks.", Subject: "Re: that",
		Header: map[string]string{"To": world.Owner}})
	w.Run()
	wantTotals(w, 2, 4)
}

func TestOwnMailboxKeepsEnvoysAnswersOutOfSentAndDraftsAsTheOwner(t *testing.T) {
	w := started(t)
	w.OwnMailbox()
	answerAlways(w, `{"send_emails": [{"to": ["sam@example.net"], "body": "Noon.", "draft": true},
		{"body": "Drafted."}], "status": "complete"}`)
	w.Ask("Draft", "Write to sam@example.net.")
	w.Run()
	w.Contains(lastToOwner(w).Text, "Drafted.")
	if draft := w.Only(w.List("Drafts")); draft.From.Addr != world.Owner || draft.Automatic || w.List("Sent") != nil {
		t.Errorf("Sent has %d mails, and the draft is:\n%s", len(w.List("Sent")), draft.Raw)
	}
}

func TestFirstRunTellsOnlyOfOldMailThatWasARequest(t *testing.T) {
	for requests := range 2 {
		w := world.New(t)
		w.OwnMailbox()
		w.Deliver(world.Mail{From: world.Stranger, Age: 3 * week})
		w.Deliver(world.Mail{Age: 3 * week, Header: map[string]string{"To": world.Owner}})
		for range requests {
			w.Deliver(world.Mail{Age: 3 * week})
		}
		w.Run()
		wantTotals(w, 0, requests)
		if requests > 0 {
			w.Contains(lastToOwner(w).Text, "1 unread request that")
		}
	}
}

func TestRequestThatIsFiledElsewhereMidTaskKeepsItsAttachments(t *testing.T) {
	w := started(t)
	answerAlways(w, sleeps)
	asked := w.Deliver(world.Mail{Files: []message.File{{Name: "plan.txt", Data: []byte("Dig at dawn.")}}})
	w.Run()
	w.Box.Remove("INBOX", w.Only(w.List("INBOX")).UID)
	w.Box.Recreate("Projects")
	w.Box.Deliver("Projects", asked.Raw, w.Now(), `\Seen`)
	w.Model.Handle(func(call world.Call) world.Answer {
		if strings.Contains(call.Prompt, "Dig at dawn.") {
			return world.Answer{Content: world.Say("Read it.")}
		}
		return world.Answer{Content: `{"read_attachments": ["m1.1"], "status": "working"}`}
	})
	runNextWeek(w)
	w.Contains(w.Only(w.SentTo("")).Text, "Read it.")
}
