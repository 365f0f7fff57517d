package task

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/plan"
)

// Act is a kind of thing that a task does.
type Act string

// The acts. Those that can prove a deliverable carry the name of their proof.
const (
	ActSend       = Act(plan.MailSent)
	ActWriteNote  = Act(plan.NoteWritten)
	ActWriteFile  = Act(plan.FileWritten)
	ActMove       = Act(plan.MailMoved)
	ActDeleteMail = Act(plan.MailDeleted)
	ActRun        = Act(plan.CommandPassed)
	ActAction     = Act(plan.ActionDone)

	ActRead       Act = "read"
	ActDeleteNote Act = "note_deleted"
	ActDraft      Act = "draft_saved"
	ActAttach     Act = "attached"
	ActSchedule   Act = "scheduled"
	ActCancel     Act = "task_cancelled"
	ActAsk        Act = "asked"
	ActApprove    Act = "approved"
	ActReport     Act = "reported"
	ActWake       Act = "woke"
	ActCall       Act = "answered"
	ActStatus     Act = "status_taken"
	ActGate       Act = "gate_passed"
	ActPlan       Act = "plan_accepted"
	ActClose      Act = "plan_closed"
)

// words gives an act in the past tense and in the infinitive.
func (a Act) words() (did, do string) {
	w := map[Act][2]string{
		ActSend: {"sent mail to", "send mail to"}, ActDraft: {"saved a draft to", "save a draft to"},
		ActWriteNote: {"wrote note", "write note"}, ActDeleteNote: {"deleted note", "delete note"},
		ActWriteFile: {"wrote file", "write file"}, ActAttach: {"attached", "attach"},
		ActMove: {"moved to", "move to"}, ActDeleteMail: {"moved to", "move to"},
		ActRun: {"ran", "run"}, ActRead: {"read", "read"},
		ActSchedule: {"scheduled", "schedule"}, ActCancel: {"cancelled", "cancel"},
		ActAsk: {"asked", "ask"}, ActApprove: {"got the yes of", "get the yes of"},
		ActReport: {"reported to", "report to"}, ActWake: {"woke:", "wait"},
		ActCall: {"answered", "use the response"}, ActStatus: {"went to", "set status"},
		ActGate: {"passed gate", "pass gate"}, ActPlan: {"accepted the plan", "accept the plan"},
		ActClose: {"closed the plan", "close the plan"}, ActAction: {"did", "do"},
	}[a]
	return w[0], w[1]
}

// Result is what became of an act.
type Result string

// The results.
const (
	Done    Result = "done"
	Failed  Result = "failed"
	Refused Result = "refused"
	Skipped Result = "skipped"
)

// Fact is one thing that happened. Results, receipts, proofs and idleness are
// all read from a task's facts.
type Fact struct {
	At        time.Time `json:"at"`
	Iteration int       `json:"iteration"`
	Act       Act       `json:"act"`
	Result    Result    `json:"result"`
	Target    string    `json:"target,omitempty"`
	// Also holds the target's other names; for a mail, each recipient.
	Also   []string `json:"also,omitempty"`
	Detail string   `json:"detail,omitempty"`
	Count  int      `json:"count,omitempty"`
	// Thing names what was changed; see Need.
	Thing string `json:"thing,omitempty"`
	// Words is an action's own line for the receipt.
	Words string `json:"words,omitempty"`
	// Undo holds the calls that would take the change back, and Undoes names the change that this one took back.
	Undo   []Call `json:"undo,omitempty"`
	Undoes string `json:"undoes,omitempty"`
	// Mail and Digest are a mail's ID and fingerprint, and Quote is a
	// draft's text, or what memory/start was given.
	Mail   string `json:"mail,omitempty"`
	Digest string `json:"digest,omitempty"`
	Quote  string `json:"quote,omitempty"`
	// Tell puts a fact in the receipt though it changed nothing.
	Tell bool `json:"tell,omitempty"`
	// Quiet is that of the action's Need.
	Quiet bool `json:"quiet,omitempty"`
	// Receipt is set on a mail that listed all that was done before it, and
	// Closing on one that also said how the task ended.
	Receipt bool `json:"receipt,omitempty"`
	Closing bool `json:"closing,omitempty"`
}

