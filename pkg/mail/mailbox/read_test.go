package mailbox_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func TestScanFindsUnseenAndFreshMail(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		for n, flags := range [][]string{nil, {`\Seen`}, {`\Seen`, `\Answered`}, {`\Deleted`}, {`\Seen`}, nil} {
			w.person.Deliver("INBOX", mail(n), time.Time{}, flags...)
		}
		for after, fresh := range map[uint32]string{0: "1:6", 2: "3:6", 6: "", 99: "", math.MaxUint32: ""} {
			scan, err := w.Scan(t.Context(), "inbox", after)
			ok(t, err)
			equal(t, []any{scan.Next, scan.Unseen.String(), scan.Fresh.String()}, []any{uint32(7), "1,6", fresh})
		}
	})
}

func TestScanWorksOutNextWithoutUIDNEXT(t *testing.T) {
	t.Parallel()
	onBoth(t, bare, func(t *testing.T, w *world) {
		w.proxy.Rewrite(func(line string) string { return strings.Replace(line, "[UIDNEXT", "[HIDDEN", 1) })
		scan, err := w.Scan(t.Context(), "INBOX", 0)
		ok(t, err)
		equal(t, scan.Next, 1)
		w.fill(3)
		w.person.Remove("INBOX", 1)
		w.person.SetFlag("INBOX", 3, `\Deleted`, true)
		scan, err = w.Scan(t.Context(), "INBOX", 1)
		ok(t, err)
		equal(t, []any{scan.Next, scan.Fresh.String()}, []any{uint32(4), "2:3"})
	})
}

func TestAnIdleRunTakesFourRoundTrips(t *testing.T) {
	w := at(t, testbed.StartDovecot(t, capable))
	w.person.Deliver("INBOX", mail(1), time.Time{}, `\Seen`)
	w.proxy.Delay(100 * time.Millisecond)
	ok(t, second(w.Scan(t.Context(), "INBOX", 1)))
	equal(t, w.proxy.RoundTrips(), 4)
	equal(t, strings.Count(w.proxy.Commands(), "\n"), 3) // LOGIN, SELECT, SEARCH
}

func TestReadingLeavesFlagsAloneAndSkipsMailThatIsGone(t *testing.T) {
	t.Parallel()
	onBoth(t, capable, func(t *testing.T, w *world) {
		arrived := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
		w.person.Deliver("INBOX", mail(0), arrived, `\Answered`)
		uids := w.fill(3)
		w.person.Remove("INBOX", 2)
		is(t, second(w.Fetch(t.Context(), uids(2))), mailbox.ErrGone)
		w.person.Remove("INBOX", 3)
		heads, err := w.Heads(t.Context(), uids(1, 2, 3, 4, 9))
		ok(t, err)
		if len(heads) != 2 || heads[1].UID != 4 {
			t.Fatalf("got %v", heads)
		}
		heads[0].Arrived = heads[0].Arrived.UTC()
		equal(t, heads[0], mailbox.Head{UID: 1, Answered: true, Arrived: arrived, Size: int64(len(mail(0))),
			Header: bytes.TrimSuffix(mail(0), []byte("Body 0.\r\n"))})
		raw, err := w.Fetch(t.Context(), uids(4))
		ok(t, err)
		equal(t, raw, mail(3))
		equal(t, cap(raw), len(raw))
		ok(t, second(w.Heads(t.Context(), uids())))
		equal(t, w.holds("INBOX"), `Mail 0 \Answered, Mail 3`)
		equal(t, w.proxy.Connections(), 1)
	})
}

func TestAFlagChangeByAnotherClientDoesNotLoseABody(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable)
	uids := w.fill(1)
	w.proxy.Once("FETCH", testbed.Action{Reply: "* 1 FETCH (UID 1 FLAGS (\\Flagged))\r\nTAG OK done"})
	raw, err := w.Fetch(t.Context(), uids(1))
	ok(t, err)
	equal(t, raw, mail(1))
}

func TestAnOversizedMailIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	server := testbed.StartLoopback(t, loopback.Options{})
	ok(t, server.Deliver("INBOX", append(mail(1), make([]byte, 64<<20)...), time.Time{}))
	w := &world{t: t, Mailbox: connect(t, testbed.Account("imap", server.IMAPAddr))}
	ok(t, server.Deliver("INBOX", mail(2), time.Time{}))
	uids := w.in("INBOX")
	_, err := w.Fetch(t.Context(), uids(1))
	is(t, err, mailbox.ErrTooLarge)
	fails(t, err, fault.Unclassed, "64 MB")
	ok(t, second(w.Fetch(t.Context(), uids(2))))
}

func TestSearchAppliesEachField(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return time.Date(2026, 5, n, 12, 0, 0, 0, time.UTC) }
	onBoth(t, capable, func(t *testing.T, w *world) {
		w.person.Deliver("Archive", mail(1), day(1), `\Seen`)
		w.person.Deliver("Archive", mail(2), day(5), `\Answered`)
		w.person.Deliver("Archive", mail(3), day(5), `\Deleted`)
		w.person.Deliver("Archive", []byte("From: bob@example.org\r\nTo: eve@example.org\r\nSubject: Hello\r\n"+
			"Content-Type: text/plain; charset=utf-8\r\n\r\nViele Grüße\r\n"), day(9))
		for _, c := range []struct {
			query mailbox.Query
			want  string
		}{
			{mailbox.Query{}, "1:2,4"},
			{mailbox.Query{From: "bob"}, "4"},
			{mailbox.Query{Subject: "mail 2"}, "2"},
			{mailbox.Query{Text: "Grüße"}, "4"},
			{mailbox.Query{Since: day(3), Before: day(7)}, "2"},
			{mailbox.Query{Unread: true}, "2,4"},
			{mailbox.Query{Unanswered: true}, "1,4"},
			{mailbox.Query{Subject: "say \"hi\"\r\nT9 DELETE Archive"}, ""},
		} {
			c.query.Folder = "archive"
			found, err := w.Search(t.Context(), c.query)
			if err != nil || found.Folder != "Archive" || found.UIDs.String() != c.want {
				t.Errorf("%+v found %v, %v; want %s", c.query, found, err, c.want)
			}
		}
		equal(t, len(w.person.List("Archive")), 4)
	})
}

func TestConcurrentSearchesKeepTheirOwnResults(t *testing.T) {
	t.Parallel()
	for _, capabilities := range []string{capable, bare} {
		w := at(t, testbed.StartDovecot(t, capabilities))
		w.fill(16)
		together(16, func(n int) {
			found, err := w.Search(t.Context(), mailbox.Query{Text: id(n)})
			is(t, err, nil)
			equal(t, found.UIDs.Slice(), []uint32{uint32(n)})
		})
	}
}

func TestARefusedSearchIsOnlyThatRequestsTrouble(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable)
	w.fill(2)
	w.proxy.Always("needle", testbed.Action{Reply: "TAG BAD cannot search text"})
	fails(t, second(w.Search(t.Context(), mailbox.Query{Text: "needle"})), fault.Unclassed, "cannot search text")
	fails(t, second(w.Search(t.Context(), mailbox.Query{Folder: "Nowhere"})), fault.Unclassed,
		`"Nowhere": no such folder`)
	found, err := w.Find(t.Context(), "INBOX", id(2))
	ok(t, err)
	equal(t, found.UIDs.String(), "2")
	equal(t, w.proxy.Connections(), 1)
}

func TestFindMatchesWholeIDsOfLiveMail(t *testing.T) {
	t.Parallel()
	onBoth(t, bare, func(t *testing.T, w *world) {
		w.fill(11)
		w.person.SetFlag("INBOX", 2, `\Deleted`, true)
		for _, c := range [][3]string{
			{"INBOX", id(1), "1"}, {"INBOX", "11@example.org", "11"}, {"INBOX", id(2), ""},
			{"INBOX", "", ""}, {"Sent", id(1), ""}, {"Nowhere", id(1), ""},
		} {
			found, err := w.Find(t.Context(), c[0], c[1])
			ok(t, err)
			equal(t, found.UIDs.String(), c[2])
		}
	})
}
