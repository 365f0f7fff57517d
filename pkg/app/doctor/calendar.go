package doctor

import (
	"context"
	"fmt"
	"strings"
)

// calendars reads the coming month, as a task would.
func (e *exam) calendars(ctx context.Context) []Check {
	if e.cfg.Calendar == nil {
		return nil
	}
	client := e.cfg.Calendars()
	listing, err := client.List(ctx, e.Now, e.Now.AddDate(0, 0, 30))
	if err != nil {
		return []Check{outcome("calendar", "", err, "check [calendar], and that this machine can reach the server")}
	}
	server, _ := client.Discover(ctx) // List has made it known.
	saving := "new events come to you as invitations"
	for _, c := range server.Calendars {
		if strings.TrimSuffix(c.URL, "/")+"/" == server.SaveTo {
			saving = "new events are saved in " + c.Name
		}
	}
	detail := fmt.Sprintf("events in the next 30 days: %d; %s", len(listing.Events), saving)
	checks := []Check{outcome("calendar", detail, nil, "")}
	for _, unread := range listing.Unread {
		checks = append(checks, warning("calendar", "cannot read "+unread,
			"check the address of a feed; save an event again in your calendar program"))
	}
	return checks
}
