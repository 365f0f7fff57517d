package consent_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/consent"
	"envoy/pkg/mail/message"
)

const (
	subject = "Go ahead? The meeting on Friday [k3vq7x2m]"
	yesLink = "mailto:envoy%2Bk3@example.org?subject=k3vq7x2m&body=yes"
	noLink  = "mailto:envoy%2Bk3@example.org?subject=k3vq7x2m&body=no"
	body    = "**Send this mail?**\n\nFrom: Envoy <envoy@example.org>\nTo: sam@example.net\nSubject: Meeting\n\n" +
		"```\nWe meet at noon. The agenda is at https://example.net/agenda?day=5 and the room costs $1,500 " +
		"for the day.\n会議は正午に始まります。\n```\n\n**Send this mail?**\n\nTo: bob@example.net\n\n" +
		"```\nBring the keys.\nNobody else has any.\n```\n\n- Move 3 mails to Entwürfe\n- Read [the plan]" +
		"(https://example.com/plan)\n\nReply **yes** or **no**, or say what to change.\n\n" +
		"[Yes](" + yesLink + ") · [No](" + noLink + ")\n\nNo reply by Mon 11 Jan counts as a no."
	attribution = "On Mon, Jan 4, 2027 at 10:00 AM Envoy <envoy@example.org> wrote:\n"
	header      = "________________________________\nFrom: Envoy <envoy@example.org>\n" +
		"Sent: Monday, January 4, 2027 10:00 AM\nTo: Ada Lovelace <ada@example.org>\nSubject: " + subject + "\n\n"
	footer = "Ada Lovelace\nAnalytical Engines Ltd\nIf you are not the addressee, delete this mail."
)

func read(text string) consent.Reading {
	return consent.Read(consent.Reply{
		Text: text, Question: subject + "\n" + body,
		Names: []string{"Ada Lovelace", "ada@example.org", "Envoy", "envoy@example.org"},
		Earlier: []string{
			consent.Ending("Hi Envoy,\nTell Sam and Bob.\n\n" + footer + "\n\n" + attribution + "> Anything else?"),
			consent.Ending("Tell them.\n\nbut not to Bob"), consent.Ending("Hello,\nMake it Tuesday"),
			"Yes\n\nand ask Carol",
		},
	})
}

func marked(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") + "\n" }

func wrapped(text string, width int) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		current := ""
		for word := range strings.FieldsSeq(line) {
			if current != "" && len(current)+len(word) > width {
				lines, current = append(lines, current), ""
			}
			current = strings.TrimSpace(current + " " + word)
		}
		lines = append(lines, current)
	}
	return strings.Join(lines, "\n")
}

// renderings are the question's body as mail programs turn it into text.
func renderings(t testing.TB) []string {
	t.Helper()
	raw, err := message.Compose(message.Outgoing{
		From: message.Address{Addr: "envoy@example.org"}, To: []string{"ada@example.org"}, ID: "1@x",
		ReplyTo: "envoy+k3@example.org", Markdown: body,
	})
	if err != nil {
		t.Fatal(err)
	}
	htmlOnly, err := message.Parse([]byte(strings.Replace(string(raw), "text/plain", "image/png", 1)))
	if err != nil || !strings.Contains(htmlOnly.Text, "Bring the keys") {
		t.Fatalf("the HTML part reads as %v, %v", htmlOnly, err)
	}
	bare := strings.NewReplacer("**", "", "```\n", "", "- ", "  * ", "[", "", "](", "<", "yes)", "yes>", "no)", "no>",
		"plan)", "plan>").Replace(body)
	return []string{
		body, htmlOnly.Text, bare,
		strings.NewReplacer("<"+yesLink+">", "", "<"+noLink+">", "", "<https://example.com/plan>", "").Replace(bare),
		strings.NewReplacer("bob@example.net", "bob@example.net<mailto:bob@example.net>",
			"%2B", "+", "正午", "正\n午",
			"https://example.net/agenda?day=5", "https://eur01.safelinks.protection.outlook.com/"+
				"?url=https%3A%2F%2Fexample.net%2Fagenda%3Fday%3D5&data=05").Replace(bare),
	}
}

