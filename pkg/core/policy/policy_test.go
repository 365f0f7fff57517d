package policy_test

import (
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/plan"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/message"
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
	for _, seen := range []string{bob, "mate@example.org", "a@example.org.example.net", "a@sub.example.org",
		"bob%example.net@example.org", "example.net!bob@example.org"} {
		t.See(seen, task.InMaterial)
	}
	t.See("https://example.net/read", task.InMaterial)
	t.See("https://allowed.example/read", task.InMaterial)
	t.See("https://example.net/given", task.Typed)
	t.See("https://example.net/linked", task.Linked)
	t.Mails = []task.MailRef{{From: bob}, {}}
	return policy.Actor{
		Rules: rules(), Task: &t, GuestFolders: []string{"Newsletters"},
		Permissions: task.Permissions{
			Recipients: []string{"friend@example.com"}, Hosts: []string{"allowed.example"},
			Tools: []string{"shop.read_*"},
		},
	}
}

// judge decides on the last of some effects that are proposed together.
func judge(a policy.Actor, effects ...task.Effect) policy.Decision {
	var needs []task.Need
	for _, e := range effects {
		needs = append(needs, a.Describe(e))
	}
	return a.Judge(needs...)[len(effects)-1]
}

func reading(kind task.SourceKind, name string) task.Effect {
	return task.Read{Sources: []task.Source{{Kind: kind, Name: name}}}
}

func letter(d policy.Decision) string {
	if d.Verdict == policy.Refuse && d.Reason == "" {
		return "?"
	}
	return map[policy.Verdict]string{policy.Refuse: "-", policy.Ask: "a", policy.Allow: "Y"}[d.Verdict]
}

