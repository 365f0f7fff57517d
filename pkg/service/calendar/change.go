package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

const (
	// markName is the property by which a change that is repeated finds that it was made.
	markName  = "X-ENVOY-CHANGE"
	maxObject = 1 << 20
	// newEvent takes a UID and a start.
	newEvent = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:%s\nDTSTART:%s\nEND:VEVENT\nEND:VCALENDAR\n"
)

// Change is one write to the calendar and the mails that go with it. Working it out changes nothing.
type Change struct {
	Object           // the event as it is
	After   string   `json:"after,omitempty"` // the event as it will be; empty deletes it
	Mark    string   `json:"mark"`
	Mails   []Mail   `json:"mails,omitempty"`
	Reaches []string `json:"reaches,omitempty"` // all who will hear of it, from Envoy or from the server

	Was, Event Event `json:"-"` // the occurrence before and after the change, for describing it
}

// Mail is an iMIP message (RFC 6047) for Envoy to send.
type Mail struct {
	Method string   `json:"method"` // REQUEST, CANCEL or REPLY
	To     []string `json:"to"`
	Data   string   `json:"data"`
}

// Extras lists the texts that attendees will get besides the title, place and notes of Event: links,
// attachments, and what other occurrences say.
func (c Change) Extras() (extras []string) {
	const technical = "UID DTSTART DTEND DURATION DTSTAMP CREATED LAST-MODIFIED SEQUENCE RRULE RDATE EXDATE " +
		"RECURRENCE-ID ORGANIZER ATTENDEE STATUS TRANSP CLASS PRIORITY " + markName
	files := []string{c.After} // what the server sends by itself
	if c.Mails != nil {
		files = nil
	}
	for _, m := range c.Mails {
		files = append(files, m.Data)
	}
	shown := map[string]bool{c.Event.Title: true, c.Event.Location: true, c.Event.Notes: true}
	for _, file := range files {
		root, err := parse(file)
		if err != nil {
			continue // a deletion leaves no text
		}
		for _, event := range root.named("VEVENT") {
			for _, l := range event.lines {
				if text := ics.FromText(l.value); !shown[text] && !slices.Contains(strings.Fields(technical), l.name) {
					shown[text], extras = true, append(extras, fmt.Sprintf("%s: %.1000s", l.name, text))
				}
			}
		}
	}
	return extras
}

// Editor works out one change.
type Editor struct {
	Owner
	Server
	Person string // the owner who asks for it
	Sender string // the address that its mails come from
	Mark   string // a short name that no other change has
	Now    time.Time
}

func (e Editor) isOwn(address string) bool {
	return address == e.Sender || slices.Contains(e.Addresses, address) || slices.Contains(e.Schedules, address)
}

// draft is a file with one event, which is being changed.
type draft struct {
	*document
	*series
}

func (o Owner) single(text string) (*draft, error) {
	if text == "" {
		return nil, ErrChanged
	} else if len(text) > maxObject {
		return nil, errors.New("the event is larger than the limit of 1 MB")
	}
	d, err := o.reader().read(text)
	if err != nil {
		return nil, fmt.Errorf("the event cannot be read: %w", err)
	} else if len(d.series) != 1 {
		return nil, fmt.Errorf("the file has %d events, where one is needed", len(d.series))
	}
	return &draft{d, d.series[0]}, nil
}

func (d *draft) organizer() line { return d.events()[0].get("ORGANIZER") }

// file returns the document with these events in place of its own, or "" if there are no events.
func (d *document) file(method string, events []*component) string {
	if len(events) == 0 {
		return ""
	}
	root := &component{d.root.name, slices.Clone(d.root.lines), d.root.except("VEVENT")}
	if method != "" { // A mail says nothing else of the calendar, such as its name.
		root.lines, root.children = nil, root.named("VTIMEZONE")
	}
	root.set("METHOD", method)
	root.set("VERSION", "2.0")
	root.set("PRODID", cmp.Or(root.get("PRODID").value, "-//Envoy//EN"))
	root.children = append(root.children, events...)
	return root.String()
}

func sequence(events ...*component) (highest int) {
	for _, c := range events {
		number, _ := strconv.Atoi(c.get("SEQUENCE").word()) // An absent one is zero.
		highest = max(highest, number)
	}
	return highest
}

