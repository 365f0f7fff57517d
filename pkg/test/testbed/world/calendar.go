package world

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"envoy/pkg/mail/message"
	"envoy/pkg/test/testbed"
)

// Event is an event for a calendar or an invitation. One with the same title is the same event.
type Event struct {
	Title  string
	Start  time.Time
	Length time.Duration // by default an hour
	// With holds the attendees. Their organizer is by default Owner.
	With      []string
	Organizer string
	// Lines are more iCalendar lines, such as "RRULE:FREQ=WEEKLY".
	Lines []string
}

func (e Event) uid() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(e.Title))) }

// File returns the event as an iCalendar file, which begins with the given lines.
func (e Event) File(head ...string) string {
	const layout = "20060102T150405Z"
	lines := append([]string{"BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//world//EN"}, head...)
	lines = append(lines, "BEGIN:VEVENT", "UID:"+e.uid(), "DTSTAMP:20270101T000000Z", "SUMMARY:"+e.Title,
		"DTSTART:"+e.Start.UTC().Format(layout), "DTEND:"+e.Start.Add(cmp.Or(e.Length, time.Hour)).UTC().Format(layout))
	if e.With != nil {
		lines = append(lines, "ORGANIZER:mailto:"+cmp.Or(e.Organizer, Owner))
	}
	for _, address := range e.With {
		lines = append(lines, "ATTENDEE;RSVP=TRUE:mailto:"+address)
	}
	return strings.Join(append(append(lines, e.Lines...), "END:VEVENT", "END:VCALENDAR", ""), "\r\n")
}

// Calendar is the owner's calendar, as their own program sees it.
type Calendar struct{ testbed.CalDAV }

// Calendar gives the world a calendar with these events, on a server in this process.
func (w *World) Calendar(events ...Event) Calendar {
	return w.CalendarOn(testbed.StartCalDAV(w.T), events...)
}

// CalendarOn is Calendar on a given server, such as a Radicale.
func (w *World) CalendarOn(server testbed.CalDAV, events ...Event) Calendar {
	w.Set("calendar.url", server.URL)
	w.Set("calendar.username", "envoy")
	c := Calendar{server}
	for _, e := range events {
		c.Put(e)
	}
	return c
}

// Put adds an event, or replaces the one with its title.
func (c Calendar) Put(e Event) { c.Do("PUT", "work/"+e.uid()+".ics", e.File()) }

// Text returns all the calendar's events as iCalendar text.
func (c Calendar) Text() string { return c.Do("GET", "work/", "") }

// Invitation returns the mail in which an event's organizer invites its attendees.
func Invitation(e Event) Mail {
	data := []byte(e.File("METHOD:REQUEST"))
	file := message.File{Name: "invite.ics", Type: "text/calendar; method=REQUEST", Data: data}
	return Mail{From: e.Organizer, Subject: "Invitation: " + e.Title, Body: "Do come.", Files: []message.File{file}}
}

// Day returns a time of day, such as "09:30", in UTC, on the first such weekday after today.
func (w *World) Day(weekday time.Weekday, clock string) time.Time {
	now := w.Now().UTC()
	date := now.AddDate(0, 0, 1+int(weekday-now.Weekday()+6)%7)
	t, err := time.Parse("2006-01-02 15:04", date.Format("2006-01-02 ")+clock)
	w.Must(err)
	return t
}
