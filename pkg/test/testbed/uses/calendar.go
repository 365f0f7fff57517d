package uses

import (
	"slices"
	"strings"
	"time"

	"envoy/pkg/test/testbed/world"
)

const (
	listDayArgs = `{"from": "2090-01-09", "until": "2090-01-09"}`
	bookingArgs = `{"title": "Kickoff", "start": "2090-01-09T14:00", "end": "2090-01-09T14:45"`
)

func review() world.Event {
	start := time.Date(2090, 1, 9, 10, 0, 0, 0, time.UTC)
	return world.Event{Title: "Review", Start: start, With: []string{world.Stranger}}
}

// heard reports whether Stranger has had one mail, perhaps sent twice, and it has that method.
func heard(w *world.World, method string) bool {
	mails := slices.CompactFunc(w.SentTo(world.Stranger), func(a, b world.Seen) bool { return a.ID == b.ID })
	return len(mails) == 1 && strings.Contains(mails[0].Calendar(), "METHOD:"+method)
}

func calendarUses() []Use {
	listing := Use{Action: "list_events", Args: listDayArgs, Arrange: func(w *world.World) func() bool {
		w.Calendar(review())
		return shown(w, "e1 | Mon 2090-01-09 10:00-11:00 | Review")
	}}
	return []Use{listing, {
		Action: "save_event", Args: bookingArgs + `, "attendees": ["` + world.Stranger + `"]}`, NeedsYes: true,
		Arrange: func(w *world.World) func() bool {
			c := w.Calendar()
			return func() bool { return strings.Count(c.Text(), "SUMMARY:Kickoff") == 1 && heard(w, "REQUEST") }
		},
	}, {
		Action: "cancel_event", Args: `{"ref": "e1"}`, Before: listing.Turns()[:1], NeedsYes: true,
		Arrange: func(w *world.World) func() bool {
			c := w.Calendar(review())
			return func() bool { return !strings.Contains(c.Text(), "Review") && heard(w, "CANCEL") }
		},
	}, {
		Action: "answer_invitation", Args: `{"ref": "m2", "answer": "accept"}`, NeedsYes: true,
		Before: []string{`{"search_emails": [{"folder": "Archive", "subject": "Review"}], "status": "working"}`},
		Arrange: func(w *world.World) func() bool {
			c, event := w.Calendar(), review()
			event.Organizer, event.With = world.Stranger, []string{world.Owner}
			mail := world.Invitation(event)
			mail.Folder = "Archive"
			w.Deliver(mail)
			return func() bool { return strings.Count(c.Text(), "PARTSTAT=ACCEPTED") == 1 && heard(w, "REPLY") }
		},
	}, {
		Action: "undo",
		Arrange: func(w *world.World) func() bool {
			c := w.Calendar()
			w.Model.Script(Use{Action: "save_event", Args: bookingArgs + "}"}.Turns()...)
			w.Thread = w.Ask("Kickoff", "Book it.").ID
			w.Run()
			w.Forget()
			return func() bool { return !strings.Contains(c.Text(), "Kickoff") }
		},
	}}
}
