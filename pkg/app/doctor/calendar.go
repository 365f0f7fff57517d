package doctor

import (
	"context"
	"fmt"

	"envoy/pkg/service/calendar"
)

// calendars reads the coming month, as a task would.
func (e *exam) calendars(ctx context.Context) []Check {
	if e.cfg.Calendar == nil {
		return nil
	}
	client := e.cfg.Calendars()
	listing, err := client.List(ctx, calendar.Period{Start: e.Now, End: e.Now.AddDate(0, 0, 30)})
	if err != nil {
		return []Check{outcome("calendar", "", err, "check [calendar], and that this machine can reach the server")}
	}
	server, _ := client.Discover(ctx) // List has made it known.
	saving := "new events come to you as invitations"
	if server.SaveTo != "" {
		saving = "new events are saved in " + server.SaveName
	}
	detail := fmt.Sprintf("events in the next 30 days: %d; %s", len(listing.Events), saving)
	checks := []Check{outcome("calendar", detail, nil, "")}
	for _, unread := range listing.Unread {
		checks = append(checks, warning("calendar", "cannot read "+unread,
			"check the address of a feed; save an event again in your calendar program"))
	}
	return checks
}
