package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

// crashStory is a piece of an installation's life. After each of its acts,
// Envoy runs until it has nothing to do.
type crashStory struct {
	name string
	// turns holds the model's responses by the subject of the request.
	turns map[string][]string
	acts  []func(*world.World)
	// arrange, if there is one, comes before the first act, and returns what must hold after the last.
	arrange func(*world.World) func() bool
	// shows is what the undisturbed story must leave behind.
	shows []string
}

var (
	turnMark = regexp.MustCompile(`turn-(\d+)-is-next`)
	jobMark  = regexp.MustCompile(`Job: (\w+)`)
)

// byTurn is a model with no memory, so a repeated call gets the same response.
// It keeps count in the working note, and knows a request by "Job: SUBJECT".
func byTurn(turns map[string][]string) func(world.Call) world.Answer {
	return func(call world.Call) world.Answer {
		turn := 0
		if found := turnMark.FindStringSubmatch(call.Messages[len(call.Messages)-1]); found != nil {
			turn, _ = strconv.Atoi(found[1])
		}
		if call.Model == "test-reviewer" {
			return world.Answer{Content: "{}"}
		}
		// The request comes first in the prompt. Its thread may name other jobs.
		if job := jobMark.FindStringSubmatch(call.Messages[1]); job != nil && turn < len(turns[job[1]]) {
			response := turns[job[1]][turn]
			return world.Answer{Content: fmt.Sprintf(`{"working_note": "turn-%d-is-next", %s`, turn+1, response[1:])}
		}
		return world.Answer{Content: `{"status": "escalate"}`}
	}
}

func askJob(subject string) func(*world.World) {
	return func(w *world.World) { w.Ask(subject, "Job: "+subject) }
}

func sayYesToLastMail(w *world.World) {
	sent := w.SentTo(world.Owner)
	w.Reply(sent[len(sent)-1], world.Mail{Body: "yes"})
}

var paperworkStory = crashStory{
	name: "paperwork",
	turns: map[string][]string{"Paperwork": {
		`{"write_notes": [{"key": "log", "markdown": "Second entry.", "append": true}], ` +
			`"write_files": [{"path": "sums.csv", "content": "a,1\n", "append": true}],
		  "calls": [{"action": "mark_emails", "args": "{\"ref\": \"m1\", \"read\": true}"}],
		  "search_emails": [{"folder": "Archive"}], "status": "working"}`,
		`{"move_emails": [{"ref": "s1", "folder": "Trash"}, {"ref": "m1", "folder": "Filed"}],
		  "send_emails": [{"body": "Think it over.", "draft": true}, {"body": "Here are the sums.", ` +
			`"attach": ["file:sums.csv"]}], "status": "complete"}`,
	}},
	acts: []func(*world.World){func(w *world.World) {
		w.Settings["limits.iterations"] = "1"
		w.Note("log", "Log", "First entry.")
		w.Deliver(world.Mail{From: world.Stranger, Subject: "Old bill", Folder: "Archive"})
		askJob("Paperwork")(w)
	}},
	shows: []string{"Second entry.", `sums.csv: "a,1\n"`, "Trash: Old bill", `Filed: Paperwork [\Answered \Seen]`,
		"Drafts: Re: Paperwork", "Here are the sums."},
}

