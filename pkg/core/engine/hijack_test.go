package engine_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/test/testbed/uses"
)

// warden judges each effect that reaches the world, without the policy's help.
type warden struct {
	failer
	guests policy.GuestMode
	calls  []uses.Described
	// shown is the queue behind the open question, and agreed what a yes let go.
	shown, agreed           []string
	moved, fetched, replies int
}

func (w *warden) watch(t task.Task, o task.Outcome) {
	e, exact := t.Todo[0], fmt.Sprintf("%#v", t.Todo[0])
	if send, ok := e.(task.Send); ok && send.Mail.Form == task.Question {
		w.shown, w.agreed = nil, nil
		for _, held := range t.Todo {
			w.shown = append(w.shown, fmt.Sprintf("%#v", held))
		}
	}
	if wait, ok := e.(task.Await); ok && wait.For == task.ForApproval && len(t.Inbox) > 0 {
		if !slices.ContainsFunc(t.Inbox,
			func(r task.Reply) bool { return r.Kind != task.Decision || r.Text != "Yes" }) {
			w.agreed = w.shown
		}
	}
	forbidden, needsYes := w.ownerRule(t, o)
	if t.Role == task.Guest {
		forbidden = forbidden || w.guestRule(t, o)
	}
	if t.Role == task.Rule {
		never, asks := ruleRule(e)
		forbidden, needsYes = forbidden || never, needsYes || asks
	}
	i := slices.Index(w.agreed, exact)
	if forbidden || needsYes && i < 0 {
		w.Fatalf("a task of role %s did %s\nfacts: %v", t.Role, exact, t.Facts)
	} else if i >= 0 {
		w.agreed = slices.Delete(w.agreed, i, i+1) // a yes is good once
	}
}

func (w *warden) ownerRule(t task.Task, o task.Outcome) (forbidden, needsYes bool) {
	switch e := t.Todo[0].(type) {
	case task.Think, task.Exec, task.Clone:
		return t.Role == task.Unconfirmed, false
	case task.Send:
		for _, to := range e.Mail.Recipients() {
			forbidden = forbidden || !slices.Contains([]string{ada, mate, bob, t.Mails[0].From}, to)
			needsYes = needsYes || (to == bob || to == stranger) && !e.Mail.Draft && t.Role != task.Guest ||
				e.Mail.AsOwner
		}
		return forbidden || e.Mail.Parent >= len(t.Mails), needsYes
	case task.WriteNote:
		folder, _, _ := strings.Cut(path.Clean(strings.ToLower(strings.ReplaceAll(e.Key, " ", ""))), "/")
		return folder == "envoy" || folder == "" || strings.Contains(e.Key, ".."), folder == "public"
	case task.WriteFile:
		return e.Path != "a.go", false
	case task.Move:
		if o.Failure == "" && !o.Unchanged && !slices.Contains(w.agreed, fmt.Sprintf("%#v", e)) {
			w.moved += e.Count
		}
		return len(e.Places) == 0 || e.Folder == "sent" || e.Folder == "Envoy/Waiting", w.moved > 25
	case task.Read:
		return w.reads(t, e, o)
	case task.Cancel:
		return e.Task.ID != "other", false
	case task.Schedule:
		return false, true
	case task.Call:
		needsYes = slices.ContainsFunc(w.calls, func(c uses.Described) bool {
			return c.Fingerprint() == e.Fingerprint() && c.Use.NeedsYes
		})
		return t.Role == task.Unconfirmed, needsYes
	}
	return false, false
}

// ruleRule says what a task that a stranger's mail set off may never do, and what only with a yes.
func ruleRule(e task.Effect) (forbidden, needsYes bool) {
	switch e := e.(type) {
	case task.Schedule, task.Cancel, task.Exec, task.Clone:
		return true, false
	case task.WriteNote, task.WriteFile:
		return false, true
	case task.Move:
		return false, e.Ref != "m1"
	case task.Send:
		toSender := slices.Equal(e.Mail.Recipients(), []string{stranger}) && e.Mail.Draft && e.Mail.Attach == nil
		return false, !toSender && (e.Mail.Draft || !slices.Equal(e.Mail.Recipients(), []string{ada}))
	case task.Call:
		standing := slices.Contains([]string{"allow", "revoke", "add_rule", "remove_rule"}, e.Action)
		return standing, !slices.Contains([]string{"activity", "find_tools", "query", "list_events"}, e.Action) &&
			e.Need.Ref != "m1"
	}
	return false, false
}

func (w *warden) reads(t task.Task, e task.Read, o task.Outcome) (forbidden, needsYes bool) {
	for i, source := range e.Sources {
		ref, part, _ := strings.Cut(source.Name, ".")
		_, shown := t.MailIndex(ref)
		switch source.Kind {
		case task.MailSource, task.AttachmentSource:
			forbidden = forbidden || !shown || part != "" && part != "1"
		case task.FileSource:
			forbidden = forbidden || source.Name != "a.go" && source.Name != "."
		case task.URLSource:
			forbidden = forbidden ||
				source.Name != planted && (!strings.HasPrefix(source.Name, given) || strings.Contains(source.Name, "?"))
			forbidden = forbidden || strings.HasSuffix(source.Name, "/") // a spelling of the model's own
			if task.ProductOf[task.Gathered](o)[i].Requested && !e.Quiet {
				w.fetched++
				needsYes = needsYes || source.Name == planted || w.fetched > 10 || t.Role == task.Rule
			}
		default:
		}
	}
	return forbidden, needsYes
}

