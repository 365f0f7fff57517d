package calendar

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
)

// series is the events that share a UID. Someone who is invited to single occurrences has no master.
type series struct {
	master    *component
	overrides []*component
}

func (s *series) events() []*component {
	return filter(append([]*component{s.master}, s.overrides...), func(c *component) bool { return c != nil })
}

func (s *series) repeats() bool {
	return s.master != nil && (s.master.has("RRULE") || s.master.has("RDATE"))
}

// add makes an event a part of the series, if it is not one yet.
func (s *series) add(c *component) {
	if !c.has("RECURRENCE-ID") {
		s.master = c
	} else if !slices.Contains(s.overrides, c) {
		s.overrides = append(s.overrides, c)
	}
}

// occurrence returns the override at a slot, or else makes one from the master. The zero slot is the master itself.
func (d *draft) occurrence(slot time.Time) (*component, error) {
	if slot.IsZero() {
		return d.events()[0], nil
	}
	for _, c := range d.overrides {
		if at, err := d.slot(d.series, c); err != nil || at.Equal(slot) {
			return c, err
		}
	}
	found, err := d.occurrences(d.series, Period{slot, slot.Add(time.Second)})
	if err != nil || !slices.ContainsFunc(found, func(e Event) bool { return e.Slot.Equal(slot) }) {
		return nil, cmp.Or(err, ErrChanged)
	}
	c := d.master.clone()
	when, err := d.span(c)
	when.start.wall = wallOf(slot, when.start.zone)
	when.write(c)
	c.remove("RRULE", "RDATE", "EXDATE")
	c.put(when.start.line("RECURRENCE-ID"))
	return c, err
}

// drop takes an event out of the draft. An occurrence leaves an exception in its series.
func (d *draft) drop(c *component) {
	d.overrides = filter(d.overrides, func(other *component) bool { return other != c })
	if c == d.master {
		d.series = &series{}
	} else if d.master != nil {
		slot, _ := d.slot(d.series, c) // The caller has read both.
		start, _ := d.moment(d.master.get("DTSTART"))
		d.master.lines = append(d.master.lines, start.at(wallOf(slot, start.zone)).line("EXDATE"))
	}
}

// endBefore cancels the occurrences that start at a time or later, and keeps the earlier ones.
func (d *draft) endBefore(cut time.Time) error {
	first, err := d.eventOf(d.master)
	if err != nil || !first.Start.Before(cut) {
		d.drop(d.master)
		return err
	}
	for _, c := range d.overrides {
		if event, err := d.eventOf(c); err != nil {
			return err
		} else if !event.Start.Before(cut) || !event.Slot.Before(cut) {
			d.drop(c)
		}
	}
	start, _ := d.moment(d.master.get("DTSTART")) // eventOf has read it.
	past, err := d.expand(ruleOf(d.master), start, start.wall, wallOf(cut, start.zone).Add(-time.Second))
	if len(past) > 0 {
		endAt(d.master, past[len(past)-1])
	} else {
		d.master.remove("RRULE")
	}
	return cmp.Or(err, d.rewriteDates(start, func(m moment) (moment, bool) { return m, m.instant().Before(cut) }))
}

// applyToSeries makes an edit, whose times are those of the chosen occurrence, to all occurrences. A title, place or
// time that another occurrence has for itself stays.
func (e Editor) applyToSeries(d *draft, chosen *component, edit Edit) (Event, error) {
	first, err := d.moment(d.master.get("DTSTART"))
	picked, _ := d.eventOf(chosen) // The caller has read it.
	if err != nil {
		return Event{}, err
	}
	start := cmp.Or(edit.Start, picked.Start)
	shift := wallOf(start, first.zone).Sub(wallOf(picked.Start, first.zone))
	shifted := func(slot time.Time) moment { return first.at(wallOf(slot, first.zone).Add(shift)) }
	rule, newTimes := d.master.get("RRULE").word(), !edit.Start.IsZero() || !edit.End.IsZero()
	otherDay := first.wall.Add(shift).YearDay() != first.wall.YearDay()
	leavesRule := shift != 0 && strings.Contains(rule, "BYHOUR") || otherDay && strings.Contains(rule, "BY")
	switch {
	case newTimes && edit.AllDay != first.allDay():
		return Event{}, errors.New("a series cannot change between all-day and timed; cancel it and add another")
	case newTimes && picked.moved():
		return Event{}, errors.New("this occurrence was moved by itself; choose another to change the series' time")
	case leavesRule && edit.Repeat == "":
		return Event{}, errors.New("the series repeats by " + rule + "; give the rule for its new time too")
	}
	d.shiftEnd(d.master, first, shift)
	err = d.rewriteDates(first, func(m moment) (moment, bool) { return m.at(m.wall.Add(shift)), true })
	var event Event
	for _, c := range slices.Backward(d.events()) { // The master is last, since the others are compared with it.
		was, readErr := d.eventOf(c)
		if err = cmp.Or(err, readErr); err != nil {
			return event, err
		}
		own, slot := edit, shifted(cmp.Or(was.Slot, was.Start))
		own.Start, own.End = time.Time{}, time.Time{}
		if newTimes && !was.moved() {
			own.Start = slot.instant()
		}
		if !edit.End.IsZero() && !was.moved() {
			own.End = slot.at(slot.wall.Add(wallOf(edit.End, first.zone).Sub(wallOf(start, first.zone)))).instant()
		}
		if c != chosen && was.Title != d.master.text("SUMMARY") {
			own.Title = ""
		}
		if c != chosen && was.Location != d.master.text("LOCATION") {
			own.Location = ""
		}
		if c != d.master {
			own.Repeat = ""
			c.put(slot.line("RECURRENCE-ID"))
		}
		event, err = e.apply(d, c, own)
	}
	if edit.Repeat == "" { // The owner is shown the occurrence that they chose, not one from years ago.
		event.Start, event.End = start.In(d.Zone), start.In(d.Zone).Add(event.End.Sub(event.Start))
	}
	return event, err
}

// rewriteDates changes or drops each of the master's EXDATEs and RDATEs.
func (d *draft) rewriteDates(start moment, rewrite func(moment) (changed moment, keep bool)) error {
	for _, name := range []string{"EXDATE", "RDATE"} {
		dates, err := d.moments(d.master, name, start)
		if err != nil {
			return err
		}
		d.master.remove(name)
		for _, m := range dates {
			if m, keep := rewrite(m); keep {
				d.master.lines = append(d.master.lines, m.line(name))
			}
		}
	}
	return nil
}

// shiftEnd moves a rule's UNTIL, if it has one, and gives it the form that goes with the start.
func (d *draft) shiftEnd(master *component, start moment, shift time.Duration) {
	if last, err := d.moment(line{value: ruleOf(master).get("UNTIL")}); err == nil {
		endAt(master, start.at(start.align(last).wall.Add(shift)))
	}
}

// endAt makes a rule end with an occurrence. RFC 5545 wants UNTIL in UTC if the start has a zone.
func endAt(master *component, last moment) {
	until := last.wall.Format(last.layout)
	if last.tzid != "" {
		until = last.instant().Format(utcLayout)
	}
	master.set("RRULE", string(ruleOf(master).with("COUNT", "").with("UNTIL", until)))
}
