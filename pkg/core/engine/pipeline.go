package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

// envelopeRetries is how often a phase may say done with no envelope.
const envelopeRetries = 2

func (s *step) startPipeline(name string) {
	pipeline := s.Phases.Pipelines[name]
	distinct := slices.Compact(slices.Sorted(slices.Values(pipeline.Phases)))
	if len(distinct) == 0 || len(distinct) < len(pipeline.Phases) {
		s.end(task.Escalated, fmt.Sprintf("pipeline %s has no phases or repeats one; run `envoy phases lint`", name))
		return
	}
	s.closeVisit(task.Success, "")
	s.task.Pipeline = &task.Pipeline{Pipeline: pipeline, Envelopes: map[string]task.Envelope{}}
	s.task.Phase = pipeline.Phases[0]
	s.cloneAndBegin()
}

// cloneAndBegin runs the pipeline from the task's phase, once its repository is there.
func (s *step) cloneAndBegin() {
	if repo := s.task.Pipeline.Repo; repo != "" {
		s.then(task.Clone{Repo: repo})
	} else {
		s.requeue(s.task.Phase)
	}
}

func (s *step) cloned(o task.Outcome) {
	if o.Failure != "" {
		s.end(task.Escalated, o.Failure)
	} else {
		s.requeue(s.task.Phase)
	}
}

// requeue begins a phase, with a queued visit for it and for each later one.
func (s *step) requeue(from string) {
	s.task.Visits = slices.DeleteFunc(s.task.Visits, func(v task.Visit) bool { return v.Status == task.Queued })
	for _, name := range s.task.Pipeline.Phases[slices.Index(s.task.Pipeline.Phases, from):] {
		s.task.Visits = append(s.task.Visits, task.Visit{Phase: name, Status: task.Queued})
	}
	s.begin(from)
}

func (s *step) begin(name string) {
	s.enter(name)
	s.task.IdleStreak = 0
	switch p := s.phase(); p.Kind {
	case phase.Code:
		if s.actor().Run(p.ReadOnly).Verdict != policy.Allow {
			s.failPhase("it is not read_only, and no plan is executing")
			return
		}
		s.then(task.Exec{Command: p.Command, Timeout: p.Timeout, ReadOnly: p.ReadOnly})
	case phase.Engineer:
		s.ask(task.ForSignOff, p.Timeout)
	default:
		s.giveInputs(p)
		s.beginStep()
	}
}

// giveInputs gives an agent phase its inputs. One that names them starts without
// what earlier phases gathered and thought, so that these cannot sway a review.
func (s *step) giveInputs(p phase.Phase) {
	if p.Inputs != nil {
		s.task.WorkingNote, s.task.BundleKey = "", ""
		s.task.Material = slices.DeleteFunc(s.task.Material, func(m task.Material) bool { return !m.Opening() })
	}
	s.task.FailedFetches = []string{}
	if !p.Shows(phase.InputFiles) {
		return
	}
	files := []string{task.AllFiles}
	for _, earlier := range s.task.Pipeline.Phases {
		files = append(files, s.task.Pipeline.Envelopes[earlier].Artifacts...)
	}
	for _, m := range s.task.Material {
		if m.Kind == task.FileSource {
			files = append(files, m.Ask())
		}
	}
	read := task.Read{Quiet: true}
	for _, file := range files {
		source, err := paged(file, fileSource)
		if err == nil && !slices.Contains(read.Sources, source) && len(read.Sources) < maxReads {
			read.Sources = append(read.Sources, source)
		}
	}
	s.then(read)
}

func (s *step) lastPhase() bool {
	return s.task.Phase == s.task.Pipeline.Phases[len(s.task.Pipeline.Phases)-1]
}

// queueGates queues the checks on a response that says done, and reports
// whether it may pass, and so whether the rest of it is worth queueing.
func (p *proposal) queueGates() bool {
	envelope, current := p.route.Envelope, p.phase()
	if envelope == nil || !envelope.OK {
		return false
	}
	if len(current.Gates) > 0 {
		p.then(task.Check{Gates: current.Gates, Envelope: *envelope})
	}
	return !current.HasGate(phase.GuideCovered) && (current.Envelope != phase.Review || envelope.Approved)
}

