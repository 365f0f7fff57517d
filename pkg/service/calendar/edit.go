package calendar

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

// Reach says which occurrences a change is for.
type Reach int

// The reaches of a change.
const (
	One Reach = iota
	Future
	Series
)

// Edit names what to change. All that is empty stays as it is.
type Edit struct {
	Title, Location  string
	Start, End       time.Time // End is not included; with a start alone, the event keeps its length
	AllDay           bool      // Start and End are the owner's midnights, and stand for dates
	Invite, Uninvite []string
	Repeat           string // an RRULE
}

// Add works out a new event.
func (e Editor) Add(edit Edit) ([]Change, Event, error) {
	if edit.Title == "" || edit.Start.IsZero() || edit.End.IsZero() && !edit.AllDay {
		return nil, Event{}, errors.New("a new event needs a title, a start and an end")
	}
	file, _ := e.reader().read(emptyFile)
	c := &component{name: "VEVENT"}
	c.set("UID", rand.Text())
	c.set("DTSTART", edit.Start.UTC().Format(utcLayout))
	d := &draft{file, &series{master: c}, rand.Text()}
	event, err := e.apply(d, c, edit)
	if err != nil {
		return nil, event, err
	}
	return []Change{e.finish(Object{URL: placeFor(e.SaveTo)}, d, nil, d.events())}, event, nil
}

// open reads an event that the owner may change, and returns the occurrence at a slot as an event of its own.
// The reach that it returns is Series wherever the change would leave no other occurrence.
func (e Editor) open(o Object, slot time.Time, reach Reach) (*draft, *component, Reach, error) {
	if o.Data == "" {
		return nil, nil, reach, ErrChanged
	}
	d, err := e.reader().single(o.Data)
	if err != nil {
		return nil, nil, reach, err
	}
	if organizer := addressOf(d.organizer()); d.organizer().name != "" && !e.isOwn(organizer) {
		return nil, nil, reach, fmt.Errorf("only its organizer, %.80q, can change this event; "+
			"answer the invitation or write to them", organizer)
	}
	c, err := d.occurrence(slot)
	if err != nil {
		return nil, nil, reach, err
	} else if d.master == nil {
		return d, c, One, nil
	}
	when, err := d.span(d.master)
	if slot.IsZero() && (reach != One || !repeats(d.master)) || reach == Future && !slot.After(when.start.instant()) {
		reach = Series
	} else if slot.IsZero() {
		err = errors.New("the event repeats; name one occurrence, or the series")
	}
	return d, c, reach, err
}

// Save works out a change to an event, and returns the event as it will be. A change to all future occurrences ends
// the series and begins another, so it is two changes.
func (e Editor) Save(o Object, slot time.Time, reach Reach, edit Edit) ([]Change, Event, error) {
	d, c, reach, err := e.open(o, slot, reach)
	if err != nil {
		return nil, Event{}, err
	}
	if reach == One {
		if edit.Repeat != "" {
			return nil, Event{}, errors.New("one occurrence cannot repeat; change the series")
		} else if !slices.Contains(d.overrides, c) {
			d.overrides = append(d.overrides, c)
		}
		before := c.clone()
		event, err := e.apply(d, c, edit)
		event.Repeat = ""
		return []Change{e.finish(o, d, []*component{before}, []*component{c})}, event, err
	}
	var changes []Change
	before := clones(d.events())
	if reach == Future {
		rest, err := d.split(slot)
		if err != nil {
			return nil, Event{}, err
		}
		changes = append(changes, e.finish(o, d, before, d.events()))
		d, before, o = rest, nil, Object{URL: placeFor(o.URL[:strings.LastIndex(o.URL, "/")+1])}
	}
	event, err := e.applyToSeries(d, c, edit)
	// The new series is written first, so that a failure in between loses no occurrence.
	return append([]Change{e.finish(o, d, before, d.events())}, changes...), event, err
}

