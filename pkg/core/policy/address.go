package policy

import (
	"regexp"
	"slices"
	"strings"

	"envoy/pkg/core/task"
)

// IsOwner reports whether address is an owner's.
func (r Rules) IsOwner(address string) bool { return slices.Contains(r.Owners, address) }

// IsSelf reports whether address is Envoy's, plain or secret.
func (r Rules) IsSelf(address string) bool {
	return address == r.Address || r.Tag != "" && address == r.SecretAddress()
}

// SecretAddress is the address that proves an owner, or "" if there is none.
func (r Rules) SecretAddress() string {
	if r.Tag == "" {
		return ""
	}
	local, domain, _ := strings.Cut(r.Address, "@")
	return local + "+" + r.Tag + "@" + domain
}

// SearchTerm returns what a model's search for term may ask the server. A part
// of the tag finds nothing, or the counts of matches would spell the tag out.
func (r Rules) SearchTerm(term string) string {
	part := strings.ToLower(strings.TrimSpace(term))
	if len(part) > 1 && strings.Contains("<"+r.SecretAddress()+">", part) && !strings.Contains("<"+r.Address+">", part) {
		return "no-such-term-" + task.Digest(part)
	}
	return term
}

// Mailbox is the address of the account: Envoy's own, or the owner's of which
// Envoy's is a plus form.
func (r Rules) Mailbox() string {
	local, domain, _ := strings.Cut(r.Address, "@")
	base, _, _ := strings.Cut(local, "+")
	if owner := base + "@" + domain; r.IsOwner(owner) {
		return owner
	}
	return r.Address
}

// ToOwners reports whether a mail is sent, and to owners alone.
func (r Rules) ToOwners(m task.Mail) bool {
	return !m.Draft && !slices.ContainsFunc(m.Recipients(), func(to string) bool { return !r.IsOwner(to) })
}

func (r Rules) configured(address string) bool {
	return r.IsOwner(address) || slices.Contains(r.Recipients, address)
}

// trusted reports whether mail to address needs no yes. No pattern vouches for
// a % or a !, with which a server may pass mail on to another domain.
func (r Rules) trusted(address string) bool {
	return r.configured(address) || matches(r.Recipients, address) && !strings.ContainsAny(address, "%!")
}

// Origin is what a mail's header makes of its sender.
type Origin int

// The origins.
const (
	// Foreign mail is none of Envoy's business.
	Foreign Origin = iota
	FromGuest
	// Doubtful mail has an owner's From, and only the owner can confirm it.
	Doubtful
	// Claimed mail is an owner's if its server or its signature proves it.
	Claimed
	// Vouched mail has an owner's From and went to the secret address.
	Vouched
)

// Header is what Origin needs to know of a mail.
type Header struct {
	From               string
	Recipients         []string
	Doubled, Automatic bool
}

// Origin says whose mail it is, as far as its header can tell.
func (r Rules) Origin(h Header) Origin {
	addressed := slices.ContainsFunc(h.Recipients, r.IsSelf)
	switch {
	case r.IsSelf(h.From):
		return Foreign
	case r.IsOwner(h.From) && !addressed && r.Mailbox() != r.Address:
		return Foreign
	case !r.IsOwner(h.From) || h.Automatic:
		return FromGuest
	case !addressed || h.Doubled:
		return Doubtful
	case r.Tag != "" && slices.Contains(h.Recipients, r.SecretAddress()):
		return Vouched
	}
	return Claimed
}

// Redactor returns a function that takes the tag of the secret address and the
// secrets of questions out of text.
func (r Rules) Redactor() func(string) string {
	if r.Tag == "" {
		return task.WithoutSecrets
	}
	tag := regexp.MustCompile(`(?i)(\+|%2B)?` + regexp.QuoteMeta(r.Tag))
	return func(text string) string { return task.WithoutSecrets(tag.ReplaceAllLiteralString(text, "")) }
}
