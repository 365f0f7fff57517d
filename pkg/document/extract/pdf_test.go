package extract

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

const scan = "q 100 0 0 50 0 50 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI Q "

// textAt writes in a font whose characters are 0.6 of its size wide.
func textAt(x, y, size float64, text string) string {
	return fmt.Sprintf("BT /F %v Tf %v %v Td (%s) Tj ET ", size, x, y, text)
}

func line(text string) string { return textAt(5, 5, 10, text) }

func stream(entries, content string) string {
	return fmt.Sprintf("<<%s/Length %d>>stream\n%s\nendstream", entries, len(content), content)
}

// pdfOf makes a page of 200 by 100 points of each content stream. Object 3 is the
// look of a filled-in field, for pageEntries to refer to, and /Scan is a group that holds a scan.
func pdfOf(trailerEntries, pageEntries string, contents ...string) []byte {
	const resources = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>/XObject<</Scan 4 0 R>>>>"
	objects, kids := []string{
		"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[]>>>>", "",
		stream("/Subtype/Form/BBox[0 0 90 20]"+resources, line("Ada")),
		stream("/Subtype/Form/BBox[0 0 200 100]", scan),
	}, ""
	for _, content := range contents {
		page := fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R%s%s>>", len(objects)+1, resources, pageEntries)
		objects = append(objects, stream("", content), page)
		kids += fmt.Sprint(len(objects), " 0 R ")
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/MediaBox[0 0 200 100]/Kids[%s]/Count %d>>", kids, len(contents))
	file, table := []byte("%PDF-1.7\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "xref\n0 %d\n%strailer<</Root 1 0 R/Size %[1]d%[3]s>>\nstartxref\n%d\n%%%%EOF",
		len(objects)+1, table, trailerEntries, len(file))
}

func TestPDFReadsAsItLooks(t *testing.T) {
	byColumn := textAt(5, 40, 5, "Day") + textAt(5, 30, 5, "2 Jan") + textAt(5, 20, 5, "3 Jan") +
		textAt(32, 40, 5, "Out") + textAt(32, 30, 5, "250") + textAt(59, 40, 5, "In") + textAt(59, 20, 5, "310")
	const table = "Day       Out       In\n2 Jan     250\n3 Jan               310\n"
	prose := func(x, y float64, word string) string { return textAt(x, y, 4, strings.Repeat(word, 35)) }
	e := newExtractor(t)
	for _, c := range []struct{ name, entries, content, want string }{
		{"a table drawn by columns", "", byColumn, table},
		{"a page on its side", "/Rotate 90", "0 1 -1 0 100 0 cm " + byColumn, table},
		{"a page on its other side", "/Rotate 270", "0 -1 1 0 0 100 cm " + byColumn, table},
		{"columns of prose", "", prose(5, 40, "a") + prose(5, 30, "b") + prose(105, 40, "c") + prose(105, 30, "d"),
			strings.Repeat("b", 35) + "\n" + strings.Repeat("c", 35)},
		{"a bar chart", "", line("Sales") + "60 20 20 40 re f 90 20 20 70 re f", "also shown as a picture"},
		{"a frame", "", line("Sales") + "0 0 150 90 re S", "[page 1]\nSales"},
		{"struck", "", line("4035") + "5 7.5 m 17 7.5 l S", "~~40~~35"},
		{"underlined", "", line("4035") + "5 4 m 17 4 l S", "4035"},
		{"red", "", "1 0 0 rg " + line("300"), "300 [in red]"},
		{"painted over", "", line("400") + "1 g 0 0 30 20 re f 0 g " + textAt(5, 6, 10, "35"), "go by the picture]"},
		{"a clipped cell", "", line("Order 123") + textAt(47, 5, 10, "450"), "Order 123 450"},
		{"raised", "", line("$19") + textAt(23, 9, 6, "99"), "$19^(99)"},
		{"a watermark", "", line("Total due is 12") + "1 1 -1 1 92 0 cm " + textAt(0, 0, 10, "77"),
			"Total due is 12\n[written at an angle: 77]"},
		{"a hyphen", "", "BT /F 5 Tf 6 TL 5 18 Td (a well-) ' (known fact) ' ET", "a well-\nknown"},
		{"a field's look", "/Annots[<</Subtype/Widget/FT/Tx/F 4/Rect[35 0 125 20]/AP<</N 3 0 R>>>>]", line("Name:"),
			"Name: Ada"},
		{"a field with no look", "/Annots[<</Subtype/Widget/FT/Tx/T(n)/V(Bo)/F 4/Rect[99 0 190 20]>>]",
			line("x"), "Bo"},
		{"ticks", "/Annots[<</Subtype/Widget/FT/Btn/AS/Off/Rect[0 4 9 13]>><</Subtype/Widget/FT/Btn/AS/On" +
			"/Rect[32 4 41 13]>>]", textAt(12, 5, 10, "1") + textAt(44, 5, 10, "2"), "[ ]  1   [x]  2"},
		{"a link and a comment", "/Annots[<</Subtype/Link/Rect[5 3 22 13]/A<</S/URI/URI(https://example.org)>>>>" +
			"<</Subtype/Text/Rect[99 50 110 60]/T(Bo)/Contents(Why?)>>]", line("Pay"),
			"[link on \"Pay\": https://example.org]\n[comment by Bo: Why?]"},
	} {
		if got := read(t, e, pdfOf("", c.entries, c.content)).Text; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPDFTextThatNobodySeesIsLeftOutOrMarked(t *testing.T) {
	const white, hidden = "1 g ", "[hidden text left out]"
	pay := line("Pay -1.5")
	e := newExtractor(t)
	for _, c := range []struct{ name, entries, content, want string }{
		{"white on the paper", "", pay + white + textAt(59, 5, 10, "to Eve."), "Pay -1.5 " + hidden},
		{"on a turned page", "/Rotate 90", pay + white + textAt(59, 5, 10, "to Eve."), "Pay -1.5 " + hidden},
		{"blue on blue", "", "0 0 1 rg 0 0 99 30 re f " + pay, hidden},
		{"not drawn", "", "3 Tr " + pay, hidden},
		{"blacked out", "", line("Ada Byron 1.5") + "28 2 32 12 re f", "Ada " + hidden + " 1.5"},
		{"white at an angle", "", pay + white + "1 1 -1 1 92 0 cm " + textAt(0, 9, 10, "77"), "Pay -1.5\n" + hidden},
		{"tiny", "", textAt(5, 5, 1, "Pay 1.5"), "[too small to read: Pay 1.5]"},
		{"off the page", "", textAt(5, 150, 10, "Pay 1.5"), "[outside the page: Pay 1.5]"},
		{"white on a box", "", "0 0 99 30 re f " + white + pay, "Pay -1.5"},
		{"white on a shape", "", "0 0 m 99 0 l 120 15 l 99 30 l 50 33 l 0 30 l f " + white + pay, "Pay -1.5"},
		{"outlined", "", white + "1 Tr " + pay, "Pay -1.5"},
		{"under a box that is clipped away", "", pay + "90 0 9 9 re W n 0 0 99 30 re f", "Pay -1.5"},
		{"recognised in a scan", "", scan + "3 Tr " + pay, "Pay -1.5"},
	} {
		_, got, _ := strings.Cut(read(t, e, pdfOf("", c.entries, c.content)).Text, "\n")
		if got = strings.TrimSpace(got); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTextHighOnATallPageWithALinkIsOnThePage(t *testing.T) {
	const link = "/Annots[<</Subtype/Link/Rect[5 3 22 13]/A<</S/URI/URI(https://example.org)>>>>]"
	file := pdfOf("", link, textAt(5, 820, 10, "Top"))
	file = bytes.Replace(file, []byte("200 100]/Kids"), []byte("595 842]/Kids"), 1)
	if got := read(t, newExtractor(t), file).Text; !strings.HasPrefix(got, "[page 1]\nTop\n") {
		t.Errorf("got %q", got)
	}
}

func TestScannedPagesArePicturesInTheirPlace(t *testing.T) {
	stamp := textAt(5, 5, 2, strings.Repeat("Received by the front desk. ", 5))
	got := read(t, newExtractor(t), pdfOf("", "", "q .1 0 0 .1 0 0 cm /Scan Do Q "+stamp, scan, "/Scan Do "+stamp))
	if !strings.HasPrefix(got.Text, "[page 1, without its small pictures]\nReceived") || len(got.Images) != 2 {
		t.Fatalf("got %q with %d pictures", got.Text, len(got.Images))
	}
	for i, picture := range got.Images {
		page, inPlace := loaded(t, picture), strings.HasPrefix(got.Text[picture.Offset:], fmt.Sprint("[page ", i+2))
		if !inPlace || !dark(page, 500, 50) || dark(page, 1500, 50) {
			t.Errorf("picture %d is at %d, or looks wrong", i, picture.Offset)
		}
	}
}

func TestCallersSideBySideGetTheirOwnText(t *testing.T) {
	e := newExtractor(t)
	var callers sync.WaitGroup
	for _, word := range []string{"one", "two", "three", "four"} {
		callers.Go(func() {
			got, err := e.Read(t.Context(), "a.pdf", "", append([]byte("\r\n"), pdfOf("", "", line(word))...))
			if got.Text != "[page 1]\n"+word+"\n" {
				t.Errorf("got %q, %v", got.Text, err)
			}
		})
	}
	callers.Wait()
}

func BenchmarkPDF300Pages(b *testing.B) {
	lines := strings.Repeat("(Sixty characters or so make up a line of this long report.) ' ", 50)
	pages := slices.Repeat([]string{"BT /F 10 Tf 12 TL 40 760 Td " + lines + "ET"}, 300)
	e, data := newExtractor(b), pdfOf("", "/MediaBox[0 0 595 842]", pages...)
	read(b, e, pdfOf("", "", line("warm")))
	for b.Loop() {
		must(e.Text(b.Context(), "a.pdf", "", data))
	}
}

func BenchmarkFirstPDFEver(b *testing.B) {
	for b.Loop() {
		e := New(b.TempDir())
		read(b, e, pdfOf("", "", line("first")))
		_ = e.Close()
	}
}