func TestOnlyAPlainAnswerIsOne(t *testing.T) {
	for want, replies := range map[consent.Answer][]string{
		consent.Yes: {
			"yes", "YES!!", " Yes.\r\n", "yes\u00a0please", "*Yes*", "Ok, thanks!", "Yep, go ahead", "Send it.",
			"\ufeffOK", "Ja, gerne!", "Oui, s’il vous plaît", "D’accord, merci", "¡Sí, por favor!", "Si\u0301",
			"Да, пожалуйста", "はい、お願いします。", "好的，谢谢！", "네", "👍🏽", "Yes👍", "✅\ufe0f",
			"Hi Envoy, yes. Thanks, Ada", "Hi Envoy,\n\nYes\n\nBest regards,\nAda", "yes\n-- \nAL\nada@example.org",
			"yes\n\nSent from my iPhone", "Ja\n\nVon meinem iPad gesendet", "好\n\n发自我的iPhone",
			"yes\n\nGet Outlook for iOS<https://aka.ms/o0ukef>", "Oui\n\nEnvoyé à partir de Outlook pour iOS",
			"yes\n\n" + footer, "yes\n\n-- \n" + wrapped(footer, 30) + "\n\nSent from my Galaxy",
		},
		consent.No:     {"no", "NO!", "No thanks", "No! Stop", "Nein, danke", "不要", "👎", "No\n" + footer},
		consent.Always: {"always", "Yes, always.", "yes\nalways\n\nAda"},
		consent.Correction: {
			"", "...", "Thanks", "Yes?", "ok？", "¿Sí", "yes\n\n??", "Yes if Bob agrees", "Not ok", "Yes no",
			"yes\n\nno",
			"No, go ahead", "yes 👎", "Yes 2", "Undo it", "Yesterday", "不可以", "好吗", "🤔",
			"not always", "no, always",
			"yes\n\nBob", "yes\n> no", "> yes", "yes\n\nbut not to Bob", "yes\nMake it Tuesday",
			"yes\n\nBring the keys.",
			"yes\n\nSent from my iPhone so wait", "yes\n---\nand Carol", "yes\n-- \nAda\nPS: at one",
			"yes\n\n" + footer + "\nPS: at one", "yes\n\nat one\n" + footer, "yes\n\nand ask Carol",
		},
	} {
		for _, own := range replies {
			for _, text := range []string{
				own, own + "\n\n" + attribution + marked(body), attribution + marked(body) + "\n" + own,
				own + "\n\n" + header + body,
			} {
				if got := read(text); got.Answer != want {
					t.Errorf("%q in a reply of %d bytes is %+v, want answer %d", own, len(text), got, want)
				}
			}
		}
	}
}

func TestWhatIntroducesTheQuoteDoesNotCount(t *testing.T) {
	for _, intro := range []string{
		"", attribution, header, "On Monday, Envoy wrote:\n", "On 04/01/2027 10:00, Envoy wrote:\n",
		"On Mon, Jan 4, 2027 at 10:00 AM Envoy <\nenvoy+k3@example.org> wrote:\n",
		"On Monday, January 4, 2027 at 10:00:00 AM Greenwich Mean Time, Envoy\n<envoy@example.org> wrote:\n",
		"> On 4 Jan 2027, at 10:00, Envoy <envoy@example.org> wrote:\n>\n", "Envoy <envoy@example.org> writes:\n",
		"Am 04.01.27 um 10:00 schrieb Envoy:\n", "Le 4 janv. 2027 à 10:00, Envoy a écrit\u00a0:\n",
		"Envoy <envoy@example.org> schrieb am Mo., 4. Jan. 2027, 10:00:\n",
		"Em seg., 4 de jan. de 2027 às 10:00, Envoy <envoy@example.org>\nescreveu:\n",
		"2027年1月4日(月) 10:00 Envoy <envoy@example.org>:\n", "2027년 1월 4일 (월) 오전 10:00, Envoy님이 작성:\n",
		"Vào Th 2, 4 thg 1, 2027 vào lúc 10:00 Envoy <envoy@example.org> đã viết:\n",
		"---- On Mon, 04 Jan 2027 10:00:00 +0000 Envoy <envoy@example.org> wrote ---\n",
		"-----Ursprüngliche Nachricht-----\nVon: Envoy [mailto:envoy@example.org]\nGesendet: Montag, 4. Januar 2027 " +
			"10:00\nAn: ada@example.org\nBetreff: [EXTERN] Go ahead? The meeting on\nFriday [k3vq7x2m]\n\n",
		"---\n\n**Kimden:** Envoy\n**Tarih:** 4 Ocak 2027 Pazartesi 10:00\n" +
			"**Kime:** Ada\n**Konu:** " + subject + "\n\n",
	} {
		for _, quote := range []string{body, marked(body)} {
			if got := read("yes\n\n" + intro + quote); got.Answer != consent.Yes {
				t.Errorf("a yes above %q is %+v", intro, got)
			}
		}
	}
}

