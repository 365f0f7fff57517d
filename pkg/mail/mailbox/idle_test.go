package mailbox_test

import (
	"strings"
	"testing"
	"time"
)

func TestWaitEndsWhenMailArrivesEvenJustBeforeItBegins(t *testing.T) {
	t.Parallel()
	onBoth(t, capable+" IDLE", func(t *testing.T, w *world) {
		ok(t, second(w.Scan(t.Context(), "INBOX", 0)))
		w.person.Deliver("INBOX", mail(1), time.Time{})
		ok(t, w.Wait(t.Context(), "INBOX", time.Hour))
		equal(t, strings.Count(w.proxy.Commands(), "IDLE"), 1)
		equal(t, w.proxy.Connections(), 1)
	})
}
