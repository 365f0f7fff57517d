package ledger

import (
	"errors"
	"sync"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
)

// ErrSpent means that the day's budget cannot cover a call's worst case.
var ErrSpent = errors.New("the daily budget is spent")

// Call is one call to a model.
type Call struct {
	id    int64
	Task  task.ID   `json:"task"`
	Guest bool      `json:"guest,omitempty"`
	At    time.Time `json:"at"`
	// DryRun marks a call whose response was not carried out.
	DryRun bool `json:"dry_run,omitempty"`
	// Iteration is the one that the call was made for, and Visit its row of the trace.
	Iteration int    `json:"iteration"`
	Visit     int    `json:"visit"`
	Phase     string `json:"phase"`
	Idle      int    `json:"idle_count"`
	Tier      string `json:"tier"`
	Model     string `json:"model"`
	Schema    string `json:"schema"`
	// Prompt names the blob of each message, and Marks those with a cache breakpoint.
	Prompt []string `json:"prompt"`
	Marks  []int    `json:"cache_marks,omitempty"`

	Cost     float64       `json:"cost_usd"`
	Usage    llm.Usage     `json:"tokens"`
	Took     time.Duration `json:"took_ns"`
	Response string        `json:"response"`
}

// Day names the day of a time, in that time's zone.
func Day(t time.Time) string { return t.Format(time.DateOnly) }

// Calls lists a task's calls in order.
func (l *Ledger) Calls(id task.ID) ([]Call, error) {
	return all(l, decoded[Call], "SELECT body FROM calls WHERE task = ? ORDER BY id", id)
}

// Spend is what one tier cost on one day.
type Spend struct {
	Day    string  `json:"day"`
	Tier   string  `json:"tier"`
	Calls  int     `json:"calls"`
	Cost   float64 `json:"cost_usd"`
	Guests float64 `json:"guests_usd"`
	// Reserved is the part of Cost that is a worst case, for calls whose usage never came.
	Reserved float64 `json:"reserved_usd"`
}

// Spending lists the spend from a day on.
func (l *Ledger) Spending(from string) ([]Spend, error) {
	return all(l, func(s *Spend) []any { return []any{&s.Day, &s.Tier, &s.Calls, &s.Cost, &s.Guests, &s.Reserved} },
		`SELECT day, tier, count(*), total(cost), total(cost * guest), total(cost * (body ->> '$.tokens.input' = 0))
		FROM calls WHERE day >= ? GROUP BY day, tier`, from)
}

// Budget holds parallel calls to a daily cap.
type Budget struct {
	// DryRun is copied to every call.
	DryRun bool

	ledger *Ledger
	limit  float64

	settled *sync.Cond
	days    map[string]*dailySpend
	used    Spend
}

// dailySpend is one day's spend and reservations, with the guests' part of each.
type dailySpend struct {
	spent, guestsSpent, held, guestsHeld float64
	inFlight                             int
}

func (day *dailySpend) add(c *Call, spent, held float64) {
	day.spent, day.held = day.spent+spent, day.held+held
	if c.Guest {
		day.guestsSpent, day.guestsHeld = day.guestsSpent+spent, day.guestsHeld+held
	}
}

// Budget returns a cap of that many dollars a day on the ledger's calls.
func (l *Ledger) Budget(dollars float64) *Budget {
	return &Budget{ledger: l, limit: dollars, settled: sync.NewCond(&sync.Mutex{}), days: map[string]*dailySpend{}}
}

// Reserve durably sets aside c.Cost, the call's worst case. It waits while
// calls in flight might free enough. If the run dies, the reservation stands.
func (b *Budget) Reserve(c *Call) error {
	c.DryRun = b.DryRun
	if err := b.hold(c); err != nil {
		return err
	}
	err := b.ledger.stage(func() error {
		ids, err := scanAll(b.ledger, plain[int64],
			"INSERT INTO calls (task, day, guest, tier, cost, body) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
			c.Task, Day(c.At), c.Guest, c.Tier, c.Cost, asJSON(c))
		if err == nil {
			c.id = ids[0]
		}
		return err
	})
	if err == nil {
		err = b.ledger.Commit()
	}
	if err != nil {
		b.release(c, 0)
	}
	return err
}

func (b *Budget) hold(c *Call) error {
	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	day, err := b.spendOn(Day(c.At))
	if err != nil {
		return err
	}
	fits := func(total, guests float64) bool {
		return c.Cost == 0 || total+c.Cost <= b.limit && (!c.Guest || guests+c.Cost <= b.limit*policy.GuestShare)
	}
	for !fits(day.spent+day.held, day.guestsSpent+day.guestsHeld) {
		if !fits(day.spent, day.guestsSpent) || day.inFlight == 0 {
			return ErrSpent
		}
		b.settled.Wait()
	}
	day.add(c, 0, c.Cost)
	day.inFlight++
	return nil
}

func (b *Budget) spendOn(date string) (*dailySpend, error) {
	if b.days[date] != nil {
		return b.days[date], nil
	}
	day, err := one(b.ledger, func(day *dailySpend) []any { return []any{&day.spent, &day.guestsSpent} },
		"SELECT total(cost), total(cost * guest) FROM calls WHERE day = ?", date)
	b.days[date] = &day
	return &day, err
}

func (b *Budget) release(c *Call, cost float64) {
	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	day := b.days[Day(c.At)]
	day.add(c, cost, -c.Cost)
	day.inFlight--
	b.used.Cost += cost
	if cost > 0 || c.Usage != (llm.Usage{}) {
		b.used.Calls++
	}
	b.settled.Broadcast()
}

// Used returns the calls that have been settled here, and their cost.
func (b *Budget) Used() Spend {
	b.settled.L.Lock()
	defer b.settled.L.Unlock()
	return b.used
}

// Settle replaces a reservation with what the call cost, and stages the rest
// of c. A call that cost nothing and gave nothing leaves no row.
func (b *Budget) Settle(c *Call, cost float64) error {
	b.release(c, cost)
	c.Cost = cost
	if cost == 0 && c.Usage == (llm.Usage{}) {
		return b.ledger.write("DELETE FROM calls WHERE id = ?", c.id)
	}
	return b.ledger.write("UPDATE calls SET cost = ?, body = ? WHERE id = ?", cost, asJSON(c), c.id)
}
