package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
)

func TestTheOwnerGetsExactlyOneMail(t *testing.T) {
	t.Parallel()
	begin(t, task.Owner, "Help").respond(answer()).did("send "+ada).ended(task.Completed, "").visited("triage success")
	begin(t, task.Owner, "Help").status("complete").did("report")
	begin(t, task.Owner, "Help").status("escalate").did("report").ended(task.Escalated, "blocked").
		visited("triage fail")
	begin(t, task.Owner, "Help").respond(task.Response{SendEmails: mailTo(ada), Status: "escalate"}).did("send " + ada)
	begin(t, task.Owner, "Help").respond(task.Response{SendEmails: mailTo(ada)}).respond(answer()).did("send "+ada).
		ended(task.Completed, "")
}

func TestTheSameWordsInAnswerToAnotherMailAreNoRepeat(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").respond(task.Response{SearchEmails: []task.MailQuery{{}}}).did("read s1")
	thanks := mailTo(mate, mate, mate)
	thanks[1].InReplyTo = "m2"
	s.respond(task.Response{SendEmails: thanks}).did("send " + mate + ", send " + mate).told("has gone already")
}

func TestOneRefusedWriteStopsEveryWriteButNoRead(t *testing.T) {
	t.Parallel()
	r := answer()
	r.WriteNotes, r.ReadNotes, r.DeleteEmails = append(noteTo("own"), noteTo("envoy/start")...), []string{"cats"},
		[]string{"m1"}
	begin(t, task.Owner, "Help").respond(r).did("read cats").in("triage").told("no task can write under").
		status("complete").did("report")
}

func TestCompleteHoldsOnlyIfEveryActionWorked(t *testing.T) {
	t.Parallel()
	s, r := begin(t, task.Owner, "Help"), answer()
	r.DeleteEmails = []string{"m1"}
	s.fail("move m1", 1)
	s.respond(r).did("move m1").in("triage").told("it broke").respond(r).did("move m1, send "+ada).
		ended(task.Completed, "")
}

func TestANoteIsReplacedOnlyAsItWasRead(t *testing.T) {
	t.Parallel()
	versions := map[string]string{"cats": "v2"}
	s := begin(t, task.Owner, "Help").thought(thinks(task.Thought{Response: &task.Response{WriteNotes: noteTo("cats")},
		Present: task.Present{Versions: versions}}))
	s.did("read cats").told("you had not read all of it")
	s.thought(thinks(task.Thought{Response: &task.Response{WriteNotes: []task.NoteWrite{{Key: "cats", Append: true}}},
		Present: task.Present{Versions: versions}})).did("note cats")
}

func TestTheIdleLadderForcesTheNextPhaseAndThenEscalates(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").status("gathering")
	for idle := range 5 {
		if s.in("gathering"); s.task.Idle != idle {
			t.Fatalf("idle_count is %d, want %d", s.task.Idle, idle)
		}
		s.status("gathering")
	}
	s.in("working").told("forced").visited("triage success, gathering fail, working running")
	for range 6 {
		s.status("no such phase")
	}
	s.did("report").ended(task.Escalated, "12 iterations in a row")
}

func TestOnlyProgressResetsTheIdleCount(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		response task.Response
		idle     int
	}{
		"a new search":          {task.Response{SearchNotes: []string{"dogs"}}, 0},
		"a note written":        {task.Response{WriteNotes: noteTo("new")}, 0},
		"a mail":                {task.Response{SendEmails: mailTo(ada)}, 0},
		"the same search":       {task.Response{SearchNotes: []string{" Cats "}}, 2},
		"a failed fetch":        {task.Response{ReadNotes: []string{"gone"}}, 2},
		"a write of the same":   {task.Response{WriteNotes: noteTo("same")}, 2},
		"a refused write":       {task.Response{WriteNotes: noteTo("envoy/x")}, 2},
		"only the working note": {task.Response{WorkingNote: "Hm."}, 2},
	} {
		s := begin(t, task.Owner, "Help").respond(task.Response{SearchNotes: []string{"cats"}}).status("")
		s.script["note same"], s.script["read gone"] = []task.Outcome{{Unchanged: true}},
			[]task.Outcome{{Product: task.Gathered{{Failure: "it does not exist"}}}}
		if s.respond(c.response); s.task.Idle != c.idle {
			t.Errorf("after %s idle_count is %d, want %d", name, s.task.Idle, c.idle)
		}
	}
}

func TestAPhaseWithNoForceNextEscalatesAtTheTopOfTheLadder(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").status("composing")
	for range 5 {
		s.status("composing")
	}
	s.ended(task.Escalated, "phase composing failed")
}

func TestAStatusThatIsNotAcceptedCountsAsStaying(t *testing.T) {
	t.Parallel()
	for _, status := range []string{"triage", "guest", "edit", "test", "done", "pipeline:guided", "pipeline:none",
		"dreaming"} {
		begin(t, task.Owner, "Help").status(" Summarising ").status(status).in("summarising").
			told("it is not available")
	}
	for _, status := range []string{"working", "waiting", "pipeline:look"} {
		begin(t, task.Guest, "[look]").status(status).in("guest")
	}
}

