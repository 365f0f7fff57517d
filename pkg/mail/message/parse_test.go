package message

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

const plainMail = "From: Ada <ada@example.org>\nTo: envoy@example.org\nSubject: Lunch\nMessage-ID: <2@example.org>\n" +
	"References: <1@example.org>\nDate: Tue, 5 Jan 2027 14:00:00 +0000\nContent-Type: text/plain; " +
	"charset=utf-8\n\nAt noon?\n"

func multipart(subtype string, parts ...string) string {
	boundary := fmt.Sprint("b", len(strings.Join(parts, "")))
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=%s\n\npreamble\n--%[2]s\n%s\n--%[2]s--\nepilogue\n",
		subtype, boundary, strings.Join(parts, "\n--"+boundary+"\n"))
}

func entity(contentType, body string) string { return "Content-Type: " + contentType + "\n\n" + body }

func parse(t *testing.T, mail string) *Message {
	t.Helper()
	m, err := Parse(crlf(mail))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestBodiesAreReadable(t *testing.T) {
	const quoted, base = "Content-Transfer-Encoding: Quoted-Printable\n\n", "Content-Transfer-Encoding: base64\n\n"
	long := strings.Repeat("x", 5000)
	for name, c := range map[string][2]string{
		"unknown-8bit":       {entity("text/plain; charset=unknown-8bit", "Tschüß"), "Tschüß"},
		"no charset":         {"Subject: x\n\n" + long + "é", long + "é"},
		"UTF-8 called ASCII": {entity("text/plain; charset=us-ascii", "né"), "né"},
		"Latin-1 unlabelled": {entity("text/plain", "caf\xe9 noir"), "café noir"},
		"GB2312":             {entity("text/plain; charset=GB2312", "\xbb\xe1\xd2\xe9"), "会议"},
		"ISO-2022-JP":        {entity(`text/plain; charset="iso-2022-jp"`, "\x1b$B$O$$\x1b(B"), "はい"},
		"quoted-printable":   {quoted + "caf=c3=A9 =\nnoir, 1=2 =zz " + long + "=", "café noir, 1=2 =zz " + long},
		"damaged base64":     {base + "b25l IA==\n!dHdv\n", "one two"},
		"cp932":              {entity("text/plain; charset=CP932", "\x89\x94\x95\x4d"), "鉛筆"},
		"flowed": {entity("text/plain; format=flowed", "a \nb\n\n> c \n> d \n>> e\n From f\n-- \ng"),
			"a b\n\n> c d \n>> e\nFrom f\n-- \ng"},
		"flowed, delsp":      {entity("text/plain; format=Flowed; DelSp=Yes", "hip \npo"), "hippo"},
		"plain after HTML":   {multipart("alternative", entity("text/html", "<b>Hi</b>"), "\nHi"), "Hi"},
		"text around a file": {multipart("mixed", "\none", entity("image/png", "x"), "\ntwo"), "one\n\ntwo"},
		"cut off": {entity("multipart/mixed; boundary=b", "--b\n\none\n--bb\n--b\n\ntw"),
			"one\n--bb\n\ntw"},
		"boundary missing": {entity("multipart/mixed; boundary=b", "only this"), "only this"},
		"no header":        {"just some words", "just some words"},
		"HTML too deep":    {entity("text/html", strings.Repeat("<div>", 600)+"a &amp; b"), "> a & b"},
	} {
		equal(t, name, parse(t, c[0]).Text, c[1])
	}
}

func TestHTMLIsReadWhereThePlainVersionLacksSomething(t *testing.T) {
	const footer = " You get this mail as a customer of the shop on Mill Lane."
	for _, c := range []struct{ plain, page, want string }{
		{"At *noon*?", "<title>Mail 1</title><style>p{top:2px}</style>At <b>noon</b>?", "At *noon*?"},
		{"See https://a.example", `<a href="https://a.example">See</a>`, "See https://a.example"},
		{"A picture.", "<p hidden>Open me</p><img src=a.png>", "A picture."},
		{" ", "<b>rich</b>", "**rich**"},
		{"This mail needs HTML.", "Your parcel has come.", "Your parcel has come."},
		{"View online." + footer, "Code 7719." + footer, "Code 7719." + footer},
		{"Now 40 35", "Now <s>40</s> 35", "Now ~~40~~ 35"},
		{"$1999", "$19<sup>99</sup>", "$19^(99)"},
		{"Pay here", `Pay <a href="https://a.example">here</a>`, "Pay [here](https://a.example)"},
	} {
		equal(t, c.page, parse(t, multipart("alternative", "\n"+c.plain, entity("text/html", c.page))).Text, c.want)
	}
}

func TestWhatIsInDoubtIsRemarkedOn(t *testing.T) {
	for mail, want := range map[string]string{
		entity("text/plain", "\xd1\xf7\xb8\xf2"):                    "is a guess",
		entity("text/plain; charset=us-ascii", "caf\xe9 noir"):      "is a guess",
		entity("text/plain; charset=utf-7", "+AKM-5"):               "does not know",
		entity("text/plain; charset=iso-2022-kr", "a"):              "does not know",
		entity("text/plain; charset=utf-8", "caf\xe9"):              "do not fit",
		entity("text/plain", "h\x00i\x00"):                          "do not fit",
		"Subject: \xd1\xf7\xb8\xf2\n\nHi":                           "The subject is not UTF-8",
		entity("text/html", "<p hidden>x</p>y"):                     "hidden from view",
		entity("text/html", strings.Repeat("<div>", 600)):           "too deeply nested",
		entity("text/plain", "café \ufffd"):                         "",
		entity("text/plain; charset=iso-8859-1", "caf\xe9 au lait"): "",
	} {
		got := strings.Join(parse(t, mail).Remarks, " ")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%.60q has the remarks %q, want %q", mail, got, want)
		}
	}
}

