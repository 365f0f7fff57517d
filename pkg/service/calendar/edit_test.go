package calendar

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var editor = Editor{
	Owner: owner, Server: Server{SaveTo: "http://127.0.0.1/work/"},
	Person: ada, Sender: envoy, Mark: "first", Now: at("2030-03-01"),
}

const (
	withKofi = "|ORGANIZER:mailto:" + ada + "|ATTENDEE;PARTSTAT=ACCEPTED:mailto:" + ada +
		`|ATTENDEE;CN="O'Neil, Kofi";PARTSTAT=ACCEPTED:MAILTO:` + kofi
	alarm = "|BEGIN:VALARM|ACTION:DISPLAY|DESCRIPTION:Soon|TRIGGER:-PT5M|END:VALARM"
)

func stored(parts ...string) Object {
	return Object{URL: "http://127.0.0.1/work/a.ics", Data: file(parts...)}
}

func outcome(t *testing.T, change Change) string {
	t.Helper()
	events, unread := spring(t, change.After)
	return strings.ReplaceAll(brief(events), " Crit", "") + strings.Join(unread, "")
}

func mails(change Change) (list string) {
	for _, m := range change.Mails {
		list += fmt.Sprint(m.Method, m.To)
	}
	return list
}

// crit is on 21, 25 and 28 March and 1 and 4 April, but 28 March is left out and 4 April has a title of its own.
var crit = stored(vevent("DTSTART;TZID=Europe/Berlin:20300321T090000|DURATION:PT1H|"+
	"RRULE:FREQ=WEEKLY;BYDAY=MO,TH;COUNT=5|EXDATE:20300328T080000Z"+withKofi),
	vevent("RECURRENCE-ID:20300404T070000Z|DTSTART:20300404T070000Z|DURATION:PT1H|SUMMARY:Last"+withKofi))

func TestAChangeReachesTheOccurrencesThatItShouldAndCanBeTakenBack(t *testing.T) {
	const request, cancel = "REQUEST[" + kofi + "]", "CANCEL[" + kofi + "]"
	later := &Edit{Start: at("2030-03-25 11:00")}
	for name, c := range map[string]struct {
		slot        string
		series      bool
		edit        *Edit
		want, mails string
	}{
		"move one": {"03-25", false, later,
			"03-21 09:00-10:00, 03-25 11:00-12:00, 04-01 09:00-10:00, 04-04 09:00-10:00 Last", request},
		"move all": {"03-25", true, later,
			"03-21 11:00-12:00, 03-25 11:00-12:00, 04-01 11:00-12:00, 04-04 11:00-12:00 Last", request},
		"shorten and rename all": {"04-01", true, &Edit{Title: "New", End: at("2030-04-01 09:30")},
			"03-21 09:00-09:30 New, 03-25 09:00-09:30 New, 04-01 09:00-09:30 New, 04-04 09:00-09:30 Last", request},
		"cancel one": {"03-25", false, nil,
			"03-21 09:00-10:00, 04-01 09:00-10:00, 04-04 09:00-10:00 Last", cancel},
		"cancel override":   {"04-04", false, nil, "03-21 09:00-10:00, 03-25 09:00-10:00, 04-01 09:00-10:00", cancel},
		"cancel future":     {"04-01", true, nil, "03-21 09:00-10:00, 03-25 09:00-10:00", request},
		"cancel from first": {"03-21", true, nil, "", cancel},
	} {
		t.Run(name, func(t *testing.T) {
			slot, editor := at("2030-"+c.slot+" 09:00"), editor
			editor.Now = slot.Add(-time.Hour)
			change, err := editor.Cancel(crit, slot, c.series)
			if c.edit != nil {
				change, err = editor.Save(crit, slot, c.series, *c.edit)
			}
			equal(t, err, nil)
			equal(t, outcome(t, change), c.want)
			equal(t, mails(change), c.mails)
			back, err := editor.Restore(change.made(), change.Data, change.After)
			equal(t, err, nil)
			if versionOf(back) <= versionOf(change) {
				t.Errorf("attendees would ignore the undoing:\n%s", back.Mails[0].Data)
			}
			equal(t, SameEvents(back.After, crit.Data), true)
		})
	}
}

