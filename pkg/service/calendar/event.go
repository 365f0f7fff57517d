// Package calendar reads and changes events on a CalDAV server, reads feeds, and writes the bodies of invitations.
// No error is a fault: a calendar that is down is the trouble of the task that asked for it.
//
// Strangers write invitations, so reading any text takes bounded time, and an event that cannot be read is named.
package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

var errBackwards = errors.New("it ends before it starts")

// Ref names one occurrence of an event.
type Ref struct {
	URL  string    `json:"url,omitempty"` // empty for an event of a feed or a mail
	UID  string    `json:"uid"`
	Slot time.Time `json:"slot,omitzero"` // where its series puts it, even if it was moved; zero if it does not repeat
}

// Event is one occurrence. Its texts are whatever its author wrote.
type Event struct {
	Ref
	Title, Location, Notes string
	Start, End             time.Time // in the owner's zone; End is not included
	AllDay                 bool
	Free                   bool   // it takes up no time: it is marked so, or the owner declined it
	Repeat                 string // the RRULE of its series
	Organizer              string
	Attendees              []Attendee
}

// Attendee is someone who is invited. Answer is a PARTSTAT in small letters, such as "accepted".
type Attendee struct{ Address, Name, Answer string }

// Owner is the person whose calendar it is.
type Owner struct {
	Zone      *time.Location
	Addresses []string // in small letters
	Hours     Hours
}

// reader remembers time zones from one file to the next.
type reader struct {
	Owner
	named, defined map[string]*time.Location
}

func (o Owner) reader() reader {
	return reader{o, map[string]*time.Location{}, map[string]*time.Location{}}
}

// document is one iCalendar file.
type document struct {
	reader
	root      *component
	zones     map[string]func() (*time.Location, error)
	zoneRules int
	series    []*series
}

// series is the events that share a UID. Someone who is invited to single occurrences has no master.
type series struct {
	master    *component
	overrides []*component
}

func (s *series) events() []*component {
	return filter(append([]*component{s.master}, s.overrides...), func(c *component) bool { return c != nil })
}

func (r reader) read(text string) (*document, error) {
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	d := &document{reader: r, root: root, zones: map[string]func() (*time.Location, error){}}
	byUID := map[string]*series{}
	for _, c := range root.children {
		if c.name == "VTIMEZONE" {
			d.zones[c.text("TZID")] = sync.OnceValues(func() (*time.Location, error) { return d.define(c) })
		} else if c.name == "VEVENT" {
			uid, isOverride := c.get("UID").value, c.has("RECURRENCE-ID")
			if byUID[uid] == nil || !isOverride && byUID[uid].master != nil {
				byUID[uid] = &series{}
				d.series = append(d.series, byUID[uid])
			}
			if isOverride {
				byUID[uid].overrides = append(byUID[uid].overrides, c)
			} else {
				byUID[uid].master = c
			}
		}
	}
	return d, nil
}

// between returns the occurrences that overlap a period, and a sentence for each event that may but cannot be read.
func (d *document) between(from, until time.Time) (events []Event, unread []string) {
	for _, s := range d.series {
		found, err := d.occurrences(s, from, until)
		events = append(events, found...)
		matters := func(c *component) bool { return mayOverlap(c, from, until) }
		if err != nil && slices.ContainsFunc(s.events(), matters) {
			c := s.events()[0]
			unread = append(unread, fmt.Sprintf("the event %.80q that starts %.20q: %v",
				c.text("SUMMARY"), c.get("DTSTART").value, err))
		}
	}
	return events, unread
}

// mayOverlap is false only if the dates of an event that cannot be read show that it lies outside a period.
func mayOverlap(c *component, from, until time.Time) bool {
	start, startErr := time.Parse(dateLayout, fmt.Sprintf("%.8s", c.get("DTSTART").value))
	end, endErr := time.Parse(dateLayout, fmt.Sprintf("%.8s", c.get("DTEND").value))
	over := endErr == nil && !repeats(c) && end.Before(from.Add(-2*day)) && start.Before(from.Add(-2*day))
	return startErr != nil || !over && start.Before(until.Add(day))
}

