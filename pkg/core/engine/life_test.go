package engine_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

func encoded(f failer, t task.Task) string {
	data, err := json.Marshal(t)
	if err != nil {
		f.Fatalf("the task cannot be stored: %v", err)
	}
	return string(data)
}

// diary is what the world saw of one task.
type diary struct {
	failer
	// heard is set by a mail that reaches the owner, and cleared by one from them.
	heard, answered bool
	continuations   map[task.Place]bool
	ids             map[string]bool
}

func (d *diary) watch(t task.Task, o task.Outcome) {
	switch e := t.Todo[0].(type) {
	case task.Send:
		if d.ids[e.Mail.ID] {
			d.Fatalf("two mails have the ID %s", e.Mail.ID)
		}
		d.ids[e.Mail.ID] = true
		arrived := !e.Mail.Draft && o.Failure == "" && task.ProductOf[task.Sent](o).
			Refused[ada] == "" && slices.Contains(e.Mail.Recipients(), ada)
		d.heard = d.heard || arrived && e.Mail.Form != task.Question
	case task.Await:
		if untold := untold(t); e.For != task.ForQuota && t.Role != task.Unconfirmed && len(untold) > 0 {
			d.Fatalf("the task waits, and the owner has not heard of %v", untold)
		}
		d.heard = d.heard && !slices.ContainsFunc(t.Inbox, func(r task.Reply) bool { return r.Kind == task.FollowUp })
	case task.Flag:
		d.answered = d.answered || e.Answered && e.Only == task.Place{}
	case task.Checkpoint:
		d.continuations[task.Place(task.ProductOf[task.Saved](o))] = true
	case task.Discard:
		delete(d.continuations, e.Place)
	}
}

// untold returns the changes that the owner has not heard of. A playbook is code's own, after the end.
func untold(t task.Task) []task.Fact {
	return slices.DeleteFunc(t.Unreceipted(), func(f task.Fact) bool {
		return f.SentTo(ada) || strings.HasPrefix(f.Target, "playbooks/") || strings.HasPrefix(f.Target, "plans/")
	})
}

func (d *diary) judge(t task.Task, env engine.Env) {
	limit := t.Retried + env.TotalIterations
	if t.Role == task.Guest {
		limit = policy.GuestIterations
	}
	switch open := func(v task.Visit) bool { return v.Status == task.Running || v.Status == task.Queued }; {
	case t.Ending == "" || t.Iterations > limit:
		d.Fatalf("ending %q after %d iterations, with a limit of %d", t.Ending, t.Iterations, limit)
	case t.Role == task.Owner && (!d.heard || !d.answered):
		d.Fatalf("heard %t, flagged as answered %t; facts: %v", d.heard, d.answered, t.Facts)
	case t.Role != task.Guest && len(untold(t)) > 0:
		d.Fatalf("the owner never heard of %v", t.Unreceipted())
	case t.Role == task.Guest && d.answered:
		d.Fatalf("a guest's mail was flagged")
	case len(d.continuations) > 0:
		d.Fatalf("continuations are left at %v", d.continuations)
	case slices.ContainsFunc(t.Visits, open):
		d.Fatalf("a visit is still open: %v", t.Visits)
	case t.Ending == task.Completed && t.Plan.Open() &&
		(!t.Closing.Success || t.Plan.Check(t.Closing, t.Actions()) != nil):
		d.Fatalf("complete, but the close %v does not hold against %v", t.Closing, t.Facts)
	}
}

// wholeLife plays one task, and a retry of it, while phase notes come and go.
func wholeLife(f failer, env engine.Env, c chaos, also func(task.Task, task.Outcome, engine.Env)) {
	t := c.admit(pick(c, task.Owner, task.Owner, task.Owner, task.Owner, task.Unconfirmed, task.Guest, task.Rule), &env)
	for range 2 {
		d := &diary{failer: f, continuations: map[task.Place]bool{}, ids: map[string]bool{}}
		t = c.live(f, t, &env, func(t task.Task, o task.Outcome) {
			if c.oneIn(300) {
				phases := *env.Phases
				phases.Phases, env.Phases = maps.Clone(phases.Phases), &phases
				delete(phases.Phases, t.Phase)
			}
			d.watch(t, o)
			also(t, o, env)
		})
		d.judge(t, env)
		var err error
		if t, err = engine.Retry(t, monday, env); err != nil {
			return
		}
	}
}

func TestEveryTaskEndsWithinItsLimitsAndItsOwnerHears(t *testing.T) {
	t.Parallel()
	env, calls := envWith(t, testNotes()), everyCall(t)
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.Uint64().Draw(t, "seed")
		for n := range uint64(5) {
			wholeLife(t, env, newChaos(first+n<<32, calls), func(task.Task, task.Outcome, engine.Env) {})
		}
	})
}

func TestATaskRestoredFromItsContinuationBehavesTheSame(t *testing.T) {
	t.Parallel()
	env, key, calls := envWith(t, testNotes()), task.Key("key"), everyCall(t)
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.IntRange(0, 3).Draw(t, "first point")
		wholeLife(t, env, newChaos(rapid.Uint64().Draw(t, "seed"), calls),
			func(live task.Task, o task.Outcome, env engine.Env) {
				if steps++; steps%4 != 0 {
					return
				}
				sealed, err := key.Seal(live)
				if err != nil {
					t.Fatal(err)
				}
				restored, err := key.Open(sealed)
				if err != nil {
					t.Fatal(err)
				}
				before := encoded(t, live)
				if want, got := encoded(t, engine.Apply(live, o, env)),
					encoded(t, engine.Apply(restored, o, env)); got != want {
					t.Fatalf("restored, it became\n%s\nand not\n%s", got, want)
				}
				if after := encoded(t, live); after != before {
					t.Fatalf("Apply changed its argument from\n%s\nto\n%s", before, after)
				}
			})
	})
}

func TestChaosReachesEveryEffectAndEveryFlow(t *testing.T) {
	t.Parallel()
	env, reached := envWith(t, testNotes()), map[string]bool{}
	wanted := []string{"guided-step complete", "guided-step escalated", "write-deliver complete", "tell complete",
		"status complete", "waiting complete", "guest "}
	for _, kind := range task.Kinds() {
		// The engine takes the first two itself, and the others belong to no request.
		if name := kind.Name; !slices.Contains([]string{"Conclude", "Route", "Occur", "Tune"}, name) {
			wanted = append(wanted, name)
		}
	}
	for _, call := range everyCall(t) {
		wanted = append(wanted, call.Action)
	}
	for seed := uint64(0); seed < 5000 &&
		slices.ContainsFunc(wanted, func(s string) bool { return !reached[s] }); seed++ {
		wholeLife(t, env, newChaos(seed, everyCall(t)), func(t task.Task, _ task.Outcome, _ engine.Env) {
			reached[task.KindOf(t.Todo[0]).Name], reached[t.Phase+" "+string(t.Ending)] = true, true
			if call, ok := t.Todo[0].(task.Call); ok {
				reached[call.Action] = true
			}
		})
	}
	for _, name := range wanted {
		if !reached[name] {
			t.Errorf("no task reached %s", name)
		}
	}
}
