package mailbox

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/emersion/go-imap/v2"
)

// Moved says where mail went.
type Moved struct {
	Count    int // how many were there to move
	Folder   string
	Validity uint32
	UIDs     map[uint32]uint32 // old to new, where the server says
}

// Move moves the mail in s, making the folder if needed. With again, it looks
// for copies that an interrupted attempt left, and makes no second ones.
func (m *Mailbox) Move(ctx context.Context, s Set, name string, again bool) (Moved, error) {
	v := move{Moved: Moved{UIDs: map[uint32]uint32{}}, from: s}
	err := m.do(ctx, fmt.Sprintf("move mail to %q", name), func(c call) error {
		return v.run(c.session, name, again || c.retry)
	})
	v.Count = v.there.Len()
	return v.Moved, err
}

// move is one Move's progress, which outlives a dropped connection.
type move struct {
	Moved
	from    Set
	to      folder
	there   UIDs
	earlier []Head // mail in the target that may be a copy
}

func (v *move) run(s *session, name string, again bool) error {
	source, err := s.resolve(v.from.Folder)
	if err != nil {
		return err
	}
	if v.to, err = s.resolve(name); err != nil {
		return err
	}
	v.Folder = v.to.Name
	if again && !s.caps.Has(imap.CapMove) {
		var target Set
		if target, v.earlier, err = s.newest(name, uint32(min(v.from.UIDs.Len(), batchSize)+lookBack)); err != nil {
			return err
		}
		v.Validity = target.Validity
	}
	return s.on(v.from, writing, func(batch UIDs) error { return v.batch(s, batch, source.wire == v.to.wire) })
}

func (v *move) batch(s *session, batch UIDs, inPlace bool) error {
	if !s.caps.Has(imap.CapMove) { // two tasks must not both copy one mail
		s.moving.Lock()
		defer s.moving.Unlock()
	}
	undeleted := imap.SearchCriteria{UID: []imap.UIDSet{batch.runs()}, NotFlag: []imap.Flag{imap.FlagDeleted}}
	present, err := s.search(undeleted)
	v.there = v.there.Union(present)
	if err != nil {
		return err
	}
	if inPlace {
		v.record(v.from.Validity, present.runs(), present.runs())
		return nil
	}
	copied, err := v.alreadyCopied(s, batch)
	if rest := present.Minus(copied); err == nil && rest.Len() > 0 {
		err = v.transfer(s, rest)
	}
	if done := present.Union(copied); err == nil && done.Len() > 0 && !s.caps.Has(imap.CapMove) {
		err = s.discard(done)
	}
	return err
}

// transfer is MOVE, or else COPY: go-imap's own fallback deletes before COPY has answered.
func (v *move) transfer(s *session, uids UIDs) error {
	if err := s.create(v.to); err != nil {
		return err
	}
	if !s.caps.Has(imap.CapMove) {
		data, err := s.client.Copy(uids.runs(), v.to.wire).Wait()
		if err == nil {
			v.record(data.UIDValidity, data.SourceUIDs, data.DestUIDs)
		}
		return err
	}
	s.moving.Lock() // the new UIDs come untagged, and pipelined MOVEs get each other's
	defer s.moving.Unlock()
	data, err := s.client.Move(uids.runs(), v.to.wire).Wait()
	if err == nil {
		v.record(data.UIDValidity, data.SourceUIDs, data.DestUIDs)
	}
	return err
}

// alreadyCopied pairs mail with earlier copies by size and whole header, since
// a Message-ID can be missing or reused.
func (v *move) alreadyCopied(s *session, batch UIDs) (copied UIDs, err error) {
	if len(v.earlier) == 0 {
		return UIDs{}, nil
	}
	heads, err := s.fetch(batch.runs(), imap.FetchItemBodySection{Specifier: imap.PartSpecifierHeader})
	for _, h := range heads {
		same := func(e Head) bool { return !e.Deleted && e.Size == h.Size && bytes.Equal(e.Header, h.Header) }
		if i := slices.IndexFunc(v.earlier, same); i >= 0 {
			copied, v.UIDs[h.UID] = copied.With(h.UID), v.earlier[i].UID
			v.earlier = slices.Delete(v.earlier, i, i+1)
		}
	}
	return copied, err
}

// record keeps a COPYUID answer (RFC 4315).
func (v *move) record(validity uint32, from, to imap.NumSet) {
	fromSet, _ := from.(imap.UIDSet)
	toSet, _ := to.(imap.UIDSet)
	old, now := fromRuns(fromSet), fromRuns(toSet)
	if old.Len() == 0 || old.Len() != now.Len() || old.Len() > batchSize {
		return
	}
	v.Validity = validity
	targets := now.Slice()
	for i, uid := range old.Slice() {
		v.UIDs[uid] = targets[i]
	}
}
