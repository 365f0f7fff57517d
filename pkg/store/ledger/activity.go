package ledger

import (
	"time"

	"envoy/pkg/core/task"
)

// TasksSince loads the tasks that were worked on after a time, oldest first.
func (l *Ledger) TasksSince(after time.Time) ([]task.Task, error) {
	return all(l, decoded[task.Task], "SELECT body FROM tasks WHERE body IS NOT NULL AND updated >= ? ORDER BY rowid",
		after.UnixMilli())
}

// TasksOfThread loads a thread's tasks that were worked on after a time, the latest first.
func (l *Ledger) TasksOfThread(thread string, after time.Time) ([]task.Task, error) {
	return all(l, decoded[task.Task],
		"SELECT body FROM tasks WHERE thread = ? AND body IS NOT NULL AND updated >= ? ORDER BY updated DESC, "+
			"rowid DESC",
		thread, after.UnixMilli())
}

// Requested returns the latest proven requests of one owner.
func (l *Ledger) Requested(owner string, limit int) ([]task.Letter, error) {
	return all(l, decoded[task.Letter], `SELECT letters.body FROM tasks JOIN letters ON letters.key = tasks.id
		WHERE tasks.sender = ? AND tasks.role = 'owner' ORDER BY tasks.rowid DESC LIMIT ?`, owner, limit)
}

// Asker is a task with the ID of one of its questions.
type Asker struct {
	Task     task.ID
	Question string
}

// Asking lists each task's latest question to an owner, whether or not it is still open.
func (l *Ledger) Asking(owner string) ([]Asker, error) {
	return all(l, func(a *Asker) []any { return []any{&a.Task, &a.Question} },
		`SELECT id, asked FROM (SELECT id, coalesce(nullif(question, ''), body ->> '$.question.id') AS asked
		FROM tasks WHERE sender = ? AND body IS NOT NULL) WHERE asked IS NOT NULL`, owner)
}

// AskedEarlier lists the questions to an owner that an open task has followed with another.
func (l *Ledger) AskedEarlier(owner string) ([]Asker, error) {
	return all(l, func(a *Asker) []any { return []any{&a.Task, &a.Question} },
		`SELECT tasks.id, earlier.value FROM tasks, json_each(body, '$.question.earlier') AS earlier
		WHERE due IS NOT NULL AND sender = ?`, owner)
}
