// Package index keeps a searchable copy of the mailbox's text.
//
// The mailbox is the truth and the index a cache, which can be deleted at any
// time. A search first catches up with the mailbox. Of the mail that has not been
// read yet, the server only proposes candidates: every hit is judged here, on
// text from which the secrets have been taken out.
package index

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
)

// Options say where an index is kept, and what it may hold.
type Options struct {
	// Dir is the index's own folder. With "" it is kept in memory, and holds
	// only the mail that searches had to look at.
	Dir     string
	Mailbox *mailbox.Mailbox
	// Now gives the time in the owner's zone.
	Now func() time.Time
	// Document returns the text of an attachment.
	Document func(ctx context.Context, name, contentType string, data []byte) (string, error)

	// Settings is whatever the fields below depend on. When it changes, the index starts afresh.
	Settings string
	// HiddenFolder and HiddenMail say what is never stored.
	HiddenFolder func(name string) bool
	HiddenMail   func(message.Header) bool
	// Own says which mail is found only by a search that names its folder.
	Own func(message.Header) bool
	// Redact takes the secrets out of text, and each of those contains one of Secrets.
	Redact  func(text string) string
	Secrets []string
}

// Index is safe for concurrent use.
type Index struct {
	opts Options

	mu sync.Mutex
	db *database // nil until it is needed
	// caughtUp is when the latest catching up began, and readFlags when the latest did that read all flags.
	caughtUp, readFlags time.Time
	// fillTimedOut is when a search last used up its time for filling.
	fillTimedOut time.Time
	pace         pace
}

// New opens nothing.
func New(opts Options) *Index { return &Index{opts: opts, pace: pace{size: smallestBatch}} }

// Close closes the index's file. A later call opens it again.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.close()
}

func (x *Index) close() (err error) {
	if x.db != nil {
		err = x.db.Close()
	}
	x.db, x.caughtUp, x.readFlags = nil, time.Time{}, time.Time{}
	return err
}

func (x *Index) path() string { return filepath.Join(x.opts.Dir, "index.db") }

// errOutdated means that the file was made by another version, or with other settings.
var errOutdated = errors.New("the mail index was made with other settings")

// withDatabase runs work with the database open. If that is damaged or outdated, it is
// thrown away and work runs again.
func (x *Index) withDatabase(work func() error) (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for range 2 {
		if x.db == nil {
			err = x.open()
		}
		if err == nil {
			if err = work(); x.db.err == nil {
				return err
			}
			err = x.db.err
		}
		_ = x.close() // err says more
		if !mustRebuild(err) || x.opts.Dir == "" || os.RemoveAll(x.opts.Dir) != nil {
			break
		}
	}
	return fault.Temporary(fmt.Errorf("use the mail index: %w", err))
}

func mustRebuild(err error) bool {
	if bad, ok := errors.AsType[*sqlite.Error](err); ok {
		return bad.Code()&0xff == sqlite3.SQLITE_CORRUPT || bad.Code()&0xff == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, errOutdated)
}

func (x *Index) open() (err error) {
	path := ":memory:"
	if x.opts.Dir != "" {
		path, err = x.path(), os.MkdirAll(x.opts.Dir, 0o700)
	}
	if err == nil && x.opts.Dir != "" && !x.Exists() {
		err = os.WriteFile(path, nil, 0o600) // SQLite gives its other files the same mode
	}
	if err == nil {
		x.db, err = openDatabase(path)
	}
	if err != nil {
		return err
	}
	settings, stored := fmt.Sprintf("%d %x", format, sha256.Sum256([]byte(x.opts.Settings))), ""
	var tables int
	if x.db.query(`SELECT count(*) FROM sqlite_schema`).into(&tables); tables == 0 {
		x.db.transact(func() { x.db.exec(schema, settings) })
	}
	if x.db.query(`SELECT settings FROM state`).into(&stored); stored != settings {
		return cmp.Or(x.db.err, errOutdated)
	}
	return nil
}

// Progress is how much of the mailbox was indexed when the index last looked at
// it. A mail counts once for each folder that it is in.
type Progress struct {
	Indexed int `json:"indexed"`
	Mails   int `json:"mails"`
}

func (p Progress) String() string {
	if p.Mails == 0 {
		return "no mail is indexed yet"
	}
	return fmt.Sprintf("%d of %d mails are indexed", p.Indexed, p.Mails)
}

// Progress contacts no server, and makes no index where there is none.
func (x *Index) Progress() (p Progress, err error) {
	if !x.Exists() {
		return p, nil
	}
	err = x.withDatabase(func() error { p = x.progress(); return nil })
	return p, err
}

func (x *Index) progress() (p Progress) {
	x.db.query(`SELECT count(*) FILTER (WHERE part = ?), count(*) FROM places`, mailbox.Whole).
		into(&p.Indexed, &p.Mails)
	return p
}

// Exists reports whether there is an index on disk.
func (x *Index) Exists() bool {
	_, err := os.Stat(x.path())
	return x.opts.Dir != "" && err == nil
}
