package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Hours are the times of the week in which free slots are looked for.
type Hours struct {
	days        [7]bool
	open, close time.Duration
}

// ParseHours reads days and times such as "Mon-Fri 09:00-18:00" or "Mon,Wed-Thu 8:30-12:00".
func ParseHours(text string) (h Hours, err error) {
	wrong := fmt.Errorf(`%q is not days and times, such as "Mon-Fri 09:00-18:00"`, text)
	tidy := strings.NewReplacer(" ", "", "–", "-").Replace(strings.ToLower(text))
	digit := max(strings.IndexAny(tidy, "0123456789"), 0)
	weekday := func(name string) int {
		names := strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
		return slices.IndexFunc(names, func(s string) bool { return len(name) > 1 && strings.HasPrefix(s, name) })
	}
	for days := range strings.SplitSeq(strings.TrimSuffix(tidy[:digit], ","), ",") {
		names := strings.SplitN(days, "-", 2)
		first, last := weekday(names[0]), weekday(names[len(names)-1])
		if first < 0 || last < 0 {
			return h, wrong
		}
		for i := range (last-first+7)%7 + 1 {
			h.days[(first+i)%7] = true
		}
	}
	opens, closes, _ := strings.Cut(tidy[digit:], "-")
	h.open, err = time.ParseDuration(strings.Replace(opens, ":", "h", 1) + "m")
	h.close, _ = time.ParseDuration(strings.Replace(closes, ":", "h", 1) + "m")
	if err != nil || strings.Count(tidy, ":") != 2 || h.close <= h.open || h.close > day {
		return h, wrong
	}
	return h, nil
}

// Free returns the gaps of a quarter of an hour or more that events, in order of their start, leave in a period.
// The hours are those of from's zone.
func (h Hours) Free(events []Event, from, until time.Time) (free []Period) {
	zone, cursor := from.Location(), from // All before the cursor is dealt with, or busy.
	for date := wallOf(from, zone).Truncate(day); date.Before(wallOf(until, zone)); date = date.Add(day) {
		if !h.days[date.Weekday()] {
			continue
		}
		clock := func(since time.Duration) time.Time { return moment{wall: date.Add(since), zone: zone}.instant() }
		cursor = slices.MaxFunc([]time.Time{cursor, clock(h.open)}, time.Time.Compare)
		closing := slices.MinFunc([]time.Time{until, clock(h.close)}, time.Time.Compare)
		freeUntil := func(end time.Time) {
			if end.Sub(cursor) >= 15*time.Minute {
				free = append(free, Period{cursor.In(zone), end.In(zone)})
			}
		}
		for ; len(events) > 0 && events[0].Start.Before(closing); events = events[1:] {
			if e := events[0]; !e.Free && e.End.After(cursor) && e.End.After(e.Start) {
				freeUntil(e.Start)
				cursor = e.End
			}
		}
		freeUntil(closing)
	}
	return free
}
