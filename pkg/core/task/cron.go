package task

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Next returns the first occurrence after now. The line is read against the
// wall clock in zone, so a time that a change of the clocks skips still
// happens that day, and one that it repeats happens once.
func (r Recurrence) Next(now time.Time, zone *time.Location) (time.Time, error) {
	if len(strings.Fields(r.Cron)) != 5 || strings.Contains(r.Cron, "TZ=") {
		return now, errors.New("cron needs five fields: minute, hour, day, month, weekday")
	}
	line, err := cron.ParseStandard(r.Cron)
	if err != nil {
		return now, fmt.Errorf("cron: %w (Sunday is 0)", err)
	}
	for wall := line.Next(sameClock(now.In(zone), time.UTC)); !wall.IsZero(); wall = line.Next(wall) {
		next := sameClock(wall, zone)
		// time.Date may put a skipped time before the gap, even on the day before.
		next = next.Add(max(0, wall.Sub(sameClock(next, time.UTC))))
		if next.After(now) {
			return next, nil
		}
	}
	return now, errors.New("that cron line never comes due")
}

// sameClock returns the time at which the clocks in zone show what t shows.
func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
