package engine_test

import (
	"strings"
	"testing"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
)

func building(t *testing.T) *sim {
	return begin(t, task.Owner, " [ Build ] the parser").did("clone").in("edit")
}

func TestAFailedCommandSendsItsOutputBackOnce(t *testing.T) {
	t.Parallel()
	s := building(t)
	s.fail("exec test", 1)
	if s.respond(done()).did("check, exec test").in("edit"); !strings.Contains(s.task.Pipeline.Feedback,
		"line 7 is wrong") {
		t.Errorf("feedback: %q", s.task.Pipeline.Feedback)
	}
	s.respond(done()).did("check, exec test, exec polish").respond(done()).did("report").ended(task.Completed, "")
	s.visited("edit success, test fail, edit success, test success, polish success, tell success")

	s = building(t)
	s.fail("exec test", 2)
	s.respond(done()).respond(done()).ended(task.Escalated, "line 7 is wrong")
	s.visited("edit success, test fail, edit success, test fail, polish skipped, tell skipped")
}

func TestAnOptionalPhaseMayFail(t *testing.T) {
	t.Parallel()
	s := building(t)
	s.fail("exec polish", 1)
	s.respond(done()).respond(done()).ended(task.Completed, "").
		visited("edit success, test success, polish fail, tell success")
}

func TestGatesAndEnvelopesHaveBudgetsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s, empty := building(t),
		task.Outcome{Product: task.Verdicts{{Gate: "non_empty", Evidence: []string{"a.go: it is empty"}}}}
	s.script["check"] = []task.Outcome{empty, empty}
	s.status("done").told("done needs an envelope").status("done").respond(done()).in("edit").told("a.go: it is empty")
	s.respond(done()).ended(task.Escalated, "a.go: it is empty")
	building(t).status("done").status("done").status("done").ended(task.Escalated, "done needs an envelope")
}

func TestGatesThatCouldNotRunHaveNotPassed(t *testing.T) {
	t.Parallel()
	s := building(t)
	s.fail("check", 1)
	s.respond(done()).did("check").in("edit").told("it broke")
}

func TestAnAgentCanFailAPhaseButNeverLeaveOrPassOne(t *testing.T) {
	t.Parallel()
	building(t).status("complete").status("tell").status("working").status("pipeline:look").in("edit").status("").
		ended(task.Escalated, "no progress")
	building(t).status("escalate").ended(task.Escalated, "phase edit failed")
	building(t).respond(task.Response{Envelope: &task.Envelope{Summary: "No such file."}, Status: "done"}).
		did("report").ended(task.Escalated, "No such file.")
	building(t).thought(task.Outcome{Product: task.Thought{Response: &task.Response{}}, Took: 11 * time.Minute}).
		ended(task.Escalated, "timeout")
}

func TestAWriteBoundaryAllowsOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	building(t).respond(task.Response{WriteFiles: []task.FileWrite{{Path: "a.go", Append: true}}}).
		did("measure, writefile")
	for _, r := range []task.Response{{WriteFiles: []task.FileWrite{{Path: "go.mod"}}}, {WriteNotes: noteTo("own")},
		{SendEmails: mailTo(ada)}, {DeleteEmails: []string{"m1"}}} {
		building(t).respond(r).did("").told("this phase may")
	}
}

func TestAReviewThatDoesNotApproveSendsTheWorkBack(t *testing.T) {
	t.Parallel()
	s, rejection := begin(t, task.Owner, "[write] a speech").respond(done()), done()
	rejection.Envelope.Approved = false
	for range 3 {
		s.in("write-draft").respond(done()).in("write-review").respond(rejection)
	}
	s.ended(task.Escalated, "did not approve")
}

func TestASignOffIsItsFirstLine(t *testing.T) {
	t.Parallel()
	signing := func() *sim {
		r := done()
		r.DeleteEmails = []string{"m1"}
		return begin(t, task.Owner, "[tidy]").respond(r).did("question")
	}
	if s := signing().decide("Yes\nKeep it short.").did("exec noop, move m1, report").
		ended(task.Completed, ""); s.task.Said[0] != "Keep it short." {
		t.Errorf("later phases are shown %q", s.task.Said)
	}
	signing().decide("Make it shorter.").in("sort")
	signing().decide("No").did("report").ended(task.Escalated, "said no")
	signing().pass(2*time.Hour).did("report").ended(task.Escalated, "did not reply in time")
}

func TestAPipelineWhosePhaseLosesItsNoteEscalates(t *testing.T) {
	t.Parallel()
	s, notes := building(t), testNotes()
	delete(notes, "states/test")
	s.env = envWith(t, notes)
	s.respond(done()).ended(task.Escalated, "phase test failed: its note was removed")
}

func TestAPipelineThatRepeatsAPhaseDoesNotStart(t *testing.T) {
	t.Parallel()
	for _, phases := range []string{`[]`, `["status", "test", "status"]`, `["status", "test", "status", "tell"]`} {
		s, notes := begin(t, task.Owner, "Help"), testNotes()
		notes["pipelines/loop"] = `{"phases": ` + phases + `}`
		s.env = envWith(t, notes)
		s.status("pipeline:loop").did("report").ended(task.Escalated, "phases lint")
	}
}

func TestRetryClonesWhatCouldNotBeCloned(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.fail("clone", 1)
	s.from(engine.Admit(request(task.Owner, "[build]"), "", s.now, s.env)).did("clone, report").retry().did("clone").
		in("edit")
}

func TestAPhaseThatNamesItsInputsStartsWithFreshEyes(t *testing.T) {
	t.Parallel()
	s, notes, r := building(t), testNotes(), done()
	notes["states/tell"] = `{"inputs": ["request", "files"]}`
	s.env, r.Envelope.Artifacts = envWith(t, notes), []string{"a.go", "../outside"}
	s.respond(task.Response{WorkingNote: "I cut a corner.", ReadNotes: []string{"cats"}}).respond(r).in("tell")
	var shown []string
	for _, m := range s.task.Material {
		shown = append(shown, m.String())
	}
	if got := strings.Join(shown, ", "); got != "mail m1, earlier mail, overview, file ., file a.go" ||
		s.task.WorkingNote != "" {
		t.Errorf("it is shown %s, and the working note %q", got, s.task.WorkingNote)
	}
}

func TestAnEndingStandsIfTheRequestThenProvesToBeGone(t *testing.T) {
	t.Parallel()
	s := building(t)
	s.env = envWith(t, nil)
	s.script["read m1"] = []task.Outcome{{Product: task.Gathered{{Material: task.Material{Source: task.TheRequest()},
		Failure: "it is gone"}}}}
	s.thought(thinks(task.Thought{Lost: true})).did("report").ended(task.Escalated, "its note was removed")
}
