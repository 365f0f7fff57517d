package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"envoy/pkg/action"
	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
	"envoy/pkg/perform"
	"envoy/pkg/store/ledger"
)

// workers drives the tasks of one run, side by side.
type workers struct {
	services
	tasks     *recorder
	limits    *limits
	results   *results
	performer *perform.Performer

	// slots bounds the tasks that are working.
	slots chan struct{}
	// backlog says that tasks are queued behind those that start together.
	backlog bool
	// blocked has the threads in which a task stopped short.
	blocked map[string]bool
	// timerDelay is how long timers are held back.
	timerDelay time.Duration
	// workingServices has the name of each service that has worked for a task.
	workingServices sync.Map

	mu sync.Mutex
	// driven has every task that this run has begun. The value is true while it is being worked on.
	driven map[task.ID]bool
	stops  []stop
}

func newWorkers(s services, kit *action.Kit, tasks *recorder, limits *limits, results *results) *workers {
	w := &workers{
		services: s, tasks: tasks, limits: limits, results: results,
		slots: make(chan struct{}, s.config.Limits.Parallel), blocked: map[string]bool{}, driven: map[task.ID]bool{},
	}
	w.performer = perform.New(kit, perform.Options{Key: s.key, Cancel: w.cancel, DryRun: s.opts.DryRun})
	return w
}

// work drives the due tasks that match, and then those that they started. It
// reports false if there were some, and not one of them ended or parked.
func (w *workers) work(ctx context.Context, match func(ledger.Row) bool) (working bool) {
	for round := 0; ctx.Err() == nil; round++ {
		threads, err := w.dueThreads(match)
		if err != nil || len(threads) == 0 {
			w.results.fail(err)
			return working || round == 0
		}
		w.backlog = len(threads) > cap(w.slots)
		for i, done := range w.sideBySide(ctx, threads) {
			w.blocked[threads[i][0].Thread], working = !done, working || done
		}
	}
	return false
}

// dueThreads returns the threads to work on next. One whose task stopped an
// earlier run waits for the others, so that it cannot stop them again.
func (w *workers) dueThreads(match func(ledger.Row) bool) ([][]ledger.Row, error) {
	rows, err := w.ledger.Due(w.now().Add(-w.timerDelay))
	rows = slices.DeleteFunc(rows, func(row ledger.Row) bool {
		_, begun := w.driven[row.ID]
		return begun || w.blocked[row.Thread] || !match(row)
	})
	needsPhases := func(row ledger.Row) bool { return row.Role != task.Notice || row.Awaits != "" }
	if err == nil && slices.ContainsFunc(rows, needsPhases) {
		err = w.loadPhases()
	}
	threads := byThread(rows)
	untroubled := slices.DeleteFunc(slices.Clone(threads), func(rows []ledger.Row) bool { return rows[0].Stops > 0 })
	if len(untroubled) > 0 {
		return untroubled, err
	}
	return threads, err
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
	slices.SortStableFunc(threads, func(a, b []ledger.Row) int {
		return min(1, b[0].Iterations) - min(1, a[0].Iterations)
	})
	return threads
}

// sideBySide works through threads, and reports for each whether all of its
// tasks ended or parked. A task that stops short holds the rest of its thread.
func (w *workers) sideBySide(ctx context.Context, threads [][]ledger.Row) []bool {
	done := make([]bool, len(threads))
	// A task that has only mail left to deliver gives its slot to the next, so
	// a few more than the slots can be in hand.
	inHand := make(chan struct{}, 4*cap(w.slots))
	var group sync.WaitGroup
	for i, rows := range threads {
		inHand <- struct{}{}
		s := &slot{slots: w.slots}
		s.hold(true)
		group.Go(func() {
			defer func() { s.hold(false); <-inHand }()
			for _, row := range rows {
				if !w.driveTask(ctx, row, s) {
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

// claim marks a task as being worked on, and reports false if it was already.
func (w *workers) claim(id task.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	free := !w.driven[id]
	w.driven[id] = true
	return free
}

// driveTask drives one task, and reports whether it ended or parked.
func (w *workers) driveTask(ctx context.Context, row ledger.Row, s *slot) bool {
	unstarted := row.Phase == "" && row.Sequence == 0 && row.Ending == "" &&
		row.Role != task.Notice && row.Role != task.Unconfirmed
	if ctx.Err() != nil || unstarted && w.limits.exhausted() {
		return false
	}
	if !w.claim(row.ID) {
		return true // it is being cancelled, and comes round again
	}
	t, err := w.load(row.ID)
	if err == nil {
		d := driver{
			services: w.services, tasks: w.tasks, limits: w.limits, performer: w.performer,
			workingServices: &w.workingServices, slot: s, backlog: w.backlog, again: !w.tasks.created(row.ID),
			allowed: t.Iterations + cmp.Or(w.opts.MaxIterations, w.config.Limits.Iterations),
		}
		t, err = d.drive(ctx, t)
	}
	if err != nil {
		w.log.Warn().Err(err).Str("task", string(row.ID)).Msg("task stopped")
		w.results.fail(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.driven[row.ID] = false
	w.noteStop(t, err)
	w.results.add(lineOf(t, err))
	_, parked := t.Parked()
	return t.Ending != "" && err == nil || parked
}

// load returns a task to work on, under the owners that the config has now.
func (w *workers) load(id task.ID) (task.Task, error) {
	t, err := w.ledger.Task(id)
	if err != nil {
		return t, err
	}
	t, disowned := engine.Disown(t, w.now(), *w.env)
	if disowned {
		err = w.tasks.commit(t)
	}
	return t, err
}

// cancel ends a parked task for another. The next round tidies up after it.
func (w *workers) cancel(id task.ID, by string) error {
	if !w.claim(id) {
		return errors.New("that task is working just now")
	}
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.driven, id)
	}()
	t, err := w.ledger.Task(id)
	if err != nil || t.Ending == task.Cancelled {
		return err
	}
	if _, parked := t.Parked(); !parked {
		return errors.New("that task is no longer waiting")
	}
	return w.tasks.stage(engine.Cancel(t, by, by+" cancelled it by mail", w.now(), *w.env))
}
