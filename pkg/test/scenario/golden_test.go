package scenario

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/test/testbed/world"
)

var update = flag.Bool("update", false, "rewrite the golden prompts")

// golden compares a prompt with its file. A replay cannot notice a changed prompt, so this does.
func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("../../../testdata/prompts", name+".txt")
	if *update {
		if err := os.WriteFile(file, []byte(got+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(file); err != nil || string(want) != got+"\n" {
		t.Errorf("the prompt differs from %s (%v); if that is meant, run with -update. It is:\n%s", file, err, got)
	}
}

// firstCall runs Envoy, and returns the one request that it makes.
func firstCall(w *world.World) world.Call {
	w.Model.Script(`{"status": "complete"}`)
	w.Run()
	return w.Model.Calls()[0]
}

func onMonday(t *testing.T) *world.World {
	t.Parallel()
	w := world.New(t)
	w.Advance(monday.Sub(w.Now()))
	return w
}

func TestGoldenQuestionWithEveryActionIsUnder10000Bytes(t *testing.T) {
	w := onMonday(t)
	w.OwnMailbox()
	w.Calendar()
	w.Set("web.search", "http://127.0.0.1:1")
	w.StartTools("shop").Add("order", "Orders an item.")
	w.Ask("Quick one", "What is 17% of 2,340?")
	call := firstCall(w)
	golden(t, "question", strings.Join(call.Messages, "\n\n"))
	if size := len(call.Body); size >= 10_000 {
		t.Errorf("the request has %d bytes", size)
	}
}

func TestGoldenGuest(t *testing.T) {
	w := onMonday(t)
	w.Deliver(world.Mail{From: world.Stranger, Subject: "Hours", Body: "When are you open?"})
	golden(t, "guest", strings.Join(firstCall(w).Messages, "\n\n"))
}

func TestGoldenRule(t *testing.T) {
	w := onMonday(t)
	w.Rule("quotes", `{"subject": "quote"}`, `{"request": "Draft a reply."}`)
	w.Run()
	w.Deliver(world.Mail{From: world.Stranger, Subject: "A quote", Body: "What would a day cost?"})
	golden(t, "rule", strings.Join(firstCall(w).Messages, "\n\n"))
}

func TestGoldenPhases(t *testing.T) {
	phases, err := world.New(t).Config().Phases()
	if err != nil {
		t.Fatal(err)
	}
	pipelines := map[string]*task.Pipeline{}
	for _, pipeline := range phases.Pipelines {
		for _, name := range pipeline.Phases {
			pipelines[name] = &task.Pipeline{Pipeline: pipeline}
		}
	}
	var tails []string
	for _, name := range phases.Names() {
		if current := phases.Phases[name]; current.Kind == phase.Agent && name != phase.Guest {
			in := task.Task{Role: task.Owner, Phase: name, Pipeline: pipelines[name], Slow: name == "working"}
			tail := prompt.Tail(policy.Actor{Task: &in, Writes: current.Writes}, phases, monday)
			tails = append(tails, fmt.Sprintf("──── %s, on the tier %s\n%s", name, current.Model, tail))
		}
	}
	golden(t, "phases", strings.Join(tails, "\n\n"))
}