func (f Fact) String() string {
	if f.Words != "" && f.Result != Failed {
		return f.Words
	}
	did, do := f.Act.words()
	if f.Result == Skipped {
		did = "skipped: " + do
	} else if f.Result != Done {
		did = string(f.Result) + " to " + do
	}
	text := strings.TrimSpace(did + " " + f.Target)
	if f.Detail != "" {
		text += ": " + f.Detail
	}
	return text
}

// Changed reports whether the fact is a change to the world.
func (f Fact) Changed() bool {
	changes := []Act{
		ActSend, ActDraft, ActWriteNote, ActDeleteNote, ActWriteFile, ActMove, ActDeleteMail,
		ActRun, ActSchedule, ActCancel, ActAction,
	}
	return f.Result == Done && slices.Contains(changes, f.Act)
}

// SentTo reports whether the fact is a mail of the model's that went to address.
func (f Fact) SentTo(address string) bool {
	return f.Act == ActSend && f.Result == Done && slices.Contains(f.Also, address)
}

// after returns the facts that follow the last one that matches.
func (t Task) after(match func(Fact) bool) []Fact {
	i := len(t.Facts)
	for i > 0 && !match(t.Facts[i-1]) {
		i--
	}
	return t.Facts[i:]
}

// Results returns what has happened since the latest response.
func (t Task) Results() []Fact {
	return t.after(func(f Fact) bool { return f.Iteration < t.Iterations })
}

// SinceWaking returns what has happened since the task last woke from a wait.
func (t Task) SinceWaking() []Fact {
	return t.after(func(f Fact) bool { return f.Act == ActWake })
}

// Unreceipted returns what a receipt must list, and none has yet.
func (t Task) Unreceipted() []Fact {
	facts := slices.Clone(t.after(func(f Fact) bool { return f.Receipt }))
	return slices.DeleteFunc(facts, func(f Fact) bool { return !f.Changed() && !f.Tell })
}

// Actions returns the recorded actions that can prove a deliverable.
func (t Task) Actions() (actions []plan.Action) {
	for _, f := range t.Facts {
		if f.Changed() {
			targets := append([]string{f.Target}, f.Also...)
			actions = append(actions, plan.Action{Kind: plan.ProofKind(f.Act), Targets: targets})
		}
	}
	return actions
}

// WroteTo reports whether the task has sent mail to address.
func (t Task) WroteTo(address string) bool {
	return slices.ContainsFunc(t.Facts, func(f Fact) bool { return f.SentTo(address) })
}

// HasRead reports whether the task has read the named ref, key, path or URL.
func (t Task) HasRead(name string) bool {
	return slices.ContainsFunc(t.Facts, func(f Fact) bool { return f.Reads(name) })
}

// Reads reports whether the fact is a successful read of the named ref, key, path or URL.
func (f Fact) Reads(name string) bool {
	return f.Act == ActRead && f.Result == Done && slices.Contains(f.Also, name)
}

// ErrNothingToUndo means that a task made no change that undo covers.
var ErrNothingToUndo = errors.New("that task moved, marked, wrote and saved nothing that can be taken back")

// Undoing returns the calls that would take back the task's changes, the latest
// change first. It leaves out what any task of its thread has taken back.
func (t Task) Undoing(thread []Task) (calls []Call, err error) {
	undone := map[string]bool{}
	for _, other := range thread {
		for _, f := range other.Facts {
			undone[f.Undoes] = undone[f.Undoes] || f.Result != Failed
		}
	}
	hasChanges := false
	for i, f := range slices.Backward(t.Facts) {
		for j, call := range f.Undo {
			hasChanges, call.Undoes = true, fmt.Sprint(t.ID, "/", i, "/", j)
			if !undone[call.Undoes] {
				calls = append(calls, call)
			}
		}
	}
	if !hasChanges {
		return nil, ErrNothingToUndo
	} else if calls == nil {
		return nil, errors.New("that task's changes have been taken back already")
	}
	return calls, nil
}

// HoldsPage reports whether the task has fetched a URL since it last woke. Any
// page of it can then be read with no further request.
func (t Task) HoldsPage(url string) bool {
	return slices.ContainsFunc(t.SinceWaking(), func(f Fact) bool { return f.Reads(url) })
}
