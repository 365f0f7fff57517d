package ledger

import (
	"errors"
	"time"

	"envoy/pkg/core/task"
)

// Row is what the ledger knows of a task without reading it.
type Row struct {
	// Order is the order in which tasks were taken in.
	Order      int64        `json:"-"`
	ID         task.ID      `json:"id"`
	Sequence   int          `json:"sequence"`
	Thread     string       `json:"thread"`
	Role       task.Role    `json:"role"`
	Open       bool         `json:"open"`
	Due        time.Time    `json:"due,omitzero"`
	Awaits     task.Awaited `json:"awaits,omitempty"`
	Question   string       `json:"-"`
	Phase      string       `json:"phase"`
	Ending     task.Ending  `json:"ending,omitempty"`
	Iterations int          `json:"iterations"`
	From       string       `json:"from"`
	Subject    string       `json:"subject"`
	Created    time.Time    `json:"created"`
	Updated    time.Time    `json:"updated"`
	// Stops counts the runs in a row that stopped at the task's next step.
	Stops int `json:"stops,omitempty"`
}

const selectRows = `SELECT rowid, id, sequence, thread, role, due IS NOT NULL, due, awaits, question, phase, ending,
	iterations, sender, subject, created, updated, stops FROM tasks `

func rowFields(r *Row) []any {
	return []any{
		&r.Order, &r.ID, &r.Sequence, &r.Thread, &r.Role, &r.Open, (*millis)(&r.Due), &r.Awaits, &r.Question, &r.Phase,
		&r.Ending, &r.Iterations, &r.From, &r.Subject, (*millis)(&r.Created), (*millis)(&r.Updated), &r.Stops,
	}
}

type millis time.Time

func (m *millis) Scan(value any) error {
	if n, _ := value.(int64); n != 0 {
		*m = millis(time.UnixMilli(n))
	}
	return nil
}

// Batch is what must be recorded together or not at all.
type Batch struct {
	At       time.Time
	Tasks    []task.Task
	Letters  []task.Letter
	Rulings  []Ruling
	Mentions []Mention
}

// Stage records a batch, to be made durable by the next Commit.
func (l *Ledger) Stage(b Batch) error {
	return l.stage(func() (err error) {
		for _, t := range b.Tasks {
			err = errors.Join(err, l.putTask(t, b.At))
		}
		for _, letter := range b.Letters {
			err = errors.Join(err, l.exec("INSERT OR IGNORE INTO letters VALUES (?, ?, ?, ?, ?)",
				letter.Letter, letter.Task, letter.Thread, letter.MessageID, asJSON(letter)))
		}
		for _, r := range b.Rulings {
			err = errors.Join(err, l.putRuling(r))
		}
		for _, m := range b.Mentions {
			err = errors.Join(err, l.exec("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)",
				m.ID, b.At.UnixMilli(), m.Channel, asJSON(m.Mention)))
		}
		return err
	})
}

func (l *Ledger) putTask(t task.Task, at time.Time) error {
	// due is 0 for at once and NULL for never; stale matches the blobs to drop.
	due, stale := new(int64), ""
	if wait, parked := t.Parked(); parked {
		// Its mail has been delivered, and a schedule never finishes.
		*due, stale = wait.Until.UnixMilli()+1, "mail *"
	} else if t.Finished() {
		due, stale = nil, "*"
	}
	if stale != "" {
		err := l.exec("DELETE FROM blobs WHERE task = ? AND transient AND name GLOB ?", t.ID, stale)
		if err != nil {
			return err
		}
	}
	wait, _ := t.Awaiting()
	return l.exec(`INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, 0)
		ON CONFLICT DO UPDATE SET sequence = ?2, role = ?4, due = ?5, awaits = ?6, question = ?7, phase = ?8,
		ending = ?9, iterations = ?10, sender = ?11, updated = ?14, body = ?15, stops = 0`,
		t.ID, t.Sequence, t.Thread, t.Role, due, wait.For, wait.Question, t.Phase, t.Ending,
		t.Iterations, t.Request.From, t.Request.Subject, t.Created.UnixMilli(), at.UnixMilli(), asJSON(t))
}

// SetStops stages how many runs in a row have stopped at a task's next step.
func (l *Ledger) SetStops(id task.ID, stops int) error {
	return l.write("UPDATE tasks SET stops = ? WHERE id = ?", stops, id)
}

// Continuation is where an open task's continuation lies. Place is zero if it has none.
type Continuation struct {
	Task  task.ID
	Place task.Place
}

// Continuations has an entry for every open task.
func (l *Ledger) Continuations() ([]Continuation, error) {
	return all(l, func(c *Continuation) []any { return []any{&c.Task, jsonColumn[task.Place]{&c.Place}} },
		"SELECT id, coalesce(body -> 'continuation', '{}') FROM tasks WHERE due IS NOT NULL")
}

// Task loads a task that has not been shrunk.
func (l *Ledger) Task(id task.ID) (task.Task, error) {
	return one(l, decoded[task.Task], "SELECT body FROM tasks WHERE id = ? AND body IS NOT NULL", id)
}

