package plan

import (
	"net/mail"
	"path"
	"slices"
	"strings"
)

// ProofKind is a kind of action that Envoy records.
type ProofKind string

// The kinds of proof.
const (
	MailSent      ProofKind = "mail_sent"
	MailMoved     ProofKind = "mail_moved"
	MailDeleted   ProofKind = "mail_deleted"
	NoteWritten   ProofKind = "note_written"
	FileWritten   ProofKind = "file_written"
	CommandPassed ProofKind = "command_passed"
	// ActionDone has an action's name as its target, or AnyChange.
	ActionDone ProofKind = "action_done"
)

// AnyChange is the target of a proof that any recorded action of its own meets.
const AnyChange = "any change"

// Enum lists the valid kinds.
func (ProofKind) Enum() []string {
	return []string{
		"mail_sent", "note_written", "file_written", "mail_moved", "mail_deleted", "command_passed", "action_done",
	}
}

// Proof names the action that shows a deliverable to be done.
type Proof struct {
	Kind   ProofKind `json:"kind"`
	Target string    `json:"target"`
}

// Action is one recorded, successful action, with every name for its target.
type Action struct {
	Kind    ProofKind `json:"kind"`
	Targets []string  `json:"targets,omitempty"`
}

// plain spells the target the one way in which targets are compared.
func (p Proof) plain() Proof {
	t := strings.ToLower(strings.Join(strings.Fields(p.Target), " "))
	switch p.Kind {
	case MailDeleted:
		t = "any"
	case MailSent:
		if parsed, err := mail.ParseAddress(t); err == nil {
			t = parsed.Address
		}
	case NoteWritten, FileWritten:
		t = path.Clean(strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(t, "file:"), "note:")))
	default:
	}
	return Proof{p.Kind, t}
}

func (p Proof) checkable() bool {
	t := p.plain().Target
	if p.Kind == MailSent {
		return strings.Count(t, "@") == 1
	}
	return slices.Contains(p.Kind.Enum(), string(p.Kind)) && t != "" && t != "."
}

// prove gives as many deliverables as possible an action of their own, earlier
// ones first: a maximum bipartite matching by augmenting paths.
func prove(owed []Deliverable, done []Action) map[string]bool {
	fits := map[Proof][]int{}
	for i, a := range done {
		for _, target := range append([]string{""}, a.Targets...) { // a deletion needs no target
			p := Proof{a.Kind, target}.plain()
			fits[p] = append(fits[p], i)
		}
		fits[Proof{ActionDone, AnyChange}] = append(fits[Proof{ActionDone, AnyChange}], i)
	}
	holder, proven := map[int]Proof{}, map[string]bool{}
	var assign func(Proof, map[int]bool) bool
	assign = func(p Proof, tried map[int]bool) bool {
		return slices.ContainsFunc(fits[p], func(i int) bool {
			if tried[i] {
				return false
			}
			tried[i] = true
			if other, held := holder[i]; held && !assign(other, tried) {
				return false
			}
			holder[i] = p
			return true
		})
	}
	for _, v := range owed {
		proven[v.ID] = v.Proof.checkable() && assign(v.Proof.plain(), map[int]bool{})
	}
	return proven
}
