package mailbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"envoy/pkg/mail/account"
)

// lookBack is how many of a folder's newest mails Find looks at.
const lookBack = 300

// Head is what is known of a mail without its body.
type Head struct {
	UID                              uint32
	Seen, Answered, Flagged, Deleted bool
	Arrived                          time.Time
	Size                             int64
	Header                           []byte
}

// fetched is one answer to FETCH. Its Header is set only if that was asked for.
type fetched struct {
	Head
	whole []byte
}

func headsOf(mails []fetched) []Head {
	var heads []Head
	for _, mail := range mails {
		heads = append(heads, mail.Head)
	}
	return heads
}

// Heads returns, by ascending UID, the heads of the mail that is still there.
func (m *Mailbox) Heads(ctx context.Context, s Set) ([]Head, error) {
	mails, err := m.read(ctx, s, imap.PartSpecifierHeader)
	return headsOf(mails), err
}

// Fetch returns the one mail in s, and leaves its flags alone.
func (m *Mailbox) Fetch(ctx context.Context, s Set) ([]byte, error) {
	if n := s.UIDs.Len(); n > 1 {
		return nil, fmt.Errorf("fetch takes one mail, not %d", n)
	}
	mails, err := m.read(ctx, s, imap.PartSpecifierNone)
	if len(mails) == 0 {
		return nil, cmp.Or(err, ErrGone)
	}
	return mails[0].whole, nil
}

// read fetches the header or the whole of each mail. Pipelined answers can go to
// the wrong command, so mail counts as gone only if a call alone misses it too.
func (m *Mailbox) read(ctx context.Context, s Set, part imap.PartSpecifier) (mails []fetched, err error) {
	err = m.do(ctx, fmt.Sprintf("read mail in %q", s.Folder), func(c call) error {
		err := c.on(s, reading, func(batch UIDs) error {
			got, err := c.fetch(batch.runs(), imap.FetchItemBodySection{Specifier: part})
			mails, s.UIDs = append(mails, got...), s.UIDs.Minus(uidsOf(headsOf(got)))
			return err
		})
		switch {
		case err != nil || s.UIDs.Len() == 0:
			return err
		case !c.retry:
			return errIncomplete
		case part == imap.PartSpecifierNone:
			return c.on(s, reading, c.confirmGone)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(mails, func(a, b fetched) int { return cmp.Compare(a.UID, b.UID) })
	return mails, nil
}

// confirmGone gives errIncomplete if the server has mail that it did not hand over.
func (s *session) confirmGone(uids UIDs) error {
	found, err := s.search(imap.SearchCriteria{UID: []imap.UIDSet{uids.runs()}})
	if found.Len() > 0 {
		return errIncomplete
	}
	return err
}

func uidsOf(heads []Head) UIDs {
	uids := make([]uint32, len(heads))
	for i, h := range heads {
		uids[i] = h.UID
	}
	return UIDsOf(uids...)
}

// fetch gives errIncomplete if the server names a mail and withholds its text.
func (s *session) fetch(which imap.NumSet, section imap.FetchItemBodySection) (mails []fetched, trouble error) {
	section.Peek = true
	cmd := s.client.Fetch(which, &imap.FetchOptions{
		UID: true, Flags: true, InternalDate: true, RFC822Size: true,
		BodySection: []*imap.FetchItemBodySection{&section},
	})
	for answer := cmd.Next(); answer != nil; answer = cmd.Next() {
		mail, err := readAnswer(answer, section.Specifier)
		trouble = cmp.Or(trouble, err)
		if err == nil {
			mails = append(mails, mail)
		} else if mail.Header != nil || mail.whole != nil {
			return nil, err // cut short; reading on would race with go-imap's reader
		}
	}
	if err := unlessExpunged(cmd.Close()); err != nil {
		return nil, err // the last answer may have been cut short
	}
	return mails, trouble
}

func readAnswer(answer *imapclient.FetchMessageData, part imap.PartSpecifier) (mail fetched, err error) {
	err = errIncomplete
	for item := answer.Next(); item != nil; item = answer.Next() {
		switch item := item.(type) {
		case imapclient.FetchItemDataUID:
			mail.UID = uint32(item.UID)
		case imapclient.FetchItemDataFlags:
			mail.Seen, mail.Answered = slices.Contains(item.Flags, Seen), slices.Contains(item.Flags, Answered)
			mail.Flagged = slices.Contains(item.Flags, Flagged)
			mail.Deleted = slices.Contains(item.Flags, imap.FlagDeleted)
		case imapclient.FetchItemDataInternalDate:
			mail.Arrived = item.Time
		case imapclient.FetchItemDataRFC822Size:
			mail.Size = item.Size
		case imapclient.FetchItemDataBodySection:
			if item.Literal == nil || item.Section.Specifier != part {
				continue
			} else if item.Literal.Size() > maxSize {
				return mail, ErrTooLarge
			}
			text := make([]byte, item.Literal.Size())
			if part == imap.PartSpecifierHeader {
				mail.Header = text
			} else {
				mail.whole = text
			}
			if _, err = io.ReadFull(item.Literal, text); err != nil {
				return mail, err
			}
		}
	}
	return mail, err
}

// unlessExpunged drops the complaint that another client removed some of the mail.
func unlessExpunged(err error) error {
	if causeOf(err) == account.Expunged {
		return nil
	}
	return err
}

// Find looks for a Message-ID among a folder's newest 300 mails, which works
// where SEARCH HEADER does not. The Set is empty if there is none.
func (m *Mailbox) Find(ctx context.Context, name, messageID string) (found Set, err error) {
	err = m.do(ctx, fmt.Sprintf("look for a mail in %q", name), func(c call) (err error) {
		found, err = c.find(name, messageID)
		return err
	})
	return found, err
}

func (s *session) find(name, messageID string) (Set, error) {
	found, heads, err := s.newest(name, lookBack, "Message-ID")
	for _, h := range heads {
		_, value, _ := bytes.Cut(h.Header, []byte(":"))
		if id := bareID(string(value)); id != "" && id == bareID(messageID) && !h.Deleted {
			found.UIDs = UIDsOf(h.UID)
		}
	}
	return found, err
}

func bareID(id string) string {
	id, _, _ = strings.Cut(id[strings.Index(id, "<")+1:], ">")
	return strings.TrimSpace(id)
}

// newest returns a folder's last n heads, cut down to fields if any are named.
func (s *session) newest(name string, n uint32, fields ...string) (where Set, heads []Head, err error) {
	err = s.in(name, exclusive, func(f folder, state *imap.SelectData) error {
		where = Set{Folder: f.Name, Validity: state.UIDValidity}
		if state.NumMessages == 0 {
			return nil
		}
		mails, err := s.fetch(imap.SeqSet{{Start: max(state.NumMessages, n) - n + 1}},
			imap.FetchItemBodySection{Specifier: imap.PartSpecifierHeader, HeaderFields: fields})
		heads = headsOf(mails)
		return err
	})
	if errors.Is(err, ErrNoFolder) {
		err = nil
	}
	return where, heads, err
}
