package index

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed"
)

// Another client delivers, moves, expunges and flags mail and recreates folders,
// while the index is filled in part, loses its connection, or is thrown away.
func TestASearchAgreesWithAPlainScanWhateverHappened(t *testing.T) {
	onEveryServer(t, func(_ *testing.T, w *world) {
		chance := rand.New(rand.NewPCG(1, 2))
		folders, vocabulary := []string{"INBOX", "Archive", "Work"}, []string{"gutter", "valve", "tax", "piano"}
		pick := func(list []string) string { return list[chance.IntN(len(list))] }
		w.person.Recreate("Work")
		for range 120 {
			folder := pick(folders)
			mails := w.person.List(folder)
			switch action := chance.IntN(12); {
			case action < 4 || len(mails) == 0:
				w.deliver(folder, fmt.Sprint("Mail ", w.mails), pick(vocabulary)+" "+pick(vocabulary))
			case action < 6:
				m := mails[chance.IntN(len(mails))]
				if w.person.Remove(folder, m.UID); action == 5 {
					w.person.Deliver(pick(folders), m.Raw, day(1))
				}
			case action < 8: // one is read and another unread, which changes no count
				w.person.SetFlag(folder, mails[chance.IntN(len(mails))].UID, `\Seen`, true)
				w.person.SetFlag(folder, mails[chance.IntN(len(mails))].UID, `\Seen`, action == 7)
			case action == 8:
				w.restart()
				w.person.Recreate("Work")
				w.deliver("Work", fmt.Sprint("Mail ", w.mails), pick(vocabulary))
			case action == 9:
				w.proxy.Once(pick([]string{"STATUS", "SEARCH", "FETCH"}), testbed.Action{CutAfter: true})
				w.fill()
			case action == 10:
				w.fillTimedOut = time.Now() // so that searches do not fill
			default:
				w.ok(os.RemoveAll(w.dir))
				w.restart()
			}
			if chance.IntN(2) == 0 {
				q := Query{Text: pick(vocabulary), Unread: chance.IntN(2) == 0}
				w.finds(q, w.scan(folders, q)...)
			}
		}
	})
}

func (w *world) scan(folders []string, q Query) (found []string) {
	for _, folder := range folders {
		for _, m := range w.person.List(folder) {
			if bytes.Contains(m.Raw, []byte(q.Text)) && (!q.Unread || !slices.Contains(m.Flags, `\Seen`)) {
				found = append(found, folder+"/"+message.ParseHeader(m.Raw).Subject)
			}
		}
	}
	return found
}

// The files as they are at a moment are what a kill at that moment would leave.
func TestAKillAtAnyMomentOfFillingLosesNothing(t *testing.T) {
	w := inMemory(t)
	var want []string
	for i := range 12 {
		w.deliver("Archive", fmt.Sprint(i), strings.Repeat("valve and more\r\n", 1+i*i*60))
		want = append(want, fmt.Sprint("Archive/", i))
	}
	var moments []string
	redact := w.opts.Redact
	w.opts.Redact = func(text string) string {
		if strings.HasPrefix(text, "valve") || text == "" && len(moments) < 3 {
			moments = append(moments, filepath.Join(t.TempDir(), "copy"))
			w.ok(os.CopyFS(moments[len(moments)-1], os.DirFS(w.dir)))
		}
		return redact(text)
	}
	w.fill()
	for _, w.dir = range moments {
		w.restart()
		w.finds(Query{Text: "valve"}, want...)
	}
	if len(moments) < len(want) {
		t.Errorf("only %d moments were tried", len(moments))
	}
}

func TestFillingKeepsToTheDaysAllowanceNewestFirst(t *testing.T) {
	w := inMemory(t)
	for i := range 40 {
		w.deliver("Archive", fmt.Sprint(i), strings.Repeat("valve and more\r\n", 1900))
	}
	more, err := w.Fill(t.Context(), time.Minute, 100<<10)
	w.ok(err)
	r, err := w.Search(t.Context(), Query{Stored: true, Limit: 1})
	if w.ok(err); more || r.Count == 40 || r.Hits[0].Subject != "39" || !w.Due() {
		t.Fatalf("more: %v, and the index has %+v", more, r)
	}
	before := w.proxy.Commands()
	if _, err := w.Fill(t.Context(), time.Minute, 100<<10); err != nil || w.proxy.Commands() != before {
		t.Errorf("with the allowance spent, it still sent commands (%v)", err)
	}
	w.now = w.now.AddDate(0, 0, 1)
	if _, err := w.Fill(t.Context(), time.Minute, DailyBytes); err != nil || w.Due() {
		t.Errorf("the next day did not fill it (%v)", err)
	}
}