func TestATrimmedOrBadlyWrappedQuoteIsNoChange(t *testing.T) {
	for _, quote := range []string{
		"> Bring the keys.\n", marked(body[:strings.Index(body, "Nobody")]),
		marked(body[strings.Index(body, "Bring"):]),
		"> Reply yes or no, or say what to change.\n", strings.Replace(marked(body), " room costs", "\nroom costs", 1),
		strings.Replace(marked(body), "agenda?day", "agenda?da\n> y", 1),
	} {
		for own, want := range map[string]consent.Answer{"Yes": consent.Yes, "No": consent.No} {
			if got := read(attribution + quote + own); got.Answer != want {
				t.Errorf("%s below %q is %+v", own, quote, got)
			}
		}
	}
}

func TestNoAddedWordGoesUnheeded(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(body, old, replacement, 1) }
	for text, want := range map[string]string{
		strings.Replace(marked(body), "keys.\n", "keys.\nNOT THIS ONE\n", 1):    "> Bring the keys.\nNOT THIS ONE",
		header + edit("keys.", "keys. [Ada: the blue ones]"):                    "the blue ones",
		header + edit("$1,500", "$1.500"):                                       "$1.500",
		header + edit("$1,500", "€1,500"):                                       "€1,500",
		header + edit("正午", "三時"):                                               "三時",
		header + edit("day=5", "day=6"):                                         "day=6",
		header + edit("keys.", "keys. <https://example.com/map>"):               "example.com/map",
		header + edit("Bring the keys.", "~~Bring the keys.~~"):                 "~~Bring the keys.~~",
		header + edit("Bring the keys.\n", ""):                                  "the quote: Bring the keys.",
		header + edit("any.\n", "any.\nThanks, Ada\n"):                          "Thanks, Ada",
		header + body[:strings.Index(body, "Nobody")] + "No":                    "No",
		header + body[:strings.Index(body, "No reply")] + "No":                  "No",
		strings.Replace(header, "Subject", "Cc: bob@example.net\nSubject", 1):   "bob@example.net",
		strings.Replace(header, "[k3vq7x2m]", "[k3vq7x2m] later", 1) + body:     "later",
		strings.Replace(header, "AM", "AM later", 1) + body:                     "later",
		"> We meet at half past four.":                                          "half past four",
		"Wait. " + attribution + marked(body):                                   "Wait",
		"and Carol\n" + attribution + marked(body):                              "and Carol",
		"Envoy, send it 5.1.2027 at 10:00:\n" + marked(body):                    "5.1.2027",
		"On 5 Jan 2027 at 10:00, to bob@example.net:\n" + marked(body):          "5 Jan",
		"Change what Envoy wrote:\n" + marked(body):                             "Change",
		"----- skip Bob -----\n" + header + body:                                "skip Bob",
		"Sign it like this\n\nBest regards\nAda\n" + attribution + marked(body): "Best regards\nAda",
	} {
		if got := read("yes\n\n" + text); got.Answer != consent.Correction || !strings.Contains(got.Added, want) {
			t.Errorf("want a correction with %q, got %+v", want, got)
		}
	}
}

