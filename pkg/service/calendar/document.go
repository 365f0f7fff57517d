package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// reader remembers time zones from one file to the next, by their name or their definition.
type reader struct {
	Owner
	known map[string]*time.Location
}

func (o Owner) reader() reader { return reader{o, map[string]*time.Location{}} }

// document is one iCalendar file.
type document struct {
	reader
	root      *component
	zones     map[string]func() (*time.Location, error)
	zoneRules int
	series    []*series
}

func (r reader) read(text string) (*document, error) {
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	zones := root.named("VTIMEZONE")
	root.children = root.except("VTIMEZONE")
	d := &document{reader: r, root: root, zones: map[string]func() (*time.Location, error){}}
	for _, zone := range zones {
		d.addZone(zone)
	}
	byUID := map[string]*series{}
	for _, c := range root.named("VEVENT") {
		uid, isOverride := c.get("UID").value, c.has("RECURRENCE-ID")
		if byUID[uid] == nil || !isOverride && byUID[uid].master != nil {
			byUID[uid] = &series{}
			d.series = append(d.series, byUID[uid])
		}
		if s := byUID[uid]; isOverride {
			s.overrides = append(s.overrides, c)
		} else {
			s.master = c
		}
	}
	return d, nil
}

// between returns the occurrences that overlap a period, and a sentence for each event that may but cannot be read.
func (d *document) between(p Period) (l Listing) {
	for _, s := range d.series {
		found, err := d.occurrences(s, p)
		l.Events = append(l.Events, found...)
		if err != nil && s.mayOverlap(p) {
			c := s.events()[0]
			l.Unread = append(l.Unread, fmt.Sprintf("the event %.80q that starts %.20q: %v",
				c.text("SUMMARY"), c.get("DTSTART").value, err))
		}
	}
	return l
}

// mayOverlap is false only if the dates of an event that cannot be read show that it lies outside a period.
func (s *series) mayOverlap(p Period) bool {
	return slices.ContainsFunc(s.events(), func(c *component) bool {
		start, startErr := time.Parse(dateLayout, fmt.Sprintf("%.8s", c.get("DTSTART").value))
		end, endErr := time.Parse(dateLayout, fmt.Sprintf("%.8s", c.get("DTEND").value))
		over := endErr == nil && !s.repeats() && end.Before(p.Start.Add(-2*day)) && start.Before(p.Start.Add(-2*day))
		return startErr != nil || !over && start.Before(p.End.Add(day))
	})
}

func (d *document) occurrences(s *series, p Period) (events []Event, err error) {
	var last *component // Its texts and attendees are read once for all its occurrences.
	add := func(c *component, when span, slot time.Time) {
		at := Period{when.start.instant().In(d.Zone), when.end().In(d.Zone)}
		if !at.Start.Before(p.End) || !at.End.After(p.Start) && !at.Start.Equal(p.Start) {
			return
		} else if c == last {
			events = append(events, events[len(events)-1])
		} else if c.get("STATUS").word() != "CANCELLED" {
			last, events = c, append(events, d.texts(c))
		} else {
			return
		}
		e := &events[len(events)-1]
		e.Period, e.AllDay, e.Slot, e.Repeat = at, when.start.allDay(), slot, cmp.Or(s.master, c).get("RRULE").value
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
	} else if !s.repeats() && len(taken) == 0 {
		add(s.master, when, time.Time{})
		return events, nil
	}
	starts, err := d.starts(s.master, when.start, p.Start.Add(-when.days).Add(-when.rest-day), p.End.UTC().Add(day))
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

// slot returns the start of the occurrence that an override replaces. A master has the zero time.
func (d *document) slot(s *series, c *component) (time.Time, error) {
	id := c.get("RECURRENCE-ID")
	if id.name == "" {
		return time.Time{}, nil
	} else if id.params.get("RANGE") != "" {
		return time.Time{}, errors.New("it changes a range of occurrences, which Envoy cannot follow")
	}
	m, err := d.moment(id)
	start, startErr := d.moment(cmp.Or(s.master, c).get("DTSTART"))
	if err := cmp.Or(err, startErr); err != nil {
		return time.Time{}, err
	} else if s.master != nil {
		m = start.align(m)
	}
	return m.instant(), nil
}

// eventOf returns an event as it is written. After an error it still has its texts.
func (d *draft) eventOf(c *component) (Event, error) {
	e := d.texts(c)
	when, err := d.span(c)
	if err == nil {
		e.Period, e.AllDay = Period{when.start.instant().In(d.Zone), when.end().In(d.Zone)}, when.start.allDay()
		e.Slot, err = d.slot(d.series, c)
	}
	return e, err
}

// texts returns all of an event but its time.
func (d *document) texts(c *component) Event {
	e := Event{
		Ref:   Ref{UID: c.get("UID").value},
		Title: c.text("SUMMARY"), Location: c.text("LOCATION"), Notes: c.text("DESCRIPTION"),
		Organizer: addressOf(c.get("ORGANIZER")), Repeat: c.get("RRULE").value,
	}
	for _, l := range c.all("ATTENDEE") {
		address, answer := addressOf(l), cmp.Or(strings.ToUpper(l.params.get("PARTSTAT")), "NEEDS-ACTION")
		e.Attendees = append(e.Attendees, l.params.get("CN")+" "+address+" ("+strings.ToLower(answer)+")")
		if slices.Contains(d.Addresses, address) && (e.Answer == "" || e.Answer == "DECLINED") {
			e.Answer = answer
		}
	}
	e.Free = c.get("TRANSP").word() == "TRANSPARENT" || e.Answer == "DECLINED"
	return e
}

// addressOf returns the mail address of an organizer or attendee. Some servers put it in a parameter (RFC 7986).
func addressOf(l line) string {
	value := strings.ToLower(strings.TrimSpace(l.value))
	if address, ok := strings.CutPrefix(value, "mailto:"); ok || strings.Contains(value, "@") {
		return address
	}
	return strings.ToLower(l.params.get("EMAIL"))
}
