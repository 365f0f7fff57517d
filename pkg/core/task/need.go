package task

import (
	"slices"
	"strings"
)

// Class is the row of the policy's table that judges an action.
type Class string

// The classes. The policy refuses any other, the empty one included.
const (
	// Reads looks at what is the owner's, and changes nothing.
	Reads Class = "reads"
	// Answers is mail from Envoy to owners alone.
	Answers Class = "answers"
	// Undoable is a change that can be taken back.
	Undoable Class = "undoable"
	// Outward reaches an outsider, or cannot be taken back.
	Outward Class = "outward"
	// Unasked adds to what Envoy does without being asked.
	Unasked Class = "unasked"
	// Narrows takes away from what Envoy does without being asked.
	Narrows Class = "narrows"
)

// Scope is what an action works on. A phase's writes.actions names scopes.
type Scope string

// The scopes.
const (
	InNotes       Scope = "notes"
	InFiles       Scope = "files"
	InMail        Scope = "mail"
	InTasks       Scope = "tasks"
	InWeb         Scope = "web"
	InSearch      Scope = "search"
	InCalendar    Scope = "calendar"
	InRules       Scope = "rules"
	InPermissions Scope = "permissions"
	InTools       Scope = "tools"
)

// Scopes lists the names of the scopes.
func Scopes() (names []string) {
	all := []Scope{InNotes, InFiles, InMail, InTasks, InWeb, InSearch, InCalendar, InRules, InPermissions, InTools}
	for _, scope := range all {
		names = append(names, string(scope))
	}
	return names
}

// Need describes one action. The policy's verdict, the question, the receipt,
// idleness and a plan's proof are all read from it.
type Need struct {
	Class Class `json:"class"`
	Scope Scope `json:"scope"`
	// Act is what its fact will say was done.
	Act Act `json:"act,omitempty"`
	// Target is the note's key, the path, the folder, the URL or the tool.
	Target string `json:"target,omitempty"`
	// Ref is the mail or search that it acts on, such as m1 or s2.
	Ref string `json:"ref,omitempty"`
	// Count is how many things it changes.
	Count int `json:"count,omitempty"`

	// To is whom it reaches. Each must be in something that the task has read,
	// or in Found, which holds the addresses that code looked up by itself.
	To    []string `json:"to,omitempty"`
	Found []string `json:"found,omitempty"`
	// Attaches says that files go with it.
	Attaches bool `json:"attaches,omitempty"`
	// AlwaysAsks says that no permission covers it, as with mail sent as the owner.
	AlwaysAsks bool `json:"always_asks,omitempty"`
	// Allowed says that the config allows it by name.
	Allowed bool `json:"allowed,omitempty"`
	// Quiet says that it is on any receipt that is sent, but is no reason to send one.
	Quiet bool `json:"quiet,omitempty"`

	// Do heads the question, as in "Mark 3 mails as read", and Detail is shown
	// under it exactly. Did is the line in the receipt: "marked 3 mails as read".
	Do     string `json:"do,omitempty"`
	Did    string `json:"did,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Thing names what the action changes, so that two changes to the same note or
// the same mail count once. It is empty if there is no such name.
func (n Need) Thing() string {
	if n.Scope == InNotes {
		return "note " + n.Target
	}
	return n.Ref
}

// Permissions is what an owner has allowed for good.
type Permissions struct {
	Recipients []string `json:"recipients,omitempty"`
	Hosts      []string `json:"hosts,omitempty"`
	Tools      []string `json:"tools,omitempty"`
}

// Len counts the entries.
func (p Permissions) Len() int { return len(p.Recipients) + len(p.Hosts) + len(p.Tools) }

// With returns what either p or other allows.
func (p Permissions) With(other Permissions) Permissions {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Permissions{union(p.Recipients, other.Recipients), union(p.Hosts, other.Hosts), union(p.Tools, other.Tools)}
}

// Without returns what p allows and other does not name.
func (p Permissions) Without(other Permissions) Permissions {
	minus := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(entry string) bool { return slices.Contains(b, entry) })
	}
	return Permissions{minus(p.Recipients, other.Recipients), minus(p.Hosts, other.Hosts), minus(p.Tools, other.Tools)}
}

// String lists the permissions for a person.
func (p Permissions) String() string {
	var parts []string
	add := func(what string, entries []string) {
		if len(entries) > 0 {
			parts = append(parts, what+strings.Join(entries, ", "))
		}
	}
	add("mail to ", p.Recipients)
	add("pages from ", p.Hosts)
	add("calls to ", p.Tools)
	return strings.Join(parts, "; ")
}

// AllowAction is the name of the action that stores permissions. The reply
// "always" calls it too.
const AllowAction = "allow"

// Need describes storing the permissions.
func (p Permissions) Need() Need {
	return Need{
		Class: Unasked, Scope: InPermissions, Detail: p.String(),
		Do:  "Allow this from now on, without asking",
		Did: "allowed from now on, without asking: " + p.String(),
	}
}
