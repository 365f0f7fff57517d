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
		"yes\n\nGet Outlook for iOS<https://example.com/app>\n________\n" +
			"From: Envoy <e@example.org>\nSent: Tuesday\nTo: Ada\n\nSend?",
		"yes\n\nVon: Envoy\nGesendet: Dienstag\nAn: Ada\nBetreff: Frage\n\nSend?",
		"yes\n\n---------- Forwarded message ---------\nSend?",
		"yes\n\nBegin forwarded message:\n\nSend?",
	} {
		equal(t, text, Fresh(text), "yes")
	}
}

func TestAForwardIsKnownByItsShapeInAnyLanguage(t *testing.T) {
	const sam, ada, when = "Sam <sam@example.net>", "ada@example.org", "2027. 1. 4. 9:00"
	for _, introduction := range []string{
		"  ----- Pesan terusan ----- Dari: " + sam + "Kepada: " + ada + "Terkirim: " + when + "\n> Their own quote",
		"Feladó: " + sam + "\nDátum: " + when + "\nCímzett: " + ada + "\nTárgy: Számla",
		"Saatja: Sam\n[mailto:sam@example.net]\nSaadetud: " + when,
		"Від: sam@example.net\nТема: A long subject\nthat was wrapped\nДата: " + when,
		"> Від: " + sam + "\n\nВід: " + sam + "\n\nДата: " + when + "\n\nКому: " + ada,
		"-------- Edastatud --------\nTeema: \tArve\nKuupäev: \t" + when + "\nSaatja: \t" + sam,
		"| Teema: | Arve |\n|---|---|\n| Aeg: | " + when + " |\n| Saatja: | " + sam + " |\n| Saaja: | " + ada + " |",
		"________\nFeladó: Sam\nKüldve: " + when + "\nCímzett: Ada\nTárgy: Számla",
		"----- Doorgestuurd door Ada op 04/01/2027\n09:00 -----",
		"----- Mensaxe de " + sam + " -----",
		"Op 04/01/2027 09:00 heeft " + sam + " geschreven:",
		sam + ", 4.01.2027 09:00 tarihinde\nşunu yazdı:",
		"Sam Example@Sales\n01/04/2027 09:00 AM\nTo: Ada/Sales@Sales\ncc: \nSubject: Bill",
	} {
		const own = "Ask: is bo@example.org right?"
		equal(t, introduction, Fresh(own+"\n\n"+introduction+"\n\nPay at https://example.net/ today.\n"), own)
	}
}

func TestOwnWordsAreNotTakenForQuotes(t *testing.T) {
	for _, own := range []string{
		"Send this to bo@example.org:", "Translate what Bo wrote:", "--- Draft ---\nDear Bo",
		"From: Leeds\nTo: York\nDate: 4 March 2027 09:15\n\nSend the ticket to bo@example.org.",
		"Title: Lunch\nWhen: 4 March 2027 12:00\nWhere: Mill Lane\nGuests: Bo <bo@example.org>",
		"To: Bo <bo@example.org>\nSubject: Lunch\n\nAre you free?",
		"Book a train.\nFrom: Leeds\nTo: York\nDate: Friday",
		"yes\nSent from my work account, so check it first", "one\n---\ntwo",
	} {
		want := []Passage{{own + "\n", false}, {"> quoted\n", true}, {"more", false}}
		equal(t, own, Split(own+"\n> quoted\nmore"), want)
		equal(t, own, Fresh(own), own)
	}
}

func TestOnlyKnownTrailingHistoryIsDropped(t *testing.T) {
	known := []string{"When do we meet?", "On **Friday** at noon,\nin the hall."}
	const said = "On 5 Jan 2027, at 14:00, Envoy wrote:\n"
	for text, want := range map[string]string{
		"Thanks\n\n" + said + "> On Friday at\n> noon,\n>\n> " + said + ">> When do we meet?\n":       "Thanks",
		"Thanks\n\nOn Tue, Jan 5, 2027 at 2:00 PM Envoy <\ne@example.org> wrote:\n> When do we meet?": "Thanks",
		"Thanks\n\n____\nFrom: Envoy <e@example.org>\nSent: Tuesday\nSubject: Re: x\n\nOn Friday\n":   "Thanks",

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
