package plan

import (
	"cmp"
	"slices"
	"strings"
)

const maxRounds = 3

// Gap is a requirement that a round left open.
type Gap struct {
	Requirement string `json:"requirement"`
	Text        string `json:"text"`
	Again       bool   `json:"again,omitempty"`     // an earlier round raised it too
	Contested   bool   `json:"contested,omitempty"` // it is cited, but the reviewer reads it as unmet
}

// String words the gap for the plan's author.
func (g Gap) String() string {
	s := g.Requirement + ": " + g.Text
	if g.Contested {
		s += " [CONTESTED: name the deliverable that meets it, or add one]"
	}
	if g.Again {
		s += " [RAISED AGAIN: the last revision left it open]"
	}
	return s
}

// Finding is a requirement that the reviewer reads as unmet.
type Finding struct {
	Requirement string `json:"requirement"`
	Reason      string `json:"reason"`
	// NeedsAction says that the requirement asks for something to be done.
	NeedsAction bool `json:"needs_action"`
}

// Review is the second model's answer.
type Review struct {
	Gaps []Finding `json:"gaps"`
}

// Attempt is the draft of one round and what it left open.
type Attempt struct {
	Draft Draft `json:"draft,omitzero"`
	Gaps  []Gap `json:"gaps,omitempty"`
}

// Ratchet records the rounds in which a plan is checked against a guide. It keeps what a round
// accepted, so that a later draft cannot lose it.
type Ratchet struct {
	Requirements []Requirement `json:"requirements,omitempty"`
	Rounds       int           `json:"rounds,omitempty"`
	Accepted     Draft         `json:"accepted,omitzero"`
	Best         Attempt       `json:"best,omitzero"`
	Last         Attempt       `json:"last,omitzero"`
	Raised       []string      `json:"raised,omitempty"`
	// Actions holds what the author marked as a rule and the reviewer read as unmet.
	Actions []string `json:"actions,omitempty"`
}

// Gaps returns what the latest round left open.
func (r Ratchet) Gaps() []Gap { return r.Last.Gaps }

// Demanding reports whether the guide gave the plan anything to be held to.
func (r Ratchet) Demanding() bool { return slices.ContainsFunc(r.Requirements, Requirement.mandatory) }

// Settled reports whether the review is over: a round left no gap, or three have run.
func (r Ratchet) Settled() bool { return r.Rounds >= maxRounds || r.Rounds > 0 && len(r.Gaps()) == 0 }

// WithRules marks the cited requirements as rules, and no others. What the
// reviewer has read as an unmet action stays one.
func (r Ratchet) WithRules(citations []string) Ratchet {
	r.Requirements = slices.Clone(r.Requirements)
	for i, q := range r.Requirements {
		r.Requirements[i].Rule = names(strings.Join(citations, " "), q) && !slices.Contains(r.Actions, q.ID)
	}
	return r
}

// Round judges Merged(d); review is nil when there is no reviewer. Deliverables
// that have a fault, or cite only rules, are left out.
func (r Ratchet) Round(d Draft, review *Review) Ratchet {
	r.Requirements = slices.Clone(r.Requirements)
	for i, q := range r.Requirements {
		unmet := func(f Finding) bool { return names(f.Requirement, q) && f.NeedsAction }
		if q.Rule && review != nil && slices.ContainsFunc(review.Gaps, unmet) {
			r.Requirements[i].Rule, r.Actions = false, append(slices.Clip(r.Actions), q.ID)
		}
	}
	d = r.Merged(d)
	d = d.only(func(v Deliverable) bool {
		cited := filter(r.Requirements, v.cites)
		onlyRules := len(cited) > 0 && !slices.ContainsFunc(cited, func(q Requirement) bool { return !q.Rule })
		return v.Proof.checkable() && len(d.covering(v.ID)) > 0 && !onlyRules
	})
	r.Last = Attempt{Draft: d}
	var contested []Requirement
	for _, q := range filter(r.Requirements, Requirement.mandatory) {
		g, covered := Gap{Requirement: q.ID, Text: q.Text, Again: slices.Contains(r.Raised, q.ID)}, d.meets(q)
		for _, f := range cmp.Or(review, &Review{}).Gaps {
			if names(f.Requirement, q) {
				g.Text, g.Contested = q.Text+" (reviewer: "+f.Reason+")", covered
			}
		}
		if g.Contested {
			contested = append(contested, q)
		}
		if g.Contested || !covered {
			r.Last.Gaps, r.Raised = append(r.Last.Gaps, g), append(slices.Clip(r.Raised), q.ID)
		}
	}
	r.Accepted = d.only(func(v Deliverable) bool {
		return r.Accepted.deliverable(v.ID) >= 0 ||
			slices.ContainsFunc(r.Requirements, v.cites) && !slices.ContainsFunc(contested, v.cites)
	})
	r.Accepted.Steps = filter(r.Accepted.Steps, func(s Step) bool { return len(s.Covers) > 0 })
	r.Rounds++
	if r.Rounds == 1 || slices.Compare(r.Last.score(), r.Best.score()) <= 0 {
		r.Best = r.Last
	}
	return r
}

