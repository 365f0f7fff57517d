package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// notes is a draft that writes one note for each key, a step apiece.
func notes(keys ...string) (d Draft) {
	for _, k := range keys {
		d.Deliverables = append(d.Deliverables,
			Deliverable{ID: k, Description: "Note " + k, Proof: Proof{NoteWritten, k}})
		d.Steps = append(d.Steps, Step{"write-" + k, "Write " + k, []string{k}})
	}
	return d
}

func wrote(keys ...string) (done []Action) {
	for _, k := range keys {
		done = append(done, Action{NoteWritten, []string{k}})
	}
	return done
}

func reported(p Plan, step string, status StepStatus, evidence string) Plan {
	p, _ = p.Update([]StepUpdate{{step, status, evidence}})
	return p
}

func asJSON[T any](v T) string {
	b, _ := json.Marshal(v)
	return string(b)
}

func TestFaultsNameWhatToMend(t *testing.T) {
	if f := notes("a", "b").Faults(); len(f) > 0 {
		t.Fatal(f)
	}
	for _, c := range []struct {
		want  string
		spoil func(*Draft)
	}{
		{"no deliverable", func(d *Draft) { *d = Draft{} }},
		{"Deliverable 2 needs", func(d *Draft) { d.Deliverables[1].ID = "a" }},
		{"Step 1 needs", func(d *Draft) { d.Steps[0].ID = "" }},
		{"checkable", func(d *Draft) { d.Deliverables[0].Proof.Kind = "researched" }},
		{"checkable", func(d *Draft) { d.Deliverables[0].Proof.Target = " note: " }},
		{"checkable", func(d *Draft) { d.Deliverables[0].Proof = Proof{MailSent, "the owner"} }},
		{"checkable",
			func(d *Draft) { d.Deliverables[0].Proof = Proof{MailSent, "A <a@example.org>, B <b@example.org>"} }},
		{`No step covers deliverable "b"`, func(d *Draft) { d.Steps = d.Steps[:1] }},
		{`covers "z"`, func(d *Draft) { d.Steps[0].Covers = []string{"a", "z"} }},
	} {
		d := notes("a", "b")
		if c.spoil(&d); !strings.Contains(strings.Join(d.Faults(), "\n"), c.want) {
			t.Errorf("want %q in %q", c.want, d.Faults())
		}
	}
}

func TestGateOpensWithAStepAndShutsOnRevision(t *testing.T) {
	p := Plan{}.Revise(notes("a", "b"))
	if (Plan{}).Open() || !p.Open() || p.Executing() || reported(p, "write-a", StepBlocked, "").
		Executing() || len(p.History) > 0 {
		t.Fatalf("fresh plan: %+v", p)
	}
	if !reported(p, "write-a", StepDoing, "").Executing() || !reported(p, "write-a", StepDone, "").Executing() {
		t.Error("a step that has begun left the gate shut")
	}
	p = reported(reported(p, "write-a", StepDone, "ok"), "write-b", StepBlocked, "ENOENT")
	before, again := asJSON(p), notes("a", "b")
	again.Deliverables[0].Requirements = []string{}
	if got := asJSON(p.Revise(again)); got != before {
		t.Errorf("the same draft changed the plan: %s", got)
	}
	next := p.Revise(notes("a", "b", "c"))
	if next.Executing() || len(next.History) != 1 || len(next.Progress) != 1 ||
		next.Progress["write-a"].Status != StepDone {
		t.Errorf("revised: %+v", next)
	}
	if reported(p, "write-b", StepDone, ""); asJSON(p) != before || asJSON(Plan{}) != "{}" {
		t.Error("the plan was changed in place, or an empty one takes room")
	}
}

func TestUpdateKeepsTheValidAndNamesTheRest(t *testing.T) {
	p, f := Plan{}.Revise(notes("a")).Update([]StepUpdate{{"z", StepDone, ""}, {"write-a", StepDoing, ""},
		{"write-a", "finished", ""}})
	if len(f) != 2 || len(p.Progress) != 1 || p.Progress["write-a"].Status != StepDoing {
		t.Errorf("%+v %q", p, f)
	}
}

