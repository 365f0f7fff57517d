package policy

import (
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
)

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

// OwnIDMark stands between the name and the domain in the Message-ID of each mail that Envoy writes.
const OwnIDMark = ".envoy@"

// MessageID returns the Message-ID of Envoy's mail with the given ID.
func (r Rules) MessageID(id string) string {
	_, domain, _ := strings.Cut(r.Address, "@")
	return id + OwnIDMark + domain
}

// IsEnvoysID reports whether a Message-ID has the form that Envoy gives its mail.
func IsEnvoysID(messageID string) bool { return strings.Contains(messageID, OwnIDMark) }

// Composed reports whether this Envoy wrote a mail, in its own name or an
// owner's. An owner that is another Envoy marks its mail as automatic.
func (r Rules) Composed(h message.Header) bool {
	from := h.From.Addr
	return r.IsSelf(from) || IsEnvoysID(h.ID) && (from == r.Mailbox() || r.IsOwner(from) && !h.Automatic)
}

// Addressed reports whether Envoy is in a mail's To or Cc.
func (r Rules) Addressed(h message.Header) bool {
	return slices.ContainsFunc(slices.Concat(h.To, h.Cc), func(a message.Address) bool { return r.IsSelf(a.Addr) })
}

// RepliesToSelf reports whether a mail answers Envoy and goes to the owner's
// plain address alone, as some mail programs send a reply to mail from oneself.
func (r Rules) RepliesToSelf(h message.Header) bool {
	alone := len(h.To) == 1 && len(h.Cc) == 0 && h.To[0].Addr == r.Mailbox()
	answersEnvoy := len(h.References) > 0 && IsEnvoysID(h.References[len(h.References)-1])
	return r.SharesMailbox() && alone && (answersEnvoy || task.SecretIn(h.Subject) != "")
}

// OriginOf says whose mail it is, as far as its header can tell.
func (r Rules) OriginOf(h message.Header) Origin {
	addressed := r.Addressed(h) || r.RepliesToSelf(h)
	inBcc := slices.ContainsFunc(h.Values("Delivered-To"), r.IsSelf)
	secret := func(a message.Address) bool { return a.Addr == r.SecretAddress() }
	switch {
	case r.Composed(h):
		return Foreign
	case r.IsOwner(h.From.Addr) && r.SharesMailbox() && !addressed && (!inBcc || h.Automatic):
		return Foreign
	case !r.IsOwner(h.From.Addr) || h.Automatic:
		return FromGuest
	case !addressed || h.Doubled: // no signature covers Bcc
		return Doubtful
	case r.Tag != "" && slices.ContainsFunc(slices.Concat(h.To, h.Cc), secret):
		return Vouched
	}
	return Claimed
}
