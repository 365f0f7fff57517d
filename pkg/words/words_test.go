package words

import (
	"strings"
	"testing"
)

func TestAllAsksForEveryWordAndPhrase(t *testing.T) {
	for typed, want := range map[string]string{
		`Will Smith`:              `"will" "smith"`,
		`“Final Notice” INV-2041`: `"final notice" "inv 2041"`,
		`bo@example.org OR x*`:    `"bo example org" "or" "x"`,
		`東京、会議`:                   `"東 京" "会 議"`,
		`STRAßE "left open`:       `"strasse" "left open"`,
		"€ \"\" \x00":             ``,
	} {
		if got := All(typed); got != want {
			t.Errorf("All(%q) = %s, want %s", typed, got, want)
		}
	}
}

func TestAPassageIsWhereMostWordsMeet(t *testing.T) {
	filler := strings.Repeat("Please say more. ", 40)
	text := "The boiler. " + filler + "The Boilers on léase\nend in May. " + filler
	got := Passage(text, Terms("the lease of a boiler"), 60)
	if !strings.Contains(got, "The Boilers on léase end in May.") || len(got) > 70 {
		t.Errorf("got %q", got)
	}
	if got := Passage("Short\n text.", nil, 60); got != "Short text." {
		t.Errorf("got %q", got)
	}
}

func TestAPassageCutsNoDateInHalf(t *testing.T) {
	dates := strings.Repeat("04/10/2001 ", 30)
	for size := 60; size < 90; size++ {
		for word := range strings.FieldsSeq(strings.Trim(Passage(dates+"boiler "+dates, Terms("boiler"), size), "…")) {
			if word != "04/10/2001" && word != "boiler" {
				t.Fatalf("a passage of %d characters has %q", size, word)
			}
		}
	}
}
