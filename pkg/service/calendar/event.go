// Package calendar reads and changes events on a CalDAV server, reads feeds, and writes the bodies of invitations.
// No error is a fault: a calendar that is down is the trouble of the task that asked for it.
//
// Strangers write invitations, so reading any text takes bounded time, and an event that cannot be read is named.
package calendar

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const dayInWords = "Mon 2006-01-02"

// Owner is the person whose calendar it is.
type Owner struct {
	Zone      *time.Location
	Addresses []string // in small letters
	Hours     Hours
}

// Ref names one occurrence of an event.
type Ref struct {
	URL  string    `json:"url,omitempty"` // empty for an event of a feed or a mail
	UID  string    `json:"uid"`
	Slot time.Time `json:"slot,omitzero"` // where its series puts it, even if it was moved; zero if it does not repeat
}

// Period is a stretch of time. End is not included.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Event is one occurrence. Its texts are whatever its author wrote.
type Event struct {
	Ref
	Period                 // in the owner's zone
	Title, Location, Notes string
	AllDay                 bool
	Free                   bool   // it takes up no time: it is marked so, or the owner declined it
	Repeat                 string // the RRULE of its series
	Organizer              string
	Attendees              []string // each with the name, the address and the answer
	Answer                 string   // the owner's PARTSTAT, if they are invited
}

func (e Event) moved() bool { return !e.Slot.IsZero() && !e.Slot.Equal(e.Start) }

// When gives the event's time in words.
func (e Event) When() string {
	first, last := e.Start.Format(dayInWords), e.End.Add(-time.Second).Format(dayInWords)
	switch {
	case e.Start.IsZero():
		return "no time"
	case e.AllDay && first == last:
		return first + " all day"
	case e.AllDay:
		return first + " to " + last + " all day"
	case first == last || e.End.Equal(e.Start):
		return first + e.Start.Format(" 15:04-") + e.End.Format("15:04")
	}
	return first + e.Start.Format(" 15:04 to ") + e.End.Format(dayInWords+" 15:04")
}

// Repeats gives the event's rule in words. An uncommon rule stays as it is, so that no part of it is hidden.
func (e Event) Repeats() string {
	units := map[string]string{"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
	days := strings.NewReplacer(
		"MO", "Mon", "TU", "Tue", "WE", "Wed", "TH", "Thu", "FR", "Fri", "SA", "Sat", "SU", "Sun", ",", ", ")
	var unit, interval, on, end string
	for part := range strings.SplitSeq(e.Repeat, ";") {
		name, value, _ := strings.Cut(part, "=")
		last, err := time.Parse(utcLayout, value)
		switch {
		case name == "FREQ" && units[value] != "":
			unit = units[value]
		case name == "INTERVAL":
			interval = value
		case name == "BYDAY" && !strings.ContainsAny(value, "0123456789"):
			on = " on " + days.Replace(value)
		case name == "COUNT":
			end += ", " + value + " in all"
		case name == "UNTIL" && err == nil:
			end += ", until " + last.In(e.Start.Location()).Format(dayInWords)
		default:
			return e.Repeat
		}
	}
	if interval != "" && interval != "1" {
		unit = interval + " " + unit + "s"
	}
	return "every " + unit + on + end
}

// String gives the event as one line, in which a long text is cut short.
func (e Event) String() string {
	parts := []string{e.When()}
	add := func(label, text string) {
		if short := fmt.Sprintf("%.500s", text); short != text {
			parts = append(parts, label+short+"…")
		} else if text != "" {
			parts = append(parts, label+text)
		}
	}
	add("", cmp.Or(e.Title, "(no title)"))
	if e.Free {
		add("", "leaves the time free")
	}
	add("at ", e.Location)
	add("repeats ", e.Repeat)
	add("organizer ", e.Organizer)
	add("with ", strings.Join(e.Attendees, ", "))
	add("notes: ", e.Notes)
	return strings.Join(strings.Fields(strings.Join(parts, " | ")), " ")
}
