package calendar

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// oracle prints the starts that Python's recurring_ical_events finds in 2030, as Berlin's clocks show them.
const oracle = `
import datetime, json, sys, icalendar, pytz, recurring_ical_events
home = pytz.timezone("Europe/Berlin")
def shown(t):
    return (t.astimezone(home) if getattr(t, "tzinfo", None) else t).strftime("%Y-%m-%d %H:%M")
def starts(text):
    events = recurring_ical_events.of(icalendar.Calendar.from_ical(text)).between((2029, 12, 1), (2031, 2, 1))
    return sorted(s for s in (shown(e["DTSTART"].dt) for e in events) if s.startswith("2030"))
json.dump([starts(text) for text in json.load(sys.stdin)], sys.stdout)
`

// generated returns a series with an exception and a moved occurrence.
func generated(random *rand.Rand) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	form := pick(";TZID=Europe/Berlin:20060102T150405", ";TZID=America/New_York:20060102T150405", ":20060102T150405Z",
		";TZID=Australia/Sydney:20060102T150405", ";TZID=Pacific Standard Time:20060102T150405", ":20060102T150405",
		";TZID=Customized Time Zone:20060102T150405", ";VALUE=DATE:20060102")
	params, layout, _ := strings.Cut(form, ":")
	write := func(name string, t time.Time) string { return name + params + ":" + t.Format(layout) }
	start := time.Date(2027, 1, 1+random.IntN(1400), 5+random.IntN(18), 30, 0, 0, time.UTC)
	weekday := strings.ToUpper(start.Weekday().String()[:2])
	rule := pick("DAILY", "DAILY;BYDAY=MO,TU,"+weekday, "WEEKLY", "WEEKLY;WKST=SU;BYDAY=SU,WE,"+weekday, "MONTHLY",
		"MONTHLY;BYDAY=-1FR", "MONTHLY;BYDAY=2TU", "MONTHLY;BYMONTHDAY=31,-3", "YEARLY",
		"YEARLY;BYMONTH=3,10;BYDAY=-1SU", "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "YEARLY;BYWEEKNO=1,20;BYDAY=MO")
	rule += pick("", "", ";INTERVAL=2", ";INTERVAL=3")
	if end := pick("", "count", "until"); end == "count" {
		rule += fmt.Sprint(";COUNT=", 1+random.IntN(200))
	} else if end == "until" && strings.Contains(params, "TZID") {
		rule += ";UNTIL=20301120T121500Z"
	}
	master := write("DTSTART", start) + "|RRULE:FREQ=" + rule
	d, _ := owner.reader().read(file(customZone, vevent(master)))
	when, _ := d.span(d.series[0].master)
	slots, _ := d.expand(ruleOf(d.series[0].master), when.start, at("2030-01-05"), at("2030-11-01"))
	if len(slots) < 3 {
		return file(customZone, vevent(master))
	}
	moved := slots[2+random.IntN(len(slots)-2)].wall
	if !when.start.allDay() { // The oracle keeps one occurrence a day, so the move stays within the day.
		return file(customZone, vevent(master+"|"+write("EXDATE", slots[1].wall)),
			vevent(write("RECURRENCE-ID", moved)+"|"+write("DTSTART", moved.Add(20*time.Minute))))
	}
	return file(customZone, vevent(master+"|"+write("EXDATE", moved)))
}

func TestRecurrenceAgreesWithPython(t *testing.T) {
	const python = "/usr/bin/python3"
	err := exec.Command(python, "-c", "import recurring_ical_events").Run()
	if err != nil && os.Getenv("ENVOY_TEST_RECURRING_ICAL_EVENTS") != "required" {
		t.Skip("python3-recurring-ical-events is not installed")
	}
	random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, 150)
	for i := range texts {
		texts[i] = generated(random)
	}
	input, _ := json.Marshal(texts)
	cmd := exec.Command(python, "-c", oracle)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	var want [][]string
	if err != nil || json.Unmarshal(output, &want) != nil {
		t.Fatalf("the oracle failed: %v", err)
	}
	zones := owner.reader()
	for i, text := range texts {
		d, _ := zones.read(text)
		year := d.between(Period{at("2030-01-01"), at("2031-01-01")})
		events, unread := year.Events, year.Unread
		var got []string
		for _, e := range events {
			got = append(got, e.Start.Format("2006-01-02 15:04"))
		}
		if slices.Sort(got); !slices.Equal(got, want[i]) || unread != nil {
			t.Errorf("%s\ngot  %v %v\nwant %v", text[strings.Index(text, "BEGIN:VEVENT"):], got, unread, want[i])
		}
	}
}
