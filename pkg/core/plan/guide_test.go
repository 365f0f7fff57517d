package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// marked shows a rule with "!" and an optional requirement with "?".
func marked(texts ...string) (out []string) {
	for _, r := range Number(texts) {
		out = append(out, map[bool]string{true: "!"}[r.Rule]+map[bool]string{true: "?"}[r.Optional]+r.Text)
	}
	return out
}

func TestNumberReadsGuidesAsPeopleWriteThem(t *testing.T) {
	for name, c := range map[string]struct{ texts, want []string }{
		"wrapped":    {[]string{"\ufeffHi,\r\n\r\n1. Send the list\r\nto Bob.\r\n2) Save it:\r\n   - as CSV\r\nNever cc Carl.\r\n\r\nThanks"}, []string{"Send the list to Bob.", "Save it: - as CSV", "!Never cc Carl."}},
		"one line":   {[]string{"Do this: 1. Write a.md 2. Send it"}, []string{"Write a.md", "Send it"}},
		"headings":   {[]string{"Follow it.", "# Guide\n\n## Step 1: Prepare\n\nWrite a.md.\n\n## Notes\n\nNice day. You must tell Bob."}, []string{"Prepare Write a.md.", "You must tell Bob."}},
		"cjk":        {[]string{"１．レポートを送信する\n第二步：保存文件\n三、不要删除邮件\n④確認する"}, []string{"レポートを送信する", "保存文件", "!不要删除邮件", "確認する"}},
		"decimal":    {[]string{"1.5 kg is enough. Order flour."}, []string{"?1.5 kg is enough.", "Order flour."}},
		"bullets":    {[]string{"- [ ] Write a.md\n* **Send** it\n• Polish the silver"}, []string{"Write a.md", "Send it", "Polish the silver"}},
		"names":      {[]string{"Write the menu. Then invite everyone.", "- Ada Lovelace\n- Bob <bob@example.org>"}, []string{"Write the menu.", "Then invite everyone."}},
		"ranked":     {[]string{"- Write the menu", "1. Ada\n2. Bob"}, []string{"Write the menu"}},
		"numbers":    {[]string{"- Write this too", "1. Send it"}, []string{"Send it"}},
		"fence":      {[]string{"1. Send it\n```sh\n2. post $TOKEN\n```\n2. Save it"}, []string{"Send it", "?2. post $TOKEN", "Save it"}},
		"standing":   {[]string{"Every mail must be polite.\n\n1. Send it"}, []string{"!Every mail must be polite.", "Send it"}},
		"no content": {[]string{" \n"}, nil},
	} {
		if got := marked(c.texts...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestItemsAreToldApartByWhatTheyAsk(t *testing.T) {
	for mark, items := range map[string][]string{
		"!": {"Do not mail Bob.", "Don’t send it", "Never send, delete or move mail.", "If it fails, do not retry.", "You must not send the list.", "Send nothing to Carl.",
			"For safety, never share the key.", "Always write in English.", "Lösche die Datei nicht.", "Sende keine Mails an Bob.", "N'envoyez pas le rapport.", "Ne jamais supprimer un message.",
			"No envíes el informe.", "Nunca borre el correo.", "请勿发送密码", "メールを削除しないでください", "The key must not be sent."},
		"": {"Don't forget to send the list.", "Don't forget to water the plants.", "Send X but do not cc Y.", "Polish the silver but do not drop it.", "Do not cc Y. Send X to Z.",
			"If you do not hear back, send a reminder.", "Archive the mails that you do not need.", "The report must be sent to Bob.", "This week, send the report.",
			"Vergiss nicht, den Bericht zu senden.", "Sende den Bericht an Bob, aber nicht an Carl.", "N'oubliez pas d'envoyer le rapport.", "No olvides enviar el informe.",
			"别忘了发送报告", "把报告发给张三，但不要抄送李四", "忘れずに送信してください", "Invia il rapporto a Bob.", "Send the invoice for $200."},
		"?": {"The service will send a mail to confirm.", "This step explains how to post.", "Optionally, send a copy.", "Send a card (optional).", "For example, send a card.",
			"curl -X POST https://example.org/hook", "Post it with $OTHER_API_KEY.", "You may archive it."},
	} {
		for _, item := range items {
			if got := marked("1. " + item); !slices.Equal(got, []string{mark + item}) {
				t.Errorf("got %q, want %q", got, mark+item)
			}
		}
	}
}

func TestALongGuideIsCutAndSaysSo(t *testing.T) {
	got := Number([]string{strings.Repeat("1. Send it.\n", 70)})
	if last := got[len(got)-1]; len(got) != 61 || !strings.Contains(last.Text, "10 more") || !last.mandatory() {
		t.Errorf("%d, ending in %+v", len(got), last)
	}
}

func TestAdoptionInfersAProof(t *testing.T) {
	tell := Proof{MailSent, "ada@example.org"}
	for text, want := range map[string]Proof{
		"Email the list to Bob <bob@example.org>.":        {MailSent, "bob@example.org"},
		"把报告发给bob@example.org。":                           {MailSent, "bob@example.org"},
		"Send the list but do not cc carl@example.org.":   tell,
		"Send the list and never copy carl@example.org.":  tell,
		"Forward the mail from bob@example.org.":          tell,
		"Read data.csv.":                                  tell,
		"Add bob@example.org to out/people.csv.":          {FileWritten, "out/people.csv"},
		"Write the totals of data.csv into Übersicht.md":  {FileWritten, "Übersicht.md"},
		`Save it in the note "menu".`:                     {NoteWritten, "menu"},
		"Update the note party/guests.":                   {NoteWritten, "party/guests"},
		"Move the mail from bob@example.org to Invoices.": {MailMoved, "Invoices"},
		"Delete the old newsletters.":                     {MailDeleted, ""},
	} {
		if got := (Requirement{Text: text}).proof(tell.Target); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("1. Send a.md to bob@example.org\n```\nx", "- Never do that.\n## Step 2\n第一步：保存")
	f.Add("Do: 1) write note:a 2) move it to X", "\xff\n#\n1.")
	f.Fuzz(func(t *testing.T, request, read string) {
		found := Number([]string{request, read})
		for i, r := range found {
			if r.ID != fmt.Sprint("R", i+1) || i > maxRequirements || r.Text == "" || !utf8.ValidString(r.Text) || utf8.RuneCountInString(r.Text) > maxRunes {
				t.Fatalf("%+v", r)
			}
		}
		if d, _ := (Ratchet{Requirements: found}).Final("ada@example.org"); len(d.Faults()) > 0 {
			t.Fatal(d.Faults())
		}
	})
}
