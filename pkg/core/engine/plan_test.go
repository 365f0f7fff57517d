package engine_test

import (
	"testing"

	"envoy/pkg/core/plan"
	"envoy/pkg/core/task"
)

func slow(t *testing.T) *sim {
	return begin(t, task.Owner,
		"Help").respond(task.Response{Assessment: &task.Assessment{SeveralOutputs: true}, Status: "working"})
}

// firstStep drafts a plan, begins it and writes the note "one", all at once.
func firstStep(keys ...string) task.Response {
	return task.Response{Plan: draftOf(keys...), StepUpdates: []plan.StepUpdate{{ID: "one", Status: plan.StepDoing}},
		WriteNotes: noteTo("one")}
}

func closing(success bool, two plan.Result) task.Response {
	r := answer()
	r.Close = &plan.Close{Success: success,
		Deliverables: []plan.Claim{{ID: "one", Status: plan.Done}, {ID: "two", Status: two}}}
	return r
}

func TestASlowTaskWritesOnlyWhileAPlanIsExecuting(t *testing.T) {
	t.Parallel()
	const shut = "needs a plan under way"
	assessed := func(a task.Assessment) *sim {
		return begin(t, task.Owner, "Help").respond(task.Response{Assessment: &a, SendEmails: mailTo(mate)})
	}
	assessed(task.Assessment{SeveralOutputs: true}).did("").told(shut)
	assessed(task.Assessment{OutwardAction: true}).did("send " + mate)
	s := slow(t).respond(task.Response{ReadNotes: []string{"cats"}, SendEmails: mailTo(ada)}).
		did("send " + ada + ", read cats")
	s.respond(task.Response{Plan: draftOf("one"), WriteNotes: noteTo("one")}).did("").told(shut)
	s.respond(firstStep("one")).did("note one")
	s.respond(task.Response{Plan: draftOf("one", "two"), WriteNotes: noteTo("two")}).did("").told(shut)
}

func TestOnlyAReadOnlyPipelineNeedsNoPlan(t *testing.T) {
	t.Parallel()
	slow(t).status("pipeline:look").did("exec noop, report").ended(task.Completed, "")
	slow(t).status("pipeline:build").did("").in("working").told("needs a plan under way")
}

func TestTheClosingResponsesOwnActionsCount(t *testing.T) {
	t.Parallel()
	r := closing(true, plan.Done)
	r.WriteNotes = noteTo("two")
	slow(t).respond(firstStep("one", "two")).respond(r).did("note one, note two, send "+ada).ended(task.Completed, "")
}

func TestAFalseCloseIsBouncedOnceAndItsMailNeverGoes(t *testing.T) {
	t.Parallel()
	for fault, r := range map[string]task.Response{"C1": answer(), "C2": closing(false, "nearly"),
		"C3": closing(true, plan.Partial), "C4": closing(true, plan.Done)} {
		s := slow(t).respond(firstStep("one", "two")).respond(r).did("note one").in("working").told(fault)
		s.respond(r).did("note playbooks, report").ended(task.Escalated, "does not match").told(fault)
	}
}

func TestAnHonestFailureLeavesAPlaybook(t *testing.T) {
	t.Parallel()
	s := slow(t).respond(firstStep("one", "two")).respond(closing(false, plan.Failed))
	s.did("note one, send "+ada+", note playbooks").ended(task.Escalated, "not all of the plan")
}

func guided(t *testing.T) *sim {
	r := task.Response{Assessment: &task.Assessment{HasGuide: true}, WriteNotes: noteTo("early"), Status: "complete"}
	return begin(t, task.Owner, "Help").respond(r).did("read m1.1, number").in("guided-plan")
}

func drafting(keys ...string) task.Response {
	r, draft := done(), draftOf(keys...)
	r.Envelope.Deliverables, r.Envelope.Steps = draft.Deliverables, draft.Steps
	return r
}

func stepWriting(key string) task.Response {
	r := done()
	r.WriteNotes = noteTo(key)
	return r
}

func TestACoveredGuideRunsAfterOneRoundAndLeavesItsPlan(t *testing.T) {
	t.Parallel()
	s := guided(t).respond(drafting("one", "two")).did("check, review").in("guided-step")
	s.respond(stepWriting("one")).respond(stepWriting("two")).did("note one, note two, note plans, report").
		ended(task.Completed, "")
}

func TestAfterThreeRoundsWhatIsStillUncoveredIsAdopted(t *testing.T) {
	t.Parallel()
	s := guided(t)
	for range 3 {
		s.in("guided-plan").respond(drafting("one")).did("check, review")
	}
	if s.in("guided-step"); len(s.task.Plan.Deliverables) != 2 ||
		s.task.Plan.Deliverables[1].Proof.Target != plan.AnyChange {
		t.Errorf("the plan is\n%s", s.task.Plan.Outline())
	}
}

func TestTheReviewerCanAskForAnotherRound(t *testing.T) {
	t.Parallel()
	s := guided(t)
	review := plan.Review{Gaps: []plan.Finding{{Requirement: "R2", Reason: "wrong note"}}}
	s.script["review"] = []task.Outcome{{Product: task.Reviewed{Review: &review}}}
	s.respond(drafting("one", "two")).in("guided-plan").told("round 1 left 1 gaps").respond(drafting("one", "two")).
		in("guided-step")
}

func TestAGuideNeverWidensThePolicy(t *testing.T) {
	t.Parallel()
	r := done()
	r.SendEmails = mailTo(bob)
	guided(t).respond(drafting("one", "two")).respond(r).did("check, review, question")
}

func TestAStepThatWasOnlyClaimedFailsAndRetryTakesItUpAgain(t *testing.T) {
	t.Parallel()
	s := guided(t).respond(drafting("one", "two")).respond(stepWriting("one")).respond(done())
	s.did("check, review, note one, note playbooks, report").ended(task.Escalated, "not all of the plan")
	s.retry().in("guided-step").respond(stepWriting("two")).did("note two, note plans, report").
		ended(task.Completed, "")
}
