package mailbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// Status tells whether a folder has changed, without opening it.
type Status struct {
	Folder
	// All and Starred mark folders that only show the mail of others (RFC 6154, RFC 8457).
	All, Starred bool
	// Stamp changes when mail comes or goes. It is "" if the server gave no status, or one that may be old.
	Stamp string
	// StampsFlags says that Stamp also changes with every flag (RFC 7162).
	StampsFlags bool
}

// Statuses returns the status of every folder that there is now, in one round trip.
func (m *Mailbox) Statuses(ctx context.Context) (all []Status, err error) {
	err = m.do(ctx, "ask for the status of the folders", func(c call) (err error) {
		var outdated bool
		if all, outdated, err = c.statuses(); outdated && err == nil {
			c.tree.Lock()
			c.tree.folders = nil
			c.tree.Unlock()
			all, _, err = c.statuses()
		}
		return err
	})
	return all, err
}

// statuses also reports whether folders came or went since the session listed them.
func (s *session) statuses() (all []Status, outdated bool, err error) {
	defer s.turns.wait("", exclusive)()
	err = s.withTree(func(t *tree) error {
		items := &imap.StatusOptions{UIDValidity: true, UIDNext: true, NumMessages: true, NumUnseen: true,
			HighestModSeq: s.caps.Has(imap.CapCondStore)}
		asked := make([]*imapclient.StatusCommand, len(t.folders))
		for i, f := range t.folders {
			asked[i] = s.client.Status(f.wire, items)
		}
		listed, err := s.client.List("", "*", nil).Collect()
		var now tree
		now.fill(listed, nil)
		outdated = !slices.EqualFunc(now.folders, t.folders, func(a, b folder) bool { return a.wire == b.wire })
		for i, f := range t.folders {
			status := Status{Folder: f.Folder, All: f.has(`\All`), Starred: f.has(`\Flagged`) || f.has(`\Important`)}
			// The status of the selected folder may be old (RFC 3501 section 6.3.10).
			d, err := asked[i].Wait()
			if err == nil && f.wire != s.selected && d.UIDNext != 0 && d.NumMessages != nil && d.NumUnseen != nil {
				status.Stamp = fmt.Sprint(d.UIDValidity, d.UIDNext, *d.NumMessages, *d.NumUnseen, d.HighestModSeq)
				status.StampsFlags = d.HighestModSeq != 0
			}
			all = append(all, status)
		}
		return err
	})
	return all, outdated, err
}

// Listing is the mail of a folder that is not marked deleted. Its Validity is 0
// if the server would not tell.
type Listing struct {
	Set
	Unread, Flagged, Answered UIDs
}

// List returns what each of the named folders holds, in one round trip.
func (m *Mailbox) List(ctx context.Context, names []string) (all []Listing, err error) {
	searches := []imap.SearchCriteria{
		{NotFlag: []Flag{imap.FlagDeleted}}, {NotFlag: []Flag{Seen}}, {Flag: []Flag{Flagged}}, {Flag: []Flag{Answered}},
	}
	found := make([]Set, len(names)*len(searches))
	err = m.do(ctx, "list the mail of the folders", func(c call) error {
		commands := make([]folderCommand, len(found))
		for i := range commands {
			commands[i] = c.searchCommand(names[i/len(searches)], searches[i%len(searches)], &found[i])
		}
		return c.pipeline(commands)
	})
	for sets := range slices.Chunk(found, len(searches)) {
		if slices.ContainsFunc(sets, func(s Set) bool { return s.Validity != sets[0].Validity }) {
			sets[0] = Set{Folder: sets[0].Folder}
		}
		all = append(all, Listing{sets[0], sets[1].UIDs, sets[2].UIDs, sets[3].UIDs})
	}
	return all, err
}

// Part says how much of a mail to download.
type Part int

// Each part includes those before it.
const (
	SizeAndDate Part = iota + 1
	HeaderOnly
	Whole
)

// Request asks for one part of each mail in a set.
type Request struct {
	Set
	Part Part
}

// Download fetches from many folders in one round trip, and leaves flags alone.
// Each mail comes to use with the bytes of its part. Mail that is gone or withheld
// does not come, and after a lost connection a mail may come a second time.
func (m *Mailbox) Download(ctx context.Context, requests []Request, use func(Request, Head, []byte)) error {
	return m.do(ctx, "download mail", func(c call) error {
		var commands []folderCommand
		for _, request := range requests {
			for _, request.UIDs = range request.UIDs.batches() {
				commands = append(commands, c.fetchCommand(request, use))
			}
		}
		return c.pipeline(commands)
	})
}

// Filter narrows down the mail that is worth downloading for a search.
type Filter struct {
	From, To, Subject, Text []string  // mail must have each of these in that field
	Since, Before           time.Time // by day of arrival
	MessageIDs              []string  // mail must have one of these, or refer to one
	// Mail with one of Secrets in a field that is searched passes whatever the
	// words are, so that the answer tells nothing of how a secret is spelled.
	Secrets []string
}

// SearchFolders returns what passes the filter in each of the named folders. A set's
// Validity is 0 if the server would not search that folder, or took too long.
func (m *Mailbox) SearchFolders(ctx context.Context, names []string, filter Filter) ([]Set, error) {
	found := make([]Set, len(names))
	patience := 3 * m.account.Patience() // a server with no index of its own is silent until it has read every mail
	err := m.doWithin(ctx, "search the folders", patience, patience, func(c call) error {
		commands := make([]folderCommand, len(names))
		for i, name := range names {
			commands[i] = c.searchCommand(name, filter.criteria(), &found[i])
		}
		err := c.pipeline(commands)
		if err != nil && c.retry && c.conn.Stalled() {
			return errSlow
		}
		return err
	})
	if errors.Is(err, errSlow) {
		err = nil
	}
	return found, err
}

func (f Filter) criteria() imap.SearchCriteria {
	var naming []imap.SearchCriteria
	for _, id := range f.MessageIDs {
		for _, key := range []string{"Message-ID", "References", "In-Reply-To"} {
			naming = append(naming, imap.SearchCriteria{Header: header(key, "<"+id+">")})
		}
	}
	c := anyOf(naming)
	c.Text = f.Text
	var bypasses []imap.SearchCriteria
	for key, values := range map[string][]string{"From": f.From, "To": f.To, "Subject": f.Subject} {
		for _, value := range values {
			c.Header = append(c.Header, header(key, value)...)
		}
		for _, secret := range f.Secrets {
			if len(values) > 0 {
				bypasses = append(bypasses, imap.SearchCriteria{Header: header(key, secret)})
			}
		}
	}
	for _, secret := range f.Secrets {
		if len(f.Text) > 0 {
			bypasses = append(bypasses, imap.SearchCriteria{Text: []string{secret}})
		}
	}
	c = anyOf(append(bypasses, c))
	c.Since, c.Before, c.NotFlag = f.Since, f.Before, []Flag{imap.FlagDeleted}
	return c
}

// anyOf builds a balanced tree, since servers limit nesting. With no choices it matches all mail.
func anyOf(choices []imap.SearchCriteria) (c imap.SearchCriteria) {
	if half := len(choices) / 2; half > 0 {
		c.Or = [][2]imap.SearchCriteria{{anyOf(choices[:half]), anyOf(choices[half:])}}
	} else if len(choices) == 1 {
		c = choices[0]
	}
	return c
}
