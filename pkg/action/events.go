package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
	"envoy/pkg/service/calendar"
)

// eventKey is what a ref such as e1 stands for. It has the time, so a ref shows that the task has seen the event there.
type eventKey struct {
	calendar.Ref
	calendar.Period
}

func keyOf(e calendar.Event) string {
	key, _ := json.Marshal(eventKey{e.Ref, e.Period}) // It is plain data.
	return string(key)
}

// eventJob is a change to one event. It is the job of all the calendar's actions but list_events.
type eventJob struct {
	Need   task.Need       `json:"need"`
	Change calendar.Change `json:"change"`
	// Noun names the change, as in "the booking of…".
	Noun string `json:"noun,omitempty"`
	// Letter goes with the change's mails, and UndoLetter with those that take it back.
	Letter     eventLetter `json:"letter"`
	UndoLetter eventLetter `json:"undo_letter,omitzero"`
	// Takes is the time that the change takes up, and Clashes holds the events that were known to be there.
	Takes   eventKey `json:"takes,omitzero"`
	Clashes []string `json:"clashes,omitempty"`
	// Answered is the occurrence whose invitation is answered, and Earlier is the answer that undo goes back to.
	Answered time.Time `json:"answered,omitzero"`
	Earlier  string    `json:"earlier,omitempty"`
}

// eventLetter is what a person reads in an invitation. Card is plain text, with a fact on each line.
type eventLetter struct {
	Heading string `json:"heading"`
	Title   string `json:"title"`
	Card    string `json:"card"`
}

func (l eventLetter) exhibit(to []string) string {
	if to == nil {
		return l.Card
	}
	return fmt.Sprintf("To: %s\nSubject: %s: %s\n\n%s", strings.Join(to, ", "), l.Heading, l.Title, l.Card)
}

func (env Env) letterAbout(heading string, e calendar.Event) eventLetter {
	when := e.When()
	if !e.AllDay {
		when += " (" + env.zoneAt(e.Start) + ")"
	}
	lines := []string{"When: " + when}
	for _, fact := range [][2]string{{"Repeats", e.Repeats()}, {"Where", e.Location}, {"Notes", e.Notes}} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+strings.Join(strings.Fields(fact[1]), " "))
		}
	}
	whole := cmp.Or(strings.Join(strings.Fields(e.Title), " "), "(no title)")
	title := fmt.Sprintf("%.200s", whole)
	if title != whole { // The calendar file carries all of it, so the question must too.
		lines = append(lines, "Full title: "+whole)
	}
	return eventLetter{heading, title, strings.Join(lines, "\n")}
}

// editor returns the editor for one change. Calls with the same arguments in one response get the same mark, and
// so they are one change.
func (env Env) editor(ctx context.Context, args json.RawMessage) (calendar.Editor, error) {
	server, err := env.Calendar.Discover(ctx)
	return calendar.Editor{
		Owner: env.Calendar.Owner, Server: server, Person: env.Task.Request.From, Sender: env.Config.Address,
		Mark: task.Digest(string(env.Task.ID), fmt.Sprint(env.Task.Iterations), string(args)), Now: env.Now(),
	}, err
}

// target is the event that a ref names.
type target struct {
	// kept is the copy in a calendar or a feed. If there is none, it has only the place for one.
	kept       calendar.Object
	slot       time.Time
	invitation string // the calendar file, if the ref is a mail's
}

// targetOf reads the event behind a ref such as e1, m2 or m2.1, as the response's earlier calls will leave it.
func (env Env) targetOf(ctx context.Context, ref string) (t target, err error) {
	mail, _, _ := strings.Cut(task.Fold(ref), ".")
	if i, ok := env.Task.MailIndex(mail); ok {
		err = env.Fetcher.Open(ctx, env.Task.Mails[i], func(_ []byte, m *message.Message) error {
			if t.invitation = m.Calendar(); t.invitation == "" {
				return errors.New(mail + " has no invitation; use the mail that has one, or an event's ref")
			}
			return nil
		})
		if err == nil {
			t.kept, err = env.Calendar.Find(ctx, t.invitation)
		}
	} else if stored, unknown := env.Task.KeyOf(task.EventPrefix, ref); unknown != nil {
		return t, unknown
	} else {
		var key eventKey
		_ = json.Unmarshal([]byte(stored), &key) // keyOf wrote it.
		t.slot = key.Slot
		t.kept, err = env.Calendar.Get(ctx, key.Ref)
	}
	for _, call := range env.Earlier {
		var job eventJob
		if json.Unmarshal(call.Job, &job) == nil && job.Change.URL != "" && job.Change.URL == t.kept.URL {
			t.kept.Data = job.Change.After
		}
	}
	return t, err
}

// editable returns the calendar's copy, or else the invitation, which no server keeps.
func (t target) editable() calendar.Object {
	if t.kept.Data == "" && t.invitation != "" {
		return calendar.Object{Data: t.invitation}
	}
	return t.kept
}

