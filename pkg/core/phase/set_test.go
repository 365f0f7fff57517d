package phase_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"envoy/pkg/core/phase"
)

func load(t *testing.T, dir fstest.MapFS) *phase.Set {
	t.Helper()
	set, problems := phase.Load(dir)
	if problems != nil {
		t.Fatal(problems)
	}
	return set
}

func TestANoteReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = `{
"content": "Work.", "description": "does some work", "model": "full", "timeout": "1h30m",
"next_phases": ["coding"], "force_next": "coding", "gates": [{"gate": "non_empty"}], "writes": {"files": ["*.md"]}
}`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := load(t, folder("envoy/states/résumé.json", clean)).Phases
	for name, dir := range map[string]fstest.MapFS{
		"BOM and CRLF": folder("envoy/states/résumé.json", "\ufeff"+with("\n", "\r\n")),
		"letter case": folder("envoy/States/Résumé.JSON", with("full", "Full", "coding", "CODING", "model",
			"Model", "non_empty", "Non_Empty", "files", "Files", "1h30m", "1H30M")),
		"stray spaces": folder("envoy/states/ résumé .json",
			with(`"full"`, `" full "`, `"coding"`, `"coding "`, `"model"`, `"model "`, "1h30m", "1h 30m")),
		"decomposed accents": folder("envoy/states/re\u0301sume\u0301.json", clean),
		"one for a list": folder("envoy/states/résumé.json",
			with(`["coding"]`, `"coding"`, `[{"gate": "non_empty"}]`, `"non_empty"`, `["*.md"]`, `"*.md"`)),
		"null for absent": folder("envoy/states/résumé.json",
			with(`"model"`, `"inputs": null, "retries": null, "model"`)),
		"beside leftovers": folder("envoy/states/résumé.json", clean, "envoy/states/._résumé.json", "\x00",
			"envoy/states/résumé.json~", "{",
			"envoy/states/..2030_01_07/résumé.json", clean, "envoy/states/README.md", "Hello"),
	} {
		if got := load(t, dir).Phases; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d phases and %+v, want %d and %+v", name, len(got), got["résumé"], len(want), want["résumé"])
		}
	}
}

func TestAFileReplacesAnEmbeddedPhaseWhole(t *testing.T) {
	set := load(t, folder(working, ""))
	if p := set.Phases["working"]; p.Model != "" || p.ForceNext != "" || p.Retries != 2 || p.FeedbackRetries != 1 ||
		p.Writes != nil {
		t.Errorf("working is %+v", p)
	}
	if next, want := set.Next("working"),
		[]string{"coding", "composing", "gathering", "summarising", "triage", "waiting"}; !slices.Equal(next, want) {
		t.Errorf("it leads to %v, want every open phase: %v", next, want)
	}
}

func TestStayingIsOfferedLessWarmlyWithEachIdleIteration(t *testing.T) {
	set := load(t, folder("envoy/states/gathering.json",
		`"next_phases": ["working", "gathering", "triage", "composing", "working"]`))
	for idle, remark := range []string{"", "<- you may remain (1 idle iteration)",
		"<- consider moving on (2 idle iterations)", "<- remaining is now discouraged (3 idle iterations)", ""} {
		at := phase.Position{Phase: "gathering", Idle: idle, Left: []string{"triage"}}
		menu, want := set.Menu(at), "[working composing complete escalate]"
		if remark != "" {
			want = "[working composing complete escalate gathering]"
		}
		if statuses(menu) != want || !strings.HasPrefix(menu[0].Remark, "<- recommended next") ||
			remark != "" && menu[4].Remark != remark || !set.Accepts(at, "gathering") {
			t.Errorf("idle %d: %v", idle, menu)
		}
	}
}

func statuses(menu []phase.Choice) string {
	var names []string
	for _, choice := range menu {
		names = append(names, choice.Status)
	}
	return fmt.Sprint(names)
}

func TestEachFlowHasItsOwnStatuses(t *testing.T) {
	set := load(t, folder(
		"envoy/states/triage.json", `"next_phases": "working"`, "envoy/states/guest.json", "",
		job, `"phases": ["first", "coding"]`, first, "", second, "",
	))
	for _, c := range []struct {
		at                phase.Position
		offered, accepted string
	}{
		{phase.Position{Phase: "triage"}, "[working complete escalate pipeline:explore pipeline:job pipeline:write]",
			"[triage coding second waiting complete escalate]"},
		{phase.Position{Phase: "summarising", Left: []string{"triage"}},
			"[composing working gathering complete escalate]", "[coding second waiting complete escalate]"},
		{phase.Position{Phase: "first", Piped: true}, "[done escalate]", "[first waiting done escalate]"},
		{phase.Position{Phase: "guest"}, "[complete escalate]", "[guest complete escalate]"},
	} {
		all := []string{"triage", "coding", "first", "second", "write-signoff", "guest", "waiting", "done", "complete",
			"escalate", "unknown", ""}
		accepted := fmt.Sprint(slices.DeleteFunc(all, func(status string) bool { return !set.Accepts(c.at, status) }))
		if offered := statuses(set.Menu(c.at)); offered != c.offered || accepted != c.accepted {
			t.Errorf("%s offers %s and accepts %s", c.at.Phase, offered, accepted)
		}
	}
}
