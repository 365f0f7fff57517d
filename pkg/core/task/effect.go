package task

import (
	"cmp"
	"encoding/json"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
)

// Effect is one step in a task's queue. Performing one again after a crash is
// safe. Each type has a line in the table of kinds.
type Effect interface{ effect() }

type (
	// Think calls the phase's model.
	Think struct{}

	// Prepare has each of a response's calls checked and described. It is an
	// effect of its own so that the response is stored first.
	Prepare struct {
		Response Response `json:"response"`
	}

	// Call performs one action of the list in package action.
	Call struct {
		// ID is the same each time that this very call is tried.
		ID     string `json:"id,omitempty"`
		Action string `json:"action"`
		// Job is the action's own record of what to do.
		Job  json.RawMessage `json:"job"`
		Need Need            `json:"need"`
		// Asked is set on a read that waits for the owner's yes.
		Asked bool `json:"asked,omitempty"`
		// Undoes names the change that it takes back, if it is a step of undo.
		Undoes string `json:"undoes,omitempty"`
	}

	// Read gathers material. A Quiet read is one that no response asked for, and counts as no progress.
	Read struct {
		Sources []Source `json:"sources"`
		Quiet   bool     `json:"quiet,omitempty"`
		// Asked is set on pages that wait for the owner's yes.
		Asked bool `json:"asked,omitempty"`
	}

	// WriteNote changes or deletes a note, once for each ID.
	WriteNote struct {
		NoteWrite
		ID     string `json:"id"`
		Delete bool   `json:"delete,omitempty"`
		// ByCode marks a playbook or a plan, which no response asked for.
		ByCode bool `json:"by_code,omitempty"`
	}

	// Measure records a file's size in the append that follows it, which can
	// then be repeated without adding its content twice.
	Measure struct {
		Path string `json:"path"`
	}

	// WriteFile writes to the thread's workspace.
	WriteFile struct {
		FileWrite
		Offset int64 `json:"offset,omitempty"`
	}

	// Freeze stores the bytes of attachments, so that what is sent is what
	// was there when the model, and then the owner, said so.
	Freeze struct {
		Sources []Source `json:"sources"`
	}

	// Send hands a mail to SMTP, or saves it to Drafts.
	Send struct {
		Mail Mail `json:"mail"`
	}

	// FileCopy files a mail that was sent in Sent.
	FileCopy struct {
		ID string `json:"id"`
	}

	// Move moves the mail of one ref; with Delete, to Trash.
	Move struct {
		Ref    string  `json:"ref"`
		Places []Place `json:"places"`
		Count  int     `json:"count"`
		Folder string  `json:"folder"`
		Delete bool    `json:"delete,omitempty"`
	}

	// Flag marks the mails that the task answers, or with Only, that mail.
	Flag struct {
		Answered bool  `json:"answered,omitempty"`
		Flagged  bool  `json:"flagged,omitempty"`
		Only     Place `json:"only,omitzero"`
	}

	// Clone puts a pipeline's repository in the workspace.
	Clone struct {
		Repo string `json:"repo"`
	}

	// Exec runs a code phase's command.
	Exec struct {
		Command  phase.Command `json:"command"`
		Timeout  time.Duration `json:"timeout,omitempty"`
		ReadOnly bool          `json:"read_only,omitempty"`
	}

	// Check runs an agent phase's gates.
	Check struct {
		Gates    []phase.Gate `json:"gates"`
		Envelope Envelope     `json:"envelope"`
	}

	// Number finds the requirements of a guide in what the task has read.
	Number struct{}

	// Review is a round of the guided loop: the reviewer, if there is one,
	// reads the guide and the draft's deliverables.
	Review struct {
		Draft plan.Draft `json:"draft"`
	}

	// Quota counts the task against the daily cap named Key. If Max is reached, the task waits for tomorrow.
	Quota struct {
		Key string `json:"key"`
		Max int    `json:"max"`
		// For lets one task be counted several times, once for each value.
		For string `json:"for,omitempty"`
	}

	// Checkpoint delivers the task's continuation.
	Checkpoint struct {
		ID     string `json:"id"`
		Parked bool   `json:"parked,omitempty"`
	}

	// Discard removes the spent continuation at Place, or archives the answered
	// question whose mail has the ID Question.
	Discard struct {
		Place    Place  `json:"place"`
		Question string `json:"question,omitempty"`
	}

	// Await parks the task until a time or a reply.
	Await struct {
		For   Awaited   `json:"for"`
		Until time.Time `json:"until"`
		// Question is the ID of the mail that asked, if one did.
		Question string `json:"question,omitempty"`
	}

	// Schedule starts a task that parks between the occurrences of a cron line.
	Schedule struct {
		Recurrence
		ID ID `json:"id"`
	}

	// Occur starts one occurrence of the task's schedule.
	Occur struct {
		Recurrence
		ID ID `json:"id"`
	}

	// Cancel ends another task.
	Cancel struct {
		Task TaskRef `json:"task"`
	}

	// Tune replaces a phase note with the one that the owner agreed to.
	Tune struct {
		Key  string          `json:"key"`
		Note json.RawMessage `json:"note"`
		Base string          `json:"base"`
	}

	// Conclude judges a response that claims an ending, before its mail to
	// the owner goes out. Like Route, it needs no input or output.
	Conclude struct {
		Close *plan.Close `json:"close,omitempty"`
	}

	// Route takes a response's status, once its actions are carried out. With
	// no status the task stays where it is, or starts.
	Route struct {
		Status   string    `json:"status"`
		Wait     Await     `json:"wait,omitzero"`
		Envelope *Envelope `json:"envelope,omitempty"`
	}
)

