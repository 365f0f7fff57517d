// Package engine decides what happens next. It is pure: given a task and the
// outcome of the effect at the head of its queue, it gives the next task.
//
// A response becomes a run of effects that ends in a Route (respond.go). One
// function, judge, refuses each of them, holds it for a yes or lets it through. The
// Route takes the status and queues the next Think, a wait or the ending
// (route.go). An action that fails abandons the rest of its run, so the model
// is shown the error and nothing claims what did not happen.
package engine

import (
	"slices"
	"strconv"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// Env is all that the engine knows besides the task.
type Env struct {
	Rules           policy.Rules
	Phases          *phase.Set
	Zone            *time.Location
	TotalIterations int
}

// Actor returns the policy for a task in its present phase.
func (env Env) Actor(t *task.Task) policy.Actor {
	actor := policy.Actor{Rules: env.Rules, Task: t}
	if env.Phases != nil { // a notice goes out even when the phase notes cannot be read
		actor.Writes, actor.GuestFolders = env.Phases.Phases[t.Phase].Writes, env.Phases.GuestFolders
	}
	return actor
}

// step is one change to a task.
type step struct {
	Env
	task *task.Task
	now  time.Time
	// next is what the change puts at the head of the queue.
	next []task.Effect
	// calledOff says that the requester ended the task, and need not be told that it ended.
	calledOff bool
}

// change applies do to a copy of t, and then every effect at the head of the
// queue that needs no input or output.
func (env Env) change(t task.Task, now time.Time, do func(*step)) task.Task {
	t = t.Clone()
	s := &step{Env: env, task: &t, now: now}
	do(s)
	for {
		t.Todo, s.next = append(s.next, t.Todo...), nil
		if t.Finished() {
			return t
		}
		switch e := t.Todo[0].(type) {
		case task.Conclude:
			t.Todo = t.Todo[1:]
			s.conclude(e)
		case task.Route:
			t.Todo = t.Todo[1:]
			s.route(e)
		default:
			return t
		}
	}
}

// Apply pops the task's first effect, records what came of it, and pushes
// what follows.
func Apply(t task.Task, o task.Outcome, env Env) task.Task {
	return env.change(t, o.At, func(s *step) {
		head := s.task.Todo[0]
		s.task.Todo = s.task.Todo[1:]
		if i := s.task.Visit(); i >= 0 {
			s.task.Visits[i].Worked += o.Took
		}
		if o.Context != nil {
			s.task.Context = o.Context.Clone()
		}
		s.apply(head, o)
	})
}

func (s *step) apply(head task.Effect, o task.Outcome) {
	switch e := head.(type) {
	case task.Think:
		s.thought(o)
	case task.Prepare:
		s.prepared(e, o)
	case task.Call:
		s.called(e, o)
	case task.Read:
		s.gathered(e, task.ProductOf[task.Gathered](o))
	case task.WriteNote:
		s.wroteNote(e, o)
	case task.Measure:
		s.measured(e, o)
	case task.WriteFile:
		s.wroteFile(e, o)
	case task.Freeze:
		s.froze(o)
	case task.Send:
		s.sent(e, o)
	case task.Move:
		s.moved(e, o)
	case task.Clone:
		s.cloned(o)
	case task.Exec:
		s.ran(e, o)
	case task.Check:
		s.checked(o)
	case task.Number:
		s.numbered(task.ProductOf[task.Requirements](o))
	case task.Review:
		s.reviewed(e.Draft, task.ProductOf[task.Reviewed](o).Review)
	case task.Quota:
		s.tookTurn(e, task.ProductOf[task.Exhausted](o).Until)
	case task.Checkpoint:
		s.saved(task.Place(task.ProductOf[task.Saved](o)))
	case task.Await:
		s.woke(e)
	case task.Schedule:
		f := s.factOf(e)
		f.Detail = e.Request
		s.acted(f, o)
	case task.Occur:
		s.recur(e.Recurrence)
	case task.Cancel:
		s.acted(s.factOf(e), o)
	case task.Tune:
		s.tuned(e, o)
	}
}

func (s *step) then(effects ...task.Effect) { s.next = append(s.next, effects...) }

func (s *step) phase() phase.Phase { return s.Phases.Phases[s.task.Phase] }

func (s *step) actor() policy.Actor { return s.Actor(s.task) }

func (s *step) rights() policy.Rights { return policy.RightsOf(s.task.Role) }

func (s *step) record(f task.Fact) {
	f.At, f.Iteration = s.now, s.task.Iterations
	s.task.Facts = append(s.task.Facts, f)
}

// newID makes up a name that no other mail, write or task has. The time is
// part of it, since a task restored from an old continuation counts again.
func (s *step) newID() string {
	s.task.Serial++
	return task.Digest(string(s.task.ID), strconv.Itoa(s.task.Serial), strconv.FormatInt(s.now.UnixNano(), 10))
}

// retry uses one of a budget's retries, and reports whether there was one.
func (s *step) retry(budget string, retries int) bool {
	if s.task.Tries == nil {
		s.task.Tries = map[string]int{}
	}
	s.task.Tries[budget]++
	return s.task.Tries[budget] <= retries
}

// abandon drops what is left of a response, and keeps the task in its phase. It spares allowed
// reads, the filing of sent mail, and the mail of an action that has happened. An escalation stands.
func (s *step) abandon() {
	end := slices.IndexFunc(s.task.Todo, task.Is[task.Route])
	if end < 0 {
		return
	}
	if s.task.Todo[end].(task.Route).Status != phase.Escalate {
		s.task.Todo[end] = task.Route{}
	}
	s.task.Closing, s.task.Reason = nil, ""
	kept := slices.DeleteFunc(slices.Clone(s.task.Todo[:end]), func(e task.Effect) bool {
		return !task.IsFreeRead(e) && !task.Has(e, task.Owed) && !isActionMail(e)
	})
	s.task.Todo = append(kept, s.task.Todo[end:]...)
}

func isActionMail(e task.Effect) bool {
	send, _ := e.(task.Send)
	return send.Mail.Form == task.ByAction
}
