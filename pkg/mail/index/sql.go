package index

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"

	"envoy/pkg/child"
)

const (
	queryTime   = 10 * time.Second
	queryMemory = 512 << 20
	maxAnswer   = 8 << 20 // bytes
)

// Columns lists the columns of the views mail and all_mail.
const Columns = "date, folder, sender, sender_name, recipients, cc, subject, text, attachments, size, " +
	"unread, flagged, answered, sent, list, message_id, thread"

// Views lists the names that no Table may have.
func Views() []string { return []string{"mail", "all_mail", "zone"} }

const views = `
CREATE TEMP VIEW all_mail AS SELECT
	datetime(arrived + (SELECT ahead FROM zone WHERE since <= arrived ORDER BY since DESC), 'unixepoch') AS date,
	f.name AS folder, sender, sender_name, recipients, cc, subject,
	(SELECT body || documents FROM store.texts WHERE id = m.id) AS text,
	(SELECT ifnull(group_concat(value ->> 'Name', ', '), '') FROM json_each(files)) AS attachments,
	size, unread, flagged, answered, role = 'Sent' AS sent, list, message_id, thread,
	own OR role IN ('Trash', 'Junk') AS left_out
	FROM store.listed p JOIN store.folders f ON f.id = p.folder JOIN store.mails m ON m.id = p.mail;
CREATE TEMP VIEW mail AS SELECT ` + Columns + ` FROM all_mail WHERE NOT left_out;`

// Answer is the result of an SQL statement.
type Answer struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"` // NULL is ""
	// Notes say how the tables were read, and in what way the mail may be incomplete.
	Notes []string `json:"notes,omitempty"`
	// Stored has the addresses and URLs of Rows that are whole stored values, and not put together by the statement.
	Stored []string `json:"-"`
}

// Statement is one SELECT, with the tables that it may read besides the mail.
type Statement struct {
	SQL    string
	Tables []Table
	// Stored asks for what the index holds, and contacts no server.
	Stored bool
}

// statement is what a child needs to answer one.
type statement struct {
	Statement
	// Path is the index's file, if the statement needs it.
	Path string
	// Zone has the times at which the owner's clock changed, each with its seconds ahead of UTC.
	Zone [][2]int64
}

var sqlJob = child.Job[statement, Answer]{Name: "query", Do: answer}

func init() { sqlJob.Serve() }

// Query runs a statement in a child process. It takes the secrets out of the tables' cells, in place.
func (x *Index) Query(ctx context.Context, asked Statement) (Answer, error) {
	s, caveat, now := statement{Statement: asked}, "", time.Now()
	for _, t := range s.Tables {
		for _, row := range t.Sheet.Rows {
			for i := range row {
				row[i].Text = x.opts.Redact(row[i].Text)
			}
		}
	}
	if namesMail(s.SQL) && x.opts.Dir != "" {
		err := x.withDatabase(func() error {
			if !s.Stored {
				if err := x.catchUp(ctx, now, true); err != nil {
					return err
				}
				x.fillBriefly(ctx)
			}
			caveat = x.shortfall()
			return nil
		})
		if err != nil {
			return Answer{}, err
		}
		s.Path, s.Zone = x.path(), clockChanges(x.opts.Now())
	}
	pool := sqlJob.Pool(child.Limits{Children: 1, Memory: queryMemory, Time: queryTime})
	defer pool.Close()
	a, err := pool.Run(ctx, s)
	if caveat != "" {
		a.Notes = append(a.Notes, strings.TrimSpace(caveat))
	}
	return a, err
}

func namesMail(query string) bool {
	return regexp.MustCompile(`(?i)\b(all_)?mail\b`).MatchString(query)
}

func clockChanges(now time.Time) (changes [][2]int64) {
	for at := now.AddDate(1, 0, 0); ; {
		_, ahead := at.Zone()
		since, _ := at.ZoneBounds()
		changes = append(changes, [2]int64{since.Unix(), int64(ahead)})
		if since.Unix() <= 0 {
			return changes
		}
		at = since.Add(-time.Second)
	}
}