func TestAttachmentsAreListedWithSafeNames(t *testing.T) {
	file := func(disposition string) string {
		return "Content-Disposition: " + disposition + "\n" + entity("application/pdf", "x")
	}
	m := parse(t, multipart("signed", multipart("mixed",
		multipart("alternative", "\nhello",
			multipart("mixed", entity("text/html", "hello"), file("inline; filename=apple.pdf"))),
		entity("application/octet-stream", "x"),
		entity("image/png", "x"),
		file(`attachment; filename="../../etc\\pass<wd>"`),
		file(`attachment; filename=".."`),
		file("attachment; filename=two words.pdf; size=1"),
		file("attachment; filename=fallback; filename*0*=iso-8859-1'de'T%FC;\n filename*1=\"r.pdf\""),
		file(`attachment; filename="=?utf-8?q?Z=C3=BCge.pdf?="`),
		file("attachment; filename=\""+strings.Repeat("é", 200)+".pdf\""),
		entity("text/csv; charset=Shift_JIS; name=a.csv", "x"),
	), entity("application/pkcs7-signature; name=smime.p7s", "x")))
	var names []string
	for _, a := range m.Attachments {
		names = append(names, a.Name)
		equal(t, a.Name, string(a.Data), "x")
	}
	equal(t, "names", names, []string{"apple.pdf", "attachment-2", "attachment-3.png", "passwd", "attachment-5.pdf",
		"two words.pdf", "Tür.pdf", "Züge.pdf", strings.Repeat("é", 90) + ".pdf", "a.csv"})
	equal(t, "type", m.Attachments[9].Type, "text/csv; charset=shift_jis")
	equal(t, "text", m.Text, "hello")
}

func TestAttachedMailIsParsedApart(t *testing.T) {
	m := parse(t, multipart("mixed", "\nsee this",
		entity("message/rfc822", "Subject: Bill\n"+multipart("mixed", "\npay", entity("application/pdf", "x")))))
	inner := m.Attachments[0].Mail
	equal(t, "texts", []string{m.Text, inner.Subject, inner.Text, inner.Attachments[0].Name},
		[]string{"see this", "Bill", "pay", "attachment-1.pdf"})
	equal(t, "bounced", m.Bounced, nil)
}

