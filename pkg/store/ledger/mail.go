package ledger

import (
	"slices"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
)

// Folder is how far intake has come in a watched folder.
type Folder struct {
	Validity uint32 `json:"validity"`
	// Cursor is the UID up to which mail that someone opened has been looked at.
	Cursor uint32 `json:"cursor"`
	// Settled is the unseen mail that needs no further look.
	Settled mailbox.UIDs `json:"settled"`
	// Since is the line before which mail is passed over.
	Since   time.Time `json:"since"`
	Scanned time.Time `json:"scanned"`
}

// Folder loads the state of intake.
func (l *Ledger) Folder(name string) (Folder, error) {
	return one(l, decoded[Folder], "SELECT body FROM folders WHERE name = ?", name)
}

// PutFolder stages the state of intake.
func (l *Ledger) PutFolder(name string, f Folder) error {
	return l.write("INSERT OR REPLACE INTO folders VALUES (?, ?)", name, asJSON(f))
}

// Letter loads the text of a mail.
func (l *Ledger) Letter(key string) (task.Letter, error) {
	return one(l, decoded[task.Letter], "SELECT body FROM letters WHERE key = ?", key)
}

// Earlier returns the latest letters of a thread, oldest first, leaving out
// the requests that came after the letter with the given key.
func (l *Ledger) Earlier(thread, key string, limit int) ([]task.Letter, error) {
	letters, err := all(l, decoded[task.Letter], `SELECT body FROM letters WHERE thread = ?1 AND key != ?2
		AND body ->> 'sender' != ''
		AND (key != task OR rowid < coalesce((SELECT rowid FROM letters WHERE key = ?2), 1e18))
		ORDER BY rowid DESC LIMIT ?3`, thread, key, limit)
	slices.Reverse(letters)
	return letters, err
}

// ThreadOf returns the thread of the latest letter with one of the ids.
func (l *Ledger) ThreadOf(messageIDs []string) (string, error) {
	return one(l, plain[string], `SELECT thread FROM letters WHERE message_id IN (SELECT value FROM json_each(?))
		AND thread != '' ORDER BY rowid DESC LIMIT 1`, asJSON(messageIDs))
}

// Blob loads bytes that a task refers to.
func (l *Ledger) Blob(id task.ID, name string) ([]byte, error) {
	return one(l, plain[[]byte], "SELECT data FROM blobs WHERE task = ? AND name = ?", id, name)
}

// PutBlob stages bytes under a name, unless the task has that name already.
// Transient bytes are dropped when the task finishes.
func (l *Ledger) PutBlob(id task.ID, name string, data []byte, transient bool) error {
	return l.write("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, coalesce(?, x''))", id, name, transient, data)
}

// TransientSize adds up a task's transient bytes.
func (l *Ledger) TransientSize(id task.ID) (int64, error) {
	return one(l, plain[int64], "SELECT coalesce(sum(length(data)), 0) FROM blobs WHERE task = ? AND transient", id)
}

// Requests returns where the mails lie that open tasks, but for one, answer.
func (l *Ledger) Requests(except task.ID) ([]task.Place, error) {
	return all(l, decoded[task.Place], `SELECT mail.value -> 'place' FROM tasks, json_each(body, '$.mails') AS mail
		WHERE due IS NOT NULL AND tasks.id != ? AND mail.value ->> 'asks'
		AND mail.value -> 'place' IS NOT NULL`, except)
}
