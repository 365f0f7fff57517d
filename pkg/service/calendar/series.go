package calendar

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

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
	found, err := d.occurrences(d.series, slot, slot.Add(time.Second))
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

// moved reports whether an occurrence starts elsewhere than its series puts it.
func (d *draft) moved(c *component) bool {
	slot, _ := d.slot(d.series, c)
	when, err := d.span(c)
	return c.has("RECURRENCE-ID") && (err != nil || !when.start.instant().Equal(slot))
}

// applyToSeries makes an edit, whose times are those of the chosen occurrence, to all occurrences. A title, place or
// time that another occurrence has for itself stays.
func (e Editor) applyToSeries(d *draft, chosen *component, edit Edit) (Event, error) {
	if !repeats(d.master) {
		return e.apply(d, d.master, edit)
	}
	old := d.master.clone()
	was, err := d.span(old)
	picked, pickedErr := d.span(chosen)
	if err := cmp.Or(err, pickedErr); err != nil {
		return Event{}, err
	}
	zone, start := was.start.zone, cmp.Or(edit.Start, picked.start.instant())
	shift := wallOf(start, zone).Sub(wallOf(picked.start.instant(), zone))
	first := was.start.at(was.start.wall.Add(shift))
	rule, newTimes := strings.Join(ruleOf(old), ";"), !edit.Start.IsZero() || !edit.End.IsZero()
	switch {
	case newTimes && edit.AllDay != was.start.allDay():
		return Event{}, errors.New("a series cannot change between all-day and timed; cancel it and add another")
	case newTimes && d.moved(chosen):
		return Event{}, errors.New("this occurrence was moved by itself; choose another to change the series' time")
	case edit.Repeat == "" && (shift != 0 && strings.Contains(rule, "BYHOUR") ||
		strings.Contains(rule, "BY") && !first.wall.Truncate(day).Equal(was.start.wall.Truncate(day))):
		return Event{}, errors.New("the series repeats by " + rule + "; give the rule for its new time too")
	}
	// editAt restates the edit for the occurrence that has a slot.
	editAt := func(slot time.Time) Edit {
		own := edit
		if own.Repeat = ""; newTimes {
			own.Start = first.at(wallOf(slot, zone).Add(shift)).instant()
		}
		if !edit.End.IsZero() {
			own.End = own.Start.Add(edit.End.Sub(start))
			if edit.AllDay {
				own.End = own.Start.In(zone).AddDate(0, 0, int(edit.End.Sub(start).Round(day)/day))
			}
		}
		return own
	}
	for _, c := range d.overrides {
		slot, err := d.slot(d.series, c)
		if err != nil {
			return Event{}, err
		}
		own := editAt(slot)
		if d.moved(c) {
			own.Start, own.End = time.Time{}, time.Time{}
		}
		if c != chosen && c.text("SUMMARY") != old.text("SUMMARY") {
			own.Title = ""
		}
		if c != chosen && c.text("LOCATION") != old.text("LOCATION") {
			own.Location = ""
		}
		c.put(first.at(wallOf(slot, zone).Add(shift)).line("RECURRENCE-ID"))
		if _, err := e.apply(d, c, own); err != nil {
			return Event{}, err
		}
	}
	if shift != 0 {
		shifted := func(m moment) (moment, bool) { return m.at(m.wall.Add(shift)), true }
		if err := d.rewriteDates(d.master, shifted); err != nil {
			return Event{}, err
		}
		if last, err := d.moment(line{value: lookUp(ruleOf(old), "UNTIL")}); err == nil {
			endAt(d.master, first.at(was.start.align(last).wall.Add(shift)))
		}
	}
	own := editAt(was.start.instant())
	own.Repeat = edit.Repeat
	event, err := e.apply(d, d.master, own)
	if edit.Repeat == "" { // The owner is shown the occurrence that they chose, not one from years ago.
		event.Start, event.End = start.In(d.Zone), start.In(d.Zone).Add(event.End.Sub(event.Start))
	}
	return event, err
}

// rewriteDates changes or drops each of a master's EXDATEs and RDATEs.
func (d *draft) rewriteDates(master *component, rewrite func(moment) (moment, bool)) error {
	start, err := d.moment(master.get("DTSTART"))
	if err != nil {
		return err
	}
	for _, name := range []string{"EXDATE", "RDATE"} {
		dates, err := d.moments(master, name, start)
		if err != nil {
			return err
		}
		master.remove(name)
		for _, m := range dates {
			if m, keep := rewrite(m); keep {
				master.lines = append(master.lines, m.line(name))
			}
		}
	}
	return nil
}

// endAt makes a rule end with an occurrence. RFC 5545 wants UNTIL in UTC if the start has a zone.
func endAt(master *component, last moment) {
	until := last.wall.Format(last.layout)
	if last.tzid != "" {
		until = last.instant().Format(utcLayout)
	}
	master.set("RRULE", strings.Join(replace(replace(ruleOf(master), "COUNT", ""), "UNTIL", until), ";"))
}

// checkRule refuses a new rule that cannot be followed or that leaves out the start, and mends the form of its UNTIL.
func (d *draft) checkRule(master *component, start moment) error {
	first, err := d.expand(ruleOf(master), start, start.wall, start.wall)
	if err != nil || len(first) == 0 {
		return cmp.Or(err, errors.New("the rule does not include the first day, "+start.wall.Format("Mon 2006-01-02")))
	}
	if last, err := d.moment(line{value: lookUp(ruleOf(master), "UNTIL")}); err == nil {
		endAt(master, start.align(last))
	}
	return nil
}

// split ends the series before a slot, and returns the rest of it as a new event.
func (d *draft) split(slot time.Time) (*draft, error) {
	when, err := d.span(d.master)
	if err != nil {
		return nil, err
	}
	rule, cut := ruleOf(d.master), when.start.at(wallOf(slot, when.start.zone))
	past, err := d.expand(rule, when.start, when.start.wall, cut.wall.Add(-time.Second))
	if err != nil {
		return nil, err
	}
	rest := &draft{d.document, &series{master: d.master.clone()}, d.mark}
	if count, err := strconv.Atoi(lookUp(rule, "COUNT")); err == nil {
		rest.master.set("RRULE", strings.Join(replace(rule, "COUNT", strconv.Itoa(max(count-len(past), 1))), ";"))
	}
	if len(past) > 0 {
		endAt(d.master, past[len(past)-1])
	} else {
		d.master.remove("RRULE")
	}
	when.start = cut
	when.write(rest.master)
	rest.overrides = filter(d.overrides, func(c *component) bool {
		at, _ := d.slot(d.series, c) // One that cannot be read stays where it is.
		return !at.Before(slot)
	})
	d.overrides = filter(d.overrides, func(c *component) bool { return !slices.Contains(rest.overrides, c) })
	uid := rand.Text()
	for _, c := range rest.events() {
		c.set("UID", uid)
	}
	return rest, cmp.Or(
		d.rewriteDates(d.master, func(m moment) (moment, bool) { return m, m.wall.Before(cut.wall) }),
		d.rewriteDates(rest.master, func(m moment) (moment, bool) { return m, !m.wall.Before(cut.wall) }))
}
