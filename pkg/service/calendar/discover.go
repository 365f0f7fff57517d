package calendar

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	Components []element `xml:"propstat>prop>supported-calendar-component-set>comp"`
	Privileges []element `xml:"propstat>prop>current-user-privilege-set>privilege"`
	Data       []string  `xml:"propstat>prop>calendar-data"`
}

type element struct {
	Name  string   `xml:"name,attr"`
	Child xml.Name `xml:",any"`
}

func (r resource) name() string {
	return cmp.Or(strings.TrimSpace(cmp.Or(r.Names...)), path.Base(r.Href))
}

func (r resource) writable() bool {
	grants := func(p element) bool { return slices.Contains([]string{"all", "write", "write-content"}, p.Child.Local) }
	return len(r.Privileges) == 0 || slices.ContainsFunc(r.Privileges, grants)
}

// Server is what a CalDAV account has.
type Server struct {
	SaveTo, SaveName string   // the URL and the name of the calendar for new events, if one can be written
	Schedules        []string // the addresses for which the server itself mails invitations and replies (RFC 6638)
	calendars        []resource
}

// placeFor returns the URL for a new event, or "" if no calendar can be written.
func (s Server) placeFor(uid string) string {
	if s.SaveTo == "" {
		return ""
	}
	return fmt.Sprintf("%s/%.16x.ics", strings.TrimSuffix(s.SaveTo, "/"), sha256.Sum256([]byte(uid)))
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
		return nil, fmt.Errorf("%s did not answer as a CalDAV server: %w", a.url.Host, err)
	}
	absolute := func(links ...string) []string {
		for i, link := range links {
			if u, err := a.url.Parse(strings.TrimSpace(link)); err == nil {
				links[i] = u.String()
			}
		}
		return links
	}
	for i := range status.Resources {
		r := &status.Resources[i]
		r.Href, r.Principal, r.Homes = absolute(r.Href)[0], absolute(r.Principal...), absolute(r.Homes...)
	}
	return status.Resources, nil
}

func (c *Client) properties(ctx context.Context, address, depth, names string) ([]resource, error) {
	return c.ask(ctx, "PROPFIND", address, depth, "<propfind "+namespaces+"><prop>"+names+"</prop></propfind>")
}

// principal finds the user's own resource, from the configured URL or else the well-known one (RFC 6764).
func (c *Client) principal(ctx context.Context) (_ resource, failure error) {
	home := c.Account.URL
	for _, address := range []string{home.String(), home.Scheme + "://" + home.Host + "/.well-known/caldav"} {
		found, err := c.properties(ctx, address, "0", "<current-user-principal/>")
		if len(found) > 0 && len(found[0].Principal) > 0 {
			const names = "<C:calendar-home-set/><C:calendar-user-address-set/><C:schedule-outbox-URL/>"
			if found, err = c.properties(ctx, found[0].Principal[0], "0", names); len(found) > 0 {
				return found[0], nil
			}
		}
		if failure = cmp.Or(failure, err); errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return resource{}, cmp.Or(failure, fmt.Errorf("%s has no CalDAV account; check calendar.url", home.Host))
}

// Discover finds the account's calendars, once. With no server, there are none.
func (c *Client) Discover(ctx context.Context) (s Server, err error) {
	c.discovery.Lock()
	defer c.discovery.Unlock()
	if c.server.calendars != nil || c.Account.URL == nil {
		return c.server, nil
	}
	user, err := c.principal(ctx)
	for _, link := range user.Addresses {
		if address := addressOf(line{value: link}); address != "" && len(user.Outbox) > 0 {
			s.Schedules = append(s.Schedules, address)
		}
	}
	var names []string
	for _, home := range user.Homes {
		found, homeErr := c.properties(ctx, home, "1",
			"<resourcetype/><displayname/><C:supported-calendar-component-set/><current-user-privilege-set/>")
		err = cmp.Or(err, homeErr)
		for _, r := range found {
			if r.Calendar == nil || len(r.Components) > 0 && !slices.Contains(r.Components, element{Name: "VEVENT"}) {
				continue
			}
			s.calendars, names = append(s.calendars, r), append(names, r.name())
			if s.SaveTo == "" && r.writable() && (c.Name == "" || strings.EqualFold(c.Name, r.name())) {
				s.SaveTo, s.SaveName = r.Href, r.name()
			}
		}
	}
	switch {
	case err != nil:
	case len(names) == 0:
		err = fmt.Errorf("%s has no calendar at %s; create one there", c.Account.Username, c.Account.URL.Host)
	case s.SaveTo == "" && c.Name != "":
		err = fmt.Errorf("calendar.name is %q, and must be one of %q that can be written", c.Name, names)
	default:
		c.server = s
	}
	return s, err
}
