// Package plan holds the rules that keep a model from claiming work it did not
// do: drafts, progress, the checked close, and the ratchet that reviews a draft
// against a written guide. It is pure, and no method changes its arguments.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Deliverable is one result that the task owes.
type Deliverable struct {
	ID           string   `json:"id"`
	Description  string   `json:"description"`
	Proof        Proof    `json:"proof"`
	Requirements []string `json:"requirements"`
}

// Step is one piece of work.
type Step struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Covers      []string `json:"covers"`
}

// Draft is a plan as the model writes it.
type Draft struct {
	Deliverables []Deliverable `json:"deliverables"`
	Steps        []Step        `json:"steps"`
}

// StepStatus is how far a step has come.
type StepStatus string

// The statuses of a step.
const (
	StepDoing   StepStatus = "doing"
	StepDone    StepStatus = "done"
	StepBlocked StepStatus = "blocked"
)

// Enum lists the valid statuses.
func (StepStatus) Enum() []string { return []string{"doing", "done", "blocked"} }

// StepUpdate is the model's report on a step.
type StepUpdate struct {
	ID       string     `json:"id"`
	Status   StepStatus `json:"status"`
	Evidence string     `json:"evidence"`
}

// Plan is the current draft, the latest report on each step, and earlier drafts.
type Plan struct {
	Draft    `json:"draft,omitzero"`
	Progress map[string]StepUpdate `json:"progress,omitempty"`
	History  []Draft               `json:"history,omitempty"`
	Begun    bool                  `json:"begun,omitempty"`
}

// faults collects sentences for the model.
type faults []string

func (f *faults) when(wrong bool, format string, args ...any) {
	if wrong {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

// Faults says what the model must mend. A draft with none is acceptable.
func (d Draft) Faults() []string {
	var f faults
	f.when(len(d.Deliverables) == 0, "The plan has no deliverable: name at least one.")
	for i, v := range d.Deliverables {
		f.when(v.ID == "" || d.deliverable(v.ID) != i, "Deliverable %d needs an id of its own.", i+1)
		f.when(!v.Proof.checkable(), "Deliverable %q has no checkable proof: give a kind (%s) and as its target "+
			"one mail address, note key, path, folder or command.", v.ID, strings.Join(v.Proof.Kind.Enum(), ", "))
		f.when(len(d.covering(v.ID)) == 0, "No step covers deliverable %q: add its id to the covers of a step.", v.ID)
	}
	for i, s := range d.Steps {
		f.when(s.ID == "" || d.step(s.ID) != i, "Step %d needs an id of its own.", i+1)
		for _, id := range s.Covers {
			f.when(d.deliverable(id) < 0, "Step %q covers %q, which is not the id of a deliverable.", s.ID, id)
		}
	}
	return f
}

func (d Draft) deliverable(id string) int {
	return slices.IndexFunc(d.Deliverables, func(v Deliverable) bool { return v.ID == id })
}

func (d Draft) step(id string) int {
	return slices.IndexFunc(d.Steps, func(s Step) bool { return s.ID == id })
}

func (d Draft) covering(id string) []Step {
	return filter(d.Steps, func(s Step) bool { return slices.Contains(s.Covers, id) })
}

// Open reports whether there is a plan.
func (p Plan) Open() bool { return len(p.Deliverables) > 0 }

// Executing reports whether a step has begun since the last revision.
func (p Plan) Executing() bool { return p.Begun }

// Revise makes d the current draft, unless it is already. The plan is then not Executing until
// a step begins. Only finished steps that d leaves as they were keep their progress.
func (p Plan) Revise(d Draft) Plan {
	if !p.Open() {
		return Plan{Draft: d, History: p.History}
	}
	if same(p.Draft, d) {
		return p
	}
	progress := maps.Clone(p.Progress)
	maps.DeleteFunc(progress, func(id string, u StepUpdate) bool {
		return u.Status != StepDone || d.step(id) < 0 || !same(d.Steps[d.step(id)], p.Steps[p.step(id)])
	})
	return Plan{Draft: d, Progress: progress, History: append(slices.Clip(p.History), p.Draft)}
}

// Dropped returns the deliverables of earlier drafts that the current one has
// neither by their id nor by their proof.
func (p Plan) Dropped() (dropped []Deliverable) {
	for _, earlier := range p.History {
		for _, v := range earlier.Deliverables {
			kept := func(other Deliverable) bool { return other.ID == v.ID || other.Proof.plain() == v.Proof.plain() }
			if !slices.ContainsFunc(slices.Concat(p.Deliverables, dropped), kept) {
				dropped = append(dropped, v)
			}
		}
	}
	return dropped
}

// Update records the valid updates and says what is wrong with the others.
func (p Plan) Update(updates []StepUpdate) (Plan, []string) {
	var f faults
	for _, u := range updates {
		known, valid := p.step(u.ID) >= 0, slices.Contains(u.Status.Enum(), string(u.Status))
		f.when(!known, "There is no step %q: use the id of a step in the plan.", u.ID)
		f.when(!valid, "Step %q must be doing, done or blocked.", u.ID)
		if known && valid {
			progress := map[string]StepUpdate{}
			maps.Copy(progress, p.Progress)
			progress[u.ID] = u
			p.Progress, p.Begun = progress, p.Begun || u.Status != StepBlocked
		}
	}
	return p, f
}

// NextStep returns the first step that is neither done nor blocked and has a
// deliverable still to prove. A step that covers nothing serves them all.
func (p Plan) NextStep(done []Action) (Step, bool) {
	proven := prove(p.likeliestFirst(), done)
	for _, s := range p.Steps {
		owed := func(v Deliverable) bool {
			return !proven[v.ID] && (len(s.Covers) == 0 || slices.Contains(s.Covers, v.ID))
		}
		status := p.Progress[s.ID].Status
		if status != StepDone && status != StepBlocked && slices.ContainsFunc(p.Deliverables, owed) {
			return s, true
		}
	}
	return Step{}, false
}

// same compares by content, so that a nil list equals an empty one.
func same[T Draft | Step](a, b T) bool { return fmt.Sprintf("%q", a) == fmt.Sprintf("%q", b) }

// filter returns a new list of the elements that pass.
func filter[T any](list []T, pass func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return !pass(v) })
}

// Outline gives the plan as a Markdown list, with each step's progress.
func (p Plan) Outline() string {
	var text strings.Builder
	for _, d := range p.Deliverables {
		fmt.Fprintf(&text, "- Deliverable %s: %s (proof: %s %s)", d.ID, d.Description, d.Proof.Kind, d.Proof.Target)
		if len(d.Requirements) > 0 {
			fmt.Fprintf(&text, " meets %s", strings.Join(d.Requirements, ", "))
		}
		text.WriteByte('\n')
	}
	for _, s := range p.Steps {
		fmt.Fprintf(&text, "- Step %s: %s (covers %s)", s.ID, s.Description, strings.Join(s.Covers, ", "))
		if update, ok := p.Progress[s.ID]; ok {
			fmt.Fprintf(&text, " [%s] %s", update.Status, update.Evidence)
		}
		text.WriteByte('\n')
	}
	return text.String()
}
