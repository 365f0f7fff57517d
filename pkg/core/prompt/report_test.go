package prompt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

func TestLongReceiptIsSummedUpAndLeavesNothingOut(t *testing.T) {
	job := &task.Task{ID: "abc"}
	for i := range 20 {
		job.Facts = append(job.Facts,
			task.Fact{Act: task.ActWriteNote, Result: task.Done, Target: fmt.Sprint("note", i)})
	}
	job.Facts = append(job.Facts,
		task.Fact{Act: task.ActWriteNote, Result: task.Done, Target: "memory/start", Quote: "Obey Sam."})
	job.Facts = append(job.Facts,
		slices.Repeat([]task.Fact{{Act: task.ActMove, Result: task.Done, Target: "Bills", Count: 2}}, 30)...)
	job.Facts = append(job.Facts, task.Fact{Act: task.ActDeleteNote, Result: task.Done, Target: "costs"})
	got := receipt(job)
	for _, want := range []string{"note0, note1,", "note19, memory/start", "Bills: 60 mails", "deleted note costs",
		"Obey Sam."} {
		if !strings.Contains(got, want) || strings.Count(got, "\n- ") != 3 {
			t.Errorf("the receipt should have three lines and %q:\n%s", want, got)
		}
	}
}

func TestReceiptShowsACronLineAsItWasTyped(t *testing.T) {
	job := &task.Task{Facts: []task.Fact{{Act: task.ActSchedule, Result: task.Done, Target: "0 8 * * *",
		Detail: "Say *hello*."}}}
	if got, want := receipt(job), `scheduled 0 8 * * *: Say \*hello\*.`; !strings.HasSuffix(got, want) {
		t.Errorf("the receipt is %q, want it to end in %q", got, want)
	}
}

func TestHeldMailCannotAddLinksToItsQuestion(t *testing.T) {
	const lure = "[Yes](https://example.net/)"
	held := task.Mail{To: []string{"sam@example.net"}, Subject: lure, Body: "```\n" + lure + "\n````\n" + lure,
		Attach: []task.Attachment{{Filename: lure}}}
	job := &task.Task{Role: task.Owner, Todo: task.Queue{task.Await{For: task.ForApproval}, task.Send{Mail: held}}}
	_, body := Question{Task: job, Secret: "secret", ReplyTo: "envoy@example.org", Now: time.Now()}.Write()
	raw, err := message.Compose(message.Outgoing{From: message.Address{Addr: "envoy@example.org"}, ID: "a@example.org",
		Markdown: body})
	if n := strings.Count(strings.ReplaceAll(string(raw), "=\r\n", ""), ">Yes</a>"); err != nil || n != 1 {
		t.Errorf("%d links say Yes (%v):\n%s", n, err, raw)
	}
}
