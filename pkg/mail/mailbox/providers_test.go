package mailbox_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func TestThrottlingIsAnOutageWhateverItsCode(t *testing.T) {
	t.Parallel()
	for _, refusal := range []string{
		"NO [OVERQUOTA] Account exceeded command or bandwidth limits.",
		"NO [ALERT] Too many simultaneous connections. (Failure)",
		"BAD Request is throttled. Suggested Backoff Time: 92415 milliseconds",
		"NO Server Unavailable. 15",
		"BAD User is authenticated but not connected.",
	} {
		for _, command := range []string{"LOGIN", "LIST", "SELECT", "FETCH", "STORE"} {
			w := inMemory(t, capable)
			w.proxy.Always(command, testbed.Action{Reply: "TAG " + refusal})
			set, err := w.Append(t.Context(), delivery("Work", 1))
			if err == nil {
				_, err = w.Fetch(t.Context(), set)
			}
			if err == nil {
				err = w.Flag(t.Context(), set, mailbox.Seen)
			}
			fails(t, err, fault.Outage, refusal)
			equal(t, errors.Is(err, mailbox.ErrGone) || errors.Is(err, mailbox.ErrFull), false)
		}
	}
}

func TestExchangesComplaintAboutRemovedMailSparesTheRest(t *testing.T) {
	w := inMemory(t, capable)
	uids := w.fill(1)
	const complaint = "NO Some of the requested messages no longer exist."
	w.proxy.Rewrite(strings.NewReplacer("OK UID FETCH", complaint, "OK UID STORE", complaint).Replace)
	ok(t, w.Flag(t.Context(), uids(1, 2), mailbox.Seen))
	heads, err := w.Heads(t.Context(), uids(1, 2))
	ok(t, err)
	equal(t, len(heads) == 1 && heads[0].Seen, true)
}

func TestIDGoesOnlyToAServerThatInsists(t *testing.T) {
	w := inMemory(t, capable)
	w.proxy.Rewrite(strings.NewReplacer("IMAP4rev1", "IMAP4rev1 ID").Replace)
	w.proxy.Always(" ID ", testbed.Action{Reply: `* ID ("name" NIL)` + "\r\nTAG OK done"}) // go-imap hangs up on this
	ok(t, scan(t, w.Mailbox))

	w = inMemory(t, capable)
	introduced := false
	w.proxy.Intercept(func(line string) (a testbed.Action) {
		if strings.Contains(line, " ID ") {
			introduced, a.Reply = true, `* ID ("name" "Coremail Imap")`+"\r\nTAG OK done"
		} else if strings.Contains(line, "SELECT") && !introduced {
			a.Reply = "TAG NO SELECT Unsafe Login. Please contact kefu@188.com for help"
		}
		return a
	})
	ok(t, scan(t, w.Mailbox))
	equal(t, w.proxy.Connections(), 1)
}

func TestASearchThatNeverEndsIsItsOwnTrouble(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable, func(a *account.Account) { a.Timeout = 400 * time.Millisecond })
	w.proxy.Always("needle", testbed.Action{Stall: true})
	for range 2 {
		fails(t, second(w.Search(t.Context(), mailbox.Query{Text: "needle"})), fault.Unclassed, "narrow it")
	}
	ok(t, scan(t, w.Mailbox))
}

func TestFlagsAreReadSetAndCleared(t *testing.T) {
	onBoth(t, capable, func(t *testing.T, w *world) {
		uids := w.fill(3)
		ok(t, w.Flag(t.Context(), uids(1, 2), mailbox.Seen, mailbox.Flagged))
		ok(t, w.Unflag(t.Context(), uids(2, 9), mailbox.Seen))
		heads, err := w.Heads(t.Context(), uids(1, 2, 3, 9))
		ok(t, err)
		for i, h := range heads {
			heads[i] = mailbox.Head{UID: h.UID, Seen: h.Seen, Flagged: h.Flagged}
		}
		equal(t, heads, []mailbox.Head{{UID: 1, Seen: true, Flagged: true}, {UID: 2, Flagged: true}, {UID: 3}})
	})
}

// likeProton refuses a new folder outside Folders/, as Proton Bridge does.
func likeProton(line string) (a testbed.Action) {
	if strings.Contains(line, " CREATE ") && !strings.Contains(line, `"Folders/`) {
		a.Reply = "TAG NO invalid mailbox name: operation not allowed"
	}
	return a
}

func TestFoldersAreMadeUnderTheOnlyRootThatProtonAllows(t *testing.T) {
	server := testbed.StartLoopback(t, loopback.Options{})
	w := at(t, server.IMAPAddr, func(a *account.Account) { a.FolderRoot = "Folders" })
	w.proxy.Intercept(likeProton)
	ok(t, server.Deliver("Labels/Red", mail(2), time.Time{}))
	stored, err := w.Append(t.Context(), delivery("Envoy/Waiting", 1))
	ok(t, err)
	equal(t, []string{stored.Folder, w.holds("Folders/Envoy/Waiting")}, []string{"Envoy/Waiting", "Mail 1"})
	ok(t, second(w.Move(t.Context(), stored, "Receipts", false)))
	equal(t, w.holds("Folders/Receipts"), "Mail 1")
	w.resolves(map[string]string{"Folders/Receipts": "Receipts", "Sent": "Sent=Sent", "labels/red": "Labels/Red"})
}

func TestAParentThatWouldDoHarmIsKeptUnderAnotherName(t *testing.T) {
	renamed := func(a *account.Account) { a.Parent, a.ParentAs = "Envoy", "Envoy tasks" }
	w := inMemory(t, capable, renamed)
	stored, err := w.Append(t.Context(), delivery("Envoy/Waiting", 1))
	ok(t, err)
	equal(t, w.holds("Envoy tasks/Waiting"), "Mail 1")
	w.Mailbox = connect(t, testbed.Account("imap", w.proxy.Addr), renamed)
	ok(t, second(w.Fetch(t.Context(), stored)))
	w.resolves(map[string]string{"envoy tasks/waiting": "Envoy/Waiting"})

	server := testbed.StartLoopback(t, loopback.Options{})
	ok(t, server.Deliver("Envoy/Waiting", mail(1), time.Time{}))
	w = at(t, server.IMAPAddr, renamed)
	ok(t, second(w.Append(t.Context(), delivery("Envoy/Waiting", 2))))
	equal(t, w.holds("Envoy/Waiting"), "Mail 1, Mail 2")
}
