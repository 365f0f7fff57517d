package verify

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dkim"

	"envoy/pkg/mail/message"
)

// OneClick reports whether a mail offers RFC 8058's one-click unsubscription,
// with both of its headers under one valid DKIM signature. The signer need not
// be From's domain, since lists are often sent by a service. A key that cannot
// be looked up proves nothing.
func (v Verifier) OneClick(ctx context.Context, h message.Header, raw []byte) bool {
	const targets, post = "List-Unsubscribe", "List-Unsubscribe-Post"
	// DKIM signs the lowest of a repeated field, so one added on top would go unnoticed.
	if len(h.Values(targets)) != 1 || len(h.Values(post)) != 1 ||
		!strings.EqualFold(h.Get(post), "List-Unsubscribe=One-Click") {
		return false
	}
	signatures, _ := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{
		MaxVerifications: 8,
		LookupTXT:        func(name string) ([]string, error) { return v.lookupKey(ctx, name, name) },
	})
	return slices.ContainsFunc(signatures, func(s *dkim.Verification) bool {
		covers := func(field string) bool {
			return slices.ContainsFunc(s.HeaderKeys, func(key string) bool { return strings.EqualFold(key, field) })
		}
		return s.Err == nil && covers(targets) && covers(post)
	})
}
