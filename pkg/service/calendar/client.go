package calendar

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/mail/account"
)

// ErrChanged says that nothing was written, because the event is no longer as it was when it was read.
var ErrChanged = errors.New("the event was changed or removed meanwhile, so it was left as it is")

// Client reaches an owner's calendars. It is safe for concurrent use, and connects only when asked.
type Client struct {
	Owner
	account account.Account
	name    string
	feeds   []string
	http    func() (*http.Client, error)
	server  atomic.Pointer[Server]
}

// New returns a client. The account has no URL if there is no CalDAV server; name is the calendar for new events.
func New(owner Owner, login account.Account, name string, feeds []string) *Client {
	c := &Client{Owner: owner, account: login, name: name, feeds: feeds}
	c.http = sync.OnceValues(c.newHTTP)
	return c
}

// Object is the iCalendar text of one event with all its occurrences. It has no URL if no server keeps it.
type Object struct {
	URL  string `json:"url,omitempty"`
	ETag string `json:"etag,omitempty"`
	Data string `json:"data,omitempty"` // empty if the event does not exist
}

// Listing is what is on in a period.
type Listing struct {
	Events []Event  // in order of their start
	Unread []string // each event, calendar or feed that could not be read, with the cause
}

// query returns the events of one calendar that pass a filter (RFC 4791 section 7.8).
func (c *Client) query(ctx context.Context, calendar Collection, filter string) ([]resource, error) {
	return c.ask(ctx, "REPORT", calendar.URL, "1", `<C:calendar-query `+namespaces+`>`+
		`<prop><getetag/><C:calendar-data/></prop><C:filter><C:comp-filter name="VCALENDAR">`+
		`<C:comp-filter name="VEVENT">`+filter+`</C:comp-filter></C:comp-filter></C:filter></C:calendar-query>`)
}

// List returns the occurrences in all calendars and feeds that overlap a period.
func (c *Client) List(ctx context.Context, from, until time.Time) (Listing, error) {
	server, err := c.Discover(ctx)
	if err != nil {
		return Listing{}, err
	}
	// The server does not know the owner's zone, which places all-day and floating events, so it is asked for more.
	period := fmt.Sprintf(`<C:time-range start="%s" end="%s"/>`,
		from.Add(-day).UTC().Format(utcLayout), until.Add(day).UTC().Format(utcLayout))
	parts := make([]Listing, len(server.Calendars)+len(c.feeds))
	var group errgroup.Group
	group.SetLimit(4)
	for i, calendar := range server.Calendars {
		group.Go(func() error {
			found, err := c.query(ctx, calendar, period)
			parts[i] = c.listing(ctx, fmt.Sprintf("the calendar %q", calendar.Name), found, err, Period{from, until})
			return ctx.Err()
		})
	}
	for i, feed := range c.feeds {
		group.Go(func() error {
			text, err := fetchFeed(ctx, feed)
			name, found := fmt.Sprintf("feed %d", i+1), []resource{{Data: []string{text}}}
			parts[len(server.Calendars)+i] = c.listing(ctx, name, found, err, Period{from, until})
			return ctx.Err()
		})
	}
	err = group.Wait()
	return merge(parts), err
}

// listing reads what one calendar or feed sent, or notes why it sent nothing.
func (c *Client) listing(ctx context.Context, name string, found []resource, err error, p Period) Listing {
	if err != nil {
		return Listing{Unread: []string{fmt.Sprintf("%s: %v", name, err)}}
	}
	var l Listing
	zones := c.reader()
	for _, r := range found {
		if ctx.Err() != nil || strings.HasSuffix(r.Href, "/") { // iCloud lists the calendar among its events.
			continue
		}
		d, err := zones.read(cmp.Or(r.Data...))
		if err != nil {
			l.Unread = append(l.Unread, fmt.Sprintf("%s: %v", strings.TrimSpace(name+" "+r.Href), err))
			continue
		}
		events, unread := d.between(p.Start, p.End)
		for i := range events {
			events[i].URL = r.Href
		}
		l.Events, l.Unread = append(l.Events, events...), append(l.Unread, unread...)
	}
	return l
}

// merge sorts the events. Of one that is in several calendars it keeps the first, which is the one on the server.
func merge(parts []Listing) (all Listing) {
	seen := map[string]bool{}
	for _, part := range parts {
		all.Unread = append(all.Unread, part.Unread...)
		for _, e := range part.Events {
			if key := fmt.Sprint(e.UID, e.Start.Unix(), e.End.Unix(), e.Free, e.Title); !seen[key] {
				seen[key], all.Events = true, append(all.Events, e)
			}
		}
	}
	slices.SortStableFunc(all.Events, func(a, b Event) int { return a.Start.Compare(b.Start) })
	return all
}

// Get reads an event afresh. One that is gone has no data.
func (c *Client) Get(ctx context.Context, address string) (Object, error) {
	if c.account.URL == nil {
		return Object{}, errors.New("the config no longer has a calendar server")
	}
	a, err := c.dav(ctx, http.MethodGet, address, "", http.Header{"Accept": {"text/calendar"}})
	if err != nil || a.status == http.StatusNotFound || a.status == http.StatusGone {
		return Object{URL: address}, err
	}
	return Object{address, a.etag, a.body}, a.err()
}

// Find returns the event with a UID or, if there is none, the place for it.
func (c *Client) Find(ctx context.Context, uid string) (Object, error) {
	server, err := c.Discover(ctx)
	if err != nil {
		return Object{}, err
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(uid)) // A builder takes every write.
	for _, calendar := range server.Calendars {
		found, err := c.query(ctx, calendar,
			`<C:prop-filter name="UID"><C:text-match>`+escaped.String()+`</C:text-match></C:prop-filter>`)
		if err != nil {
			return Object{}, err
		}
		for _, r := range found { // The server also matches a part of a UID.
			if d, err := c.reader().single(cmp.Or(r.Data...)); err == nil && d.uid() == uid {
				return c.Get(ctx, r.Href)
			}
		}
	}
	return Object{URL: placeFor(server.SaveTo)}, nil
}

// Write makes a change on the server, unless the event was edited since it was read. It is safe to repeat.
// It returns the event's text as the server keeps it.
func (c *Client) Write(ctx context.Context, change Change) (string, error) {
	now, err := c.Get(ctx, change.URL)
	switch {
	case err != nil:
		return "", err
	case change.madeIn(now):
		return change.After, nil
	case now.ETag != change.ETag:
		return "", ErrChanged
	case now.Data != "" && now.ETag == "":
		return "", errors.New("the server gives no ETag, so a change could overwrite someone else's")
	}
	method, header := http.MethodPut, http.Header{"Content-Type": {"text/calendar; charset=utf-8"}}
	if change.After == "" {
		method = http.MethodDelete
	}
	if change.Data == "" {
		header.Set("If-None-Match", "*")
	} else {
		header.Set("If-Match", change.ETag)
	}
	a, err := c.dav(ctx, method, change.URL, change.After, header)
	if a.status == http.StatusPreconditionFailed {
		return "", ErrChanged
	} else if err == nil {
		err = a.err()
	}
	// Reading it back also settles a write whose answer was lost.
	now, readErr := c.Get(ctx, change.URL)
	switch {
	case readErr == nil && change.madeIn(now):
		return now.Data, nil
	case readErr != nil && err != nil:
		return "", fmt.Errorf("the change may or may not have been made: %w", err)
	}
	return change.After, err
}
