package cmd

import (
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

func TestMailCommandsAnswerFromTheIndexAndWarnWhenItIsOld(t *testing.T) {
	c := newCLI(t)
	c.Deliver(world.Mail{From: "bo@example.net", Subject: "Boiler \x1b[2J", Body: "Two valves.", Folder: "Archive"})
	_, complaint := c.exits(1, "mail", "search", "valve")
	c.Contains(complaint, "envoy mail index")

	c.Contains(c.ok("mail", "index"), "1 of 1 mails")
	connections := c.IMAP.Connections()
	c.Contains(c.ok("mail", "search", "valve"), "all", "Archive", "Boiler")
	c.Contains(c.ok("mail", "search", "--json", "valve", "plumber"), `"message_id"`, `"partial": true`)
	c.Contains(c.ok("mail", "query", "SELECT sender, subject FROM mail"), "bo@example.net")
	if c.IMAP.Connections() != connections {
		t.Error("a search or a query contacted the server")
	}

	c.Advance(2 * time.Hour)
	for _, args := range [][]string{{"mail", "search", "valve"}, {"mail", "query", "SELECT count(*) FROM mail"}} {
		_, warning := c.exits(0, args...)
		c.Contains(warning, "may be missing", "envoy mail index")
	}
}
