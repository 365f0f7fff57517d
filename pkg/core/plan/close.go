package plan

import (
	"cmp"
	"slices"

	"envoy/pkg/lazy"
)

// Result is what became of a deliverable.
type Result string

// The results of a deliverable.
const (
	Done         Result = "done"
	Partial      Result = "partial"
	Skipped      Result = "skipped"
	Failed       Result = "failed"
	NotAttempted Result = "not-attempted"
)

// Enum lists the valid results.
func (Result) Enum() []string {
	return []string{"done", "partial", "skipped", "failed", "not-attempted"}
}

// Claim is the result of one deliverable.
type Claim struct {
	ID     string `json:"id"`
	Status Result `json:"status"`
	Reason string `json:"reason"`
}

// Close ends a plan.
type Close struct {
	Success      bool    `json:"success"`
	Deliverables []Claim `json:"deliverables"`
}

// Check says why c does not hold against the recorded actions. A close that
// admits failure must still prove what it calls done.
func (p Plan) Check(c *Close, done []Action) []string {
	if c == nil {
		return []string{"C1: there is a plan, so complete needs a close that gives the status of every deliverable."}
	}
	var f faults
	var claimed []Deliverable
	for _, v := range p.Deliverables {
		claims := filter(c.Deliverables, func(k Claim) bool { return k.ID == v.ID })
		f.when(len(claims) != 1, "C1: the close must name deliverable %q exactly once.", v.ID)
		if len(claims) > 0 && claims[0].Status == Done {
			claimed = append(claimed, v)
		}
	}
	for _, k := range c.Deliverables {
		f.when(p.deliverable(k.ID) < 0, "C1: the plan has no deliverable %q.", k.ID)
		f.when(!slices.Contains(k.Status.Enum(), string(k.Status)),
			"C2: %q must be done, partial, skipped, failed or not-attempted.", k.ID)
		f.when(c.Success && k.Status != Done && k.Status != Skipped,
			"C3: %q is %s: finish it, or close with success false.", k.ID, k.Status)
	}
	f.when(c.Success && len(claimed) == 0, "C3: success needs at least one deliverable that is done.")
	proven := prove(claimed, done)
	for _, v := range claimed {
		f.when(!proven[v.ID], "C4: %q has no recorded action of its own (%s %s): do it, or give its true status.",
			v.ID, v.Proof.Kind, v.Proof.Target)
	}
	return f
}

// toolError matches what only a program prints. Ordinary words for trouble do
// not count, since evidence may well speak of a timeout that a note is about.
var toolError = lazy.Regexp(`\bE(NOENT|ACCES|PERM|NOSPC|PIPE|CONN[A-Z]+|TIMEDOUT|NOTFOUND|(HOST|NET)UNREACH)\b` +
	`|dial tcp|i/o timeout|deadline exceeded|exit status [1-9]|Traceback \(most|(?m:^\s*(fatal|panic): )`)

// CheckEvidence says which steps offer a program's error as evidence of success.
func (p Plan) CheckEvidence() []string {
	var f faults
	for _, s := range p.Steps {
		f.when(toolError().MatchString(p.Progress[s.ID].Evidence),
			"C4: the evidence of step %q is a tool error: redo the step, or close with success false.", s.ID)
	}
	return f
}

// Compute returns the close that the record supports. It always passes Check.
func (p Plan) Compute(done []Action) Close {
	c := Close{Success: p.Open()}
	proven := prove(p.likeliestFirst(), done)
	for _, v := range p.Deliverables {
		claim, report := Claim{v.ID, NotAttempted, "no action was recorded for it"}, p.report(v)
		switch {
		case proven[v.ID]:
			claim.Status, claim.Reason = Done, ""
		case report.Status == StepBlocked:
			claim.Status, claim.Reason = Failed, cmp.Or(report.Evidence, claim.Reason)
		case report.Status != "":
			claim.Status = Failed
		}
		c.Success = c.Success && claim.Status == Done
		c.Deliverables = append(c.Deliverables, claim)
	}
	return c
}

// Has reports whether any deliverable has one of the results.
func (c Close) Has(results ...Result) bool {
	return slices.ContainsFunc(c.Deliverables, func(claim Claim) bool { return slices.Contains(results, claim.Status) })
}

// report returns the update of the last step for v that has one.
func (p Plan) report(v Deliverable) (last StepUpdate) {
	for _, s := range p.covering(v.ID) {
		last = cmp.Or(p.Progress[s.ID], last)
	}
	return last
}

// likeliestFirst orders the deliverables so that an action which fits several
// is credited to the one that was worked on.
func (p Plan) likeliestFirst() []Deliverable {
	rank := map[StepStatus]int{StepDone: -2, StepDoing: -1, StepBlocked: 1}
	return slices.SortedStableFunc(slices.Values(p.Deliverables), func(a, b Deliverable) int {
		return rank[p.report(a).Status] - rank[p.report(b).Status]
	})
}
