package calendar

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var editor = Editor{
	Owner: owner, Server: Server{SaveTo: "http://127.0.0.1/work/"},
	Organizer: ada, Sender: envoy, Now: at("2030-03-01"),
}

const (
	withKofi = "|ORGANIZER:mailto:" + ada + "|ATTENDEE;PARTSTAT=ACCEPTED:mailto:" + ada +
		`|ATTENDEE;CN="O'Neil, Kofi";PARTSTAT=ACCEPTED:MAILTO:` + kofi
	alarm = "|BEGIN:VALARM|ACTION:DISPLAY|DESCRIPTION:Soon|TRIGGER:-PT5M|END:VALARM"
)

func stored(parts ...string) Object {
	return Object{URL: "http://127.0.0.1/work/a.ics", ETag: "1", Data: file(parts...)}
}

func outcome(t *testing.T, changes []Change) string {
	t.Helper()
	var texts []string
	for _, c := range changes {
		texts = append(texts, c.After)
	}
	events, unread := spring(t, texts...)
	return strings.ReplaceAll(brief(events), " Crit", "") + strings.Join(unread, "")
}

func mails(changes []Change) (list string) {
	for _, c := range changes {
		for _, m := range c.Mails {
			list += fmt.Sprint(m.Method, m.To)
		}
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
		reach       Reach
		edit        *Edit
		want, mails string
	}{
		"move one": {"03-25", One, later,
			"03-21 09:00-10:00, 03-25 11:00-12:00, 04-01 09:00-10:00, 04-04 09:00-10:00 Last", request},
		"move all": {"03-25", Series, later,
			"03-21 11:00-12:00, 03-25 11:00-12:00, 04-01 11:00-12:00, 04-04 11:00-12:00 Last", request},
		"move future": {"03-25", Future, later,
			"03-21 09:00-10:00, 03-25 11:00-12:00, 04-01 11:00-12:00, 04-04 11:00-12:00 Last", request + request},
		"shorten and rename all": {"04-01", Series, &Edit{Title: "New", End: at("2030-04-01 09:30")},
			"03-21 09:00-09:30 New, 03-25 09:00-09:30 New, 04-01 09:00-09:30 New, 04-04 09:00-09:30 Last", request},
		"cancel one": {"03-25", One, nil,
			"03-21 09:00-10:00, 04-01 09:00-10:00, 04-04 09:00-10:00 Last", cancel},
		"cancel override":   {"04-04", One, nil, "03-21 09:00-10:00, 03-25 09:00-10:00, 04-01 09:00-10:00", cancel},
		"cancel future":     {"04-01", Future, nil, "03-21 09:00-10:00, 03-25 09:00-10:00", request},
		"cancel from first": {"03-21", Future, nil, "", cancel},
		"cancel all":        {"04-01", Series, nil, "", cancel},
	} {
		t.Run(name, func(t *testing.T) {
			slot := at("2030-" + c.slot + " 09:00")
			changes, _, err := editor.Cancel(crit, slot, c.reach)
			if c.edit != nil {
				changes, _, err = editor.Save(crit, slot, c.reach, *c.edit)
			}
			equal(t, err, nil)
			equal(t, outcome(t, changes), c.want)
			equal(t, mails(changes), c.mails)
			var undone []Change
			for _, change := range changes {
				back, err := editor.Restore(Object{URL: change.URL, Data: change.After}, change.After, change.Data)
				equal(t, err, nil)
				undone = append(undone, back)
				if versionOf(back) <= versionOf(change) {
					t.Errorf("attendees would ignore the undoing:\n%s", back.Mails[0].Data)
				}
			}
			equal(t, outcome(t, undone), outcome(t, []Change{{After: crit.Data}}))
		})
	}
}

func versionOf(c Change) int {
	root, _ := parse(c.Mails[0].Data)
	return sequence(root.children...)
}

func TestAnUndoLeavesWhatWasEditedSince(t *testing.T) {
	_, err := editor.Restore(stored(vevent(weekly+"|LOCATION:Attic")), file(vevent(weekly)), "")
	equal(t, err, ErrChanged)
}

