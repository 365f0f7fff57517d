package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

var promptTooLong = world.Answer{Status: 400,
	Content: `{"error": {"code": "context_length_exceeded", "message": "Too long for test-mini."}}`}

func TestUnusableAnswerEscalatesAfterThreeCallsAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]world.Answer{
		"refusal": {Status: 200,
			Content: `{"choices": [{"finish_reason": "stop", "message": {"refusal": "I will not."}}]}`},
		"cut off": {Status: 200, Content: `{"choices": [{"finish_reason": "length", ` +
			`"message": {"content": "{\"status\": \"complete\"}"}}]}`},
		"malformed":   {Content: "Certainly!"},
		"too long":    promptTooLong,
		"its own 500": {Status: 500, Header: http.Header{"Retry-After-Ms": {"1"}}, Content: "test-mini fell over"},
		"its own 400": {Status: 400, Content: `{"error": {"message": "test-mini says no"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Settings["limits.parallel"] = "1"
			w.Ask("Hard", "A poisoned request.")
			w.Ask("Easy", "")
			w.Model.Handle(func(call world.Call) world.Answer {
				if strings.Contains(call.Prompt, "poisoned") {
					return answer
				}
				return world.Answer{Content: world.Say("Done.")}
			})
			w.Run()
			w.Run()
			tries := slices.DeleteFunc(w.Model.Calls(),
				func(call world.Call) bool { return !strings.Contains(call.Prompt, "poisoned") })
			if want := cmp.Or(map[string]int{"its own 500": 12}[name], 3); len(tries) != want ||
				len(w.SentTo("")) != 2 {
				t.Fatalf("%d calls for the poisoned mail, want %d; %d mails sent", len(tries), want, len(w.SentTo("")))
			}
			w.Lacks(tries[len(tries)-1].Prompt, "test-mini")
			w.Contains(w.Only(w.Find("Sent", "Hard")).Text, "3 tries")
			wantRequestFlags(w, "Hard", `\Answered \Flagged \Seen`)
			wantRequestFlags(w, "Easy", `\Answered \Seen`)
		})
	}
}

func TestOldestMaterialDropsOutOfAPromptThatIsTooLong(t *testing.T) {
	t.Parallel()
	for judge, limit := range map[string]string{"the config": "4000", "the provider": "100000"} {
		t.Run(judge, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Settings["limits.prompt_tokens"] = limit
			for _, key := range []string{"first", "a", "b", "c", "d", "e", "last"} {
				w.Note(key, "Part", strings.Repeat("apple ", 300)+strings.ToUpper(key)+"END")
			}
			askJob("Fruit")(w)
			model := byTurn(map[string][]string{"Fruit": {
				`{"read_notes": ["first"], "status": "working"}`,
				`{"read_notes": ["a", "b", "c", "d", "e", "last"], "status": "working"}`, world.Say("Done."),
			}})
			w.Model.Handle(func(call world.Call) world.Answer {
				if judge == "the provider" && strings.Contains(call.Prompt, "FIRSTEND") &&
					strings.Contains(call.Prompt, "LASTEND") {
					return promptTooLong
				}
				return model(call)
			})
			w.Run()
			calls := w.Model.Calls()
			w.Contains(calls[len(calls)-1].Prompt, "Job: Fruit", "LASTEND", "dropped out")
			w.Lacks(calls[len(calls)-1].Prompt, "FIRSTEND")
			wantRequestFlags(w, "Fruit", `\Answered \Seen`)
		})
	}
}

func TestRefusedRecipientIsReportedAndTheOthersGetTheMailOnce(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Settings["trust.recipients"] = `["*@example.org"]`
	w.Server.RefuseRecipient("cy@example.org", 550)
	w.Ask("Party", "Invite bo@example.org and cy@example.org.")
	w.Model.Script(`{"send_emails": [{"to": ["cy@example.org", "bo@example.org"], "subject": "Party", `+
		`"body": "Do come."}, {"body": "Both are invited."}], "status": "complete"}`,
		world.Say("Cy cannot be reached."))
	w.Run()
	w.Only(w.SentTo("bo@example.org"))
	w.Contains(w.Model.Calls()[1].Prompt, "recipient refused")
	w.Contains(w.Only(w.SentTo(world.Owner)).Text, "Cy cannot be reached.", "bo@example.org")
}

func TestMailThatIsPutOffForHoursFailsAndHoldsUpNoGuest(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["bob@example.net"]`
	s.Server.RefuseRecipient(bobAddress, 452)
	s.Ask("Lunch", "Ask Bob.")
	s.Deliver(world.Mail{From: world.Stranger, Subject: "Offer"})
	s.Model.Script(mailBob, `{"status": "complete"}`)
	runFails(s.World, fault.Outage)
	wantTotals(s.World, 2, 0)
	s.Advance(5 * time.Hour)
	s.play(world.Say("Bob's mailbox is full."))
	s.Contains(s.prompt(-1), "it went to nobody in 4 hours")
}

func TestOwnerWhoCannotBeReachedFailsTheRunUntilTheyCan(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Server.RefuseRecipient(world.Owner, 550)
	w.Ask("Peru", "")
	w.Model.Script(world.Say("Lima."))
	w.Contains(runFails(w, fault.Setup), world.Owner)
	wantRequestFlags(w, "Peru", "")
	w.Server.RefuseRecipient(world.Owner, 0)
	w.Run()
	w.Contains(w.Only(w.SentTo(world.Owner)).Text, "Lima.")
	wantRequestFlags(w, "Peru", `\Answered \Seen`)
}

func TestServerWithoutMoveOrUIDPlusLosesAndDoublesNoMail(t *testing.T) {
	t.Parallel()
	for name, caps := range map[string]imap.CapSet{"UIDPLUS": {imap.CapUIDPlus: {}}, "MOVE": {imap.CapMove: {}},
		"neither": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.At(t, testbed.StartLoopback(t, loopback.Options{Caps: caps}).IMAPAddr)
			w.Deliver(world.Mail{Subject: "Second thoughts", Flags: []string{`\Deleted`}})
			w.IMAP.Once("COPY", testbed.Action{CutAfter: true})
			got := paperworkStory.play(w, func(int) {})
			w.Contains(strings.Join(got.lines, "\n"), paperworkStory.shows...)
			w.Only(w.Find("INBOX", "Second thoughts"))
			w.Only(w.List("Trash"))
			w.Only(w.List("Filed"))
			for _, m := range slices.Concat(w.List("INBOX"), w.List("Archive")) {
				if !m.Has(`\Deleted`) {
					t.Errorf("%q was left behind", m.Subject)
				}
			}
			_, err := w.With(t.Context(), run.Options{Folder: "INBOX"},
				func(r *run.Runner) (run.Summary, error) { return r.Resume(t.Context()) })
			w.Must(err)
			wantTotals(w, 2, 1)
		})
	}
}

