package mailbox_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"envoy/pkg/app/loopback"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/test/testbed"
)

const (
	capable = ""
	noMove  = "IMAP4rev1 LITERAL+ UIDPLUS"
	bare    = "IMAP4rev1"
)

// world is a Mailbox that reaches its server through a proxy, and a person
// who reaches it directly.
type world struct {
	*mailbox.Mailbox
	t      *testing.T
	proxy  *testbed.Proxy
	person *testbed.Client
}

func at(t *testing.T, addr string, tweaks ...func(*account.Account)) *world {
	w := &world{t: t, proxy: testbed.StartProxy(t, addr), person: testbed.Dial(t, addr)}
	w.Mailbox = connect(t, testbed.Account("imap", w.proxy.Addr), tweaks...)
	return w
}

func connect(t *testing.T, a account.Account, tweaks ...func(*account.Account)) *mailbox.Mailbox {
	for _, tweak := range tweaks {
		tweak(&a)
	}
	m := mailbox.New(a)
	t.Cleanup(func() { m.Close() })
	return m
}

func impatient(a *account.Account) { a.Timeout = time.Second }

func inMemory(t *testing.T, capabilities string, tweaks ...func(*account.Account)) *world {
	var o loopback.Options
	if capabilities != capable {
		o.Caps = imap.CapSet{}
		for name := range strings.FieldsSeq(capabilities) {
			o.Caps[imap.Cap(name)] = struct{}{}
		}
	}
	return at(t, testbed.StartLoopback(t, o).IMAPAddr, tweaks...)
}

func onBoth(t *testing.T, capabilities string, test func(*testing.T, *world)) {
	t.Run("memory", func(t *testing.T) { t.Parallel(); test(t, inMemory(t, capabilities)) })
	t.Run("dovecot", func(t *testing.T) { t.Parallel(); test(t, at(t, testbed.StartDovecot(t, capabilities))) })
}

func id(n int) string { return fmt.Sprintf("<%d@example.org>", n) }

func mail(n int) []byte {
	return fmt.Appendf(nil, "From: ada@example.org\r\nTo: envoy@example.org\r\nSubject: Mail %d\r\n"+
		"Message-ID:\r\n %s\r\n\r\nBody %d.\r\n", n, id(n), n)
}

func delivery(folder string, n int) mailbox.Delivery {
	return mailbox.Delivery{Folder: folder, Raw: mail(n), MessageID: id(n)}
}

// fill delivers mails 1 to n to INBOX, and returns a way to name them.
func (w *world) fill(n int) func(...uint32) mailbox.Set {
	for i := range n {
		w.person.Deliver("INBOX", mail(i+1), time.Time{})
	}
	return w.in("INBOX")
}

func (w *world) in(folder string) func(...uint32) mailbox.Set {
	scan, err := w.Scan(w.t.Context(), folder, 0)
	ok(w.t, err)
	return func(uids ...uint32) mailbox.Set {
		return mailbox.Set{Folder: folder, Validity: scan.Validity, UIDs: mailbox.UIDsOf(uids...)}
	}
}

// holds describes a folder as "Mail 1, Mail 2 \Seen".
func (w *world) holds(folder string) string {
	var all []string
	for _, m := range w.person.List(folder) {
		_, rest, _ := strings.Cut(string(m.Raw), "Subject: ")
		subject, _, _ := strings.Cut(rest, "\r\n")
		all = append(all, strings.Join(append([]string{subject}, m.Flags...), " "))
	}
	return strings.ReplaceAll(strings.Join(all, ", "), ` \Recent`, "")
}

func together(n int, f func(n int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i + 1) })
	}
	wg.Wait()
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// fails checks err's class, and that it or its hint says text.
func fails(t *testing.T, err error, class fault.Class, text string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class || !strings.Contains(err.Error()+fault.HintOf(err), text) {
		t.Errorf("got error %v (class %d, hint %q), want class %d and %q", err, fault.ClassOf(err), fault.HintOf(err),
			class, text)
	}
}

func second[T any](_ T, err error) error { return err }
