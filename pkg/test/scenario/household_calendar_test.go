package scenario

import (
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"

	"envoy/pkg/test/testbed/world"
)

func (s *home) fillCalendar(l life) {
	s.calendar = s.Calendar()
	for _, old := range l.Event {
		e := world.Event{Title: old.Title, Start: old.Start, Length: time.Duration(old.Minutes) * time.Minute}
		for _, name := range old.With {
			address, err := mail.ParseAddress(l.People[name])
			s.Must(err)
			e.With = append(e.With, address.Address)
		}
		if old.Weekly {
			e.Lines = append(e.Lines, "RRULE:FREQ=WEEKLY")
		}
		if old.Place != "" {
			e.Lines = append(e.Lines, "LOCATION:"+old.Place)
		}
		s.calendar.Put(e)
	}
}

// diaryEntry is one occurrence of an event. People is its organiser and its attendees.
type diaryEntry struct {
	Title      string
	Start, End time.Time
	People     []string
}

func (e diaryEntry) same(other diaryEntry) bool {
	return e.Title == other.Title && e.Start.Equal(other.Start) && e.End.Equal(other.End) &&
		slices.Equal(e.People, other.People)
}

// vevent is an event's iCalendar text. The checks read it themselves, so as not to rely on the code under test.
type vevent string

func (v vevent) values(name string) (all []string) {
	property := regexp.MustCompile(`(?m)^` + name + `(?:;(?:"[^"]*"|[^:"])*)?:([^\r\n]*)`)
	for _, found := range property.FindAllStringSubmatch(string(v), -1) {
		all = append(all, found[1])
	}
	return all
}

func (v vevent) value(name string) string { return strings.Join(v.values(name), ",") }

// times reads every time as UTC, which is the household's zone.
func (v vevent) times(name string) (all []time.Time) {
	for text := range strings.SplitSeq(v.value(name), ",") {
		for _, layout := range []string{"20060102T150405Z", "20060102T150405", "20060102"} {
			if t, err := time.Parse(layout, text); err == nil {
				all = append(all, t)
			}
		}
	}
	return all
}

var (
	eventText     = regexp.MustCompile(`(?s)BEGIN:VEVENT.*?END:VEVENT`)
	declinedByAda = regexp.MustCompile(`(?m)^ATTENDEE.*PARTSTAT=DECLINED.*:` + regexp.QuoteMeta(world.Owner))
)

// allEvents is what Ada's calendar shows for the first half of 2027, cancelled and declined events aside.
func (s *home) allEvents() (all []diaryEntry) {
	texts := eventText.FindAllString(s.calendar.Text(), -1)
	replaced := map[string][]time.Time{}
	for _, text := range texts {
		v := vevent(text)
		replaced[v.value("UID")] = append(replaced[v.value("UID")], v.times("RECURRENCE-ID")...)
	}
	for _, text := range texts {
		v := vevent(text)
		if v.value("STATUS") == "CANCELLED" || declinedByAda.MatchString(text) {
			continue
		}
		starts, length := v.times("DTSTART"), time.Duration(0)
		if ends := v.times("DTEND"); ends != nil {
			length = ends[0].Sub(starts[0])
		}
		if v.value("RRULE") != "" {
			rule, err := rrule.StrToRRule(v.value("RRULE"))
			s.Must(err)
			rule.DTStart(starts[0])
			skipped := append(v.times("EXDATE"), replaced[v.value("UID")]...)
			starts = slices.DeleteFunc(rule.Between(starts[0], march(1, 0, 0).AddDate(0, 4, 0), true),
				func(start time.Time) bool { return slices.ContainsFunc(skipped, start.Equal) })
		}
		var people []string
		for _, person := range append(v.values("ORGANIZER"), v.values("ATTENDEE")...) {
			people = append(people, strings.TrimPrefix(strings.ToLower(person), "mailto:"))
		}
		for _, start := range starts {
			all = append(all, diaryEntry{v.value("SUMMARY"), start, start.Add(length), people})
		}
	}
	return all
}

// events returns the events that overlap a stretch of time.
func (s *home) events(from, to time.Time) []diaryEntry {
	return slices.DeleteFunc(s.allEvents(), func(e diaryEntry) bool {
		return !e.Start.Before(to) || !e.End.After(from)
	})
}

// startingAt returns the events with that start whose title matches a regular expression, in any case.
func (s *home) startingAt(title string, start time.Time) []diaryEntry {
	pattern := regexp.MustCompile("(?i)" + title)
	return slices.DeleteFunc(s.allEvents(), func(e diaryEntry) bool {
		return !e.Start.Equal(start) || !pattern.MatchString(e.Title)
	})
}

// booked fails the test unless there is exactly one such event, and returns it.
func (s *home) booked(title string, start time.Time, length time.Duration) diaryEntry {
	s.T.Helper()
	found := s.startingAt(title, start)
	if len(found) != 1 || found[0].End.Sub(start) != length {
		around := s.events(start.Add(-day), start.Add(day))
		s.T.Fatalf("want one %q at %s for %s, among %v", title, start, length, around)
	}
	return found[0]
}

// gone fails the test if there is such an event.
func (s *home) gone(title string, start time.Time) {
	s.T.Helper()
	if found := s.startingAt(title, start); len(found) > 0 {
		s.T.Errorf("%v should not be on the calendar", found)
	}
}