// score is lower for a better round; an omission outweighs any dispute.
func (a Attempt) score() []int {
	return []int{len(filter(a.Gaps, func(g Gap) bool { return !g.Contested })), len(a.Gaps)}
}

// Merged returns d with the accepted deliverables and their steps restored.
// Their author may cite more requirements for them, and change nothing else.
func (r Ratchet) Merged(d Draft) Draft {
	m := Draft{Deliverables: slices.Clone(r.Accepted.Deliverables)}
	unmatched, renamed := slices.Clone(m.Deliverables), map[string][]string{}
	for _, v := range d.Deliverables {
		id := unused(v.ID, m.deliverable)
		if i := slices.IndexFunc(unmatched, v.resembles); i >= 0 {
			id = unmatched[i].ID
			unmatched = slices.Delete(unmatched, i, i+1)
			kept := &m.Deliverables[m.deliverable(id)]
			kept.Requirements = union(kept.Requirements, v.Requirements)
		} else {
			m.Deliverables = append(m.Deliverables, Deliverable{id, v.Description, v.Proof, v.Requirements})
		}
		renamed[v.ID] = append(renamed[v.ID], id)
	}
	m.Steps = slices.Clone(r.Accepted.Steps)
	next := 0 // a new step goes after the step that d puts before it, or after all that d forgot
	for _, s := range d.Steps {
		var covers []string
		for _, id := range s.Covers {
			covers = union(covers, renamed[id])
		}
		isRestored := func(k Step) bool {
			sameName := k.ID == s.ID || k.Description == s.Description
			return sameName && r.Accepted.step(k.ID) >= 0 && overlap(k.Covers, covers)
		}
		if i := slices.IndexFunc(m.Steps, isRestored); i >= 0 {
			m.Steps[i].Covers, next = union(m.Steps[i].Covers, covers), max(next, i+1)
			continue
		}
		isNext := func(k Step) bool { return k.Description == m.Steps[next].Description }
		for next < len(m.Steps) && !slices.ContainsFunc(d.Steps, isNext) {
			next++
		}
		m.Steps, next = slices.Insert(m.Steps, next, Step{unused(s.ID, m.step), s.Description, covers}), next+1
	}
	return m
}

// Final returns the best round, with a deliverable and a step for each
// mandatory action that it leaves uncovered. The result has no Faults.
func (r Ratchet) Final(requester string) (d Draft, adopted []Requirement) {
	d = r.Best.Draft
	adopted = filter(r.Requirements, func(q Requirement) bool { return q.mandatory() && !d.meets(q) })
	add := func(id, text string, proof Proof, cites ...string) {
		id = unused(id, d.deliverable)
		d.Deliverables = append(slices.Clip(d.Deliverables), Deliverable{id, text, proof, cites})
		d.Steps = append(slices.Clip(d.Steps), Step{unused(id, d.step), text, []string{id}})
	}
	for _, q := range adopted {
		add(q.ID, q.Text, Proof{ActionDone, AnyChange}, q.ID)
	}
	if len(d.Deliverables) == 0 {
		add("answer", "Answer the request.", Proof{MailSent, requester})
	}
	return d, adopted
}

// only returns d with the deliverables that pass, less the steps that served only the others.
func (d Draft) only(pass func(Deliverable) bool) Draft {
	kept := Draft{Deliverables: filter(d.Deliverables, pass)}
	for _, s := range d.Steps {
		covers := filter(s.Covers, func(id string) bool { return kept.deliverable(id) >= 0 })
		if len(covers) > 0 || len(s.Covers) == 0 {
			kept.Steps = append(kept.Steps, Step{s.ID, s.Description, covers})
		}
	}
	return kept
}

func (d Draft) meets(q Requirement) bool {
	return slices.ContainsFunc(d.Deliverables, func(v Deliverable) bool { return v.cites(q) })
}

func (v Deliverable) cites(q Requirement) bool { return names(strings.Join(v.Requirements, " "), q) }

// resembles tells a deliverable that was renamed or edited from a new one that reuses an id.
func (v Deliverable) resembles(old Deliverable) bool {
	named, proved := v.ID == old.ID || v.Description == old.Description, v.Proof.plain() == old.Proof.plain()
	return overlap(v.Requirements, old.Requirements) && (named || proved) || proved && v.Description == old.Description
}

// names reports whether a citation such as "R2", "r2" or "1, 2" names q.
func names(citation string, q Requirement) bool {
	numbers := strings.FieldsFunc(citation, func(r rune) bool { return r < '0' || r > '9' })
	return slices.Contains(numbers, strings.TrimPrefix(q.ID, "R"))
}

// unused returns an id like the given one that index does not find.
func unused(id string, index func(string) int) string {
	for id == "" || index(id) >= 0 {
		id += "x"
	}
	return id
}

func overlap(a, b []string) bool { return len(union(a, b)) < len(a)+len(b) }

func union(a, b []string) []string {
	return append(slices.Clip(a), filter(b, func(s string) bool { return !slices.Contains(a, s) })...)
}
