package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

func sayAlways(w *world.World, body string) {
	w.Model.Handle(func(world.Call) world.Answer { return world.Answer{Content: world.Say(body)} })
}

// runFails is a run that must fail with an error of one class. It returns the error and its hint.
func runFails(w *world.World, want fault.Class) string {
	w.T.Helper()
	_, err := w.Try(run.Options{Folder: "INBOX"})
	if err == nil || fault.ClassOf(err) != want {
		w.T.Fatalf("the run gave %v of class %d, want class %d", err, fault.ClassOf(err), want)
	}
	return err.Error() + "\n" + fault.HintOf(err)
}

func wantTotals(w *world.World, calls, sent int) {
	w.T.Helper()
	if c, s := len(w.Model.Calls()), len(w.SentTo("")); c != calls || s != sent {
		w.T.Fatalf("%d model calls and %d mails sent, want %d and %d", c, s, calls, sent)
	}
}

// wantRequestFlags takes the flags in alphabetical order.
func wantRequestFlags(w *world.World, subject, want string) {
	w.T.Helper()
	if got := strings.Join(w.Only(w.Find("INBOX", subject)).Flags, " "); got != want {
		w.T.Errorf("%s has the flags %q, want %q", subject, got, want)
	}
}

func TestModelOutageCountsAgainstNoTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer world.Answer
		class  fault.Class
		says   string
	}{
		"down":     {world.Answer{Status: 503, Header: http.Header{"Retry-After-Ms": {"1"}}}, fault.Outage, "503"},
		"long 429": {world.Answer{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}, fault.Outage, "429"},
		"half a reply": {world.Answer{Status: 200, Header: http.Header{"Content-Length": {"900"}},
			Content: `{"choices": [`}, fault.Outage, "EOF"},
		"billing": {world.Answer{Status: 429,
			Content: `{"error": {"type": "insufficient_quota", "message": "No credit."}}`}, fault.Setup, "add credit"},
		"retired": {world.Answer{Status: 404,
			Content: `{"error": {"code": "model_not_found", "message": "Gone."}}`}, fault.Setup, "retired"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Ask("Peru", "")
			w.Model.Handle(func(world.Call) world.Answer { return c.answer })
			for range 4 {
				w.Contains(runFails(w, c.class), c.says)
			}
			wantRequestFlags(w, "Peru", "")
			sayAlways(w, "Lima.")
			w.Run()
			w.Contains(w.Only(w.SentTo("")).Text, "Lima.")
			wantRequestFlags(w, "Peru", `\Answered \Seen`)
		})
	}
}

func TestShortRateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Peru", "")
	var calls atomic.Int32
	w.Model.Handle(func(world.Call) world.Answer {
		if calls.Add(1) == 1 {
			return world.Answer{Status: 429, Header: http.Header{"Retry-After": {"0.01"}}}
		}
		return world.Answer{Content: world.Say("Lima.")}
	})
	w.Run()
	wantTotals(w, 2, 1)
}

func TestAnswerOutlastsAnSMTPOutageWithoutAnotherCall(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Peru", "")
	w.Model.Script(world.Say("Lima."))
	w.Server.SetSMTPDown(true)
	for range 4 {
		runFails(w, fault.Outage)
	}
	wantRequestFlags(w, "Peru", "")
	w.Server.SetSMTPDown(false)
	w.Run()
	wantTotals(w, 1, 1)
}

func TestSendWithNoVerdictIsRepeatedByteForByte(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Peru", "")
	w.Model.Script(world.Say("Lima."))
	var cut atomic.Bool
	w.SMTP.Intercept(func(line string) testbed.Action {
		return testbed.Action{CutAfter: line == ".\r\n" &&
			!cut.Swap(true)}
	})
	runFails(w, fault.Outage)
	w.Advance(time.Minute)
	w.Run()
	if wantTotals(w, 1, 2); string(w.SentTo("")[0].Raw) != string(w.SentTo("")[1].Raw) {
		t.Error("the second copy differs from the first")
	}
	w.Only(w.List("Sent"))
}

func TestDroppedIMAPConnectionIsReplacedAndNothingIsDoubled(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"SELECT", "SEARCH", "BODY.PEEK[HEADER]", "BODY.PEEK[]", `APPEND "Drafts"`, "STORE",
		"MOVE", "EXPUNGE"} {
		for name, action := range map[string]testbed.Action{"before": {Cut: true}, "after": {CutAfter: true}} {
			t.Run(name+" "+command, func(t *testing.T) {
				t.Parallel()
				w := world.New(t)
				w.IMAP.Once(command, action)
				got := paperworkStory.play(w, func(int) {})
				w.Contains(strings.Join(got.lines, "\n"), paperworkStory.shows...)
				wantTotals(w, 2, 1)
				for _, folder := range []string{"Sent", "Drafts", "Trash", "Filed"} {
					w.Only(w.List(folder))
				}
				if n := w.IMAP.Connections(); n != 4 || w.List("INBOX") != nil {
					t.Errorf("%d connections in three runs, and %d mails left in INBOX", n, len(w.List("INBOX")))
				}
			})
		}
	}
}

