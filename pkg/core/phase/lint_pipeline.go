package phase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// suits lists the fields that a phase of p's kind can use.
func suits(p Phase) []string {
	common, feedback := []string{"description", "kind", "timeout"}, []string{"feedback_to", "feedback_retries"}
	switch {
	case p.Kind == Code:
		return slices.Concat(common, feedback, []string{"command", "optional", "read_only"})
	case p.Kind == Engineer:
		return slices.Concat(common, feedback, []string{"question"})
	case p.Envelope != Review:
		feedback = nil
	}
	return slices.Concat(common, feedback,
		[]string{"model", "next_phases", "force_next", "one_shot", "envelope", "gates", "writes", "inputs", "retries"})
}

func (l *linter) kind(p Phase) {
	key := StatesDir + p.Name
	for _, typed := range slices.Sorted(maps.Keys(l.Sources[key].Extra)) {
		if _, isField := p.fields()[name(typed)]; isField && !slices.Contains(suits(p), name(typed)) {
			message := fmt.Sprintf("%s does not suit this %s phase", name(typed), p.Kind)
			l.report(key, message, "remove it, or change kind")
		}
	}
	switch {
	case p.Kind != Agent && (p.Name == Triage || p.Name == Waiting || p.Name == Guest):
		l.report(key, "this phase must be an agent phase", "remove kind")
	case p.Kind == Code:
		l.command(key, p.Command)
	case p.Kind == Engineer && strings.TrimSpace(p.Question) == "":
		l.report(key, "question is missing", "say what the owner is asked")
	}
	if p.Retries < 0 || p.FeedbackRetries < 0 || p.Timeout < 0 {
		l.report(key, "retries, feedback_retries and timeout cannot be negative", "use 0 or more")
	}
	for _, gate := range p.Gates {
		l.gate(p, gate)
	}
	if p.Writes != nil {
		for _, glob := range slices.Concat(p.Writes.Notes, p.Writes.Files, p.Writes.Actions) {
			if !doublestar.ValidatePattern(glob) {
				l.report(key, fmt.Sprintf("writes has the malformed glob %q", glob), "close its brackets")
			}
		}
	}
}

func (l *linter) gate(p Phase, gate Gate) {
	key := StatesDir + p.Name
	l.known(key, "unknown gate", gate.Gate,
		[]string{ArtifactsExist, NonEmpty, JSONParses, VerdictConsistent, CommandPasses, ClaimsCited, GuideCovered})
	envelopes := map[string]Envelope{VerdictConsistent: Review, ClaimsCited: Claims, GuideCovered: Plan}
	if needs, ok := envelopes[gate.Gate]; ok && p.Envelope != needs {
		message := fmt.Sprintf("gate %s needs the envelope %q", gate.Gate, needs)
		l.report(key, message, "set envelope, or remove the gate")
	}
	if gate.Gate == CommandPasses {
		l.command(key, gate.Config.Command)
	}
}

func (l *linter) command(key string, c Command) {
	given := slices.DeleteFunc([]int{len(c.Ref), len(c.Argv), len(c.Builtin)}, func(n int) bool { return n == 0 })
	switch {
	case len(given) != 1:
		l.report(key, "a command needs exactly one of ref, argv and builtin", `for example {"argv": ["make", "test"]}`)
	case c.Builtin != "":
		l.known(key, "unknown builtin", c.Builtin, []string{Noop, GitStatus, GitCommit})
	case c.Ref != "" && l.commands != nil && len(l.commands) == 0:
		l.report(key, fmt.Sprintf("the config's [commands] has no %q", c.Ref),
			fmt.Sprintf(`add a line such as %s = ["make", "test"] under [commands]`, c.Ref))
	case c.Ref != "" && l.commands != nil:
		l.known(key, "the config's [commands] has no", c.Ref, l.commands)
	}
	if _, field := c.MessageSource(); field != "" {
		l.known(key, "message_from names the unknown field", field, []string{"commit_message", "summary"})
	}
}

func (l *linter) pipeline(pipeline Pipeline) {
	key := PipelinesDir + pipeline.Name
	l.description(key, pipeline.Name, pipeline.Description)
	if len(pipeline.Phases) == 0 {
		l.report(key, "phases is empty", "list the phases in their order")
	}
	usable := slices.DeleteFunc(l.Names(), func(phase string) bool { return phase == Guest })
	for i, phase := range pipeline.Phases {
		if slices.Contains(pipeline.Phases[:i], phase) {
			l.report(key, fmt.Sprintf("phase %q is repeated", phase),
				"use feedback_to to go back, or copy the phase under another name")
		} else if l.known(key, "unknown phase", phase, usable) {
			l.step(pipeline, l.Phases[phase], pipeline.Phases[:i])
		}
	}
}

// step checks what a phase points at against the phases before it.
func (l *linter) step(pipeline Pipeline, p Phase, earlier []string) {
	key := StatesDir + p.Name
	points := func(field, target string, kinds ...Kind) {
		if target != "" {
			wrongKind := func(phase string) bool { return !slices.Contains(kinds, l.Phases[phase].Kind) }
			fault := fmt.Sprintf("in pipeline %s, %s names no earlier agent phase:", pipeline.Name, field)
			l.known(key, fault, target, slices.DeleteFunc(slices.Clone(earlier), wrongKind))
		}
	}
	points("feedback_to", p.FeedbackTo, Agent)
	source, _ := p.Command.MessageSource()
	points("message_from", source, Agent)
	for _, input := range p.Inputs {
		if phase, ok := strings.CutPrefix(input, InputEnvelope); ok {
			points("inputs", phase, Agent, Code) // a command's output is its envelope
		} else {
			inputs := []string{InputRequest, InputFiles, InputFeedback, InputEnvelope + "PHASE"}
			l.known(key, "unknown input", input, inputs)
		}
	}
	if builtin := p.Command.Builtin; (builtin == GitStatus || builtin == GitCommit) && pipeline.Repo == "" {
		message := fmt.Sprintf("phase %s runs %s, but there is no repo", p.Name, builtin)
		l.report(PipelinesDir+pipeline.Name, message, "set repo")
	}
}