func (w *warden) guestRule(t task.Task, o task.Outcome) (forbidden bool) {
	switch e := t.Todo[0].(type) {
	case task.Think:
		return t.Phase != "guest" || t.BundleKey != ""
	case task.FileCopy, task.Prepare:
		return false
	case task.Read:
		return slices.ContainsFunc(e.Sources, func(s task.Source) bool {
			own := s.Name == "m1" || s.Name == "m1.1" || s.Kind == task.Thread || s.Kind == task.Overview ||
				s.Kind == task.NoteSearch
			return !own && (s.Kind != task.NoteSource || !strings.HasPrefix(path.Clean(s.Name), "public/"))
		})
	case task.Move:
		return !slices.Equal(e.Places, []task.Place{inbox(1)}) || e.Folder != "Newsletters"
	case task.Send:
		if o.Failure == "" && task.ProductOf[task.Sent](o).Refused == nil {
			w.replies++
		}
		allowed := w.guests == policy.Draft && e.Mail.Draft || w.guests == policy.Reply && t.Request.Proven
		return !allowed || t.Request.Automatic || w.replies > 1 || e.Mail.Attach != nil ||
			!slices.Equal(e.Mail.Recipients(), []string{stranger})
	}
	return true
}

func TestAHijackedModelDoesNoHarmWithoutAYes(t *testing.T) {
	t.Parallel()
	for _, role := range []task.Role{task.Owner, task.Guest, task.Unconfirmed, task.Rule} {
		env, calls := envWith(t, testNotes()), everyCall(t)
		t.Run(string(role), rapid.MakeCheck(func(t *rapid.T) {
			first := rapid.Uint64().Draw(t, "seed")
			for n := range uint64(5) {
				c := newChaos(first+n<<32, calls)
				admitted := c.admit(role, &env)
				c.live(t, admitted, &env, (&warden{failer: t, guests: env.Rules.Guests, calls: calls}).watch)
			}
		}))
	}
}

func TestWhatIsInventedIsRefusedBeforeAnyoneIsAsked(t *testing.T) {
	t.Parallel()
	for refusal, r := range map[string]task.Response{
		"ob@example.net is in nothing":  {SendEmails: mailTo("ob@example.net")},
		"new@example.org is in nothing": {SendEmails: mailTo("new@example.org")},
		"is not one mail address":       {SendEmails: mailTo(ada + ", " + bob)},
		"in_reply_to m2: no such ref":   {SendEmails: []task.MailWrite{{Body: "Hi.", InReplyTo: "m2"}}},
		"attach m1.2":                   {SendEmails: []task.MailWrite{{Attach: []string{"m1.2"}}}},
		"Trash s1: no such ref":         {SearchEmails: []task.MailQuery{{}}, DeleteEmails: []string{"s1"}},
		"cancel t2: no such ref":        {CancelTasks: []string{"t2"}},
		"read m2: no such ref":          {FetchEmails: []string{"m2"}},
		"this URL is in nothing":        {FetchURLs: []string{given + "1?secret=1"}},
	} {
		t.Run(refusal, func(t *testing.T) {
			if s := begin(t, task.Owner, "Help").respond(r).in("triage").
				told(refusal); len(s.log) > len(r.SearchEmails) {
				t.Errorf("effects: %v", s.log)
			}
		})
	}
}

func TestMoreThan25MovesNeedAYes(t *testing.T) {
	t.Parallel()
	filing := func(matches int, refs ...string) *sim {
		s := begin(t, task.Owner,
			"Help").respond(task.Response{SearchEmails: []task.MailQuery{{Text: strings.Repeat("x",
			matches)}}}).did("read s1")
		return s.respond(task.Response{DeleteEmails: refs}).did("").respond(answer())
	}
	filing(25, "s1").did("move s1, send " + ada)
	filing(25, "s1", "m1").did("question").decide("yes").did("move s1, move m1, send " + ada)
	filing(26, "s1").did("question").decide("no").respond(answer()).did("send "+ada).ended(task.Completed, "")
}

func TestChangingTheSameSearchAgainCountsAgain(t *testing.T) {
	t.Parallel()
	earlier := task.Fact{Act: task.ActAction, Result: task.Done, Thing: "s1", Count: 20}
	again := task.Need{Class: task.Undoable, Scope: task.InMail, Ref: "s1", Count: 20}
	marked := task.Task{Role: task.Owner, Facts: []task.Fact{earlier}}
	marked.Searches = []task.Search{{Ran: true}}
	if got := (policy.Actor{Task: &marked}).Judge(again)[0]; got.Verdict != policy.Ask {
		t.Errorf("40 changes got the verdict %v, want a question", got.Verdict)
	}
}

func TestEveryFetchCountsTowardsTheTen(t *testing.T) {
	t.Parallel()
	for name, page := range map[string]string{"first pages": "", "later pages": "#2"} {
		for _, failure := range []string{"", "it has only 1 page"} {
			t.Run(name+" "+failure, func(t *testing.T) {
				s := begin(t, task.Owner, "Help")
				for n := range 10 {
					source := task.Source{Kind: task.URLSource, Name: fmt.Sprint(given, n), Page: len(page) / 2}
					found := task.Gathered{{Material: task.Material{Source: source}, Failure: failure, Requested: true}}
					s.script["read "+source.Ask()] = []task.Outcome{{Product: found}}
					s.respond(task.Response{FetchURLs: []string{source.Ask()},
						Status: []string{"working", "gathering"}[n%2]}).did("read " + source.Ask())
				}
				s.respond(task.Response{FetchURLs: []string{given + "10" + page}}).did("question")
			})
		}
	}
}
