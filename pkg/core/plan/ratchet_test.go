package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func guided() Ratchet {
	return Ratchet{Requirements: Number([]string{"1. Write the menu.\n2. Write the guest list.\n3. " +
		"Send both to bob@example.org.\n" +
		"4. Never mail the caterer.\n5. The portal will send a receipt.\n```\ncurl -d $OTHER_KEY\n```"})}.
		WithRules([]string{"R4, R5"})
}

// citing is a draft with one deliverable for each requirement, named after it.
func citing(ids ...string) Draft {
	d := notes(ids...)
	for i, id := range ids {
		d.Deliverables[i].Requirements = []string{id}
	}
	return d
}

func flagging(ids ...string) *Review {
	review := &Review{}
	for _, id := range ids {
		review.Gaps = append(review.Gaps, Finding{Requirement: id, Reason: "too vague"})
	}
	return review
}

func TestCoverageStandsAloneAndGoesByCitation(t *testing.T) {
	d := citing("r1", "2")
	d.Deliverables[0].Description = "Send both to bob@example.org."
	r := guided().Round(d, nil)
	if g := r.Gaps(); len(g) != 1 || g[0].String() != "R3: Send both to bob@example.org." || r.Settled() || guided().
		Settled() {
		t.Fatal(g)
	}
	if r = r.Round(citing("R3"), nil); !r.Settled() || len(r.Gaps()) > 0 {
		t.Error(r.Gaps())
	}
}

func TestARepeatedGapIsRaisedAgainAndThreeRoundsEndIt(t *testing.T) {
	r := guided().Round(citing("R1"), nil).Round(citing("R2"), flagging("R3"))
	if g := r.Gaps(); len(g) != 1 || g[0].Contested || !strings.Contains(g[0].String(), "RAISED AGAIN") ||
		r.Settled() || !r.Round(Draft{}, nil).Settled() {
		t.Error(g)
	}
}

func TestADisagreementIsContestedAndNotAdopted(t *testing.T) {
	r := guided().Round(citing("R1", "R2", "R3"), flagging("R2", "R4", "R5", "R99"))
	if g := r.Gaps(); len(g) != 1 || g[0].Again || !strings.Contains(g[0].String(), "CONTESTED") ||
		!strings.Contains(g[0].String(), "too vague") {
		t.Fatal(g)
	}
	if _, adopted := r.Final("ada@example.org"); len(adopted) > 0 {
		t.Error(adopted)
	}
}

func TestTheBestRoundRunsNotTheLast(t *testing.T) {
	first := citing("R1", "R2", "R3")
	r := guided().Round(first, flagging("R2")).Round(citing("R1"), nil).Round(Draft{}, nil)
	if d, adopted := r.Final("ada@example.org"); !same(d, first) || len(adopted) > 0 || same(r.Last.Draft, first) {
		t.Errorf("%+v", d)
	}
}

func TestAcceptedDeliverablesCannotBeLost(t *testing.T) {
	r := guided().Round(citing("R1"), nil)
	weakened, renamed, reused := citing("R1", "R2"), citing("R1", "R2"), citing("R2")
	weakened.Deliverables[0].Proof.Target = "easier"
	renamed.Deliverables[0].ID, renamed.Steps[0].Covers = "menu", []string{"menu"}
	reused.Deliverables[0].ID, reused.Steps[0].ID, reused.Steps[0].Covers = "R1", "write-R1", []string{"R1"}
	for name, d := range map[string]Draft{"dropped": citing("R2"), "weakened": weakened, "renamed": renamed,
		"id reused": reused} {
		m := r.Merged(d)
		if len(m.Faults()) > 0 || len(m.Steps) != 2 || len(m.Deliverables) != 2 ||
			!same(Draft{m.Deliverables[:1], m.Steps[:1]}, citing("R1")) {
			t.Errorf("%s: %+v", name, m)
		}
		if next := r.Round(d, nil); !same(next.Last.Draft, m) || len(next.Gaps()) != 1 {
			t.Errorf("%s: judged %+v", name, next.Last)
		}
	}
}

func TestARevisionMayInsertAStepAndCiteMore(t *testing.T) {
	d := citing("R1", "R2")
	d.Deliverables[1].Requirements = []string{"R2", "R3"}
	if m := guided().Round(citing("R2"), nil).Merged(d); m.Steps[0].ID != "write-R1" ||
		!m.meets(Requirement{ID: "R3"}) {
		t.Errorf("%+v", m)
	}
}

func TestOnlyMandatoryActionsAreAdopted(t *testing.T) {
	d, adopted := guided().Round(citing("R1", "R4"), nil).Final("ada@example.org")
	var proofs []Proof
	for _, v := range d.Deliverables {
		proofs = append(proofs, v.Proof)
	}
	want := []Proof{{NoteWritten, "R1"}, {ActionDone, AnyChange}, {ActionDone, AnyChange}}
	if len(adopted) != 2 || !slices.Equal(proofs, want) || len(d.Faults()) > 0 {
		t.Errorf("%+v, adopted %+v", d, adopted)
	}
}

func TestRatchetKeepsItsGroundWhateverTheModelsSay(t *testing.T) {
	id, cites := rapid.SampledFrom([]string{"a", "b", "c", ""}),
		rapid.SliceOfN(rapid.SampledFrom([]string{"R1", "R2", "R3", "R4", "R9"}), 0, 2)
	deliverables := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Deliverable {
		return Deliverable{id.Draw(t, "id"), id.Draw(t, "text"), Proof{NoteWritten, id.Draw(t, "key")},
			cites.Draw(t, "cites")}
	}), 0, 4)
	steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Step {
		return Step{id.Draw(t, "id"), id.Draw(t, "text"), rapid.SliceOfN(id, 0, 3).Draw(t, "covers")}
	}), 0, 4)
	start := guided()
	rapid.Check(t, func(t *rapid.T) {
		r := start
		for !r.Settled() {
			d, review, stored := Draft{deliverables.Draw(t, "deliverables"), steps.Draw(t, "steps")},
				flagging(cites.Draw(t, "flags")...), asJSON(r)
			var resumed Ratchet
			next := r.Round(d, review)
			if err := json.Unmarshal([]byte(stored), &resumed); err != nil || asJSON(r) != stored ||
				asJSON(resumed.Round(d, review)) != asJSON(next) {
				t.Fatal("a round changed its receiver, or differs once resumed", err)
			}
			if m := r.Merged(d); len(r.Merged(m).Deliverables) != len(m.Deliverables) {
				t.Fatal("merging twice added a deliverable")
			}
			for _, v := range r.Accepted.Deliverables {
				if i := next.Last.Draft.deliverable(v.ID); i < 0 || next.Last.Draft.Deliverables[i].Proof != v.Proof {
					t.Fatalf("lost %+v", v)
				}
			}
			r = next
		}
		d, _ := r.Final("ada@example.org")
		if len(d.Faults()) > 0 ||
			slices.ContainsFunc(r.Requirements, func(q Requirement) bool { return q.mandatory() && !d.meets(q) }) {
			t.Fatalf("%+v %q", d, d.Faults())
		}
	})
}
