package calendar

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

const (
	ada   = "ada@example.org"
	kofi  = "kofi@example.com"
	envoy = "envoy@example.org"
	// customZone is Central European time as Outlook writes it.
	customZone = `BEGIN:VTIMEZONE|TZID:Customized Time Zone|BEGIN:STANDARD|DTSTART:16010101T030000|` +
		`TZOFFSETFROM:+0200|TZOFFSETTO:+0100|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10|END:STANDARD|` +
		`BEGIN:DAYLIGHT|DTSTART:16010101T020000|TZOFFSETFROM:+0100|TZOFFSETTO:+0200|` +
		`RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3|END:DAYLIGHT|END:VTIMEZONE`
)

var (
	berlin, _ = time.LoadLocation("Europe/Berlin")
	owner     = Owner{Zone: berlin, Addresses: []string{ada}}
)

// file makes a calendar of parts whose lines are separated by "|".
func file(parts ...string) string {
	text := "BEGIN:VCALENDAR|VERSION:2.0|PRODID:-//test//EN|" + strings.Join(parts, "|") + "|END:VCALENDAR|"
	return strings.ReplaceAll(text, "|", "\r\n")
}

func vevent(lines string) string {
	if !strings.Contains(lines, "SUMMARY") {
		lines += "|SUMMARY:Crit"
	}
	return "BEGIN:VEVENT|UID:u1|DTSTAMP:20270101T000000Z|" + lines + "|END:VEVENT"
}

func at(text string) time.Time {
	t, err := time.ParseInLocation("2006-01-02 15:04", (text + " 00:00")[:16], berlin)
	if err != nil {
		panic(err)
	}
	return t
}

func brief(events []Event) string {
	var lines []string
	for _, e := range events {
		lines = append(lines, e.Start.Format("01-02 15:04")+e.End.Format("-15:04 ")+e.Title)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// springtime holds 31 March 2030, when Europe's clocks change.
var springtime = Period{at("2030-03-20"), at("2030-04-10")}

// spring lists what files have in springtime.
func spring(t testing.TB, texts ...string) (events []Event, unread []string) {
	t.Helper()
	for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
		d, err := owner.reader().read(text)
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		found := d.between(springtime)
		events, unread = append(events, found.Events...), append(unread, found.Unread...)
	}
	return events, unread
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, text any, parts ...string) {
	t.Helper()
	unfolded := strings.ReplaceAll(fmt.Sprint(text), "\r\n ", "")
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); strings.Contains(unfolded, absent) == ok {
			t.Errorf("want %q of:\n%s", part, unfolded)
		}
	}
}

const weekly = "DTSTART;TZID=Europe/Berlin:20300304T090000|DURATION:PT1H|RRULE:FREQ=WEEKLY"

