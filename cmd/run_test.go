package cmd

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

func TestGoodRunPrintsNothingUnderCron(t *testing.T) {
	c := newCLI(t)
	c.Ask("Peru", "What is its capital?")
	c.Model.Script(world.Say("Lima."))
	if out := c.ok("run") + c.ok("run") + c.ok("resume"); out != "" {
		t.Errorf("printed %q", out)
	}
	c.Only(c.SentTo(world.Owner))
}

func TestRunSummarisesInJSONAndLogsNoMail(t *testing.T) {
	c := newCLI(t)
	c.Ask("Peru", "What is its capital?")
	c.Model.Script(world.Say("Lima."))
	s := decode[run.Summary](c, c.ok("run", "--json", "--log-file", c.Path("log")))
	if s.Calls != 1 || s.Cost <= 0 || len(s.Tasks) != 1 || s.Tasks[0].State != "complete" ||
		s.Tasks[0].Subject != "Peru" {
		t.Errorf("summary: %+v", s)
	}
	c.Contains(c.ok("run", "--json"), `"tasks": []`)
	log, err := os.ReadFile(c.Path("log"))
	c.Must(err)
	c.Contains(string(log), `"message":"task ended"`, `"message":"run ended"`)
	c.Lacks(string(log), "Peru", "Lima", world.APIKey)
}

func TestOutageExits75AndStatusReportsIt(t *testing.T) {
	c := newCLI(t)
	c.Server.Close()
	_, errs := c.exits(75, "run")
	c.Contains(errs, "envoy: ", c.IMAP.Addr)
	out, _ := c.exits(1, "status")
	c.Contains(out, c.IMAP.Addr)
}

