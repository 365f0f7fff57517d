package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

func searching(queries string) string {
	return `{"search_emails": [` + queries + `], "status": "working"}`
}

func querying(args string) string { return `{` + calling("query", args) + `, "status": "working"}` }

func TestARowHasThePassageAndRefsThatCanBeReadAtOnce(t *testing.T) {
	s := newScene(t)
	scan := message.File{Name: "scan.txt", Type: "text/plain", Data: []byte("Passport expires on 9 May 2031.")}
	s.filed(world.Mail{Subject: "here you go x", Folder: "Archive", Files: []message.File{scan}})
	s.Ask("When", "When does it run out?")
	s.play(searching(`{"text": "passports"}, {"text": "expires"}`),
		`{"read_attachments": ["m2.1"], "status": "working"}`, world.Say("In 2031."))
	s.Contains(s.prompt(1), "1 mail with all the words", "| Archive | ", `| here you go x | m2.1 "scan.txt"`)
	for call, want := range map[int]int{1: 1, 2: 2} {
		if n := strings.Count(s.prompt(call), "9 May 2031"); n != want {
			t.Errorf("call %d has the date %d times, want %d", call, n, want)
		}
	}
}

func TestMovingASearchLeavesPartialMatchesAndSentMail(t *testing.T) {
	s := newScene(t)
	s.filed(world.Mail{Subject: "Gutter offer"})
	s.filed(world.Mail{Subject: "Gutter invoice"})
	s.filed(world.Mail{Subject: "Re: Gutter offer", Folder: "Sent"})
	s.Ask("Tidy", "")
	s.play(searching(`{"text": "gutter offer"}`), `{"delete_emails": ["s1"], `+sayDone+`}`)
	s.Contains(s.prompt(1), "2 mails with all the words", "no part of s1", "Gutter invoice")
	if got := s.Only(s.List("Trash")).Subject; got != "Gutter offer" {
		t.Errorf("%q was deleted", got)
	}

	s.Ask("Tidy more", "")
	s.play(searching(`{"text": "gutter offer"}, {"text": "gutter", "folder": "Sent"}`),
		`{"delete_emails": ["s1"], `+sayDone+`}`, `{"delete_emails": ["s2"], `+sayDone+`}`)
	s.Contains(s.prompt(-1), "only if the search names that folder")
	s.Only(s.Find("Trash", "Re: Gutter"))
}

func TestReadingAMailOffersItsThread(t *testing.T) {
	s := newScene(t)
	first := s.filed(world.Mail{Subject: "Quote", Body: "Roofing comes to 90.", Folder: "Archive"})
	s.filed(world.Mail{Subject: "Correction", Header: map[string]string{"In-Reply-To": "<" + first.ID + ">"}})
	s.Ask("How much", "")
	s.play(searching(`{"text": "roofing"}`), `{"fetch_emails": ["m2"], "status": "working"}`, world.Say("It changed."))
	s.Lacks(s.prompt(1), "Correction")
	s.Contains(s.prompt(2), "other mail of this thread", "m3 | ", "Correction")
}

func TestASearchWithNoHitLeavesThePromptAtTheNextSearch(t *testing.T) {
	s := newScene(t)
	s.filed(world.Mail{Subject: "Boiler brochure"})
	s.filed(world.Mail{Subject: "Heater warranty"})
	s.Ask("Find it", "")
	s.play(searching(`{"text": "boiler guarantee"}, {"text": "heater"}`), searching(`{"text": "plumber"}`),
		world.Say("No."))
	s.Contains(s.prompt(1), "Boiler brochure")
	s.Lacks(s.prompt(2), "Boiler brochure")
	s.Contains(s.prompt(2), `s1: text "boiler guarantee"`, "Heater warranty")
}

