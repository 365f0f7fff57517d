package llm

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSnapshotsArePricedAsTheirModelAndStrangersAsTheDearest(t *testing.T) {
	for _, c := range []struct {
		id     string
		output float64
		known  bool
	}{
		{"gpt-6-luna", 0.5, true}, {"gpt-6.1-terra-2026-11-05", 5, true}, {"gpt-6.2-sol", 10, true},
		{"gpt-6-luna-pro", 50, false}, {"gpt-6-astra", 50, false},
	} {
		if p, known := PricesOf(c.id); p.Output != c.output || known != c.known {
			t.Errorf("%s: got %+v, %v", c.id, p, known)
		}
	}
}

func TestEachKindOfTokenIsPricedOnce(t *testing.T) {
	p, _ := PricesOf("gpt-6.1-terra")
	for usage, want := range map[Usage]float64{
		{Input: 10_000, Cached: 4000, CacheWrite: 2000, Output: 1000, Reasoning: 600}: 0.004 + 0.0002 + 0.0025 + 0.005,
		{Input: 272_000}:               0.272,
		{Input: 300_000, Output: 1000}: 0.61,
	} {
		if got := p.Cost(usage); math.Abs(got-want) > 1e-12 {
			t.Errorf("%+v costs %v, want %v", usage, got, want)
		}
	}
}

func TestNoCallCostsMoreThanItsWorstCost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		price := func() float64 { return rapid.Float64Range(0, 20).Draw(t, "price") }
		upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "tokens") }
		size := upTo(400_000)
		r := Request{Model: Model{Prices: Prices{price(), price(), price(), price()}},
			Messages: []Message{{Text: strings.Repeat("x", size)}}, MaxOutput: 1 + upTo(16_000)}
		u := Usage{Input: upTo(size), Output: upTo(r.MaxOutput)}
		u.Cached = upTo(u.Input)
		u.CacheWrite = upTo(u.Input - u.Cached)
		if cost := r.Model.Prices.Cost(u); cost > r.WorstCost() {
			t.Fatalf("%v is more than %v", cost, r.WorstCost())
		}
	})
}
