package mailbox_test

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

func scan(t *testing.T, m *mailbox.Mailbox) error { return second(m.Scan(t.Context(), "INBOX", 0)) }

func TestOneUnansweredFetchFailsAlone(t *testing.T) {
	t.Parallel()
	for name, action := range map[string]testbed.Action{
		"blocking the rest": {Stall: true}, "skipped": {Swallow: true},
		"dropping the connection": {Cut: true},
		"without a body":          {Reply: "* 5 FETCH (UID 5 BODY[] NIL)\r\nTAG OK done"},
		"without a word":          {Reply: "TAG OK done"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := inMemory(t, capable, impatient)
			uids := w.fill(12)
			w.proxy.Always("FETCH 5 ", action)
			together(12, func(n int) {
				if _, err := w.Fetch(t.Context(), uids(uint32(n))); n == 5 {
					fails(t, err, fault.Outage, "did not answer")
				} else {
					is(t, err, nil)
					is(t, second(w.Append(t.Context(), delivery("Sent", n))), nil)
				}
			})
			ok(t, scan(t, w.Mailbox))
			equal(t, len(w.person.List("Sent")), 11)
		})
	}
}

func TestAnswerThatCannotBeParsedComesWithAHint(t *testing.T) {
	t.Parallel()
	w := inMemory(t, capable, impatient)
	w.proxy.Rewrite(strings.NewReplacer("* FLAGS (", "* FLAGS (Seen-[Gmail]/All ").Replace)
	fails(t, scan(t, w.Mailbox), fault.Outage, "keyword")
}

func TestAServerThatStaysSilentIsGivenUp(t *testing.T) {
	t.Parallel()
	for command, connections := range map[string]int{"LOGIN": 1, "SELECT": 3} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := inMemory(t, capable, impatient)
			w.proxy.Always(command, testbed.Action{Stall: true})
			together(10, func(int) { fails(t, scan(t, w.Mailbox), fault.Outage, "") })
			err := scan(t, w.Mailbox)
			fails(t, err, fault.Outage, w.proxy.Addr)
			equal(t, strings.Contains(err.Error(), "this request"), false)
			equal(t, w.proxy.Connections(), connections)
		})
	}
}

func TestDroppedConnectionsAreReplacedAsLongAsWorkGetsDone(t *testing.T) {
	w := inMemory(t, capable)
	uids := w.fill(20)
	for range 5 {
		w.proxy.Once("STORE", testbed.Action{Cut: true})
		together(20, func(n int) {
			is(t, second(w.Fetch(t.Context(), uids(uint32(n)))), nil)
			is(t, w.Flag(t.Context(), uids(uint32(n)), mailbox.Seen), nil)
		})
	}
	equal(t, []int{strings.Count(w.holds("INBOX"), `\Seen`), w.proxy.Connections()}, []int{20, 6})
}

func TestABodyThatIsCutShortIsFetchedAgain(t *testing.T) {
	w := inMemory(t, capable)
	uids, cut := w.fill(1), false
	w.proxy.Rewrite(func(line string) string {
		if !cut && strings.HasPrefix(line, "Body") {
			cut = true
			return "Bo"
		}
		return line
	})
	raw, err := w.Fetch(t.Context(), uids(1))
	ok(t, err)
	equal(t, raw, mail(1))
	equal(t, w.proxy.Connections(), 2)
}

func TestACancelledCallEndsAndLeavesTheMailboxUsable(t *testing.T) {
	w := inMemory(t, capable)
	uids := w.fill(1)
	for range 4 {
		ctx, cancel := context.WithCancel(t.Context())
		w.proxy.Intercept(func(line string) testbed.Action {
			if ctx.Err() != nil || !strings.Contains(line, "FETCH") {
				return testbed.Action{}
			}
			cancel()
			return testbed.Action{Stall: true}
		})
		is(t, second(w.Fetch(ctx, uids(1))), context.Canceled)
		cancel()
	}
	ok(t, second(w.Fetch(t.Context(), uids(1))))
}

func TestNothingIsOpenedBeforeUseOrAfterClose(t *testing.T) {
	w := inMemory(t, capable)
	equal(t, w.proxy.Connections(), 0)
	w.proxy.Always("LOGOUT", testbed.Action{Stall: true})
	ok(t, scan(t, w.Mailbox))
	ok(t, w.Close())
	fails(t, scan(t, w.Mailbox), fault.Unclassed, "closed")
	equal(t, w.proxy.Connections(), 1)
}

func TestCapabilitiesAreThoseAfterLogin(t *testing.T) {
	w := inMemory(t, capable)
	w.proxy.Rewrite(func(line string) string { return strings.Replace(line, "OK [CAPABILITY", "OK [HIDDEN", 1) })
	names, err := w.Capabilities(t.Context())
	ok(t, err)
	equal(t, slices.Contains(names, "MOVE"), true)
}

func TestARefusedLoginIsTriedOnceAndGivesTheHint(t *testing.T) {
	w := inMemory(t, capable, func(a *account.Account) {
		a.Password, a.Hint = testbed.Secret("wrong"), "use an app password"
	})
	together(5, func(int) { fails(t, scan(t, w.Mailbox), fault.Setup, "use an app password") })
	equal(t, w.proxy.Connections(), 1)
}

func TestAServerInTroubleIsAnOutage(t *testing.T) {
	for command, reply := range map[string]string{"LOGIN": "TAG NO [UNAVAILABLE] later", "SELECT": "TAG NO later"} {
		w := inMemory(t, capable)
		w.proxy.Always(command, testbed.Action{Reply: reply})
		fails(t, scan(t, w.Mailbox), fault.Outage, "later")
	}
}

func TestAServerThatOffersOnlyXOAUTH2(t *testing.T) {
	good := base64.StdEncoding.EncodeToString([]byte("user=envoy\x01auth=Bearer good\x01\x01"))
	start := func(token string) *world {
		w := inMemory(t, capable, func(a *account.Account) {
			if token != "" {
				a.Token = testbed.Secret(token)
			}
		})
		w.proxy.Rewrite(strings.NewReplacer("AUTH=PLAIN", "AUTH=XOAUTH2 LOGINDISABLED").Replace)
		w.proxy.Always("XOAUTH2 "+good, testbed.Action{Replace: "TAG LOGIN envoy " + loopback.Password})
		return w
	}
	ok(t, scan(t, start("good").Mailbox))
	fails(t, scan(t, start("expired").Mailbox), fault.Setup, "envoy login")
	w := start("")
	fails(t, scan(t, w.Mailbox), fault.Setup, "envoy login")
	equal(t, w.proxy.Commands(), "")
}

func TestTLSNeedsTheRightAuthority(t *testing.T) {
	config, ca := testbed.PrivateCA(t)
	_, otherCA := testbed.PrivateCA(t)
	for _, scheme := range []string{"imap", "imaps"} {
		a := testbed.Account(scheme, testbed.StartLoopback(t,
			loopback.Options{TLS: config, ImplicitTLS: scheme == "imaps"}).IMAPAddr)
		a.CAFile = ca
		ok(t, scan(t, connect(t, a)))
		a.CAFile = otherCA
		fails(t, scan(t, connect(t, a)), fault.Setup, "certificate")
	}
}

func TestNoPasswordIsSentWhereSTARTTLSIsDueAndMissing(t *testing.T) {
	_, ca := testbed.PrivateCA(t)
	w := inMemory(t, capable, func(a *account.Account) { a.CAFile = ca })
	fails(t, scan(t, w.Mailbox), fault.Setup, "no STARTTLS")
	equal(t, strings.Contains(w.proxy.Commands(), "LOGIN"), false)
}