func TestRequestThatIsMovedOrDeletedMeanwhileIsStillAnswered(t *testing.T) {
	t.Parallel()
	for _, archived := range []bool{false, true} {
		t.Run(fmt.Sprint("archived ", archived), func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			asked := continueOnce(w)
			if w.Box.Remove("INBOX", 1); archived {
				w.Box.Deliver("Archive", asked.Raw, w.Now(), `\Seen`)
			}
			finishContinued(w)
		})
	}
}

func TestMoveOfMailThatHasGoneIsNotClaimed(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Settings["limits.iterations"] = "1"
	w.Deliver(world.Mail{From: world.Stranger, Subject: "Old bill", Folder: "Archive"})
	w.Ask("Tidy", "")
	w.Model.Script(`{"search_emails": [{"folder": "Archive"}], "status": "working"}`,
		`{"delete_emails": ["m2"], "send_emails": [{"body": "I deleted it."}], "status": "complete"}`,
		world.Say("It had gone."))
	w.Run()
	w.Box.Remove("Archive", 1)
	w.Run()
	w.Run()
	w.Contains(w.Model.Calls()[2].Prompt, "moved or deleted")
	w.Contains(w.Only(w.SentTo("")).Text, "It had gone.")
}

func TestTaskGoesOnWhenItsPhaseNoteIsRemoved(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]string{
		"continued": `{"status": "pondering", "search_notes": ["x"]}`,
		"parked":    `{"status": "pondering", "write_notes": [{"key": "public/hours", "markdown": "Nine to five."}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Settings["limits.iterations"] = "2"
			w.Phase("pondering")
			w.Ask("Peru", "")
			w.Model.Script(`{"status": "pondering"}`, second, world.Say("Lima."))
			w.Run()
			removeFiles(w, "notes/envoy/states/pondering.json")
			if name == "parked" {
				sayYesToLastMail(w)
			}
			w.Run()
			if phase := w.Model.Calls()[2].Phase; phase != "working" {
				t.Errorf("the task went on in %q, want working", phase)
			}
		})
	}
}