func TestAnyWordInsertedInAnyQuoteIsHeeded(t *testing.T) {
	random, texts := rand.New(rand.NewPCG(1, 2)), renderings(t)
	vocabulary := append(strings.Fields("no NO not never 7 a Ada thanks 不 ❌ später"), words(body)...)
	for range 1500 {
		text := wrapped(texts[random.IntN(len(texts))], 20+random.IntN(100))
		quote := []func(string) string{
			func(text string) string { return attribution + marked(text) },
			func(text string) string { return marked(marked(text)) },
			func(text string) string { return strings.ReplaceAll(header+text, "\n", "\r\n") },
		}[random.IntN(3)]
		if got := read("Yes\n\n" + quote(text)); got.Answer != consent.Yes {
			t.Fatalf("a yes is %+v above\n%s", got, quote(text))
		}
		word, fields := vocabulary[random.IntN(len(vocabulary))], strings.Split(text, " ")
		text = strings.Join(slices.Insert(fields, random.IntN(len(fields)+1), word), " ")
		got := read("Yes\n\n" + quote(text))
		added := strings.ToLower(strings.TrimPrefix(got.Added, "Yes"))
		if got.Answer != consent.Correction || !strings.Contains(added, strings.ToLower(word)) {
			t.Fatalf("%q is unheeded in %+v of\n%s", word, got, quote(text))
		}
	}
}

// words returns the plain words of text.
func words(text string) []string {
	return slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return strings.ContainsAny(word, "*`[]()<>·-:")
	})
}

func TestASignOffPassesOnTheLinesAfterItsYes(t *testing.T) {
	for own, want := range map[string]consent.Reading{
		"Hi,\nyes\nbut sign it Countess": {First: consent.Yes, Rest: "but sign it Countess"},
		"yes\n\n" + footer:               {First: consent.Yes},
		"no\ntoo long":                   {First: consent.No, Rest: "too long"},
		"shorter\nyes":                   {Rest: "shorter\nyes"},
		"yes\nno":                        {Rest: "yes\nno"},
	} {
		if got := read(own + "\n\n" + attribution + marked(body)); got.First != want.First || got.Rest != want.Rest {
			t.Errorf("%q is %+v, want %+v", own, got, want)
		}
	}
}

func TestAReplyToAnUnknownQuestionIsReadByItsFirstParagraph(t *testing.T) {
	for own, want := range map[string]consent.Answer{
		"yes": consent.Yes, "Yes\n\nAda Lovelace\nEngines Ltd": consent.Yes, "no\n\nnot now": consent.No,
		"yes\nat one": consent.Correction, "yes\n\nbut not to Bob": consent.Correction,
	} {
		got := consent.Read(consent.Reply{Text: own + "\n\n" + attribution + marked(body)})
		if got.Answer != want || got.Added != own {
			t.Errorf("%q is %+v, want answer %d", own, got, want)
		}
	}
}

func TestAnEndingIsShortAndHasOnlyOwnWords(t *testing.T) {
	got := consent.Ending(strings.Repeat("A line of a long mail.\n", 1000) + footer + "\n" + attribution + "> Quoted")
	if len(got) > 2000 || !strings.HasSuffix(got, footer) {
		t.Errorf("the ending has %d bytes: %q", len(got), got)
	}
}

func FuzzANoIsNeverAYes(f *testing.F) {
	f.Add("yes", attribution+marked(body))
	f.Add("yes\n"+header+body, footer)
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := read(before + "\n\nNope\n\n" + after); got.Answer == consent.Yes || got.First == consent.Yes {
			t.Errorf("got %+v", got)
		}
	})
}

func BenchmarkAReplyWithEveryLineChanged(b *testing.B) {
	for _, lines := range []int{1000, 10_000} {
		reply := consent.Reply{
			Question: strings.Repeat("We meet at noon in the hall.\n", lines),
			Text:     strings.Repeat("> We meet at one in the hall.\n", lines),
		}
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				consent.Read(reply)
			}
		})
	}
}
