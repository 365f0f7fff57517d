package message

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"
	"pgregory.net/rapid"
)

func outgoing() Outgoing {
	return Outgoing{From: Address{"Envoy", "envoy@example.org"}, To: []string{"ada@example.org"}, Subject: "Re: Lunch",
		ID: "3@example.org", Date: time.Unix(1_800_000_000, 0), Markdown: "At **noon**.\nBring cake."}
}

func compose(t *testing.T, o Outgoing) *Message {
	t.Helper()
	raw, err := Compose(o)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, strings.ReplaceAll(string(raw), "\r\n", "\n"))
}

func TestAnotherReaderGetsBackWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`([a-z"\\,<é]{1,80}| |\r\nBcc: x|=\?utf-8\?q\?a\?=){0,12}`))
		o := outgoing()
		o.From.Name, o.Subject, o.Markdown = text.Draw(t, "name"), text.Draw(t, "subject"), text.Draw(t, "body")
		o.Files = []File{{text.Draw(t, "file"), rapid.SampledFrom([]string{"", "message/rfc822", "multipart/mixed", "a/b\r\nX: y"}).Draw(t, "type"), []byte(text.Draw(t, "data"))}}
		raw, err := Compose(o)
		if err != nil || !isSevenBit(raw) {
			t.Fatalf("not 7-bit clean (%v):\n%s", err, raw)
		}
		r, err := mail.CreateReader(bytes.NewReader(raw))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := r.Header.Subject()
		if from := ParseHeader(raw).From; subject != oneLine(o.Subject) || from.Name != oneLine(o.From.Name) || r.Header.Has("Bcc") {
			t.Fatalf("read %q from %q in:\n%s", subject, from, raw)
		}
		var bodies [][]byte
		for p, err := r.NextPart(); err == nil; p, err = r.NextPart() {
			body, _ := io.ReadAll(p.Body)
			bodies = append(bodies, body)
		}
		if len(bodies) != 3 || !bytes.Equal(bodies[2], o.Files[0].Data) || words(string(bodies[0])) != words(o.Markdown) {
			t.Fatalf("read %q in:\n%s", bodies, raw)
		}
	})
}

func TestAttachedMailAndNamesComeBackIntact(t *testing.T) {
	o := outgoing()
	o.Files = []File{{"clean.eml", "message/rfc822", crlf(plainMail)}, {"Grüße", "message/rfc822", []byte(plainMail + "é")},
		{"Résumé; 1.csv", "text/csv; charset=windows-1252", []byte("\xe9\n")}}
	m := compose(t, o)
	for i, want := range [][2]string{{"clean.eml", "message/rfc822"}, {"Grüße.eml", "application/octet-stream"}, {o.Files[2].Name, o.Files[2].Type}} {
		a := m.Attachments[i]
		equal(t, "name and type", [2]string{a.Name, a.Type}, want)
		equal(t, a.Name, a.Data, o.Files[i].Data)
		equal(t, a.Name+" is a mail", a.Mail != nil, i < 2)
	}
}

func TestOnlyDraftsAreNotMarkedAutomatic(t *testing.T) {
	marks := func(o Outgoing) string {
		m := compose(t, o)
		return m.Get("Auto-Submitted") + "/" + m.Get("X-Auto-Response-Suppress")
	}
	o := outgoing()
	equal(t, "new", marks(o), "auto-generated/All")
	o.InReplyTo = "2@example.org"
	equal(t, "reply", marks(o), "auto-replied/All")
	o.Draft = true
	equal(t, "draft", marks(o), "/")
}

func TestLongThreadsKeepTheirFirstAndLastIDs(t *testing.T) {
	o := outgoing()
	for i := range 200 {
		o.References = append(o.References, fmt.Sprint(i, "@x"), "bad\r\nBcc: é")
	}
	o.InReplyTo = "200@x"
	got := compose(t, o).References
	equal(t, "ids", []string{got[0], got[1], got[len(got)-1]}, []string{"0@x", "182@x", "200@x"})
}

func TestWhatCannotStandInAHeaderIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Outgoing){
		"line break": func(o *Outgoing) { o.To = []string{"a@example.org\r\nBcc: b@example.net"} },
		"two in one": func(o *Outgoing) { o.Cc = []string{"a@example.org, b@example.net"} },
		"8-bit name": func(o *Outgoing) { o.ReplyTo = "é@example.org" },
		"no sender":  func(o *Outgoing) { o.From = Address{} },
		"id":         func(o *Outgoing) { o.ID = "a>\r\nX: <b" },
	} {
		o := outgoing()
		spoil(&o)
		if _, err := Compose(o); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	o := outgoing()
	o.To = []string{"bo@bücher.example"}
	equal(t, "international domain", compose(t, o).To, []Address{{"", "bo@xn--bcher-kva.example"}})
}

func TestMarkdownRendersSafely(t *testing.T) {
	for source, want := range map[string]string{
		"**x**\ny":                                            "<strong>x</strong><br>\ny",
		"<script>a()</script> <b>c</b>":                       "&lt;script&gt;a()&lt;/script&gt; &lt;b&gt;c&lt;/b&gt;",
		"![bee](https://example.org/b.png)":                   `<a href="https://example.org/b.png">bee</a>`,
		"[![a](https://example.net/i)](mailto:a@example.org)": `<a href="mailto:a@example.org">a</a>`,
		"[a](javascript:x) ![](file:///b) <ftp://c>":          "a file:///b &lt;ftp://c&gt;",
		"see https://example.org/a_b":                         `see <a href="https://example.org/a_b">https://example.org/a_b</a>`,
		"Ada <ada@example.org>":                               "Ada &lt;ada@example.org&gt;",
		"9~12 and 14~18":                                      "9~12 and 14~18",
		"[hidden]: words":                                     "[hidden]: words",
	} {
		equal(t, source, renderMarkdown(source), "<p>"+want+"</p>\n")
	}
}

func TestTheBodyCannotSwallowTheFooter(t *testing.T) {
	for _, body := range []string{"```\nopen", "<!--", "<div hidden>", "| a |\n|---|"} {
		o := outgoing()
		o.Markdown, o.Footer = body, "Sent **one** mail."
		equal(t, body, compose(t, o).Text, body+"\n\n-- \n"+o.Footer)
		seen, _ := HTMLToMarkdown(renderPage(body, o.Footer), "")
		equal(t, body, strings.HasSuffix(seen, "---\n\n"+o.Footer), true)
	}
}

func TestEscapeLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{"people/bo_x_y", "JOB-1", "Bo <bo_x@example.org>", "[write] a (short) piece!", "1 < 2 & 3 > 2", `C:\Users`, "#12", "+44 1.5"} {
		equal(t, text, Escape(text), text)
	}
}

func TestEscapedTextShowsAsItIs(t *testing.T) {
	wrapping := regexp.MustCompile(`^<p>|</p>\n$|<a href="https?://[^"]*">|</a>`)
	pieces := append(strings.Split("\\`*_~|[]()<>&#;!+-=:.1aé \n", ""), "amp", "https://example.org/", "a@b.org", "www.a.org")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		if page := wrapping.ReplaceAllString(renderMarkdown(Escape(text)), ""); strings.Contains(page, "<") || html.UnescapeString(page) != oneLine(text) {
			t.Fatalf("%q, escaped as %q, shows as %q", text, Escape(text), page)
		}
	})
}

func TestAReplyHasOneRe(t *testing.T) {
	for subject, want := range map[string]string{"Lunch": "Re: Lunch", "RE: aw:Re[2]: Lunch": "Re: Lunch", "Rent: May": "Re: Rent: May", "": "Re:"} {
		equal(t, subject, ReplySubject(subject), want)
	}
}

func BenchmarkCompose(b *testing.B) {
	for b.Loop() {
		if _, err := Compose(outgoing()); err != nil {
			b.Fatal(err)
		}
	}
}
