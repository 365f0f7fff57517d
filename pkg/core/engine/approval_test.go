package engine_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/task"
)

const week = 7 * 24 * time.Hour

func followUp() task.Reply {
	return task.Reply{Kind: task.FollowUp, Mail: task.MailRef{Place: inbox(50), Owner: true, Asks: true}}
}

func asked(t *testing.T, status string) *sim {
	r := task.Response{WriteNotes: append(noteTo("public/hours"), noteTo("own")...), SendEmails: mailTo(ada, bob),
		Status: status}
	return begin(t, task.Owner, "Help").respond(r).did("note own, question")
}

func TestAYesLetsWhatWasHeldGoWithNoFurtherCall(t *testing.T) {
	t.Parallel()
	s := asked(t, "complete").pass(week - time.Minute).did("").decide("Yes, please!\n\nAda")
	s.did("note public, send "+bob+", send "+ada).ended(task.Completed, "")
}

func TestAnythingButAYesDropsWhatWasHeldAndTellsTheModel(t *testing.T) {
	t.Parallel()
	yes, no := task.Reply{Kind: task.Decision, Text: "yes"}, task.Reply{Kind: task.Decision, Text: "no"}
	for _, c := range []struct {
		name, told, did string
		replies         []task.Reply
	}{
		{"no", "they said no", "", []task.Reply{no}},
		{"correction", "a correction", "", []task.Reply{{Kind: task.Decision, Text: "Yes, but say Tuesday"}}},
		{"silence", "did not reply in 7 days", "", nil},
		{"yes and then no", "they said no", "", []task.Reply{yes, no}},
		{"no and then yes", "they said no", "", []task.Reply{no, yes}},
		{"yes and a new mail", "m2 is new mail from the owner", "read m2", []task.Reply{yes, followUp()}},
	} {
		for _, status := range []string{"complete", "escalate", "working"} {
			t.Run(c.name+" to "+status, func(t *testing.T) {
				s := asked(t, status).receive(c.replies...).pass(week).did(c.did).in("triage").told(c.told)
				if c.replies != nil && !slices.Contains(s.task.Said, c.replies[0].Text) {
					t.Errorf("the model is shown %q", s.task.Said)
				}
			})
		}
	}
}

func TestMailThatEndsAQuestionIsOwedAnAnswerOfItsOwn(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help").respond(task.Response{SendEmails: mailTo(ada)}).
		respond(task.Response{SendEmails: mailTo(bob)})
	s.receive(followUp()).status("complete").did("send " + ada + ", question, read m2, report")
}

func TestUnprovenMailStartsNothingUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	doubted := func() *sim { return begin(t, task.Unconfirmed, "Help").did("question") }
	doubted().decide("Who is this?").did("question").decide("Oui").in("triage")
	doubted().decide("no").did("").ended(task.Cancelled, "did not confirm")
	doubted().pass(week).did("").ended(task.Cancelled, "did not confirm")
}

func TestAQuestionThatWaitsItsTurnStillGetsItsWeek(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner, "Help")
	s.script["quota"] = []task.Outcome{{Product: task.Exhausted{Until: monday.Add(week)}}}
	s.from(engine.Admit(request(task.Unconfirmed, "Help"), "", s.now, s.env)).did("")
	s.pass(week).did("question").pass(week - time.Minute).decide("yes").in("triage")
}

func TestAProposalIsCarriedOutOnlyOnAYes(t *testing.T) {
	t.Parallel()
	propose := func() *sim {
		s := begin(t, task.Owner, "Help")
		return s.from(engine.Notice("key", s.env.Rules.Owners[0], "Subject", "Body",
			[]task.Tune{{Key: "envoy/states/x", Note: json.RawMessage("{}")}}, s.now, s.env)).did("question")
	}
	propose().decide("ok").did("tune").ended(task.Completed, "")
	propose().decide("why?").did("question").decide("no").did("").ended(task.Cancelled, "")
	s := propose()
	s.fail("tune", 1)
	s.decide("ok").did("tune, report").ended(task.Escalated, "it broke")
}

func waiting(t *testing.T, wait task.Wait) *sim {
	return begin(t, task.Owner, "Help").respond(task.Response{SendEmails: mailTo(mate), Wait: &wait, Status: "waiting"})
}

func TestAWaitEndsOnlyOnWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	reply := task.Reply{Kind: task.Answer, Mail: task.MailRef{Place: inbox(2)}}
	waiting(t, task.Wait{ForReply: true}).receive(reply).in("waiting").told("m2 is a reply")
	waiting(t, task.Wait{ForReply: true}).pass(week).in("waiting").told("with no reply")
	waiting(t, task.Wait{}).receive(followUp()).in("waiting").told("new mail from the owner")
	s := waiting(t, task.Wait{Until: "2030-01-07T12:00:00+02:00"}).did("send " + mate + ", report")
	s.receive(reply).pass(59 * time.Minute).did("").pass(time.Minute).did("read m2").in("waiting")
}

func TestATimeThatCannotBeWaitedForIsRefused(t *testing.T) {
	t.Parallel()
	for until, refusal := range map[string]string{"soon": "RFC 3339", "2029-12-31T09:00": "has passed",
		"9999-12-31T23:00:00-05:00": "100 years"} {
		waiting(t, task.Wait{Until: until}).did("").in("triage").told(refusal)
	}
	encoded(t, waiting(t, task.Wait{Until: "2031-01-01T09:00:00+24:00"}).did("send "+mate+", report").task)
}

func TestOwnersMailThatASearchListedFirstIsStillTheirs(t *testing.T) {
	t.Parallel()
	s := begin(t, task.Owner,
		"Help").respond(task.Response{SearchEmails: []task.MailQuery{{}}, Wait: &task.Wait{}, Status: "waiting"})
	if mails := s.receive(followUp()).task.Mails; len(mails) != 2 || !mails[1].Owner || !mails[1].Asks {
		t.Errorf("mails: %+v", mails)
	}
}

func TestAScheduleNeedsOneYesAndMissedOccurrencesCollapse(t *testing.T) {
	t.Parallel()
	r := answer()
	r.Schedule = &task.Recurrence{Cron: "0 10 * * *", Request: "Sum up the day."}
	s := begin(t, task.Owner, "Help").respond(r).did("question")
	parent := s.task
	s.decide("yes").did("schedule, send " + ada)
	parent.Todo = parent.Todo[1:]
	s.from(engine.Spawn(parent, s.now, s.env)).did("").pass(week).did("occur").pass(time.Hour).did("occur")

	// An occurrence does not wait for a place among its thread's tasks of the day.
	s.task.Todo, s.script["quota"] = s.task.Todo[1:], []task.Outcome{{Product: task.Exhausted{Until: s.now.Add(week)}}}
	s.from(engine.Spawn(s.task, s.now, s.env)).respond(task.Response{Assessment: &task.Assessment{HasGuide: true},
		Status: "working"}).in("working")
	if s.task.Request.Text != r.Schedule.Request {
		t.Errorf("the occurrence's request is %q", s.task.Request.Text)
	}
}