// Row looks up any task that there has ever been.
func (l *Ledger) Row(id task.ID) (Row, error) {
	return one(l, rowFields, selectRows+"WHERE id = ?", id)
}

// Due lists the tasks that can go on at now, in no order.
func (l *Ledger) Due(now time.Time) ([]Row, error) {
	return all(l, rowFields, selectRows+"WHERE due <= ?", now.UnixMilli())
}

// OpenTasks lists the tasks that have not finished, newest first.
func (l *Ledger) OpenTasks() ([]Row, error) { return l.Recent(true, -1) }

// Parked lists a page of the owners' parked tasks, newest first.
func (l *Ledger) Parked(offset, limit int) ([]Row, error) {
	return all(l, rowFields, selectRows+`INDEXED BY tasks_due WHERE due > 0 AND role = 'owner'
		ORDER BY rowid DESC LIMIT ? OFFSET ?`, limit, offset)
}

// Unended lists the tasks of a thread that a reply can still reach, newest first.
func (l *Ledger) Unended(thread string) ([]Row, error) {
	return all(l, rowFields, selectRows+`WHERE thread = ? AND body IS NOT NULL AND due IS NOT NULL AND ending = ''
		ORDER BY rowid DESC`, thread)
}

// Recent lists the newest open tasks, or else the newest that have not been
// shrunk. A negative limit is none.
func (l *Ledger) Recent(open bool, limit int) ([]Row, error) {
	if open {
		return all(l, rowFields, selectRows+`INDEXED BY tasks_due WHERE due IS NOT NULL
			ORDER BY rowid DESC LIMIT ?`, limit)
	}
	return all(l, rowFields, selectRows+"WHERE role != '' ORDER BY rowid DESC LIMIT ?", limit)
}

// Matching lists up to 50 tasks whose ID starts with prefix.
func (l *Ledger) Matching(prefix string) ([]Row, error) {
	return all(l, rowFields, selectRows+"WHERE id >= ?1 AND id < ?1 || '~' AND role != '' LIMIT 50", prefix)
}

// Visit is one row of the trace.
type Visit struct {
	Task   task.ID
	Ending task.Ending
	Phase  string
	Status task.VisitStatus
}

// Trace lists the visits of the owners' tasks that finished after a time,
// task by task and in order.
func (l *Ledger) Trace(after time.Time) ([]Visit, error) {
	return all(l, func(v *Visit) []any { return []any{&v.Task, &v.Ending, &v.Phase, &v.Status} },
		`SELECT task, ending, phase, status FROM trace WHERE role = 'owner' AND ending != '' AND updated > ?
		ORDER BY task, visit`, after.UnixMilli())
}

// Take gives a task one of a day's places under key, if it has none yet, and
// reports whether it has one now. Every daily cap is counted here.
func (l *Ledger) Take(day, key string, id task.ID, places int) (taken bool, err error) {
	err = l.stage(func() error {
		others, err := scanAll(l, plain[int],
			"SELECT count(*) FROM quotas WHERE day = ? AND key = ? AND task != ?", day, key, id)
		if err != nil || others[0] >= places {
			return err
		}
		taken = true
		return l.exec("INSERT OR IGNORE INTO quotas VALUES (?, ?, ?)", day, key, id)
	})
	return taken, err
}

// Shrink leaves only the identity of tasks that finished before a time, and
// of the replies that reached them.
func (l *Ledger) Shrink(before time.Time) error {
	const old = "(SELECT id FROM tasks WHERE due IS NULL AND body IS NOT NULL AND updated < ?1)"
	return l.stage(func() error {
		for _, query := range []string{
			"DELETE FROM blobs WHERE task IN " + old,
			"DELETE FROM letters WHERE (key = task OR body ->> '$.place.uids' IS NULL) AND task IN " + old,
			`UPDATE letters SET thread = '', message_id = '', body = json_object('task', task, 'long', json('true'))
				WHERE task IN ` + old,
			"DELETE FROM quotas WHERE day < date(?1 / 1000, 'unixepoch')",
			`UPDATE tasks SET body = NULL, thread = '', role = '', phase = '', sender = '', subject = ''
				WHERE id IN ` + old,
			"DELETE FROM rulings WHERE at < ?1 AND filed",
			"DELETE FROM mentions WHERE at < ?1 AND channel = ''",
			// A call that judged a mail for a rule has prompts, and no task.
			`DELETE FROM blobs WHERE task IN (SELECT task FROM calls WHERE day < date(?1 / 1000, 'unixepoch'))
				AND task NOT IN (SELECT id FROM tasks)`,
			`DELETE FROM calls WHERE day < date(?1 / 1000, 'unixepoch')
				AND task NOT IN (SELECT id FROM tasks WHERE role != '')`,
		} {
			if err := l.exec(query, before.UnixMilli()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Live reports whether a thread has a task that has not been shrunk.
func (l *Ledger) Live(thread string) (bool, error) {
	return one(l, plain[bool], "SELECT EXISTS (SELECT 1 FROM tasks WHERE thread = ? AND body IS NOT NULL)", thread)
}