func TestCloseRules(t *testing.T) {
	p := Plan{}.Revise(notes("a", "b"))
	of := func(success bool, s ...Result) *Close {
		c := &Close{Success: success}
		for i := range s {
			c.Deliverables = append(c.Deliverables, Claim{ID: string("abz"[i]), Status: s[i]})
		}
		return c
	}
	for name, c := range map[string]struct {
		close *Close
		want  string
	}{
		"none": {nil, "C1"}, "missing id": {of(true, Done), "C1"}, "extra id": {of(true, Done, Skipped, Skipped), "C1"},
		"doubled id": {&Close{true, []Claim{{"a", Done, ""}, {"a", Done, ""}, {"b", Skipped, ""}}}, "C1"},
		"bad status": {of(false, Done, "nearly"), "C2"}, "partial": {of(true, Done, Partial), "C3"},
		"all skipped": {of(true, Skipped, Skipped), "C3"},
		"unproven":    {of(true, Done, Done), "C4"}, "unproven in a failure": {of(false, Failed, Done), "C4"},
		"one skipped": {of(true, Done, Skipped), ""}, "honest failure": {of(false, Done, Failed), ""},
	} {
		var got []string
		for _, f := range p.Check(c.close, wrote("a")) {
			got = append(got, f[:2])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAToolErrorIsNotEvidenceButProseIs(t *testing.T) {
	for evidence, bad := range map[string]bool{
		"dial tcp: ECONNREFUSED": true, "exit status 2": true, "read: i/o timeout": true,
		"Noted that the VPN timed out.": false, "Wrote the error report; exit status 0": false,
		"Bo says: permission denied.": false,
	} {
		p := reported(Plan{}.Revise(notes("a")), "write-a", StepDone, evidence)
		if f := p.CheckEvidence(); len(f) > 0 != bad || !p.Compute(wrote("a")).Success {
			t.Errorf("%q: %q", evidence, f)
		}
	}
}

func TestTargetsCompareWhole(t *testing.T) {
	for _, c := range []struct {
		kind       ProofKind
		want, done string
		proven     bool
	}{
		{MailSent, `"Lee, Bob" <Bob@Example.org> `, "bob@example.org", true},
		{MailSent, "ob@example.org", "bob@example.org", false},
		{FileWritten, "file:./Out/a.md", "out/a.md", true}, {FileWritten, "a.md", "out/a.md", false},
		{NoteWritten, "menu", "note:menu", true},
		{MailDeleted, "", "m2", true}, {CommandPassed, "go  test", "go test", true}, {MailMoved, "", "Archive", false},
	} {
		if got := prove([]Deliverable{{ID: "d", Proof: Proof{c.kind, c.want}}},
			[]Action{{c.kind, []string{c.done}}})["d"]; got != c.proven {
			t.Errorf("%+v", c)
		}
	}
}

func TestOneActionProvesOneDeliverable(t *testing.T) {
	p, both := Plan{}.Revise(notes("a", "b")), Action{NoteWritten, []string{"a", "b"}}
	if p.Compute([]Action{both}).Success || p.Compute([]Action{both, {FileWritten, []string{"b"}}}).Success {
		t.Error("an action proved too much")
	}
	if !p.Compute(append([]Action{both}, wrote("a")...)).Success {
		t.Error("a greedy match hid a full one")
	}
}

func TestComputeCreditsTheDeliverableThatWasWorkedOn(t *testing.T) {
	d := notes("a", "b", "c")
	d.Deliverables[0].Proof = d.Deliverables[1].Proof
	p := reported(reported(Plan{}.Revise(d), "write-a", StepBlocked, "no list"), "write-b", StepDone, "")
	c := p.Compute(wrote("b")).Deliverables
	if c[0] != (Claim{"a", Failed, "no list"}) || c[1].Status != Done || c[2].Status != NotAttempted {
		t.Errorf("%+v", c)
	}
}

func TestNextStepPassesOverTheDoneBlockedAndProven(t *testing.T) {
	d := notes("a", "b", "c")
	d.Steps = append([]Step{{ID: "read"}}, d.Steps...)
	p := Plan{}.Revise(d)
	if s, _ := p.NextStep(nil); s.ID != "read" {
		t.Errorf("first: %+v", s)
	}
	if s, ok := p.NextStep(wrote("a", "b", "c")); ok {
		t.Errorf("all is proven: %+v", s)
	}
	if s, _ := reported(reported(p, "read", StepDone, ""), "write-a", StepBlocked, "").
		NextStep(wrote("b")); s.ID != "write-c" {
		t.Errorf("later: %+v", s)
	}
}

func TestAComputedCloseAlwaysHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, d := rapid.SampledFrom([]string{"x", "y", "z"}), notes("a", "b", "c")
		p := Plan{}.Revise(d)
		for i, s := range d.Steps {
			d.Deliverables[i].Proof.Target = key.Draw(t, "target")
			status := rapid.SampledFrom([]StepStatus{"", StepDoing, StepDone, StepBlocked}).Draw(t, "status")
			p = reported(p, s.ID, status, rapid.SampledFrom([]string{"fine", "EACCES"}).Draw(t, "evidence"))
		}
		var done []Action
		for i := range rapid.IntRange(0, 5).Draw(t, "actions") {
			done = append(done, Action{NoteWritten, rapid.SliceOfN(key, 1, 2).Draw(t, fmt.Sprint(i))})
		}
		c := p.Compute(done)
		slices.Reverse(done)
		if f := p.Check(&c, done); len(f) > 0 || c.Success && len(done) < 3 {
			t.Fatal(c, f)
		}
	})
}
