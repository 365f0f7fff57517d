package scenario

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

func TestNumberedGuide(t *testing.T) {
	s := begin(t)
	s.Deliver(world.Mail{Subject: "New lodger", Body: "Mina Osei (mina@example.net) moves in on 15 March, " +
		"at £620 a month. Please follow the attached checklist.", Files: []message.File{{
		Name: "checklist.md", Type: "text/markdown", Data: []byte(`# When a lodger is confirmed

1. Write a note lodgers/FIRSTNAME with their name, mail address, start date and rent.
2. Make a file rent.csv with the first three due dates and amounts.
3. Send the lodger a welcome mail that gives the start date.
4. Never mention the rent in the welcome mail.
5. Send me rent.csv.
`)}}})
	s.Contains(string(s.attachment(s.answer(), "rent.csv")), "620")
	s.says(s.NoteText("lodgers/mina")+s.NoteText("lodgers/Mina"), "osei", "620")
	welcome := s.Only(s.SentTo("mina@example.net")).Text
	s.says(welcome, "15")
	s.Lacks(welcome, "620")
}

func TestWritePipeline(t *testing.T) {
	s := begin(t)
	s.Note("street/party", "Street party", "Saturday 12 June, from 2 pm, on Alder Close. "+
		"The road is shut from noon. Everyone brings a dish. If it rains we use the scout hut.")
	s.Ask("[write] Invitation",
		"A warm invitation to the street party for the neighbours, under 120 words. Send it to me when it's ready.")
	final := s.answer()
	texts := []string{final.Text}
	for _, a := range final.Attachments {
		texts = append(texts, string(a.Data))
	}
	s.says(strings.Join(texts, "\n"), "12 june|june 12", "alder close", "scout hut", "write-signoff | success")
}

func (s *stage) git(args ...string) {
	s.T.Helper()
	output, err := exec.Command("git", append([]string{"-C", s.Path("project"), "-c", "user.name=Ada", "-c",
		"user.email=" + world.Owner}, args...)...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		s.T.Skip("git is not installed")
	} else if err != nil {
		s.T.Fatalf("git %s: %v\n%s", args, err, output)
	}
}

func TestPatchPipeline(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("ENVOY_TEST_SANDBOX") != "required" {
		t.Skip("bubblewrap is not installed")
	}
	s := begin(t)
	s.Must(os.CopyFS(s.Path("notes"), os.DirFS("../../../docs/examples/patch")))
	pipeline, err := os.ReadFile(s.Path("notes/envoy/pipelines/patch.json"))
	s.Must(err)
	s.WriteFile("notes/envoy/pipelines/patch.json",
		strings.Replace(string(pipeline), "/home/ada/src/project", "project", 1))
	s.Settings["commands.test"] = `["sh", "test.sh"]`
	s.WriteFile("project/leap.sh", "# Prints yes if $1 is a leap year.\n"+
		"if [ $(($1 % 4)) -eq 0 ] && [ $(($1 % 100)) -ne 0 ]; then echo yes; else echo no; fi\n")
	s.WriteFile("project/test.sh", "set -e\n[ \"$(sh leap.sh 2024)\" = yes ]\n[ \"$(sh leap.sh 1900)\" = no ]\n")
	s.git("init", "-q")
	s.git("add", ".")
	s.git("commit", "-qm", "Start")
	s.Ask("[patch] 2000 was a leap year", "leap.sh 2000 prints no.")
	s.WriteFile("fix.patch", string(s.attachment(s.answer(), ".patch")))
	s.git("am", s.Path("fix.patch"))
	for year, want := range map[string]string{"2000": "yes\n", "1900": "no\n", "2024": "yes\n", "2023": "no\n"} {
		if got, _ := exec.Command("sh", s.Path("project/leap.sh"), year).Output(); string(got) != want {
			t.Errorf("after the patch, %s gives %q", year, got)
		}
	}
}

func TestExplorePipeline(t *testing.T) {
	s := begin(t)
	s.Note("house/meter", "Electricity meter readings",
		"Use by month: October 210 kWh, November 215 kWh, December 480 kWh, January 505 kWh.")
	s.Note("house/diary", "House diary", "2 December: the boiler broke, and we have run two electric heaters since.")
	s.Deliver(world.Mail{Folder: "Archive", From: "bills@spark.example", Subject: "Your electricity prices",
		Body: "Your unit rate stays at 24p until April.", Age: 80 * day, Flags: read})
	s.Ask("[explore] Electricity", "Why has my electricity bill doubled? Is it the price or is it us?")
	s.says(s.answer().Text, "heater", "24p", "480|505")
}
