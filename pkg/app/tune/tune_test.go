package tune_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/app/tune"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

// trace is n tasks that took one path. A "!" marks the phase that failed.
func trace(n int, path string) (visits []ledger.Visit) {
	for i := range n {
		for name := range strings.FieldsSeq(path) {
			v := ledger.Visit{Task: task.ID(fmt.Sprint(path, i)), Ending: task.Completed,
				Phase: strings.TrimSuffix(name, "!"), Status: task.Success}
			if v.Phase != name {
				v.Status = task.Fail
			}
			if strings.HasSuffix(path, "!") {
				v.Ending = task.Escalated
			}
			visits = append(visits, v)
		}
	}
	return visits
}

func propose(w *world.World, visits []ledger.Visit) (proposals []tune.Proposal, titles []string) {
	cfg := w.Config()
	proposals, err := tune.Propose(cfg, cfg.Notes(), visits)
	w.Must(err)
	for _, p := range proposals {
		titles = append(titles, p.Title)
	}
	return proposals, titles
}

func apply(w *world.World, visits []ledger.Visit) {
	proposals, _ := propose(w, visits)
	for _, p := range proposals {
		for _, change := range slices.Repeat(p.Changes, 2) {
			w.Must(tune.Apply(w.Config().Notes(), change))
		}
	}
}

func phases(w *world.World) *phase.Set {
	set, err := w.Config().Phases()
	w.Must(err)
	return set
}

func undo(w *world.World) []string {
	keys, err := tune.Undo(phases(w), w.Config().Notes())
	w.Must(err)
	return keys
}

func TestProposalsFollowTheEvidenceLintCleanAndCanBeUndone(t *testing.T) {
	for name, c := range map[string]struct {
		visits []ledger.Visit
		want   []string
	}{
		"too few":        {trace(tune.Enough-1, "summarising!"), nil},
		"all is well":    {trace(100, "triage"), nil},
		"often fails":    {trace(20, "summarising!"), []string{"Run the phase summarising on the tier mini"}},
		"no higher tier": {trace(20, "coding!"), nil},
		"never fails":    {trace(60, "working composing"), []string{"Run the phase working on the tier mini"}},
		"another order": {trace(20, "triage composing"),
			[]string{"Recommend composing first after the phase triage"}},
		"two in a row": {trace(20, "triage gathering composing"),
			[]string{"Recommend composing first after the phase gathering", "Add the phase gathering-and-composing"}},
		"a pipeline's own": {trace(20, "triage explore-claims explore-answer"), nil},
		"a removed phase":  {trace(20, "triage gone"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(t)
			if _, titles := propose(w, c.visits); !slices.Equal(titles, c.want) {
				t.Fatalf("proposed %q, want %q", titles, c.want)
			}
			apply(w, c.visits)
			if _, problems := phase.Lint(os.DirFS(w.Path("notes")), nil, nil); problems != nil {
				t.Errorf("the lint finds %v", problems)
			}
			if _, again := propose(w, c.visits); len(c.want) > 0 && slices.Contains(again, c.want[0]) {
				t.Errorf("%q is proposed again", c.want[0])
			}
			if keys := undo(w); (keys == nil) != (c.want == nil) {
				t.Errorf("undone: %q", keys)
			}
			if left, _ := filepath.Glob(w.Path("notes/envoy/states/*")); left != nil {
				t.Errorf("undoing left %q", left)
			}
		})
	}
}

func TestFailuresOnTheOldTierDoNotRaiseTheNewOne(t *testing.T) {
	w, failing := world.New(t), trace(20, "summarising!")
	apply(w, failing)
	if _, titles := propose(w, failing); titles != nil {
		t.Errorf("the same visits also gave %q", titles)
	}
	w.Phase("summarising", `"model": "mini"`, `"review": {"number": 1, "at": "2020-01-01T00:00:00Z"}`)
	if _, titles := propose(w, failing); len(titles) != 1 {
		t.Errorf("long after the review, the proposals are %q", titles)
	}
}

func TestReviewsOfAnOwnNoteAreUndoneOneByOne(t *testing.T) {
	w := world.New(t)
	w.Phase("summarising", `"Model": "nano"`, `"next_phases": ["composing", "complete"]`)
	apply(w, trace(20, "summarising!"))
	apply(w, trace(20, "summarising"))
	for _, want := range []string{"mini complete", "mini composing", "nano composing", "nano composing"} {
		p := phases(w).Phases["summarising"]
		if got := fmt.Sprint(p.Model, " ", p.NextPhases[0]); got != want || p.Instructions != "Do the work." {
			t.Fatalf("the phase has %q and %q, want %q and its own instructions", got, p.Instructions, want)
		}
		undo(w)
	}
}

func TestProposalDoesNotOverwriteALaterEdit(t *testing.T) {
	w := world.New(t)
	proposals, _ := propose(w, trace(20, "summarising!"))
	w.Contains(proposals[0].Diff, `- model: "nano"`, `+ model: "mini"`)
	w.Phase("summarising", `"model": "full"`)
	if err := tune.Apply(w.Config().Notes(), proposals[0].Changes[0]); err == nil ||
		phases(w).Phases["summarising"].Model != "full" {
		t.Errorf("applying over an edit gave %v", err)
	}
}
