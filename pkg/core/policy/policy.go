// Package policy decides who may do what. It is pure, and each rule is a
// short table that is read from the top: the first line that matches decides.
//
// Three things narrow a task in turn: its role, its phase's write boundary,
// and, in a slow task, the lack of an executing plan.
package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// The numbers in the rules.
const (
	FreeMoves       = 25 // messages that a task may move or delete unasked
	FreeFetches     = 10 // pages that a task may fetch unasked
	GuestIterations = 3
	GuestShare      = 0.2 // of the daily budget
	QuestionsPerDay = 5   // about unproven mail
	TasksPerThread  = 20  // a day
)

// Note keys and folders with rules of their own.
const (
	PublicNotes = "public/"
	SystemNotes = "envoy/"
	OwnFolder   = "Envoy"
	// WaitingFolder holds the continuations of parked tasks.
	WaitingFolder = OwnFolder + "/Waiting"
)

// GuestMode is how far Envoy goes for a guest.
type GuestMode string

// The guest modes.
const (
	Ignore GuestMode = "ignore"
	Triage GuestMode = "triage"
	Draft  GuestMode = "draft"
	Reply  GuestMode = "reply"
)

// Rules is the operator's part of the policy. Addresses are in lower case.
type Rules struct {
	Address string
	Owners  []string
	// Tag makes address+Tag a secret address.
	Tag string
	// Recipients are patterns of addresses that need no approval.
	Recipients []string
	Guests     GuestMode
}

// Verdict is what may happen to an action. One that no rule saw is refused.
type Verdict int

// The verdicts.
const (
	Refuse Verdict = iota
	Ask
	Allow
)

// Decision is a verdict and, for a refusal, a reason that a model can act on.
type Decision struct {
	Verdict Verdict
	Reason  string
}

func refuse(reason string) Decision { return Decision{Refuse, reason} }
func ask() Decision                 { return Decision{Verdict: Ask} }
func allow() Decision               { return Decision{Verdict: Allow} }

const (
	notForGuests = "a guest's task cannot do that"
	outOfBounds  = "this phase may not do that"
	needsPlan    = "this task needs a plan first: send the same actions again, together with plan and a step set to doing"
)

// Actor is a task in its present phase, asking what it may do.
type Actor struct {
	Rules
	Task *task.Task
	// Writes is the phase's boundary, if it has one.
	Writes       *phase.Writes
	GuestFolders []string
}

func (a Actor) guest() bool { return a.Task.Role != task.Owner }

func (a Actor) planless() bool { return a.Task.Slow && !a.Task.Plan.Executing() }

// Read decides on one source. Keys and paths are clean by now.
func (a Actor) Read(s task.Source) Decision {
	switch {
	case a.guest() && s.Kind == task.NoteSource && !strings.HasPrefix(s.Name, PublicNotes):
		return refuse("a guest's task reads only notes under " + PublicNotes)
	case a.guest() && (s.Kind == task.URLSource || s.Kind == task.MailSearch || s.Kind == task.FileSource || s.Kind == task.TaskList):
		return refuse(notForGuests)
	}
	return allow()
}

// Searchable is the prefix of the notes that a search may find.
func (a Actor) Searchable() string {
	if a.guest() {
		return PublicNotes
	}
	return ""
}

// Fetch decides on a URL, when the task has fetched that many before it.
func (a Actor) Fetch(url string, before int) Decision {
	switch sight := a.Task.SightOf(CanonicalURL(url)); {
	case a.guest():
		return refuse(notForGuests)
	case sight == task.Unseen:
		return refuse("this URL is in nothing that you have read; use one exactly as it was given")
	case sight == task.InMaterial || before >= FreeFetches:
		return ask()
	}
	return allow()
}

// WriteNote decides on writing or deleting a note.
func (a Actor) WriteNote(key string) Decision {
	switch folded := strings.ToLower(key) + "/"; {
	case a.guest():
		return refuse(notForGuests)
	case strings.HasPrefix(folded, SystemNotes):
		return refuse("no task can write under " + SystemNotes)
	case a.Writes != nil && !matches(a.Writes.Notes, key):
		return refuse(fmt.Sprintf("this phase may write only the notes %q", a.Writes.Notes))
	case a.planless():
		return refuse(needsPlan)
	case strings.HasPrefix(folded, PublicNotes):
		return ask()
	}
	return allow()
}

