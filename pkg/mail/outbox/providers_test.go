package outbox_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/test/testbed"
)

func TestExchangesRefusalsAreReadByTheirWords(t *testing.T) {
	const store = "554 5.2.0 STOREDRV.Submission.Exception:"
	for _, c := range []struct {
		command, reply string
		class          fault.Class
		hint           string
	}{
		{"DATA", store + "SubmissionQuotaExceededException; Failed to process message", fault.Outage, "in a day"},
		{"DATA", store + "SendAsDeniedException.MapiExceptionSendAsDenied", fault.Setup, "may send from"},
		{"DATA", "550 5.7.60 SMTP; Client does not have permissions to send as this sender", fault.Setup,
			"may send from"},
		{"AUTH", "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled", fault.Setup,
			"AUTH is off"},
	} {
		w := start(t)
		w.proxy.Always(c.command, testbed.Action{Reply: c.reply})
		fails(t, w.failure(ada), c.class, c.hint)
	}
}

func TestAProvidersLimitOnConnectionsIsKept(t *testing.T) {
	w := start(t, func(a *account.Account) { a.Connections = 3 })
	w.proxy.Delay(2 * time.Millisecond)
	w.deliversMany(24)
	equal(t, w.proxy.Connections(), 3)
}

func TestWhereAPlusAddressCannotSendThePlainOneDoes(t *testing.T) {
	const plus, secret = "ada+envoy@example.org", "ada+envoy+tag@example.org"
	for replyTo, want := range map[string]string{"": plus, "Reply-To: " + secret + "\r\n": secret} {
		w := start(t, func(a *account.Account) { a.SendAs = ada })
		_, err := w.Send(t.Context(), plus, []string{bob}, []byte(replyTo+"From: Envoy <"+plus+">\r\n"+mail))
		equal(t, err, nil)
		raw := w.server.Sent()[0].Raw
		h := message.ParseHeader(raw)
		equal(t, []string{h.From.Name, h.From.Addr, h.ReplyTo[0].Addr}, []string{"Envoy", ada, want})
		equal(t, strings.Contains(w.proxy.Commands(), "MAIL FROM:<"+ada+">"), true)
		equal(t, strings.HasSuffix(string(raw), mail), true)
	}
}

func TestARealPostfixsRefusalsAreEachReadRightly(t *testing.T) {
	server := testbed.StartLoopback(t, loopback.Options{})
	addr, caFile := testbed.StartPostfix(t, server.SMTPAddr)
	a := testbed.Account("smtp", addr)
	a.CAFile, a.Hint = caFile, "check the password"
	w := &world{Outbox: outbox.New(a), t: t, server: server}
	defer w.Close()

	equal(t, w.delivers(ada, "nobody@example.org"), []string{"nobody@example.org"})
	large := mail + strings.Repeat("a long line\r\n", testbed.PostfixSizeLimit/10)
	_, err := w.Send(t.Context(), me, []string{ada}, []byte(large))
	equal(t, errors.Is(err, outbox.ErrTooLarge), true)
	w.delivers(bob)
	equal(t, len(server.Sent()), 2)

	_, err = w.Send(t.Context(), "eve@example.net", []string{ada}, []byte(mail))
	fails(t, err, fault.Setup, "may send from")
	a.Password = testbed.Secret("wrong")
	fails(t, check(t, outbox.New(a)), fault.Setup, "check the password")
}
