package message

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func crlf(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r\n")) }

func TestFromIsNeverReadOutOfANameOrComment(t *testing.T) {
	for value, want := range map[string]Address{
		`Ada <ADA@Example.org>`:                       {"Ada", "ada@example.org"},
		`"ada@example.org" <sam@example.net>`:         {"ada@example.org", "sam@example.net"},
		`"<ada@example.org>" <sam@example.net>`:       {"<ada@example.org>", "sam@example.net"},
		`"\" <ada@example.org>, " <sam@example.net>`:  {`" <ada@example.org>,`, "sam@example.net"},
		`ada@example.org <sam@example.net>`:           {"ada@example.org", "sam@example.net"},
		`(a (b) <ada@example.org>) sam@example.net`:   {"", "sam@example.net"},
		`Lovelace, Ada <ada@example.org>`:             {"Ada", "ada@example.org"},
		`Ada L ada@example.org`:                       {"", "ada@example.org"},
		`Friends: Bo <bo@example.org>;`:               {"Bo", "bo@example.org"},
		`=?iso-8859-1?q?J=F6rg?= <j@example.org>`:     {"Jörg", "j@example.org"},
		"\u212aim@example.org":                        {"", "\u212aim@example.org"},
		`"ada@example.org"`:                           {},
		`"Ada <ada@example.org>`:                      {},
		`(ada@example.org)`:                           {},
		`=?utf-8?q?ada@example.org?=`:                 {},
		`=?utf-8?q?=3Cada=40example.org=3E?=`:         {},
		`<ada@example.org> <sam@example.net>`:         {},
		`=?utf-8?q?<ada@example.org>?= <s@example.n>`: {},
	} {
		equal(t, value, ParseHeader([]byte("From: "+value)).From, want)
	}
}

func TestOnlyOneAddressIsCanonical(t *testing.T) {
	const bob = "bob@example.net"
	for _, typed := range []string{
		" Bob@Example.net ", "Bob Ross <bob@example.net>", "mailto:" + bob, `"ada@example.org" <bob@example.net>`,
		`"Ross, Bob" <bob@example.net>`, bob + " (Bob)",
	} {
		equal(t, typed, CanonicalAddress(typed), bob)
	}
	for _, typed := range []string{
		"", "bob", "bob@localhost", bob + ", ada@example.org", bob + "\r\nBcc: ada@example.org", "bob@[192.0.2.1]",
		`"bob@example.net"@example.org`, "big " + bob, "ada@example.org <bob@example.net>", "Team: " + bob + ";",
		"ada, " + bob, "b..b@example.net", bob + " (", "<" + bob,
	} {
		equal(t, typed, CanonicalAddress(typed), "")
	}
}

func TestDoubledHeadersAreNoticed(t *testing.T) {
	for header, want := range map[string]bool{
		"From: a@example.org\nTo: b@example.org, c@example.org": false,
		`From: "a@example.org, b" <a@example.org>`:              false,
		"From: a@example.org, b@example.net":                    true,
		"From: a@example.org, b@example.net c@example.net":      true,
		"From: a@example.org\nFROM : b@example.net":             true,
		"From: a@example.org\n\r\r\nFrom: b@example.net":        true,
		"To: a@example.org\nto: b@example.org":                  true,
		"Cc: a@example.org\nCc:":                                true,
	} {
		equal(t, header, ParseHeader([]byte(header)).Doubled, want)
	}
}

func TestAnEndlessHeaderNamesNoSender(t *testing.T) {
	raw := "From: a@example.org\n" + strings.Repeat("X-Pad: x\n", maxHeader/8) + "From: b@example.net\n\n"
	equal(t, "From", ParseHeader([]byte(raw)).From, Address{})
}

func TestSubjectsAreOneReadableLine(t *testing.T) {
	for value, want := range map[string]string{
		"Grüße":                                  "Grüße",
		"Gr\xfc\xdfe":                            "Grüße",
		"one\r\n\ttwo":                           "one two",
		"=?gb2312?B?u+HS6Q==?=":                  "会议",
		"=?utf-8?q?a=0D=0ABcc:_x=1B?=":           "a Bcc: x",
		"=?utf-8?q?caf=C3?=\r\n =?utf-8?q?=A9?=": "café",
		"=?gb2312?B?u+HS?=\r\n =?GB2312?Q?=E9?=": "会议",
		"a =?utf-8*en?q?b_c?= d =?koi8-r?b?5ME?= =?utf-8?q?!?=": "a b c d Да!",
		"=?unknown-8bit?q?K=C3=B6ln?=":                          "Köln",
		"\xe4\xc1\nContent-Type: text/plain; charset=koi8-r":    "Да",
	} {
		equal(t, value, ParseHeader([]byte("Subject: "+value+"\r\n\r\n")).Subject, want)
	}
}

func TestThreadIDsComeInOrderWithoutRepeats(t *testing.T) {
	h := ParseHeader(crlf("In-Reply-To: <c@x> (Bo's)\nReferences: <a@x>,<b@x>\n <a@x>\n" +
		"message-id: bare@x\nDate: 5 Jan 2027 14:00 +0100\n"))
	equal(t, "References", h.References, []string{"a@x", "b@x", "c@x"})
	equal(t, "ID", h.ID, "bare@x")
	equal(t, "hour", h.Date.UTC().Hour(), 13)
}

func TestAutomaticMailIsRecognised(t *testing.T) {
	for header, want := range map[string]bool{
		"Auto-Submitted: Auto-Replied": true, "Auto-Submitted: No (a person)": false, "Return-Path: < >": true,
		"Return-Path: <a@example.org>": false, "Precedence: Bulk": true, "Precedence: first-class": false,
		"List-Unsubscribe: <mailto:x@example.org>": true, "Content-Type: Multipart/Report; boundary=x": true,
		"X-Autoreply: yes": true, "From: MAILER-DAEMON": true, "From: shop-no-reply@example.org": true,
		"From: DoNotReply@example.org": true, "From: bruno.reply@example.org": false, "Feedback-ID: a:b": false,
		"X-Auto-Response-Suppress: All": false,
	} {
		equal(t, header, ParseHeader([]byte(header)).Automatic, want)
	}
	for value, want := range map[string]bool{"All": true, "DR, RN": true, "OOF,AutoReply": true, "NDR, OOF": false} {
		equal(t, value, ParseHeader([]byte("X-Auto-Response-Suppress: "+value)).NoAutoReply, want)
	}
}

func TestIdentitySurvivesDeliveryAndTellsMailsApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		subject := rapid.StringMatching(`[a-z]{1,9}`).Draw(t, "subject")
		body := rapid.StringMatching(`[a-c\n ]{0,20}x`).Draw(t, "body")
		mail := "Message-ID: <1@x>\nSubject: on " + subject + "\n\n" + body
		id := Identity([]byte(mail))
		again := Identity(crlf("Received: by mx\nCc: b@x\nIn-Reply-To: <2@x>\nSubject: new\n" +
			strings.Replace(mail, "on ", "on\n\t", 1) + "\n"))
		if id != again || !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(id) {
			t.Fatalf("one mail is both %s and %s", id, again)
		}
		for _, other := range []string{mail + "y", "Date: now\n" + mail, strings.Replace(mail, "on ", "of ", 1)} {
			if Identity([]byte(other)) == id {
				t.Fatalf("%q has the identity of %q", other, mail)
			}
		}
	})
}

func FuzzParseHeader(f *testing.F) {
	f.Add([]byte("From: \"a\\\"\" (b) <@r:c@d>, g: e@f;\r\nSubject: =?x?b?QQ==?=\r\n b\r\nReferences: <a> " +
		"<b>\r\n\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		h := ParseHeader(raw)
		if strings.ContainsAny(h.Subject+h.From.String()+h.ID, "\r\n\x00") {
			t.Fatalf("a control character survived: %q %q %q", h.Subject, h.From, h.ID)
		}
	})
}

func BenchmarkParseHeader(b *testing.B) {
	raw := crlf(strings.Repeat("Received: from a.example.org\n by b.example.org; Tue, 5 Jan 2027 14:00:00 +0000\n",
		10) + plainMail)
	for b.Loop() {
		ParseHeader(raw)
	}
}
