package message

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// costlyMails returns mails of about n repeats, each of a kind whose cost could grow faster than its size.
func costlyMails(n int) map[string]string {
	times := func(text string) string { return strings.Repeat(text, n) }
	numbered := func(format string, count int) string {
		var out strings.Builder
		for i := range count {
			fmt.Fprintf(&out, format, i)
		}
		return out.String()
	}
	page := func(parts ...string) string { return entity("text/html", strings.Join(parts, "")) }
	unclosed, deep := "<div>"+numbered("<b id=%d>", 400)+"</div>", strings.Repeat("<div>", 400)
	return map[string]string{
		"unclosed tags":        page(unclosed, times("<p>x")),
		"unclosed tags in svg": page("<svg><style>", unclosed, times("<p>x")),
		"an unclosed link":     page(`<p><a href="`, times("long"), `">`, times("<p>x")),
		"many bodies":          page(numbered("<body a%d>", n)),
		"many attributes":      page("<p ", numbered("a%d ", n), ">x"),
		"adjacent bold":        page(times("<b>some words</b>")),
		"text outside cells":   page("<table>", times("some words<tr>")),
		"nested tables":        page(strings.Repeat("<table><tr><td>a<td>", 100), times("<p>x")),
		"spanned cells":        page("<table><tr><td colspan=9999 rowspan=999999>a<td>b", times("<tr><td>x")),
		"deep quotes":          page(strings.Repeat("<blockquote><ul><li>", 100), "<pre>", times("x\n")),
		"rules times elements": page("<style>", times("p{top:0}"), "</style>", times("<p>x")),
		"a backtracking rule":  page("<style>i", strings.Repeat(" div", 20), " p{top:0}</style>", deep, times("<p>x")),
		"a long class": page("<style>", times("[class*=b]{top:0}"), "</style><p class=", times("aaaaaaaa"),
			">x"),
		"open braces":        page("<style>", times("@a{"), times("b{top:0}")),
		"a long name":        entity("a/b; name="+times("<<"), "x"),
		"encoded words":      "Subject: " + times("=?a?q?b?= =?c?b?") + "\n\nx",
		"addresses":          "To: " + times("a <b@c>, ") + "\n\nx",
		"fields in the text": "\n" + times("a: b@c\n"),
		"known quotes":       "\nHi\n" + numbered("> line %d\n", n),
		"soft breaks":        "Content-Transfer-Encoding: quoted-printable\n\n" + times("=  ="),
	}
}

func readAsARunDoes(mail string) {
	if m, err := Parse([]byte(mail)); err == nil {
		Fresh(WithoutKnown(m.Text, []string{m.Text}))
	}
}

func TestMemoryGrowsNoFasterThanTheMail(t *testing.T) {
	for name, mail := range costlyMails(4000) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		readAsARunDoes(mail)
		runtime.ReadMemStats(&after)
		if used := int(after.TotalAlloc - before.TotalAlloc); used > 1000*len(mail) {
			t.Errorf("%s: %d bytes took %d", name, len(mail), used)
		}
	}
}

// BenchmarkCostlyMails shows a cost that is not linear as a speed that falls with the size.
func BenchmarkCostlyMails(b *testing.B) {
	for _, n := range []int{4000, 40_000} {
		for name, mail := range costlyMails(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(mail)))
				for b.Loop() {
					readAsARunDoes(mail)
				}
			})
		}
	}
}
