package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// maxSteps limits how many occurrences of one rule are looked at.
const maxSteps = 50_000

func ruleOf(c *component) pairs { return pairs(strings.ReplaceAll(c.get("RRULE").word(), " ", "")) }

// starts returns an event's own start, its RDATEs, and what its rule gives between two wall times.
func (d *document) starts(c *component, start moment, from, until time.Time) ([]moment, error) {
	if c.has("EXRULE") || len(c.all("RRULE")) > 1 {
		return nil, errors.New("it has several rules for repeating")
	}
	list, err := d.moments(c, "RDATE", start)
	if err != nil {
		return nil, err
	}
	repeats, err := d.expand(ruleOf(c), start, from, until)
	return append(append(list, start), repeats...), err
}

// expand returns what a rule gives between two wall times, both included. It takes a bounded time for any rule.
func (d *document) expand(rule pairs, start moment, from, until time.Time) (list []moment, err error) {
	if rule == "" {
		return nil, nil
	}
	unusable := fmt.Errorf("it repeats by a rule that Envoy cannot follow, %.80q", rule)
	defer func() {
		if recover() != nil { // The library indexes past its tables for rules such as a month's 53rd Monday.
			list, err = nil, unusable
		}
	}()
	text := string(rule.with("UNTIL", ""))
	o, err := rrule.StrToROption(text)
	if err != nil || len(text) > 300 || o.Freq > rrule.DAILY || o.Interval > 1000 || len(o.Bysetpos) > 8 ||
		max(len(o.Byhour), 1)*max(len(o.Byminute), 1)*max(len(o.Bysecond), 1) > 48 {
		return nil, unusable
	}
	if value := rule.get("UNTIL"); value != "" {
		last, err := d.moment(line{value: value})
		if err != nil {
			return nil, unusable
		} else if last = start.align(last); last.wall.Before(until) {
			until = last.wall
		}
	}
	first := start.wall
	if until.Before(first) || until.Before(from) {
		return nil, nil
	} else if days := map[rrule.Frequency]int{rrule.DAILY: 1, rrule.WEEKLY: 7}[o.Freq]; days > 0 && o.Count == 0 {
		period := time.Duration(days*max(o.Interval, 1)) * day
		first = first.Add(max(from.Sub(first)/period-1, 0) * period)
	}
	// The library searches until the year 9999 for a rule that matches nothing. The calendar repeats every 400 years,
	// so the search is moved as close to that year as it can be.
	years := (9999 - until.Year()) / 400 * 400
	o.Dtstart, o.Until = first.AddDate(years, 0, 0), until.AddDate(years, 0, 0)
	repeats, err := rrule.NewRRule(*o)
	if err != nil {
		return nil, unusable
	}
	next := repeats.Iterator()
	for range maxSteps {
		wall, more := next()
		if !more {
			return list, nil
		} else if wall = wall.AddDate(-years, 0, 0); !wall.Before(from) {
			list = append(list, start.at(wall))
		}
	}
	return nil, unusable
}
