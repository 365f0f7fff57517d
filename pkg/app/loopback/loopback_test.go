package loopback_test

import (
	"reflect"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/mail/outbox"
	"envoy/pkg/test/testbed"
)

const mail = "Subject: Hello\r\n\r\nHello.\r\n"

func holds(t *testing.T, server *loopback.Server, folder string, want ...loopback.Stored) {
	t.Helper()
	if got, err := server.List(folder); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s holds %v, %v; want %v", folder, got, err, want)
	}
}

func TestDeliveredMailIsListedEvenBehindTLS(t *testing.T) {
	config, _ := testbed.PrivateCA(t)
	server := testbed.StartLoopback(t, loopback.Options{TLS: config, ImplicitTLS: true})
	if err := server.Deliver("Bills", []byte(mail), time.Time{}, `\Seen`, `\Answered`); err != nil {
		t.Fatal(err)
	}
	holds(t, server, "Bills", loopback.Stored{UID: 1, Flags: []string{`\Answered`, `\Seen`}, Raw: []byte(mail)})
	holds(t, server, "INBOX")
	holds(t, server, "Nowhere")
}

func TestOnlyMailToItsOwnAddressReachesINBOX(t *testing.T) {
	server := testbed.StartLoopback(t, loopback.Options{Address: "envoy@example.org"})
	server.RefuseRecipient("ada@example.org", 550)
	server.RefuseRecipient("ada@example.org", 0)
	out := outbox.New(testbed.Account("smtp", server.SMTPAddr))
	defer out.Close()
	for _, to := range []string{"ada@example.org", "Envoy@example.org"} {
		if refused, err := out.Send(t.Context(), "envoy@example.org", []string{to}, []byte(mail)); err != nil ||
			refused != nil {
			t.Fatal(refused, err)
		}
	}
	holds(t, server, "INBOX", loopback.Stored{UID: 1, Raw: []byte(mail)})
}
