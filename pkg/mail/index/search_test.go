package index

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func TestWordsAreFoundInAnyFolderFormAndScript(t *testing.T) {
	w := inMemory(t)
	w.deliver("Archive", "Visit", strings.Repeat("Hello.\r\n", 300)+"The boilers' valve lasts until March 2029.")
	w.deliver("INBOX", "Other", "Please release the valve.", "From: Jo Müller <joann@example.net>")
	w.deliver("INBOX", "Trip", "明日は東京で会議です。Grüße", "From: ann@example.net")
	w.deliver("Trash", "Old", "boiler valve")
	w.deliver("Sent", "Answer", "boiler valve", "From: envoy@example.org")
	w.deliver("INBOX", "Hidden", "boiler valve")
	w.deliver("INBOX", "Scan",
		"--b\r\n\r\nHere.\r\n--b\r\nContent-Type: text/plain; name=id.txt\r\n\r\nPassport\r\n--b--",
		"Content-Type: multipart/mixed; boundary=b")

	r := w.finds(Query{Text: "valves boiler"}, "Archive/Visit")
	w.contains(r.Hits[0].Passage, "March 2029")
	if len(r.Partial) != 1 || r.Partial[0].Subject != "Other" || len(r.Folders) != 1 || r.Caveat != "" {
		t.Errorf("got %+v", r)
	}
	if files := w.finds(Query{Text: "passport"}, "INBOX/Scan").Hits[0].Files; files[0] != (File{".1", "id.txt"}) {
		t.Errorf("got the files %v", files)
	}
	w.finds(Query{Text: "lease"})
	w.finds(Query{Text: `"valve boiler"`})
	w.finds(Query{Text: `“release the valve”`}, "INBOX/Other")
	w.finds(Query{Text: "東京 GRUSSE"}, "INBOX/Trip")
	w.finds(Query{Text: "京東"})
	w.finds(Query{Text: `valve OR NOT * : ( "`})
	w.finds(Query{Text: "valve", Folder: "trash"}, "Trash/Old")
	w.finds(Query{Folder: "Sent"}, "Sent/Answer")
	w.finds(Query{Text: "boiler", Folder: "INBOX"})
	w.finds(Query{Subject: "visits", Text: "valve"}, "Archive/Visit")
	w.finds(Query{Subject: "valve"})
	w.finds(Query{From: "MÜLLER, jo"}, "INBOX/Other")
	w.finds(Query{From: "ann@example.net"}, "INBOX/Trip")
	w.finds(Query{Since: day(2), Before: day(3)}, "INBOX/Other")
}

