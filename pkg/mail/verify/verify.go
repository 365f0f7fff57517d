// Package verify decides whether a mail really comes from the domain in its
// From. It fails closed: whatever is missing or ambiguous proves nothing. A
// DNS outage is an error and no verdict.
package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/publicsuffix"

	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
)

// Verifier checks senders.
type Verifier struct {
	// AuthservID names the receiving server whose results count: an exact id,
	// a pattern such as "*.icloud.com", "microsoft", or "" for none.
	AuthservID string
	// LookupTXT finds DKIM keys, several at once. Nil means the system's resolver.
	LookupTXT func(ctx context.Context, name string) ([]string, error)
}

// Verdict says whether From is proven, and by what or why not.
type Verdict struct {
	Proven bool
	// Failed says that the receiving server found From to be forged, which outweighs every other proof.
	Failed bool
	Reason string
}

// Verify asks the receiving server's results and then, unless raw is nil, the
// mail's own DKIM signatures. Its only error is a temporary fault.
func (v Verifier) Verify(ctx context.Context, h message.Header, raw []byte) (Verdict, error) {
	if v.Failed(h) {
		reason := fmt.Sprintf("DMARC failed for %s at %s", domainOf(h.From.Addr), v.AuthservID)
		return Verdict{Failed: true, Reason: reason}, nil
	}
	if h.Doubled || h.From.Addr == "" {
		return Verdict{Reason: "the mail has no single From, or repeats To or Cc"}, nil
	}
	server := v.serverVerdict(h)
	if server.Proven || raw == nil {
		return server, nil
	}
	own, err := v.signatureVerdict(ctx, h, raw)
	if err == nil && !own.Proven {
		own.Reason = server.Reason + "; " + own.Reason
	}
	return own, err
}

// signatureVerdict leaves l= tags and weak keys to the library, which refuses them.
func (v Verifier) signatureVerdict(ctx context.Context, h message.Header, raw []byte) (Verdict, error) {
	domain := domainOf(h.From.Addr)
	reason := "the mail has no DKIM signature of " + domain
	if h.Get("DKIM-Signature") == "" {
		return Verdict{Reason: reason}, nil
	}
	// With too many signatures, or a broken one, the others are still judged.
	signatures, _ := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{
		MaxVerifications: 8,
		LookupTXT:        func(name string) ([]string, error) { return v.lookupKey(ctx, name, domain) },
	})
	var outage error
	for _, s := range signatures {
		switch gap := unsignedField(h, s.HeaderKeys, "From", "To", "Cc", "Subject", "Message-ID", "Date"); {
		case !aligned(s.Domain, domain):
		case gap != "":
			reason = "the DKIM signature does not cover " + gap
		case s.Err == nil:
			return Verdict{Proven: true, Reason: "the DKIM signature of " + s.Domain + " is valid"}, nil
		case dkim.IsTempFail(s.Err):
			outage = fault.Temporary(fmt.Errorf("look up the DKIM key of %s: %w", domain, s.Err))
		default:
			reason = fmt.Sprintf("the DKIM signature is not valid (%v)", s.Err)
		}
	}
	return Verdict{Reason: reason}, outage
}

// lookupKey asks only about From's organisation, and takes every failure but
// "no such name" for an outage.
func (v Verifier) lookupKey(ctx context.Context, name, domain string) ([]string, error) {
	if !aligned(name, domain) {
		return nil, errors.New("not aligned with From")
	}
	if v.LookupTXT == nil {
		v.LookupTXT = net.DefaultResolver.LookupTXT
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	records, err := v.LookupTXT(ctx, name)
	if dns, ok := errors.AsType[*net.DNSError](err); err != nil {
		return nil, &net.DNSError{Err: err.Error(), Name: name, IsTemporary: !ok || !dns.IsNotFound}
	}
	return records, nil
}

// unsignedField names a field that a signature leaves open: a required one that it
// does not list, or one that is repeated. DKIM signs the lowest of a repeated
// field, while a reader believes the topmost.
func unsignedField(h message.Header, signed []string, required ...string) string {
	for _, name := range required {
		listed := slices.ContainsFunc(signed, func(key string) bool { return strings.EqualFold(key, name) })
		if n := len(h.Values(name)); n > 1 || n == 1 && !listed {
			return name
		}
	}
	for _, name := range []string{"Content-Type", "Content-Transfer-Encoding"} {
		if len(h.Values(name)) > 1 {
			return name
		}
	}
	return ""
}

// replayablePart names what someone who got this mail could have changed before
// sending it on, with its signature still valid. The server does not say which
// signature passed, so each one of From's domain must cover everything.
func replayablePart(h message.Header) string {
	for _, signature := range h.Values("DKIM-Signature") {
		tags := map[string]string{}
		for tag := range strings.SplitSeq(strings.Join(strings.Fields(signature), ""), ";") {
			name, value, _ := strings.Cut(tag, "=")
			tags[name] = value
		}
		switch gap := unsignedField(h, strings.Split(tags["h"], ":"), "To", "Cc", "Subject"); {
		case !aligned(tags["d"], domainOf(h.From.Addr)):
		case tags["l"] != "":
			return "the end of the body"
		case gap != "":
			return gap
		}
	}
	return ""
}

func domainOf(addr string) string { return addr[strings.LastIndex(addr, "@")+1:] }

// organisation returns the registered domain that name lies in, or else name.
func organisation(name string) string {
	if registered, err := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(name)); err == nil {
		return registered
	}
	return strings.ToLower(name)
}

// aligned is DMARC's relaxed alignment (RFC 7489 section 3.1).
func aligned(a, b string) bool { return organisation(a) == organisation(b) }
