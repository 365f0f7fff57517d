package engine

import (
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// Undo returns a task that takes back another's changes with no model. The
// owner's command is the yes for all but what would reach an outsider.
func Undo(done task.Task, thread []task.Task, now time.Time, env Env) (task.Task, error) {
	calls, err := done.Undoing(thread)
	if err != nil {
		return done, err
	}
	t := task.Task{
		Version: task.Version, ID: task.ID(task.Digest("undo", string(done.ID))), Role: task.Notice,
		Thread: done.Thread, Created: now,
		Request: task.Request{From: done.Request.From, Subject: "Undo “" + done.Request.Subject + "”"},
	}
	return env.change(t, now, func(s *step) {
		var outward []task.Effect
		for _, call := range calls {
			call.ID = s.newID()
			if call.Need.Class == task.Undoable {
				s.then(call)
			} else {
				outward = append(outward, call)
			}
		}
		if outward != nil {
			s.ask(task.ForApproval, 0)
		}
		s.then(append(outward, task.Route{Status: phase.Complete})...)
	}), nil
}