func TestAChangeKeepsWhatItDoesNotName(t *testing.T) {
	const foreign = `CATEGORIES:Work,Art|X-APPLE-STRUCTURED-LOCATION;X-TITLE="A: b; c":geo:1,2|DESCRIPTION:a\nb\, c`
	o := stored(customZone, vevent("DTSTART;TZID=Customized Time Zone:20300325T090000|DURATION:PT1H|"+
		foreign+withKofi+alarm))
	changes, event, err := editor.Save(o, time.Time{}, One, Edit{Start: at("2030-04-02 14:00")})
	equal(t, err, nil)
	equal(t, brief([]Event{event}), "04-02 14:00-15:00 Crit")
	contains(t, changes[0].After, strings.Split(foreign+alarm+"|"+customZone, "|")...)
	contains(t, changes[0].After, "TZID=Customized Time Zone:20300402T150000", `"O'Neil, Kofi";PARTSTAT=NEEDS-ACTION`)
	contains(t, changes[0].Mails[0].Data, "METHOD:REQUEST", "SEQUENCE:1", "UID:u1", "BEGIN:VTIMEZONE", "!VALARM",
		`ORGANIZER;SENT-BY="mailto:`+envoy+`":mailto:`+ada, "!"+markName)
}

func TestANewSeriesIsInTheOwnersZoneAndItsTextStaysText(t *testing.T) {
	title := "Ünï, a; b\\\r\nATTENDEE:mailto:x@example.net\r" + strings.Repeat("é", 99)
	changes, _, err := editor.Add(Edit{Title: title, Start: at("2030-03-25 09:00"), End: at("2030-03-25 09:45"),
		Repeat: "rrule:freq=weekly;until=20300401", Invite: []string{kofi, ada, kofi}})
	equal(t, err, nil)
	title = strings.ReplaceAll(title, "\r", "")
	equal(t, outcome(t, changes), "03-25 09:00-09:45 "+title+", 04-01 09:00-09:45 "+title)
	equal(t, mails(changes), "REQUEST["+kofi+" "+ada+"]")
	contains(t, changes[0].After, "TZID:Europe/Berlin", "UNTIL=20300401T070000Z", "SCHEDULE-AGENT=CLIENT")
	contains(t, changes[0].After, "!\nATTENDEE:")
	contains(t, changes[0].Mails[0].Data, "!SCHEDULE-AGENT", "SEQUENCE:0")
	for l := range strings.Lines(changes[0].After) {
		equal(t, len(l) <= 77, true)
	}
}

func TestAllDayEventsSpanAChangeOfTheClocks(t *testing.T) {
	changes, _, err := editor.Add(Edit{Title: "Away", Start: at("2030-03-30"), End: at("2030-04-02"), AllDay: true})
	equal(t, err, nil)
	contains(t, changes[0].After, "DTSTART;VALUE=DATE:20300330", "DTEND;VALUE=DATE:20300402")
	changes, _, err = editor.Save(changes[0].made(), time.Time{}, One, Edit{Start: at("2030-05-01"), AllDay: true})
	equal(t, err, nil)
	contains(t, changes[0].After, "DTSTART;VALUE=DATE:20300501", "DTEND;VALUE=DATE:20300504")
}

func (c Change) made() Object { return Object{URL: c.URL, Data: c.After} }

func TestEachAttendeeHearsOnceFromEnvoyOrFromTheServer(t *testing.T) {
	const lena = "lena@example.net"
	o := stored(vevent("DTSTART:20300325T090000Z" + withKofi))
	changes, _, _ := editor.Save(o, time.Time{}, One, Edit{Invite: []string{lena}, Uninvite: []string{kofi}})
	equal(t, mails(changes), "REQUEST["+lena+"]CANCEL["+kofi+"]")

	scheduling := editor
	scheduling.Schedules = []string{ada}
	changes, _, _ = scheduling.Save(o, time.Time{}, One, Edit{Invite: []string{lena}})
	equal(t, mails(changes), "REQUEST["+lena+"]")
	equal(t, fmt.Sprint(changes[0].Reaches), fmt.Sprint([]string{kofi, lena}))
}