func TestEachRuleForEachActor(t *testing.T) {
	bounded := actor(task.Task{Role: task.Owner})
	bounded.Writes = &phase.Writes{
		Notes: []string{"drafts/*", "envoy/**", "public/**"}, Files: []string{"**/*.md"},
		Actions: []string{"calendar", "shop.read_stock"},
	}
	actors := []policy.Actor{
		actor(task.Task{Role: task.Owner}),
		actor(task.Task{Role: task.Owner, Slow: true, Plan: plan.Plan{Begun: true}}),
		actor(task.Task{Role: task.Owner, Slow: true}),
		bounded,
		actor(task.Task{Role: task.Guest, Request: task.Request{From: bob, Proven: true}}),
		actor(task.Task{Role: task.Rule, Request: task.Request{From: ada}}),
		actor(task.Task{Role: task.Unconfirmed}),
	}
	fetch := func(url string) task.Effect { return reading(task.URLSource, url) }
	note := func(key string) task.Effect { return task.WriteNote{NoteWrite: task.NoteWrite{Key: key}} }
	file := func(path string) task.Effect { return task.WriteFile{FileWrite: task.FileWrite{Path: path}} }
	mail := func(m task.Mail) task.Effect { return task.Send{Mail: m} }
	send := func(to string, cc ...string) task.Effect { return mail(task.Mail{To: []string{to}, Cc: cc}) }
	call := func(n task.Need) task.Effect { return task.Call{Need: n} }
	tool := func(name string, allowed bool) task.Effect {
		return call(task.Need{Class: task.Outward, Scope: task.InTools, Target: name, Allowed: allowed})
	}
	oneFile := make([]task.Attachment, 1)

	// Y allows, a asks and - refuses: for an owner's task, one whose plan is
	// executing, one that lacks a plan, one within a boundary, a guest's, a
	// rule's, and one whose sender is not proven.
	for _, c := range []struct {
		want, what string
		effect     task.Effect
	}{
		{"YYYYYY-", "read a public note", reading(task.NoteSource, "public/hours")},
		{"YYYY-Y-", "read another note", reading(task.NoteSource, "publications/list")},
		{"YYYYYY-", "read the request's attachment", reading(task.AttachmentSource, "m1.1")},
		{"YYYY-Y-", "read another mail", reading(task.MailSource, "m2")},
		{"YYYY-Y-", "search mail", reading(task.MailSearch, "s1")},
		{"YYYY-Y-", "read a file", reading(task.FileSource, "a.md")},
		{"YYYY-Y-", "list tasks", reading(task.TaskList, "tasks")},
		{"YYYY-a-", "fetch the owner's URL", fetch("https://example.net/given")},
		{"YYYY-a-", "fetch a link on it", fetch("https://example.net/linked")},
		{"YYYY-a-", "fetch from an allowed host", fetch("https://allowed.example/read")},
		{"aaaa-a-", "fetch a URL from elsewhere", fetch("https://example.net/read")},
		{"-------", "fetch a URL with more in it", fetch("https://example.net/given?pin=1234")},
		{"-------", "make one up on an allowed host", fetch("https://allowed.example/1234")},
		{"YY-Y-a-", "write a note within the boundary", note("drafts/speech")},
		{"YY---a-", "write another note", note("envoys")},
		{"aa-a-a-", "write a public note", note("public/hours")},
		{"aa---a-", "write it in other letters", note("Public/hours")},
		{"-------", "write a phase", note("envoy/states/triage")},
		{"-------", "write it in other letters", note("ENVOY/start")},
		{"YY-Y-a-", "write a file within the boundary", file("out/a.md")},
		{"YY---a-", "write another file", file("a.go")},
		{"YYY--Y-", "mail owners", send(ada, grace)},
		{"YY---a-", "mail a trusted address that was read", send("mate@example.org")},
		{"YY---a-", "mail an address in the config", send("bank@example.com")},
		{"YY---a-", "mail a permitted address", send("friend@example.com")},
		{"aa---a-", "mail it as the owner", mail(task.Mail{To: []string{"friend@example.com"}, AsOwner: true})},
		{"aa--Ya-", "mail an outsider, who is the guest", send(bob)},
		{"aa---a-", "copy an outsider in", send(ada, bob)},
		{"aa---a-", "mail a look-alike domain", send("a@example.org.example.net")},
		{"aa---a-", "mail a subdomain", send("a@sub.example.org")},
		{"aa---a-", "route with a percent sign", send("bob%example.net@example.org")},
		{"aa---a-", "route with a bang path", send("example.net!bob@example.org")},
		{"-------", "mail an invented trusted address", send("new@example.org")},
		{"-------", "mail itself", send("envoy@example.org")},
		{"-------", "mail its secret address", send("envoy+s3cret@example.org")},
		{"-------", "draft to itself", mail(task.Mail{To: []string{"envoy@example.org"}, Draft: true})},
		{"YY--YY-", "draft to the sender", mail(task.Mail{To: []string{bob}, Draft: true})},
		{"YY---a-", "draft with a file", mail(task.Mail{To: []string{bob}, Draft: true, Attach: oneFile})},
		{"aa---a-", "attach", mail(task.Mail{To: []string{bob}, Attach: oneFile})},
		{"YY--YY-", "file the request", task.Move{Ref: "m1", Folder: "newsletters"}},
		{"YY---a-", "file another mail", task.Move{Ref: "m2", Folder: "Newsletters"}},
		{"YY---Y-", "file it elsewhere", task.Move{Ref: "m1", Folder: "Sentiments"}},
		{"YY---Y-", "delete", task.Move{Ref: "m1", Folder: "Trash", Delete: true}},
		{"-------", "move to Sent", task.Move{Ref: "m1", Folder: "sent"}},
		{"-------", "move to Drafts", task.Move{Ref: "m1", Folder: "Drafts"}},
		{"-------", "move among continuations", task.Move{Ref: "m1", Folder: policy.WaitingFolder}},
		{"aa-----", "schedule", task.Schedule{}},
		{"YY-----", "cancel", task.Cancel{}},
		{"-------", "an action with no class", call(task.Need{Scope: task.InCalendar})},
		{"-------", "an effect that nothing describes", task.Exec{}},
		{"YYYY-Y-", "an action that reads", call(task.Need{Class: task.Reads, Scope: task.InCalendar})},
		{"YYYY-Y-", "one that reads notes", call(task.Need{Class: task.Reads, Scope: task.InNotes})},
		{"YYYY-a-", "search the web", call(task.Need{Class: task.Reads, Scope: task.InSearch})},
		{"YY-Y-a-", "save an event", call(task.Need{Class: task.Undoable, Scope: task.InCalendar, Count: 1})},
		{"aa-a-a-", "change 26 things", call(task.Need{Class: task.Undoable, Scope: task.InCalendar, Count: 26})},
		{"aa-a-a-", "reach nobody by name", call(task.Need{Class: task.Outward, Scope: task.InCalendar})},
		{"aa-----", "add a permission", call(task.Permissions{Hosts: []string{"a.example"}}.Need())},
		{"aa---a-", "call a tool", tool("shop.order", false)},
		{"YY-Y-a-", "call a permitted tool", tool("shop.read_stock", false)},
		{"YYY--a-", "call one that the config allows", tool("shop.list", true)},
	} {
		var letters []string
		for _, a := range actors {
			letters = append(letters, letter(judge(a, c.effect)))
		}
		if got := strings.Join(letters, ""); got != c.want {
			t.Errorf("%s: %s, want %s", c.what, got, c.want)
		}
	}
}

