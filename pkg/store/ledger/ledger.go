// Package ledger records tasks, spend and intake in SQLite.
//
// A write is staged in the open transaction, where reads see it at once, and
// is durable after the next Commit by anyone. Commits that arrive together
// share one fsync. After any failure every call fails, so nothing is ever
// built on a write that was lost.
package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"envoy/pkg/fault"
)

// ErrNotFound means that the ledger has no such entry.
var ErrNotFound = errors.New("not in the ledger")

var errDamaged = errors.New("an entry is damaged")

// Ledger is safe for concurrent use. Only the holder of the run lock writes.
type Ledger struct {
	path string
	db   *sql.DB
	// committing lets in every writer that waited out one fsync, before the next begins.
	committing sync.RWMutex

	mu         sync.Mutex
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	dirty      bool
	err        error
}

// Open opens the ledger at path, making it if there is none.
func Open(path string) (*Ledger, error) {
	l := &Ledger{path: path, statements: map[string]*sql.Stmt{}}
	if err := l.open(); err != nil {
		if l.db != nil {
			l.db.Close()
		}
		return nil, l.fail(err)
	}
	return l, nil
}

func (l *Ledger) open() error {
	file, err := os.OpenFile(l.path, os.O_CREATE|os.O_RDWR, 0o600) // SQLite gives its other files the same mode
	if err != nil {
		return err
	}
	file.Close()
	const pragmas = "_pragma=busy_timeout(10000)&_pragma=synchronous(full)"
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: l.path, RawQuery: pragmas}
	if l.db, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	if l.conn, err = l.db.Conn(context.Background()); err != nil {
		return err
	}
	if err = l.migrate(context.Background()); err != nil {
		l.conn.Close()
	}
	return err
}

// fail classes err and makes it the answer to every later call.
func (l *Ledger) fail(err error) error {
	if err == nil || l.err != nil {
		return l.err
	}
	l.err = fmt.Errorf("ledger %s: %w", l.path, err)
	code := 0
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		code = cause.Code() & 0xff
	}
	switch {
	case fault.ClassOf(err) != fault.Unclassed:
	case errors.Is(err, errDamaged) || code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB:
		l.err = fault.Config(l.err,
			"restore it from a backup, or move it aside: the next run rebuilds open tasks from their continuations")
	case errors.Is(err, os.ErrPermission):
		l.err = fault.Config(l.err, "run Envoy as the user who owns the state folder")
	default:
		l.err = fault.Hinted(fault.Temporary(l.err), "check that the disk has room; the next run goes on from here")
	}
	return l.err
}

// Close commits what is staged.
func (l *Ledger) Close() error {
	err := l.Commit()
	for _, statement := range l.statements {
		statement.Close()
	}
	return errors.Join(err, l.conn.Close(), l.db.Close())
}

// stage runs write in the open transaction. No commit comes in between.
func (l *Ledger) stage(write func() error) error {
	l.committing.RLock()
	defer l.committing.RUnlock()
	return l.locked(func() error {
		if !l.dirty {
			if err := l.exec("BEGIN IMMEDIATE"); err != nil {
				return err
			}
			l.dirty = true
		}
		return write()
	})
}

// Commit makes all that is staged durable.
func (l *Ledger) Commit() error {
	l.committing.Lock()
	defer l.committing.Unlock()
	return l.locked(func() error {
		if !l.dirty {
			return nil
		}
		l.dirty = false
		return l.exec("COMMIT")
	})
}

func (l *Ledger) locked(use func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	return l.fail(use())
}

func (l *Ledger) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := l.statements[query]; ok {
		return statement, nil
	}
	statement, err := l.conn.PrepareContext(context.Background(), query)
	if err == nil {
		l.statements[query] = statement
	}
	return statement, err
}

func (l *Ledger) exec(query string, args ...any) error {
	statement, err := l.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// scanAll reads every row of a query, into the columns that fields names.
func scanAll[T any](l *Ledger, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	statement, err := l.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func all[T any](l *Ledger, fields func(*T) []any, query string, args ...any) (found []T, err error) {
	err = l.locked(func() (err error) {
		found, err = scanAll(l, fields, query, args...)
		return err
	})
	return found, err
}

func one[T any](l *Ledger, fields func(*T) []any, query string, args ...any) (first T, err error) {
	found, err := all(l, fields, query, args...)
	if err != nil {
		return first, err
	}
	if found == nil {
		return first, ErrNotFound
	}
	return found[0], nil
}

// plain and decoded are the fields of a query with one column.
func plain[T any](into *T) []any   { return []any{into} }
func decoded[T any](into *T) []any { return []any{jsonColumn[T]{into}} }

type jsonColumn[T any] struct{ into *T }

func (c jsonColumn[T]) Scan(value any) error {
	text, _ := value.(string)
	if err := json.Unmarshal([]byte(text), c.into); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// encoded is a parameter that is stored as JSON.
type encoded[T any] struct{ value T }

func (e encoded[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(e.value)
	return string(text), err
}

func asJSON[T any](value T) encoded[T] { return encoded[T]{value} }

// write stages one statement.
func (l *Ledger) write(query string, args ...any) error {
	return l.stage(func() error { return l.exec(query, args...) })
}

// CopyTo writes a copy of the ledger to a new file.
func (l *Ledger) CopyTo(path string) error {
	return l.locked(func() error { return l.exec("VACUUM INTO ?", path) })
}