// wording names a kind of change: in the question, in the receipt, and in those of its undoing.
type wording struct{ do, did, noun string }

// describe fills in the description of a job that has its change and its letter. The change is outward if anyone
// but an owner hears of it.
func (env Env) describe(job *eventJob, words wording) {
	event, reaches := job.Change.Event, job.Change.Reaches
	what := fmt.Sprintf(" “%s”, %s", job.Letter.Title, event.When())
	if was := job.Change.Was; was.UID != "" && was.When() != event.When() {
		what += " (it was " + was.When() + ")"
	} else if event.Location != was.Location {
		what += fmt.Sprintf(", at %.80s", event.Location)
	}
	job.Noun, job.Need = words.noun+what, task.Need{
		Class: task.Undoable, Scope: task.InCalendar, Count: 1, To: reaches, Found: reaches,
		Do: words.do + what, Did: words.did + what, Detail: job.Letter.exhibit(reaches),
	}
	if !env.Config.Rules().AllOwners(reaches) {
		job.Need.Class = task.Outward
		if extras := job.Change.Extras(); extras != nil {
			job.Need.Detail += "\n\nThe calendar file also carries:\n" + strings.Join(extras, "\n")
		}
	}
}

func describeEvent(job eventJob) task.Need { return job.Need }

// performEvent makes a change, and leaves the call that takes it back.
func performEvent(ctx context.Context, env Env, job eventJob) (Result, error) {
	change := job.Change
	if change.URL != "" && calendar.SameEvents(change.Data, change.After) {
		return Result{Unchanged: true}, nil
	}
	if !env.Again { // A run that died has checked, and may have made the change.
		if err := env.checkStillFree(ctx, job); err != nil {
			return Result{}, err
		}
	}
	left, err := env.Calendar.Write(ctx, change)
	if err != nil {
		return Result{}, err
	}
	undo := eventJob{Need: job.Need, Letter: job.UndoLetter, Answered: job.Answered, Earlier: job.Earlier}
	undo.Change = calendar.Change{Object: calendar.Object{URL: change.URL, Data: left}, After: change.Data}
	undo.Change.Mark = task.Digest("undo", change.Mark)
	undo.Need.Do, undo.Need.Did = "Take back "+job.Noun, "took back "+job.Noun
	undo.Need.Found, undo.Need.Detail = job.Need.To, undo.Letter.exhibit(job.Need.To)
	return Result{Mails: job.mails(change), Undo: []task.Call{restoreEvent().call(undo)}}, nil
}

// mails returns a change's mails for those whom the job's description names.
func (job eventJob) mails(change calendar.Change) (mails []task.Mail) {
	for _, m := range change.Mails {
		heading := job.Letter.Heading
		if m.Method == "CANCEL" {
			heading = "Cancelled"
		}
		subject := heading + ": " + job.Letter.Title
		paragraphs := []string{"**" + message.Escape(subject) + "**"}
		for line := range strings.Lines(job.Letter.Card) {
			paragraphs = append(paragraphs, message.Escape(line))
		}
		to := slices.DeleteFunc(m.To, func(to string) bool { return !slices.Contains(job.Need.To, to) })
		if len(to) > 0 {
			mails = append(mails, task.Mail{
				To: to, Subject: subject, Body: strings.Join(paragraphs, "\n\n"), Parent: task.NoParent,
				AsOwner: job.Need.AlwaysAsks, Calendar: m.Data, CalendarMethod: m.Method,
			})
		}
	}
	return mails
}

// restoreEvent takes back a change. Its job's Change has the event as that change left it, and as it was before.
func restoreEvent() Spec[struct{}, eventJob] {
	return Spec[struct{}, eventJob]{Name: "restore_event", Describe: describeEvent, Perform: performRestoreEvent}
}

func performRestoreEvent(ctx context.Context, env Env, job eventJob) (Result, error) {
	editor, err := env.editor(ctx, nil)
	var present calendar.Object
	if err == nil && job.Change.URL != "" {
		present, err = env.Calendar.Get(ctx, calendar.Ref{URL: job.Change.URL})
	}
	if err != nil {
		return Result{}, err
	}
	var change calendar.Change
	if editor.Mark = job.Change.Mark; job.Earlier == "" {
		change, err = editor.Restore(job.Change.Object, job.Change.After, present.Data)
	} else {
		change, err = env.answering(editor).Answer(job.Change.Object, "", job.Answered, job.Earlier)
		if job.Change.After == "" {
			change.After = "" // The calendar had no copy before the answer.
		}
	}
	if present.URL != "" && !env.Again && !calendar.SameEvents(present.Data, job.Change.Data) {
		err = calendar.ErrChanged // Write would take an earlier undoing for this one, and its mails would go twice.
	} else if err == nil {
		_, err = env.Calendar.Write(ctx, change)
	}
	if errors.Is(err, calendar.ErrChanged) {
		return Result{Unchanged: true, Did: "left the event “" + job.Letter.Title + "”, which has changed since"}, nil
	}
	return Result{Mails: job.mails(change)}, err
}
