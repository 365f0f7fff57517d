package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Invitation is what a calendar file in a mail says.
type Invitation struct {
	Method string   // such as REQUEST, REPLY or CANCEL; empty for a plain file
	Events []Event  // each as it is written, so a series is one
	Unread []string // what could not be read, with the cause
}

// ReadInvitation reads the first 20 events of a calendar file.
func (o Owner) ReadInvitation(text string) (in Invitation) {
	const limit = 20
	if len(text) > maxObject {
		return Invitation{Unread: []string{"the file: it is larger than the limit of 1 MB"}}
	}
	d, err := o.reader().read(text)
	if err != nil {
		return Invitation{Unread: []string{"the file: " + err.Error()}}
	}
	in.Method = d.root.get("METHOD").word()
	for _, s := range d.series {
		for _, c := range s.events() {
			if len(in.Events)+len(in.Unread) == limit {
				in.Unread = append(in.Unread, fmt.Sprintf("the events after the first %d", limit))
				return in
			}
			slot, _ := d.slot(s, c) // A master has none.
			if when, err := d.span(c); err == nil || in.Method == "REPLY" && !c.has("DTSTART") {
				when.start.zone = cmp.Or(when.start.zone, time.UTC)
				in.Events = append(in.Events, d.event(&series{}, c, when, slot))
			} else {
				in.Unread = append(in.Unread, fmt.Sprintf("the event %.80q: %v", c.text("SUMMARY"), err))
			}
		}
	}
	return in
}

// Answer works out the reply to an invitation, and the change that records it in the calendar. Kept is the calendar's
// copy or the place for one. If the invitation is empty, that copy is answered: one occurrence of it, given a slot.
// The answer is ACCEPTED, DECLINED or TENTATIVE.
func (e Editor) Answer(kept Object, invitation string, slot time.Time, answer string) ([]Change, Event, error) {
	d, answered, err := e.receive(kept, invitation, slot)
	if err != nil {
		return nil, Event{}, err
	}
	when, err := d.span(answered[0])
	if err != nil {
		return nil, Event{}, err
	}
	event, organizer := d.event(&series{}, answered[0], when, slot), answered[0].get("ORGANIZER")
	if event.Organizer == "" || e.isOwn(event.Organizer) {
		return nil, event, errors.New("the event has no organizer, other than the owner, to answer")
	}
	var replies []*component
	var me line
	for _, c := range answered {
		i := attendeeIndex(c, slices.Concat(e.Addresses, e.Schedules)...)
		if i < 0 { // The invitation came through a list, or was forwarded.
			i, c.lines = len(c.lines), append(c.lines, line{name: "ATTENDEE", value: "mailto:" + e.Addresses[0]})
		}
		me = c.lines[i].with("PARTSTAT", answer).with("RSVP", "")
		c.lines[i] = me
		c.set(markName, d.mark)
		names := strings.Fields("UID RECURRENCE-ID SEQUENCE ORGANIZER SUMMARY DTSTART DTEND")
		reply := &component{name: c.name}
		reply.lines = filter(c.lines, func(l line) bool { return slices.Contains(names, l.name) })
		reply.put(me)
		reply.set("DTSTAMP", e.Now.UTC().Format(utcLayout))
		replies = append(replies, reply)
		if kept.Data == "" {
			c.put(organizer.with("SCHEDULE-AGENT", "CLIENT"))
		}
	}
	if kept.Data == "" && answer == "DECLINED" {
		kept.URL = ""
	}
	change := Change{Object: kept, After: d.file("", d.events()), Mark: d.mark, Reaches: []string{event.Organizer}}
	if kept.Data == "" || kept.URL == "" || !e.serverMails(addressOf(me), organizer) {
		change.mail(event.Organizer, "REPLY", e.message(d, "REPLY", replies))
	}
	return []Change{change}, event, nil
}

// receive merges an invitation into the calendar's copy, and returns the events that are being answered.
func (e Editor) receive(kept Object, invitation string, slot time.Time) (*draft, []*component, error) {
	d, err := e.reader().single(cmp.Or(invitation, kept.Data))
	if err != nil {
		return nil, nil, err
	} else if invitation == "" && slot.IsZero() {
		return d, d.events(), nil
	} else if invitation == "" {
		c, err := d.occurrence(slot)
		if !slices.Contains(d.overrides, c) {
			d.overrides = append(d.overrides, c)
		}
		return d, []*component{c}, err
	}
	if method := d.root.get("METHOD").word(); method != "REQUEST" && method != "" || d.uid() == "" {
		return nil, nil, errors.New("the mail's calendar part is not an invitation that can be answered")
	}
	answered, organizer := d.events(), addressOf(d.organizer())
	for _, c := range answered {
		c.children = nil // A stranger's alarm could make the server send mail.
		c.set("ORGANIZER", "mailto:"+organizer)
	}
	if kept.Data == "" {
		return d, answered, nil
	}
	stored, err := e.reader().single(kept.Data)
	if err != nil {
		return nil, nil, err
	} else if addressOf(stored.organizer()) != organizer {
		return nil, nil, errors.New("the calendar has this event from another organizer, so this may be forged")
	}
	return stored, answered, stored.take(d, answered)
}

// take puts an invitation's events in place of the calendar's older ones. Where the calendar already has the same
// version, that one is answered, so that the owner's own notes and alarms stay.
func (d *draft) take(invitation *draft, answered []*component) error {
	for _, zone := range invitation.root.children {
		if tzid := zone.text("TZID"); zone.name == "VTIMEZONE" && d.zones[tzid] == nil {
			d.root.children, d.zones[tzid] = append(d.root.children, zone), invitation.zones[tzid]
		}
	}
	organizer, places := d.organizer(), map[int64]int{}
	for i, c := range d.overrides {
		slot, _ := d.slot(d.series, c)
		places[slot.Unix()] = i
	}
	for i, c := range answered {
		c.put(organizer)
		place := &d.master
		if c.has("RECURRENCE-ID") {
			slot, err := d.slot(d.series, c)
			if err != nil {
				return err
			}
			if _, known := places[slot.Unix()]; !known {
				places[slot.Unix()], d.overrides = len(d.overrides), append(d.overrides, nil)
			}
			place = &d.overrides[places[slot.Unix()]]
		}
		switch old := *place; {
		case old == nil:
			*place = c
		case sequence(old) > sequence(c):
			return errors.New("the calendar has a newer version of this event; answer that one")
		case sequence(old) == sequence(c):
			answered[i] = old
		default:
			c.children, *place = old.children, c
		}
	}
	return nil
}
