package message

import (
	"strings"
	"testing"
)

func TestFreshReadsAYesFromAnyMailProgram(t *testing.T) {
	for _, text := range []string{
		"yes\r\n\r\nOn Tue, Jan 5, 2027 at 2:00 PM Envoy <e@example.org> wrote:\r\n> Send?\r\n",
		"yes\n\nOn Tue, Jan 5, 2027 at 2:00 PM Envoy Assistant <\ne@example.org> wrote:\n\n> Send?",
		"Am 05.01.27 um 14:00 schrieb Envoy:\n> Send?\n\nyes\n\n-- \nAda\n\nBeekeeper",
		"yes\nLe 5 janv. 2027 à 14:00, Envoy a écrit\u00a0:\n> Send?",
		"yes\n\n2027年1月5日(火) 14:00 Envoy <e@example.org>:\n> Send?",
		"Envoy <e@example.org> writes:\n\n> Send?\n\nyes",
		"yes\n\nSent from my iPhone\n\n> On 5 Jan 2027, at 14:00, Envoy wrote:\n> Send?",
		"yes\n\nVon meinem iPad gesendet",
		"yes\n\nOn Tuesday, January 5, 2027 at 02:00:00 PM GMT, Envoy wrote:\n\nSend?",
		"yes\n\n-----Original Message-----\nFrom: Envoy\n\nSend?",
		"yes\n\nGet Outlook for iOS<https://example.com/app>\n________\nFrom: Envoy <e@example.org>\nSent: Tuesday\nTo: Ada\n\nSend?",
		"yes\n\nVon: Envoy\nGesendet: Dienstag\nAn: Ada\nBetreff: Frage\n\nSend?",
		"yes\n\n---------- Forwarded message ---------\nSend?",
		"yes\n\nBegin forwarded message:\n\nSend?",
	} {
		equal(t, text, Fresh(text), "yes")
	}
}

func TestOwnWordsAreNotTakenForQuotes(t *testing.T) {
	for _, own := range []string{
		"Send this to bo@example.org:", "Translate what Bo wrote:", "Book a train.\nFrom: Leeds\nTo: York\nDate: Friday",
		"yes\nSent from my work account, so check it first", "one\n---\ntwo",
	} {
		equal(t, own, Split(own+"\n> quoted\nmore"), []Passage{{own + "\n", false}, {"> quoted\n", true}, {"more", false}})
		equal(t, own, Fresh(own), own)
	}
}

func TestOnlyKnownTrailingHistoryIsDropped(t *testing.T) {
	known := []string{"When do we meet?", "On **Friday** at noon,\nin the hall."}
	const said = "On 5 Jan 2027, at 14:00, Envoy wrote:\n"
	for text, want := range map[string]string{
		"Thanks\n\n" + said + "> On Friday at\n> noon, in the hall.\n>\n> " + said + ">> When do we meet?\n":          "Thanks",
		"Thanks\n\nOn Tue, Jan 5, 2027 at 2:00 PM Envoy <\ne@example.org> wrote:\n> When do we meet?":                 "Thanks",
		"Thanks\n\n____\nFrom: Envoy <e@example.org>\nSent: Tuesday\nTo: Ada\nSubject: Re: x\n\nOn Friday at noon,\n": "Thanks",
		"Thanks\n\n> When do we meet?\n-- \nAda":                              "Thanks\n\n-- \nAda",
		"See\n\n" + said + "> Bring cake.\n> " + said + ">> When do we meet?": "See\n\n" + said + "> Bring cake.",
		"> When do we meet?\nSoon.":                                           "",
		"See\n\n> On Monday at noon,\n> in the hall.":                         "",
		"See\n\nFrom: bo@example.org\nTo: Ada\nSubject: The bill":             "",
		"Fix this link\n\n> When do we meet? <https://example.org/?a=b>":      "",
	} {
		if want == "" {
			want = text
		}
		equal(t, text, WithoutKnown(text, known), want)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("\na\nBo wrote:\n> b\n\nc\n-- \nd\n__\nFrom: a@b\nTo: c\nDate: d\n")
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for _, p := range Split(text) {
			joined.WriteString(p.Text)
		}
		equal(t, "joined", strings.TrimSpace(joined.String()), strings.TrimSpace(text))
		equal(t, "nothing known", WithoutKnown(text, nil), text)
		equal(t, "never longer", len(WithoutKnown(text, []string{text})) <= len(text), true)
	})
}
