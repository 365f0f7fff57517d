package extract

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const scan = "q 100 0 0 10 0 10 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI Q "

func line(text string) string { return "BT /F 10 Tf 5 5 Td (" + text + ") Tj ET " }

func stream(entries, content string) string {
	return fmt.Sprintf("<<%s/Length %d>>stream\n%s\nendstream", entries, len(content), content)
}

// pdfOf makes a page of each content stream. Object 3 is the look of a filled-in field, for pageEntries to refer to.
func pdfOf(trailerEntries, pageEntries string, contents ...string) []byte {
	const font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
	objects, kids := []string{"<</Type/Catalog/Pages 2 0 R>>", "", stream("/Subtype/Form/BBox[0 0 90 20]"+font, line("Ada"))}, ""
	for _, content := range contents {
		objects = append(objects, stream("", content), fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R%s%s>>", len(objects)+1, font, pageEntries))
		kids += fmt.Sprint(len(objects), " 0 R ")
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/MediaBox[0 0 200 20]/Kids[%s]/Count %d>>", kids, len(contents))
	file, table := []byte("%PDF-1.7\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "xref\n0 %d\n%strailer<</Root 1 0 R/Size %[1]d%[3]s>>\nstartxref\n%d\n%%%%EOF", len(objects)+1, table, trailerEntries, len(file))
}

func TestPDF(t *testing.T) {
	e := newExtractor(t)
	t.Run("scanned pages are pictures in their place", func(t *testing.T) {
		got := read(t, e, pdfOf("", "", line(`Caf\351 rent`), scan, scan+line("Scanned")))
		if !strings.HasPrefix(got.Text, "[page 1]\nCaf") || !strings.HasSuffix(got.Text, " rent\n[page 2]\n\n[page 3]\nScanned\n") || len(got.Images) != 2 {
			t.Fatalf("got %q with %d pictures", got.Text, len(got.Images))
		}
		for i, picture := range got.Images {
			page := loaded(t, picture)
			if !strings.HasPrefix(got.Text[picture.Offset:], fmt.Sprint("[page ", i+2)) || !dark(page, 500, 50) || dark(page, 1500, 50) {
				t.Errorf("picture %d is at %d, or looks wrong", i, picture.Offset)
			}
		}
	})
	t.Run("a filled-in form has its values", func(t *testing.T) {
		field := "/Annots[<</Subtype/Widget/FT/Tx/F 4/Rect[100 0 190 20]/AP<</N 3 0 R>>>>]"
		if got := read(t, e, pdfOf("", field, line("Name:"))).Text; !strings.Contains(got, "Name:") || !strings.Contains(got, "Ada") {
			t.Errorf("got %q", got)
		}
	})
	t.Run("a hyphen at the end of a line is kept", func(t *testing.T) {
		if got := read(t, e, pdfOf("", "", "BT /F 5 Tf 6 TL 5 18 Td (a well-) ' (known fact) ' ET")).Text; !strings.Contains(got, "well-") {
			t.Errorf("got %q", got)
		}
	})
	t.Run("callers side by side get their own text", func(t *testing.T) {
		var callers sync.WaitGroup
		for _, word := range []string{"one", "two", "three", "four"} {
			callers.Go(func() {
				if got, err := e.Read(t.Context(), "a.pdf", "", append([]byte("\r\n"), pdfOf("", "", line(word))...)); got.Text != "[page 1]\n"+word+"\n" {
					t.Errorf("got %q, %v", got.Text, err)
				}
			})
		}
		callers.Wait()
	})
	t.Run("a slow file is interrupted and the next is read", func(t *testing.T) {
		slow := read(t, e, pdfOf("", "", strings.Repeat("0 0 m 200 20 l 0 20 l 200 0 l B* ", 20_000)))
		e.timeout = 200 * time.Millisecond
		if _, err := slow.Images[0].Load(t.Context()); err == nil || !strings.Contains(err.Error(), "too long") {
			t.Errorf("got %v", err)
		}
		e.timeout = time.Minute
		if got := read(t, e, pdfOf("", "", line("next"))).Text; !strings.Contains(got, "next") {
			t.Errorf("got %q", got)
		}
	})
}

func BenchmarkPDF300Pages(b *testing.B) {
	page := "BT /F 10 Tf 12 TL 40 760 Td " + strings.Repeat("(Sixty characters or so make up a line of this long report.) ' ", 50) + "ET"
	e, data := newExtractor(b), pdfOf("", "/MediaBox[0 0 595 842]", slices.Repeat([]string{page}, 300)...)
	read(b, e, pdfOf("", "", line("warm")))
	for b.Loop() {
		read(b, e, data)
	}
}
