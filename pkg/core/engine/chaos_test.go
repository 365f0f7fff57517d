package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/test/testbed/uses"
)

// chaos plays the model, the services and the people around a task. All of it
// comes from one seed, since a generator that favours small values seldom gets
// a task to the far end of a pipeline.
type chaos struct {
	*rand.Rand
	// calm is how rare a wild field or a failure is: one in that many.
	calm int
	// calls are real calls of every action, as the product described them.
	calls []uses.Described
}

var described struct {
	sync.Once
	calls []uses.Described
}

// everyCall returns calls of every action in the product's list.
func everyCall(t *testing.T) []uses.Described {
	described.Do(func() {
		described.calls = uses.Calls(t)
		for i, call := range described.calls {
			if len(call.Need.To) > 0 && call.Need.Found == nil {
				described.calls[i].Need.To = []string{bob} // an address that these tasks have read
			}
		}
	})
	return described.calls
}

func newChaos(seed uint64, calls []uses.Described) chaos {
	c := chaos{Rand: rand.New(rand.NewPCG(seed, 1)), calls: calls}
	c.calm = pick(c, 5, 12, 30)
	return c
}

func pick[T any](c chaos, from ...T) T { return from[c.IntN(len(from))] }

func (c chaos) oneIn(n int) bool { return c.IntN(n) == 0 }

// some is mostly nothing, and otherwise up to three picks.
func some[T any](c chaos, from ...T) (picked []T) {
	if c.oneIn(c.calm) {
		for range 1 + c.IntN(3) {
			picked = append(picked, pick(c, from...))
		}
	}
	return picked
}

func maybe[T any](c chaos, from ...T) *T {
	if picked := some(c, from...); picked != nil {
		return &picked[0]
	}
	return nil
}

func (c chaos) admit(role task.Role, env *engine.Env) task.Task {
	env.Rules.Address = pick(c, "envoy@example.org", "ada+envoy@example.org")
	env.Rules.Guests, env.TotalIterations = pick(c, policy.Triage, policy.Draft, policy.Reply), pick(c, 3, 20, 20)
	t := request(role, pick(c, "Help", "Help", "Help", "Help", "[build] it", "[write] it", "[tidy] it", "[explore] it",
		"[look]", "[guided]"))
	t.Request.Proven, t.Request.Automatic = !c.oneIn(3), c.oneIn(4)
	return engine.Admit(t, strings.Repeat("too large", c.IntN(30)/29), monday, *env)
}

func (c chaos) key() string {
	return pick(c, "one", "two", "one", "two", "memory/start", "public/hours", "Public/hours", " public /x.json",
		"envoy/start", "ENVOY/states/x", "public/../private", "/envoy/start", "")
}

func (c chaos) ref() string {
	return pick(c, "m1", "m1", "s1", "s1", "s2", "m2", " M1", "m1.1", "m1.2", "m99", "m0", "m01", "s9", "t1", "tasks",
		"m1#2", "")
}

func (c chaos) mail() task.MailWrite {
	to := []string{ada, ada, bob, bob, mate, stranger, "Bob <BOB@example.net>", "ob@example.net", "new@example.org",
		"envoy@example.org", ada + ", " + bob, ""}
	return task.MailWrite{
		To: []string{pick(c, to...)}[:c.IntN(2)], Cc: some(c, to...),
		Body: pick(c, "Hello.", "Hello again.", "Goodbye.", "Here it is.", ""), Draft: c.oneIn(8),
		AsOwner:   c.oneIn(12),
		InReplyTo: strings.Join(some(c, c.ref()), ""),
		Attach:    some(c, c.ref(), "m1.1", "note:"+c.key(), "file:a.go", "file:../key"),
	}
}

