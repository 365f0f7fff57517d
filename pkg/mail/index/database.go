package index

import (
	"cmp"
	"database/sql"
	"net/url"

	"envoy/pkg/words"
)

// format is raised whenever the schema, or what is stored in it, changes.
const format = 1

// A place is a UID in a folder. Its part says how much of it has been
// downloaded, and its mail is null until the header has been, or if it is hidden.
// Copies of a mail in several folders share one row of mails, and the view
// listed has the copies in the folder of the lowest rank.
const schema = `
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY, settings TEXT, day TEXT, downloaded INT);
CREATE TABLE IF NOT EXISTS folders (id INTEGER PRIMARY KEY, name TEXT UNIQUE, role TEXT, rank INT,
	validity INT DEFAULT 0, stamp TEXT DEFAULT '');
CREATE TABLE IF NOT EXISTS places (folder INT, uid INT, unread INT DEFAULT 0, flagged INT DEFAULT 0,
	answered INT DEFAULT 0, part INT DEFAULT 0, tries INT DEFAULT 0, arrived INT DEFAULT 0, size INT DEFAULT 0,
	mail INT, PRIMARY KEY (folder, uid)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS places_by_mail ON places (mail) WHERE mail IS NOT NULL;
CREATE TABLE IF NOT EXISTS mails (id INTEGER PRIMARY KEY, key BLOB UNIQUE, part INT, own INT, list INT,
	message_id TEXT, thread TEXT, sender TEXT, sender_name TEXT, recipients TEXT, cc TEXT, subject TEXT,
	files TEXT, folded_from TEXT, folded_to TEXT);
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, body TEXT, documents TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(subject, people, body, documents,
	content='', contentless_delete=1, ` + words.Tokenizer + `);
-- Merging the words' segments four at a time, as is the default, takes a quarter of the time to fill a large index.
INSERT INTO words (words, rank) SELECT * FROM (VALUES ('automerge', 16), ('crisismerge', 48), ('hashsize', 4000000))
	WHERE NOT EXISTS (SELECT 1 FROM state);
CREATE VIEW IF NOT EXISTS listed AS SELECT p.* FROM places p JOIN folders f ON f.id = p.folder WHERE NOT EXISTS (
	SELECT 1 FROM places q JOIN folders g ON g.id = q.folder WHERE q.mail = p.mail AND (g.rank, g.id) < (f.rank, f.id));
INSERT OR IGNORE INTO state VALUES (1, ?, '', 0);`

// database is one connection that keeps its first error. After that error it
// does nothing, so no transaction in which it arose is committed.
type database struct {
	*sql.DB
	prepared map[string]*sql.Stmt
	err      error
}

func openDatabase(path string) (*database, error) {
	return connect("file:" + url.PathEscape(path) + "?_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)" +
		"&_pragma=synchronous(normal)&_pragma=secure_delete(on)&_pragma=cache_size(-8000)&_pragma=temp_store(memory)")
}

func connect(source string) (*database, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &database{DB: db, prepared: map[string]*sql.Stmt{}}, nil
}

func (d *database) ready(query string) bool {
	if d.err == nil && d.prepared[query] == nil {
		d.prepared[query], d.err = d.Prepare(query)
	}
	return d.err == nil
}

// exec returns the id of the row that was last inserted.
func (d *database) exec(query string, args ...any) (id int64) {
	if d.ready(query) {
		var result sql.Result
		if result, d.err = d.prepared[query].Exec(args...); d.err == nil {
			id, d.err = result.LastInsertId()
		}
	}
	return id
}

func (d *database) transact(work func()) {
	d.exec(`BEGIN IMMEDIATE`)
	work()
	d.exec(`COMMIT`)
}

// selection is a query that has not run yet.
type selection struct {
	db    *database
	query string
	args  []any
}

func (d *database) query(query string, args ...any) selection { return selection{d, query, args} }

// into reads the one row, and leaves columns alone if there is none.
func (s selection) into(columns ...any) { s.each(func() {}, columns...) }

// each reads row after row into columns and calls use, which must not use the database.
func (s selection) each(use func(), columns ...any) {
	if !s.db.ready(s.query) {
		return
	}
	rows, err := s.db.prepared[s.query].Query(s.args...)
	if err != nil {
		s.db.err = err
		return
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		if err = rows.Scan(columns...); err == nil {
			use()
		}
	}
	s.db.err = cmp.Or(err, rows.Err())
}
