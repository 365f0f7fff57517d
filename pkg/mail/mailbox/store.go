package mailbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/emersion/go-imap/v2"
)

// Flag is an IMAP system flag.
type Flag = imap.Flag

// The flags that Envoy sets.
const (
	Seen     = imap.FlagSeen
	Answered = imap.FlagAnswered
	Flagged  = imap.FlagFlagged
	Draft    = imap.FlagDraft
)

// Flag adds flags to the mail in s that is still there.
func (m *Mailbox) Flag(ctx context.Context, s Set, flags ...Flag) error {
	return m.do(ctx, fmt.Sprintf("flag mail in %q", s.Folder), func(c call) error {
		return c.on(s, writing, func(batch UIDs) error { return c.store(batch, imap.StoreFlagsAdd, flags) })
	})
}

// Unflag takes flags off the mail in s that is still there.
func (m *Mailbox) Unflag(ctx context.Context, s Set, flags ...Flag) error {
	return m.do(ctx, fmt.Sprintf("clear flags in %q", s.Folder), func(c call) error {
		return c.on(s, writing, func(batch UIDs) error { return c.store(batch, imap.StoreFlagsDel, flags) })
	})
}

// Remove deletes mail for good, or only marks it deleted on a server that
// cannot expunge by UID. A stale Set is no error.
func (m *Mailbox) Remove(ctx context.Context, s Set) error {
	err := m.do(ctx, fmt.Sprintf("remove mail from %q", s.Folder), func(c call) error {
		return c.on(s, writing, func(batch UIDs) error { return c.discard(batch, Seen) })
	})
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}

func (s *session) store(uids UIDs, op imap.StoreFlagsOp, flags []Flag) error {
	change := &imap.StoreFlags{Op: op, Silent: true, Flags: flags}
	return unlessExpunged(s.client.Store(uids.runs(), change, nil).Close())
}

// discard never sends a plain EXPUNGE, which would take other people's mail too.
func (s *session) discard(uids UIDs, flags ...Flag) error {
	err := s.store(uids, imap.StoreFlagsAdd, append(flags, imap.FlagDeleted))
	if err != nil || !s.caps.Has(imap.CapUIDPlus) {
		return err
	}
	return unlessExpunged(s.client.UIDExpunge(uids.runs()).Close())
}

// Delivery is a mail to put in a folder.
type Delivery struct {
	Folder    string
	Raw       []byte
	MessageID string // Raw's; it is how an earlier copy is recognised
	Flags     []Flag
	Again     bool // an earlier attempt may have worked
	Locate    bool // the UID is needed even if the server does not volunteer it
}

// Append stores d once, making its folder if needed.
func (m *Mailbox) Append(ctx context.Context, d Delivery) (stored Set, err error) {
	err = m.do(ctx, fmt.Sprintf("put mail in %q", d.Folder), func(c call) (err error) {
		if d.Again || c.retry {
			stored, err = c.find(d.Folder, d.MessageID)
			if err != nil || stored.UIDs.Len() > 0 {
				return err
			}
		}
		stored, err = c.upload(d)
		if err == nil && d.Locate && stored.UIDs.Len() == 0 {
			stored, err = c.find(d.Folder, d.MessageID)
		}
		return err
	})
	return stored, err
}

func (s *session) upload(d Delivery) (Set, error) {
	f, err := s.resolve(d.Folder)
	if err == nil {
		err = s.create(f)
	}
	if err != nil {
		return Set{}, err
	}
	cmd := s.client.Append(f.wire, int64(len(d.Raw)), &imap.AppendOptions{Flags: d.Flags})
	_, _ = cmd.Write(d.Raw) // Wait reports a failure of either, with its cause
	_ = cmd.Close()
	data, err := cmd.Wait()
	if err != nil {
		return Set{}, err
	}
	return Set{f.Name, data.UIDValidity, UIDsOf(uint32(data.UID))}, nil
}
