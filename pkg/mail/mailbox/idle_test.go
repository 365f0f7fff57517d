package mailbox_test

import (
	"strings"
	"testing"
	"time"
)

func TestWaitEndsWhenMailArrives(t *testing.T) {
	t.Parallel()
	onBoth(t, capable+" IDLE", func(t *testing.T, w *world) {
		ok(t, second(w.Scan(t.Context(), "INBOX", 0)))
		woke := make(chan error, 1)
		go func() { woke <- w.Wait(t.Context(), "INBOX", time.Hour) }()
		for n := 1; len(woke) == 0; n++ {
			w.person.Deliver("INBOX", mail(n), time.Time{})
			time.Sleep(50 * time.Millisecond)
		}
		ok(t, <-woke)
		equal(t, strings.Count(w.proxy.Commands(), "IDLE"), 1)
		equal(t, w.proxy.Connections(), 1)
	})
}