func versionOf(c Change) int {
	root, _ := parse(c.Mails[0].Data)
	return sequence(root.children...)
}

func TestAChangeKeepsWhatItDoesNotName(t *testing.T) {
	const foreign = `CATEGORIES:Work,Art|X-APPLE-STRUCTURED-LOCATION;X-TITLE="A: b; c":geo:1,2|DESCRIPTION:a\nb\, c`
	o := stored(customZone, vevent("DTSTART;TZID=Customized Time Zone:20300325T090000|DURATION:PT1H|"+
		foreign+withKofi+alarm))
	change, err := editor.Save(o, time.Time{}, false, Edit{Start: at("2030-04-02 14:00")})
	equal(t, err, nil)
	equal(t, brief([]Event{change.Event}), "04-02 14:00-15:00 Crit")
	contains(t, change.After, strings.Split(foreign+alarm+"|"+customZone, "|")...)
	contains(t, change.After, "TZID=Customized Time Zone:20300402T150000", `"O'Neil, Kofi";PARTSTAT=NEEDS-ACTION`)
	contains(t, change.Mails[0].Data, "METHOD:REQUEST", "SEQUENCE:1", "UID:u1", "BEGIN:VTIMEZONE", "!VALARM",
		`ORGANIZER;SENT-BY="mailto:`+envoy+`":mailto:`+ada, "!"+markName)
	equal(t, strings.Join(change.Extras(), "|"), "CATEGORIES: Work,Art|X-APPLE-STRUCTURED-LOCATION: geo:1,2")
}

func TestANewSeriesIsInTheOwnersZoneAndItsTextStaysText(t *testing.T) {
	title := "Ünï, a; b\\\r\nATTENDEE:mailto:x@example.net\r" + strings.Repeat("é", 99)
	change, err := editor.Add(Edit{Title: title, Start: at("2030-03-25 09:00"), End: at("2030-03-25 09:45"),
		Repeat: "rrule:freq=weekly;until=20300401", Invite: []string{kofi, ada, kofi}})
	equal(t, err, nil)
	title = strings.ReplaceAll(title, "\r", "")
	equal(t, outcome(t, change), "03-25 09:00-09:45 "+title+", 04-01 09:00-09:45 "+title)
	equal(t, mails(change), "REQUEST["+kofi+" "+ada+"]")
	contains(t, change.After, "TZID:Europe/Berlin", "UNTIL=20300401T070000Z", "SCHEDULE-AGENT=CLIENT")
	contains(t, change.After, "!\nATTENDEE:")
	contains(t, change.Mails[0].Data, "!SCHEDULE-AGENT", "SEQUENCE:0")
	for l := range strings.Lines(change.After) {
		equal(t, len(l) <= 77, true)
	}
}

func TestAllDayEventsSpanAChangeOfTheClocks(t *testing.T) {
	change, err := editor.Add(Edit{Title: "Away", Start: at("2030-03-30"), End: at("2030-04-02"), AllDay: true})
	equal(t, err, nil)
	contains(t, change.After, "DTSTART;VALUE=DATE:20300330", "DTEND;VALUE=DATE:20300402")
	change, err = editor.Save(change.made(), time.Time{}, false, Edit{Start: at("2030-05-01"), AllDay: true})
	equal(t, err, nil)
	contains(t, change.After, "DTSTART;VALUE=DATE:20300501", "DTEND;VALUE=DATE:20300504")
}

func (c Change) made() Object { return Object{URL: c.URL, Data: c.After} }

func TestEachAttendeeHearsOnceFromEnvoyOrFromTheServer(t *testing.T) {
	const lena = "lena@example.net"
	o := stored(vevent("DTSTART:20300325T090000Z" + withKofi))
	change, _ := editor.Save(o, time.Time{}, false, Edit{Invite: []string{lena}, Uninvite: []string{kofi}})
	equal(t, mails(change), "REQUEST["+lena+"]CANCEL["+kofi+"]")

	scheduling := editor
	scheduling.Schedules = []string{ada}
	change, _ = scheduling.Save(o, time.Time{}, false, Edit{Invite: []string{lena}})
	equal(t, mails(change), "REQUEST["+lena+"]")
	equal(t, fmt.Sprint(change.Reaches), fmt.Sprint([]string{kofi, lena}))
}

