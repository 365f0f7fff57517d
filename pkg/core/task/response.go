package task

import (
	"fmt"
	"strings"

	"envoy/pkg/core/plan"
)

// Response is the model's answer, and the source of every EnvoyResponse
// schema. A model writes fields in this order, so it thinks before it acts.
// The prompt says what the fields mean, since some servers never show the schema.
type Response struct {
	WorkingNote string      `json:"working_note"`
	BundleKey   *string     `json:"bundle_key"`
	Assessment  *Assessment `json:"assessment"`

	Plan        *plan.Draft       `json:"plan"`
	StepUpdates []plan.StepUpdate `json:"step_updates"`

	ReadNotes       []string    `json:"read_notes"`
	SearchNotes     []string    `json:"search_notes"`
	FetchEmails     []string    `json:"fetch_emails"`
	SearchEmails    []MailQuery `json:"search_emails"`
	ReadAttachments []string    `json:"read_attachments"`
	FetchURLs       []string    `json:"fetch_urls"`
	ReadFiles       []string    `json:"read_files"`

	WriteNotes   []NoteWrite `json:"write_notes"`
	DeleteNotes  []string    `json:"delete_notes"`
	WriteFiles   []FileWrite `json:"write_files"`
	SendEmails   []MailWrite `json:"send_emails"`
	MoveEmails   []MailMove  `json:"move_emails"`
	DeleteEmails []string    `json:"delete_emails"`

	Wait        *Wait         `json:"wait"`
	Schedule    *Recurrence   `json:"schedule"`
	CancelTasks []string      `json:"cancel_tasks"`
	Calls       []CallRequest `json:"calls"`
	Urgent      bool          `json:"urgent"`

	Close    *plan.Close `json:"close"`
	Envelope *Envelope   `json:"envelope"`
	Status   string      `json:"status"`
}

// Assessment decides whether a task needs a plan.
type Assessment struct {
	SeveralOutputs bool `json:"several_outputs"`
	DependentSteps bool `json:"dependent_steps"`
	OutwardAction  bool `json:"outward_action"`
	HasGuide       bool `json:"has_guide"`
}

// MailQuery is a search of one folder.
type MailQuery struct {
	Folder  string `json:"folder"`
	From    string `json:"from"`
	To      string `json:"to"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	Since   string `json:"since"`
	Before  string `json:"before"`
	Unread  bool   `json:"unread"`
}

func (q MailQuery) String() string {
	var terms []string
	for _, term := range [][2]string{
		{"in", q.Folder}, {"from", q.From}, {"to", q.To}, {"subject", q.Subject}, {"text", q.Text},
		{"since", q.Since}, {"before", q.Before},
	} {
		if term[1] != "" {
			terms = append(terms, fmt.Sprintf("%s %q", term[0], term[1]))
		}
	}
	if q.Unread {
		terms = append(terms, "unread")
	}
	if terms == nil {
		return "in all folders"
	}
	return strings.Join(terms, ", ")
}

// NoteWrite replaces a note or adds to it.
type NoteWrite struct {
	Key      string `json:"key"`
	Title    string `json:"title"`
	Markdown string `json:"markdown"`
	Append   bool   `json:"append"`
}

// FileWrite replaces a file or adds to it.
type FileWrite struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append"`
}

// MailWrite is a mail as the model asks for it.
type MailWrite struct {
	To        []string `json:"to"`
	Cc        []string `json:"cc"`
	Subject   string   `json:"subject"`
	Body      string   `json:"body"`
	InReplyTo string   `json:"in_reply_to"`
	Attach    []string `json:"attach"`
	Draft     bool     `json:"draft"`
	AsOwner   bool     `json:"as_owner"`
}

// CallRequest is a call as the model asks for it. Args is a JSON object.
type CallRequest struct {
	Action string `json:"action"`
	Args   string `json:"args"`
}

// MailMove queues a move.
type MailMove struct {
	Ref    string `json:"ref"`
	Folder string `json:"folder"`
}

// Wait parks the task.
type Wait struct {
	Until    string `json:"until"`
	ForReply bool   `json:"for_reply"`
}

// Recurrence is a request that comes back.
type Recurrence struct {
	Cron    string `json:"cron"`
	Request string `json:"request"`
}

// Envelope is an agent phase's result. Each kind's schema has the first three
// fields and its own.
type Envelope struct {
	OK        bool     `json:"ok"`
	Summary   string   `json:"summary"`
	Artifacts []string `json:"artifacts"`

	Deliverables  []plan.Deliverable `json:"deliverables,omitempty"`
	Steps         []plan.Step        `json:"steps,omitempty"`
	Rules         []string           `json:"rules,omitempty"`
	CommitMessage string             `json:"commit_message,omitempty"`
	Findings      []Finding          `json:"findings,omitempty"`
	Approved      bool               `json:"approved,omitempty"`
	Claims        []Claim            `json:"claims,omitempty"`
}

// Finding is one point of a review.
type Finding struct {
	Text     string `json:"text"`
	Blocking bool   `json:"blocking"`
}

// Claim is one statement of an exploration.
type Claim struct {
	Claim     string      `json:"claim"`
	Status    ClaimStatus `json:"status"`
	Citations []string    `json:"citations"`
}

// ClaimStatus is what the evidence says of a claim.
type ClaimStatus string

// Enum lists the valid statuses.
func (ClaimStatus) Enum() []string { return []string{"supported", "refuted", "open"} }