func (s *step) checked(o task.Outcome) {
	results := task.ProductOf[task.Verdicts](o)
	if o.Failure != "" {
		results = task.Verdicts{{Gate: "checks", Evidence: []string{o.Failure}}}
	}
	var failed []string
	for _, r := range results {
		f := task.Fact{Act: task.ActGate, Result: task.Done, Target: r.Gate, Detail: strings.Join(r.Evidence, "; ")}
		if !r.Passed {
			f.Result = task.Failed
			failed = append(failed, fmt.Sprintf("gate %s: %s", r.Gate, f.Detail))
		}
		s.record(f)
	}
	switch {
	case failed == nil:
	case s.retry(s.retryBudget("gate"), s.phase().Retries):
		s.abandon()
	default:
		s.task.Todo = nil
		s.failPhase(strings.Join(failed, "\n"))
	}
}

// retryBudget names a retry budget that lasts for the running visit.
func (s *step) retryBudget(kind string) string { return fmt.Sprintf("%s %d", kind, s.task.Visit()) }

// malformed asks for the envelope again. These retries are counted apart from the gates'.
func (s *step) malformed(why string) {
	s.record(task.Fact{Act: task.ActStatus, Result: task.Failed, Target: phase.Done, Detail: why})
	if s.retry(s.retryBudget("envelope"), envelopeRetries) {
		s.takeStatus("")
	} else {
		s.failPhase(why)
	}
}

// handIn takes the status done, once the gates have passed.
func (s *step) handIn(envelope *task.Envelope) {
	if envelope == nil {
		s.malformed("done needs an envelope")
		return
	}
	s.task.Pipeline.Envelopes[s.task.Phase] = *envelope
	switch p := s.phase(); {
	case s.stepping():
		s.endStep(*envelope)
	case !envelope.OK:
		s.failPhase(cmp.Or(envelope.Summary, "it reported that it could not do its work"))
	case p.HasGate(phase.GuideCovered):
		s.drafted(*envelope)
	case p.Envelope == phase.Review && !envelope.Approved:
		points := []string{envelope.Summary}
		for _, f := range envelope.Findings {
			points = append(points, "- "+f.Text)
		}
		s.rejected("the review did not approve", strings.Join(points, "\n"))
	default:
		s.advance(task.Success, "")
	}
}

func (s *step) ran(e task.Exec, o task.Outcome) {
	output := string(task.ProductOf[task.Printed](o))
	f := task.Fact{Act: task.ActRun, Result: task.Done, Target: e.Command.String(), Also: []string{s.task.Phase}}
	if o.Failure != "" {
		f.Result, f.Detail = task.Failed, o.Failure
		s.record(f)
		s.rejected(f.Target+": "+o.Failure, output)
		return
	}
	s.record(f)
	if output = strings.TrimSpace(output); output != "" {
		s.task.Pipeline.Envelopes[s.task.Phase] = task.Envelope{OK: true, Summary: output}
	}
	s.advance(task.Success, "")
}

// rejected fails the running phase. Its evidence goes back to feedback_to
// while that budget lasts; after that only an optional phase lets the
// pipeline go on.
func (s *step) rejected(why, evidence string) {
	p, phases := s.phase(), s.task.Pipeline.Phases
	earlier := slices.Contains(phases[:slices.Index(phases, s.task.Phase)], p.FeedbackTo)
	switch {
	case earlier && s.retry("feedback "+p.Name, p.FeedbackRetries):
		s.closeVisit(task.Fail, why)
		s.task.Pipeline.FeedbackFor = p.FeedbackTo
		s.task.Pipeline.Feedback = fmt.Sprintf("Phase %s failed: %s\n%s", p.Name, why, evidence)
		s.requeue(p.FeedbackTo)
	case p.Optional && p.Kind == phase.Code:
		s.advance(task.Fail, why+" (optional)")
	default:
		s.failPhase(strings.TrimSpace(why + "\n" + evidence))
	}
}

// advance closes the running phase and begins the next, or ends the pipeline.
func (s *step) advance(as task.VisitStatus, detail string) {
	s.closeVisit(as, detail)
	if s.task.Pipeline.FeedbackFor == s.task.Phase {
		s.task.Pipeline.FeedbackFor, s.task.Pipeline.Feedback = "", ""
	}
	if !s.lastPhase() {
		phases := s.task.Pipeline.Phases
		s.begin(phases[slices.Index(phases, s.task.Phase)+1])
		return
	}
	s.carryOut(s.queuedMoves(), phase.Complete)
}
