package doctor

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"envoy/pkg/run"
)

// lastRun adds to a report what the last run said. It may be the very failure that the report is about.
func (e *exam) lastRun(context.Context) []Check {
	last := run.ReadLastRun(e.cfg)
	if !e.Report || last.Error == "" {
		return nil
	}
	return []Check{warning("last run", last.Error, "")}
}

// anonymised returns c fit to be posted in public. The servers' words and host
// names stay. Addresses, login names, paths and the names of folders go, and so
// does the fix, which a maintainer does not need.
func (e *exam) anonymised(c Check) Check {
	c.Fix = ""
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	c.Detail = quoted.ReplaceAllStringFunc(c.Detail, func(name string) string {
		if name == `"INBOX"` || strings.HasPrefix(name, `"Envoy/`) {
			return name
		}
		return `"…"`
	})
	hidden := [][2]string{
		{`(\w+://)(?:[^\s/]*@)?([^\s/]+)/\S*`, "$1$2/…"}, {`[^\s<>(\[]+@`, "…@"}, {`(^|\s)/\S+`, "$1/…"},
	}
	if e.cfg != nil {
		for _, name := range []string{e.cfg.IMAP.Username, e.cfg.SMTP.Username} {
			if name != "" {
				hidden = append(hidden, [2]string{`(^|\s)` + regexp.QuoteMeta(name) + `\b`, "$1…"})
			}
		}
	}
	for _, rule := range hidden {
		c.Detail = regexp.MustCompile(rule[0]).ReplaceAllString(c.Detail, rule[1])
	}
	return c
}

func (e *exam) describeSetup() string {
	mailbox := "Envoy's own mailbox"
	if e.cfg.Rules().Mailbox() != e.cfg.Address {
		mailbox = "an owner's mailbox"
	}
	login := "a password"
	if e.cfg.OAuth.ClientID != "" {
		login = "OAuth"
	}
	return mailbox + " at " + cmp.Or(e.cfg.Preset().Name, "a server with no preset") + ", with " + login
}