func TestAChangeThatMakesNoSenseIsRefused(t *testing.T) {
	monday := at("2030-03-25 09:00")
	for cause, edit := range map[string]Edit{
		"give the rule":     {Start: at("2030-03-26 09:00")},
		"does not include":  {Repeat: "FREQ=WEEKLY;BYDAY=FR"},
		"cannot follow":     {Repeat: "FREQ=DAILY\r\nATTENDEE:mailto:x@example.net"},
		"ends before":       {End: at("2030-03-25 08:00")},
		"all-day and timed": {Start: at("2030-03-25"), AllDay: true},
	} {
		_, err := editor.Save(crit, monday, true, edit)
		contains(t, err, cause)
	}
	_, err := editor.Cancel(crit, at("2030-03-28 09:00"), false)
	equal(t, err, ErrChanged)
	_, err = editor.Cancel(stored(vevent(weekly+"|ORGANIZER:mailto:"+kofi)), monday, false)
	contains(t, err, "only its organizer")
	var crowd strings.Builder
	for i := range 300 {
		fmt.Fprintf(&crowd, "|ATTENDEE:mailto:%d@example.net", i)
	}
	_, err = editor.Cancel(stored(vevent(weekly+withKofi+crowd.String())), monday, false)
	contains(t, err, "limit of 300")
}

func invitation(lines string) string {
	return file("METHOD:REQUEST", vevent(lines+"|ORGANIZER;CN=Kofi:mailto:"+kofi+
		"|ATTENDEE;RSVP=TRUE:mailto:ADA@example.org|ATTENDEE:mailto:lena@example.net"))
}

func TestAnAnswerRepliesToTheOrganizerAndIsRecorded(t *testing.T) {
	place := Object{URL: crit.URL}
	change, err := editor.Answer(place, invitation(weekly+"|SEQUENCE:2"+alarm), time.Time{}, "ACCEPTED")
	equal(t, err, nil)
	equal(t, mails(change), "REPLY["+kofi+"]")
	contains(t, change.Mails[0].Data, "METHOD:REPLY", "UID:u1", "SEQUENCE:2", "PARTSTAT=ACCEPTED", ada, "!lena")
	contains(t, change.After, "!METHOD", "!VALARM", "ORGANIZER;SCHEDULE-AGENT=CLIENT", "lena")
	kept := change.made()

	change, err = editor.Answer(kept, "", at("2030-04-01 09:00"), "DECLINED")
	equal(t, err, nil)
	contains(t, change.Mails[0].Data, "RECURRENCE-ID;TZID=Europe/Berlin:20300401T090000", "PARTSTAT=DECLINED")
	events, _ := spring(t, change.After)
	for _, e := range events {
		equal(t, e.Free, e.Start.Day() == 1)
	}

	moved := invitation("RECURRENCE-ID:20300325T080000Z|DTSTART:20300326T080000Z|DURATION:PT1H|SEQUENCE:3")
	change, err = editor.Answer(kept, moved, time.Time{}, "TENTATIVE")
	equal(t, err, nil)
	equal(t, outcome(t, change), "03-26 09:00-10:00, 04-01 09:00-10:00, 04-08 09:00-10:00")

	for cause, text := range map[string]string{
		"newer version":     invitation(weekly + "|SEQUENCE:1"),
		"may be forged":     strings.ReplaceAll(invitation(weekly+"|SEQUENCE:9"), kofi, "eve@example.net"),
		"not an invitation": strings.Replace(invitation(weekly), "REQUEST", "CANCEL", 1),
	} {
		_, err := editor.Answer(kept, text, time.Time{}, "ACCEPTED")
		contains(t, err, cause)
	}
	_, err = editor.Answer(place, strings.ReplaceAll(invitation(weekly), kofi, ada), time.Time{}, "ACCEPTED")
	contains(t, err, "no organizer")
}
