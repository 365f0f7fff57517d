// Package policy decides who may do what. It is pure.
//
// Every action is described by a task.Need and judged by Actor.Judge. First come
// the limits that hold for everyone, then the phase's write boundary and the need
// for a plan, and last one table by the action's class and the task's role.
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
	FreeChanges     = 25  // things that a task may change unasked
	FreeFetches     = 10  // requests to the web that a task may make unasked
	GuestShare      = 0.2 // of the daily budget
	QuestionsPerDay = 5   // about unproven mail, and again from rules' tasks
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

// Decision is a verdict with what goes with it.
type Decision struct {
	Verdict Verdict
	// Reason explains a refusal in words that a model can act on.
	Reason string
	// Offer is the permission that would make the question needless from now on.
	Offer task.Permissions
}

func refuse(reason string) Decision { return Decision{Verdict: Refuse, Reason: reason} }

// Actor is a task in its present phase, asking what it may do.
type Actor struct {
	Rules
	Task *task.Task
	// Writes is the phase's boundary, if it has one.
	Writes       *phase.Writes
	GuestFolders []string
	Permissions  task.Permissions
}

// Judge decides on actions that are proposed together.
func (a Actor) Judge(needs ...task.Need) []Decision {
	decisions := make([]Decision, len(needs))
	c := candidate{Actor: a, changes: a.changes(needs), fetches: a.fetches(), replies: a.replies()}
	for i, n := range needs {
		c.Need = n
		decisions[i] = c.decide()
		if decisions[i].Verdict != Refuse && n.Scope == task.InWeb {
			c.fetches += n.Count
		}
		if decisions[i].Verdict != Refuse && len(n.To) > 0 {
			c.replies++
		}
	}
	return decisions
}

// candidate is one action, with the counts that bear on it.
type candidate struct {
	Actor
	task.Need
	// changes counts the task's unasked changes, with all that are proposed now.
	// fetches and replies count those that come before this action.
	changes, fetches, replies int
}

func (c candidate) decide() Decision {
	for _, objection := range []func() string{c.forbidden, c.outOfBounds, c.unplanned} {
		if reason := objection(); reason != "" {
			return refuse(reason)
		}
	}
	if rule := table(c.Class)[c.Task.Role]; rule != nil {
		return rule(c)
	}
	return refuse(fmt.Sprintf("a %s's task cannot do that", c.Task.Role))
}

// forbidden gives the reason why no task at all may do this, if there is one.
func (c candidate) forbidden() string {
	for _, to := range c.To {
		known := c.configured(to) || slices.Contains(c.Found, to) || c.Task.ProvenanceOf(to) != task.Unseen
		if c.IsSelf(to) {
			return "Envoy does not write to itself"
		} else if !known {
			return to + " is in nothing that you have read; find the address, or ask the owner for it"
		}
	}
	switch {
	case c.Class != task.Reads && c.Scope == task.InNotes && under(SystemNotes, c.Target):
		return "no task can write under " + SystemNotes
	case c.Act == task.ActMove && Reserved(c.Target):
		return "no task moves mail into Sent, Drafts or " + OwnFolder + "/"
	case c.Scope == task.InWeb && c.Class == task.Reads && c.Task.ProvenanceOf(c.Target) == task.Unseen:
		return "this URL is in nothing that you have read; use one exactly as it was given"
	}
	return ""
}

// outOfBounds gives the reason why the phase's boundary rules this out, if it does.
func (c candidate) outOfBounds() string {
	w := c.Writes
	switch {
	case w == nil || c.Class == task.Reads || c.queued() || matches(w.Actions, string(c.Scope)):
	case c.Scope == task.InNotes && !matches(w.Notes, c.Target):
		return fmt.Sprintf("this phase may write only the notes %q", w.Notes)
	case c.Scope == task.InFiles && !matches(w.Files, c.Target):
		return fmt.Sprintf("this phase may write only the files %q", w.Files)
	case c.Scope == task.InNotes || c.Scope == task.InFiles:
	case (c.Scope == task.InMail || c.Scope == task.InTasks) && w.Mail:
	case c.Scope == task.InTools && matches(w.Actions, c.Target):
	default:
		return "this phase may not do that"
	}
	return ""
}

// PhaseAllowsTool reports whether the phase's boundary lets a tool be called at all.
func (a Actor) PhaseAllowsTool(name string) bool {
	call := task.Need{Class: task.Outward, Scope: task.InTools, Target: name}
	return candidate{Actor: a, Need: call}.outOfBounds() == ""
}

const needsPlan = "this task needs a plan under way: send the same actions again, " +
	"with plan if there is none yet, and with a step set to doing or done in step_updates"

// unplanned gives the reason why a slow task may not do this yet, if it may not.
func (c candidate) unplanned() string {
	if c.lacksPlan() && c.Class != task.Reads && c.Class != task.Answers && !c.Allowed && !c.queued() {
		return needsPlan
	}
	return ""
}

func (a Actor) lacksPlan() bool { return a.Task.Slow && !a.Task.Plan.Executing() }

// queued reports whether this is a move that an earlier phase was allowed to
// queue, and that is now to be carried out.
func (c candidate) queued() bool {
	return (c.Act == task.ActMove || c.Act == task.ActDeleteMail) &&
		slices.ContainsFunc(c.Task.Moves, func(m task.Move) bool { return m.Ref == c.Ref && m.Folder == c.Target })
}

// Run decides on a code phase, or on starting a pipeline. Its commands are the
// operator's own, so it refuses an owner's task only for lack of a plan.
func (a Actor) Run(readOnly bool) Decision {
	switch {
	case !RightsOf(a.Task.Role).Steers:
		return refuse("only an owner's request can start a pipeline")
	case !readOnly && a.lacksPlan():
		return refuse(needsPlan)
	}
	return Decision{Verdict: Allow}
}

// changes counts the things that the task has changed with no yes, and those
// that needs would change.
func (a Actor) changes(needs []task.Need) (total int) {
	counted := map[string]int{}
	add := func(thing string, count int) {
		total += max(0, count-counted[thing])
		if thing != "" {
			counted[thing] = max(count, counted[thing])
		}
	}
	approved := map[int]bool{}
	for _, f := range a.Task.Facts {
		if f.Act == task.ActApprove && f.Result == task.Done {
			approved[f.Iteration] = true
		} else if f.Changed() && f.Act != task.ActSend && !approved[f.Iteration] {
			if _, search := a.Task.SearchIndex(f.Thing); search {
				f.Thing = "" // the same search may find other mail the next time
			}
			add(f.Thing, f.Count)
		}
	}
	for _, n := range needs {
		if n.Class == task.Undoable {
			add(n.Thing(), n.Count)
		}
	}
	return total
}

// fetches counts the task's requests to the web. One that failed reached its server too.
func (a Actor) fetches() (n int) {
	for _, f := range a.Task.Facts {
		if f.Act == task.ActRead {
			n += f.Count
		}
	}
	return n
}

func (a Actor) replies() (n int) {
	for _, f := range a.Task.Facts {
		if f.Result == task.Done && (f.Act == task.ActSend || f.Act == task.ActDraft) {
			n++
		}
	}
	return n
}

// Reserved reports whether a folder's name or role bars moving mail into it.
func Reserved(folder string) bool {
	return under("sent/", folder) || under("drafts/", folder) || under(strings.ToLower(OwnFolder)+"/", folder)
}

// under reports whether a name is a folder or lies in it, in any letter case.
func under(folder, name string) bool { return strings.HasPrefix(strings.ToLower(name)+"/", folder) }

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
