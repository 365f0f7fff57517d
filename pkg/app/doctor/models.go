package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/service/llm"
)

// models checks each model once, under the first tier that has it.
func (e *exam) models(ctx context.Context) (checks []Check) {
	var seen []string
	add := func(tier string, m llm.Model) {
		if where := m.BaseURL + " " + m.ID + " " + m.Effort; !slices.Contains(seen, where) {
			seen, checks = append(seen, where), append(checks, e.model(ctx, tier, m)...)
		}
	}
	for _, tier := range phase.Tiers() {
		add(string(tier), e.cfg.Model(tier))
	}
	if m, ok := e.cfg.Reviewer(); ok {
		add("reviewer", m)
	}
	return slices.Compact(checks)
}

func (e *exam) model(ctx context.Context, tier string, m llm.Model) (checks []Check) {
	client, name := llm.New(), tier+" is "+m.ID
	shutdown, err := client.Inspect(ctx, m)
	checks = append(checks, outcome("model", name, err, "check models.base_url, and that the server is running"))
	if err != nil {
		return checks
	}
	if !shutdown.IsZero() {
		check := warning("model", m.ID+" shuts down on "+shutdown.Format(time.DateOnly),
			"give models."+tier+".id a current model")
		if shutdown.Before(e.Now) {
			check.Status = Fail
		}
		checks = append(checks, check)
	}
	if !m.Priced {
		detail := fmt.Sprintf("%s has no known price, so a million tokens count as $%g in and $%g out",
			m.ID, m.Prices.Input, m.Prices.Output)
		checks = append(checks, warning("model", detail, "set models."+tier+".prices"))
	}
	return checks
}
