package cmd

import "testing"

const (
	receiptsRule = `{"content": "File receipts.", "when": {"from": "*@print.example", "subject": "receipt"},
		"then": {"move": "Receipts", "read": true}}`
	brokenRule = `{"content": "A typo.", "when": {"form": "*@print.example"}, "then": {"read": true}}`
)

func TestRulesListShowsWhatARuleDoesToTheEnd(t *testing.T) {
	c := newCLI(t)
	c.WriteFile("notes/envoy/rules/receipts.json", receiptsRule)
	c.Contains(c.ok("rules", "list"), "move it to Receipts and mark it as read\n")
}

func TestRulesTryTellsAMistypedNameFromABrokenRule(t *testing.T) {
	c := newCLI(t)
	c.WriteFile("notes/envoy/rules/bad.json", brokenRule)
	_, errs := c.exits(1, "rules", "try", "reciepts")
	c.Contains(errs, "there is no rule reciepts")
	_, errs = c.exits(78, "rules", "try", "bad")
	c.Contains(errs, `unknown field "form"`)
}

func TestDoctorCountsTheRulesAndItsReportNamesNone(t *testing.T) {
	c := newPatient(t)
	c.WriteFile("notes/envoy/rules/receipts.json", receiptsRule)
	c.Contains(c.ok("doctor"), "1 rule in force")
	c.WriteFile("notes/envoy/rules/oliver.json", brokenRule)
	report, _ := c.exits(1, "doctor", "--report")
	c.Contains(report, "is not applied")
	c.Lacks(report, "oliver")
}
