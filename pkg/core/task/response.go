package task

import (
	"fmt"
	"strings"

	"envoy/pkg/core/plan"
)

// Response is the model's answer, and the source of every EnvoyResponse
// schema. A model writes fields in this order, so it thinks before it acts.
// The descriptions are sent with every call: each word has to earn its place.
type Response struct {
	WorkingNote string      `json:"working_note" jsonschema:"Replaces your scratch pad; empty keeps it"`
	BundleKey   *string     `json:"bundle_key" jsonschema:"A note to keep loaded with all that it links to; null keeps, empty clears"`
	Assessment  *Assessment `json:"assessment" jsonschema:"Null outside triage"`

	Plan        *plan.Draft       `json:"plan" jsonschema:"Null keeps the plan; a new one revises it"`
	StepUpdates []plan.StepUpdate `json:"step_updates" jsonschema:"Writes are allowed once a step is doing or done"`

	ReadNotes       []string    `json:"read_notes"`
	SearchNotes     []string    `json:"search_notes"`
	FetchEmails     []string    `json:"fetch_emails" jsonschema:"Refs such as m2; a later page is m2#2 or s1#2"`
	SearchEmails    []MailQuery `json:"search_emails" jsonschema:"One folder each, by default the inbox. Empty or false matches anything. Text fields match a substring, names too; text covers subject and body. Dates are YYYY-MM-DD"`
	ReadAttachments []string    `json:"read_attachments" jsonschema:"Refs such as m1.1"`
	FetchURLs       []string    `json:"fetch_urls"`
	ReadFiles       []string    `json:"read_files"`

	WriteNotes   []NoteWrite `json:"write_notes" jsonschema:"Read a note before replacing it; append needs no read, and makes a missing note"`
	DeleteNotes  []string    `json:"delete_notes"`
	WriteFiles   []FileWrite `json:"write_files"`
	SendEmails   []MailWrite `json:"send_emails" jsonschema:"Empty to, subject and in_reply_to answer the request"`
	MoveEmails   []MailMove  `json:"move_emails" jsonschema:"Done when the task ends; s1 is every match of that search, on all pages; folders are made as needed"`
	DeleteEmails []string    `json:"delete_emails"`

	Wait        *Wait       `json:"wait" jsonschema:"With status waiting: sleep until an RFC 3339 time, or until someone you wrote to replies"`
	Schedule    *Recurrence `json:"schedule" jsonschema:"Recurring work: five-field cron in the zone of Now, and a self-contained request"`
	CancelTasks []string    `json:"cancel_tasks"`

	Close    *plan.Close `json:"close" jsonschema:"With complete, once there is a plan; this response's own actions count"`
	Envelope *Envelope   `json:"envelope" jsonschema:"With status done: this phase's result"`
	Status   string      `json:"status" jsonschema:"The next phase; see AVAILABLE PHASES"`
}

// Assessment decides whether a task needs a plan.
type Assessment struct {
	SeveralOutputs bool `json:"several_outputs" jsonschema:"Two or more things to produce besides the answer"`
	DependentSteps bool `json:"dependent_steps" jsonschema:"Several stages, each needing the result of the last; reading, writing and then answering is one stage"`
	OutwardAction  bool `json:"outward_action" jsonschema:"Mail to anyone but the owner"`
	HasGuide       bool `json:"has_guide" jsonschema:"The owner asks you to follow written steps"`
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
	for _, term := range [][2]string{{"in", q.Folder}, {"from", q.From}, {"to", q.To}, {"subject", q.Subject}, {"text", q.Text}, {"since", q.Since}, {"before", q.Before}} {
		if term[1] != "" {
			terms = append(terms, fmt.Sprintf("%s %q", term[0], term[1]))
		}
	}
	if q.Unread {
		terms = append(terms, "unread")
	}
	if terms == nil {
		return "the whole inbox"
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
	Body      string   `json:"body" jsonschema:"Markdown"`
	InReplyTo string   `json:"in_reply_to" jsonschema:"A ref"`
	Attach    []string `json:"attach" jsonschema:"m1.1, m2 (forwards it), file:PATH or note:KEY"`
	Draft     bool     `json:"draft"`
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
	OK        bool     `json:"ok" jsonschema:"False only if you could not do the phase's work at all"`
	Summary   string   `json:"summary" jsonschema:"What later phases and the owner need to know"`
	Artifacts []string `json:"artifacts" jsonschema:"Paths of the files that you produced"`

	Deliverables  []plan.Deliverable `json:"deliverables,omitempty"`
	Steps         []plan.Step        `json:"steps,omitempty"`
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
	Citations []string    `json:"citations" jsonschema:"Refs, note keys, paths or URLs that you read"`
}

// ClaimStatus is what the evidence says of a claim.
type ClaimStatus string

// Enum lists the valid statuses.
func (ClaimStatus) Enum() []string { return []string{"supported", "refuted", "open"} }
