package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"envoy/pkg/mail/account"
	"envoy/pkg/service/calendar"
)

// Calendar is [calendar].
type Calendar struct {
	Server
	Name  string   `toml:"name"`
	Feeds []string `toml:"feeds"`
	Hours string   `toml:"hours"`
}

func (c *Config) checkCalendar() error {
	cal := c.Calendar
	if cal == nil {
		return nil
	}
	cal.URL, cal.Username = strings.TrimSpace(cal.URL), strings.TrimSpace(cal.Username)
	cal.Name, cal.CAFile = strings.TrimSpace(cal.Name), c.resolve(cal.CAFile)
	// Beside feeds, the calendar that comes with a mailbox of Envoy's own is one that no owner looks at.
	if len(cal.Feeds) == 0 || cal.Name != "" || slices.Contains(c.Owners, c.Rules().Mailbox()) {
		cal.URL = cmp.Or(cal.URL, c.preset.CalDAV)
	}
	for i, feed := range cal.Feeds {
		u, err := url.Parse(strings.TrimSpace(feed))
		if err != nil || u.Host == "" || !slices.Contains([]string{"https", "http", "webcal"}, u.Scheme) {
			return fmt.Errorf(`calendar.feeds: number %d must begin with "https://" or "webcal://"`, i+1)
		} else if u.Scheme == "webcal" {
			u.Scheme = "https"
		}
		cal.Feeds[i] = u.String()
	}
	if _, err := calendar.ParseHours(cmp.Or(cal.Hours, defaultHours)); err != nil {
		return fmt.Errorf("calendar.hours: %w", err)
	}
	local := host(cal.URL) == "localhost" || net.ParseIP(host(cal.URL)).IsLoopback()
	switch {
	case cal.URL == "" && len(cal.Feeds) == 0:
		return errors.New("[calendar] needs a url or feeds; only Fastmail and iCloud have a preset")
	case cal.URL == "":
		return nil
	case strings.HasPrefix(tidy(cal.URL), "http:") && !local:
		return errors.New("calendar.url must use https, because the password is sent to it")
	}
	return checkURL("calendar.url", cal.URL, "https", "http")
}

const defaultHours = "Mon-Fri 09:00-18:00"

// Calendars returns a client for the owners' calendars. With no [calendar] it has none, but still knows the owners.
func (c *Config) Calendars() *calendar.Client {
	cal := cmp.Or(c.Calendar, &Calendar{})
	owner := calendar.Owner{Zone: c.Zone, Addresses: c.Owners}
	owner.Hours, _ = calendar.ParseHours(cmp.Or(cal.Hours, defaultHours)) // Parse has checked it.
	return &calendar.Client{Owner: owner, Account: c.calendarAccount(cal.Server), Name: cal.Name, Feeds: cal.Feeds}
}

// calendarAccount returns the login for CalDAV, which defaults to IMAP's. It has no URL if there is no server.
func (c *Config) calendarAccount(s Server) account.Account {
	if s.URL == "" {
		return account.Account{}
	}
	variable := "ENVOY_CALENDAR_PASSWORD"
	if s.PasswordFile == "" && len(s.PasswordCommand) == 0 && c.getenv(variable) == "" {
		s.PasswordFile, s.PasswordCommand, variable = c.IMAP.PasswordFile, c.IMAP.PasswordCommand, "ENVOY_IMAP_PASSWORD"
	}
	if s.Username = cmp.Or(s.Username, c.IMAP.Username); host(s.URL) == host(c.IMAP.URL) {
		s.CAFile = cmp.Or(s.CAFile, c.IMAP.CAFile)
	}
	a := c.account(s, variable)
	a.Token = nil // The mailbox's token is not for the calendar.
	a.Hint = "the password must give access to CalDAV; calendar.password_file can name another than the mailbox's"
	return a
}
