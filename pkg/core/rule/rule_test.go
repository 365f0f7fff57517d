package rule

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"envoy/pkg/core/phase"
	"envoy/pkg/mail/message"
)

func load(note string) ([]Rule, []phase.Problem) {
	return Load(fstest.MapFS{Dir + "one.json": {Data: []byte(note)}, Dir + ".one.json": {}, Dir + "README": {}})
}

func TestConditionsMatchAsAPersonMeansThem(t *testing.T) {
	const header = "From: Shop <Bills/EU@Print.example>\nTo: ada@example.org\nCc: team@example.org\n" +
		"Subject: Your RECEIPTS: No. 12, Straße 5 請求書です\nList-Id: <news.print.example>\n\n"
	h := message.ParseHeader([]byte(header))
	for when, want := range map[string]bool{
		`"from": " *@PRINT.example"`:        true,
		`"from": "*@int.example"`:           false,
		`"from": "*"`:                       true,
		`"to": "team@*"`:                    true,
		`"to": "bo@example.org"`:            false,
		`"subject": "receipt your"`:         true,
		`"subject": "ceipt"`:                false,
		`"subject": "\"no. 12\" strasse"`:   true,
		`"subject": "\"12 no\""`:            false,
		`"subject": "請求"`:                   true,
		`"subject": "求請"`:                   false,
		`"list": true`:                      true,
		`"list": false`:                     false,
		`"text": "toner receipt"`:           true,
		`"text": "toners"`:                  true,
		`"text": "news"`:                    false,
		`"text": "toner paper"`:             false,
		`"list": true, "subject": "parcel"`: false,
	} {
		rules, problems := load(`{"when": {` + when + `}, "then": {"flag": true}}`)
		got := len(ByText(ByHeader(rules, h), h.Subject, "New black to\u00adner, 2.")) == 1
		if got != want || problems != nil {
			t.Errorf("%s: matches is %v, with the problems %v", when, got, problems)
		}
	}
}

func TestRuleThatIsNotUnderstoodIsAProblemAndNoRule(t *testing.T) {
	for note, want := range map[string]string{
		`{"when": {"form": "a@b.example", "list": true}, "then": {"read": true}}`: `unknown field "form"`,
		`{"when": {"list": true}, "then": `:                                       "mend the JSON",
		`{"wehn": {"list": true}, "then": {"read": true}}`:                        "wehn: a rule has no such field",
		`{"when": {"list": true}, "then": {"read": true}, "enabled": false}`:      "enabled: a rule has no such field",
		`{"when": {"subject": " "}, "then": {"read": true}}`:                      "no condition",
		`{"when": {"subject": "?!"}, "then": {"read": true}}`:                     "no word",
		`{"when": {"from": "Oliver"}, "then": {"read": true}}`:                    "*@example.org",
		`{"when": {"from": "@b.example"}, "then": {"read": true}}`:                "*@example.org",
		`{"when": {"from": "[a@b.example"}, "then": {"read": true}}`:              "*@example.org",
		`{"when": {"list": true}, "then": {"read": "yes"}}`:                       "then: ",
		`{"when": {"list": true}, "then": {"read": false}}`:                       "no action",
		`{"when": {"list": true}, "then": {"move": "envoy/waiting"}}`:             "no rule moves",
		`{"when": {"list": true}, "then": {"read": true}, "version": 2}`:          "newer Envoy",
	} {
		rules, problems := load(note)
		if rules != nil || len(problems) != 1 || !strings.Contains(problems[0].Error(), want) {
			t.Errorf("%s gave %v and %v, want a problem with %q", note, rules, problems, want)
		}
	}
}

func TestRuleIsReadBackFromItsNote(t *testing.T) {
	want := Rule{
		Name: "one", When: When{From: "*@b.example", List: new(false), About: "a bill"},
		Then: Then{Move: "Bills", Tell: true},
	}
	got, problems := load(string(want.Note().Marshal()))
	if !reflect.DeepEqual(got, []Rule{want}) {
		t.Errorf("got %+v and %v", got, problems)
	}
}
