package message

import (
	"strings"
	"time"
)

var (
	calendarLine   = pattern(`(?m)^([A-Z-]+)((?:;(?:"[^"\n]*"|[^":\n])*)?):(?i:mailto:)?(.*)`)
	calendarLabels = map[string]string{
		"METHOD": "Calendar", "SUMMARY": "Event", "DTSTART": "Starts", "DTEND": "Ends", "DURATION": "Lasts",
		"RRULE": "Repeats", "LOCATION": "Where", "ORGANIZER": "Organiser", "ATTENDEE": "Attendee",
		"STATUS": "Status", "DESCRIPTION": "Details",
	}
	calendarTimes = map[string]string{
		"20060102":         "Mon 2 Jan 2006",
		"20060102T150405":  "Mon 2 Jan 2006 15:04",
		"20060102T150405Z": "Mon 2 Jan 2006 15:04 UTC",
	}
)

// summariseCalendar puts the first events of an iCalendar (RFC 5545) into readable lines.
func summariseCalendar(text string) string {
	var lines []string
	unescape, skip := strings.NewReplacer(`\n`, " ", `\N`, " ", `\,`, ",", `\;`, ";", `\\`, `\`), false
	unfolded := strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "").Replace(text)
	for _, m := range calendarLine().FindAllStringSubmatch(unfolded, 500) {
		value := oneLine(unescape.Replace(m[3]))
		if value == "VTIMEZONE" || value == "VALARM" {
			skip = m[1] == "BEGIN"
		}
		for layout, readable := range calendarTimes {
			if t, err := time.Parse(layout, value); err == nil && strings.HasPrefix(m[1], "DT") {
				value = t.Format(readable)
			}
		}
		if _, params := parseParams(m[2]); calendarLabels[m[1]] != "" && value != "" && !skip {
			value = params["cn"] + " " + value + " " + params["tzid"] + " " + strings.ToLower(params["partstat"])
			lines = append(lines, calendarLabels[m[1]]+": "+oneLine(value))
		}
	}
	return strings.Join(lines, "\n")
}
