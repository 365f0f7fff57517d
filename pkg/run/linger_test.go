package run_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed"
	"envoy/pkg/test/testbed/world"
)

// linger runs `envoy run --linger`, and calls one of steps after each run. It ends after the last.
func linger(w *world.World, steps ...func()) {
	ctx, stop := context.WithTimeout(w.T.Context(), 50*time.Second)
	defer stop()
	w.Must(run.Linger(ctx, w.Config(), run.Options{Now: w.Now}, 2*week, func(opts run.Options) error {
		_, err := w.Try(opts)
		steps[0]()
		if steps = steps[1:]; len(steps) == 0 {
			stop()
		}
		return err
	}))
	if len(steps) > 0 {
		w.T.Errorf("%d runs did not happen", len(steps))
	}
}

func TestLingeringWakesForMailAndTimersOnOneConnectionAndHoldsNoLock(t *testing.T) {
	w := started(t)
	linger(w, func() {
		answerAlways(w, sleeps)
		w.Ask("Remind me", "")
	}, func() {
		answerAlways(w, world.Say("Reminder."))
		w.Advance(openTasks(w)[0].Due.Sub(w.Now()) - 200*time.Millisecond)
	}, func() {
		w.Contains(lastToOwner(w).Text, "Reminder.")
	})
	if n := w.IMAP.Connections(); n != 2 {
		t.Errorf("%d connections, want one besides the first run's", n)
	}
}

func TestLingeringSurvivesADroppedConnection(t *testing.T) {
	w := started(t)
	raw := w.Compose(world.Mail{Subject: "Peru"})
	w.IMAP.Intercept(func(line string) testbed.Action {
		if !strings.Contains(line, "IDLE") {
			return testbed.Action{}
		}
		if err := w.Server.Deliver("INBOX", raw, w.Now()); err != nil {
			t.Error(err)
		}
		return testbed.Action{Cut: true}
	})
	linger(w, func() {}, func() { wantTotals(w, 1, 1) })
}

func TestLingeringGoesOnAfterARunThatMetAnOutage(t *testing.T) {
	w := started(t)
	throttle(w, "Peru", "")
	w.Ask("Peru", "")
	linger(w, func() {
		answerAlways(w, world.Say("Done."))
		w.Ask("Chile", "")
	}, func() { wantTotals(w, 3, 2) })
}

func TestEnvoysOwnMailWakesNoRun(t *testing.T) {
	w := started(t)
	runs := 0
	w.Must(run.Linger(t.Context(), w.Config(), run.Options{Now: w.Now}, time.Second, func(run.Options) error {
		runs++
		w.Deliver(world.Mail{From: world.Envoy})
		return nil
	}))
	if runs != 1 {
		t.Errorf("%d runs, want 1", runs)
	}
}

func TestTwoLingeringProcessesAnswerAMailOnce(t *testing.T) {
	w := started(t)
	cfg, raw := w.Config(), w.Compose(world.Mail{Subject: "Peru"})
	ctx, stop := context.WithTimeout(t.Context(), 50*time.Second)
	defer stop()
	ran := make(chan error)
	for range 2 {
		go func() {
			ran <- run.Linger(ctx, cfg, run.Options{Now: w.Now}, time.Hour, func(opts run.Options) error {
				r, err := run.Open(ctx, cfg, opts)
				if err == nil {
					_, err = r.Run(ctx)
					err = errors.Join(err, r.Close())
				}
				ran <- err
				return err
			})
		}()
	}
	bothReport := func() { w.Must(errors.Join(<-ran, <-ran)) }
	bothReport()
	w.Must(w.Server.Deliver("INBOX", raw, w.Now()))
	bothReport()
	stop()
	bothReport()
	wantTotals(w, 1, 1)
}
