package e2e

import (
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestRequestIsAnsweredOnceInItsThreadOverOneConnection(t *testing.T) {
	world.Each(t, func(t *testing.T, w *world.World) {
		asked := w.Ask("Peru", "What is its capital?")
		w.Model.Script(world.Say("It is **Lima**."))
		w.Run()
		if n := w.IMAP.Connections(); n != 1 {
			t.Errorf("%d IMAP connections, want 1", n)
		}
		w.Run()
		answer := w.Only(w.SentTo(""))
		if answer.Subject != "Re: Peru" || answer.Get("In-Reply-To") != "<"+asked.ID+">" ||
			answer.Recipients[0] != world.Owner || !answer.Automatic {
			t.Errorf("wrong header:\n%s", answer.Raw)
		}
		w.Contains(string(answer.Raw), "<strong>Lima</strong>")
		w.Only(w.Find("Sent", "Peru"))
		if request := w.Only(w.List("INBOX")); !request.Has(`\Seen`) || !request.Has(`\Answered`) ||
			request.Has(`\Flagged`) {
			t.Errorf("the request's flags are %v", request.Flags)
		}
	})
}
