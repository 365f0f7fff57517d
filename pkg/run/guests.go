package run

import (
	"context"
	"slices"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/store/ledger"
)

// serveGuests works on rules' tasks, and then on the guests' mail that no rule matched, a
// little at a time, while the run and their share of the budget last. What is left
// stays for the next run, unless it is unfunded and a day old.
func (r *Runner) serveGuests(ctx context.Context, in *intake) error {
	undecided := mailbox.UIDsOf(in.rules.undecided()...)
	in.guests = slices.DeleteFunc(in.guests, func(head mailbox.Head) bool {
		if in.rules.claimed[head.UID] {
			in.settle(head)
		}
		return in.rules.claimed[head.UID] || undecided.Has(head.UID)
	})
	// A task that stopped the last run goes after all others, so that it cannot stop them again.
	untroubled := func(row ledger.Row) bool { return row.Role != task.Guest || row.Stops == 0 }
	working := r.workers.work(ctx, untroubled)
	for chunk := range slices.Chunk(in.guests, mailsAtOnce) {
		if working && !r.limits.exhausted() && !r.limits.unfunded() && ctx.Err() == nil {
			in.takeEach(ctx, chunk, in.admitGuest)
			working = r.workers.work(ctx, untroubled)
			continue
		}
		for _, head := range chunk {
			if r.limits.unfunded() && r.Now().Sub(head.Arrived) > day {
				in.settle(head)
			}
		}
	}
	r.workers.work(ctx, func(ledger.Row) bool { return true })
	return in.save()
}