func runImpatiently(w *world.World) error {
	account := w.Config().IMAPAccount()
	account.Timeout = time.Second
	box := mailbox.New(account)
	defer box.Close()
	_, err := w.Try(run.Options{Mailbox: box})
	return err
}

func TestMailThatTheServerWithholdsKeepsNoOtherWaiting(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Stuck", "")
	w.Ask("Fine", "")
	sayAlways(w, "Done.")
	var mended atomic.Bool
	w.IMAP.Intercept(func(line string) testbed.Action {
		return testbed.Action{Stall: !mended.Load() && strings.Contains(line, "FETCH 1 ") &&
			strings.Contains(line, "PEEK[]")}
	})
	if err := runImpatiently(w); fault.ClassOf(err) != fault.Outage {
		t.Fatalf("the run gave %v, want an outage", err)
	}
	w.Contains(w.Only(w.SentTo("")).Subject, "Fine")
	mended.Store(true)
	w.Run()
	wantTotals(w, 2, 2)
}

func TestMailWhoseHeaderIsWithheldKeepsNoOtherWaiting(t *testing.T) {
	t.Parallel()
	for name, action := range map[string]testbed.Action{"refused": {Reply: "TAG NO Cannot read it"},
		"dropped": {Cut: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Deliver(world.Mail{From: world.Stranger, Subject: "Stuck"})
			for _, subject := range []string{"One", "Two", "Three", "Four"} {
				w.Ask(subject, "")
			}
			sayAlways(w, "Done.")
			w.IMAP.Always("FETCH 1", action)
			for run := 0; run < 20 && len(w.SentTo("")) < 4; run++ { // the order is random
				runFails(w, fault.Outage)
			}
			wantTotals(w, 4, 4)
		})
	}
}

func TestTimerWaitsForAReplyThatCouldNotBeFetched(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Greeting", "Greet bo@example.net.")
	w.Model.Script(`{"send_emails": [{"to": ["bo@example.net"], "body": "Hello."}], "status": "complete"}`)
	w.Run()
	sayYesToLastMail(w)
	w.Advance(7*24*time.Hour + time.Minute)
	w.IMAP.Once("PEEK[]", testbed.Action{Reply: "TAG NO [UNAVAILABLE] Back soon"})
	runFails(w, fault.Outage)
	w.Run()
	w.Only(w.SentTo("bo@example.net"))
}

func TestHourOfTroubleIsMailedOnceADay(t *testing.T) {
	t.Parallel()
	for cause, upset := range map[string]func(*world.World) fault.Class{
		"add credit": func(w *world.World) fault.Class {
			w.Model.Handle(func(world.Call) world.Answer { return world.Answer{Status: 402} })
			return fault.Setup
		},
		"Back soon": func(w *world.World) fault.Class {
			w.IMAP.Always("LOGIN", testbed.Action{Reply: "TAG NO [UNAVAILABLE] Back soon"})
			return fault.Outage
		},
		"triage.json": func(w *world.World) fault.Class {
			w.WriteFile("notes/envoy/states/triage.json", "{")
			return fault.Setup
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			advanceToDawn(w)
			w.Ask("Peru", "")
			class := upset(w)
			for i, wait := range []time.Duration{0, 50 * time.Minute, 11 * time.Minute, 5 * time.Hour, 24 * time.Hour} {
				w.Advance(wait)
				runFails(w, class)
				if got, want := len(w.SentTo(world.Owner)), []int{0, 0, 1, 1, 2}[i]; got != want {
					t.Fatalf("%d mails after run %d, want %d", got, i, want)
				}
			}
			w.Contains(w.SentTo(world.Owner)[0].Text, cause)
		})
	}
}

// advanceToDawn keeps midnight out of a test that counts by the day.
func advanceToDawn(w *world.World) {
	w.Advance(w.Now().Truncate(24 * time.Hour).Add(29 * time.Hour).Sub(w.Now()))
}

func TestOutageInAnyFolderOfAThreadHoldsTheAnswer(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"Archive", "Sent"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			sayAlways(w, "Yes.")
			w.Reply(w.Deliver(world.Mail{Folder: folder, Subject: "Quote", Body: "It comes to 90."}),
				world.Mail{Body: "Is this fair?"})
			w.IMAP.Once(`EXAMINE "`+folder, testbed.Action{Reply: "TAG NO [UNAVAILABLE] Back soon"})
			runFails(w, fault.Outage)
			w.Run()
			w.Contains(w.Model.Calls()[0].Prompt, "other mail of this thread", "m2 | ")
		})
	}
}

func TestTaskThatCrashesIsNamedInTheSummary(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Ask("Peru", "What is its capital?")
	summary, err := w.Try(run.Options{Observe: func(run.Step) { panic("a bug") }})
	if fault.ClassOf(err) != fault.Outage || len(summary.Tasks) != 1 {
		t.Fatalf("the run gave %+v and %v", summary, err)
	}
	if line := summary.Tasks[0]; line.ID == "" || line.Subject != "Peru" || line.State != "stopped" {
		t.Errorf("the task's line is %+v", line)
	}
}
