package cmd

import (
	"strings"
	"testing"

	"envoy/pkg/core/task"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

const (
	sleep    = `{"wait": {}, "status": "waiting"}`
	lookOnce = `{"read_notes": ["facts/none"], "working_note": "Halfway \u001b[2J there.", "status": "gathering"}`
)

func (c *cli) endedAs(want task.Ending) {
	c.T.Helper()
	if row := c.newest(); row.Ending != want || row.Open {
		c.T.Errorf("the task is %+v, want it %s", row, want)
	}
}

func TestApproveSendsWhatShowDisplayedWithNoFurtherCall(t *testing.T) {
	c := newCLI(t)
	id := c.begin("Friday", writeToBo)
	c.Contains(c.ok("tasks", "list", "--open"), id, "waits for approval")
	shown := c.ok("tasks", "show", id)
	c.Contains(shown, "to bo@example.net", "Can you come?")
	c.Lacks(shown, "mailto:", "running", "Await")
	c.Contains(c.completions("tasks", "approve"), id)
	_, errs := c.exits(1, "resume", id)
	c.Contains(errs, "envoy tasks approve")
	if len(c.SentTo("bo@example.net")) != 0 {
		t.Fatal("sent without a yes")
	}
	c.ok("tasks", "approve", strings.ToUpper(id))
	c.exits(1, "tasks", "approve", id)
	c.Contains(c.Only(c.SentTo("bo@example.net")).Text, "Can you come?")
	c.endedAs(task.Completed)
	c.Contains(c.ok("tasks", "list", "--open"), "No tasks.")
	c.Lacks(c.completions("tasks", "approve"), id)
}

func (c *cli) completions(args ...string) string {
	out, _ := c.exits(0, append(append([]string{"__complete"}, args...), "")...)
	return out
}

func TestShowGivesASearchWithItsWordsAndCount(t *testing.T) {
	c := newCLI(t)
	c.Deliver(world.Mail{From: world.Stranger, Subject: "Boiler service", Flags: []string{`\Seen`}})
	id := c.begin("Find it", `{"search_emails": [{"subject": "boiler"}], "status": "gathering"}`, world.Say("Found."))
	c.Contains(c.ok("tasks", "show", id), "1 mail (", "boiler")
}

func TestDryRunPrintsQuestionsAndEscalations(t *testing.T) {
	c := newCLI(t)
	c.Ask("Friday", "Ask bo@example.net.")
	c.Model.Script(writeToBo)
	c.Contains(c.ok("run", "--dry-run"), "Can you come?", "Reply **yes** or **no**")
	c.Model.Script(`{"working_note": "No phone here.", "status": "escalate"}`)
	c.Contains(c.ok("run", "--dry-run"), "This needs you", "No phone here.")
}

func TestRejectDropsTheMailAndPassesTheRemarkOn(t *testing.T) {
	c := newCLI(t)
	id := c.begin("Friday", writeToBo)
	c.Model.Script(world.Say("Dropped."))
	c.ok("tasks", "reject", id, "Bo is in Oslo")
	c.Contains(c.Model.Calls()[1].Prompt, "Bo is in Oslo")
	if len(c.SentTo("bo@example.net")) != 0 {
		t.Error("sent after a no")
	}
	c.endedAs(task.Completed)
}

func TestCancelledTaskCanBeRetried(t *testing.T) {
	c := newCLI(t)
	id := c.begin("Later", sleep)
	c.exits(1, "tasks", "retry", id)
	c.exits(1, "tasks", "cancel", "") // an unset shell variable names no task
	c.ok("tasks", "cancel", id)
	c.endedAs(task.Cancelled)
	c.exits(1, "tasks", "cancel", id)
	if left := c.Continuations("Envoy/Waiting"); len(left) != 0 {
		t.Errorf("%d continuations are left", len(left))
	}
	c.Model.Script(world.Say("Done after all."))
	c.ok("tasks", "retry", id, "Do it now")
	c.Contains(c.Model.Calls()[1].Prompt, "Do it now")
	c.endedAs(task.Completed)
}

func TestShowGivesTheTimelineAndTheExactExchange(t *testing.T) {
	c := newCLI(t)
	id := c.begin("Odd \x1b[31m subject", lookOnce, world.Say("Done."))
	c.Contains(c.ok("tasks", "list"), id, "complete")
	completions, _ := c.exits(0, "__complete", "tasks", "show", id[:2])
	c.Contains(completions, id)
	c.Contains(c.ok("tasks", "show", id), " 1  triage [idle: 0]", "facts/none", " 2  gathering [idle: 0]",
		"sent mail to "+world.Owner, "2 model calls")
	c.Contains(c.ok("tasks", "show", id, "--json"), `"task_id"`, `"cost_usd"`)
	c.Contains(c.ok("tasks", "show", id, "--iteration", "2"), "AVAILABLE PHASES", world.Say("Done."))
	got := decode[[]struct {
		Messages []string
		Response string
	}](c, c.ok("tasks", "show", id, "--iteration", "1", "--json"))
	sent := strings.Join(c.Model.Calls()[0].Messages, "\n\n")
	if len(got) != 1 || strings.Join(got[0].Messages, "\n\n") != sent || got[0].Response != lookOnce {
		t.Errorf("shown %q, but sent %q", got, sent)
	}
	c.exits(1, "tasks", "show", id, "--iteration", "3")

	// A run that was killed in flight leaves a reservation and no prompt.
	killed := ledger.Call{Task: c.newest().ID, At: c.Now(), Iteration: 2, Prompt: []string{"never-kept"}}
	c.Must(reading(c.Config(), func(l *ledger.Ledger) error { return l.Budget(1).Reserve(&killed) }))
	c.Contains(c.ok("tasks", "show", id, "--iteration", "2"), world.Say("Done."))
}

func TestResumeWakesAParkedTaskAndTakesNoNewMail(t *testing.T) {
	c := newCLI(t)
	id := c.begin("Later", sleep)
	c.Ask("New", "Not yet.")
	c.ok("resume")
	c.Contains(c.ok("inspect-continuation"), id)
	c.Contains(c.ok("inspect-continuation", id), "waiting", "holds")
	c.Model.Script(world.Say("Awake."))
	c.ok("resume", id)
	c.endedAs(task.Completed)
}

func TestSavedContinuationIsCheckedAndResumedOnce(t *testing.T) {
	c := newCLI(t)
	c.Ask("Long", "Take your time.")
	c.Model.Script(lookOnce, world.Say("Done."))
	c.ok("run", "--max-iterations", "1")
	mail := c.Only(c.Continuations("INBOX"))
	sealed := string(run.Sealed(mail.Message))
	c.WriteFile("saved.eml", string(mail.Raw))
	c.WriteFile("edited.json", strings.Replace(sealed, "Halfway", "Nearly", 1))

	connections := c.IMAP.Connections()
	c.Contains(c.ok("inspect-continuation", c.Path("saved.eml")), "Halfway", "gathering", "holds")
	c.in = "\ufeff" + strings.ReplaceAll(sealed, "\n", "\r\n")
	c.Contains(c.ok("inspect-continuation", "-", "--json"), `"authentic": true`)
	out, _ := c.exits(1, "inspect-continuation", c.Path("edited.json"))
	c.Contains(out, "DOES NOT HOLD")
	out, _ = c.exits(1, "inspect-continuation", c.Path("saved.eml"), "--config", c.Path("none.toml"))
	c.Contains(out, "Halfway", "cannot be checked")
	if c.IMAP.Connections() != connections {
		t.Error("a file needed the server")
	}

	c.exits(1, "resume", c.Path("edited.json"))
	c.ok("resume", c.Path("saved.eml"))
	_, errs := c.exits(1, "resume", c.Path("saved.eml"))
	c.Contains(errs, "is spent")
	c.Contains(c.Only(c.SentTo(world.Owner)).Text, "Done.")
}
