package engine

import (
	"errors"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// Admit gives a new task its first effects. The caller has set its ID, role,
// thread, request and m1. A mail that cannot be read escalates with unreadable
// as the reason, but only once it is known to be an owner's.
func Admit(t task.Task, unreadable string, now time.Time, env Env) task.Task {
	t.Version, t.Created, t.Reason = task.Version, now, unreadable
	return env.change(t, now, func(s *step) {
		if t.Role != task.Unconfirmed {
			s.start()
			return
		}
		s.then(task.Quota{Key: "questions", Max: policy.QuestionsPerDay})
		s.ask(task.ForConfirmation, 0)
	})
}

func (s *step) start() {
	if s.rights().Steers && !s.task.Request.StartedByCode() { // the owner agreed to a schedule's rate
		s.then(task.Quota{Key: "thread " + s.task.Thread, Max: policy.TasksPerThread})
	}
	if s.task.Reason != "" {
		s.end(task.Escalated, s.task.Reason)
		return
	}
	opening := []task.Source{task.TheRequest(), {Kind: task.Thread}, {Kind: task.Overview}}
	s.then(task.Read{Quiet: true, Sources: opening}, task.Route{})
}

// firstStatus is where a task begins: a guest's in its own phase, an owner's
// in the pipeline at the head of the subject or else in triage.
func (s *step) firstStatus() string {
	if !s.rights().ForOwner {
		return phase.Guest
	}
	rest, bracketed := strings.CutPrefix(strings.TrimSpace(s.task.Request.Subject), "[")
	if bracketed && !s.task.Request.StartedByCode() {
		name, _, closed := strings.Cut(rest, "]")
		if p, ok := s.Phases.Startable(name); ok && closed {
			return phase.PipelinePrefix + p.Name
		}
	}
	return phase.Triage
}

// Notice returns a task that sends an owner one mail. The same key
// gives the same task, which is how a notice is sent only once. With a
// proposal, the mail is a question and a yes carries the proposal out.
func Notice(key, to, subject, body string, proposal []task.Tune, now time.Time, env Env) task.Task {
	id := task.Digest("notice", key)
	t := task.Task{
		Version: task.Version, ID: task.ID(id), Role: task.Notice, Thread: id, Created: now,
		Request: task.Request{From: to, Subject: subject, Text: body},
	}
	return env.change(t, now, func(s *step) {
		if proposal == nil {
			mail := task.Mail{ID: s.newID(), Form: task.Report, To: []string{to}, Subject: subject, Body: body}
			s.then(task.Send{Mail: mail})
			s.end(task.Completed, "")
			return
		}
		s.ask(task.ForApproval, 0)
		for _, change := range proposal {
			s.then(change)
		}
	})
}

func (s *step) tuned(e task.Tune, o task.Outcome) {
	if !s.acted(task.Fact{Act: task.ActWriteNote, Target: e.Key}, o) {
		s.abort(task.Escalated, o.Failure)
	} else if s.task.Finished() {
		s.end(task.Completed, "")
	}
}

// Pause queues the continuation of a task that a limit has stopped, if the
// mailbox does not hold it already. A guest's mail stays unread instead.
func Pause(t task.Task, now time.Time, env Env) (task.Task, bool) {
	if !t.Unsaved || !policy.RightsOf(t.Role).ForOwner {
		return t, false
	}
	return env.change(t, now, func(s *step) { s.then(task.Checkpoint{ID: s.newID()}) }), true
}

// saved records a delivered continuation, marks the request as read and removes the old continuation.
func (s *step) saved(place task.Place) {
	s.task.Sequence++
	s.flag(task.Flag{})
	s.discard()
	s.task.Continuation, s.task.Unsaved = place, false
}

// Cancel ends a task and drops all that it has queued. If it is another owner's
// doing, the requester is told.
func Cancel(t task.Task, by, reason string, now time.Time, env Env) task.Task {
	return env.change(t, now, func(s *step) {
		s.dropQueue()
		s.calledOff = by == t.Request.From
		s.end(task.Cancelled, reason)
	})
}

// Disown escalates to the first owner the open task of someone who is an owner
// no more, and reports whether the task is such a one.
func Disown(t task.Task, now time.Time, env Env) (task.Task, bool) {
	if !policy.RightsOf(t.Role).Reports || t.Ending != "" || env.Rules.IsOwner(t.Request.From) {
		return t, false
	}
	return env.change(t, now, func(s *step) {
		s.dropQueue()
		s.task.Request.From = env.Rules.Owners[0]
		s.end(task.Escalated, "this task was for "+t.Request.From+", who is no longer among the owners")
	}), true
}

func (s *step) dropQueue() {
	s.task.Todo = slices.DeleteFunc(s.task.Todo, func(e task.Effect) bool { return !task.Has(e, task.Owed) })
}

// Retry reopens an owner's task that escalated or was cancelled. It goes on
// from where it stood, with fresh budgets, and repeats nothing that it did.
func Retry(t task.Task, now time.Time, env Env) (task.Task, error) {
	isSchedule := t.Phase == "" && len(t.Facts) == 0 && t.Request.StartedByCode()
	if !policy.RightsOf(t.Role).ForOwner || !t.Finished() || t.Ending == task.Completed || isSchedule {
		return t, errors.New("only an owner's request that escalated or was cancelled can be retried")
	}
	return env.change(t, now, func(s *step) {
		s.task.Ending, s.task.Reason, s.task.Closing, s.task.Tries, s.task.Retried = "", "", nil, nil, s.task.Iterations
		s.wake("the owner asked for another try")
		switch {
		case t.Phase == "":
			s.start()
		case t.Pipeline != nil:
			s.task.Plan.Progress = nil // a guide's steps are open again, where the record does not prove them
			s.cloneAndBegin()
		default:
			s.enter(t.Phase)
			s.think()
		}
	}), nil
}

// GiveUp gets a task past a step that cannot be done. A step that only keeps
// the mailbox tidy is left out. Any other escalates the task.
func GiveUp(t task.Task, cause string, now time.Time, env Env) task.Task {
	if task.Has(t.Todo[0], task.Housekeeping) {
		return Apply(t, task.Outcome{At: now, Failure: cause}, env)
	}
	return env.change(t, now, func(s *step) {
		s.dropQueue()
		s.end(task.Escalated, "Envoy could not "+task.KindOf(t.Todo[0]).Words+"\n"+cause)
	})
}