func TestSecretsAndExpungedMailAreNotOnDisk(t *testing.T) {
	w := inMemory(t)
	w.person.Recreate("Envoy")
	w.deliver("INBOX", "To "+w.secret, "Write to envoy+"+w.secret, "Cc: envoy+"+w.secret+"@example.org")
	w.deliver("INBOX", "Hidden", "a question")
	w.deliver("Envoy", "Task", "a continuation")
	w.deliver("Archive", "Old", "an expunged zyxwvut")
	w.fill()
	w.person.Remove("Archive", 1)
	if w.now = w.now.AddDate(0, 0, 1); !w.Due() {
		t.Fatal("a day later it is not due")
	}
	w.fill()
	w.ok(w.Close())
	data, err := os.ReadFile(w.path())
	w.ok(err)
	w.contains(string(data), "Write to envoy+")
	for _, text := range []string{w.secret, "question", "continuation", "expung", "yxwvut"} {
		if bytes.Contains(data, []byte(text)) {
			t.Errorf("the index holds %q", text)
		}
	}
}

func TestAnIndexThatIsDamagedOrHasOtherSecretsIsMadeAnew(t *testing.T) {
	w := inMemory(t)
	w.deliver("INBOX", "One", "valve b2nnrtya")
	w.finds(Query{Text: "b2nnrtya"}, "INBOX/One")
	w.secret = "b2nnrtya"
	w.restart()
	w.finds(Query{Text: "b2nnrtya"})
	w.restart()
	w.ok(os.WriteFile(w.path(), bytes.Repeat([]byte("damaged"), 1000), 0o600))
	w.finds(Query{Text: "valve"}, "INBOX/One")
}

func TestAMailThatBreaksTheConnectionHoldsUpNoOther(t *testing.T) {
	w := inMemory(t)
	for i := range 3 {
		w.deliver("Archive", fmt.Sprint(i+1), "valve")
	}
	w.proxy.Intercept(func(line string) testbed.Action {
		asked := strings.Contains(line, "FETCH 1:3 ") || strings.Contains(line, "FETCH 3 ")
		return testbed.Action{Cut: asked && strings.Contains(line, "BODY")}
	})
	for runs := 0; w.Due(); runs++ {
		if runs == 6 {
			t.Fatal("it never gives up")
		}
		w.restart()
		_, _ = w.Fill(t.Context(), time.Minute, math.MaxInt64) // most of these fail
	}
	w.contains(w.finds(Query{Text: "valve"}, "Archive/1", "Archive/2").Caveat, "1 more may match")
}

func TestFillingGetsOnEvenIfCatchingUpTookAllItsTime(t *testing.T) {
	w := inMemory(t)
	for range 5 {
		w.deliver("INBOX", "Bill", "x")
	}
	for range 2 { // the dates come first, and then the mail
		_, err := w.Fill(t.Context(), 0, DailyBytes)
		w.ok(err)
	}
	w.contains(w.progress().String(), "5 of 5")
}

func TestBatchesGrowOnASlowServerAndStaySmallOnASlowLink(t *testing.T) {
	for _, c := range []struct {
		opening, perMegabyte time.Duration
		least, most          int64
	}{
		{3 * time.Second, 100 * time.Millisecond, largestBatch, largestBatch},
		{100 * time.Millisecond, 10 * time.Second, smallestBatch, 2 * smallestBatch},
	} {
		p := pace{size: smallestBatch}
		for i := range 20 {
			p.record(c.opening + c.perMegabyte*time.Duration(p.size)>>20)
			if i > 5 && (p.size < c.least || p.size > c.most) {
				t.Fatalf("%+v: batch %d has %d bytes", c, i, p.size)
			}
		}
	}
}
