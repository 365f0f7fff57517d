package policy_test

import (
	"testing"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

const (
	ada   = "ada@example.org"
	grace = "grace@example.org"
	bob   = "bob@example.net"
)

func rules() policy.Rules {
	return policy.Rules{
		Address: "envoy@example.org", Owners: []string{ada, grace}, Tag: "s3cret",
		Recipients: []string{"*@example.org", "bank@example.com"}, Guests: policy.Reply,
	}
}

func actor(t task.Task) policy.Actor {
	for _, seen := range []string{bob, "mate@example.org", "a@example.org.example.net", "a@sub.example.org", "bob%example.net@example.org", "example.net!bob@example.org", "example.net/read"} {
		t.See(seen, task.InMaterial)
	}
	t.See("example.net/given", task.InRequest)
	t.See("example.net/linked", task.Linked)
	return policy.Actor{Rules: rules(), Task: &t, GuestFolders: []string{"Newsletters"}}
}

func letter(d policy.Decision) string {
	if d.Verdict == policy.Refuse && d.Reason == "" {
		return "?"
	}
	return map[policy.Verdict]string{policy.Refuse: "-", policy.Ask: "a", policy.Allow: "Y"}[d.Verdict]
}

func TestEachRuleForEachActor(t *testing.T) {
	bounded := actor(task.Task{Role: task.Owner})
	bounded.Writes = &phase.Writes{Notes: []string{"drafts/*", "envoy/**", "public/**"}, Files: []string{"**/*.md"}}
	actors := []policy.Actor{
		actor(task.Task{Role: task.Owner}),
		actor(task.Task{Role: task.Owner, Slow: true, Plan: plan.Plan{Begun: true}}),
		actor(task.Task{Role: task.Owner, Slow: true}),
		bounded,
		actor(task.Task{Role: task.Guest, Request: task.Request{From: bob, Proven: true}}),
	}
	type rule func(policy.Actor) policy.Decision
	read := func(kind task.SourceKind, name string) rule {
		return func(a policy.Actor) policy.Decision { return a.Read(task.Source{Kind: kind, Name: name}) }
	}
	fetch := func(url string, before int) rule {
		return func(a policy.Actor) policy.Decision { return a.Fetch(url, before) }
	}
	note := func(key string) rule { return func(a policy.Actor) policy.Decision { return a.WriteNote(key) } }
	file := func(path string) rule { return func(a policy.Actor) policy.Decision { return a.WriteFile(path) } }
	mail := func(m task.Mail) rule { return func(a policy.Actor) policy.Decision { return a.Send(m, 0) } }
	send := func(to string, cc ...string) rule { return mail(task.Mail{To: []string{to}, Cc: cc}) }
	move := func(m task.Move) rule { return func(a policy.Actor) policy.Decision { return a.Move(m) } }
	run := func(readOnly bool) rule { return func(a policy.Actor) policy.Decision { return a.Run(readOnly) } }

	// Y allows, a asks and - refuses: for an owner's task, one whose plan is
	// executing, one that lacks a plan, one within a boundary, and a guest's.
	for _, c := range []struct {
		want, what string
		rule       rule
	}{
		{"YYYYY", "read a public note", read(task.NoteSource, "public/hours")},
		{"YYYY-", "read another note", read(task.NoteSource, "publications/list")},
		{"YYYY-", "search mail", read(task.MailSearch, "s1")},
		{"YYYY-", "read a file", read(task.FileSource, "a.md")},
		{"YYYY-", "list tasks", read(task.TaskList, "tasks")},
		{"YYYY-", "fetch the request's URL", fetch("https://Example.net/given/", 9)},
		{"YYYY-", "fetch a link on it", fetch("https://example.net/linked", 0)},
		{"aaaa-", "fetch an eleventh", fetch("https://example.net/given", 10)},
		{"aaaa-", "fetch a URL from elsewhere", fetch("https://example.net/read", 0)},
		{"-----", "fetch a URL with more in it", fetch("https://example.net/given?pin=1234", 0)},
		{"YY-Y-", "write a note within the boundary", note("drafts/speech")},
		{"YY---", "write another note", note("envoys")},
		{"aa-a-", "write a public note", note("public/hours")},
		{"aa---", "write it in other letters", note("Public/hours")},
		{"-----", "write a phase", note("envoy/states/triage")},
		{"-----", "write it in other letters", note("ENVOY/start")},
		{"YY-Y-", "write a file within the boundary", file("out/a.md")},
		{"YY---", "write another file", file("a.go")},
		{"YYY--", "mail owners", send(ada, grace)},
		{"YY---", "mail a trusted address that was read", send("mate@example.org")},
		{"YY---", "mail an address in the config", send("bank@example.com")},
		{"aa--Y", "mail an outsider, who is the guest", send(bob)},
		{"aa---", "copy an outsider in", send(ada, bob)},
		{"aa---", "mail a look-alike domain", send("a@example.org.example.net")},
		{"aa---", "mail a subdomain", send("a@sub.example.org")},
		{"aa---", "route with a percent sign", send("bob%example.net@example.org")},
		{"aa---", "route with a bang path", send("example.net!bob@example.org")},
		{"-----", "mail an invented trusted address", send("new@example.org")},
		{"-----", "mail itself", send("envoy@example.org")},
		{"-----", "mail its secret address", send("envoy+s3cret@example.org")},
		{"YY--Y", "draft to an outsider", mail(task.Mail{To: []string{bob}, Draft: true})},
		{"aa---", "attach", mail(task.Mail{To: []string{bob}, Attach: make([]task.Attachment, 1)})},
		{"YY--Y", "file the request", move(task.Move{Ref: "m1", Folder: "newsletters"})},
		{"YY---", "file another mail", move(task.Move{Ref: "m2", Folder: "Newsletters"})},
		{"YY---", "file it elsewhere", move(task.Move{Ref: "m1", Folder: "Sentiments"})},
		{"YY---", "delete", move(task.Move{Ref: "m1", Folder: "Trash", Delete: true})},
		{"-----", "move to Sent", move(task.Move{Ref: "m1", Folder: "sent"})},
		{"-----", "move to Drafts", move(task.Move{Ref: "m1", Folder: "Drafts"})},
		{"-----", "move among continuations", move(task.Move{Ref: "m1", Folder: policy.WaitingFolder})},
		{"aa---", "schedule", policy.Actor.Schedule},
		{"YY---", "cancel", policy.Actor.Cancel},
		{"YYYY-", "run what only reads", run(true)},
		{"YY-Y-", "run what writes", run(false)},
	} {
		for i, a := range actors {
			if got := letter(c.rule(a)); got != c.want[i:i+1] {
				t.Errorf("%s: %s in column %d of %s", c.what, got, i+1, c.want)
			}
		}
	}
}

func TestAGuestGetsOneReplyAndOnlyAsTheModeAllows(t *testing.T) {
	proven := task.Request{From: bob, Proven: true}
	for _, c := range []struct {
		want    string // for ignore, triage, draft and reply
		request task.Request
		draft   bool
		before  int
	}{
		{"---Y", proven, false, 0},
		{"--YY", proven, true, 0},
		{"----", proven, true, 1},
		{"----", task.Request{From: bob}, false, 0},
		{"--Y-", task.Request{From: bob}, true, 0},
		{"----", task.Request{From: bob, Proven: true, Automatic: true}, true, 0},
	} {
		got, a := "", actor(task.Task{Role: task.Guest, Request: c.request})
		for _, a.Guests = range []policy.GuestMode{policy.Ignore, policy.Triage, policy.Draft, policy.Reply} {
			got += letter(a.Send(task.Mail{To: []string{bob}, Draft: c.draft}, c.before))
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestMovesAreCountedOverTheWholeTask(t *testing.T) {
	facts := []task.Fact{{Act: task.ActMove, Result: task.Done, Count: 10}, {Act: task.ActDeleteMail, Result: task.Done, Count: 10}, {Act: task.ActMove, Result: task.Failed, Count: 10}}
	for queued, want := range map[int]string{5: "Y", 6: "a"} {
		if got := letter(actor(task.Task{Role: task.Owner, Facts: facts, Moves: []task.Move{{Count: queued}}}).Moves()); got != want {
			t.Errorf("%d after 20: %s, want %s", queued, got, want)
		}
	}
}

func TestOriginOfAMail(t *testing.T) {
	own, shared, untagged := rules(), rules(), rules()
	shared.Address, untagged.Tag = "ada+envoy@example.org", ""
	to := func(addresses ...string) []string { return addresses }
	for name, c := range map[string]struct {
		rules  policy.Rules
		header policy.Header
		want   policy.Origin
	}{
		"an owner's":                   {own, policy.Header{From: grace, Recipients: to(bob, own.Address)}, policy.Claimed},
		"to the secret address":        {own, policy.Header{From: ada, Recipients: to("envoy+s3cret@example.org")}, policy.Vouched},
		"to a wrong secret":            {own, policy.Header{From: ada, Recipients: to("envoy+guess@example.org")}, policy.Doubtful},
		"an empty address, no secret":  {untagged, policy.Header{From: ada, Recipients: to("", own.Address)}, policy.Claimed},
		"written to someone else":      {own, policy.Header{From: ada, Recipients: to(bob)}, policy.Doubtful},
		"with a doubled header":        {own, policy.Header{From: ada, Recipients: to("envoy+s3cret@example.org"), Doubled: true}, policy.Doubtful},
		"an owner's automatic reply":   {own, policy.Header{From: ada, Recipients: to("envoy+s3cret@example.org"), Automatic: true}, policy.FromGuest},
		"a stranger with the secret":   {own, policy.Header{From: bob, Recipients: to("envoy+s3cret@example.org")}, policy.FromGuest},
		"with no sender":               {untagged, policy.Header{Recipients: to(own.Address)}, policy.FromGuest},
		"Envoy's own":                  {own, policy.Header{From: own.Address, Recipients: to(own.Address)}, policy.Foreign},
		"shared, to the plus form":     {shared, policy.Header{From: ada, Recipients: to(shared.Address)}, policy.Claimed},
		"shared, a note to oneself":    {shared, policy.Header{From: ada, Recipients: to(ada)}, policy.Foreign},
		"shared, a stranger's message": {shared, policy.Header{From: bob, Recipients: to(ada)}, policy.FromGuest},
	} {
		if got := c.rules.Origin(c.header); got != c.want {
			t.Errorf("%s: origin %d, want %d", name, got, c.want)
		}
	}
}