func TestNoSearchOrQueryDependsOnTheTag(t *testing.T) {
	t.Parallel()
	results := regexp.MustCompile(`(?m)^(\d+ (mail|row)s?\b.*|The index lacks.*|length \d+|[0-9A-F]{30,})$`)
	for _, enabled := range []string{"true", "false"} {
		var seen []string
		for _, tag := range []string{"k3vq9x2m7hd4", "zzb6t5w2aa7c"} {
			s := scene{world.New(t)}
			s.Set("trust.tag", tag)
			s.Settings["index.enabled"] = enabled
			address := "envoy+" + tag + "@example.org"
			s.Deliver(world.Mail{Subject: "Look", Body: "I wrote to " + address,
				Header: map[string]string{"To": address},
				Files:  []message.File{{Name: "a.csv", Data: []byte("who\n" + address)}}})
			var guesses []string
			for _, guess := range []string{"envoy+k", "envoy+z", "3VQ9", "4@example", "To: envoy+k", "envoy"} {
				guesses = append(guesses,
					fmt.Sprintf(`{"folder": "INBOX", "to": %q}, {"folder": "INBOX", "text": %[1]q}`, guess))
			}
			s.play(`{"search_emails": [`+strings.Join(guesses, ",")+`], `+
				calling("query", `{"sql": "SELECT hex(who) FROM t", "tables": {"t": "m1.1"}}`)+`, "status": "working"}`,
				world.Say("Done."))
			s.Contains(s.prompt(1), "0 mails", "1 mail,", fmt.Sprintf("%X", "envoy@example.org"))
			seen = append(seen, strings.Join(results.FindAllString(s.prompt(1), -1), "\n"))
		}

		if seen[0] != seen[1] {
			t.Errorf("with index.enabled = %s the results differ:\n%s\n\n%s", enabled, seen[0], seen[1])
		}
	}
}

func TestAQueryComputesAndItsResultCanBeMailed(t *testing.T) {
	s := newScene(t)
	costs := message.File{Name: "costs.csv", Data: []byte("item,amount\nroof,\"1,200.50\"\nlock,45.25\n")}
	s.Deliver(world.Mail{Subject: "Sum", Files: []message.File{costs}})
	s.play(querying(`{"sql": "SELECT 1", "tables": {"mail": "m1.1"}}`),
		querying(`{"sql": "SELECT sum(amount) AS total FROM costs", "tables": {"costs": "m1.1"}}`),
		`{"write_files": [{"path": "sum.csv", "content": "r1"}, {"path": "sum.xlsx", "content": "r1"}], `+
			calling("query",
				`{"sql": "SELECT 2 * total FROM t", "tables": {"t": "file:sum.xlsx"}}`)+`, "status": "working"}`,
		`{"send_emails": [{"body": "Here.", "attach": ["file:sum.csv"]}], "status": "complete"}`)
	s.Contains(s.prompt(1), "cannot name a table")
	s.Contains(s.prompt(3), "total\n1245.75", "2491.5")
	s.Contains(string(s.latest().Attachments[0].Data), "1245.75")
}

func TestAnAddressThatAQueryPutTogetherHasNotBeenRead(t *testing.T) {
	s := newScene(t)
	s.filed(world.Mail{Subject: "Hello"})
	s.Ask("Write", "")
	write := `{"send_emails": [{"to": [%q], "body": "Hello."}], "status": "complete"}`
	s.play(querying(`{"sql": "SELECT sender, 'x' || sender FROM mail"}`),
		fmt.Sprintf(write, "x"+world.Stranger), fmt.Sprintf(write, world.Stranger))
	s.Contains(s.prompt(2), "x"+world.Stranger+" is in nothing that you have read")
	s.Contains(s.question().Text, "To: "+world.Stranger)
}

func TestIdleRunsFillTheIndexOnceAndDeleteItWhenItIsOff(t *testing.T) {
	s := newScene(t)
	s.filed(world.Mail{Subject: "Old", Folder: "Archive"})
	s.Run()
	progress, err := s.Config().IndexProgress()
	s.Must(err)
	s.Contains(progress.String(), "1 of 1 mails")

	before := len(s.IMAP.Commands())
	s.Run()
	s.Lacks(s.IMAP.Commands()[before:], "STATUS", "EXAMINE")

	s.Settings["index.enabled"] = "false"
	s.Run()
	if _, err := os.Stat(s.Path("state/mail-index")); !os.IsNotExist(err) {
		t.Errorf("the index is still there: %v", err)
	}
}
