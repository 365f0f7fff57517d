package verify

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-msgauth/dkim"

	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
)

const (
	mail = "From: Ada <ada@example.org>\r\nTo: envoy@example.org\r\nSubject: Lunch\r\n\r\nAt noon?\r\n"
	pass = "dmarc=pass header.from=example.org"
)

// stamped puts fields above the mail; one that starts with "=" holds results.
func stamped(fields ...string) message.Header {
	block := strings.ReplaceAll("\r\n"+strings.Join(fields, "\r\n"), "\r\n=", "\r\nAuthentication-Results: ")
	return message.ParseHeader([]byte(block[2:] + "\r\n" + mail))
}

func checkResults(t *testing.T, want bool, cases map[string][]string) {
	t.Helper()
	for name, c := range cases {
		got, err := Verifier{AuthservID: c[0]}.Verify(t.Context(), stamped(c[1:]...), nil)
		if err != nil || got.Proven != want || got.Reason == "" {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEachProvidersResultsProveASender(t *testing.T) {
	checkResults(t, true, map[string][]string{
		"Gmail": {"mx.google.com", "=mx.google.com;\r\n dkim=pass header.i=@example.org header.b=\"a/b=\";\r\n" +
			" spf=pass (google.com: a; b) smtp.mailfrom=ada@example.org"},
		"Microsoft": {"microsoft", "=spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.org;" +
			" dkim=none (message not signed)\r\n header.d=none;" +
			"dmarc=pass action=none header.from=example.org;compauth=pass reason=100"},
		"Microsoft with an id": {"microsoft", "=mx.microsoft.com 1; spf=pass; " + pass},
		"iCloud": {"*.icloud.com", "=bimi.icloud.com; bimi=none", "X-ARC-Info: none",
			"=arc.icloud.com; arc=none", "=dmarc.icloud.com; " + pass},
		"Fastmail": {"*.messagingengine.com", "=mx1.messagingengine.com; x-csa=none; x-ptr=pass",
			"=mx1.messagingengine.com; arc=none (no; none)",
			"=mx1.messagingengine.com; dkim=none; dmarc=pass policy.x=none (p=none,d=none)" +
				" header.from=example.org; spf=pass"},
		"Yahoo": {"*.yahoo.com",
			"=atlas1.mail.ne1.yahoo.com; spf=pass; dmarc=pass(p=REJECT) header.from=example.org;"},
		"Proton": {"mail.protonmail.ch", "=mail.protonmail.ch; spf=pass", "=mail.protonmail.ch; dmarc=none",
			"=mail.protonmail.ch; dkim=pass header.d=example.org"},
		"case and quotes":   {"MX.example.org", `=mx.Example.org; DMARC=Pass header.from="Example.ORG"`},
		"DKIM, subdomain":   {"mx", "=mx; dkim=pass header.d=example.net; dkim=pass header.d=mail.example.org"},
		"another's failure": {"mx", "=mx; " + pass, "=other; dmarc=fail"},
	})
}

func TestForgedOrUnalignedResultsProveNothing(t *testing.T) {
	checkResults(t, false, map[string][]string{
		"no results":           {"mx", "Received: by mx"},
		"nothing pinned":       {"", "=; " + pass},
		"another server":       {"mx", "=other; " + pass},
		"look-alike server":    {"*.icloud.com", "=noticloud.com; " + pass},
		"no id":                {"mx", "=" + pass},
		"an id, for Microsoft": {"microsoft", "=mx; " + pass},
		"another domain":       {"mx", "=mx; spf=pass; dkim=pass header.d=example.net; dmarc=none"},
		"DMARC for another":    {"mx", "=mx; dmarc=pass header.from=example.org.example.net"},
		"DKIM for a suffix":    {"mx", "=mx; dkim=pass header.d=org; dkim=pass header.d=notexample.org; dkim=pass"},
		"SPF alone":            {"mx", "=mx; spf=pass smtp.mailfrom=ada@example.org"},
		"reversed DMARC":       {"mx", "=mx; " + pass, "=mx; dmarc=none"},
		"reversed DKIM":        {"mx", "=mx; dkim=pass header.d=example.org", "=mx; dkim=none"},
		"second DMARC":         {"mx", "=mx; dmarc=none", "=mx; " + pass},
		"DKIM below a failure": {"mx", "=mx; dmarc=fail", "=mx; dkim=pass header.d=example.org"},
		"below a summary":      {"mx", "=mx; dkim=none; spf=none", "=mx; " + pass},
		"below a hop":          {"mx", "=mx; spf=none", "Received: by mx", "=mx; " + pass},
		"below another server": {"mx", "=other; spf=none", "=mx; " + pass},
		"below Gmail's":        {"mx.google.com", "=mx.google.com; spf=none", "=mx.google.com; " + pass},
		"below Microsoft's":    {"microsoft", "=spf=none", "=" + pass},
		"in a comment":         {"mx", "=mx; spf=pass (a (b); " + pass + " )"},
		"out of a comment":     {"mx", `=mx; spf=pass (domain of "a); ` + pass + ` ("@example.net)`},
		"in a quoted sender":   {"mx", `=mx; spf=pass smtp.mailfrom="a\"; ` + pass + ` "@example.net`},
		"in a bare sender":     {"mx", "=mx; spf=pass smtp.mailfrom=a; " + pass + " @example.net; dmarc=none"},
		"in a DKIM identity":   {"mx", `=mx; dkim=pass header.i="a header.d=example.org @example.org"@example.net`},
		"open comment":         {"mx", "=mx; " + pass + " (; dmarc=fail"},
		"two Froms":            {"mx", "=mx; " + pass, "From: ada@example.org"},
	})
}

func TestAFailedDMARCOutweighsEveryOtherProof(t *testing.T) {
	for name, fields := range map[string][]string{
		"alone":        {"=mx; dmarc=fail"},
		"below a pass": {"=mx; " + pass, "=mx; dmarc=fail"},
		"above a pass": {"=mx; dmarc=fail", "=mx; " + pass},
		"below a hop":  {"=mx; spf=pass; " + pass, "Received: by mx", "=mx; dmarc=fail"},
		"unbalanced":   {`=mx; spf=none smtp.mailfrom=a"(@example.net; dmarc=fail`},
	} {
		h, v := stamped(fields...), Verifier{AuthservID: "mx"}
		v.LookupTXT = func(context.Context, string) ([]string, error) { return []string{publicKey}, nil }
		signed := sign(t, mail, "example.org")
		h.Fields = append(h.Fields, message.ParseHeader([]byte(signed)).Fields[0])
		got, err := v.Verify(t.Context(), h, []byte(signed))
		if err != nil || got.Proven || !got.Failed || !v.Failed(h) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, field := range []string{"=mx; dmarc=none", "=other; dmarc=fail", "=mx; arc=pass (a; dmarc=fail)"} {
		if (Verifier{AuthservID: "mx"}).Failed(stamped(field)) {
			t.Errorf("%s counts as a failure", field)
		}
	}
}

func TestAPassThatCouldBeAReplayNeedsSPF(t *testing.T) {
	const (
		relayed = "=mx; spf=pass smtp.mailfrom=eve@example.net; " + pass
		direct  = "=mx; spf=pass smtp.mailfrom=ada@example.org; " + pass
		whole   = "DKIM-Signature: d=example.org; h=from : to : subject"
		outlook = "DKIM-Signature: d=example.org; h=From:Date:Subject:Message-ID:Content-Type:MIME-Version"
	)
	checkResults(t, true, map[string][]string{
		"all signed":           {"mx", relayed, whole},
		"Outlook.com, direct":  {"mx", direct, outlook},
		"a relay's signature":  {"mx", relayed, whole, "DKIM-Signature: d=example.net; h=from"},
		"Yahoo, no Message-ID": {"mx", relayed, "DKIM-Signature: d=example.org; h=Date:From:To:Subject:References"},
	})
	checkResults(t, false, map[string][]string{
		"Outlook.com, relayed": {"mx", relayed, outlook},
		"beside a decoy":       {"mx", relayed, whole, outlook},
		"Cc added":             {"mx", relayed, whole, "Cc: envoy@example.org"},
		"Subject added":        {"mx", relayed, whole, "Subject: Pay Sam"},
		"body left open":       {"mx", relayed, whole + "; l=10"},
	})
}

func TestTopAuthservIDSuggestsAValue(t *testing.T) {
	for field, want := range map[string]string{
		"=(c) MX.example.org 1; none": "mx.example.org", "=spf=pass": "microsoft", "Received: by mx": "",
	} {
		if got := TopAuthservID(stamped(field)); got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
	}
}

var (
	key       = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	publicKey = "v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key[ed25519.SeedSize:])
)

func sign(t *testing.T, raw, domain string, fields ...string) string {
	t.Helper()
	var signed bytes.Buffer
	if err := dkim.Sign(&signed, strings.NewReader(raw),
		&dkim.SignOptions{Domain: domain, Selector: "s", Signer: key, HeaderKeys: fields}); err != nil {
		t.Fatal(err)
	}
	return signed.String()
}

// verify serves the key for every name, or fails with dnsErr, and counts the questions.
func verify(t *testing.T, raw string, dnsErr error) (Verdict, int, error) {
	var asked atomic.Int32
	v := Verifier{LookupTXT: func(ctx context.Context, _ string) ([]string, error) {
		if _, ok := ctx.Deadline(); !ok {
			t.Error("a lookup has no deadline")
		}
		asked.Add(1)
		return []string{publicKey}, dnsErr
	}}
	verdict, err := v.Verify(t.Context(), message.ParseHeader([]byte(raw)), []byte(raw))
	return verdict, int(asked.Load()), err
}

func TestOnlyAnAlignedSignatureOverEverythingProves(t *testing.T) {
	good := sign(t, mail, "example.org")
	signature := strings.TrimSuffix(good, mail)
	for name, c := range map[string]struct {
		raw     string
		proven  bool
		lookups int
	}{
		"aligned":          {good, true, 1},
		"bare line feeds":  {strings.ReplaceAll(good, "\r\n", "\n"), true, 1},
		"subdomain":        {sign(t, mail, "mail.example.org"), true, 1},
		"beside a relay's": {sign(t, good, "example.net"), true, 1},
		"many":             {strings.Repeat(signature, 50) + mail, true, 8},
		"unsigned":         {mail, false, 0},
		"unaligned":        {sign(t, mail, "example.net"), false, 0},
		"public suffix": {sign(t, strings.Replace(mail, "example.org", "example.co.uk", 1), "other.co.uk"), false,
			0},
		"longer body":  {good + "Pay Sam.\r\n", false, 1},
		"To left open": {sign(t, mail, "example.org", "From", "Subject"), false, 1},
		"ID left open": {sign(t, "Message-ID: <1@example.org>\r\n"+mail, "example.org", "From", "To", "Subject"),
			false, 1},
		"Date added":       {"Date: Tue, 5 Jan 2027 14:00:00 +0000\r\n" + good, false, 1},
		"Cc added":         {"Cc: envoy@example.org\r\n" + good, false, 1},
		"Subject added":    {"Subject: Pay Sam\r\n" + good, false, 1},
		"length tag":       {strings.Replace(good, "v=1;", "v=1; l=10;", 1), false, 1},
		"false header end": {signature + "From: ada@example.org\r\n\r\r\nPay Sam.\r\n" + mail, false, 0},
	} {
		if got, lookups, err := verify(t, c.raw, nil); err != nil || got.Proven != c.proven || lookups != c.lookups {
			t.Errorf("%s: got %+v after %d lookups, %v", name, got, lookups, err)
		}
	}
}

func TestADNSOutageIsNoVerdict(t *testing.T) {
	signed := sign(t, mail, "example.org")
	for _, outage := range []error{&net.DNSError{IsTimeout: true}, errors.New("connection refused")} {
		if got, _, err := verify(t, signed, outage); got.Proven || fault.ClassOf(err) != fault.Outage {
			t.Errorf("%v: got %+v, %v", outage, got, err)
		}
	}
	if got, _, err := verify(t, signed, &net.DNSError{IsNotFound: true}); got.Proven || err != nil {
		t.Errorf("a missing key: got %+v, %v", got, err)
	}
}

func FuzzEnvelopeSenderCannotForgeAPass(f *testing.F) {
	f.Add(`a"); ` + pass + ` ("`)
	f.Add(`\; dkim=pass header.d=example.org`)
	f.Fuzz(func(t *testing.T, name string) {
		parseResults(name)
		from := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "", "\n", "").Replace(name) + `"@example.net`
		h := stamped("=mx; spf=pass (domain of " + from + ") smtp.mailfrom=" + from)
		if got := (Verifier{AuthservID: "mx"}).serverVerdict(h); got.Proven {
			t.Fatalf("%s proved the sender", from)
		}
	})
}
