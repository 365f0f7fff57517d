package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
)

// work drives the due tasks that match, and then those that they started.
func (r *Runner) work(ctx context.Context, match func(ledger.Row) bool) {
	for ctx.Err() == nil {
		rows, err := r.Ledger.Due(r.Now().Add(-r.lag))
		rows = slices.DeleteFunc(rows, func(row ledger.Row) bool {
			_, begun := r.driven[row.ID]
			return begun || r.blocked[row.Thread] || !match(row)
		})
		if err == nil && slices.ContainsFunc(rows, func(row ledger.Row) bool { return row.Role != task.Notice || row.Awaits != "" }) {
			err = r.loadPhases()
		}
		if err != nil || len(rows) == 0 {
			r.fail(err)
			return
		}
		threads := byThread(rows)
		r.backlog = len(threads) > cap(r.slots)
		for i, done := range r.sideBySide(ctx, threads) {
			r.blocked[threads[i][0].Thread] = !done
		}
	}
}

// byThread groups tasks, each thread's in the order they came, and puts the
// threads that have a task under way first.
func byThread(rows []ledger.Row) (threads [][]ledger.Row) {
	slices.SortFunc(rows, func(a, b ledger.Row) int { return cmp.Compare(a.Order, b.Order) })
	index := map[string]int{}
	for _, row := range rows {
		if _, ok := index[row.Thread]; !ok {
			index[row.Thread] = len(threads)
			threads = append(threads, nil)
		}
		threads[index[row.Thread]] = append(threads[index[row.Thread]], row)
	}
	slices.SortStableFunc(threads, func(a, b []ledger.Row) int { return min(1, b[0].Iterations) - min(1, a[0].Iterations) })
	return threads
}

// sideBySide works through threads, and reports for each whether all of its
// tasks ended or parked. A task that stops short holds the rest of its thread.
func (r *Runner) sideBySide(ctx context.Context, threads [][]ledger.Row) []bool {
	done := make([]bool, len(threads))
	// A task that has only mail left to deliver gives its slot to the next, so
	// a few more than the slots can be in hand.
	inHand := make(chan struct{}, 4*cap(r.slots))
	var group sync.WaitGroup
	for i, rows := range threads {
		inHand <- struct{}{}
		s := &slot{slots: r.slots}
		s.hold(true)
		group.Go(func() {
			defer func() { s.hold(false); <-inHand }()
			for _, row := range rows {
				if !r.take(ctx, row, s) {
					return
				}
			}
			done[i] = true
		})
	}
	group.Wait()
	return done
}

// slot is one task's claim to be among those that work at once.
type slot struct {
	slots chan struct{}
	held  bool
}

func (s *slot) hold(want bool) {
	if want && !s.held {
		s.slots <- struct{}{}
	} else if !want && s.held {
		<-s.slots
	}
	s.held = want
}

// claim takes a task in hand, unless it is in hand already.
func (r *Runner) claim(id task.ID) (again, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ok = !r.driven[id]
	r.driven[id] = true
	return !r.created[id], ok
}

// take drives one task, and reports whether it ended or parked.
func (r *Runner) take(ctx context.Context, row ledger.Row, s *slot) bool {
	unstarted := row.Phase == "" && row.Sequence == 0 && row.Ending == "" && (row.Role == task.Owner || row.Role == task.Guest)
	if ctx.Err() != nil || unstarted && r.exhausted() {
		return false
	}
	again, ok := r.claim(row.ID)
	if !ok {
		return true // it is being cancelled, and comes round again
	}
	t, err := r.load(row.ID)
	if err == nil {
		d := driver{Runner: r, slot: s, again: again, allowed: t.Iterations + cmp.Or(r.opts.MaxIterations, r.Config.Limits.Iterations)}
		t, err = d.drive(ctx, t)
	}
	if err != nil {
		r.opts.Log.Debug().Err(err).Str("task", string(row.ID)).Msg("task stopped")
		r.fail(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.driven[row.ID] = false
	r.summary.Tasks = append(r.summary.Tasks, lineOf(t, err))
	_, parked := t.Parked()
	return t.Ending != "" && err == nil || parked
}

// load returns a task to work on, under the owners that the config has now.
func (r *Runner) load(id task.ID) (task.Task, error) {
	t, err := r.Ledger.Task(id)
	if err != nil {
		return t, err
	}
	t, disowned := engine.Disown(t, r.Now(), r.Env)
	if disowned {
		err = r.commit(t)
	}
	return t, err
}

// cancel ends a parked task for another. The next round tidies up after it.
func (r *Runner) cancel(id task.ID, by string) error {
	if _, ok := r.claim(id); !ok {
		return errors.New("that task is working just now")
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.driven, id)
	}()
	t, err := r.Ledger.Task(id)
	if err != nil || t.Ending == task.Cancelled {
		return err
	}
	if _, parked := t.Parked(); !parked {
		return errors.New("that task is no longer waiting")
	}
	return r.stage(engine.Cancel(t, by, by+" cancelled it by mail", r.Now(), r.Env))
}
