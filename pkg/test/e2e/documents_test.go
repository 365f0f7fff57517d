package e2e

import (
	"archive/zip"
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed/world"
)

// zipOf takes a name and then its content, for each file.
func (s scene) zipOf(files ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		file, err := archive.Create(files[i])
		s.Must(err)
		_, err = file.Write([]byte(files[i+1]))
		s.Must(err)
	}
	s.Must(archive.Close())
	return out.Bytes()
}

func TestFilesInAZipAreReadAndSentByTheirRefs(t *testing.T) {
	s := newScene(t)
	inner := s.zipOf("old.txt", "The key is under the mat.")
	s.Deliver(world.Mail{Subject: "Bills", Files: []message.File{
		{Name: "bills.zip", Data: s.zipOf("2027/march.csv", "lock,45", "more.zip", string(inner))},
	}})
	s.play(`{"read_attachments": ["m1.1"], "status": "gathering"}`,
		`{"read_attachments": ["m1.1.1", "m1.1.2.1", "m1.1.3", "m1.1.x", "m1.2.1"], "status": "gathering"}`,
		`{"send_emails": [{"body": "Here.", "attach": ["m1.1.1"]}], "status": "complete"}`)
	s.Contains(s.prompt(1), "the first as m1.1.1", "1. 2027/march.csv")
	s.Contains(s.prompt(2), "lock,45", "under the mat", "no file with that number", "m1.1.x: no such ref",
		"m1.2.1: no such ref")
	sent := s.latest().Attachments
	if len(sent) != 1 || sent[0].Name != "march.csv" || string(sent[0].Data) != "lock,45" {
		t.Errorf("got %+v", sent)
	}
}

func TestDamagedPictureInADocumentCostsOnlyItself(t *testing.T) {
	s := newScene(t)
	var picture bytes.Buffer
	s.Must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 60, 60))))
	letter := s.zipOf(
		"word/document.xml", `<document><p><r><t>Dear Bo</t></r><blip embed="a"/><blip embed="b"/></p></document>`,
		"word/_rels/document.xml.rels",
		`<r><Relationship Id="a" Target="a.png"/><Relationship Id="b" Target="b.png"/></r>`,
		"word/a.png", picture.String()[:50], "word/b.png", picture.String())
	s.Deliver(world.Mail{Subject: "Letter", Files: []message.File{{Name: "letter.docx", Data: letter}}})
	s.play(`{"read_attachments": ["m1.1"], "status": "gathering"}`, world.Say("Read."))
	s.Contains(s.prompt(1), "Dear Bo", "[picture 1 of those above is not shown", "damaged")
	if images := s.Model.Calls()[1].Images; images != 1 {
		t.Errorf("the model was shown %d pictures, want the one that is whole", images)
	}
}

func TestMailIsDownloadedOnceForAllTheAttachmentsThatAreRead(t *testing.T) {
	s := newScene(t)
	files := []message.File{{Name: "a.txt", Data: []byte("one")}, {Name: "b.txt", Data: []byte("two")}}
	s.Deliver(world.Mail{Subject: "Two", Files: files})
	s.play(`{"read_attachments": ["m1.1", "m1.2"], "status": "gathering"}`,
		`{"send_emails": [{"body": "Here.", "attach": ["m1.1", "m1.2"]}], "status": "complete"}`)
	if n := strings.Count(s.IMAP.Commands(), "BODY.PEEK[]"); n != 3 {
		t.Errorf("the mail was downloaded %d times, want once each to take it in, to read and to attach", n)
	}
}
