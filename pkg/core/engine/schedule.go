package engine

import (
	"time"

	"envoy/pkg/core/task"
)

// Spawn returns the task that the Schedule or Occur at the head of t starts:
// one that sleeps between occurrences, or one occurrence.
func Spawn(t task.Task, now time.Time, env Env) task.Task {
	origin := t.Mails[0]
	child := task.Task{Version: task.Version, Role: task.Owner, Thread: t.Thread, Created: now, Request: t.Request}
	child.Request.Copied = nil
	child.Mails = []task.MailRef{{
		MessageID: origin.MessageID, References: origin.References, From: origin.From, Subject: origin.Subject,
		Owner: true,
	}}
	if occur, ok := t.Todo[0].(task.Occur); ok {
		child.ID, child.Request.Subject, child.Request.Text = occur.ID, origin.Subject, occur.Request
		return Admit(child, "", now, env)
	}
	schedule := t.Todo[0].(task.Schedule)
	child.ID, child.Request.Text = schedule.ID, schedule.Request
	child.Request.Subject = "Schedule (" + schedule.InWords() + "): " + origin.Subject
	return env.change(child, now, func(s *step) { s.recur(schedule.Recurrence) })
}

// recur sleeps until the next occurrence after now, so missed ones collapse.
func (s *step) recur(r task.Recurrence) {
	next, err := r.Next(s.now, s.Zone)
	if err != nil {
		s.end(task.Escalated, "the schedule cannot go on: "+err.Error())
		return
	}
	s.then(
		task.Checkpoint{ID: s.newID(), Parked: true},
		task.Await{For: task.ForSchedule, Until: next},
		task.Occur{Recurrence: r, ID: task.ID(s.newID())},
	)
}
