package index

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/mail/mailbox"
	"envoy/pkg/words"
)

const (
	// maxQuery is the most bytes that the fields of a query may have together.
	maxQuery = 2000
	// With fewer hits than fewHits, partial matches are added until there are that many rows.
	fewHits     = 10
	passageSize = 600
)

// Query is a search. An empty field matches anything.
type Query struct {
	// Without a Folder, all are searched but Trash and Junk, and Own mail is left out.
	Folder string
	// Each word of From and To must be part of a name or an address.
	From, To string
	// Subject and Text are words in any order, or "quoted phrases".
	Subject, Text string
	// Since and Before bound the time of arrival.
	Since, Before time.Time
	Unread        bool
	// Thread asks for mail that has one of these Message-IDs, or whose references begin with one.
	// It finds Own mail too.
	Thread []string

	// AsOf is the time whose mailbox the result must reflect, and by default now.
	AsOf time.Time
	// Stored asks for what the index holds, and contacts no server.
	Stored bool

	// Offset and Limit choose the hits that are returned as rows, and the first Passages rows get a passage.
	Offset, Limit, Passages int
}

// Mail is a row of a result. To and Cc are addresses, joined by commas.
type Mail struct {
	Place     mailbox.Set `json:"-"`
	MessageID string      `json:"message_id"`
	// Thread is the Message-ID of the first mail that it refers to, or else its own.
	Thread   string    `json:"thread"`
	Arrived  time.Time `json:"date"`
	From     string    `json:"from"`
	FromName string    `json:"from_name"`
	To       string    `json:"to"`
	Cc       string    `json:"cc"`
	Subject  string    `json:"subject"`
	List     bool      `json:"list"`
	Unread   bool      `json:"unread"`
	Flagged  bool      `json:"flagged"`
	Answered bool      `json:"answered"`
	Files    []File    `json:"-"`
	Passage  string    `json:"passage,omitempty"`
	// HeaderOnly says that the mail's text and attachments have not been read.
	HeaderOnly bool `json:"-"`
}

// States returns the mail's flags in words.
func (m Mail) States() (states []string) {
	names := []string{"unread", "flagged", "answered", "may have attachments"}
	for i, is := range []bool{m.Unread, m.Flagged, m.Answered, m.HeaderOnly} {
		if is {
			states = append(states, names[i])
		}
	}
	return states
}

// FolderHits is the hits in one folder, with the folder's role.
type FolderHits struct {
	mailbox.Set
	Role string
}

// Result is what a search found.
type Result struct {
	// Count is the number of hits, and Folders has them all.
	Count   int
	Folders []FolderHits
	// Hits are the rows asked for: by rank with Text, else newest first. Partial have only some of its words.
	Hits, Partial []Mail
	// Caveat says in what way the result may be incomplete. It is "" if it is complete.
	Caveat string
}

// Search answers q.
func (x *Index) Search(ctx context.Context, q Query) (r Result, err error) {
	q.AsOf = cmp.Or(q.AsOf, time.Now())
	if err := q.check(); err != nil {
		return r, err
	}
	if q.Folder != "" {
		folder, err := x.opts.Mailbox.Resolve(ctx, q.Folder)
		if err != nil {
			return r, err
		}
		q.Folder = folder.Name
	}
	err = x.withDatabase(func() (err error) {
		var caveat string
		if q.Stored {
			caveat = x.shortfall()
		} else if caveat, err = x.cover(ctx, q); err != nil {
			return err
		}
		r = x.find(q)
		r.Caveat = strings.TrimSpace(caveat)
		return nil
	})
	return r, err
}

// check refuses a field that would match every mail although it is not empty.
func (q Query) check() error {
	if len(q.From)+len(q.To)+len(q.Subject)+len(q.Text) > maxQuery {
		return fmt.Errorf("a search can have %d bytes at most; use its rarest words", maxQuery)
	}
	for _, field := range []string{q.From, q.To, q.Subject, q.Text} {
		if strings.TrimSpace(field) != "" && words.All(field) == "" {
			return errors.New("only letters and digits can be searched for; leave a field empty to match anything")
		}
	}
	return nil
}

// scope is the condition on places p and folders f that needs no mail to have been read.
func (q Query) scope() (condition string, args []any) {
	condition = `f.role NOT IN ('Trash', 'Junk')`
	if q.Folder != "" {
		condition, args = `f.name = ?`, []any{q.Folder}
	}
	if q.Unread {
		condition += ` AND p.unread`
	}
	if !q.Since.IsZero() {
		condition, args = condition+` AND (p.part = 0 OR p.arrived >= ?)`, append(args, q.Since.Unix())
	}
	if !q.Before.IsZero() {
		condition, args = condition+` AND (p.part = 0 OR p.arrived < ?)`, append(args, q.Before.Unix())
	}
	return condition, args
}

