package mailbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
)

// Scan is a folder's new mail. Its sets are complete below Next, and hold
// nothing else.
type Scan struct {
	Validity, Next uint32
	Unseen         UIDs
	Fresh          UIDs // past the cursor, whatever its flags
}

// Scan looks for new mail; after is the last UID that the caller knows of.
func (m *Mailbox) Scan(ctx context.Context, name string, after uint32) (scan Scan, err error) {
	err = m.do(ctx, fmt.Sprintf("scan %q", name), func(c call) error {
		return c.in(name, exclusive, func(_ folder, state *imap.SelectData) (err error) {
			scan = Scan{Validity: state.UIDValidity, Next: max(uint32(state.UIDNext), 1)}
			if state.UIDNext == 0 && state.NumMessages > 0 {
				last, err := c.search(imap.SearchCriteria{SeqNum: []imap.SeqSet{imap.SeqSetNum(0)}}) // 0 is "*"
				if err != nil {
					return err
				}
				scan.Next = slices.Max(append(last.Slice(), 0)) + 1
			}
			if scan.Unseen, err = c.between(0, scan.Next-1, imap.FlagSeen, imap.FlagDeleted); err == nil {
				scan.Fresh, err = c.between(after, scan.Next-1)
			}
			return err
		})
	})
	return scan, err
}

func (s *session) between(after, last uint32, lacking ...imap.Flag) (UIDs, error) {
	if after >= last {
		return UIDs{}, nil
	}
	span := imap.UIDSet{{Start: imap.UID(after + 1), Stop: imap.UID(last)}}
	return s.search(imap.SearchCriteria{UID: []imap.UIDSet{span}, NotFlag: lacking})
}

// Query is a search; an empty field matches anything.
type Query struct {
	Folder, From, Subject, Text string
	Since, Before               time.Time // by day of arrival
	Unread, Unanswered          bool
}

// Search returns the mail that matches q and is not marked deleted. A server
// may have to read a whole folder for it, and so gets three times as long. If
// it opens the folder and still does not finish, that is this search's trouble.
func (m *Mailbox) Search(ctx context.Context, q Query) (found Set, err error) {
	patience := 3 * m.account.Patience()
	err = m.doWithin(ctx, fmt.Sprintf("search %q", cmp.Or(q.Folder, inbox)), patience, patience, func(c call) error {
		return c.in(q.Folder, reading, func(f folder, state *imap.SelectData) error {
			uids, err := c.search(q.criteria())
			found = Set{f.Name, state.UIDValidity, uids}
			if err != nil && c.retry && c.conn.Stalled() {
				return errSlow
			}
			return err
		})
	})
	return found, err
}

func (q Query) criteria() imap.SearchCriteria {
	c := imap.SearchCriteria{Since: q.Since, Before: q.Before, NotFlag: []imap.Flag{imap.FlagDeleted}}
	c.Header = slices.Concat(header("From", q.From), header("Subject", q.Subject))
	if q.Text != "" {
		c.Text = []string{q.Text}
	}
	if q.Unread {
		c.NotFlag = append(c.NotFlag, imap.FlagSeen)
	}
	if q.Unanswered {
		c.NotFlag = append(c.NotFlag, imap.FlagAnswered)
	}
	return c
}

func header(key, value string) []imap.SearchCriteriaHeaderField {
	if value == "" {
		return nil
	}
	return []imap.SearchCriteriaHeaderField{{Key: key, Value: value}}
}

func (s *session) search(criteria imap.SearchCriteria) (UIDs, error) {
	tagged := s.caps.Has(imap.CapESearch)
	if !tagged { // a plain answer does not say which search it belongs to
		s.searching.Lock()
		defer s.searching.Unlock()
	}
	data, err := s.client.UIDSearch(&criteria, &imap.SearchOptions{ReturnAll: tagged}).Wait()
	if err != nil {
		return UIDs{}, err
	}
	runs, _ := data.All.(imap.UIDSet)
	return fromRuns(runs), nil
}
