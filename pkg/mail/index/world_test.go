package index

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"envoy/pkg/app/loopback"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed"
)

// world is an index that reaches its server through a proxy, and a person who reaches it directly.
type world struct {
	*Index
	t        testing.TB
	proxy    *testbed.Proxy
	person   *testbed.Client
	dir      string
	secret   string
	now      time.Time
	mails    int
	patience time.Duration
}

func at(t testing.TB, addr string) *world {
	w := &world{t: t, proxy: testbed.StartProxy(t, addr), person: testbed.Dial(t, addr), dir: t.TempDir(),
		secret: "k7qzmwpx", now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)}
	w.restart()
	return w
}

func inMemory(t testing.TB) *world {
	return at(t, testbed.StartLoopback(t, loopback.Options{}).IMAPAddr)
}

// onEveryServer runs test with and without CONDSTORE and ESEARCH.
func onEveryServer(t *testing.T, test func(*testing.T, *world)) {
	for name, start := range map[string]func(*testing.T) string{
		"memory": func(t *testing.T) string {
			return testbed.StartLoopback(t, loopback.Options{Caps: imap.CapSet{}}).IMAPAddr
		},
		"dovecot":      func(t *testing.T) string { return testbed.StartDovecot(t, "") },
		"bare dovecot": func(t *testing.T) string { return testbed.StartDovecot(t, "IMAP4rev1") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, at(t, start(t)))
		})
	}
}

// restart makes the index and its connection anew, as the next run would.
func (w *world) restart() {
	if w.Index != nil {
		w.ok(w.Close())
	}
	account := testbed.Account("imap", w.proxy.Addr)
	account.Timeout = w.patience
	box, secret := mailbox.New(account), w.secret
	w.Index = New(Options{
		Dir: w.dir, Mailbox: box, Settings: secret, Secrets: []string{secret},
		Now:          func() time.Time { return w.now },
		Document:     func(_ context.Context, _, _ string, data []byte) (string, error) { return string(data), nil },
		HiddenFolder: func(name string) bool { return name == "Envoy" },
		HiddenMail:   func(h message.Header) bool { return h.Subject == "Hidden" },
		Own:          func(h message.Header) bool { return h.From.Addr == "envoy@example.org" },
		Redact:       func(text string) string { return strings.ReplaceAll(text, secret, "") },
	})
	x := w.Index
	w.t.Cleanup(func() {
		x.Close()
		box.Close()
	})
}

// turnOff restarts with no index on disk.
func (w *world) turnOff() {
	w.dir = ""
	w.restart()
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// deliver adds a mail that is a day newer than the last, and returns it. The fields go before the usual ones.
func (w *world) deliver(folder, subject, body string, fields ...string) []byte {
	w.mails++
	fields = append(fields, "From: Bo <bo@example.net>", "To: ada@example.org", "Subject: "+subject,
		fmt.Sprintf("Message-ID: <%d@example.net>", w.mails))
	raw := []byte(strings.Join(fields, "\r\n") + "\r\n\r\n" + body + "\r\n")
	w.person.Deliver(folder, raw, day(w.mails))
	return raw
}

func day(n int) time.Time { return time.Date(2026, 6, n, 23, 30, 0, 0, time.UTC) }

func (w *world) fill() {
	w.t.Helper()
	_, err := w.Fill(w.t.Context(), time.Minute, math.MaxInt64)
	w.ok(err)
}

func (w *world) search(q Query) Result {
	w.t.Helper()
	q.Limit, q.Passages = 1000, 2
	r, err := w.Search(w.t.Context(), q)
	w.ok(err)
	return r
}

// finds checks the hits of q, given as "Folder/Subject" in any order.
func (w *world) finds(q Query, want ...string) Result {
	w.t.Helper()
	r := w.search(q)
	var got []string
	for _, m := range r.Hits {
		got = append(got, m.Place.Folder+"/"+m.Subject)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || r.Count != len(want) {
		w.t.Errorf("%+v found %d: %q, want %q", q, r.Count, got, want)
	}
	return r
}

func (w *world) contains(text, part string) {
	w.t.Helper()
	if !strings.Contains(text, part) {
		w.t.Errorf("%q lacks %q", text, part)
	}
}