func TestTroubleThatNeedsAPersonExits78WithAHint(t *testing.T) {
	for name, spoil := range map[string]func(*cli){
		"password": func(c *cli) { c.WriteFile("password", "wrong") },
		"phase":    func(c *cli) { c.WriteFile("notes/envoy/states/triage.json", "{") },
		"billing": func(c *cli) {
			c.Model.Handle(func(world.Call) world.Answer {
				return world.Answer{Status: http.StatusTooManyRequests,
					Content: `{"error": {"type": "insufficient_quota", "message": "Pay \u001b[2J up."}}`}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCLI(t)
			c.Ask("Peru", "What is its capital?")
			spoil(c)
			_, errs := c.exits(78, "run")
			c.Contains(errs, "\nhint: ")
		})
	}
}

func TestBusyStateFolderIsNoFaultForRunButIsForACommand(t *testing.T) {
	c := newCLI(t)
	c.Set("limits.run_time", "50ms")
	c.WriteFile("state/run.lock", "")
	lock := flock.New(c.Path("state/run.lock"))
	c.Must(lock.Lock())
	defer lock.Close()
	if out := c.ok("run"); out != "" {
		t.Errorf("printed %q", out)
	}
	c.exits(75, "tasks", "cancel", "abc")
	c.Contains(c.ok("tasks", "list"), "No tasks.")
}

func TestDryRunShowsTheWorkAndRecordsOnlyItsSpend(t *testing.T) {
	c := newCLI(t)
	c.Note("people/bo", "Bo", "Likes tea.")
	c.Ask("Tea", "Remember that Bo likes coffee now.")
	turn := `{"write_notes": [{"key": "people/bo", "markdown": "Coffee.", "append": true}], ` +
		`"write_files": [{"path": "a.txt", "content": "a"}],
		"move_emails": [{"ref": "m1", "folder": "Archive"}], "send_emails": [{"body": "Noted.\nBye \u001b[2J"}], ` +
		`"status": "complete"}`
	c.Model.Script(turn, turn)
	before := c.snapshot("notes")
	c.Contains(c.ok("run", "--dry-run"), "iteration 1: triage", "people/bo", "\n  | Noted.\n  | Bye",
		"That was a dry run")
	c.unchanged("notes", before)
	for _, name := range []string{"workspaces", "dry-run", "signing.key"} {
		if _, err := os.Stat(c.Path("state/" + name)); err == nil {
			t.Errorf("the dry run left %s", name)
		}
	}
	c.Contains(c.ok("tasks", "list"), "No tasks.")
	out, _ := c.exits(1, "status", "--json")
	if s := decode[status](c, out); !s.LastRun.At.IsZero() || len(s.Spend) != 1 || s.Spend[0].Calls != 1 {
		t.Errorf("status: %+v", s)
	}
	c.ok("run")
	c.Only(c.SentTo(world.Owner))
	c.Contains(c.NoteText("people/bo"), "Coffee.")
	c.Contains(c.ok("tasks", "show", string(c.newest().ID)), " 1  triage (dry run) [", " 1  triage [",
		"triage  success  1 ")
}

func TestDryRunShowsWhatWouldNeedAYes(t *testing.T) {
	c := newCLI(t)
	c.Ask("Friday", "Ask bo@example.net.")
	c.Model.Script(writeToBo)
	before := c.snapshot("password")
	c.Contains(c.ok("run", "--dry-run"), "bo@example.net", "  | Can you come?", "1 waiting")
	c.unchanged("password", before)
}

func TestDryRunPassesGatesAndRunsNoCommand(t *testing.T) {
	c := newCLI(t)
	c.Settings["commands.mark"] = fmt.Sprintf(`{ argv = ["touch", %q], sandbox = false }`, c.Path("notes/mark"))
	c.Phase("make", `"envelope": "build"`, `"gates": ["artifacts_exist"]`)
	c.WriteFile("notes/envoy/states/mark.json",
		`{"description": "Leaves a file behind.", "kind": "code", "command": {"ref": "mark"}}`)
	c.Pipeline("job", "make", "mark")
	c.Ask("[job] Go", "Make it.")
	c.Model.Script(`{"write_files": [{"path": "a.txt", "content": "a"}], "status": "done", ` +
		`"envelope": {"ok": true, "summary": "Made.", "artifacts": ["a.txt"]}}`)
	before := c.snapshot("notes")
	c.Contains(c.ok("run", "--dry-run"), "1 complete")
	c.unchanged("notes", before)
}

func TestSinceTakesOlderMail(t *testing.T) {
	c := newCLI(t)
	c.Deliver(world.Mail{Subject: "Old", Age: 20 * 24 * time.Hour})
	c.Model.Script(world.Say("Late, but here."))
	c.ok("run", "--since", c.Now().AddDate(0, 0, -30).Format(time.DateOnly))
	c.Contains(c.Only(c.SentTo("")).Text, "Late, but here.")
}

func TestStatusExitCodeSuitsAMonitor(t *testing.T) {
	c := newCLI(t)
	c.begin("Friday", writeToBo)
	c.Contains(c.ok("status"), "Status         ok", "1 for approval", "mini")
	c.Advance(time.Hour)
	out, _ := c.exits(1, "status")
	c.Contains(out, "no run for over 30m")
	c.ok("status", "--max-age", "2h")

	c.Settings["limits.daily_usd"] = "0"
	c.Ask("More", "And this.")
	c.ok("run")
	out, _ = c.exits(1, "status", "--json")
	c.Contains(decode[status](c, out).Problem, "daily_usd")
}

func TestDemoUsesTheModelOfTheEnvironment(t *testing.T) {
	c := newCLI(t)
	c.env = map[string]string{"OPENAI_API_KEY": world.APIKey, "OPENAI_BASE_URL": c.Model.URL}
	c.Model.Script(`{"search_emails": [{"text": "Edinburgh", "folder": "Archive"}], "status": "gathering"}`,
		world.Say("Friday at 09:30."))
	out := c.ok("demo", "--model", "mine", "When", "is my train?")
	c.Contains(out, "| When is my train?", "holds", "| Friday at 09:30.")
	last := c.Model.Calls()[1]
	if last.Model != "mine" || !strings.Contains(last.Prompt, "Your trip to Edinburgh") ||
		strings.Contains(out, "a script") {
		t.Errorf("model %s was asked:\n%s", last.Model, last.Prompt)
	}
}

func TestBrokenPhaseNoteFailsARunThatHasNoMail(t *testing.T) {
	c := newCLI(t)
	c.Phase("working", `"next_phase": ["composing"]`)
	_, errs := c.exits(78, "run")
	c.Contains(errs, "working.json", "envoy phases lint")
}

func TestLingeringLogsARunThatFailed(t *testing.T) {
	c := newCLI(t)
	c.Server.Close()
	_, errs := c.exits(75, "run", "--linger", "1ms")
	c.Contains(errs, `"level":"warn"`, `"message":"run ended"`)
}