// finish turns a draft into a change. Before and after are the events that it touched, as they were and are.
// Each attendee hears once: with the events that they are now invited to, or else with a cancellation.
func (e Editor) finish(was Object, d *draft, before, after []*component) Change {
	next := sequence(slices.Concat(before, d.events())...) + min(len(before), 1)
	if was.URL == "" && before != nil {
		// The text came from a mail or a feed, and attendees may have a later one. The clock is ahead of them all.
		next = max(next, int(e.Now.Unix()/60))
	}
	stamped := slices.Concat(before, after)
	if len(after) == 0 { // An occurrence was cancelled, which changes the series that remains.
		stamped = append(stamped, d.events()...)
	}
	for _, c := range stamped {
		c.set("SEQUENCE", strconv.Itoa(next))
		c.set("DTSTAMP", e.Now.UTC().Format(utcLayout))
		c.set(markName, e.Mark)
	}
	change := Change{Object: was, After: d.file("", d.events()), Mark: e.Mark}
	for _, c := range slices.Concat(after, before) {
		organizer := addressOf(c.get("ORGANIZER"))
		for _, attendee := range c.all("ATTENDEE") {
			address := addressOf(attendee)
			isOrganizer := address == organizer && attendee.params.get("SCHEDULE-AGENT") == ""
			if !e.canMail(address) || organizer == "" || isOrganizer || slices.Contains(change.Reaches, address) {
				continue
			}
			change.Reaches = append(change.Reaches, address)
			invited := func(c *component) bool { return attendeeIndex(c, address) >= 0 }
			switch events := filter(after, invited); {
			case was.URL != "" && e.serverMails(organizer, attendee):
			case len(events) > 0:
				change.mail(e.message(d, "REQUEST", events), address)
			default:
				change.mail(e.message(d, "CANCEL", filter(before, invited)), address)
			}
		}
	}
	return change
}

// canMail is false for Envoy itself, and for an attendee such as a room, which may have no real address.
func (e Editor) canMail(address string) bool {
	parsed, err := mail.ParseAddress(address)
	return err == nil && parsed.Address == address && address != e.Sender
}

// serverMails reports whether the server itself writes to a person on behalf of an address (RFC 6638 section 7.1).
func (e Editor) serverMails(from string, to line) bool {
	agent := cmp.Or(to.params.get("SCHEDULE-AGENT"), "SERVER")
	return slices.Contains(e.Schedules, from) && strings.EqualFold(agent, "SERVER")
}

func attendeeIndex(c *component, addresses ...string) int {
	return slices.IndexFunc(c.lines, func(l line) bool {
		return l.name == "ATTENDEE" && slices.Contains(addresses, addressOf(l))
	})
}

func (c *Change) mail(m Mail, to string) {
	i := slices.IndexFunc(c.Mails, func(other Mail) bool { return other.Data == m.Data })
	if i < 0 {
		i, c.Mails = len(c.Mails), append(c.Mails, m)
	}
	c.Mails[i].To = append(c.Mails[i].To, to)
}

// message writes an iTIP message (RFC 5546). It leaves out the owner's alarms and what is meant for the server.
func (e Editor) message(d *draft, method string, events []*component) Mail {
	if method == "CANCEL" && !events[0].has("RECURRENCE-ID") {
		events = events[:1] // The master stands for the whole series.
	}
	events = clones(events)
	for _, c := range events {
		c.children = nil
		if c.remove(markName); method == "CANCEL" {
			c.set("STATUS", "CANCELLED")
		}
		for i, l := range c.lines {
			if address := addressOf(l); address != "" && (l.name == "ORGANIZER" || l.name == "ATTENDEE") {
				l = l.with("SCHEDULE-AGENT", "").with("SCHEDULE-STATUS", "")
				speaks := (l.name == "ATTENDEE") == (method == "REPLY")
				if l.value = "mailto:" + address; speaks && address != e.Sender {
					l = l.with("SENT-BY", `"mailto:`+e.Sender+`"`)
				}
				c.lines[i] = l
			}
		}
	}
	return Mail{Method: method, Data: d.file(method, events)}
}

// Restore works out the change that takes an event from the text that a change left back to an earlier one. Either
// may be empty. The present text is needed for its SEQUENCE, which other changes may have raised since.
func (e Editor) Restore(left Object, earlier, present string) (Change, error) {
	d, err := e.single(cmp.Or(earlier, left.Data))
	touched, touchedErr := e.single(cmp.Or(left.Data, earlier))
	latest, latestErr := e.single(cmp.Or(present, left.Data, earlier))
	if err := cmp.Or(err, touchedErr, latestErr); err != nil {
		return Change{}, err
	}
	// One more is added for a cancellation, of which no text is left.
	touched.events()[0].set("SEQUENCE", strconv.Itoa(sequence(latest.events()...)+1))
	if earlier == "" {
		d.series = &series{}
	}
	return e.finish(left, d, touched.events(), d.events()), nil
}

// SameEvents reports whether two files say the same, apart from the order of lines and when they were written.
func SameEvents(a, b string) bool {
	substance := func(text string) (lines []string) {
		root, err := parse(text)
		if err != nil {
			return []string{text}
		}
		for _, c := range root.named("VEVENT") {
			c.remove("DTSTAMP", "SEQUENCE", "LAST-MODIFIED", markName)
			lines = append(lines, fmt.Sprint(c.children))
			slot := c.get("RECURRENCE-ID").value
			for _, l := range c.lines {
				params := slices.Sorted(slices.Values(l.params.with("SCHEDULE-STATUS", "").list()))
				lines = append(lines, fmt.Sprint(slot, l.name, params, l.value))
			}
		}
		return slices.Sorted(slices.Values(lines))
	}
	return slices.Equal(substance(a), substance(b))
}