func (Think) effect()      {}
func (Prepare) effect()    {}
func (Call) effect()       {}
func (Read) effect()       {}
func (WriteNote) effect()  {}
func (Measure) effect()    {}
func (WriteFile) effect()  {}
func (Freeze) effect()     {}
func (Send) effect()       {}
func (FileCopy) effect()   {}
func (Move) effect()       {}
func (Flag) effect()       {}
func (Clone) effect()      {}
func (Exec) effect()       {}
func (Check) effect()      {}
func (Number) effect()     {}
func (Review) effect()     {}
func (Quota) effect()      {}
func (Checkpoint) effect() {}
func (Discard) effect()    {}
func (Await) effect()      {}
func (Schedule) effect()   {}
func (Occur) effect()      {}
func (Cancel) effect()     {}
func (Tune) effect()       {}
func (Conclude) effect()   {}
func (Route) effect()      {}

// JobOf encodes a call's job with sorted keys, as a continuation gives it back.
func JobOf[Job any](job Job) json.RawMessage {
	data, err := json.Marshal(struct{ Job Job }{job})
	if err == nil {
		data, _, err = canonical(data)
	}
	var sorted struct{ Job json.RawMessage }
	if err := cmp.Or(err, json.Unmarshal(data, &sorted)); err != nil {
		panic(err) // a job is plain data
	}
	return sorted.Job
}

// Fingerprint is the same for two calls that do the same.
func (c Call) Fingerprint() string { return Digest(c.Action, string(c.Job)+c.Undoes) }

// Awaited is what a parked task waits for, besides its time.
type Awaited string

// The things to wait for.
const (
	// ForTime and ForReply are the model's own waits.
	ForTime  Awaited = "time"
	ForReply Awaited = "reply"
	// ForApproval, ForSignOff and ForConfirmation wait for an owner's yes: to
	// held actions, to an engineer phase, and to an unproven request.
	ForApproval     Awaited = "approval"
	ForSignOff      Awaited = "sign-off"
	ForConfirmation Awaited = "confirmation"
	// ForSchedule and ForQuota are ended by their time alone.
	ForSchedule Awaited = "schedule"
	ForQuota    Awaited = "quota"
)

// EndedBy reports whether reply ends the wait.
func (a Await) EndedBy(reply Reply) bool {
	setByModel := a.For == ForTime || a.For == ForReply
	switch reply.Kind {
	case Decision:
		return a.Question != ""
	case FollowUp:
		return setByModel || a.For == ForApproval
	case Answer:
		return a.For == ForReply
	case Bounce:
		return setByModel
	case Wake:
		return setByModel || a.For == ForSchedule
	}
	return false
}
