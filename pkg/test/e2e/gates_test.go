package e2e

import (
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestFailedGateGoesBackWithItsEvidence(t *testing.T) {
	t.Parallel()
	good := handInFile("out.json", "[1]")
	claim := func(citations string) string {
		return handIn("", `"claims": [{"claim": "It rains.", "status": "refuted", "citations": [`+citations+`]}],`)
	}
	for name, c := range map[string]struct{ fields, bad, evidence, good string }{
		"no artifact": {`"gates": ["artifacts_exist"]`, handIn("", ""), "the envelope claims none", good},
		"missing artifact": {`"gates": ["artifacts_exist"]`, handIn("", `"artifacts": ["gone.txt"],`),
			"gone.txt: it does not exist", good},
		"outside artifact": {`"gates": ["artifacts_exist"]`, handIn("", `"artifacts": ["../../signing.key"],`),
			"signing.key: ", good},
		"non_empty": {`"gates": ["non_empty"]`, handInFile("out.json", ` \n`), "out.json: it is empty", good},
		"json_parses": {`"gates": ["json_parses"]`, handInFile("out.json", "[1,"), "out.json: unexpected end",
			good},
		"configured paths": {`"gates": [{"gate": "non_empty", "config": {"paths": ["out.json"]}}]`,
			handInFile("other.txt", "x"), "out.json: it does not exist", good},
		"command_passes": {`"gates": [{"gate": "command_passes", "config": {"argv": ["cat", "out.json"]}}]`,
			handIn("", ""), "exit 1", good},
		"verdict_consistent": {`"envelope": "review", "gates": ["verdict_consistent"]`,
			handIn("", `"approved": true, "findings": [{"text": "Bad.", "blocking": true}],`),
			"in spite of a blocking finding", handIn("", `"approved": true,`)},
		"claims_cited": {`"envelope": "claims", "gates": ["claims_cited"]`, claim(""), "must cite something",
			claim(`"m1"`)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if name == "command_passes" {
				s.needSandbox()
			}
			s.Phase("gated", c.fields)
			s.Pipeline("check", "gated")
			s.Ask("[check] Go", "")
			s.play(c.bad, c.good)
			s.Contains(s.prompt(1), c.evidence)
			s.Contains(s.sent("", 1)[0].Text, "| gated | success |")
		})
	}
}

func TestMailOfAPhaseThatNeverPassesItsGateIsNotSent(t *testing.T) {
	s := newScene(t)
	s.Phase("gated", `"gates": ["artifacts_exist"]`, `"retries": 1`)
	s.Pipeline("check", "gated")
	s.Ask("[check] Go", "")
	boast := handIn(`"send_emails": [{"body": "All is well."}],`, `"artifacts": ["report.md"],`)
	s.play(boast, boast)
	s.Contains(s.sent("", 1)[0].Text, "This needs you", "report.md: it does not exist")
	s.Lacks(s.latest().Text, "All is well.")
}

func TestClaimMayCiteWhatCodeShowedUnasked(t *testing.T) {
	s := newScene(t)
	s.Phase("collect")
	s.Phase("weigh", `"envelope": "claims"`, `"gates": ["claims_cited"]`)
	s.Pipeline("study", "collect", "weigh")
	s.Ask("Weather", "Does it rain?")
	s.play(`{"send_emails": [{"body": "It does."}], "status": "complete"}`)
	s.Reply(s.latest(), world.Mail{Subject: "[study] Weather", Body: "Prove it."})
	s.play(handInFile("gauge.csv", "12mm"),
		handIn("", `"claims": [{"claim": "It rains.", "status": "supported", "citations": ["m2", "file:gauge.csv"]}],`))
	s.Contains(s.latest().Text, "| weigh | success |")
}
