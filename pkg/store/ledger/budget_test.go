package ledger

import (
	"errors"
	"sync"
	"testing"
)

func TestParallelCallsUseTheBudgetUpButNeverPassIt(t *testing.T) {
	for guest, want := range map[bool]Spend{false: {Calls: 37, Cost: 9.25}, true: {Calls: 5, Cost: 1.25}} {
		b := fresh(t).Budget(10)
		var group sync.WaitGroup
		for range 64 {
			group.Go(func() {
				c := &Call{At: noon, Guest: guest, Cost: 1}
				err := b.Reserve(c)
				if err == nil {
					err = b.Settle(c, 0.25)
				}
				if err != nil && !errors.Is(err, ErrSpent) {
					t.Error(err)
				}
			})
		}
		if group.Wait(); b.Used() != want {
			t.Errorf("guests %v: used %+v, want %+v", guest, b.Used(), want)
		}
	}
}

func TestReservationOfADeadRunStandsForThatDay(t *testing.T) {
	l := fresh(t)
	must(t, l.Budget(1.5).Reserve(&Call{At: noon, Cost: 1}))
	next := openAt(t, l.path).Budget(1.5)
	if err := next.Reserve(&Call{At: noon, Cost: 1}); !errors.Is(err, ErrSpent) {
		t.Errorf("got %v, want a spent budget", err)
	}
	must(t, next.Reserve(&Call{At: noon.AddDate(0, 0, 1), Cost: 1}))
}

func TestUnbilledCallLeavesNoTrace(t *testing.T) {
	l := fresh(t)
	b := l.Budget(1)
	for range 2 {
		c := &Call{Task: "a", At: noon, Cost: 1}
		must(t, b.Reserve(c))
		must(t, b.Settle(c, 0))
	}
	if calls, err := l.Calls("a"); err != nil || calls != nil || b.Used() != (Spend{}) {
		t.Errorf("got %+v, %v and %+v", calls, err, b.Used())
	}
}
