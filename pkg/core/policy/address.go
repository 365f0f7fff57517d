package policy

import (
	"regexp"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

// IsOwner reports whether address is an owner's.
func (r Rules) IsOwner(address string) bool { return slices.Contains(r.Owners, address) }

// AllOwners reports whether every one of the addresses is an owner's.
func (r Rules) AllOwners(addresses []string) bool {
	return !slices.ContainsFunc(addresses, func(address string) bool { return !r.IsOwner(address) })
}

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

// SharesMailbox reports whether the mailbox is an owner's own.
func (r Rules) SharesMailbox() bool { return r.Mailbox() != r.Address }

// From returns the sender of a mail. In an owner's own mailbox a draft is theirs.
func (r Rules) From(t *task.Task, m task.Mail) message.Address {
	if !m.AsOwner && (!m.Draft || !r.SharesMailbox()) {
		return message.Address{Name: "Envoy", Addr: r.Address}
	}
	from := message.Address{Addr: r.Mailbox()}
	if t.Request.From == from.Addr {
		from.Name = t.Request.Name
	}
	return from
}

// ToOwners reports whether a mail goes from Envoy to owners alone, and is no draft and no action's mail.
func (r Rules) ToOwners(m task.Mail) bool {
	return r.AllOwners(m.Recipients()) && !m.Draft && !m.AsOwner && m.Form != task.ByAction
}

// configured reports whether the config or a permission names the address in full.
func (a Actor) configured(address string) bool {
	return a.IsOwner(address) || slices.Contains(slices.Concat(a.Recipients, a.Permissions.Recipients), address)
}

// trusted reports whether mail to address needs no yes. No pattern vouches for
// a % or a !, with which a server may pass mail on to another domain.
func (a Actor) trusted(address string) bool {
	patterns := slices.Concat(a.Recipients, a.Permissions.Recipients)
	return a.configured(address) || matches(patterns, address) && !strings.ContainsAny(address, "%!")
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
