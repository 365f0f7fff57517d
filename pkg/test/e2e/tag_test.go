package e2e

import (
	"strings"
	"testing"

	"envoy/pkg/test/testbed/world"
)

func TestSearchesCannotSpellOutTheTag(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Set("trust.tag", "k3vq9x2m7hd4")
	w.Deliver(world.Mail{Subject: "Look", Header: map[string]string{"To": "envoy+k3vq9x2m7hd4@example.org"}})
	w.Model.Script(`{"search_emails": [{"to": "envoy+k"}, {"text": "3VQ9"}, {"to": "4@example"}, {"to": "envoy+z"}, {"to": "envoy"}], "status": "composing"}`, world.Say("Done."))
	w.Run()
	shown := w.Model.Calls()[1].Prompt
	if none, one := strings.Count(shown, "0 mails"), strings.Count(shown, "1 mail "); none != 4 || one == 0 {
		t.Errorf("%d searches found nothing, want 4, and %d found the mail:\n%s", none, one, shown)
	}
}
