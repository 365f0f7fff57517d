package calendar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"envoy/pkg/lazy"
)

const (
	day         = 24 * time.Hour
	dateLayout  = "20060102"
	localLayout = "20060102T150405"
	utcLayout   = "20060102T150405Z"
)

var errBackwards = errors.New("it ends before it starts")

// moment is a date or a time in the form in which an event states it.
type moment struct {
	wall   time.Time      // what the clock on the wall shows, held as if it were UTC
	zone   *time.Location // the owner's, for a date or a floating time
	tzid   string
	layout string
}

func wallOf(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func (m moment) allDay() bool { return m.layout == dateLayout }

// at returns another wall time in m's form.
func (m moment) at(wall time.Time) moment {
	m.wall = wall
	return m
}

// instant follows RFC 5545 section 3.3.5, which time.Date does not promise: a time that the clocks skip or show twice
// has the offset from before they changed.
func (m moment) instant() time.Time {
	withOffsetOf := func(t time.Time) time.Time { return m.wall.Add(t.Sub(wallOf(t, m.zone))) }
	early, late := withOffsetOf(m.wall.Add(-day)), withOffsetOf(m.wall.Add(day))
	if !wallOf(early, m.zone).Equal(m.wall) && wallOf(late, m.zone).Equal(m.wall) {
		return late
	}
	return early
}

// align restates other in m's form. Programs often write an exception in another form than the start of its series.
func (m moment) align(other moment) moment {
	wall := other.wall
	if other.tzid != m.tzid && other.tzid != "" || other.layout == utcLayout {
		wall = wallOf(other.instant(), m.zone)
	}
	switch {
	case m.allDay() && !wall.Equal(wall.Truncate(day)):
		wall = other.wall.Truncate(day)
	case other.allDay():
		wall = wall.Add(m.wall.Sub(m.wall.Truncate(day)))
	}
	return m.at(wall)
}

func (m moment) line(name string) line {
	l := line{name: name, value: m.wall.Format(m.layout)}
	if m.allDay() {
		return l.with("VALUE", "DATE")
	} else if strings.ContainsAny(m.tzid, ",;:") {
		return l.with("TZID", `"`+m.tzid+`"`)
	}
	return l.with("TZID", m.tzid)
}

func (d *document) moment(l line) (m moment, err error) {
	m = moment{zone: d.Zone, layout: localLayout}
	switch value := l.word(); {
	case len(value) == len(dateLayout):
		m.layout = dateLayout
	case strings.HasSuffix(value, "Z"):
		m.zone, m.layout = time.UTC, utcLayout
	case l.params.get("TZID") != "":
		m.tzid = l.params.get("TZID")
		if m.zone, err = d.zone(m.tzid); err != nil {
			return m, err
		}
	}
	if m.wall, err = time.Parse(m.layout, l.word()); err != nil {
		return m, fmt.Errorf("%.40q is not a date or a time", l.value)
	}
	if strings.EqualFold(l.params.get("VALUE"), "DATE") {
		m = moment{wall: m.wall.Truncate(day), zone: d.Zone, layout: dateLayout}
	}
	return m, nil
}

// moments reads all of an event's EXDATE or RDATE lists, in the form of its start.
func (d *document) moments(c *component, name string, start moment) (list []moment, err error) {
	for _, l := range c.all(name) {
		params := pairs(fmt.Sprintf(`TZID="%.200s";VALUE=%.9s`, l.params.get("TZID"), l.params.get("VALUE")))
		for value := range strings.SplitSeq(strings.TrimRight(l.value, ", "), ",") {
			m, err := d.moment(line{name, params, value})
			if err != nil {
				return nil, err
			}
			list = append(list, start.align(m))
		}
	}
	return list, nil
}

// span is when an event begins and how long it lasts. Days follow the clocks when they change, and the rest does not.
type span struct {
	start      moment
	days, rest time.Duration
}

func (s span) end() time.Time { return s.start.at(s.start.wall.Add(s.days)).instant().Add(s.rest) }

var durationPattern = lazy.Regexp(`^\+?P(?:(\d{1,3})W)?(?:(\d{1,4})D)?T?(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?$`)

func (d *document) span(c *component) (s span, err error) {
	if s.start, err = d.moment(c.get("DTSTART")); err != nil {
		return s, fmt.Errorf("its start: %w", err)
	}
	if c.has("DTEND") {
		end, err := d.moment(c.get("DTEND"))
		if err != nil {
			return s, fmt.Errorf("its end: %w", err)
		}
		if s.start.allDay() {
			s.days = s.start.align(end).wall.Sub(s.start.wall)
		} else if end.layout == localLayout && end.tzid == "" {
			s.rest = s.start.align(end).instant().Sub(s.start.instant())
		} else {
			s.rest = end.instant().Sub(s.start.instant())
		}
	} else if c.has("DURATION") {
		match := durationPattern().FindStringSubmatch(c.get("DURATION").word())
		if match == nil {
			return s, fmt.Errorf("%.40q is not a duration", c.get("DURATION").value)
		}
		part := func(i int, unit time.Duration) time.Duration {
			count, _ := strconv.Atoi(match[i]) // An absent part is zero.
			return time.Duration(count) * unit
		}
		s.days, s.rest = part(1, 7*day)+part(2, day), part(3, time.Hour)+part(4, time.Minute)+part(5, time.Second)
	}
	if s.days < 0 || s.rest < 0 {
		return s, errBackwards
	} else if s.start.allDay() {
		s.days, s.rest = max(s.days+s.rest.Truncate(day), day), 0
	}
	return s, nil
}

// write makes s the time of an event.
func (s span) write(c *component) {
	c.remove("DURATION")
	c.put(s.start.line("DTSTART"))
	c.put(s.start.at(wallOf(s.end(), s.start.zone)).line("DTEND"))
}
