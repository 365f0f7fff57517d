package calendar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"sync"

	"envoy/pkg/mail/account"
)

// ErrChanged says that nothing was written, because the event is no longer as it was when it was read.
var ErrChanged = errors.New("the event was changed or removed meanwhile, so it was left as it is")

// Client reaches an owner's calendars. It is safe for concurrent use, and connects only when asked.
type Client struct {
	Owner
	Account account.Account // it has no URL if there is no CalDAV server
	Name    string          // of the calendar for new events
	Feeds   []string

	discovery sync.Mutex
	server    Server
}

// Object is the iCalendar text of one event with all its occurrences. It has no URL if no server keeps it.
type Object struct {
	URL  string `json:"url,omitempty"`
	Data string `json:"data,omitempty"` // empty if the event does not exist
}

// Listing is what is on in a period.
type Listing struct {
	Events []Event  // in order of their start
	Unread []string // each event, calendar or feed that could not be read, with the cause
}

// query returns the events of one calendar that pass a filter (RFC 4791 section 7.8).
func (c *Client) query(ctx context.Context, calendar, filter string) ([]resource, error) {
	found, err := c.ask(ctx, "REPORT", calendar, "1", `<C:calendar-query `+namespaces+`>`+
		`<prop><getetag/><C:calendar-data/></prop><C:filter><C:comp-filter name="VCALENDAR">`+
		`<C:comp-filter name="VEVENT">`+filter+`</C:comp-filter></C:comp-filter></C:filter></C:calendar-query>`)
	// iCloud lists the calendar among its events.
	return slices.DeleteFunc(found, func(r resource) bool { return strings.HasSuffix(r.Href, "/") }), err
}

// List returns the occurrences in all calendars and feeds that overlap a period. Of an event that is in several, it
// keeps the first, which is the one on the server.
func (c *Client) List(ctx context.Context, p Period) (all Listing, err error) {
	server, err := c.Discover(ctx)
	if err != nil {
		return all, err
	}
	zones, seen := c.reader(), map[string]bool{}
	add := func(name string, o Object, err error) {
		d, readErr := zones.read(o.Data)
		if err := cmp.Or(err, readErr, ctx.Err()); err != nil {
			all.Unread = append(all.Unread, fmt.Sprintf("%s: %v", name, err))
			return
		}
		found := d.between(p)
		all.Unread = append(all.Unread, found.Unread...)
		for _, e := range found.Events {
			if key := fmt.Sprint(e.UID, e.Start.Unix(), e.End.Unix(), e.Free, e.Title); !seen[key] {
				e.URL, seen[key] = o.URL, true
				all.Events = append(all.Events, e)
			}
		}
	}
	// The server does not know the owner's zone, which places all-day and floating events, so it is asked for more.
	period := fmt.Sprintf(`<C:time-range start="%s" end="%s"/>`,
		p.Start.Add(-day).UTC().Format(utcLayout), p.End.Add(day).UTC().Format(utcLayout))
	for _, calendar := range server.calendars {
		found, err := c.query(ctx, calendar.Href, period)
		if err != nil {
			add(fmt.Sprintf("the calendar %q", calendar.name()), Object{}, err)
		}
		for _, r := range found {
			add(r.Href, Object{r.Href, cmp.Or(r.Data...)}, nil)
		}
	}
	for i, feed := range c.Feeds {
		text, err := fetchFeed(ctx, feed)
		add(fmt.Sprintf("feed %d", i+1), Object{Data: text}, err)
	}
	slices.SortStableFunc(all.Events, func(a, b Event) int { return a.Start.Compare(b.Start) })
	return all, ctx.Err()
}

// Get reads an event afresh. One that is gone has no data.
func (c *Client) Get(ctx context.Context, ref Ref) (Object, error) {
	if ref.URL != "" {
		a, err := c.get(ctx, ref.URL)
		return Object{ref.URL, a.body}, err
	}
	var failure error
	for _, feed := range c.Feeds {
		text, err := fetchFeed(ctx, feed)
		if data := c.extract(text, ref.UID); data != "" {
			return Object{Data: data}, nil
		}
		failure = cmp.Or(failure, err)
	}
	return Object{}, failure
}

func (c *Client) get(ctx context.Context, address string) (answer, error) {
	a, err := c.dav(ctx, http.MethodGet, address, "", http.Header{"Accept": {"text/calendar"}})
	if a.status == http.StatusNotFound || a.status == http.StatusGone {
		return answer{}, nil
	}
	return a, err
}

// extract returns a file with only the event that has a UID, or "" if the text has none that can be read.
func (c *Client) extract(text, uid string) string {
	d, err := c.reader().read(text)
	if err != nil {
		return ""
	}
	return d.file("", filter(d.root.named("VEVENT"), func(c *component) bool { return c.get("UID").value == uid }))
}

// Find returns the server's copy of the event in an invitation or, if there is none, the place for it.
func (c *Client) Find(ctx context.Context, invitation string) (Object, error) {
	d, err := c.single(invitation)
	server, serverErr := c.Discover(ctx)
	if err := cmp.Or(err, serverErr); err != nil {
		return Object{}, err
	}
	uid := d.events()[0].get("UID").value
	for _, calendar := range server.calendars {
		found, err := c.query(ctx, calendar.Href,
			`<C:prop-filter name="UID"><C:text-match>`+html.EscapeString(uid)+`</C:text-match></C:prop-filter>`)
		if err != nil {
			return Object{}, err
		}
		for _, r := range found {
			if c.extract(cmp.Or(r.Data...), uid) != "" { // The server also matches a part of a UID.
				return c.Get(ctx, Ref{URL: r.Href})
			}
		}
	}
	return Object{URL: server.placeFor(uid)}, nil
}

// Write makes a change on the server, unless the event was edited since it was read. It is safe to repeat.
// It returns the event's text as the server keeps it.
func (c *Client) Write(ctx context.Context, change Change) (string, error) {
	made := func(a answer) bool {
		return change.After == "" && a.body == "" || strings.Contains(a.body, markName+":"+change.Mark)
	}
	if change.URL == "" {
		return change.After, nil
	}
	now, err := c.get(ctx, change.URL)
	method, header := http.MethodPut, http.Header{"Content-Type": {"text/calendar; charset=utf-8"}}
	switch {
	case err != nil || made(now):
		return change.After, err
	case !SameEvents(now.body, change.Data):
		return "", ErrChanged
	case now.body == "":
		header.Set("If-None-Match", "*")
	case now.etag == "":
		return "", errors.New("the server gives no ETag, so a change could overwrite someone else's")
	default:
		header.Set("If-Match", now.etag)
	}
	if change.After == "" {
		method = http.MethodDelete
	}
	a, err := c.dav(ctx, method, change.URL, change.After, header)
	if a.status == http.StatusPreconditionFailed {
		return "", ErrChanged
	}
	// Reading it back also settles a write whose answer was lost.
	now, readErr := c.get(ctx, change.URL)
	if readErr == nil && made(now) {
		return now.body, nil
	} else if readErr != nil && err != nil {
		err = fmt.Errorf("the change may or may not have been made: %w", err)
	}
	return change.After, err
}
