package calendar

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	ics "github.com/arran4/golang-ical"
)

// maxZoneRules limits the work that the time zones of one file can cause.
const maxZoneRules = 64

// addZone makes a VTIMEZONE a part of the document, unless it has one of that name. It is worked out on first use.
func (d *document) addZone(definition *component) {
	if tzid := definition.text("TZID"); d.zones[tzid] == nil {
		d.root.children = append(d.root.children, definition)
		d.zones[tzid] = sync.OnceValues(func() (*time.Location, error) { return d.define(definition) })
	}
}

// zone finds a time zone by its IANA name, its Windows name, or else the file's own definition.
func (d *document) zone(tzid string) (*time.Location, error) {
	named, tried := d.known[tzid]
	if !tried {
		if named = ics.WindowsTimezoneToIANA(tzid); named == nil && tzid != "Local" {
			named, _ = time.LoadLocation(tzid) // An unknown name leaves it nil.
		}
		d.known[tzid] = named
	}
	if named != nil {
		return named, nil
	} else if d.zones[tzid] == nil {
		return nil, fmt.Errorf("the time zone %.60q is unknown", tzid)
	}
	return d.zones[tzid]()
}

// define turns a VTIMEZONE into a location. Every event of a calendar repeats the definition, so it is remembered.
func (d *document) define(definition *component) (zone *time.Location, err error) {
	key := definition.String()
	if d.known[key] == nil {
		offsets := map[int64]int{}
		for _, observance := range definition.children {
			if err := d.observe(observance, offsets); err != nil {
				return nil, fmt.Errorf("the time zone %.60q: %w", definition.text("TZID"), err)
			}
		}
		d.known[key], err = location(offsets)
	}
	return d.known[key], err
}

// observe adds to offsets the UTC offset that begins at each change of the clocks, by Unix time.
func (d *document) observe(c *component, offsets map[int64]int) error {
	offset := func(name string) (int, error) {
		t, err := time.Parse("-070000", (c.get(name).word() + "0000000")[:7])
		_, seconds := t.Zone()
		return seconds, err
	}
	from, fromErr := offset("TZOFFSETFROM")
	to, toErr := offset("TZOFFSETTO")
	start, err := d.moment(line{value: c.get("DTSTART").value})
	if cmp.Or(fromErr, toErr, err) != nil {
		return errors.New("it lacks a start or an offset")
	}
	if c.has("RRULE") {
		if d.zoneRules++; d.zoneRules > maxZoneRules || ruleOf(c).get("FREQ") != "YEARLY" {
			return errors.New("it has too many changes")
		}
	}
	for i := range c.lines {
		c.lines[i] = c.lines[i].with("TZID", "") // A definition that names a zone could refer to itself.
	}
	start.zone = time.FixedZone("", from)
	changes, err := d.starts(c, start, time.Unix(0, 0), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))
	for _, change := range changes {
		offsets[change.instant().Unix()] = to
	}
	return err
}

// location writes the offsets as a TZif file (RFC 8536), which is the only way to give package time a new zone.
func location(offsets map[int64]int) (*time.Location, error) {
	kinds := slices.Compact(slices.Sorted(maps.Values(offsets)))
	if len(kinds) == 0 || len(kinds) > 255 {
		return nil, errors.New("a time zone has no offset, or too many")
	}
	header := func(changes, kinds int) []byte {
		h := append([]byte("TZif2"), make([]byte, 27)...)
		for _, count := range []int{changes, kinds, min(kinds, 1)} {
			h = binary.BigEndian.AppendUint32(h, uint32(count))
		}
		return h
	}
	data := append(header(0, 0), header(len(offsets), len(kinds))...)
	var indexes []byte
	for _, at := range slices.Sorted(maps.Keys(offsets)) {
		data = binary.BigEndian.AppendUint64(data, uint64(at))
		indexes = append(indexes, byte(slices.Index(kinds, offsets[at])))
	}
	data = append(data, indexes...)
	for _, offset := range kinds {
		data = append(binary.BigEndian.AppendUint32(data, uint32(offset)), 0, 0)
	}
	return time.LoadLocationFromTZData("", append(data, 0))
}

// definitionOf writes a VTIMEZONE that lists a zone's changes from a year before start until 15 years after it.
func definitionOf(zone *time.Location, start time.Time) *component {
	definition := &component{name: "VTIMEZONE", lines: []line{{name: "TZID", value: zone.String()}}}
	first := start.AddDate(-1, 0, 0).Truncate(day).In(zone)
	// ZoneBounds is no help in finding the changes: it stands still on the last day of a leap year.
	for at := first; at.Year() < start.Year()+15; at = at.Add(30 * time.Minute) {
		before := at.Add(-time.Second)
		if !at.Equal(first) && wallOf(at, zone).Sub(wallOf(before, zone)) == time.Second {
			continue
		}
		observance := &component{name: "STANDARD"}
		if at.IsDST() {
			observance.name = "DAYLIGHT"
		}
		observance.set("DTSTART", wallOf(before, zone).Add(time.Second).Format(localLayout))
		observance.set("TZOFFSETFROM", before.Format("-0700"))
		observance.set("TZOFFSETTO", at.Format("-0700"))
		definition.children = append(definition.children, observance)
	}
	return definition
}
