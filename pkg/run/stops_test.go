package run_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

// throttle has the model put off, for an hour, every prompt that holds word.
func throttle(w *world.World, word, otherwise string) {
	w.Model.Handle(func(call world.Call) world.Answer {
		if strings.Contains(call.Prompt, word) {
			return world.Answer{Status: 429, Header: map[string][]string{"Retry-After": {"3600"}}}
		}
		return world.Answer{Content: otherwise}
	})
}

func TestTaskThatIsStoppedRunAfterRunWhileOthersWorkEscalates(t *testing.T) {
	w := started(t)
	throttle(w, "Cursed", world.Say("Done."))
	w.Ask("Cursed", "")
	for n := range 3 {
		if _, err := w.Try(run.Options{}); fault.ClassOf(err) != fault.Outage {
			t.Fatalf("run %d gave %v", n, err)
		}
		w.Ask(fmt.Sprint("Fine ", n), "")
	}
	w.Contains(textOf(w.SentTo("")), "Re: Cursed", "could not call the model", "429")
	w.Run()
}

func TestOutageThatStopsEveryTaskEscalatesNone(t *testing.T) {
	w := started(t)
	throttle(w, "Cursed", "")
	for range 5 {
		w.Ask("Cursed", "")
		if _, err := w.Try(run.Options{}); err == nil {
			t.Fatal("the run succeeded")
		}
	}
	answerAlways(w, world.Say("Done."))
	w.Run()
	if got := strings.Count(textOf(w.SentTo("")), "Done."); got != 5 {
		t.Errorf("%d requests were answered, want 5", got)
	}
}

func TestGuestWhoStopsTheRunDoesNotStopOtherGuests(t *testing.T) {
	w := started(t)
	throttle(w, "Cursed", `{"status": "complete"}`)
	w.Deliver(world.Mail{From: world.Stranger, Subject: "Cursed"})
	for n := range 3 {
		if _, err := w.Try(run.Options{}); err == nil {
			t.Fatalf("run %d succeeded", n)
		}
		if open := openTasks(w); len(open) > 1 {
			t.Fatalf("run %d left %+v", n, open)
		}
		w.Deliver(world.Mail{From: world.Stranger, Subject: "Fine"})
	}
	w.Run()
}

func TestStepThatTheMailboxAlwaysPutsOffEscalates(t *testing.T) {
	w := started(t)
	w.IMAP.Always("MOVE", testbed.Action{Reply: "TAG NO [UNAVAILABLE] Back soon"})
	answerAlways(w, `{"move_emails": [{"ref": "m1", "folder": "Archive"}], "status": "complete"}`)
	w.Ask("File this", "")
	var log bytes.Buffer
	for range 3 {
		_, _ = w.Try(run.Options{Log: zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.WarnLevel)})
	}
	w.Contains(w.Only(w.SentTo("")).Text, "could not move mail", "Back soon")
	w.Contains(log.String(), "task stopped", "step given up")
	w.Lacks(log.String(), "File this")
	w.Run()
}

func TestCrashEscalatesItsTaskInTheSameRun(t *testing.T) {
	w := started(t)
	w.Ask("Cursed", "")
	w.Ask("Fine", "")
	_, err := w.Try(run.Options{Observe: func(step run.Step) {
		if step.Task.Request.Subject == "Cursed" && task.Is[task.Think](step.Task.Todo[0]) {
			panic("a bug")
		}
	}})
	w.Must(err)
	wantTotals(w, 1, 2)
	w.Contains(textOf(w.SentTo("")), "a fault in Envoy itself: a bug", "Done.")
}

func TestFullMailboxCostsOnlyTheCopyInSent(t *testing.T) {
	w := started(t)
	w.IMAP.Always("CREATE", testbed.Action{Reply: "TAG NO [OVERQUOTA] Mailbox is full"})
	w.IMAP.Always("APPEND", testbed.Action{Reply: "TAG NO [OVERQUOTA] Mailbox is full"})
	w.Ask("Peru", "")
	var log bytes.Buffer
	_, err := w.Try(run.Options{Log: zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.WarnLevel)})
	w.Must(err)
	w.Contains(log.String(), "no copy filed in Sent")
	wantTotals(w, 1, 1)
	if !w.Only(w.List("INBOX")).Has(`\Answered`) {
		t.Error("the request is not marked as answered")
	}
}

func TestQuestionThatIsTooLargeForTheServerGoesWithoutItsFiles(t *testing.T) {
	w := started(t)
	w.SMTP.Once("MAIL FROM", testbed.Action{Reply: "552 5.3.4 Message size exceeds fixed limit"})
	answerAlways(w, `{"send_emails": [{"to": ["sam@example.net"], "attach": ["m1.1"]}], "status": "complete"}`)
	w.Deliver(world.Mail{Body: "For sam@example.net.", Files: []message.File{{Name: "plan.txt", Data: []byte("Plan")}}})
	w.Run()
	question := w.Only(w.SentTo(""))
	w.Contains(question.Text, "Attached: plan.txt")
	if question.Attachments != nil {
		t.Errorf("the question has %d files", len(question.Attachments))
	}
}