func TestAChangeThatMakesNoSenseIsRefused(t *testing.T) {
	monday := at("2030-03-25 09:00")
	for cause, edit := range map[string]Edit{
		"give the rule":      {Start: at("2030-03-26 09:00")},
		"does not include":   {Repeat: "FREQ=WEEKLY;BYDAY=FR"},
		"cannot follow":      {Repeat: "FREQ=DAILY\r\nATTENDEE:mailto:x@example.net"},
		"ends before":        {End: at("2030-03-25 08:00")},
		"not a mail address": {Invite: []string{"a@example.net\r\nX:y"}},
		"all-day and timed":  {Start: at("2030-03-25"), AllDay: true},
	} {
		_, _, err := editor.Save(crit, monday, Series, edit)
		contains(t, err, cause)
	}
	_, _, err := editor.Cancel(crit, at("2030-03-28 09:00"), One)
	equal(t, err, ErrChanged)
	_, _, err = editor.Cancel(stored(vevent(weekly+"|ORGANIZER:mailto:"+kofi)), monday, One)
	contains(t, err, "only its organizer")
}

func invitation(lines string) string {
	return file("METHOD:REQUEST", vevent(lines+"|ORGANIZER;CN=Kofi:mailto:"+kofi+
		"|ATTENDEE;RSVP=TRUE:mailto:ADA@example.org|ATTENDEE:mailto:lena@example.net"))
}

func TestAnAnswerRepliesToTheOrganizerAndIsRecorded(t *testing.T) {
	place := Object{URL: crit.URL}
	changes, _, err := editor.Answer(place, invitation(weekly+"|SEQUENCE:2"+alarm), time.Time{}, "ACCEPTED")
	equal(t, err, nil)
	equal(t, mails(changes), "REPLY["+kofi+"]")
	contains(t, changes[0].Mails[0].Data, "METHOD:REPLY", "UID:u1", "SEQUENCE:2", "PARTSTAT=ACCEPTED", ada, "!lena")
	contains(t, changes[0].After, "!METHOD", "!VALARM", "ORGANIZER;SCHEDULE-AGENT=CLIENT", "lena")
	kept := changes[0].made()

	changes, _, err = editor.Answer(kept, "", at("2030-04-01 09:00"), "DECLINED")
	equal(t, err, nil)
	contains(t, changes[0].Mails[0].Data, "RECURRENCE-ID;TZID=Europe/Berlin:20300401T090000", "PARTSTAT=DECLINED")
	events, _ := spring(t, changes[0].After)
	for _, e := range events {
		equal(t, e.Free, e.Start.Day() == 1)
	}

	moved := invitation("RECURRENCE-ID:20300325T080000Z|DTSTART:20300326T080000Z|DURATION:PT1H|SEQUENCE:3")
	changes, _, err = editor.Answer(kept, moved, time.Time{}, "TENTATIVE")
	equal(t, err, nil)
	equal(t, outcome(t, changes), "03-26 09:00-10:00, 04-01 09:00-10:00, 04-08 09:00-10:00")

	for cause, text := range map[string]string{
		"newer version":     invitation(weekly + "|SEQUENCE:1"),
		"may be forged":     strings.ReplaceAll(invitation(weekly+"|SEQUENCE:9"), kofi, "eve@example.net"),
		"not an invitation": strings.Replace(invitation(weekly), "REQUEST", "CANCEL", 1),
	} {
		_, _, err := editor.Answer(kept, text, time.Time{}, "ACCEPTED")
		contains(t, err, cause)
	}
	_, _, err = editor.Answer(place, strings.ReplaceAll(invitation(weekly), kofi, ada), time.Time{}, "ACCEPTED")
	contains(t, err, "no organizer")
}
