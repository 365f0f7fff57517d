package calendar

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

const namespaces = `xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"`

// resource is one response of a multistatus (RFC 4918 section 13), with every property that Envoy asks for.
type resource struct {
	Href       string    `xml:"href"`
	Principal  []string  `xml:"propstat>prop>current-user-principal>href"`
	Homes      []string  `xml:"propstat>prop>calendar-home-set>href"`
	Addresses  []string  `xml:"propstat>prop>calendar-user-address-set>href"`
	Outbox     []string  `xml:"propstat>prop>schedule-outbox-URL>href"`
	Names      []string  `xml:"propstat>prop>displayname"`
	Calendar   *struct{} `xml:"propstat>prop>resourcetype>calendar"`
	Components []kind    `xml:"propstat>prop>supported-calendar-component-set>comp"`
	Privileges []grant   `xml:"propstat>prop>current-user-privilege-set>privilege"`
	Data       []string  `xml:"propstat>prop>calendar-data"`
}

type grant struct {
	Granted xml.Name `xml:",any"`
}

type kind struct {
	Name string `xml:"name,attr"`
}

func (r resource) writable() bool {
	for _, p := range r.Privileges {
		if slices.Contains([]string{"all", "write", "write-content"}, p.Granted.Local) {
			return true
		}
	}
	return len(r.Privileges) == 0
}

// Collection is one calendar on the server.
type Collection struct{ Name, URL string }

// Server is what a CalDAV account has.
type Server struct {
	Calendars []Collection
	SaveTo    string   // the URL of the calendar for new events, if one can be written
	Schedules []string // the addresses for which the server itself mails invitations and replies (RFC 6638)
}

// ask makes a PROPFIND or a REPORT. The links in the result are absolute.
func (c *Client) ask(ctx context.Context, method, address, depth, body string) ([]resource, error) {
	header := http.Header{"Depth": {depth}, "Content-Type": {"application/xml; charset=utf-8"}}
	a, err := c.dav(ctx, method, address, xml.Header+body, header)
	if err != nil {
		return nil, err
	}
	var status struct {
		XMLName   xml.Name   `xml:"multistatus"`
		Resources []resource `xml:"response"`
	}
	if err := xml.Unmarshal([]byte(a.body), &status); err != nil {
		return nil, cmp.Or(a.err(), fmt.Errorf("%s did not answer as a CalDAV server: %w", a.url.Host, err))
	}
	absolute := func(link *string) {
		if u, err := a.url.Parse(strings.TrimSpace(*link)); err == nil {
			*link = u.String()
		}
	}
	for i, r := range status.Resources {
		absolute(&status.Resources[i].Href)
		for _, links := range [][]string{r.Principal, r.Homes} {
			for j := range links {
				absolute(&links[j])
			}
		}
	}
	return status.Resources, nil
}

func (c *Client) properties(ctx context.Context, address, depth, names string) ([]resource, error) {
	return c.ask(ctx, "PROPFIND", address, depth, "<propfind "+namespaces+"><prop>"+names+"</prop></propfind>")
}

// principal finds the user's own resource, from the configured URL or else the well-known one (RFC 6764).
func (c *Client) principal(ctx context.Context) (resource, error) {
	var firstErr error
	wellKnown := c.account.URL.Scheme + "://" + c.account.URL.Host + "/.well-known/caldav"
	for _, address := range []string{c.account.URL.String(), wellKnown} {
		found, err := c.properties(ctx, address, "0", "<current-user-principal/>")
		if len(found) > 0 && len(found[0].Principal) > 0 {
			const names = "<C:calendar-home-set/><C:calendar-user-address-set/><C:schedule-outbox-URL/>"
			if found, err = c.properties(ctx, found[0].Principal[0], "0", names); len(found) > 0 {
				return found[0], nil
			}
		}
		if firstErr = cmp.Or(firstErr, err); errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return resource{}, cmp.Or(firstErr, fmt.Errorf("%s has no CalDAV account; check calendar.url", c.account.URL.Host))
}

// Discover finds the account's calendars. With no server, there are none.
func (c *Client) Discover(ctx context.Context) (s Server, err error) {
	if known := c.server.Load(); known != nil {
		return *known, nil
	} else if c.account.URL == nil {
		return s, nil
	}
	user, err := c.principal(ctx)
	if err != nil {
		return s, err
	}
	for _, link := range user.Addresses {
		if address := addressOf(line{value: link}); address != "" && len(user.Outbox) > 0 {
			s.Schedules = append(s.Schedules, address)
		}
	}
	var names []string
	for _, home := range user.Homes {
		found, err := c.properties(ctx, home, "1",
			"<resourcetype/><displayname/><C:supported-calendar-component-set/><current-user-privilege-set/>")
		if err != nil {
			return s, err
		}
		for _, r := range found {
			if r.Calendar == nil || len(r.Components) > 0 && !slices.Contains(r.Components, kind{"VEVENT"}) {
				continue
			}
			name := cmp.Or(strings.TrimSpace(cmp.Or(r.Names...)), path.Base(r.Href))
			s.Calendars, names = append(s.Calendars, Collection{name, r.Href}), append(names, name)
			if s.SaveTo == "" && r.writable() && (c.name == "" || strings.EqualFold(c.name, name)) {
				s.SaveTo = strings.TrimSuffix(r.Href, "/") + "/"
			}
		}
	}
	if len(names) == 0 {
		return s, fmt.Errorf("%s has no calendar at %s; create one there", c.account.Username, c.account.URL.Host)
	} else if s.SaveTo == "" && c.name != "" {
		return s, fmt.Errorf("calendar.name is %q, and must be one of %q that can be written", c.name, names)
	}
	c.server.Store(&s)
	return s, nil
}
