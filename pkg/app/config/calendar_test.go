package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestCalendarHasPresetsAndTheMailboxsLogin(t *testing.T) {
	const feed = "\nfeeds = [' webcal://example.org/a.ics']"
	own := strings.NewReplacer("envoy@fastmail.com", "ada+envoy@me.com", "ada@example.org", "ada@me.com").Replace(least)
	for text, want := range map[string]string{
		least + "[calendar]":        "https://caldav.fastmail.com/dav/ envoy@fastmail.com mail []",
		own + "[calendar]" + feed:   "https://caldav.icloud.com ada@me.com mail [https://example.org/a.ics]",
		least + "[calendar]" + feed: "<nil>   [https://example.org/a.ics]",
		least + "[calendar]\nurl = 'https://dav.example.org'\nusername = 'ada'\npassword_file = " +
			secretFile(t, "dav"): "https://dav.example.org ada dav []",
	} {
		c := parse(t, text, env{"ENVOY_IMAP_PASSWORD": "mail"})
		login := c.calendarAccount(c.Calendar.Server)
		password, _ := login.Secret(t.Context())
		equal(t, text, fmt.Sprint(login.URL, " ", login.Username, " ", password, " ", c.Calendar.Feeds), want)
	}
}

func TestEachMistakeInTheCalendarIsNamedWithoutItsSecret(t *testing.T) {
	for text, want := range map[string]string{
		"provider = 'gmail'\n[calendar]":                 "needs a url or feeds",
		"[calendar]\nurl = 'http://dav.example.org'":     "must use https",
		"[calendar]\nurl = 'https://a:hush@example.org'": "no login in it",
		"[calendar]\nfeeds = ['example.org/hush.ics']":   "calendar.feeds: number 1",
		"[calendar]\nhours = '9 to 5'":                   "calendar.hours",
		"[calendar]\nfeed = []":                          "feeds",
	} {
		_, err := Parse([]byte(least+text), "config.toml", env{}.get)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%s: got %s, want %q", text, got, want)
		}
	}
}
