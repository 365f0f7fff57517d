package task

import (
	"time"

	"envoy/pkg/core/plan"
)

// Outcome is what came of performing an effect.
type Outcome struct {
	At   time.Time
	Took time.Duration
	// Failure says why the effect did not work. It is the task's trouble: an
	// outage is an error instead, and consumes nothing.
	Failure string
	// Unchanged says that all was as the effect would have left it.
	Unchanged bool
	// Context is the task's context with what the effect added, if it added anything.
	Context *Context
	// Undo holds the calls that would take the change back.
	Undo []Call
	// Product is what is particular to the kind of effect.
	Product Product
}

// Product is one of the types below.
type Product interface{ product() }

// ProductOf returns an outcome's product, or the zero value if it has none.
func ProductOf[P Product](o Outcome) P {
	product, _ := o.Product.(P)
	return product
}

type (
	// Thought is the product of Think. With no Response, the model is to be called again.
	Thought struct {
		Response *Response
		Present  Present
		// Excess is how many tokens of material must drop out before the next call.
		Excess int
		// Lost says that the ledger lacks material, or that the phase has no note.
		Lost bool
		// Unfunded says that a guest's task is let go for lack of budget.
		Unfunded bool
	}

	// Present is the state of the world that a response is judged against. It is
	// also the product of Prepare.
	Present struct {
		// Versions holds the version of each note that the response would change.
		Versions    map[string]string
		Permissions Permissions
		// Calls are the response's calls, described. Faults says, for each call
		// that could not be, what is wrong with it.
		Calls  []Call
		Faults []CallFault
	}

	// Gathered is the product of Read, with an entry for each source.
	Gathered []Found

	// NoteChange is the product of WriteNote: the note's versions around the
	// change, or that it failed because someone else had changed the note.
	NoteChange struct {
		Before, After string
		Conflict      bool
	}

	// FileSize is the product of Measure.
	FileSize int64

	// Frozen is the product of Freeze.
	Frozen []Attachment

	// Sent is the product of Send.
	Sent struct {
		// Refused maps each recipient that the server refused to its reason.
		Refused map[string]string
		// Text is a question's subject and plain text, as they went out.
		Text string
	}

	// Moved is the product of Move. Left counts pending requests, which stay.
	Moved struct {
		Folder      string
		Count, Left int
	}

	// Called is the product of Call.
	Called struct {
		// Did replaces the description's line in the receipt, if it is not empty.
		Did string
		// Output is what the model is to be shown, if anything.
		Output *Output
		// Mails are sent next.
		Mails []Mail
	}

	// Printed is the product of Exec: the command's output.
	Printed string

	// Verdicts is the product of Check.
	Verdicts []GateResult

	// Requirements is the product of Number.
	Requirements []plan.Requirement

	// Reviewed is the product of Review. Review is nil when there is no reviewer.
	Reviewed struct{ Review *plan.Review }

	// Exhausted is the product of a Quota whose cap is reached. Until is when the next day begins.
	Exhausted struct{ Until time.Time }

	// Saved is the product of Checkpoint: where the continuation lies.
	Saved Place
)

func (Thought) product()      {}
func (Present) product()      {}
func (Gathered) product()     {}
func (NoteChange) product()   {}
func (FileSize) product()     {}
func (Frozen) product()       {}
func (Sent) product()         {}
func (Moved) product()        {}
func (Called) product()       {}
func (Printed) product()      {}
func (Verdicts) product()     {}
func (Requirements) product() {}
func (Reviewed) product()     {}
func (Exhausted) product()    {}
func (Saved) product()        {}

// CallFault is why a call was not accepted.
type CallFault struct{ Action, Reason string }

// Found is the material of one source, or the reason why there is none.
// Material with no Digest and no Failure had nothing to say.
type Found struct {
	Material
	Failure string
	// Requested says that a request went to the web for it.
	Requested bool
}

// GateResult is a gate's verdict with its evidence, item by item.
type GateResult struct {
	Gate     string
	Passed   bool
	Evidence []string
}
