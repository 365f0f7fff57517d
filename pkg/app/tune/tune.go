// Package tune proposes changes to the phases from the traces of many finished
// tasks. Code makes the proposals, since the model never sees tiers, and none
// takes effect without the owner.
package tune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// Enough is how many visits to a phase it takes to say anything about it.
const Enough = 20

// traceLifetime is how long traces are kept. After a review changes a phase, its
// tier is left alone for that long, until the visits on the old tier are gone.
const traceLifetime = 30 * 24 * time.Hour

// Proposal is one change, with what speaks for it.
type Proposal struct {
	// ID is the same for the same change, whenever it is proposed.
	ID       string      `json:"id"`
	Title    string      `json:"title"`
	Evidence string      `json:"evidence"`
	Diff     string      `json:"diff"`
	Changes  []task.Tune `json:"-"`
}

// tally counts the visits to one phase.
type tally struct {
	visits, failed int
	// next and previous count the phases that came after and before it, in tasks that completed.
	next, previous map[string]int
}

func count(trace []ledger.Visit) map[string]*tally {
	tallies := map[string]*tally{}
	for i, v := range trace {
		if v.Status == task.Skip || v.Ending == task.Cancelled {
			continue
		}
		t := cmp.Or(tallies[v.Phase], &tally{next: map[string]int{}, previous: map[string]int{}})
		tallies[v.Phase] = t
		t.visits++
		if v.Status == task.Fail {
			t.failed++
		}
		if v.Ending != task.Completed {
			continue
		}
		if i+1 < len(trace) && trace[i+1].Task == v.Task {
			t.next[trace[i+1].Phase]++
		} else {
			t.next[phase.Complete]++
		}
		if i > 0 && trace[i-1].Task == v.Task {
			t.previous[trace[i-1].Phase]++
		}
	}
	return tallies
}

func commonest(counts map[string]int) (name string) {
	for _, other := range slices.Sorted(maps.Keys(counts)) {
		if counts[other] > counts[name] {
			name = other
		}
	}
	return name
}

// idea is a proposal before it is linted: new notes by their phase's name.
type idea struct {
	title, evidence string
	notes           map[string]jsonhtl.Note
}

type reviewer struct {
	*phase.Set
	fallback phase.Tier
}

// Propose returns what the trace suggests and the lint accepts, at most one
// proposal for each note.
func Propose(cfg *config.Config, store *notes.Store, trace []ledger.Visit) (proposals []Proposal, err error) {
	set, err := cfg.Phases()
	if err != nil {
		return nil, err
	}
	r := reviewer{set, cfg.Models.Default}
	tallies, touched := count(trace), map[string]bool{}
	isTouched := func(name string) bool { return touched[name] }
	for _, name := range set.Names() {
		p, t := set.Phases[name], tallies[name]
		if t == nil || t.visits < Enough || p.Kind != phase.Agent {
			continue
		}
		for _, i := range []*idea{r.tier(p, t), r.order(p, t), r.merge(p, t)} {
			if i == nil || slices.ContainsFunc(slices.Collect(maps.Keys(i.notes)), isTouched) {
				continue
			}
			if proposal, ok := prepare(cfg, store, set, *i); ok {
				proposals = append(proposals, proposal)
				for n := range i.notes {
					touched[n] = true
				}
			}
		}
	}
	return proposals, nil
}

func (r reviewer) note(name string) jsonhtl.Note { return r.Sources[phase.StatesDir+name].Note }

// with returns the note with one field set, however its key was spelt.
func with[T string | []string | stamp](note jsonhtl.Note, key string, value T) jsonhtl.Note {
	extra := map[string]json.RawMessage{}
	maps.Copy(extra, note.Extra)
	maps.DeleteFunc(extra, func(typed string, _ json.RawMessage) bool {
		return strings.EqualFold(strings.TrimSpace(typed), key)
	})
	extra[key], _ = json.Marshal(value) // each of these types encodes
	note.Extra = extra
	return note
}

func (r reviewer) tierOf(p phase.Phase) int {
	return slices.Index(phase.Tiers(), cmp.Or(p.Model, r.fallback))
}

// tier proposes a stronger tier for a phase that fails a quarter of its visits,
// and a cheaper one for a phase on the strongest tier that never fails.
func (r reviewer) tier(p phase.Phase, t *tally) *idea {
	tiers, at := phase.Tiers(), r.tierOf(p)
	switch {
	case time.Since(stampOf(r.note(p.Name)).At) < traceLifetime:
		return nil
	case t.failed*4 >= t.visits && at+1 < len(tiers):
		at++
	case t.failed == 0 && t.visits >= 3*Enough && at == len(tiers)-1:
		at--
	default:
		return nil
	}
	return &idea{
		fmt.Sprintf("Run the phase %s on the tier %s", p.Name, tiers[at]),
		fmt.Sprintf("%d of the last %d visits to %s failed or were forced on, on the tier %s.",
			t.failed, t.visits, p.Name, tiers[r.tierOf(p)]),
		map[string]jsonhtl.Note{p.Name: with(r.note(p.Name), "model", string(tiers[at]))},
	}
}

// order proposes to recommend first the phase that follows two thirds of the visits.
func (r reviewer) order(p phase.Phase, t *tally) *idea {
	usual := commonest(t.next)
	if len(p.NextPhases) == 0 || usual == p.NextPhases[0] || t.next[usual]*3 < t.visits*2 ||
		usual != phase.Complete && !r.Open(usual) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(p.NextPhases), func(name string) bool { return name == usual })
	return &idea{
		fmt.Sprintf("Recommend %s first after the phase %s", usual, p.Name),
		fmt.Sprintf("%d of the last %d visits to %s went on to %s, and %d to %s, which is recommended now.",
			t.next[usual], t.visits, p.Name, usual, t.next[p.NextPhases[0]], p.NextPhases[0]),
		map[string]jsonhtl.Note{p.Name: with(r.note(p.Name), "next_phases", append([]string{usual}, others...))},
	}
}

// merge proposes a phase that does the work of two that nearly always go together.
func (r reviewer) merge(p phase.Phase, t *tally) *idea {
	before, after := r.Phases[commonest(t.previous)], r.Phases[commonest(t.next)]
	name := p.Name + "-and-" + after.Name
	_, exists := r.Phases[name]
	canMerge := func(p phase.Phase) bool { return r.Open(p.Name) && p.Name != phase.Waiting }
	goTogether := t.next[after.Name] >= Enough && t.next[after.Name]*10 >= t.visits*9
	if exists || before.NextPhases == nil || !canMerge(p) || !canMerge(after) || !goTogether {
		return nil
	}
	instructions := p.Instructions + "\n\nThen, in the same response where you can:\n\n" + after.Instructions
	merged := jsonhtl.Note{Title: name}.Rewrite(instructions)
	merged = with(merged, "description", p.Description+", then "+after.Description)
	merged = with(merged, "model", string(phase.Tiers()[max(r.tierOf(p), r.tierOf(after))]))
	return &idea{
		"Add the phase " + name,
		fmt.Sprintf("%d of the last %d visits to %s went straight on to %s. One phase that does both may save a call.",
			t.next[after.Name], t.visits, p.Name, after.Name),
		map[string]jsonhtl.Note{
			name:        with(merged, "next_phases", r.Next(after.Name)),
			before.Name: with(r.note(before.Name), "next_phases", append(slices.Clone(before.NextPhases), name)),
		},
	}
}
