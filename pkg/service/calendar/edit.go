package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

// Edit names what to change. All that is empty stays as it is.
type Edit struct {
	Title, Location  string
	Start, End       time.Time // End is not included; with a start alone, the event keeps its length
	AllDay           bool      // Start and End are the owner's midnights, and stand for dates
	Invite, Uninvite []string  // in small letters
	Repeat           string    // an RRULE
}

// Add works out a new event. If no calendar can be written, the owner is invited to it.
func (e Editor) Add(edit Edit) (Change, error) {
	if edit.Title == "" || edit.Start.IsZero() || edit.End.IsZero() && !edit.AllDay {
		return Change{}, errors.New("a new event needs a title, a start and an end")
	}
	if e.SaveTo == "" {
		e.Person, edit.Invite = e.Sender, append(slices.Clone(edit.Invite), e.Person)
	}
	d, _ := e.single(fmt.Sprintf(newEvent, e.Mark, edit.Start.UTC().Format(utcLayout))) // It is well formed.
	event, err := e.apply(d, d.master, edit)
	change := e.finish(Object{URL: e.placeFor(e.Mark)}, d, nil, d.events())
	change.Event = event
	return change, err
}

// open reads an event that the owner may change, and returns the occurrence at a slot as an event of its own.
func (e Editor) open(o Object, slot time.Time) (d *draft, c *component, was Event, err error) {
	if d, err = e.single(o.Data); err != nil {
		return nil, nil, was, err
	}
	attendees := map[string]bool{}
	for _, event := range d.events() {
		for _, l := range event.all("ATTENDEE") {
			attendees[addressOf(l)] = true
		}
	}
	switch organizer := addressOf(d.organizer()); {
	case len(attendees) > 300:
		err = errors.New("the event has more than the limit of 300 attendees, so the owner must change it")
	case d.organizer().name != "" && !e.isOwn(organizer):
		err = fmt.Errorf("only its organizer, %.80q, can change this event; answer it, or write to them", organizer)
	case o.URL == "" && organizer != e.Sender:
		err = errors.New("the event is in no calendar that Envoy can write, so the owner must change it")
	default:
		if c, err = d.occurrence(slot); err == nil {
			was, err = d.eventOf(c)
		}
	}
	return d, c, was, err
}

var errWhichOccurrence = errors.New("the event repeats; name one occurrence, or set series")

// Save works out a change to the occurrence at a slot, or to its whole series.
func (e Editor) Save(o Object, slot time.Time, wholeSeries bool, edit Edit) (change Change, err error) {
	d, c, was, err := e.open(o, slot)
	if err != nil {
		return change, err
	}
	var event Event
	switch before := clones(d.events()); {
	case wholeSeries && d.repeats():
		event, err = e.applyToSeries(d, c, edit)
		change = e.finish(o, d, before, d.events())
	case d.repeats() && c == d.master:
		err = errWhichOccurrence
	case d.repeats() && edit.Repeat != "":
		err = errors.New("one occurrence cannot repeat; set series")
	default:
		before = []*component{c.clone()}
		d.add(c)
		event, err = e.apply(d, c, edit)
		change = e.finish(o, d, before, []*component{c})
	}
	change.Was, change.Event = was, event
	return change, err
}

// Cancel works out the removal of the occurrence at a slot, or of all that is still to come of its series.
func (e Editor) Cancel(o Object, slot time.Time, wholeSeries bool) (change Change, err error) {
	d, c, was, err := e.open(o, slot)
	if err != nil {
		return change, err
	}
	switch before := clones(d.events()); {
	case wholeSeries && d.repeats():
		was.Repeat, err = d.master.get("RRULE").value, d.endBefore(e.Now)
		change = e.finish(o, d, before, d.events())
	case d.repeats() && c == d.master:
		err = errWhichOccurrence
	default:
		d.drop(c)
		change = e.finish(o, d, []*component{c}, nil)
	}
	change.Was, change.Event = was, was
	return change, err
}

// apply makes an edit to one component, and returns the result.
func (e Editor) apply(d *draft, c *component, edit Edit) (Event, error) {
	c.set("SUMMARY", cmp.Or(ics.ToText(edit.Title), c.get("SUMMARY").value))
	c.set("LOCATION", cmp.Or(ics.ToText(edit.Location), c.get("LOCATION").value))
	if edit.Repeat != "" {
		c.set("RRULE", strings.TrimPrefix(strings.ToUpper(strings.Trim(edit.Repeat, "; ")), "RRULE:"))
	}
	c.lines = slices.DeleteFunc(c.lines, func(l line) bool {
		return l.name == "ATTENDEE" && slices.Contains(edit.Uninvite, addressOf(l))
	})
	for _, address := range edit.Invite {
		if attendeeIndex(c, address) < 0 {
			const params = "PARTSTAT=NEEDS-ACTION;RSVP=TRUE;SCHEDULE-AGENT=CLIENT"
			c.lines = append(c.lines, line{"ATTENDEE", params, "mailto:" + address})
		}
	}
	if c.has("ATTENDEE") && !c.has("ORGANIZER") {
		c.set("ORGANIZER", "mailto:"+e.Person)
	}
	if !edit.Start.IsZero() || !edit.End.IsZero() || edit.Repeat != "" {
		if err := d.reschedule(c, edit); err != nil {
			return Event{}, err
		}
	}
	return d.eventOf(c)
}

// reschedule writes an event's new times in the zone that it has.
func (d *draft) reschedule(c *component, edit Edit) error {
	when, err := d.span(c)
	old := when.start
	switch {
	case err != nil:
		return err
	case edit.Start.IsZero() && !edit.End.IsZero() && edit.AllDay != old.allDay():
		return errors.New("the start and the end must both be dates, or both be times")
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
		d.addZone(definitionOf(d.Zone, start))
	}
	when.start.wall = wallOf(start, when.start.zone)
	if !edit.End.IsZero() {
		if when.days, when.rest = 0, edit.End.Sub(start); when.rest <= 0 {
			return errBackwards
		}
	}
	when.write(c)
	for i, l := range c.lines {
		if l.name == "ATTENDEE" && !start.Equal(old.instant()) && addressOf(l) != addressOf(c.get("ORGANIZER")) {
			c.lines[i] = l.with("PARTSTAT", "NEEDS-ACTION").with("RSVP", "TRUE")
		}
	}
	if edit.Repeat == "" {
		return nil
	} else if first, err := d.expand(ruleOf(c), when.start, when.start.wall, when.start.wall); len(first) == 0 {
		return cmp.Or(err, errors.New("the rule does not include the first day, "+start.Format(dayInWords)))
	}
	d.shiftEnd(c, when.start, 0)
	return nil
}
