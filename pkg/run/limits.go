package run

import (
	"sync/atomic"
	"time"

	"envoy/pkg/app/config"
)

// limits counts what a run has used of what it may use. It is safe for concurrent use.
type limits struct {
	config *config.Config
	now    func() time.Time
	began  time.Time

	iterations atomic.Int64
	// spent and guestsSpent are set once the budget has refused a call.
	spent, guestsSpent atomic.Bool
}

// claimIteration takes one of the run's iterations, if any is left.
func (l *limits) claimIteration() bool {
	return !l.exhausted() && l.iterations.Add(1) <= int64(l.config.Limits.RunIterations)
}

// exhausted reports whether the run starts no more iterations.
func (l *limits) exhausted() bool {
	return l.iterations.Load() >= int64(l.config.Limits.RunIterations) || l.outOfTime()
}

func (l *limits) outOfTime() bool { return l.now().Sub(l.began) >= l.config.Limits.RunTime.Duration }

// unfunded reports whether the budget pays for no more of the guests' calls today.
func (l *limits) unfunded() bool { return l.guestsSpent.Load() || l.spent.Load() }
