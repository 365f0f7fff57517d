package task

import (
	"time"

	"envoy/pkg/core/plan"
)

// Outcome is what performing an effect gave. Each kind of effect sets only
// the fields that name it.
type Outcome struct {
	At   time.Time
	Took time.Duration
	// Failure says why the effect did not work. It is the task's trouble: an
	// outage is an error instead, and consumes nothing.
	Failure string

	// Response is Think's answer, and Versions the present version of each
	// note that it would change. Excess is how many tokens of material must
	// drop out before the next call. Lost says that no call was made, because
	// the ledger lacks material or the phase has no note.
	Response *Response
	Versions map[string]string
	Excess   int
	Lost     bool
	// Context is the task's context with the refs, versions and sights that
	// Think or Read added.
	Context *Context
	// Found has an entry for each source of a Read.
	Found []Found

	// Before and After are a note's versions; Same says that a write changed
	// nothing, and Conflict that it failed because someone else changed the note.
	Before, After  string
	Same, Conflict bool
	// Size is Measure's.
	Size int64
	// Frozen is Freeze's.
	Frozen []Attachment
	// Refused maps the recipients that a server refused to its reason.
	Refused map[string]string
	// Count is how many mails a Move moved, Place is the folder it moved them
	// to or the place of a Checkpoint, and Output a command's or a remark.
	Count  int
	Place  Place
	Output string

	Gates        []GateResult
	Requirements []plan.Requirement
	// Review is nil when there is no reviewer.
	Review *plan.Review
	// Until is when an exhausted Quota opens again.
	Until time.Time
	// Unfunded says that a guest's task is let go for lack of budget.
	Unfunded bool
}

// Found is the material of one source, or the reason why there is none.
// Material with no Digest and no Failure had nothing to say.
type Found struct {
	Material
	Failure string
}

// GateResult is a gate's verdict with its evidence, item by item.
type GateResult struct {
	Gate     string
	Passed   bool
	Evidence []string
}
