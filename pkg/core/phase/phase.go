// Package phase reads the notes under envoy/ that steer every task: phases,
// pipelines and start notes. It also lints them, and lists the statuses that a task may set.
package phase

import (
	"slices"
	"strings"
	"time"
)

// The phases, statuses and pipelines that code knows by name.
const (
	Triage   = "triage"
	Waiting  = "waiting"
	Guest    = "guest"
	Complete = "complete"
	Escalate = "escalate"
	// Done ends an agent phase of a pipeline.
	Done = "done"
	// PipelinePrefix, followed by a pipeline's name, is the status that starts it.
	PipelinePrefix = "pipeline:"
	// Guided is the pipeline that code starts for a request with a written guide.
	Guided = "guided"
)

// Tier names one of the configured models. Empty means the default.
type Tier string

// Tiers lists the tiers from cheapest to strongest.
func Tiers() []Tier { return []Tier{"nano", "mini", "full"} }

// Kind says who does a phase's work.
type Kind string

// The kinds of phase.
const (
	Agent    Kind = "agent"
	Code     Kind = "code"
	Engineer Kind = "engineer"
)

// Envelope is the shape of the result that an agent phase hands in.
type Envelope string

// The kinds of envelope.
const (
	Plain  Envelope = "plain"
	Plan   Envelope = "plan"
	Build  Envelope = "build"
	Review Envelope = "review"
	Claims Envelope = "claims"
)

// The gates.
const (
	ArtifactsExist    = "artifacts_exist"
	NonEmpty          = "non_empty"
	JSONParses        = "json_parses"
	VerdictConsistent = "verdict_consistent"
	CommandPasses     = "command_passes"
	ClaimsCited       = "claims_cited"
	GuideCovered      = "guide_covered"
)

// The builtin commands.
const (
	Noop      = "noop"
	GitStatus = "git_status"
	GitCommit = "git_commit"
)

// What a phase may be shown. InputEnvelope is followed by a phase's name.
const (
	InputRequest  = "request"
	InputFiles    = "files"
	InputFeedback = "feedback"
	InputEnvelope = "envelope:"
)

// Phase is one note under envoy/states/.
type Phase struct {
	Name         string
	Instructions string
	Description  string
	Kind         Kind
	Timeout      time.Duration

	Model      Tier
	NextPhases []string // nil means every open phase
	ForceNext  string
	OneShot    bool

	Envelope Envelope
	Gates    []Gate
	Writes   *Writes  // nil narrows nothing
	Inputs   []string // nil means all
	Retries  int

	Command         Command
	Optional        bool
	ReadOnly        bool
	FeedbackTo      string
	FeedbackRetries int

	Question string
}

// Gate is a check that code makes on an agent phase's result.
type Gate struct {
	Gate   string     `json:"gate"`
	Config GateConfig `json:"config,omitzero"`
}

// GateConfig is the command of command_passes, or the files that a file gate
// checks in place of the envelope's artifacts.
type GateConfig struct {
	Command
	Paths []string `json:"paths,omitempty"`
}

// Command is what a code phase runs: exactly one of Ref, Argv and Builtin.
type Command struct {
	Ref         string   `json:"ref,omitempty"`
	Argv        []string `json:"argv,omitempty"`
	Builtin     string   `json:"builtin,omitempty"`
	MessageFrom string   `json:"message_from,omitempty"`
	Sandbox     *bool    `json:"sandbox,omitempty"`
}

// String names the command for a person.
func (c Command) String() string { return c.Ref + c.Builtin + strings.Join(c.Argv, " ") }

// MessageSource splits message_from, "envelope:PHASE.FIELD", in which the
// prefix and the field are optional.
func (c Command) MessageSource() (phase, field string) {
	phase, field, _ = strings.Cut(strings.TrimPrefix(c.MessageFrom, InputEnvelope), ".")
	return phase, field
}

// Writes is a phase's write boundary. It allows only what it names.
type Writes struct {
	Notes []string `json:"notes"`
	Files []string `json:"files"`
	Mail  bool     `json:"mail"`
	// Actions holds globs of scopes, and of tools' names.
	Actions []string `json:"actions,omitempty"`
}

// Shows reports whether the phase is given the named input.
func (p Phase) Shows(input string) bool { return p.Inputs == nil || slices.Contains(p.Inputs, input) }

// HasGate reports whether the phase lists the named gate.
func (p Phase) HasGate(name string) bool {
	return slices.ContainsFunc(p.Gates, func(g Gate) bool { return g.Gate == name })
}

// Pipeline is one note under envoy/pipelines/.
type Pipeline struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Phases      []string `json:"phases"`
	Repo        string   `json:"repo,omitempty"`
}
