package llm

import (
	"cmp"
	"strings"
)

const (
	longInput     = 272_000 // input tokens past which a request costs double
	longestOutput = 128_000 // what a model may write when MaxOutput is not set
	imageTokens   = 12_000  // more than any image of 2,048 pixels a side counts for
	framingTokens = 64      // more than a server wraps around a message
)

// Prices are dollars per million tokens.
type Prices struct{ Input, Cached, CacheWrite, Output float64 }

// Usage counts tokens. Input includes Cached and CacheWrite; Output includes Reasoning.
type Usage struct {
	Input      int `json:"input"`
	Cached     int `json:"cached"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
	Reasoning  int `json:"reasoning"`
}

// Dearest is the highest price reported for a current model. One whose price
// is not known counts as that, so that it cannot carry the spend past its cap.
func Dearest() Prices { return Prices{10, 10, 12.50, 50} }

// PricesOf returns OpenAI's prices for a model or a dated snapshot of it, or else the dearest.
func PricesOf(modelID string) (p Prices, known bool) {
	switch name, _, _ := strings.Cut(modelID, "-20"); name {
	case "gpt-6-luna":
		return Prices{0.10, 0.01, 0.125, 0.50}, true
	case "gpt-6.1-terra":
		return Prices{1, 0.05, 1.25, 5}, true
	case "gpt-6.2-sol":
		return Prices{2, 0.10, 2.50, 10}, true
	}
	return Dearest(), false
}

// Cost is the price of u in dollars.
func (p Prices) Cost(u Usage) float64 {
	cost := float64(max(u.Input-u.Cached-u.CacheWrite, 0))*p.Input + float64(u.Cached)*p.Cached +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output
	if u.Input > longInput {
		cost *= 2
	}
	return cost / 1e6
}

// WorstCost is the most that r can cost: every byte a token, at the dearest rate.
func (r Request) WorstCost() float64 {
	p := r.Model.Prices
	p.Input = max(p.Input, p.Cached, p.CacheWrite)
	return p.Cost(Usage{Input: r.maxInputTokens(), Output: cmp.Or(r.MaxOutput, longestOutput)})
}

func (r Request) maxInputTokens() int {
	n := framingTokens
	if r.Schema != nil {
		n += len(r.Schema.json)
	}
	for _, m := range r.Messages {
		n += framingTokens + len(m.Text) + imageTokens*len(m.Images)
	}
	return n
}
