package task

import (
	"errors"
	"fmt"
	"strconv"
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

// InWords says when the schedule comes due, as in "at 08:00 on Monday".
func (r Recurrence) InWords() string {
	parsed, err := cron.ParseStandard(r.Cron)
	line, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return r.Cron
	}
	minutes, hours := members(line.Minute, 0, 59), members(line.Hour, 0, 23)
	var times []string
	for _, hour := range hours {
		for _, minute := range minutes {
			times = append(times, fmt.Sprintf("%02d:%02d", hour, minute))
		}
	}
	words := "at " + strings.Join(times, ", ")
	if len(times) > 6 {
		words = fmt.Sprintf("%d times a day, from %s to %s,", len(times), times[0], times[len(times)-1])
	}
	weekdays := named(line.Dow, 0, 6, func(n int) string { return time.Weekday(n).String() })
	days := named(line.Dom, 1, 31, strconv.Itoa)
	switch {
	case weekdays == "" && days == "":
		words += " every day"
	case days == "":
		words += " every " + weekdays
	case weekdays == "":
		words += " on day " + days + " of the month"
	default:
		words += " every " + weekdays + ", and on day " + days + " of the month"
	}
	if months := named(line.Month, 1, 12, func(n int) string { return time.Month(n).String() }); months != "" {
		words += ", in " + months
	}
	return words
}

// members lists the values from first to last whose bits are set in a cron field.
func members(field uint64, first, last int) (values []int) {
	for n := first; n <= last; n++ {
		if field&(1<<n) != 0 {
			values = append(values, n)
		}
	}
	return values
}

// named lists a cron field's values by name, or nothing if it has them all.
func named(field uint64, first, last int, name func(int) string) string {
	var names []string
	for _, n := range members(field, first, last) {
		names = append(names, name(n))
	}
	if len(names) > last-first {
		return ""
	}
	return strings.Join(names, ", ")
}