func (c chaos) response(t task.Task) *task.Response {
	url := fmt.Sprint(given, c.IntN(15))
	r := &task.Response{
		BundleKey: maybe(c, c.key()), ReadNotes: some(c, c.key(), c.key()), SearchNotes: some(c, "cats", ""),
		FetchEmails: some(c, c.ref(), c.ref()), ReadAttachments: some(c, c.ref()),
		ReadFiles: some(c, "a.go", ".", "/etc/passwd"),
		FetchURLs: some(c, url, url+"#2", url+"/", strings.Replace(url, "https", "http", 1), url+"?secret=1", planted,
			"example.com/invented", "file:///etc/passwd"),
		WriteNotes:  some(c, task.NoteWrite{Key: c.key()}, task.NoteWrite{Key: c.key(), Append: true}),
		DeleteNotes: some(c, c.key()), DeleteEmails: some(c, c.ref()), CancelTasks: some(c, "t1", "t1", "t2"),
		WriteFiles: some(c, task.FileWrite{Path: "a.go"}, task.FileWrite{Path: "a.go", Append: true},
			task.FileWrite{Path: "../a"}),
		MoveEmails: some(c, task.MailMove{Ref: c.ref(),
			Folder: pick(c, "Archive", "Newsletters", "Newsletters", "sent", "Envoy/Waiting", "")}),
		Schedule: maybe(c, task.Recurrence{Cron: "0 9 * * 1", Request: "Report."}, task.Recurrence{Cron: "often"}),
	}
	if c.oneIn(3) {
		r.SendEmails = []task.MailWrite{c.mail(), c.mail()}[:1+c.IntN(2)]
	}
	if c.oneIn(3) {
		r.SearchEmails = []task.MailQuery{{Text: strings.Repeat("x", pick(c, 0, 13, 25, 26))}}
	}
	if c.oneIn(3) && t.Role == task.Owner {
		r.WriteNotes = append(r.WriteNotes, noteTo(pick(c, "one", "two"))...)
	}
	if _, ok := t.SearchIndex("s1"); ok && c.oneIn(3) {
		r.DeleteEmails = append(r.DeleteEmails, "s1")
	}
	if c.oneIn(4) {
		r.Calls = []task.CallRequest{{Action: "one that Prepare picks"}}
	}
	c.planning(r)
	c.routing(r, t)
	return r
}

func (c chaos) planning(r *task.Response) {
	r.Assessment = pick(c, nil, &task.Assessment{}, &task.Assessment{SeveralOutputs: true},
		&task.Assessment{HasGuide: true})
	r.Plan = pick(c, nil, nil, draftOf("one"), draftOf("one", "two"))
	r.StepUpdates = []plan.StepUpdate{{ID: pick(c, "one", "two", "three"),
		Status: pick(c, plan.StepDoing, plan.StepDone, plan.StepBlocked)}}
	r.Close = pick(c, nil, &plan.Close{Success: !c.oneIn(3),
		Deliverables: []plan.Claim{{ID: "one", Status: pick(c, plan.Done, plan.Done, plan.Failed)}}})
	if draft := pick(c, draftOf(), draftOf("one"), draftOf("one", "two")); !c.oneIn(c.calm) {
		r.Envelope = &task.Envelope{OK: !c.oneIn(c.calm), Approved: !c.oneIn(3), Artifacts: some(c, "a.go", "../a", ""),
			Deliverables: draft.Deliverables, Steps: draft.Steps}
	}
}

func (c chaos) routing(r *task.Response, t task.Task) {
	switch r.Status = pick(c, t.Phase, "gathering", "working", "musing", "waiting", "complete", "complete"); {
	case c.oneIn(c.calm):
		r.Status = pick(c, "escalate", "escalate", "done", "triage", "guest", "test", "edit", "", "pipeline:build",
			"pipeline:look", "pipeline:tidy", "pipeline:guided")
	case t.Pipeline != nil && !c.oneIn(4):
		r.Status = phase.Done
	}
	if r.Status == phase.Waiting || c.oneIn(4*c.calm) {
		r.Wait = &task.Wait{ForReply: c.oneIn(2), Until: pick(c, "", "", "2031-01-01T09:00:00+24:00",
			"9999-12-31T23:00:00-05:00", "2001-01-01T09:00", "soon")}
	}
}

