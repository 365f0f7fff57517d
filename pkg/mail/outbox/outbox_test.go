package outbox_test

import (
	"context"
	"encoding/base64"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/test/testbed"
)

const (
	me, ada, bob = "envoy@example.org", "ada@example.org", "bob@example.org"
	mail         = "Subject: Hello\r\n\r\n.\r\n.Dots stay.\r\n"
)

type world struct {
	*outbox.Outbox
	t      *testing.T
	server *loopback.Server
	proxy  *testbed.Proxy
}

func start(t *testing.T, tweaks ...func(*account.Account)) *world {
	w := &world{t: t, server: testbed.StartLoopback(t, loopback.Options{})}
	w.proxy = testbed.StartProxy(t, w.server.SMTPAddr)
	a := testbed.Account("smtp", w.proxy.Addr)
	for _, tweak := range tweaks {
		tweak(&a)
	}
	w.Outbox = outbox.New(a)
	t.Cleanup(func() { w.Close() })
	return w
}

// delivers sends a mail and returns who was refused.
func (w *world) delivers(to ...string) (addresses []string) {
	w.t.Helper()
	refused, err := w.Send(w.t.Context(), me, to, []byte(mail))
	equal(w.t, err, nil)
	for _, r := range refused {
		addresses = append(addresses, r.Address)
		equal(w.t, r.Reason != "", true)
	}
	return addresses
}

func (w *world) failure(to ...string) error {
	_, err := w.Send(w.t.Context(), me, to, []byte(mail))
	return err
}

func (w *world) deliversMany(n int) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { w.delivers(ada) })
	}
	wg.Wait()
	equal(w.t, len(w.server.Sent()), n)
}