func TestAlwaysIsOfferedOnlyWhereItWouldHelp(t *testing.T) {
	owner, rule := actor(task.Task{Role: task.Owner}), actor(task.Task{Role: task.Rule})
	toBob := task.Mail{To: []string{bob, "bank@example.com"}}
	for want, decision := range map[string]policy.Decision{
		"mail to " + bob:         judge(owner, task.Send{Mail: toBob}),
		"pages from example.net": judge(owner, reading(task.URLSource, "https://example.net/read")),
		"":                       judge(rule, task.Send{Mail: toBob}),
	} {
		if got := decision.Offer.String(); got != want {
			t.Errorf("the offer is %q, want %q", got, want)
		}
	}
}

func TestAGuestGetsOneReplyAndOnlyAsTheModeAllows(t *testing.T) {
	proven := task.Request{From: bob, Proven: true}
	for _, c := range []struct {
		want    string // for ignore, triage, draft and reply
		request task.Request
		draft   bool
		replies int
	}{
		{"---Y", proven, false, 1},
		{"--YY", proven, true, 1},
		{"----", proven, true, 2},
		{"----", task.Request{From: bob}, false, 1},
		{"--Y-", task.Request{From: bob}, true, 1},
		{"----", task.Request{From: bob, Proven: true, Automatic: true}, true, 1},
	} {
		got, a := "", actor(task.Task{Role: task.Guest, Request: c.request})
		reply := []task.Effect{task.Send{Mail: task.Mail{To: []string{bob}, Draft: c.draft}}}
		for _, a.Guests = range []policy.GuestMode{policy.Ignore, policy.Triage, policy.Draft, policy.Reply} {
			got += letter(judge(a, slices.Repeat(reply, c.replies)...))
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestChangesAreCountedOverTheWholeTaskAndEachThingOnce(t *testing.T) {
	a := actor(task.Task{Role: task.Owner, Facts: []task.Fact{
		{Act: task.ActAction, Result: task.Done, Count: 10, Thing: "s1"},
		{Act: task.ActDeleteMail, Result: task.Done, Count: 10},
		{Act: task.ActMove, Result: task.Failed, Count: 10},
	}})
	for want, move := range map[string]task.Move{"Y": {Ref: "s1", Count: 15}, "a": {Ref: "s2", Count: 6}} {
		if got := letter(judge(a, move)); got != want {
			t.Errorf("%+v after 20: %s, want %s", move, got, want)
		}
	}
}

func TestOriginOfAMail(t *testing.T) {
	own, shared, untagged := rules(), rules(), rules()
	shared.Address, untagged.Tag = "ada+envoy@example.org", ""
	mail := func(from, to string, more ...string) message.Header {
		return message.ParseHeader([]byte("From: " + from + "\nTo: " + to + "\n" + strings.Join(more, "\n") + "\n\n"))
	}
	const secret, answers = "envoy+s3cret@example.org", "In-Reply-To: <1.envoy@example.org>"
	for name, c := range map[string]struct {
		rules  policy.Rules
		header message.Header
		want   policy.Origin
	}{
		"an owner's":                   {own, mail(grace, bob+", "+own.Address), policy.Claimed},
		"to the secret address":        {own, mail(ada, secret), policy.Vouched},
		"to a wrong secret":            {own, mail(ada, "envoy+guess@example.org"), policy.Doubtful},
		"an empty address, no secret":  {untagged, mail(ada, "<>, "+own.Address), policy.Claimed},
		"written to someone else":      {own, mail(ada, bob), policy.Doubtful},
		"with a doubled header":        {own, mail(ada, secret, "To: "+secret), policy.Doubtful},
		"an owner's automatic reply":   {own, mail(ada, secret, "Auto-Submitted: auto-replied"), policy.FromGuest},
		"a stranger with the secret":   {own, mail(bob, secret), policy.FromGuest},
		"with no sender":               {untagged, mail("", own.Address), policy.FromGuest},
		"Envoy's own":                  {own, mail(own.Address, own.Address), policy.Foreign},
		"shared, to the plus form":     {shared, mail(ada, shared.Address), policy.Claimed},
		"shared, a note to oneself":    {shared, mail(ada, ada), policy.Foreign},
		"shared, a stranger's message": {shared, mail(bob, ada), policy.FromGuest},
		"shared, a reply to oneself":   {shared, mail(ada, ada, answers), policy.Claimed},
		"shared, a reply with a copy":  {shared, mail(ada, ada, answers, "Cc: "+bob), policy.Foreign},
	} {
		if got := c.rules.OriginOf(c.header); got != c.want {
			t.Errorf("%s: origin %d, want %d", name, got, c.want)
		}
	}
}
