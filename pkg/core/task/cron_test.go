package task_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"envoy/pkg/core/task"
)

func TestAScheduleKeepsToTheWallClock(t *testing.T) {
	for _, c := range []struct{ name, zone, cron, from, want string }{
		{"into summer", "Europe/London", "0 9 * * *", "2030-03-29T10:00:00Z", "03-30 09:00 +0000, 03-31 09:00 +0100"},
		{"into winter", "Europe/London", "0 9 * * SUN", "2030-10-19T10:00:00Z", "10-20 09:00 +0100, 10-27 09:00 +0000"},
		{"a skipped time, east", "Europe/Berlin", "30 2 * * *", "2030-03-30T12:00:00Z",
			"03-31 03:30 +0200, 04-01 02:30 +0200"},
		{"a skipped time, west", "America/New_York", "30 2 * * *", "2030-03-09T12:00:00Z",
			"03-10 03:30 -0400, 03-11 02:30 -0400"},
		{"a skipped midnight", "America/Havana", "0 0 * * *", "2024-03-09T12:00:00Z",
			"03-10 01:00 -0400, 03-11 00:00 -0400"},
		{"a repeated time, east", "Europe/Berlin", "30 2 * * *", "2030-10-26T12:00:00Z",
			"10-27 02:30 +0100, 10-28 02:30 +0100"},
		{"a repeated time, west", "America/New_York", "30 1 * * *", "2030-11-02T12:00:00Z",
			"11-03 01:30 -0400, 11-04 01:30 -0500"},
		{"hourly over the gap", "America/New_York", "0 * * * *", "2030-03-10T06:30:00Z",
			"03-10 03:00 -0400, 03-10 04:00 -0400"},
		{"stray spaces", "Asia/Kolkata", " 0  9 1 * * ", "2030-01-01T03:30:00Z",
			"02-01 09:00 +0530, 03-01 09:00 +0530"},
	} {
		zone, err := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for err == nil && len(got) < 2 {
			at, err = task.Recurrence{Cron: c.cron}.Next(at, zone)
			got = append(got, at.Format("01-02 15:04 -0700"))
		}
		if strings.Join(got, ", ") != c.want || err != nil {
			t.Errorf("%s: %q, %v, want %s", c.name, got, err, c.want)
		}
	}
}

func TestABadCronLineSaysWhatIsWrong(t *testing.T) {
	for line, want := range map[string]string{
		"": "five fields", "@daily": "five fields", "0 0 9 * * *": "five fields", "TZ=UTC 9 * * *": "five fields",
		"0 9 * * 7": "Sunday is 0", "0 25 * * *": "25", "0 9 30 2 *": "never comes due",
	} {
		if _, err := (task.Recurrence{Cron: line}).Next(time.Unix(0, 0), time.UTC); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", line, err, want)
		}
	}
}

func TestAScheduleIsSaidInWords(t *testing.T) {
	for line, want := range map[string]string{
		"0 8 * * 1":      "at 08:00 every Monday",
		"30 7,19 * * *":  "at 07:30, 19:30 every day",
		"*/15 * * * *":   "96 times a day, from 00:00 to 23:45, every day",
		"0 9 1,15 1,7 *": "at 09:00 on day 1, 15 of the month, in January, July",
	} {
		if got := (task.Recurrence{Cron: line}).InWords(); got != want {
			t.Errorf("%s is %q, want %q", line, got, want)
		}
	}
}