func check(t *testing.T, o *outbox.Outbox) error {
	_, err := o.Check(t.Context())
	return err
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func fails(t *testing.T, err error, class fault.Class, text string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class || !strings.Contains(err.Error()+fault.HintOf(err), text) {
		t.Errorf("got error %v (class %d, hint %q), want class %d and %q", err, fault.ClassOf(err), fault.HintOf(err),
			class, text)
	}
}

func TestALaterMailCostsOnlyItsOwnFourRoundTrips(t *testing.T) {
	w := start(t)
	equal(t, check(t, w.Outbox), nil)
	equal(t, w.proxy.RoundTrips(), 3)
	w.delivers(ada)
	w.delivers(bob)
	equal(t, []int{w.proxy.Connections(), w.proxy.RoundTrips()}, []int{1, 11})
	equal(t, w.server.Sent(), []loopback.Sent{{To: []string{ada}, Raw: []byte(mail)},
		{To: []string{bob}, Raw: []byte(mail)}})
}

func TestManyMailsShareFourConnections(t *testing.T) {
	w := start(t)
	w.proxy.Delay(2 * time.Millisecond)
	w.deliversMany(48)
	equal(t, w.proxy.Connections(), 4)
}

func TestAServerThatAllowsFewerConnectionsGetsFewer(t *testing.T) {
	w := start(t)
	for range 3 {
		w.proxy.Once("EHLO", testbed.Action{Reply: "421 too many connections"})
	}
	w.deliversMany(12)
	equal(t, w.proxy.Connections(), 4)
}

func TestARefusedRecipientDoesNotStopTheOthers(t *testing.T) {
	w := start(t)
	w.server.RefuseRecipient(bob, 550)
	injected := "eve@example.org>\r\nRCPT TO:<mallory@example.org"
	equal(t, w.delivers(bob, injected, ada), []string{bob, injected})
	equal(t, w.delivers(bob), []string{bob})
	w.delivers(ada)
	equal(t, w.server.Sent(), []loopback.Sent{{To: []string{ada}, Raw: []byte(mail)},
		{To: []string{ada}, Raw: []byte(mail)}})
}

func TestANonASCIIAddressNeedsSMTPUTF8(t *testing.T) {
	const joerg = "jörg@example.org"
	w := start(t)
	equal(t, w.delivers(joerg), nil)
	equal(t, strings.Contains(w.proxy.Commands(), " SMTPUTF8"), true)
	w = start(t)
	w.proxy.Rewrite(strings.NewReplacer("SMTPUTF8", "HIDDEN").Replace)
	equal(t, w.delivers(joerg, ada), []string{joerg})
}

func TestARefusedMailRefusesEveryRecipient(t *testing.T) {
	w := start(t)
	w.proxy.Once("DATA", testbed.Action{Reply: "554 5.7.1 spam"})
	equal(t, w.delivers(ada, bob), []string{ada, bob})
	equal(t, w.delivers(ada), nil)
	equal(t, len(w.server.Sent()), 1)
}

func TestAMailThatIsTooLargeFailsAloneAndForGood(t *testing.T) {
	for _, c := range []struct{ command, reply string }{
		{"MAIL", "552 5.3.4 Message size exceeds fixed limit"},
		{"MAIL", "552 no"},
		{"RCPT", "552 5.2.3 Message length exceeds administrative limit"},
		{"DATA", "552 5.3.4 Error: message file too big"},
		{"DATA", "554 Message too large"},
	} {
		w := start(t)
		w.delivers(ada)
		w.proxy.Once(c.command, testbed.Action{Reply: c.reply})
		err := w.failure(ada)
		fails(t, err, fault.Unclassed, c.reply)
		equal(t, errors.Is(err, outbox.ErrTooLarge), true)
		equal(t, w.delivers(ada), nil)
	}
}

func TestADeferredRecipientHoldsUpOnlyThatMail(t *testing.T) {
	w := start(t)
	w.server.RefuseRecipient(bob, 451)
	err := w.failure(ada, bob)
	fails(t, err, fault.Outage, bob)
	equal(t, errors.Is(err, outbox.ErrDeferred), true)
	equal(t, len(w.server.Sent()), 0)
	w.delivers(ada)
}

func TestARefusedSenderIsASetupFault(t *testing.T) {
	for command, reply := range map[string]string{
		"MAIL": "550 not yours", "RCPT": "553 5.7.1 Sender address rejected: not yours",
	} {
		w := start(t)
		w.proxy.Always(command, testbed.Action{Reply: reply})
		fails(t, w.failure(ada), fault.Setup, "not yours")
	}
}

func TestAnOutageIsGivenUpForTheRun(t *testing.T) {
	w := start(t)
	w.server.SetSMTPDown(true)
	fails(t, w.failure(ada), fault.Outage, "421")
	tried := w.proxy.Connections()
	w.server.SetSMTPDown(false)
	fails(t, w.failure(ada), fault.Outage, "421")
	equal(t, w.proxy.Connections(), tried)
}

func TestADailyQuotaIsAnOutageAndNoRefusal(t *testing.T) {
	w := start(t)
	w.proxy.Always("DATA", testbed.Action{Reply: "550 5.4.5 daily quota"})
	fails(t, w.failure(ada), fault.Outage, "daily quota")
}

func TestAnUnknownOutcomeIsNotSentAgain(t *testing.T) {
	w := start(t)
	w.delivers(ada)
	w.proxy.Once("Dots stay", testbed.Action{CutAfter: true})
	err := w.failure(ada)
	fails(t, err, fault.Outage, "")
	equal(t, errors.Is(err, outbox.ErrDeferred), false)
	equal(t, len(w.server.Sent()), 2)
}

func TestSilenceIsAnOutage(t *testing.T) {
	for _, command := range []string{"EHLO", "RCPT", "Dots stay"} {
		w := start(t, func(a *account.Account) { a.Timeout = 200 * time.Millisecond })
		w.proxy.Always(command, testbed.Action{Stall: true})
		fails(t, w.failure(ada), fault.Outage, "timeout")
	}
}

func TestAStaleIdleConnectionIsReplaced(t *testing.T) {
	for _, action := range []testbed.Action{{Cut: true}, {Reply: "421 idle for too long"}} {
		w := start(t)
		w.delivers(ada)
		w.proxy.Once("MAIL", action)
		w.delivers(ada)
		equal(t, []int{len(w.server.Sent()), w.proxy.Connections()}, []int{2, 2})
	}
}

func TestACancelledSendDoesNotGiveUp(t *testing.T) {
	w := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.proxy.Intercept(func(line string) testbed.Action {
		if strings.Contains(line, bob) {
			cancel()
		}
		return testbed.Action{Stall: strings.Contains(line, bob)}
	})
	_, err := w.Send(ctx, me, []string{bob}, []byte(mail))
	equal(t, errors.Is(err, context.Canceled), true)
	w.delivers(ada)
}

func TestARefusedLoginIsASetupFault(t *testing.T) {
	w := start(t, func(a *account.Account) { a.Password, a.Hint = testbed.Secret("wrong"), "use an app password" })
	fails(t, check(t, w.Outbox), fault.Setup, "use an app password")
}

func TestAServerThatOffersOnlyLOGINAndWordsItsOwnQuestions(t *testing.T) {
	w := start(t, func(a *account.Account) { a.Password = testbed.Secret("hunter2") })
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	w.proxy.Rewrite(strings.NewReplacer("AUTH PLAIN", "AUTH LOGIN").Replace)
	w.proxy.Always("AUTH LOGIN\r\n", testbed.Action{Reply: "334 " + encode("User Name")})
	w.proxy.Always(encode("envoy"), testbed.Action{Reply: "334 " + encode("password")})
	w.proxy.Always(encode("hunter2"), testbed.Action{Reply: "235 welcome"})
	equal(t, check(t, w.Outbox), nil)
}

func TestAServerThatOffersOnlyXOAUTH2(t *testing.T) {
	logIn := func(token string) error {
		w := start(t, func(a *account.Account) {
			if token != "" {
				a.Token = testbed.Secret(token)
			}
		})
		good := base64.StdEncoding.EncodeToString([]byte("user=envoy\x01auth=Bearer good\x01\x01"))
		w.proxy.Rewrite(strings.NewReplacer("AUTH PLAIN", "AUTH XOAUTH2").Replace)
		w.proxy.Always("XOAUTH2 "+good, testbed.Action{Reply: "235 welcome"})
		w.proxy.Always("XOAUTH2", testbed.Action{Reply: "334 e30="})
		w.proxy.Intercept(func(line string) (a testbed.Action) {
			if line == "\r\n" {
				a.Reply = "535 bad token"
			}
			return a
		})
		return check(t, w.Outbox)
	}
	equal(t, logIn("good"), nil)
	fails(t, logIn("expired"), fault.Setup, "bad token")
	fails(t, logIn(""), fault.Setup, "envoy login")
}

func TestTLSNeedsTheRightAuthority(t *testing.T) {
	config, ca := testbed.PrivateCA(t)
	_, otherCA := testbed.PrivateCA(t)
	for _, scheme := range []string{"smtp", "smtps"} {
		a := testbed.Account(scheme, testbed.StartLoopback(t,
			loopback.Options{TLS: config, ImplicitTLS: scheme == "smtps"}).SMTPAddr)
		a.CAFile = ca
		o := outbox.New(a)
		_, err := o.Send(t.Context(), me, []string{ada}, []byte(mail))
		equal(t, errors.Join(err, o.Close()), nil)
		a.CAFile = otherCA
		fails(t, check(t, outbox.New(a)), fault.Setup, "certificate")
	}
}

func TestNoPasswordIsSentWhereSTARTTLSIsDueAndMissing(t *testing.T) {
	_, ca := testbed.PrivateCA(t)
	w := start(t, func(a *account.Account) { a.CAFile = ca })
	fails(t, check(t, w.Outbox), fault.Setup, "STARTTLS")
	equal(t, strings.Contains(w.proxy.Commands(), "AUTH"), false)
}
