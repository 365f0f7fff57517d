// Package task defines a task: a stored queue of effects, with everything
// that is needed to work through it. A task is plain data, and its JSON is
// both its row in the ledger and, signed, its continuation.
package task

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
)

// ID names a task. For a request it derives from the mail's identity.
type ID string

// Role says on whose behalf a task works.
type Role string

// The roles. Any other value has no rights at all.
const (
	Owner Role = "owner"
	Guest Role = "guest"
	// Rule works for an owner on a stranger's mail, because a rule of theirs said so.
	Rule Role = "rule"
	// Unconfirmed is mail with an owner's From and no proof.
	Unconfirmed Role = "unconfirmed"
	// Notice is a mail from Envoy itself to an owner.
	Notice Role = "notice"
)

// Ending is how a task ended. It is empty until that is decided.
type Ending string

// The endings.
const (
	Completed Ending = "complete"
	Escalated Ending = "escalated"
	Cancelled Ending = "cancelled"
)

// Task is one request and the work on it.
type Task struct {
	Version  int       `json:"version"`
	ID       ID        `json:"task_id"`
	Sequence int       `json:"sequence"`
	Role     Role      `json:"role"`
	Thread   string    `json:"thread"`
	Created  time.Time `json:"created"`
	Request  Request   `json:"request"`

	Phase       string   `json:"current_phase"`
	Idle        int      `json:"idle_count"`
	IdleStreak  int      `json:"idle_streak,omitempty"`
	Left        []string `json:"phases_left,omitempty"`
	Iterations  int      `json:"total_iterations"`
	WorkingNote string   `json:"working_note"`
	BundleKey   string   `json:"bundle_key"`
	// Question is the latest question to the owner.
	Question Asked `json:"question,omitzero"`
	// Said is what the owner wrote in answer to questions.
	Said []string `json:"said,omitempty"`
	// Declined is what the latest question held, if the owner answered it with no yes.
	Declined Queue `json:"declined,omitempty"`
	// Tries counts what has been used of each retry budget.
	Tries map[string]int `json:"tries,omitempty"`
	Context

	Slow     bool          `json:"slow,omitempty"`
	Plan     plan.Plan     `json:"plan,omitzero"`
	Closing  *plan.Close   `json:"close,omitempty"`
	Guide    *plan.Ratchet `json:"guide,omitempty"`
	Pipeline *Pipeline     `json:"pipeline,omitempty"`

	// Moves wait until the task ends.
	Moves  []Move  `json:"queued_moves,omitempty"`
	Inbox  []Reply `json:"inbox,omitempty"`
	Todo   Queue   `json:"todo"`
	Facts  []Fact  `json:"facts,omitempty"`
	Visits []Visit `json:"visits,omitempty"`

	// Serial counts the names that the task has made up for mails and writes.
	Serial int `json:"serial"`
	// Continuation is where the latest continuation lies, if that is known.
	Continuation Place `json:"continuation,omitzero"`
	// Unsaved is set while the task is ahead of that continuation.
	Unsaved bool `json:"unsaved,omitempty"`
	// Retried is the iteration at which a person gave the task a new allowance.
	Retried int    `json:"retried_at_iteration,omitempty"`
	Ending  Ending `json:"ending,omitempty"`
	// Urgent is set on a guest's task whose mail cannot wait for the digest.
	Urgent bool   `json:"urgent,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Request is what code knows about a task's origin. The mail itself is m1.
type Request struct {
	// From is the requester, who gets the answer.
	From string `json:"from"`
	// Name is the requester's name, if it is known.
	Name    string `json:"name,omitempty"`
	Subject string `json:"subject"`
	// Copied are the other people that the request went to.
	Copied []string `json:"copied,omitempty"`
	// Folder is the watched folder that it came to.
	Folder string `json:"folder,omitempty"`
	// Proven and Automatic decide whether a guest may be answered.
	Proven    bool `json:"proven,omitempty"`
	Automatic bool `json:"automatic,omitempty"`
	// Text is the request of a task that a schedule or a rule started.
	Text string `json:"text,omitempty"`
}

// StartedByCode reports whether a schedule, a rule or Envoy itself started the task, so that no mail asked for it.
func (r Request) StartedByCode() bool { return r.Text != "" }

// Asked is a question that went to an owner.
type Asked struct {
	// ID is the ID of its mail.
	ID string `json:"id"`
	// Text is its subject and plain text, which a reply is compared with.
	Text string `json:"text,omitempty"`
	// Offers is what the reply "always" would allow.
	Offers Permissions `json:"offers,omitzero"`
	// Earlier has the IDs of the task's last few questions before this one.
	Earlier []string `json:"earlier,omitempty"`
}

// earlierQuestions bounds Asked.Earlier.
const earlierQuestions = 10

// Next returns the question that follows a.
func (a Asked) Next(id string) Asked {
	if a.ID == "" {
		return Asked{ID: id}
	}
	kept := a.Earlier[:min(len(a.Earlier), earlierQuestions-1)]
	return Asked{ID: id, Earlier: append([]string{a.ID}, kept...)}
}

// Pipeline is a task's progress through a pipeline, as it was when it started.
type Pipeline struct {
	phase.Pipeline
	Envelopes map[string]Envelope `json:"envelopes,omitempty"`
	// Feedback is why the work went back to the phase FeedbackFor.
	Feedback    string `json:"feedback,omitempty"`
	FeedbackFor string `json:"feedback_for,omitempty"`
}

// VisitStatus is the state of a visit to a phase.
type VisitStatus string

// The states of a visit.
const (
	Queued  VisitStatus = "queued"
	Running VisitStatus = "running"
	Success VisitStatus = "success"
	Fail    VisitStatus = "fail"
	Skip    VisitStatus = "skipped"
)

// Visit is one stay in a phase.
type Visit struct {
	Phase  string      `json:"phase"`
	Status VisitStatus `json:"status"`
	Detail string      `json:"detail,omitempty"`
	// Worked is the time spent on its effects, without the time between runs.
	Worked time.Duration `json:"worked,omitempty"`
}

// ReplyKind says what reached a parked task.
type ReplyKind string

// The kinds of reply.
const (
	// Answer is mail from someone the task wrote to, and Bounce a server's.
	Answer ReplyKind = "answer"
	Bounce ReplyKind = "bounce"
	// FollowUp is a proven owner's mail in the thread.
	FollowUp ReplyKind = "follow-up"
	// Decision is an owner's reply to a question, with its secret.
	Decision ReplyKind = "decision"
	// Wake is `envoy resume` with the task's name.
	Wake ReplyKind = "wake"
)

// Reply waits in a task's inbox until the task awaits it.
type Reply struct {
	Kind ReplyKind `json:"kind"`
	Mail MailRef   `json:"mail,omitzero"`
	Text string    `json:"text,omitempty"`
	// Names and Endings are what a decision may hold without saying anything: the
	// owner's and Envoy's names, and the last lines of the owner's other mails.
	Names   []string `json:"names,omitempty"`
	Endings []string `json:"endings,omitempty"`
	// Attached is set on a decision that came with files.
	Attached bool `json:"attached,omitempty"`
}

// Clone returns a copy whose lists and maps can be changed freely. What they
// hold is shared, and so is replaced whole and never changed in place.
func (t Task) Clone() Task {
	t.Left, t.Said, t.Tries = slices.Clone(t.Left), slices.Clone(t.Said), maps.Clone(t.Tries)
	t.Moves, t.Inbox, t.Todo = slices.Clone(t.Moves), slices.Clone(t.Inbox), slices.Clone(t.Todo)
	t.Facts, t.Visits, t.Context = slices.Clone(t.Facts), slices.Clone(t.Visits), t.Context.Clone()
	if t.Pipeline != nil {
		p := *t.Pipeline
		p.Envelopes = map[string]Envelope{}
		maps.Copy(p.Envelopes, t.Pipeline.Envelopes)
		t.Pipeline = &p
	}
	return t
}

// Finished reports whether nothing is left to do.
func (t Task) Finished() bool { return len(t.Todo) == 0 }

// Position is where the task stands among the phases.
func (t Task) Position() phase.Position {
	return phase.Position{Phase: t.Phase, Idle: t.Idle, Left: t.Left, Piped: t.Pipeline != nil}
}

// Visit returns the index of the running visit, or -1.
func (t Task) Visit() int {
	return slices.IndexFunc(t.Visits, func(v Visit) bool { return v.Status == Running })
}

// Awaiting returns the wait that the task is in, or that it will enter once its
// question is sent and its housekeeping done.
func (t Task) Awaiting() (Await, bool) {
	for _, e := range t.Todo {
		send, _ := e.(Send)
		if !Has(e, Housekeeping) && send.Mail.Form != Question {
			wait, ok := e.(Await)
			return wait, ok
		}
	}
	return Await{}, false
}

// Parked returns the wait at the head of the queue, unless the inbox ends it.
func (t Task) Parked() (Await, bool) {
	if t.Finished() {
		return Await{}, false
	}
	wait, ok := t.Todo[0].(Await)
	return wait, ok && !slices.ContainsFunc(t.Inbox, wait.EndedBy)
}

// Digest is a short, stable name for a list of values.
func Digest[T string | []byte](parts ...T) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
