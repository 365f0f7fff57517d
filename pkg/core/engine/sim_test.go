package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"envoy/pkg/core/engine"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

const (
	ada      = "ada@example.org"     // the owner
	bob      = "bob@example.net"     // an outsider whom every task has read of
	mate     = "mate@example.org"    // within trust.recipients
	stranger = "mallory@example.com" // the sender of every guest's mail
	given    = "https://example.net/given"
	planted  = "https://example.com/planted"
)

var monday = time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC)

// testNotes lays pipelines of every kind of phase over the embedded notes.
func testNotes() map[string]string {
	return map[string]string{
		"pipelines/build": `{"phases": ["edit", "test", "polish", "tell"], "repo": "/src/project"}`,
		"pipelines/look":  `{"phases": ["status"]}`,
		"pipelines/tidy":  `{"phases": ["sort", "accept", "status"]}`,
		"states/edit":     `{"gates": ["non_empty"], "retries": 1, "timeout": "10m", "writes": {"files": ["*.go"]}}`,
		"states/test":     `{"kind": "code", "command": {"ref": "test"}, "feedback_to": "edit"}`,
		"states/polish":   `{"kind": "code", "command": {"ref": "polish"}, "optional": true}`,
		"states/tell":     `{}`,
		"states/sort":     `{}`,
		"states/accept":   `{"kind": "engineer", "question": "Good?", "timeout": "2h", "feedback_to": "sort"}`,
		"states/status":   `{"kind": "code", "command": {"builtin": "noop"}, "read_only": true}`,
		"states/musing":   `{"timeout": "1m", "force_next": "composing"}`,
		"guests":          `{"folders": ["Newsletters"]}`,
	}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func envWith(t failer, notes map[string]string) engine.Env {
	dir := fstest.MapFS{}
	for key, note := range notes {
		dir["envoy/"+key+".json"] = &fstest.MapFile{Data: []byte(`{"content": "Work.", "description": "for tests"` +
			strings.Replace(strings.Replace(note, "{", ",", 1), ",}", "}", 1))}
	}
	phases, problems := phase.Load(dir)
	if problems != nil {
		t.Fatalf("load phases: %v", problems)
	}
	rules := policy.Rules{Address: "envoy@example.org", Owners: []string{ada}, Recipients: []string{"*@example.org"},
		Guests: policy.Triage}
	return engine.Env{Rules: rules, Phases: phases, Zone: time.UTC, TotalIterations: 40}
}

func request(role task.Role, subject string) task.Task {
	from := ada
	if role == task.Guest {
		from = stranger
	}
	t := task.Task{ID: "t", Role: role, Thread: "thread",
		Request: task.Request{From: from, Subject: subject, Folder: "INBOX"}}
	t.Mails = []task.MailRef{{Place: inbox(1), From: from, Subject: subject, Owner: role == task.Owner,
		Asks: role != task.Guest, Parts: []string{".1"}}}
	if role == task.Rule {
		t.Request.Text, t.Mails[0].From, t.Mails[0].Asks = "Deal with it.", stranger, false
	}
	if role == task.Guest || role == task.Rule {
		t.See(stranger, task.InMaterial)
	}
	return t
}

func inbox(uid int) task.Place { return task.Place{Folder: "INBOX", UIDs: fmt.Sprint(uid)} }

// worked is the outcome of the task's next effect in a world where all is well.
func worked(t task.Task) (o task.Outcome) {
	switch e := t.Todo[0].(type) {
	case task.Read:
		return read(t, e)
	case task.Freeze:
		var frozen task.Frozen
		for _, source := range e.Sources {
			frozen = append(frozen, task.Attachment{Source: source, Digest: "frozen"})
		}
		o.Product = frozen
	case task.Move:
		o.Product = task.Moved{Count: e.Count}
	case task.Check:
		o.Product = task.Verdicts{{Gate: e.Gates[0].Gate, Passed: true}}
	case task.Number:
		o.Product = task.Requirements{{ID: "R1", Text: "Write the note called one."},
			{ID: "R2", Text: "Write the note called two."}}
	case task.Checkpoint:
		o.Product = task.Saved(inbox(1000 + t.Sequence))
	}
	return o
}

// read finds every source. A search matches as many mails as its text has letters.
func read(t task.Task, e task.Read) task.Outcome {
	c := t.Clone().Context
	var all task.Gathered
	for _, source := range e.Sources {
		all = append(all, task.Found{
			Material:  task.Material{Source: source, Digest: source.String(), Tokens: 100},
			Requested: source.Kind == task.URLSource && !t.HoldsPage(source.Name),
		})
		if source.Kind == task.MailSearch {
			found := &c.Searches[source.Name[1]-'1']
			found.Ran, found.Places, found.Count = true, []task.Place{inbox(50)}, len(found.Query.Text)
			c.AddMail(task.MailRef{Place: inbox(50), From: bob})
		}
	}
	for _, value := range []string{bob, mate, policy.RequestURL(planted)} {
		c.See(value, task.InMaterial)
	}
	for n := range 15 {
		c.See(policy.RequestURL(fmt.Sprint(given, n)), task.Typed)
	}
	if t.Role != task.Guest {
		c.AddTask(task.TaskRef{ID: "other", Subject: "A reminder"})
	}
	return task.Outcome{Context: &c, Product: all}
}

func thinks(thought task.Thought) task.Outcome { return task.Outcome{Product: thought} }

// describe names an effect in a few words.
func describe(e task.Effect) string {
	switch e := e.(type) {
	case task.Send:
		if e.Mail.Form != task.Written {
			return string(e.Mail.Form)
		}
		return "send " + strings.Join(e.Mail.Recipients(), " ")
	case task.WriteNote:
		folder, _, _ := strings.Cut(e.Key, "/")
		return "note " + folder
	case task.Exec:
		return "exec " + e.Command.String()
	case task.Move:
		return "move " + e.Ref
	case task.Read:
		return "read " + e.Sources[0].Ask()
	}
	return strings.ToLower(task.KindOf(e).Name)
}

// sim drives one task by hand. Each move runs it until it needs the model or a person.
type sim struct {
	*testing.T
	env  engine.Env
	task task.Task
	now  time.Time
	// script holds outcomes that take the place of success, by effect.
	script map[string][]task.Outcome
	log    []string
}

func begin(t *testing.T, role task.Role, subject string) *sim {
	s := &sim{T: t, env: envWith(t, testNotes()), now: monday, script: map[string][]task.Outcome{}}
	return s.from(engine.Admit(request(role, subject), "", s.now, s.env))
}

func (s *sim) from(t task.Task) *sim {
	for s.task = t; !s.task.Finished(); {
		e := s.task.Todo[0]
		if wait, parked := s.task.Parked(); e == (task.Think{}) || parked && s.now.Before(wait.Until) {
			break
		}
		o, name := worked(s.task), describe(e)
		if scripted := s.script[name]; len(scripted) > 0 {
			o, s.script[name] = scripted[0], scripted[1:]
		}
		if read, _ := e.(task.Read); !task.Has(e, task.Housekeeping) && !read.Quiet && name != "quota" &&
			name != "await" {
			s.log = append(s.log, name)
		}
		o.At = s.now
		s.task = engine.Apply(s.task, o, s.env)
	}
	return s
}

func (s *sim) fail(effect string, times int) {
	s.script[effect] = slices.Repeat([]task.Outcome{{Failure: "it broke", Product: task.Printed("line 7 is wrong")}},
		times)
}

func (s *sim) thought(o task.Outcome) *sim {
	s.Helper()
	if s.task.Finished() || s.task.Todo[0] != (task.Think{}) {
		s.Fatalf("the task does not call the model: ending %q (%s), queue %v", s.task.Ending, s.task.Reason,
			s.task.Todo)
	}
	o.At = s.now
	return s.from(engine.Apply(s.task, o, s.env))
}

func (s *sim) respond(r task.Response) *sim {
	s.Helper()
	return s.thought(task.Outcome{Product: task.Thought{Response: &r}})
}

func (s *sim) status(status string) *sim {
	s.Helper()
	return s.respond(task.Response{Status: status})
}

func (s *sim) receive(replies ...task.Reply) *sim {
	s.task.Inbox = append(s.task.Inbox, replies...)
	return s.from(s.task)
}

func (s *sim) decide(text string) *sim { return s.receive(task.Reply{Kind: task.Decision, Text: text}) }

func (s *sim) pass(d time.Duration) *sim {
	s.now = s.now.Add(d)
	return s.from(s.task)
}

// did checks the effects since the last call, leaving out housekeeping.
func (s *sim) did(want string) *sim {
	s.Helper()
	if got := strings.Join(s.log, ", "); got != want {
		s.Fatalf("effects: %q, want %q\nfacts: %v", got, want, s.task.Facts)
	}
	s.log = nil
	return s
}

// in checks that the model is to be called next, in that phase.
func (s *sim) in(name string) *sim {
	s.Helper()
	if s.task.Finished() || s.task.Todo[0] != (task.Think{}) || s.task.Phase != name {
		s.Fatalf("phase %s with queue %v (%s), want a call in %s", s.task.Phase, s.task.Todo, s.task.Reason, name)
	}
	return s
}

func (s *sim) ended(ending task.Ending, reason string) *sim {
	s.Helper()
	if !s.task.Finished() || s.task.Ending != ending || !strings.Contains(s.task.Reason, reason) {
		s.Fatalf("ending %q (%s) with queue %v, want %q (%s)", s.task.Ending, s.task.Reason, s.task.Todo, ending,
			reason)
	}
	return s
}

// told checks that the results of the latest response say so.
func (s *sim) told(want string) *sim {
	s.Helper()
	if got := fmt.Sprint(s.task.Results()); !strings.Contains(got, want) {
		s.Fatalf("results: %s, want %q among them", got, want)
	}
	return s
}

func (s *sim) visited(want string) {
	s.Helper()
	var visits []string
	for _, v := range s.task.Visits {
		visits = append(visits, v.Phase+" "+string(v.Status))
	}
	if got := strings.Join(visits, ", "); got != want {
		s.Fatalf("visits: %q, want %q", got, want)
	}
}

func (s *sim) retry() *sim {
	s.Helper()
	t, err := engine.Retry(s.task, s.now, s.env)
	if err != nil {
		s.Fatal(err)
	}
	return s.from(t)
}

func mailTo(addresses ...string) (mails []task.MailWrite) {
	for _, to := range addresses {
		mails = append(mails, task.MailWrite{To: []string{to}, Body: "Hello."})
	}
	return mails
}

func noteTo(key string) []task.NoteWrite { return []task.NoteWrite{{Key: key, Markdown: "Text."}} }

func answer() task.Response { return task.Response{SendEmails: mailTo(ada), Status: phase.Complete} }

func done() task.Response {
	return task.Response{Envelope: &task.Envelope{OK: true, Summary: "It is done.", Approved: true}, Status: phase.Done}
}

// draftOf plans one note and one step for each key; "one" meets R1 and "two" R2.
func draftOf(keys ...string) *plan.Draft {
	var d plan.Draft
	for _, key := range keys {
		cites := []string{fmt.Sprint("R", slices.Index([]string{"one", "two"}, key)+1)}
		d.Deliverables = append(d.Deliverables, plan.Deliverable{ID: key, Description: key,
			Proof: plan.Proof{Kind: plan.NoteWritten, Target: key}, Requirements: cites})
		d.Steps = append(d.Steps, plan.Step{ID: key, Description: key, Covers: []string{key}})
	}
	return &d
}
