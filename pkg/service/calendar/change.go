package calendar

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// markName is the property by which a change that is repeated finds that it was made.
	markName  = "X-ENVOY-CHANGE"
	maxObject = 1 << 20
	emptyFile = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Envoy//EN\r\nEND:VCALENDAR\r\n"
)

// Change is one write to the calendar and the mails that go with it. Working it out changes nothing.
type Change struct {
	Object           // the event as it is
	After   string   `json:"after,omitempty"` // the event as it will be; empty deletes it
	Mark    string   `json:"mark"`
	Mails   []Mail   `json:"mails,omitempty"`
	Reaches []string `json:"reaches,omitempty"` // all who will hear of it, from Envoy or from the server
}

func (c *Change) madeIn(o Object) bool {
	return c.After == "" && o.Data == "" || strings.Contains(o.Data, markName+":"+c.Mark)
}

// Mail is an iMIP message (RFC 6047) for Envoy to send.
type Mail struct {
	Method string   `json:"method"` // REQUEST, CANCEL or REPLY
	To     []string `json:"to"`
	Data   string   `json:"data"`
}

// Editor works out changes.
type Editor struct {
	Owner
	Server
	Organizer string // of new events
	Sender    string // the address that Envoy's mails come from
	Now       time.Time
}

func (e Editor) isOwn(address string) bool {
	return address == e.Sender || slices.Contains(e.Addresses, address) || slices.Contains(e.Schedules, address)
}

func placeFor(calendar string) string {
	if calendar == "" {
		return ""
	}
	return calendar + rand.Text() + ".ics"
}

// draft is a file with one event, which is being changed.
type draft struct {
	*document
	*series
	mark string
}

func (r reader) single(text string) (*draft, error) {
	if len(text) > maxObject {
		return nil, errors.New("the event is larger than the limit of 1 MB")
	}
	d, err := r.read(text)
	if err != nil {
		return nil, fmt.Errorf("the event cannot be read: %w", err)
	} else if len(d.series) != 1 {
		return nil, fmt.Errorf("the file has %d events, where one is needed", len(d.series))
	}
	return &draft{d, d.series[0], rand.Text()}, nil
}

func (d *draft) uid() string { return d.events()[0].get("UID").value }

func (d *draft) organizer() line { return d.events()[0].get("ORGANIZER") }

// file returns the draft's file with these events in it, or "" if there are none.
func (d *draft) file(method string, events []*component) string {
	if len(events) == 0 {
		return ""
	}
	root := d.root.clone()
	root.set("METHOD", method)
	root.set("VERSION", "2.0")
	root.set("PRODID", cmp.Or(root.get("PRODID").value, "-//Envoy//EN"))
	root.children = append(filter(root.children, func(c *component) bool { return c.name == "VTIMEZONE" }), events...)
	return root.String()
}

func sequence(events ...*component) (highest int) {
	for _, c := range events {
		number, _ := strconv.Atoi(c.get("SEQUENCE").word()) // An absent one is zero.
		highest = max(highest, number)
	}
	return highest
}

func clones(events []*component) (copies []*component) {
	for _, c := range events {
		copies = append(copies, c.clone())
	}
	return copies
}

// finish turns a draft into a change. Before and after are the events that it touched, as they were and are.
// Each attendee hears once: with the events that they are now invited to, or else with a cancellation.
func (e Editor) finish(was Object, d *draft, before, after []*component) Change {
	next := "0"
	if len(before) > 0 {
		next = strconv.Itoa(sequence(slices.Concat(before, d.events())...) + 1)
	}
	stamped := slices.Concat(before, after)
	if len(after) == 0 { // An occurrence was cancelled, which changes the series that remains.
		stamped = append(stamped, d.events()...)
	}
	for _, c := range stamped {
		c.set("SEQUENCE", next)
		c.set("DTSTAMP", e.Now.UTC().Format(utcLayout))
		c.set(markName, d.mark)
	}
	change := Change{Object: was, After: d.file("", d.events()), Mark: d.mark}
	for _, c := range slices.Concat(after, before) {
		organizer := addressOf(c.get("ORGANIZER"))
		for _, attendee := range c.all("ATTENDEE") {
			address := addressOf(attendee)
			isOrganizer := address == organizer && attendee.param("SCHEDULE-AGENT") == ""
			if address == "" || organizer == "" || isOrganizer || slices.Contains(change.Reaches, address) {
				continue
			}
			change.Reaches = append(change.Reaches, address)
			if was.URL != "" && e.serverMails(organizer, attendee) {
				continue
			}
			invited := func(c *component) bool { return attendeeIndex(c, address) >= 0 }
			if events := filter(after, invited); len(events) > 0 {
				change.mail(address, "REQUEST", e.message(d, "REQUEST", events))
			} else {
				change.mail(address, "CANCEL", e.message(d, "CANCEL", filter(before, invited)))
			}
		}
	}
	return change
}