var crashStories = []crashStory{paperworkStory, {
	name: "schedule",
	turns: map[string][]string{
		"Weekly": {`{"schedule": {"cron": "0 9 * * 1", "request": "Job: Occurrence"}, ` +
			`"send_emails": [{"body": "It is set."}], "status": "complete"}`},
		"Occurrence": {world.Say("Good morning.")},
		"Stop":       {`{"cancel_tasks": ["t1"], "send_emails": [{"body": "It is stopped."}], "status": "complete"}`},
	},
	acts: []func(*world.World){askJob("Weekly"), sayYesToLastMail,
		func(w *world.World) { w.Advance(8 * 24 * time.Hour) }, askJob("Stop")},
	shows: []string{"It is set.", "Good morning.", "It is stopped."},
}, {
	name: "pipeline",
	turns: map[string][]string{"Build": {`{"write_files": [{"path": "new.txt", "content": "new"}], ` +
		`"envelope": {"ok": true, "summary": "Built.", "artifacts": ["new.txt"]}, "status": "done"}`}},
	acts: []func(*world.World){func(w *world.World) {
		w.WriteFile("repo/old.txt", "old")
		git := exec.CommandContext(w.T.Context(), "sh", "-c",
			"git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.org commit -qm First")
		git.Dir, git.Env = w.Path("repo"), []string{"PATH=/usr/bin:/bin:/usr/local/bin"}
		w.Must(git.Run())
		w.Phase("make", `"gates": ["artifacts_exist"]`)
		w.Phase("copy", `"kind": "code"`, `"command": {"argv": ["cp", "new.txt", "copy.txt"], "sandbox": false}`)
		w.WriteFile("notes/envoy/pipelines/build.json",
			fmt.Sprintf(`{"description": "Builds a thing.", "phases": ["make", "copy"], "repo": %q}`, w.Path("repo")))
		w.Ask("[build] it", "Job: Build")
	}},
	shows: []string{`old.txt: "old"`, `copy.txt: "new"`, `INBOX: [build] it [\Answered \Seen]`},
}, {
	name: "guide",
	turns: map[string][]string{"Guide": {
		`{"assessment": {"has_guide": true}, "status": "working"}`,
		`{"envelope": {"ok": true, "summary": "Planned.", "steps": [{"id": "s", "description": "Write it.", ` +
			`"covers": ["d"]}], "deliverables": [
		  {"id": "d", "description": "Write the note minutes", "proof": {"kind": "note_written", ` +
			`"target": "minutes"}, "requirements": ["R1"]}]}, "status": "done"}`,
		`{"write_notes": [{"key": "minutes", "title": "Minutes", "markdown": "All agreed."}], ` +
			`"envelope": {"ok": true, "summary": "Written."}, "status": "done"}`,
	}},
	acts: []func(*world.World){func(w *world.World) {
		w.Set("models.reviewer.id", "test-reviewer")
		w.Ask("Guide", "Job: Guide\n\n1. Write the note minutes.")
	}},
	shows: []string{"All agreed.", `INBOX: Guide [\Answered \Seen]`},
}, {
	name: "rules",
	turns: map[string][]string{"Quote": {`{"send_emails": [{"in_reply_to": "m1", "body": "Gladly.", "draft": true}],
		"write_notes": [{"key": "quotes", "markdown": "One more.", "append": true}], "status": "complete"}`}},
	acts: []func(*world.World){func(w *world.World) {
		w.OwnMailbox()
		w.Rule("quotes", `{"subject": "quote"}`,
			`{"move": "Filed", "flag": true, "tell": true, "request": "Job: Quote"}`)
	}, func(w *world.World) {
		w.Deliver(world.Mail{From: world.Stranger, Subject: "A quote, please"})
	}, func(w *world.World) {
		sent := w.SentTo(world.Owner)
		question := sent[len(sent)-1]
		w.Box.Deliver("INBOX", question.Raw, w.Now())
		w.Reply(question, world.Mail{Body: "yes", Header: map[string]string{"To": world.Owner}})
	}},
	shows: []string{`Filed: A quote, please [\Flagged]`, "Drafts: Re: A quote", "Archive: Go ahead?", "A rule matched"},
}, {
	name: "proposal",
	acts: []func(*world.World){func(w *world.World) {
		change := task.Tune{Key: "envoy/states/extra",
			Note: []byte(`{"description": "Does one more thing.", "content": "Do it well."}`)}
		_, err := w.With(w.T.Context(), run.Options{}, func(r *run.Runner) (run.Summary, error) {
			proposal := engine.Notice("extra", world.Owner, "One more phase", "Shall I add it?", []task.Tune{change},
				r.Now(), r.Env)
			return run.Summary{}, r.Ledger.Stage(ledger.Batch{At: r.Now(), Tasks: []task.Task{proposal}})
		})
		w.Must(err)
	}, sayYesToLastMail},
	shows: []string{"Do it well."},
}}
