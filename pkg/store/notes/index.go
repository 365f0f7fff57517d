package notes

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"envoy/pkg/fault"
	"envoy/pkg/words"
)

// The name files1 is the version: an index without that table is built anew.
const schema = `
CREATE TABLE files1 (id INTEGER PRIMARY KEY, key TEXT UNIQUE, size INT, modified INT);
CREATE VIRTUAL TABLE words USING fts5(key, title, body, content='', contentless_delete=1,
	` + words.Tokenizer + `);`

// index is a cache of the notes' words, which can be thrown away at any time.
type index struct {
	path    string
	touched sync.Map // keys written since the last search; writers never wait for a search

	mu     sync.Mutex
	db     *sql.DB // nil while there is nothing to search
	walked bool
}

func (x *index) touch(key string) { x.touched.Store(key, true) }

// Close releases the search index.
func (s *Store) Close() error {
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	return s.index.close()
}

func (x *index) close() (err error) {
	if x.db != nil {
		err = x.db.Close()
	}
	x.db, x.walked = nil, false
	return err
}

func (x *index) open(ctx context.Context) error {
	err := os.MkdirAll(filepath.Dir(x.path), 0o700)
	f, openErr := os.OpenFile(x.path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if openErr == nil {
		f.Close()
	} else if !os.IsExist(openErr) {
		return fault.Config(cmp.Or(err, openErr), "state_dir must be a folder that this user can write")
	}
	x.db, err = sql.Open("sqlite", "file:"+url.PathEscape(x.path)+"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	return x.transact(ctx, func(tx *sql.Tx) error {
		var tables int
		if err := tx.QueryRow(`SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil || tables > 0 {
			return err
		}
		_, err := tx.Exec(schema)
		return err
	})
}

func (x *index) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return cmp.Or(err, tx.Rollback())
	}
	return tx.Commit()
}

// find returns the keys that match best, and rebuilds an index that is of no use.
func (x *index) find(ctx context.Context, root *os.Root, q Query, terms func() []string) (keys []string, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for range 2 {
		err = x.refresh(ctx, root)
		if err == nil && x.db != nil && len(terms()) > 0 {
			keys, err = x.query(ctx, q, words.Any(terms()))
		}
		if err == nil {
			return keys, nil
		}
		x.close()
		bad, ok := errors.AsType[*sqlite.Error](err)
		if !ok || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		} else if bad.Code()&0xff == sqlite3.SQLITE_BUSY || os.Remove(x.path) != nil {
			break
		}
	}
	return nil, fault.Temporary(err)
}

func (x *index) query(ctx context.Context, q Query, match string) (keys []string, err error) {
	rows, err := x.db.QueryContext(ctx, `SELECT f.key FROM words CROSS JOIN files1 f ON f.id = words.rowid
		WHERE words MATCH ? AND instr(f.key, ?) = 1 ORDER BY bm25(words, 5, 5, 1), f.key LIMIT ? OFFSET ?`,
		match, q.Prefix, q.Limit+1, q.Offset)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() && err == nil {
		keys = append(keys, "")
		err = rows.Scan(&keys[len(keys)-1])
	}
	return keys, cmp.Or(err, rows.Err())
}

// refresh indexes what changed: on disk the first time, through the Store after that.
func (x *index) refresh(ctx context.Context, root *os.Root) error {
	stale := map[string]stamp{}
	for key := range x.touched.Range {
		x.touched.Delete(key)
		stale[key.(string)] = stamp{}
	}
	if !x.walked || x.db == nil && len(stale) > 0 {
		if err := x.compare(ctx, root, stale); err != nil || x.db == nil {
			return err
		}
	}
	// In batches, so that a long first build survives the end of a run.
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(stale)), 2000) {
		if err := x.transact(ctx, func(tx *sql.Tx) (err error) {
			for i := 0; i < len(keys) && err == nil; i++ {
				err = reindex(tx, root, keys[i])
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func reserved(key string) bool { return strings.HasPrefix(key, "envoy/") }

// compare adds to stale the keys on which the folder and the index differ. It
// opens the index unless there are no notes.
func (x *index) compare(ctx context.Context, root *os.Root, stale map[string]stamp) error {
	found := map[string]stamp{}
	err := walk(root, ".", found)
	maps.DeleteFunc(found, func(key string, _ stamp) bool { return reserved(key) })
	x.walked = true
	if err != nil || len(found) == 0 {
		return err
	} else if err := x.open(ctx); err != nil {
		return err
	}
	rows, err := x.db.QueryContext(ctx, `SELECT key, size, modified FROM files1`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		var was stamp
		if rows.Scan(&key, &was.size, &was.modified) != nil || found[key] != was {
			stale[key] = was
		}
		delete(found, key)
	}
	maps.Copy(stale, found)
	return rows.Err()
}

// reindex takes the stamp before the words, so an edit in between is seen next time.
func reindex(tx *sql.Tx, root *os.Root, key string) error {
	_, err := tx.Exec(`DELETE FROM words WHERE rowid = (SELECT id FROM files1 WHERE key = ?1); DELETE FROM files1 WHERE key = ?1`, key)
	if info, statErr := root.Stat(fileOf(root, key)); err == nil && statErr == nil && !reserved(key) {
		n, readErr := readNote(root, key)
		if n.Version == "" {
			return nil // unread, so the next walk tries again
		}
		_, err = tx.Exec(`INSERT INTO files1 VALUES (NULL, ?, ?, ?)`, key, info.Size(), info.ModTime().UnixNano())
		if err == nil && readErr == nil {
			_, err = tx.Exec(`INSERT INTO words (rowid, key, title, body) VALUES (last_insert_rowid(), ?, ?, ?)`,
				words.Fold(key), words.Fold(n.Title), words.Fold(n.Markdown()))
		}
	}
	return err
}
