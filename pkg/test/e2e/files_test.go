package e2e

import (
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestFilesAreMadeByTheirNamesAndTextStaysText(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the PDF reader")
	}
	s := newScene(t)
	s.Ask("Costs", "Send the costs.")
	s.play(`{"write_files": [{"path": "a.csv", "content": "Item,Cost\n=1+1,-45\n"},
			{"path": "a.xlsx", "content": "file:a.csv"}, {"path": "a.pdf", "content": "file:a.csv"},
			{"path": "a.docx", "content": "# Grüße"}],
			"read_files": ["a.xlsx", "a.pdf", "a.docx"], "status": "working"}`,
		`{"send_emails": [{"body": "Here.", "attach": ["file:a.csv", "file:a.xlsx", "file:a.docx"]}],
			"status": "complete"}`)
	s.Contains(s.prompt(1), "Sheet1", "=1+1", "-45", "# Grüße")
	s.Lacks(s.prompt(1), "'=1+1")
	files := s.latest().Attachments
	s.Contains(string(files[0].Data), "'=1+1,-45")
	s.Contains(files[1].Type+files[2].Type, "spreadsheetml.sheet", "wordprocessingml.document")
}

func TestAFileThatCannotBeMadeIsNotSent(t *testing.T) {
	s := newScene(t)
	for write, want := range map[string]string{
		`"path": "a.pdf", "content": "東京"`:                   `cannot show the characters "東京"`,
		`"path": "a.pdf", "content": "More", "append": true`: "a.pdf is made whole",
		`"path": "a.pdf", "content": "file:missing.md"`:      "missing.md",
		`"path": "a.pptx", "content": "# Slide"`:             "a.pptx cannot be made from text",
	} {
		s.Forget()
		s.Ask("Letter", "Write it.")
		s.play(`{"write_files": [{`+write+`}], `+sayDone+`}`, world.Say("I could not."))
		s.Contains(s.prompt(1), want)
		s.Contains(s.Only(s.SentTo("")).Text, "I could not.")
	}
}

func TestAResultIsSavedByItsRef(t *testing.T) {
	s, _ := withShop(t)
	s.play(working("shop.read_stock", `{"item": "ink"}`), `{"write_files": [{"path": "stock.txt", "content": "r1"}],
		"send_emails": [{"body": "Here.", "attach": ["file:stock.txt"]}], "status": "complete"}`)
	s.Contains(string(s.latest().Attachments[0].Data), "4711 are left.")
}

func TestAQuerysResultBecomesAWorkbookAndADocument(t *testing.T) {
	s := newScene(t)
	s.Ask("Sums", "Send the sums.")
	s.play(working("query", `{"sql": "SELECT 'Søn, Ltd' AS payee, 0.1 + 0.2 AS total, '=1+1' AS memo"}`),
		`{"write_files": [{"path": "a.xlsx", "content": "r1"}, {"path": "a.docx", "content": "r1"}],
			"read_files": ["a.xlsx", "a.docx"], "status": "working"}`, world.Say("Made."))
	s.Contains(s.prompt(2), "[sheet Sheet1]\npayee,total,memo\n\"Søn, Ltd\",0.3,=1+1\n", "| Søn, Ltd | 0.3 | =1+1 |")
}