// WriteFile decides on writing to the workspace.
func (a Actor) WriteFile(path string) Decision {
	switch {
	case a.guest():
		return refuse(notForGuests)
	case a.Writes != nil && !matches(a.Writes.Files, path):
		return refuse(fmt.Sprintf("this phase may write only the files %q", a.Writes.Files))
	case a.planless():
		return refuse(needsPlan)
	}
	return allow()
}

// Send decides on a mail, when the task has written that many before it.
func (a Actor) Send(m task.Mail, before int) Decision {
	to := m.Recipients()
	invented := slices.IndexFunc(to, func(r string) bool { return !a.configured(r) && a.Task.SightOf(r) == task.Unseen })
	switch {
	case a.Writes != nil && !a.Writes.Mail:
		return refuse("this phase may not send mail")
	case a.guest():
		return a.answerGuest(m, before)
	case slices.ContainsFunc(to, a.IsSelf):
		return refuse("Envoy does not write to itself")
	case invented >= 0:
		return refuse(to[invented] + " is in nothing that you have read; find the address, or ask the owner for it")
	case a.ToOwners(m):
		return allow()
	case a.planless():
		return refuse(needsPlan)
	case !m.Draft && slices.ContainsFunc(to, func(r string) bool { return !a.trusted(r) }):
		return ask()
	}
	return allow()
}

func (a Actor) answerGuest(m task.Mail, before int) Decision {
	switch {
	case !a.MayAnswerGuest():
		return refuse("this mail gets no reply; escalate if the owner should see it")
	case !slices.Equal(m.Recipients(), []string{a.Task.Request.From}) || len(m.Attach) > 0:
		return refuse("a reply goes to the sender alone, with no attachment")
	case before > 0:
		return refuse("a guest gets one reply")
	case a.Guests == Draft && !m.Draft:
		return refuse("a guest's reply is only ever a draft")
	}
	return allow()
}

// MayAnswerGuest reports whether a guest's task may write a reply at all.
func (a Actor) MayAnswerGuest() bool {
	r := a.Task.Request
	return a.Task.Role == task.Guest && !r.Automatic && (a.Guests == Draft || a.Guests == Reply && r.Proven)
}

// Move decides on queueing a move or a delete.
func (a Actor) Move(m task.Move) Decision {
	guestFolder := slices.ContainsFunc(a.GuestFolders, func(f string) bool { return strings.EqualFold(f, m.Folder) })
	switch {
	case Reserved(m.Folder):
		return refuse("no task moves mail into Sent, Drafts or " + OwnFolder + "/")
	case a.guest() && (m.Ref != "m1" || m.Delete || !guestFolder):
		return refuse(fmt.Sprintf("a guest's task may move only m1, and only to the folders %q", a.GuestFolders))
	}
	return a.likeMail(allow())
}

// Moves decides on carrying out the queued moves.
func (a Actor) Moves() Decision {
	total := a.Task.Count(task.ActMove, task.ActDeleteMail)
	for _, m := range a.Task.Moves {
		total += m.Count
	}
	if len(a.Task.Moves) > 0 && total > FreeMoves {
		return ask()
	}
	return allow()
}

// Schedule decides on recurring work.
func (a Actor) Schedule() Decision { return a.ownersOnly(a.likeMail(ask())) }

// Cancel decides on ending another task.
func (a Actor) Cancel() Decision { return a.ownersOnly(a.likeMail(allow())) }

func (a Actor) ownersOnly(d Decision) Decision {
	if a.guest() {
		return refuse(notForGuests)
	}
	return d
}

// Run decides on a code phase, or on starting a pipeline.
func (a Actor) Run(readOnly bool) Decision {
	switch {
	case a.guest():
		return refuse(notForGuests)
	case !readOnly && a.planless():
		return refuse(needsPlan)
	}
	return allow()
}

// likeMail narrows d for an action that only "mail" in a boundary can name.
func (a Actor) likeMail(d Decision) Decision {
	switch {
	case a.Writes != nil && !a.Writes.Mail:
		return refuse(outOfBounds)
	case a.planless():
		return refuse(needsPlan)
	}
	return d
}

// Reserved reports whether a folder's name or role bars moving mail into it.
func Reserved(folder string) bool {
	top, _, _ := strings.Cut(strings.ToLower(folder), "/")
	return top == "sent" || top == "drafts" || top == strings.ToLower(OwnFolder)
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
