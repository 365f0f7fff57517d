package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

const findOffers = `{"search_emails": [{"folder": "Archive"}], "status": "working"}`

func offer(from, targets string) world.Mail {
	return world.Mail{From: from, Subject: "Offer", Folder: "Archive", Header: map[string]string{
		"List-Unsubscribe": targets, "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
	}}
}

func TestUnsubscribingShowsEachWayAndTellsWhatCameOfIt(t *testing.T) {
	s := newScene(t)
	s.Settings["trust.recipients"] = `["*@example.net"]`
	private := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a list's link reached a private address")
	}))
	defer private.Close()
	signed := offer("signed@example.net", "<mailto:unused@example.net>, <"+private.URL+"/signed>")
	s.Box.Deliver("Archive", s.signed(signed, "example.net"), s.Now())
	older := offer("sofas@example.net", "<mailto:older@example.net>")
	older.Age = time.Hour
	s.Deliver(offer("sofas@example.net",
		"<"+private.URL+"/unsigned>, "+
			"<mailto:Leave-AbC@example.net?subject=stop%0D%0ABcc:+7&cc=spy@example.net&body=Bye>"))
	s.Deliver(older)
	s.Deliver(offer("loop@example.net", "<mailto:"+world.Envoy+">"))
	s.Deliver(offer("two@example.net", "<mailto:a@example.net,b@example.net>"))

	s.Ask("Enough", "Get me off these.")
	s.play(findOffers, `{`+calling("unsubscribe", `{"ref": "s1"}`)+`, `+sayDone+`}`)
	question := s.question().Text
	s.Contains(question, "Unsubscribe from 2 lists", "One click on "+private.URL+"/signed",
		"To: Leave-AbC@example.net",
		"loop@example.net\n  Nothing is sent", "two@example.net\n  Nothing is sent")
	s.Lacks(question, "unsigned", "unused@", "older@", "spy@")
	s.sent("", 1)

	s.decide("yes")
	s.play()
	leaving := s.sent("", 3)[1]
	if leaving.Subject != "stop Bcc:+7" || len(leaving.Recipients) != 1 || leaving.Get("In-Reply-To") != "" {
		t.Errorf("the list got:\n%s", leaving.Raw)
	}
	s.Contains(string(leaving.Raw), "To: Leave-AbC@example.net", "Bye")
	s.Contains(s.latest().Text, "unsubscribed from sofas@example.net; could not leave", "the address is private")
}

func TestInAnOwnersMailboxTheListHearsFromTheOwner(t *testing.T) {
	s := newScene(t)
	const plus = "ada+envoy@example.org"
	s.Set("address", plus)
	s.Deliver(offer("sofas@example.net", "<mailto:leave@example.net>"))
	toEnvoy := map[string]string{"To": plus}
	s.Deliver(world.Mail{Subject: "My private reasons", Header: toEnvoy})
	s.play(findOffers, `{`+calling("unsubscribe", `{"ref": "m2"}`)+`, `+sayDone+`}`)
	s.Contains(s.question().Text, "A mail from "+world.Owner)
	s.Reply(s.question(), world.Mail{Body: "yes", Header: toEnvoy})
	s.play()
	leaving := s.sent("leave@example.net", 1)[0]
	if leaving.From.Addr != world.Owner || leaving.Subject != "unsubscribe" {
		t.Errorf("the list got:\n%s", leaving.Raw)
	}
}

func TestMailWithNoWayToUnsubscribeAsksNoQuestion(t *testing.T) {
	s := newScene(t)
	s.Deliver(offer("sofas@example.net", "<https://example.net/unsigned>"))
	s.Ask("Enough", "Get me off this.")
	s.play(findOffers, working("unsubscribe", `{"ref": "s1"}`), world.Say("There is no way."))
	s.Contains(s.prompt(-1), "none of that mail offers")
	s.sent("", 1)
}
