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

	"golang.org/x/sync/errgroup"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"envoy/pkg/fault"
	"envoy/pkg/words"
)

// The name files1 carries the schema's version: an index without that table is built anew.
// The settings make FTS5 write fewer, larger segments, which more than halves the work of a first build.
const schema = `
CREATE TABLE files1 (id INTEGER PRIMARY KEY, key TEXT UNIQUE, size INT, modified INT);
CREATE VIRTUAL TABLE words USING fts5(key, title, body, content='', contentless_delete=1,
	` + words.Tokenizer + `);
INSERT INTO words (words, rank) VALUES ('hashsize', 16000000), ('automerge', 16), ('crisismerge', 32);`

// batchSize is how many notes one transaction indexes, so that a first build keeps its progress if the run ends.
const batchSize = 5000

// index is a cache of the notes' words, which can be thrown away at any time.
type index struct {
	path    string
	touched sync.Map // keys written since the last search; writers never wait for a search

	mu     sync.Mutex
	db     *sql.DB // nil while there is nothing to search
	walked bool    // the folder has been compared with the index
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
	const options = "?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(off)"
	x.db, err = sql.Open("sqlite", "file:"+url.PathEscape(x.path)+options)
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

// find returns the keys that match best, and builds the index anew if SQLite cannot use it.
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

// refresh indexes the notes that changed. The first call finds them by walking
// the folder, and later calls take those that were written through the Store.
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
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(stale)), batchSize) {
		// Notes are read on one core while SQLite works on another.
		group, ctx := errgroup.WithContext(ctx)
		rows := make(chan indexRow, 16)
		group.Go(func() error {
			defer close(rows)
			for _, key := range keys {
				select {
				case rows <- readRow(root, key, stale[key]):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		group.Go(func() error { return x.transact(ctx, func(tx *sql.Tx) error { return writeRows(tx, rows) }) })
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func reserved(key string) bool { return strings.HasPrefix(key, "envoy/") }

// compare adds to stale the keys on which the folder and the index differ, with
// their files' stamps. It opens the index unless there are no notes.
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
			stale[key] = found[key]
		}
		delete(found, key)
	}
	maps.Copy(stale, found)
	return rows.Err()
}

// indexRow is what the index keeps of a note. A zero stamp removes the note.
type indexRow struct {
	key         string
	stamp       stamp
	title, body string
	parsed      bool
}

// readRow takes the file's stamp, unless it is given, before it reads the note.
// An edit in between is then noticed next time, as is a file that could not be read.
func readRow(root *os.Root, key string, seen stamp) indexRow {
	if seen == (stamp{}) {
		info, err := root.Stat(fileOf(root, key))
		if err != nil || reserved(key) {
			return indexRow{key: key}
		}
		seen = stampOf(info)
	}
	n, err := readNote(root, key)
	if n.Version == "" {
		return indexRow{key: key}
	}
	return indexRow{key, seen, words.Fold(n.Title), words.Fold(n.Markdown()), err == nil}
}

func writeRows(tx *sql.Tx, rows <-chan indexRow) error {
	var err error
	prepared := map[string]*sql.Stmt{} // The transaction closes them.
	exec := func(query string, args ...any) {
		if err == nil && prepared[query] == nil {
			prepared[query], err = tx.Prepare(query)
		}
		if err == nil {
			_, err = prepared[query].Exec(args...)
		}
	}
	for row := range rows {
		exec(`DELETE FROM words WHERE rowid = (SELECT id FROM files1 WHERE key = ?)`, row.key)
		exec(`DELETE FROM files1 WHERE key = ?`, row.key)
		if row.stamp != (stamp{}) {
			exec(`INSERT INTO files1 VALUES (NULL, ?, ?, ?)`, row.key, row.stamp.size, row.stamp.modified)
		}
		if row.parsed {
			exec(`INSERT INTO words (rowid, key, title, body) VALUES (last_insert_rowid(), ?, ?, ?)`,
				words.Fold(row.key), row.title, row.body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