var readable = map[string]struct{ text, want string }{
	"a series keeps its hour when the clocks change": {
		file(vevent(weekly)), "03-25 09:00-10:00 Crit, 04-01 09:00-10:00 Crit, 04-08 09:00-10:00 Crit"},
	"a series in UTC does not": {
		file(vevent("DTSTART:20300325T080000Z|RRULE:FREQ=WEEKLY;COUNT=2;")),
		"03-25 09:00-09:00 Crit, 04-01 10:00-10:00 Crit"},
	"exceptions in UTC and as a date": {
		file(vevent(weekly + "|EXDATE:20300318T080000Z,20300325T080000Z|EXDATE;VALUE=DATE:20300401")),
		"04-08 09:00-10:00 Crit"},
	"a last day that is a date counts": {
		file(vevent(weekly + ";UNTIL=20300401")), "03-25 09:00-10:00 Crit, 04-01 09:00-10:00 Crit"},
	"occurrences moved in, moved out and cancelled": {
		file(vevent("RECURRENCE-ID:20300304T080000Z|DTSTART:20300321T120000Z|SUMMARY:Late"), vevent(weekly),
			vevent("RECURRENCE-ID:20300325T080000Z|DTSTART:20300601T120000Z"),
			vevent("RECURRENCE-ID:20300401T070000Z|DTSTART:20300401T070000Z|STATUS:CANCELLED")),
		"03-21 13:00-13:00 Late, 04-08 09:00-10:00 Crit"},
	"an occurrence without its series": {
		file(vevent("RECURRENCE-ID:20300304T080000Z|DTSTART:20300321T120000Z")), "03-21 13:00-13:00 Crit"},
	"a Windows zone": {
		file(vevent(`DTSTART;TZID="Pacific Standard Time":20300321T090000|DURATION:PT45M`)), "03-21 17:00-17:45 Crit"},
	"a zone that the file defines": {
		file(customZone, vevent("DTSTART;TZID=Customized Time Zone:20300325T090000|RRULE:FREQ=WEEKLY;COUNT=2")),
		"03-25 09:00-09:00 Crit, 04-01 09:00-09:00 Crit"},
	"a floating time is the owner's": {file(vevent("DTSTART:20300402T090000")), "04-02 09:00-09:00 Crit"},
	"a time that the clocks skip": {
		file(vevent("DTSTART;TZID=Europe/Berlin:20300331T023000")), "03-31 03:30-03:30 Crit"},
	"a birthday from long ago": {
		file(vevent("DTSTART;VALUE=DATE:16040331|RRULE:FREQ=YEARLY")), "03-31 00:00-00:00 Crit"},
	"an all-day series with Exchange's exception": {
		file(vevent("DTSTART;VALUE=DATE:20300321|RRULE:FREQ=DAILY;UNTIL=20300322T230000Z|" +
			"EXDATE;TZID=Tokyo Standard Time:20300322T000000")), "03-21 00:00-00:00 Crit, 03-23 00:00-00:00 Crit"},
	"an event that began earlier": {
		file(vevent("DTSTART;VALUE=DATE:20300101|DTEND;VALUE=DATE:20300321")), "01-01 00:00-00:00 Crit"},
	"a rule that matches nothing": {
		file(vevent("DTSTART:20200101T090000Z|RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30")), ""},
	"two events with one UID": {
		file(vevent("DTSTART:20300402T090000"), vevent("DTSTART:20300403T090000")),
		"04-02 09:00-09:00 Crit, 04-03 09:00-09:00 Crit"},
	"a BOM, bare line feeds, small letters and a broken line": {
		"\ufeffbegin:vcalendar\nbegin:vevent\nX;A=b\ndtstart:20300402T090000\n" +
			"summary:A\\, \n b\nend:vevent\nend:vcalendar",
		"04-02 09:00-09:00 A, b"},
	"a broken event from another year": {
		file(vevent("DTSTART;TZID=Mars:20200402T090000|DTEND;TZID=Mars:20200402T100000")), ""},
}

func TestOccurrences(t *testing.T) {
	for name, c := range readable {
		t.Run(name, func(t *testing.T) {
			events, unread := spring(t, c.text)
			equal(t, brief(events), c.want)
			equal(t, strings.Join(unread, ""), "")
		})
	}
}

var unreadable = map[string]string{
	"DTSTART;TZID=Mars:20300402T090000":                                "is unknown",
	"DTSTART;TZID=../../etc/passwd:20300402T090000":                    "is unknown",
	"DTSTART:tomorrow":                                                 "not a date",
	"LOCATION:Nowhen":                                                  "its start",
	"DTSTART:20300402T090000|DTEND:20300401T090000":                    "ends before",
	"DTSTART:20300402T090000|DURATION:long":                            "not a duration",
	weekly + "|EXDATE:soon":                                            "not a date",
	weekly + "|EXRULE:FREQ=DAILY":                                      "several rules",
	weekly + ";RSCALE=HEBREW":                                          "cannot follow",
	weekly + ";INTERVAL=9223372036854775807":                           "cannot follow",
	"DTSTART:20300101T000000Z|RRULE:FREQ=HOURLY;INTERVAL=2;BYHOUR=1":   "cannot follow",
	"DTSTART:19700101T000000Z|RRULE:FREQ=SECONDLY":                     "cannot follow",
	"DTSTART:20300101T000000Z|RRULE:FREQ=MONTHLY;BYDAY=53MO":           "cannot follow",
	"DTSTART:00010102T000000Z|RRULE:FREQ=DAILY;COUNT=999999":           "cannot follow",
	"DTSTART:20300402T090000|RECURRENCE-ID;RANGE=THISANDFUTURE:203004": "range",
}

func TestAnEventThatCannotBeReadIsNamedAndCostsNoOther(t *testing.T) {
	for lines, cause := range unreadable {
		events, unread := spring(t, file(vevent(lines), "BEGIN:VEVENT|UID:2|DTSTART:20300322|SUMMARY:Fine|END:VEVENT"))
		contains(t, unread, `"Crit"`, cause)
		contains(t, brief(events), "Fine")
	}
}

