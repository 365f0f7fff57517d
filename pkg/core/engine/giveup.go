package engine

import (
	"time"

	"envoy/pkg/core/task"
)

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