func TestANoteNamedDoneOpensNoPhase(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.env = envWith(t, map[string]string{"states/done": "{}"})
	s.respond(done()).in("triage")
}

func TestIterationsAndUnusableResponsesAreLimited(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	for n := range 40 {
		s.respond(task.Response{SearchNotes: []string{fmt.Sprint(n)}})
	}
	s.ended(task.Escalated, "after 40 iterations")
	begin(t, task.Guest, "Hi").status("").status("").status("").did("").ended(task.Escalated, "after 3 iterations")
	cut := task.Outcome{Failure: "cut off"}
	s = begin(t, task.Owner, "Help").thought(cut).thought(cut).status("working").thought(cut).thought(cut).in("working")
	s.thought(cut).did("report").ended(task.Escalated, "3 tries: cut off")
}

func TestAFullPromptDropsTheOldestMaterialButNeverTheRequest(t *testing.T) {
	t.Parallel()
	cats := task.Response{ReadNotes: []string{"cats"}}
	s := begin(t, task.Owner, "Help").respond(cats).respond(task.Response{ReadNotes: []string{"dogs"}}).
		thought(thinks(task.Thought{Excess: 250}))
	if m := s.task.Material; len(m) != 2 || m[0].Name != "m1" || m[1].Name != "dogs" {
		t.Fatalf("material: %v", m)
	}
	s.respond(cats).did("read cats, read dogs, read cats")
}

func TestATimeoutCountsWorkAndNotTheTimeBetweenRuns(t *testing.T) {
	t.Parallel()
	slow := task.Outcome{Product: task.Thought{Response: &task.Response{}}, Took: 40 * time.Second}
	begin(t, task.Owner, "Help").status("musing").thought(slow).pass(week).status("").in("musing").thought(slow).
		in("composing").told("timeout of 1m0s")
}

func TestATaskOutlivesItsPhaseNote(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").status("musing")
	s.env = envWith(t, nil)
	s.thought(thinks(task.Thought{Lost: true})).in("working").visited("triage success, musing fail, working running")
}

func TestAContinuationIsDeliveredBeforeTheOldOneIsRemoved(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	for _, want := range [][]string{{"checkpoint", "flag"}, {"checkpoint", "flag", "discard"}} {
		paused, _ := engine.Pause(s.status("working").task, s.now, s.env)
		var got []string
		for ; paused.Todo[0] != (task.Think{}); paused = engine.Apply(paused, worked(paused), s.env) {
			got = append(got, describe(paused.Todo[0]))
		}
		if _, again := engine.Pause(paused, s.now, s.env); again || !slices.Equal(got, want) {
			t.Fatalf("effects %v, want %v; paused again: %t", got, want, again)
		}
		s.task = paused
	}
}

func TestCancelDropsAllThatIsQueued(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").respond(task.Response{SendEmails: mailTo(bob), DeleteEmails: []string{"m1"},
		Status: "complete"}).did("question")
	cancelled := engine.Cancel(s.task, s.task.Request.From, "enough", s.now, s.env)
	if !slices.Equal(cancelled.Todo, task.Queue{task.Flag{Answered: true}, task.Discard{Place: s.task.Continuation}}) {
		t.Errorf("queue: %v", cancelled.Todo)
	}
	s.from(cancelled).ended(task.Cancelled, "enough").retry().status("complete").did("report")
}

func TestRetryGoesOnFromWhereTheTaskStoodWithAFreshAllowance(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.env.TotalIterations = 2
	s.respond(task.Response{WriteNotes: noteTo("own"), Status: "working"}).status("").did("note own, report")
	s.retry().in("working").status("").respond(answer()).did("send "+ada).ended(task.Completed, "")
	for name, refused := range map[string]task.Task{
		"a completed task": s.task,
		"an open task":     begin(t, task.Owner, "Help").task,
		"a guest's task":   begin(t, task.Guest, "Hi").status("escalate").task,
		"unconfirmed mail": begin(t, task.Unconfirmed, "Help").decide("no").task,
	} {
		if _, err := engine.Retry(refused, s.now, s.env); err == nil {
			t.Errorf("%s was reopened", name)
		}
	}
}

func TestMailToAnotherOwnerBringsNoSecondMailToTheRequester(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.env.Rules.Owners = []string{ada, mate}
	s.respond(task.Response{SendEmails: mailTo(ada, mate), Status: "complete"}).did("send " + mate + ", send " + ada)
}

func TestAMailWhoseAttachmentIsMissingIsNotSent(t *testing.T) {
	t.Parallel()
	s, r := begin(t, task.Owner, "Help"), answer()
	r.SendEmails[0].Attach = []string{"file:report.csv"}
	s.fail("freeze", 1)
	s.respond(r).did("freeze").told("failed to attach").respond(r).did("freeze, send " + ada)
}

func TestANoticeIsOneMail(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.from(engine.Notice("budget", s.env.Rules.Owners[0], "Subject", "Body", nil, s.now, s.env)).did("report").
		ended(task.Completed, "")
}