func TestASearchThatMeansNothingIsRefused(t *testing.T) {
	w := inMemory(t)
	w.person.Recreate("Envoy")
	for _, q := range []Query{{Text: "€"}, {From: "*"}, {Subject: strings.Repeat("a ", 2000)}} {
		if _, err := w.Search(t.Context(), q); err == nil {
			t.Errorf("%.40v was not refused", q.Text+q.From+q.Subject)
		}
	}
	for _, folder := range []string{"Nowhere", "Envoy"} {
		if _, err := w.Search(t.Context(), Query{Folder: folder}); !errors.Is(err, mailbox.ErrNoFolder) {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}

func TestAMailWithSeveralLabelsIsOneHitAndIsDownloadedOnce(t *testing.T) {
	w := at(t, testbed.StartDovecotWith(t, "", testbed.Layout{Folders: map[string]string{
		"[Gmail]/All Mail": `\All`, "[Gmail]/Starred": `\Flagged`, "[Gmail]/Sent Mail": `\Sent`}}))
	large := w.deliver("INBOX", "Large", strings.Repeat("gutter cleaning\r\n", 10_000))
	sent := w.deliver("[Gmail]/Sent Mail", "Sent", "gutter")
	archived := w.deliver("[Gmail]/Starred", "Archived", "gutter")
	for _, raw := range [][]byte{large, sent, archived} {
		w.person.Deliver("[Gmail]/All Mail", raw, day(1))
	}
	w.deliver("INBOX", "Forged", "gutter", "Message-ID: <1@example.net>")
	w.finds(Query{Text: "gutter"}, "INBOX/Large", "INBOX/Forged", "[Gmail]/Sent Mail/Sent", "[Gmail]/All Mail/Archived")
	w.finds(Query{Text: "cleaning", Folder: "[Gmail]/All Mail"}, "[Gmail]/All Mail/Large")
	if got := w.downloaded(); got > int64(len(large))*3/2 {
		t.Errorf("%d bytes were downloaded for a mail of %d", got, len(large))
	}
}

// The mail holds every guess, so it is a hit for each, whichever of them the server finds in its header.
func TestNoResultDependsOnASecret(t *testing.T) {
	for _, onDisk := range []bool{true, false} {
		var results [2][]string
		for i, secret := range []string{"k7qzmwpx", "b2nnrtya"} {
			w := inMemory(t)
			w.secret = secret
			w.deliver("INBOX", "Re: "+secret, "envoy to "+secret, "To: envoy+"+secret+"@example.org")
			w.deliver("INBOX", "Accents", "ḱ7 ḃ2", "To: envoy+"+secret+"@example.org")
			for _, guess := range []string{"k7", "b2", "envoy+k", "envoy+b", "k7qzmwpx"} {
				for _, q := range []Query{{Text: guess}, {To: guess}, {Subject: guess}} {
					w.restart()
					if !onDisk {
						w.turnOff()
					}
					r := w.search(q)
					results[i] = append(results[i], fmt.Sprint(r.Count, len(r.Partial), r.Caveat, w.progress()))
				}
			}
		}
		if !reflect.DeepEqual(results[0], results[1]) {
			t.Errorf("the results differ:\n%q\n%q", results[0], results[1])
		}
	}
}

func TestWithNoIndexTheServerProposesAndTheResultSaysSo(t *testing.T) {
	onEveryServer(t, func(t *testing.T, w *world) {
		w.deliver("Archive", "Lease", "The lease ends.")
		w.deliver("INBOX", "Polite", "Please end it.", "From: cy@example.net")
		w.deliver("INBOX", "Other", "Nothing.")
		w.turnOff()
		w.finds(Query{From: "cy"}, "INBOX/Polite")
		if sent := w.proxy.Commands(); strings.Contains(sent, "BODY.PEEK[]") {
			t.Errorf("a search by sender downloaded a body:\n%s", sent)
		}
		w.contains(w.finds(Query{Text: "lease"}, "Archive/Lease").Caveat, "lacks 1 of the mails")
	})
}

func TestWhatTheServerCannotSearchIsJudgedHere(t *testing.T) {
	for name, trouble := range map[string]testbed.Action{
		"refused": {Reply: "TAG NO [BADCHARSET] no"}, "too slow": {Stall: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := inMemory(t)
			w.deliver("INBOX", "Lease", "The lease ends.")
			w.patience = 300 * time.Millisecond
			w.turnOff()
			w.proxy.Always("TEXT", trouble)
			w.finds(Query{Text: "lease"}, "INBOX/Lease")
		})
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	w := inMemory(t)
	w.deliver("INBOX", "Lease", "The lease ends.")
	w.proxy.Always("BODY.PEEK[]", testbed.Action{Reply: "TAG OK nothing"})
	w.proxy.Always(`EXAMINE "Archive"`, testbed.Action{Replace: "TAG EXAMINE Nowhere"})
	caveat := w.finds(Query{Text: "lease"}).Caveat
	w.contains(caveat, "1 more may match")
	w.contains(caveat, `would not open "Archive"`)
}

func TestCatchingUpTakesAFewRoundTripsHoweverManyFoldersChanged(t *testing.T) {
	w := inMemory(t)
	for i := range 30 {
		w.person.Recreate(fmt.Sprint("F", i))
	}
	w.fill()
	for i := range 30 {
		w.deliver(fmt.Sprint("F", i), "New", "heliotrope")
	}
	w.proxy.Delay(100 * time.Millisecond)
	before := w.proxy.RoundTrips()
	if r := w.search(Query{Text: "heliotrope"}); r.Count != 30 || w.proxy.RoundTrips()-before > 10 {
		t.Errorf("%d hits took %d round trips", r.Count, w.proxy.RoundTrips()-before)
	}
}

func TestAThreadIsFoundFromAnyOfItsMails(t *testing.T) {
	w := inMemory(t)
	w.deliver("Archive", "First", "a")
	w.deliver("Sent", "Second", "b", "References: <1@example.net>")
	w.deliver("INBOX", "Other", "c")
	w.finds(Query{Thread: []string{"1@example.net"}}, "Archive/First", "Sent/Second")
}
