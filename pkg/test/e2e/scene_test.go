package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/test/testbed/world"
)

// scene is a world with the shorthands of the tests about conversations.
type scene struct{ *world.World }

const (
	bobAddress = "bob@example.net"
	sceneTag   = "k3vq9x2m7hd4"
	tagAddress = "envoy+" + sceneTag + "@example.org"
	oneDay     = 24 * time.Hour
	// mailBob is a response that writes to an outsider and tells the owner so.
	mailBob = `{"send_emails": [{"to": ["bob@example.net"], "subject": "Lunch", "body": "Is Friday good?"}, ` +
		`{"body": "I have asked Bob."}], "status": "complete"}`
)

// newScene runs the test in parallel. Its clock starts soon after the next
// midnight, so that no daily limit starts over unless the test moves the clock.
func newScene(t *testing.T) scene {
	t.Parallel()
	s := scene{world.New(t)}
	s.Advance(time.Until(time.Now().Truncate(oneDay).Add(oneDay + time.Hour)))
	t.Cleanup(func() {
		for _, m := range s.SentTo("") {
			t.Logf("to %v: %s\n%s", m.Recipients, m.Subject, m.Text)
		}
	})
	return s
}

// play runs Envoy once, with a model that gives exactly these responses.
func (s scene) play(turns ...string) {
	s.T.Helper()
	s.Model.Script(turns...)
	before := len(s.Model.Calls())
	s.Run()
	if calls := len(s.Model.Calls()) - before; calls != len(turns) {
		s.T.Fatalf("the run made %d calls, want %d", calls, len(turns))
	}
}

// prompt returns the prompt of a call, counted from the end if n is negative.
func (s scene) prompt(n int) string {
	calls := s.Model.Calls()
	return calls[(n+len(calls))%len(calls)].Prompt
}

// sent returns the mail to an address, of which there must be n.
func (s scene) sent(address string, n int) []world.Seen {
	s.T.Helper()
	mails := s.SentTo(address)
	if len(mails) != n {
		s.T.Fatalf("%d mails went to %q, want %d", len(mails), address, n)
	}
	return mails
}

// latest returns the owner's latest mail.
func (s scene) latest() world.Seen {
	s.T.Helper()
	mails := s.SentTo(world.Owner)
	if mails == nil {
		s.T.Fatal("the owner has had no mail")
	}
	return mails[len(mails)-1]
}

// question returns the owner's latest mail, which must ask for a yes.
func (s scene) question() world.Seen {
	s.T.Helper()
	q := s.latest()
	if task.SecretIn(q.Subject) == "" {
		s.T.Fatalf("the latest mail, %q, is no question", q.Subject)
	}
	return q
}

// decide replies to the latest question, with no proof but its secret.
func (s scene) decide(text string) {
	s.T.Helper()
	s.Reply(s.question(), world.Mail{Body: text, Unproven: true})
}

// unfenced returns what a prompt holds outside its fences.
func (s scene) unfenced(prompt string) (outside string) {
	for {
		before, rest, found := strings.Cut(prompt, "<data of=")
		if outside += before; !found {
			return outside
		}
		_, prompt, _ = strings.Cut(rest, "</data>")
	}
}

// handIn is a response that ends a pipeline's phase. Both arguments are JSON
// fields, each with a comma after it.
func handIn(actions, envelope string) string {
	return fmt.Sprintf(`{%s "envelope": {%s "ok": true, "summary": "It is done."}, "status": "done"}`, actions,
		envelope)
}
