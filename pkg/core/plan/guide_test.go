package plan

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNumberFindsAGuidesItemsByTheirShape(t *testing.T) {
	for name, c := range map[string]struct {
		texts []string
		want  string
	}{
		"wrapped": {
			[]string{"\ufeffHi,\r\n\r\n1. Send the list\r\nto Bob.\r\n2) Save it:\r\n\r\n   - as CSV\r\n\r\nThanks"},
			"Send the list to Bob.|Save it: - as CSV",
		},
		"headings": {
			[]string{"Follow it.", "# Guide\n\n## Step 1: Prepare\n\nWrite a.md.\n\n## Notes\n\nNice day."},
			"Prepare Write a.md.",
		},
		"other scripts":     {[]string{"１．送信する\n（2）保存\n③確認する"}, "送信する|保存|確認する"},
		"no list":           {[]string{"1.5 kg is\nenough. Order flour."}, "1.5 kg is enough.|Order flour."},
		"bullets":           {[]string{"- [ ] Write a.md\n* **Send** it\n• Polish"}, "Write a.md|Send it|Polish"},
		"the owner's first": {[]string{"1. Write the menu", "1. Ada\n2. Bob"}, "Write the menu"},
		"numbers first":     {[]string{"- Write this too", "1. Send it"}, "Send it"},
		"code":              {[]string{"1. Run\n```sh\n2. post\n```\n2. Save it"}, "Run 2. post|Save it"},
		"no content":        {[]string{" \n"}, ""},
	} {
		var got []string
		for _, r := range Number(c.texts) {
			got = append(got, r.Text)
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheAuthorMarksTheRulesAndTheReviewerCanOverruleThat(t *testing.T) {
	guide := Ratchet{Requirements: Number([]string{"1. Never cc Carl.\n2. Send the list."})}.WithRules([]string{"R1",
		"r2"})
	if gaps := guide.Round(Draft{}, nil).Gaps(); len(gaps) != 0 {
		t.Errorf("rules left the gaps %v", gaps)
	}
	guide = guide.Round(Draft{}, &Review{Gaps: []Finding{{Requirement: "R2", NeedsAction: true}}})
	if gaps := guide.WithRules([]string{"R1", "R2"}).Round(Draft{}, nil).
		Gaps(); len(gaps) != 1 || gaps[0].Requirement != "R2" {
		t.Errorf("the gaps are %v, want R2", gaps)
	}
}

func TestALongGuideIsCutAndSaysSo(t *testing.T) {
	got := Number([]string{strings.Repeat("1. Send it.\n", 70)})
	if last := got[len(got)-1]; len(got) != 61 || !strings.Contains(last.Text, "10 more") || !last.mandatory() {
		t.Errorf("%d, ending in %+v", len(got), last)
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("1. Send a.md to bob@example.org\n```\nx", "- Never do that.\n## Step 2\n第一步：保存")
	f.Add("Do: 1) write note:a 2) move it to X", "\xff\n#\n1.")
	f.Fuzz(func(t *testing.T, request, read string) {
		found := Number([]string{request, read})
		for i, r := range found {
			if r.ID != fmt.Sprint("R", i+1) || i > maxRequirements || r.Text == "" || !utf8.ValidString(r.Text) ||
				utf8.RuneCountInString(r.Text) > maxRequirementRunes {
				t.Fatalf("%+v", r)
			}
		}
		if d, _ := (Ratchet{Requirements: found}).Final("ada@example.org"); len(d.Faults()) > 0 {
			t.Fatal(d.Faults())
		}
	})
}