func repeats(c *component) bool { return c.has("RRULE") || c.has("RDATE") }

func (d *document) occurrences(s *series, from, until time.Time) (events []Event, err error) {
	var last *component // Its texts and attendees are read once for all its occurrences.
	add := func(c *component, when span, slot time.Time) {
		start, end := when.start.instant().In(d.Zone), when.end().In(d.Zone)
		switch overlaps := start.Before(until) && (end.After(from) || start.Equal(from)); {
		case overlaps && c == last:
			e := events[len(events)-1]
			e.Start, e.End, e.Slot = start, end, slot
			events = append(events, e)
		case overlaps && c.get("STATUS").word() != "CANCELLED":
			last, events = c, append(events, d.event(s, c, when, slot))
		}
	}
	taken := map[int64]bool{}
	for _, c := range s.overrides {
		when, err := d.span(c)
		slot, slotErr := d.slot(s, c)
		if err := cmp.Or(err, slotErr); err != nil {
			return nil, err
		}
		add(c, when, slot)
		taken[slot.Unix()] = true
	}
	if s.master == nil {
		return events, nil
	}
	when, err := d.span(s.master)
	if err != nil {
		return nil, err
	} else if !repeats(s.master) && len(taken) == 0 {
		add(s.master, when, time.Time{})
		return events, nil
	}
	starts, err := d.starts(s.master, when.start, from.Add(-when.days).Add(-when.rest).Add(-day), until.UTC().Add(day))
	excluded, excludedErr := d.moments(s.master, "EXDATE", when.start)
	for _, m := range excluded {
		taken[m.instant().Unix()] = true
	}
	for _, when.start = range starts {
		if slot := when.start.instant(); !taken[slot.Unix()] {
			add(s.master, when, slot)
			taken[slot.Unix()] = true
		}
	}
	return events, cmp.Or(err, excludedErr)
}

// slot returns the start of the occurrence that an override replaces.
func (d *document) slot(s *series, override *component) (time.Time, error) {
	id := override.get("RECURRENCE-ID")
	m, err := d.moment(id)
	if id.param("RANGE") != "" {
		err = errors.New("it changes a range of occurrences, which Envoy cannot follow")
	}
	if err != nil {
		return time.Time{}, err
	} else if s.master == nil {
		return m.instant(), nil
	}
	start, err := d.moment(s.master.get("DTSTART"))
	if err != nil {
		return time.Time{}, err
	}
	return start.align(m).instant(), nil
}

func (d *document) event(s *series, c *component, when span, slot time.Time) Event {
	e := Event{
		Ref:   Ref{UID: c.get("UID").value, Slot: slot},
		Title: c.text("SUMMARY"), Location: c.text("LOCATION"), Notes: c.text("DESCRIPTION"),
		Start: when.start.instant().In(d.Zone), End: when.end().In(d.Zone), AllDay: when.start.allDay(),
		Free: c.get("TRANSP").word() == "TRANSPARENT", Organizer: addressOf(c.get("ORGANIZER")),
		Repeat: cmp.Or(s.master, c).get("RRULE").value,
	}
	for _, l := range c.all("ATTENDEE") {
		a := Attendee{addressOf(l), l.param("CN"), strings.ToLower(l.param("PARTSTAT"))}
		e.Attendees = append(e.Attendees, a)
		e.Free = e.Free || a.Answer == "declined" && slices.Contains(d.Addresses, a.Address)
	}
	return e
}

// addressOf returns the mail address of an organizer or attendee. Some servers put it in a parameter (RFC 7986).
func addressOf(l line) string {
	value := strings.ToLower(strings.TrimSpace(l.value))
	if address, ok := strings.CutPrefix(value, "mailto:"); ok || strings.Contains(value, "@") {
		return address
	}
	return strings.ToLower(l.param("EMAIL"))
}