func TestAZoneThatRefersToItselfIsRead(t *testing.T) {
	zone := strings.Replace(customZone, "|END:", "|RDATE;TZID=Customized Time Zone:20100101T000000|END:", 1)
	events, _ := spring(t, file(zone, vevent("DTSTART;TZID=Customized Time Zone:20300402T090000")))
	equal(t, brief(events), "04-02 09:00-09:00 Crit")
}

func TestAWrittenZoneIsReadBackAsTheSameZone(t *testing.T) {
	for _, name := range []string{"Europe/Dublin", "America/Santiago", "Asia/Kolkata", "Australia/Lord_Howe"} {
		zone, _ := time.LoadLocation(name)
		d, _ := owner.reader().read(file())
		back, err := d.define(definitionOf(zone, at("2030-01-01")))
		if err != nil {
			t.Fatal(name, err)
		}
		for now := at("2030-01-01"); now.Year() < 2043; now = now.Add(7 * time.Hour) {
			if !wallOf(now, back).Equal(wallOf(now, zone)) {
				t.Fatalf("%s differs at %v", name, now)
			}
		}
	}
}

func TestFreeSlots(t *testing.T) {
	hours, err := ParseHours("fri – Monday 9:00-18:00")
	equal(t, err, nil)
	event := func(start, end string, free bool) Event {
		return Event{Period: Period{at("2030-" + start), at("2030-" + end)}, Free: free}
	}
	var got []Event
	for _, p := range hours.Free([]Event{
		event("03-29 11:00", "03-29 13:00", false), event("03-29 11:30", "03-29 12:00", false),
		event("03-29 13:10", "03-29 14:00", false), event("03-29 15:00", "03-29 16:00", true),
		event("03-29 17:00", "03-31 10:00", false),
	}, at("2030-03-29 10:00"), at("2030-04-03")) {
		got = append(got, Event{Period: p})
	}
	equal(t, brief(got), "03-29 10:00-11:00 , 03-29 14:00-17:00 , 03-31 10:00-18:00 , 04-01 09:00-18:00 ")
	for _, text := range []string{"", "Mon-Fri", "9:00-17:00", "Mon 9-17", "Mon 18:00-09:00", "T 09:00-25:00"} {
		_, err := ParseHours(text)
		contains(t, err, "is not days and times")
	}
}

func TestAnInvitationIsPutIntoWords(t *testing.T) {
	text := file("METHOD:REQUEST", vevent(`SUMMARY;LANGUAGE=en:Bees\, and| honey|DURATION:PT30M|`+
		`DTSTART;TZID="Pacific Standard Time":20300321T090000`+withKofi+alarm), vevent("DTSTART:soon"))
	equal(t, owner.Describe(text), `Calendar file, method "REQUEST":`+"\n"+
		"Thu 2030-03-21 17:00-17:30 | Bees, andhoney | organizer "+ada+" | with "+ada+" (accepted), "+
		"O'Neil, Kofi "+kofi+" (accepted)\nno time | Crit\n"+
		`Its time cannot be read: its start: "soon" is not a date or a time`)
	deep := strings.Repeat("BEGIN:A\n", 1e5)
	for _, broken := range []string{text[:len(text)-16], text + "BEGIN:VCALENDAR", "<html>", deep} {
		contains(t, owner.Describe(broken), "cannot be read")
	}
}

func FuzzAnyFileIsReadAndChangedWithoutPanic(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
	}
	for lines := range unreadable {
		f.Add(file(vevent(lines + "|ORGANIZER:mailto:" + kofi)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		owner.Describe(text)
		_, _ = editor.Answer(Object{}, text, time.Time{}, "ACCEPTED")
		_, _ = editor.Answer(Object{Data: text}, text, time.Time{}, "ACCEPTED")
		d, err := owner.reader().read(text)
		if err != nil {
			return
		}
		events := d.between(springtime).Events
		for _, e := range events[:min(len(events), 2)] {
			if e.End.Before(e.Start) {
				t.Errorf("%v ends before it starts", e)
			}
			for _, series := range []bool{false, true} {
				_, _ = editor.Cancel(Object{crit.URL, text}, e.Slot, series)
				_, _ = editor.Save(Object{crit.URL, text}, e.Slot, series, Edit{Start: e.Start.Add(time.Hour)})
			}
		}
	})
}