// Cancel works out the removal of an event, and returns the event as it was.
func (e Editor) Cancel(o Object, slot time.Time, reach Reach) ([]Change, Event, error) {
	d, c, reach, err := e.open(o, slot, reach)
	if err != nil {
		return nil, Event{}, err
	}
	when, err := d.span(c)
	if err != nil {
		return nil, Event{}, err
	}
	event, before := d.event(d.series, c, when, slot), clones(d.events())
	var after []*component
	switch reach {
	case Series:
		d.series = &series{}
	case Future:
		_, err = d.split(slot)
		after = d.events()
	case One:
		before, event.Repeat = []*component{c}, ""
		d.overrides = filter(d.overrides, func(other *component) bool { return other != c })
		if d.master != nil {
			start, _ := d.moment(d.master.get("DTSTART")) // open has read it.
			d.master.lines = append(d.master.lines, start.at(wallOf(slot, start.zone)).line("EXDATE"))
		}
	}
	return []Change{e.finish(o, d, before, after)}, event, err
}

// apply makes an edit to one component, and returns the result.
func (e Editor) apply(d *draft, c *component, edit Edit) (Event, error) {
	for name, text := range map[string]string{"LOCATION": edit.Location, "SUMMARY": edit.Title} {
		if text != "" {
			c.set(name, ics.ToText(text))
		}
	}
	if edit.Repeat != "" {
		c.set("RRULE", strings.TrimPrefix(strings.ToUpper(strings.Trim(edit.Repeat, "; ")), "RRULE:"))
	}
	if err := e.invite(c, edit); err != nil {
		return Event{}, err
	}
	when, err := d.span(c)
	if err == nil && (!edit.Start.IsZero() || !edit.End.IsZero() || edit.Repeat != "") {
		when, err = d.reschedule(c, when, edit)
	}
	if err != nil {
		return Event{}, err
	}
	return d.event(d.series, c, when, time.Time{}), nil
}

func (e Editor) invite(c *component, edit Edit) error {
	c.lines = filter(c.lines, func(l line) bool {
		return l.name != "ATTENDEE" || !slices.Contains(edit.Uninvite, addressOf(l))
	})
	for _, address := range edit.Invite {
		if a, err := mail.ParseAddress(address); err != nil || a.Address != address {
			return fmt.Errorf("%q is not a mail address", address)
		} else if attendeeIndex(c, address) < 0 {
			params := []string{"PARTSTAT=NEEDS-ACTION", "RSVP=TRUE", "SCHEDULE-AGENT=CLIENT"}
			c.lines = append(c.lines, line{"ATTENDEE", params, "mailto:" + address})
		}
	}
	if c.has("ATTENDEE") && !c.has("ORGANIZER") {
		c.set("ORGANIZER", "mailto:"+e.Organizer)
	}
	return nil
}

// reschedule writes an event's new times in the zone that it has.
func (d *draft) reschedule(c *component, when span, edit Edit) (span, error) {
	old := when.start
	switch {
	case edit.Start.IsZero() && !edit.End.IsZero() && edit.AllDay != old.allDay():
		return when, errors.New("the start and the end must both be dates, or both be times")
	case edit.Start.IsZero():
	case edit.AllDay && !old.allDay():
		when = span{start: moment{zone: d.Zone, layout: dateLayout}, days: day}
	case !edit.AllDay && old.allDay():
		when = span{start: moment{zone: time.UTC, layout: utcLayout}, rest: time.Hour}
	}
	start := cmp.Or(edit.Start, old.instant())
	if edit.Repeat != "" && when.start.layout == utcLayout && d.Zone != time.UTC {
		// A series in UTC would move by an hour when the owner's clocks change.
		when.start = moment{zone: d.Zone, tzid: d.Zone.String(), layout: localLayout}
		if d.zones[when.start.tzid] == nil {
			d.root.children = append(d.root.children, definitionOf(d.Zone, start))
			d.zones[when.start.tzid] = func() (*time.Location, error) { return d.Zone, nil }
		}
	}
	when.start.wall = wallOf(start, when.start.zone)
	if !edit.End.IsZero() {
		if !edit.End.After(start) {
			return when, errBackwards
		}
		when.days, when.rest = 0, edit.End.Sub(start)
	}
	when.write(c)
	for i, l := range c.lines {
		if l.name == "ATTENDEE" && !start.Equal(old.instant()) && addressOf(l) != addressOf(c.get("ORGANIZER")) {
			c.lines[i] = l.with("PARTSTAT", "NEEDS-ACTION").with("RSVP", "TRUE")
		}
	}
	if edit.Repeat != "" {
		return when, d.checkRule(c, when.start)
	}
	return when, nil
}
