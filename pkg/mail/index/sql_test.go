package index

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"envoy/pkg/document/extract"
)

// table makes the table t from rows with | between their cells.
func table(rows ...string) []Table {
	var sheet extract.Sheet
	for _, row := range rows {
		var cells []extract.Cell
		for text := range strings.SplitSeq(row, "|") {
			cells = append(cells, extract.Cell{Text: text})
		}
		sheet.Rows = append(sheet.Rows, cells)
	}
	return []Table{{"t", sheet}}
}

func TestTablesAreTypedAsAPersonReadsThem(t *testing.T) {
	x := New(Options{Redact: strings.Clone})
	for _, c := range []struct {
		sql, want, note string
		rows            []string
	}{
		{"SELECT sum(n) FROM t;", "1245.75", `"n" number`, []string{"item|n", "a|$1,200.50", "b|45.25"}},
		{"SELECT sum(n) FROM t", "2155.5", "", []string{"item|n", "a|1.200,50 €", "b|1.000", "c|(45)"}},
		{"SELECT sum(n) FROM t", "1200", "", []string{"n|m", "1.200|3,50"}},
		{"SELECT sum(n) FROM t", "1200", `"1,200" was taken as 1200`, []string{"n", "1,200"}},
		{"SELECT sum(n), 7 / max(n) FROM t", "0.3 35", "", []string{"n", "10%", "0.2"}},
		{"SELECT sum(n) FROM t", "3", `but text in 1 cells, such as "n/a"`, []string{"n", "1", "2", "n/a"}},
		{"SELECT sum(n) FROM t", "1202.5", "", []string{"n", "１，２００．５", "2"}},
		{"SELECT sum(n) FROM t", "1236567", "", []string{"n", "1 234 567", "2'000"}},
		{"SELECT n FROM t", "+44 20 7946 0958", `"n" text`, []string{"n", "+44 20 7946 0958"}},
		{"SELECT count(n) FROM t", "2", "[mixes $ and €]", []string{"n", "$1", "2 €"}},
		{"SELECT count(n) FROM t", "3", `be totals: 1, such as "Food total"`,
			[]string{"item|n", "a|1", "Food total|1", "Summer|2"}},
		{"SELECT sum(n) FROM t", "3", "totals left out: 1", []string{"Costs", "item|n", "a|1", "b|2", "Total|3"}},
		{"SELECT sum(n) FROM t", "3", "title rows left out: 1", []string{"Account|7", "|n|x", "a|1|y", "b|2|z"}},
		{"SELECT sum(c2) FROM t", "3", "", []string{"a|1", "b|2"}},
		{`SELECT "2026", "n c3" FROM t`, "5 7", "", []string{"n|2026|n", "a|5|7"}},
		{"SELECT zip FROM t", "01234", `"zip" text`, []string{"zip", "01234"}},
		{"SELECT min(d) FROM t", "2027-04-03", "", []string{"d", "03/04/2027", "25/04/2027"}},
		{"SELECT min(d) FROM t", "2027-03-04", "", []string{"d", "03/04/2027", "04/25/2027 9:30 PM"}},
		{"SELECT d FROM t", "03/04/2027", "the day or the month first", []string{"d", "03/04/2027"}},
		{`SELECT "a"");--" FROM t`, "x", "", []string{`a");--`, "x"}},
		{`SELECT number(extract(s, 'due (\S+)')) FROM t`, "1200.5", "", []string{"s", "Now due €1.200,50."}},
		{"SELECT count(*) FROM t", "0", "", nil},
	} {
		a, err := x.Query(t.Context(), Statement{SQL: c.sql, Tables: table(c.rows...)})
		got := strings.Join(slices.Concat(a.Rows...), " ")
		if err != nil || got != c.want || !strings.Contains(a.Notes[0], c.note) {
			t.Errorf("%s on %q: got %v, %v; want %s and the note %q", c.sql, c.rows, a, err, c.want, c.note)
		}
	}
}

func TestTheViewHasEachMailOnceInTheOwnersZone(t *testing.T) {
	w := inMemory(t)
	berlin, err := time.LoadLocation("Europe/Berlin")
	w.ok(err)
	w.now = w.now.In(berlin)
	w.person.Deliver("Archive", w.deliver("INBOX", "Bill", "Total: 12.50", "List-Id: <shop>"), day(1))
	w.deliver("Trash", "Old bill", "Total: 99")
	w.fill()
	w.person.SetFlag("INBOX", 1, `\Flagged`, true)
	a, err := w.Query(t.Context(), Statement{SQL: "SELECT *, (SELECT count(*) FROM all_mail) FROM mail"})
	w.ok(err)
	want := "[[2026-06-02 01:30:00 INBOX bo@example.net Bo ada@example.org  Bill Total: 12.50  125 1 1 0 0 1 " +
		"1@example.net 1@example.net 2]]"
	if got := fmt.Sprint(a.Rows); got != want || a.Notes != nil {
		t.Errorf("got %s with %q, want %s", got, a.Notes, want)
	}
}

func TestOnlyAWholeStoredValueCountsAsStored(t *testing.T) {
	w := inMemory(t)
	w.deliver("INBOX", "Bill", "x")
	a, err := w.Query(t.Context(), Statement{SQL: "SELECT sender, 'x' || sender, url, url || subject FROM mail, t",
		Tables: table("url", "https://example.net/a")})
	w.ok(err)
	if !slices.Equal(a.Stored, []string{"bo@example.net", "https://example.net/a"}) {
		t.Errorf("got %q", a.Stored)
	}
}

func TestAllButOneSelectOfKnownTablesIsRefused(t *testing.T) {
	w := inMemory(t)
	w.deliver("INBOX", "Bill", "x")
	w.fill()
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT hex(zeroblob(500)) FROM n"
	for sql, cause := range map[string]string{
		"DELETE FROM mail":                                        "syntax error",
		"SELECT 1; SELECT 2 FROM mail":                            "syntax error",
		"SELECT 1); ATTACH ':memory:' AS mail; SELECT (1":         "not authorized",
		`SELECT "nosuch" FROM mail`:                               "no such column",
		"SELECT settings FROM store.state, mail":                  "prohibited",
		"WITH mail AS (SELECT key FROM mails) SELECT * FROM mail": "prohibited",
		"SELECT data FROM sqlite_dbpage('store'), mail":           "sqlite_dbpage",
		"SELECT * FROM pragma_database_list, mail":                "prohibited",
		endless: "limit of 8 MB",
	} {
		if _, err := w.Query(t.Context(), Statement{SQL: sql}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", sql, err, cause)
		}
	}
}

func TestAQueryOfAHalfFilledIndexSaysSo(t *testing.T) {
	w := inMemory(t)
	w.deliver("INBOX", "Bill", "x")
	w.fillTimedOut = time.Now()
	a, err := w.Query(t.Context(), Statement{SQL: "SELECT count(*) FROM mail"})
	w.ok(err)
	w.contains(fmt.Sprint(a.Notes), "only 0 of 1 mails")
}

func TestADoubtfulOrHiddenSheetIsSaidToBe(t *testing.T) {
	tables := table("n", "1")
	tables[0].Sheet.Hidden, tables[0].Sheet.Doubt = true, "its letters may be wrong"
	a, err := New(Options{Redact: strings.Clone}).Query(t.Context(), Statement{SQL: "SELECT n FROM t", Tables: tables})
	if want := "is hidden; its letters may be wrong"; err != nil || !strings.Contains(a.Notes[0], want) {
		t.Errorf("got %q, %v; want the note %q", a.Notes, err, want)
	}
}
