package policy

import (
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/task"
)

// row holds the rule for each role. A role that it leaves out is refused.
type row map[task.Role]func(candidate) Decision

// table is who may do what.
func table(class task.Class) row {
	switch class {
	case task.Reads:
		return row{task.Owner: ownerReads, task.Rule: ruleReads, task.Guest: guestReads}
	case task.Answers:
		return row{task.Owner: allow, task.Rule: allow, task.Guest: guestReplies}
	case task.Undoable:
		return row{task.Owner: ownerChanges, task.Rule: ruleChanges, task.Guest: guestChanges}
	case task.Outward:
		return row{task.Owner: askUnlessPermitted, task.Rule: ask, task.Guest: guestReplies}
	case task.Unasked:
		return row{task.Owner: ask}
	case task.Narrows:
		return row{task.Owner: allow}
	}
	return nil
}

const notForGuests = "a guest's task cannot do that"

func allow(candidate) Decision { return Decision{Verdict: Allow} }
func ask(candidate) Decision   { return Decision{Verdict: Ask} }

// ownerReads lets a request go to the web unasked only if the model cannot have
// put anything into it.
func ownerReads(c candidate) Decision {
	host := Host(c.Target)
	switch {
	case c.Scope != task.InWeb || c.Count == 0:
		return allow(c)
	case c.fetches >= FreeFetches:
		return ask(c)
	case c.Task.ProvenanceOf(c.Target) >= task.Linked || slices.Contains(c.Permissions.Hosts, host):
		return allow(c)
	}
	return Decision{Verdict: Ask, Offer: task.Permissions{Hosts: []string{host}}}
}

func ownerChanges(c candidate) Decision {
	public := c.Scope == task.InNotes && under(PublicNotes, c.Target)
	if public || c.Count > 0 && c.changes > FreeChanges {
		return ask(c)
	}
	return allow(c)
}

func askUnlessPermitted(c candidate) Decision {
	var lacking task.Permissions
	switch {
	case c.AlwaysAsks:
		return ask(c)
	case c.Scope == task.InTools:
		if !c.Allowed && !matches(c.Permissions.Tools, c.Target) {
			lacking.Tools = []string{c.Target}
		}
	case len(c.To) == 0:
		return ask(c)
	default:
		lacking.Recipients = slices.DeleteFunc(slices.Clone(c.To), c.trusted)
	}
	if lacking.Len() == 0 {
		return allow(c)
	}
	if strings.ContainsAny(lacking.String(), `*?[{\`) { // stored, it would be a pattern
		return ask(c)
	}
	return Decision{Verdict: Ask, Offer: lacking}
}

func ruleReads(c candidate) Decision {
	if c.Scope == task.InSearch || c.Scope == task.InWeb && c.Count > 0 {
		return ask(c)
	}
	return allow(c)
}

// ruleChanges is free on the mail that set the rule off, and for a draft to its sender.
func ruleChanges(c candidate) Decision {
	toSender := slices.Equal(c.To, []string{c.Task.Mails[0].From})
	if c.Ref == "m1" || c.Act == task.ActDraft && toSender && !c.Attaches {
		return allow(c)
	}
	return ask(c)
}

// guestReads allows the guest's own mail, and the public notes. A search of the
// notes finds only those.
func guestReads(c candidate) Decision {
	mail, _, _ := strings.Cut(c.Ref, ".")
	switch {
	case c.Act != task.ActRead:
	case c.Scope == task.InNotes && c.Target != "" && !strings.HasPrefix(c.Target, PublicNotes):
		return refuse("a guest's task reads only notes under " + PublicNotes)
	case c.Scope == task.InNotes || mail == "m1":
		return allow(c)
	}
	return refuse(notForGuests)
}

func guestChanges(c candidate) Decision {
	listed := slices.ContainsFunc(c.GuestFolders, func(f string) bool { return strings.EqualFold(f, c.Target) })
	switch {
	case c.Act == task.ActDraft:
		return guestReplies(c)
	case c.Act == task.ActMove && c.Ref == "m1" && listed:
		return allow(c)
	case c.Act == task.ActMove || c.Act == task.ActDeleteMail:
		return refuse(fmt.Sprintf("a guest's task may move only m1, and only to the folders %q", c.GuestFolders))
	}
	return refuse(notForGuests)
}

func guestReplies(c candidate) Decision {
	switch {
	case c.Act != task.ActSend && c.Act != task.ActDraft || c.AlwaysAsks:
		return refuse(notForGuests)
	case !c.MayAnswerGuest():
		return refuse("this mail gets no reply; escalate if the owner should see it")
	case !slices.Equal(c.To, []string{c.Task.Request.From}) || c.Attaches:
		return refuse("a reply goes to the sender alone, with no attachment")
	case c.replies > 0:
		return refuse("a guest gets one reply")
	case c.Guests == Draft && c.Act != task.ActDraft:
		return refuse("a guest's reply is only ever a draft")
	}
	return allow(c)
}

// MayAnswerGuest reports whether a guest's task may write a reply at all.
func (a Actor) MayAnswerGuest() bool {
	r := a.Task.Request
	return a.Task.Role == task.Guest && !r.Automatic && (a.Guests == Draft || a.Guests == Reply && r.Proven)
}

// OnlyDrafts reports whether every mail that the task writes is saved as a draft.
func (a Actor) OnlyDrafts() bool { return a.Task.Role == task.Guest && a.Guests == Draft }

// Rights is what a task's role gives it, besides the actions of the table.
type Rights struct {
	// ForOwner says that the task works for an owner. It sees their notes and
	// mail, reports to them, and travels in continuations.
	ForOwner bool
	// Steers says that the request is the owner's own. The task may have a plan
	// or a pipeline, and spends from the whole budget, not from the guests' share.
	Steers bool
	// Reports says that the requester has an owner's address, and so gets questions, receipts and reports.
	Reports bool
	// Iterations is a limit below limits.total_iterations, or 0 for none.
	Iterations int
	// Questions is how many questions all tasks of the role may ask in a day, or 0 for any number.
	Questions int
	// Notes is the prefix of the notes that a search may find.
	Notes string
}

// RightsOf returns a role's rights.
func RightsOf(role task.Role) Rights {
	switch role {
	case task.Owner:
		return Rights{ForOwner: true, Steers: true, Reports: true}
	case task.Rule:
		return Rights{ForOwner: true, Reports: true, Iterations: 8, Questions: QuestionsPerDay}
	case task.Unconfirmed, task.Notice:
		return Rights{Reports: true, Iterations: GuestIterations, Notes: PublicNotes}
	default:
		return Rights{Iterations: GuestIterations, Notes: PublicNotes}
	}
}

// GuestIterations is how many iterations a guest's task gets.
const GuestIterations = 3