func TestABounceNamesTheReturnedMail(t *testing.T) {
	status := entity("message/delivery-status", "Status: 5.1.1")
	const report = "report; report-type=delivery-status"
	for name, mail := range map[string]string{
		"attached": multipart(report, "\nFailed.", status, entity("message/rfc822", plainMail)),
		"headers":  multipart(report, status, entity("text/rfc822-headers", plainMail)),
		"pasted":   "From: MAILER-DAEMON@example.net\n\nStatus: 5.1.1\n\nReturn-Path: <a@example.org>\n" + plainMail,
	} {
		m := parse(t, mail)
		equal(t, name, m.Bounced, []string{"2@example.org", "1@example.org"})
		equal(t, name+" gives the cause", strings.Contains(m.Text, "5.1.1"), true)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	parts := func(n int) string {
		return multipart("mixed", strings.Split(strings.Repeat("\nx,", n-1)+"\nx", ",")...)
	}
	nested := func(n int) string { return strings.Repeat(entity("message/rfc822", ""), n) + plainMail }
	encoded := "Content-Transfer-Encoding: quoted-printable\n" + entity("message/rfc822", "")
	for mail, want := range map[string]string{
		parts(1000): "", parts(1001): "1,000 parts", nested(50): "", nested(51): "50 levels",
		multipart("mixed", entity("message/rfc822", parts(600)), parts(600)): "1,000 parts",
		strings.Repeat("x", MaxSize+1):                                       "64 MB",
		strings.Repeat(encoded, 40) + strings.Repeat("x", 3<<20):             "100 MB unpacked",
	} {
		got := ""
		_, err := Parse([]byte(mail))
		if limit, ok := errors.AsType[*LimitError](err); ok {
			got = limit.Limit
		}
		equal(t, "limit", got, want)
	}
}

func TestALargeAttachmentIsCopiedOnce(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789"), 400_000)
	raw := crlf(multipart("mixed", "\nhi", "Content-Transfer-Encoding: base64\n"+
		entity("application/pdf", base64.StdEncoding.EncodeToString(data))))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m, err := Parse(raw)
	Identity(raw)
	runtime.ReadMemStats(&after)
	used := int(after.TotalAlloc - before.TotalAlloc)
	if err != nil || !bytes.Equal(m.Attachments[0].Data, data) || used > len(data)*3/2 {
		t.Fatalf("reading %d bytes took %d, error %v", len(data), used, err)
	}
}

func TestDecodeTextHonoursMarkAndLabel(t *testing.T) {
	equal(t, "UTF-16", DecodeText([]byte("\xff\xfeh\x00\xe9\x00"), "text/plain; charset=utf-8"), "hé")
	equal(t, "UTF-8 mark", DecodeText([]byte("\ufeffhé"), ""), "hé")
	equal(t, "label", DecodeText([]byte("\x80"), "text/csv; charset=windows-1252"), "€")
	equal(t, "meta", DecodeText([]byte("<meta charset=koi8-r>\xe4\xc1"), "text/html"), "<meta charset=koi8-r>Да")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(plainMail))
	f.Add([]byte(multipart("mixed", entity("text/plain; format=flowed; delsp=yes", "> a \n> b"),
		entity("message/rfc822", plainMail), entity("application/ms-tnef", winmail), entity(smime, signed(plainMail)),
		"Content-Transfer-Encoding: base64\n"+entity("a/b; name*0*=x''%41; name*1=b", "QQ==QQ"),
		"Content-Transfer-Encoding: quoted-printable\n"+entity("text/calendar", "DTSTART;TZID=3Dx:2027=\n0105"))))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := Parse(raw)
		if err != nil {
			return
		}
		equal(t, "text is UTF-8", utf8.ValidString(m.Text), true)
		for _, a := range m.Attachments {
			if a.Name == "" || a.Name[0] == '.' || strings.ContainsAny(a.Name, "/\\\n\x00") {
				t.Fatalf("unsafe name %q", a.Name)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	raw := crlf(plainMail)
	for b.Loop() {
		if _, err := Parse(raw); err != nil {
			b.Fatal(err)
		}
	}
}
