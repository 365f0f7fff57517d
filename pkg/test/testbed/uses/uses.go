// Package uses holds one real use of each action. The crash, chaos and hijack
// tests play them all, and fail if an action of the product's list has none.
package uses

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"envoy/pkg/action"
	"envoy/pkg/core/task"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

// Use is an owner's request that the model meets with one call.
type Use struct {
	Action, Args string
	// Before are the responses that come first, for instance to get a ref.
	Before []string
	// Arrange sets the world up. It returns a function that says, by looking at the
	// world and not at the task, whether the call has had its effect.
	Arrange func(*world.World) (happened func() bool)
	// NeedsYes says that an owner's task must ask first.
	NeedsYes bool
	// Once says that a death during the call may leave it undone.
	Once bool
}

// All lists the uses.
func All() []Use {
	return append(calendarUses(),
		marking(), undoing(), reviewing(), allowing(), revoking(), addingRule(), removingRule(),
		unsubscribing(), searchingTheWeb(), findingTools(), callingATool(), querying(),
	)
}

// Turns returns the model's responses, each a JSON object.
func (u Use) Turns() []string {
	call, _ := json.Marshal(task.CallRequest{Action: u.Action, Args: u.Args})
	return append(slices.Clone(u.Before), fmt.Sprintf(`{"calls": [%s], "status": "working"}`, call),
		world.Say("All done."))
}

// Described is a call as the product described it, with the use that made it.
type Described struct {
	task.Call
	Use Use
}

// Calls plays every use, with a yes where one is needed, and returns the calls
// that were performed. It fails the test unless they cover the product's list.
func Calls(t *testing.T) (calls []Described) {
	var mu sync.Mutex
	for _, use := range All() {
		w := world.New(t)
		happened := use.Arrange(w)
		if happened() {
			t.Errorf("the use of %s has happened before it was asked for", use.Action)
		}
		opts := run.Options{Observe: func(step run.Step) {
			mu.Lock()
			defer mu.Unlock()
			call, ok := step.Task.Todo[0].(task.Call)
			preparatory := call.Action != use.Action && call.Need.Class == task.Reads
			if ok && step.Moment == run.Performed && !preparatory {
				calls = append(calls, Described{call, use})
			}
		}}
		w.Model.Script(use.Turns()...)
		w.Ask("Job", "Please see to this, for "+world.Stranger+".")
		_, err := w.Try(opts)
		w.Must(err)
		if use.NeedsYes {
			if happened() {
				t.Errorf("%s did not wait for a yes", use.Action)
			}
			w.Reply(w.Only(w.SentTo(world.Owner)), world.Mail{Body: "yes"})
			_, err = w.Try(opts)
			w.Must(err)
		}
		if !happened() {
			t.Errorf("%s had no effect; the last prompt was:\n%s", use.Action, lastPrompt(w))
		}
	}
	for _, a := range action.All() {
		uses := func(c Described) bool { return c.Action == a.ActionName() || c.Use.Action == a.ActionName() }
		if !slices.ContainsFunc(calls, uses) {
			t.Errorf("no use calls the action %s", a.ActionName())
		}
	}
	return calls
}

func lastPrompt(w *world.World) string {
	calls := w.Model.Calls()
	if len(calls) == 0 {
		return ""
	}
	return calls[len(calls)-1].Prompt
}

// shown reports whether the model has been shown text.
func shown(w *world.World, text string) func() bool {
	return func() bool { return strings.Contains(lastPrompt(w), text) }
}