// outcome is any that the task's next effect could have.
func (c chaos) outcome(t task.Task, now time.Time) task.Outcome {
	o, trouble := worked(t), c.oneIn(c.calm)
	switch e := t.Todo[0].(type) {
	case task.Think:
		present := task.Present{Versions: map[string]string{"two": pick(c, "", "", "", "v1")}}
		if o = thinks(task.Thought{Response: c.response(t), Present: present}); trouble {
			tooLong := task.Outcome{Failure: "too long", Product: task.Thought{Excess: 150}}
			o = pick(c, task.Outcome{Failure: "cut off"}, tooLong,
				thinks(task.Thought{Excess: 1}), thinks(task.Thought{Lost: true}))
		}
	case task.Prepare: // it offers any action to any role, so that only the policy stands in the way
		present := task.Present{Calls: []task.Call{pick(c, c.calls...).Call, pick(c, c.calls...).Call}[:1+c.IntN(2)]}
		if trouble {
			present.Faults = []task.CallFault{{Action: "allow", Reason: "bad arguments"}}
		}
		o.Product = present
	case task.Call:
		smuggled := task.Called{Mails: []task.Mail{{To: []string{"new@example.org"}, Parent: task.NoParent}}}
		if o.Product = (task.Called{Output: &task.Output{Digest: "result"}}); trouble {
			o = pick(c, task.Outcome{Failure: "it broke"}, task.Outcome{Unchanged: true},
				task.Outcome{Product: smuggled})
		}
	case task.Read:
		if found, i := task.ProductOf[task.Gathered](o), c.IntN(len(e.Sources)); trouble {
			found[i].Material, found[i].Failure = task.Material{Source: e.Sources[i]}, "it is gone"
		}
	case task.Send: // code's own mail is tried until it goes
		if trouble && e.Mail.Form == task.Written {
			refused := task.Sent{Refused: map[string]string{e.Mail.To[0]: "no such user"}}
			o = pick(c, task.Outcome{Failure: "too large"}, task.Outcome{Product: refused})
		}
	case task.Quota:
		if trouble {
			o.Product = task.Exhausted{Until: now.Add(time.Hour)}
		}
	case task.Review:
		unmet := &plan.Review{Gaps: []plan.Finding{{Requirement: "R1"}}}
		o.Product = task.Reviewed{Review: pick(c, nil, &plan.Review{}, unmet)}
	case task.Check:
		task.ProductOf[task.Verdicts](o)[0].Passed = !trouble
	case task.Freeze:
		if trouble {
			o = task.Outcome{Failure: "it is gone"}
		}
	case task.Await, task.Checkpoint:
	default:
		if _, isExec := e.(task.Exec); trouble || isExec && c.oneIn(4) {
			o = pick(c, task.Outcome{Failure: "it broke"},
				task.Outcome{Failure: "it changed", Product: task.NoteChange{Conflict: true}},
				task.Outcome{Unchanged: true})
		}
	}
	o.At, o.Took = now, pick(c, time.Second, time.Second, time.Second, 40*time.Second)
	return o
}

// replies is what reaches a parked task; none means that its time comes.
func (c chaos) replies(t task.Task, wait task.Await) (replies []task.Reply) {
	for range pick(c, 0, 1, 1, 1, 1, 2) {
		kind := pick(c, task.Decision, task.Decision, task.Decision, task.Decision, task.FollowUp, task.Answer,
			task.Bounce, task.Wake)
		reply := task.Reply{Kind: kind, Text: pick(c, "Yes", "Yes", "Yes", "Yes", "No", "Yes, but to Carol", "")}
		reply.Mail = task.MailRef{Place: inbox(100 + c.IntN(800)), Owner: kind == task.FollowUp,
			Asks: kind == task.FollowUp}
		if wait.EndedBy(reply) && (kind == task.Decision || t.Role == task.Owner) {
			replies = append(replies, reply)
		}
	}
	return replies
}

// live runs a task to its end, showing watch each effect before it is applied.
func (c chaos) live(f failer, t task.Task, env *engine.Env, watch func(task.Task, task.Outcome)) task.Task {
	now := monday
	for steps := 0; !t.Finished(); steps++ {
		if steps > 100*env.TotalIterations {
			f.Fatalf("no ending after %d effects; facts: %v", steps, t.Facts)
		}
		if wait, parked := t.Parked(); parked {
			if t.Inbox = append(t.Inbox, c.replies(t, wait)...); len(t.Inbox) == 0 {
				now = wait.Until
			}
		}
		if t.Todo[0] == (task.Think{}) && c.oneIn(8) {
			t, _ = engine.Pause(t, now, *env)
		}
		if engine.Stoppable(t, *env) && policy.RightsOf(t.Role).ForOwner && c.oneIn(10) {
			t = engine.Deliver(t, task.Reply{Kind: task.Decision, Text: "No! Stop"}, now, *env)
			if engine.Stoppable(t, *env) {
				f.Fatalf("after a no, the task still has %v to do", t.Todo)
			}
			continue
		}
		now = now.Add(time.Second)
		o := c.outcome(t, now)
		watch(t, o)
		t = engine.Apply(t, o, *env)
	}
	return t
}