// names splits a From or To as a person types it, such as `"King, Ada" <ada@example.org>`.
func names(typed string) []string {
	return strings.FieldsFunc(typed, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"<>,;*`, r) })
}

// hit is a place that matched.
type hit struct {
	folder, role  string
	validity, uid uint32
}

// matches returns, in order, up to limit places that fit q with text for its Text. A limit of -1 is none.
func (x *Index) matches(q Query, text string, limit int) (all []hit) {
	condition, args := q.scope()
	source, order := `places p`, `p.arrived DESC, p.uid DESC`
	if q.Folder == "" {
		source, condition, args = `listed p`, condition+` AND (? OR NOT m.own)`, append(args, q.Thread != nil)
	}
	for _, field := range [][2]string{{"folded_from", q.From}, {"folded_to", q.To}} {
		for _, name := range names(field[1]) {
			if strings.Index(name, "@") > 0 {
				name = "<" + name // ann@ is not joann@
			}
			condition, args = condition+` AND instr(m.`+field[0]+`, ?)`, append(args, words.Fold(name))
		}
	}
	if q.Thread != nil {
		condition += ` AND m.id IN (SELECT id FROM mails WHERE thread != '' AND
			(message_id IN ` + listIn("?") + ` AND message_id != '' OR thread IN ` + listIn("?") + `))`
		args = append(args, asJSON(q.Thread), asJSON(q.Thread))
	}
	if subject := words.All(q.Subject); subject != "" {
		condition += ` AND m.id IN (SELECT rowid FROM words WHERE subject MATCH ?)`
		args = append(args, subject)
	}
	if text != "" {
		source, order = `words CROSS JOIN `+source+` ON p.mail = words.rowid`, `bm25(words, 2, 1, 1, 1), `+order
		condition, args = condition+` AND words MATCH ?`, append(args, text)
	}
	var h hit
	x.db.query(`SELECT f.name, f.role, f.validity, p.uid FROM `+source+` JOIN folders f ON f.id = p.folder
		JOIN mails m ON m.id = p.mail WHERE `+condition+` ORDER BY `+order+` LIMIT ?`, append(args, limit)...).
		each(func() { all = append(all, h) }, &h.folder, &h.role, &h.validity, &h.uid)
	return all
}

func (x *Index) find(q Query) (r Result) {
	hits := x.matches(q, words.All(q.Text), -1)
	uids := map[hit][]uint32{}
	for _, h := range hits {
		folder := hit{h.folder, h.role, h.validity, 0}
		uids[folder] = append(uids[folder], h.uid)
	}
	for f, list := range uids {
		set := mailbox.Set{Folder: f.folder, Validity: f.validity, UIDs: mailbox.UIDsOf(list...)}
		r.Folders = append(r.Folders, FolderHits{set, f.role})
	}
	slices.SortFunc(r.Folders, func(a, b FolderHits) int { return cmp.Compare(a.Folder, b.Folder) })
	r.Count = len(hits)
	terms, page := words.Terms(q.Text), hits[min(q.Offset, len(hits)):min(q.Offset+q.Limit, len(hits))]
	shown := len(page)
	if rows := min(fewHits, q.Limit); len(hits) < rows && q.Offset == 0 && len(terms) > 0 {
		others := slices.DeleteFunc(x.closest(q, terms, rows), func(h hit) bool { return slices.Contains(hits, h) })
		page = append(page, others[:min(len(others), rows-len(hits))]...)
	}
	rows := x.rows(page, terms, q.Passages)
	r.Hits, r.Partial = rows[:shown:shown], rows[shown:]
	return r
}

// closest returns the best n matches for any of terms. Among those, the ones in
// which neighbouring terms stand close together come first.
func (x *Index) closest(q Query, terms []string, n int) []hit {
	query := words.Any(terms)
	best := x.matches(q, query, n)
	for i := 1; i < len(terms); i++ {
		query += ` OR NEAR("` + terms[i-1] + `" "` + terms[i] + `", 3)`
	}
	return slices.DeleteFunc(x.matches(q, query, -1), func(h hit) bool { return !slices.Contains(best, h) })
}

// rows describes hits, the first few with the passage that has the most of terms.
// No passage is given twice.
func (x *Index) rows(hits []hit, terms []string, passages int) (rows []Mail) {
	given := map[string]bool{}
	for _, h := range hits {
		m := Mail{Place: mailbox.Set{Folder: h.folder, Validity: h.validity, UIDs: mailbox.UIDsOf(h.uid)}}
		var id, arrived int64
		var files []byte
		x.db.query(`SELECT m.id, arrived, message_id, thread, sender, sender_name, recipients, cc, subject, list,
			unread, flagged, answered, files, m.part < ? FROM places p JOIN mails m ON m.id = p.mail
			WHERE folder = (SELECT id FROM folders WHERE name = ?) AND uid = ?`, mailbox.Whole, h.folder, h.uid).
			into(&id, &arrived, &m.MessageID, &m.Thread, &m.From, &m.FromName, &m.To, &m.Cc, &m.Subject, &m.List,
				&m.Unread, &m.Flagged, &m.Answered, &files, &m.HeaderOnly)
		m.Arrived = time.Unix(arrived, 0).In(x.opts.Now().Location())
		_ = json.Unmarshal(files, &m.Files) // asJSON wrote it
		if len(given) < passages {
			var text string
			x.db.query(`SELECT body || documents FROM texts WHERE id = ?`, id).into(&text)
			if passage := words.Passage(text, terms, passageSize); !given[passage] {
				m.Passage, given[passage] = passage, true
			}
		}
		rows = append(rows, m)
	}
	return rows
}