// answer runs in a child, which does one statement and ends.
func answer(s statement) (a Answer, err error) {
	sqlite.MustRegisterDeterministicScalarFunction("extract", 2, extractFunction())
	sqlite.MustRegisterDeterministicScalarFunction("number", 1, numberFunction)
	db, err := connect("file::memory:?_dqs=0&_pragma=temp_store(memory)")
	if err != nil {
		return a, err
	}
	defer db.Close()
	readable, stored := []string{"json_each", "json_tree"}, map[string]bool{}
	for _, t := range s.Tables {
		a.Notes, readable = append(a.Notes, t.load(db, stored)), append(readable, strings.ToLower(t.Name))
	}
	known := slices.Clone(a.Notes)
	if s.Path != "" {
		db.exec(`ATTACH ?1 AS store; CREATE TEMP TABLE zone (since INTEGER PRIMARY KEY, ahead INT);
			INSERT INTO zone SELECT value ->> 0, value ->> 1 FROM json_each(?2);`+views,
			"file:"+url.PathEscape(s.Path)+"?mode=ro", asJSON(s.Zone))
		readable = append(readable, "mail", "all_mail", "zone", "listed", "places", "folders", "mails", "texts")
		known = append(known, "mail("+Columns+")")
	} else if namesMail(s.SQL) {
		known = append(known, "There is no view mail, since the mail index is turned off.")
	}
	if err := cmp.Or(db.err, allowOnlyReading(db.DB, readable)); err != nil {
		return a, fmt.Errorf("load the tables: %w", err)
	}
	if a.Columns, a.Rows, err = selectAll(db.DB, s.SQL); err != nil {
		return a, fmt.Errorf("%w. It must be one SELECT in SQLite's dialect. %s", err, strings.Join(known, " "))
	}
	if s.Path != "" {
		var people string
		db.query(`SELECT DISTINCT sender || ',' || recipients || ',' || cc FROM store.mails`).each(func() {
			for address := range strings.SplitSeq(people, ",") {
				stored[address] = true
			}
		}, &people)
	}
	for _, cell := range slices.Concat(a.Rows...) {
		for _, value := range append(strings.Split(cell, ","), cell) {
			if stored[value] {
				a.Stored, stored[value] = append(a.Stored, value), false
			}
		}
	}
	return a, db.err
}

// allowOnlyReading refuses all but SELECT, and all tables but those named. The
// column key and the table state hold digests of text that has secrets in it.
func allowOnlyReading(db *sql.DB, tables []string) error {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	authorize := func(action sqlite.AuthorizerActionCode, table, column, in, _ string) sqlite.AuthorizerReturnCode {
		readable := column == "" || slices.Contains(tables, strings.ToLower(table))
		if in == "store" && (table == "state" || column == "key") {
			readable = false
		}
		if action == sqlite.AuthSelect || action == sqlite.AuthFunction || action == sqlite.AuthRecursive ||
			action == sqlite.AuthRead && readable {
			return sqlite.AuthorizerOK
		}
		return sqlite.AuthorizerDeny
	}
	return conn.Raw(func(raw any) error { return raw.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(authorize) })
}

func selectAll(db *sql.DB, query string) (columns []string, all [][]string, err error) {
	// As a subquery, a second statement is an error. Otherwise the last would silently answer.
	rows, err := db.Query("SELECT * FROM (" + strings.TrimRight(query, "; \t\r\n") + "\n)")
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	columns, err = rows.Columns()
	for size := 0; err == nil && rows.Next(); {
		row, into := make([]string, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = (*cell)(&row[i])
		}
		err, all = rows.Scan(into...), append(all, row)
		if size += 16*len(row) + len(strings.Join(row, "")); size > maxAnswer {
			err = errors.New("the result is larger than the limit of 8 MB")
		}
	}
	return columns, all, cmp.Or(err, rows.Err())
}

// cell is a value as text.
type cell string

// Scan rounds a number to 13 digits, which drops the noise that a sum of binary fractions has.
func (c *cell) Scan(value any) error {
	var text sql.NullString
	if number, ok := value.(float64); ok {
		if number != float64(int64(number)) {
			number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 13, 64), 64)
		}
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	err := text.Scan(value)
	*c = cell(strings.ToValidUTF8(text.String, "\ufffd"))
	return err
}

// extractFunction makes extract(text, pattern): the last group of the first match, or NULL.
func extractFunction() func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
	var pattern *regexp.Regexp
	return func(_ *sqlite.FunctionContext, args []driver.Value) (_ driver.Value, err error) {
		text, _ := args[0].(string)
		if expr, _ := args[1].(string); pattern == nil || pattern.String() != expr {
			if pattern, err = regexp.Compile(expr); err != nil {
				return nil, err
			}
		}
		if groups := pattern.FindStringSubmatch(text); groups != nil {
			return strings.Clone(groups[len(groups)-1]), nil
		}
		return nil, nil
	}
}

// numberFunction is number(text): an amount as a person writes it, or NULL. It takes 1,200 for twelve hundred.
func numberFunction(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	text, ok := args[0].(string)
	if !ok {
		return args[0], nil
	}
	text = strings.TrimRight(text, ".,") // the sentence's own
	return cmp.Or(withPoint(text), withComma(text)), nil
}
