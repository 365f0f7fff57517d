package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Describe puts the first events of a mail's calendar file into words. A series is one event.
func (o Owner) Describe(text string) string {
	const limit = 20
	d, err := o.reader().read(text[:min(len(text), maxObject)])
	if err != nil {
		return "This calendar file cannot be read, or is larger than 1 MB."
	}
	lines := []string{fmt.Sprintf("Calendar file, method %.20q:", cmp.Or(d.root.get("METHOD").word(), "PUBLISH"))}
	events := d.root.named("VEVENT")
	for _, c := range events[:min(len(events), limit)] {
		event, err := (&draft{d, &series{}}).eventOf(c)
		if lines = append(lines, event.String()); err != nil {
			lines = append(lines, "Its time cannot be read: "+err.Error())
		} else if !event.Slot.IsZero() {
			lines = append(lines, "It is only one occurrence of a series: "+event.Slot.In(o.Zone).Format(dayInWords))
		}
	}
	if len(events) > limit {
		lines = append(lines, fmt.Sprintf("It has %d more events.", len(events)-limit))
	}
	return strings.Join(lines, "\n")
}

// Answer works out the reply to an invitation, and the change that records it in the calendar. Kept is the calendar's
// copy or the place for one. If the invitation is empty, that copy is answered: one occurrence of it, given a slot.
// The answer is a PARTSTAT, such as ACCEPTED.
func (e Editor) Answer(kept Object, invitation string, slot time.Time, answer string) (Change, error) {
	d, answered, err := e.receive(kept, invitation, slot)
	if err != nil {
		return Change{}, err
	}
	event, err := d.eventOf(answered[0])
	if err != nil || !e.canMail(event.Organizer) || e.isOwn(event.Organizer) {
		return Change{}, cmp.Or(err, errors.New("the event has no organizer, other than the owner, to answer"))
	}
	organizer, replies := answered[0].get("ORGANIZER"), clones(answered)
	for n, c := range answered {
		i := attendeeIndex(c, e.Person)
		if i < 0 {
			i = attendeeIndex(c, slices.Concat(e.Addresses, e.Schedules)...)
		}
		if i < 0 { // The invitation came through a list, or was forwarded.
			i, c.lines = len(c.lines), append(c.lines, line{name: "ATTENDEE", value: "mailto:" + e.Person})
		}
		c.lines[i] = c.lines[i].with("PARTSTAT", answer).with("RSVP", "")
		names := strings.Fields("UID RECURRENCE-ID SEQUENCE ORGANIZER DTSTART DTEND")
		replies[n].lines = filter(c.lines, func(l line) bool { return slices.Contains(names, l.name) })
		replies[n].put(c.lines[i])
		replies[n].set("DTSTAMP", e.Now.UTC().Format(utcLayout))
		if c.set(markName, e.Mark); kept.Data == "" {
			c.put(organizer.with("SCHEDULE-AGENT", "CLIENT"))
		}
	}
	if kept.Data == "" && answer == "DECLINED" {
		kept.URL = ""
	}
	change := Change{Object: kept, After: d.file("", d.events()), Mark: e.Mark, Was: event, Event: event}
	change.Reaches = []string{event.Organizer}
	if kept.Data == "" || kept.URL == "" || !e.serverMails(addressOf(replies[0].get("ATTENDEE")), organizer) {
		change.mail(e.message(d, "REPLY", replies), event.Organizer)
	}
	return change, nil
}

// receive merges an invitation into the calendar's copy, and returns the events that are being answered.
func (e Editor) receive(kept Object, invitation string, slot time.Time) (*draft, []*component, error) {
	d, err := e.single(cmp.Or(invitation, kept.Data))
	switch {
	case err != nil:
		return nil, nil, err
	case invitation == "" && slot.IsZero():
		return d, d.events(), nil
	case invitation == "":
		c, err := d.occurrence(slot)
		if err == nil {
			d.add(c)
		}
		return d, []*component{c}, err
	case cmp.Or(d.root.get("METHOD").word(), "REQUEST") != "REQUEST" || !d.events()[0].has("UID"):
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
	stored, err := e.single(kept.Data)
	if err != nil || addressOf(stored.organizer()) != organizer {
		return nil, nil, cmp.Or(err, errors.New("the calendar's copy has another organizer, so this may be forged"))
	}
	for _, zone := range d.root.named("VTIMEZONE") {
		stored.addZone(zone)
	}
	return stored, answered, stored.take(answered)
}

// take puts an invitation's events in place of the calendar's older ones, and makes the list name the calendar's.
// Where the calendar has the same version already, the owner's own notes stay. Their alarms always do.
func (d *draft) take(answered []*component) error {
	organizer, bySlot := d.organizer(), map[int64]*component{}
	for _, c := range d.events() {
		slot, _ := d.slot(d.series, c) // One that cannot be read is replaced by nothing.
		bySlot[slot.Unix()] = c
	}
	for i, c := range answered {
		c.put(organizer)
		slot, err := d.slot(d.series, c)
		switch old := bySlot[slot.Unix()]; {
		case err != nil:
			return err
		case old == nil:
			d.add(c)
		case sequence(old) > sequence(c):
			return errors.New("the calendar has a newer version of this event; answer that one")
		case sequence(old) < sequence(c):
			old.lines, answered[i] = c.lines, old
		default:
			answered[i] = old
		}
	}
	return nil
}
