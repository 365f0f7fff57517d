package perform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
)

// evidence is a gate's findings. A gate passes if it has some, all of them good.
type evidence struct {
	items []string
	bad   bool
}

func (e *evidence) add(item string, err error) {
	if err != nil {
		e.items, e.bad = append(e.items, item+": "+reason(err)), true
	} else {
		e.items = append(e.items, item+": ok")
	}
}

func (cs *commands) check(ctx context.Context, step Step, e task.Check) (task.Outcome, error) {
	var verdicts task.Verdicts
	for _, gate := range e.Gates {
		found := cs.checkGate(ctx, step, gate, e.Envelope)
		passed := !found.bad && found.items != nil
		verdicts = append(verdicts, task.GateResult{Gate: gate.Gate, Passed: passed, Evidence: found.items})
	}
	return task.Outcome{Product: verdicts}, ctx.Err()
}

func (cs *commands) checkGate(ctx context.Context, step Step, gate phase.Gate, envelope task.Envelope) (e evidence) {
	t := step.Task
	defer func() {
		if crash := recover(); crash != nil {
			e.add("the gate", fmt.Errorf("it crashed: %v", crash))
		}
	}()
	switch gate.Gate {
	case phase.ArtifactsExist, phase.NonEmpty, phase.JSONParses:
		cs.checkFiles(&e, t, gate, envelope.Artifacts)
	case phase.VerdictConsistent:
		e.add("the verdict", consistent(envelope))
	case phase.ClaimsCited:
		checkClaims(&e, t, envelope.Claims)
	case phase.CommandPasses:
		timeout := step.Env.Phases.Phases[t.Phase].Timeout
		output, err := cs.run(ctx, t, task.Exec{Command: gate.Config.Command, Timeout: timeout})
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, cs.fetcher.Redact(output))
		}
		e.add(gate.Config.String(), err)
	case phase.GuideCovered:
		e.add("the plan goes to review", nil)
	default:
		e.add("the gate", errors.New("there is no such gate"))
	}
	return e
}

func (cs *commands) checkFiles(e *evidence, t *task.Task, gate phase.Gate, paths []string) {
	jsonPaths := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !strings.HasSuffix(path, ".json")
	})
	if gate.Config.Paths != nil {
		paths = gate.Config.Paths
	} else if gate.Gate == phase.JSONParses && len(jsonPaths) > 0 {
		paths = jsonPaths
	}
	if len(paths) == 0 {
		e.add("artifacts", errors.New("the envelope claims none"))
	}
	for _, path := range paths {
		data, err := cs.fetcher.Workspace(t).Read(strings.TrimPrefix(path, "file:"))
		if err == nil && gate.Gate == phase.NonEmpty && len(bytes.TrimSpace(data)) == 0 {
			err = errors.New("it is empty")
		} else if err == nil && gate.Gate == phase.JSONParses {
			err = json.Unmarshal(data, new(json.RawMessage))
		}
		e.add(path, err)
	}
}

func consistent(review task.Envelope) error {
	blocked := slices.ContainsFunc(review.Findings, func(f task.Finding) bool { return f.Blocking })
	switch {
	case review.Approved && blocked:
		return errors.New("it approves in spite of a blocking finding")
	case !review.Approved && !blocked:
		return errors.New("it does not approve, yet no finding is blocking")
	}
	return nil
}

func checkClaims(e *evidence, t *task.Task, claims []task.Claim) {
	if len(claims) == 0 {
		e.add("claims", errors.New("there are none"))
	}
	for _, claim := range claims {
		var err error
		if !slices.Contains(claim.Status.Enum(), string(claim.Status)) {
			err = fmt.Errorf("%q is no status", claim.Status)
		} else if claim.Status != "open" && len(claim.Citations) == 0 {
			err = errors.New("a settled claim must cite something that you read, or be open")
		}
		for _, citation := range claim.Citations {
			if !cites(t, citation) {
				err = fmt.Errorf("you have not read %q; cite by the exact ref, key, path or URL", citation)
			}
		}
		e.add(fmt.Sprintf("%.60q", claim.Claim), err)
	}
}

func cites(t *task.Task, citation string) bool {
	name, _, _ := strings.Cut(strings.TrimSpace(citation), "#")
	for _, prefix := range []string{"note:", "note ", "file:", "file ", "mail ", "attachment ", "page "} {
		name = strings.TrimPrefix(name, prefix)
	}
	// What code showed unasked counts too: the thread, a phase's files, the start notes.
	i, isMail := t.MailIndex(name)
	inPrompt := func(m task.Material) bool { return m.Name == name && m.Kind == task.FileSource }
	return isMail && (i == 0 || t.Mails[i].Letter != "") || t.HasRead(name) ||
		slices.Contains(t.AutoLoaded, name) || slices.ContainsFunc(t.Material, inPrompt)
}
