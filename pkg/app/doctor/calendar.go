package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/app/config"
)

// calendars reads the coming month, as a task would.
func calendars(ctx context.Context, cfg *config.Config, now time.Time) []Check {
	if cfg.Calendar == nil {
		return nil
	}
	client := cfg.Calendars()
	listing, err := client.List(ctx, now, now.AddDate(0, 0, 30))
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
		checks = append(checks, Check{"calendar", Warn, "cannot read " + unread,
			"check the address of a feed; save an event again in your calendar program"})
	}
	return checks
}