// serverMails reports whether the server itself writes to a person on behalf of an address (RFC 6638 section 7.1).
func (e Editor) serverMails(from string, to line) bool {
	agent := strings.ToUpper(to.param("SCHEDULE-AGENT"))
	return slices.Contains(e.Schedules, from) && (agent == "" || agent == "SERVER")
}

func attendeeIndex(c *component, addresses ...string) int {
	return slices.IndexFunc(c.lines, func(l line) bool {
		return l.name == "ATTENDEE" && slices.Contains(addresses, addressOf(l))
	})
}

func (c *Change) mail(to, method, data string) {
	if i := slices.IndexFunc(c.Mails, func(m Mail) bool { return m.Data == data }); i >= 0 {
		c.Mails[i].To = append(c.Mails[i].To, to)
	} else {
		c.Mails = append(c.Mails, Mail{method, []string{to}, data})
	}
}

// message writes an iTIP message (RFC 5546). It leaves out the owner's alarms and what is meant for the server.
func (e Editor) message(d *draft, method string, events []*component) string {
	if method == "CANCEL" && !events[0].has("RECURRENCE-ID") {
		events = events[:1] // The master stands for the whole series.
	}
	events = clones(events)
	speaker := "ORGANIZER"
	if method == "REPLY" {
		speaker = "ATTENDEE"
	}
	for _, c := range events {
		c.children = nil
		if c.remove(markName); method == "CANCEL" {
			c.set("STATUS", "CANCELLED")
		}
		for i, l := range c.lines {
			if address := addressOf(l); address != "" && (l.name == "ORGANIZER" || l.name == "ATTENDEE") {
				l = l.with("SCHEDULE-AGENT", "").with("SCHEDULE-STATUS", "")
				if l.value = "mailto:" + address; l.name == speaker && address != e.Sender {
					l = l.with("SENT-BY", `"mailto:`+e.Sender+`"`)
				}
				c.lines[i] = l
			}
		}
	}
	return d.file(method, events)
}

// Restore works out the change that brings an event back to an earlier text, which may be empty. It returns
// ErrChanged unless the event is still as the change that is being taken back left it.
func (e Editor) Restore(now Object, left, earlier string) (Change, error) {
	if !slices.Equal(substance(now.Data), substance(left)) {
		return Change{}, ErrChanged
	}
	d, err := e.reader().single(cmp.Or(earlier, now.Data))
	if err != nil {
		return Change{}, err
	}
	before := clones(d.events()) // For an event that was deleted, this raises SEQUENCE to that of its cancellation.
	if current, err := e.reader().single(now.Data); err == nil {
		before = current.events()
	} else {
		before[0].set("SEQUENCE", strconv.Itoa(sequence(before...)+1))
	}
	if earlier == "" {
		d.series = &series{}
	}
	return e.finish(now, d, before, d.events()), nil
}

// substance lists what a file's events say, apart from the order of lines and the records of when they were written.
func substance(text string) (lines []string) {
	root, err := parse(text)
	if err != nil {
		return nil
	}
	for _, c := range filter(root.children, func(c *component) bool { return c.name == "VEVENT" }) {
		c.remove("DTSTAMP", "SEQUENCE", "LAST-MODIFIED", markName)
		for _, l := range c.lines {
			params := slices.Sorted(slices.Values(l.with("SCHEDULE-STATUS", "").params))
			lines = append(lines, fmt.Sprint(c.get("RECURRENCE-ID").value, l.name, params, l.value, c.children))
		}
	}
	slices.Sort(lines)
	return lines
}
