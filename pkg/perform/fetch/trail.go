package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
)

const headsAtOnce = 500

// Trail finds mail in a folder again, even if it has since been moved out and
// back, which gives it new UIDs.
type Trail struct {
	// Place is where the mail was last seen. Only the folder need be known.
	Place task.Place `json:"place"`
	// Prints has a fingerprint of each mail.
	Prints []string `json:"prints"`
}

// TrailOf returns the trail of some mail of one folder.
func TrailOf(set mailbox.Set, heads []mailbox.Head) (trail Trail) {
	var uids []uint32
	for _, head := range heads {
		uids, trail.Prints = append(uids, head.UID), append(trail.Prints, fingerprint(head))
	}
	trail.Place = PlaceOf(set, mailbox.UIDsOf(uids...))
	return trail
}

func fingerprint(head mailbox.Head) string {
	h := message.ParseHeader(head.Header)
	return task.Digest(h.ID, h.From.Addr, h.Subject, h.Get("Date"), fmt.Sprint(head.Size))
}

// Follow returns the trail's mail that is in its folder now, and counts the rest.
func (f *Fetcher) Follow(ctx context.Context, trail Trail) (found mailbox.Set, missing int, err error) {
	wanted := map[string]int{}
	for _, fingerprint := range trail.Prints {
		wanted[fingerprint]++
	}
	missing = len(trail.Prints)
	// lookThrough reads uids, the newest first, until nothing is missing.
	lookThrough := func(uids []uint32) error {
		slices.Reverse(uids)
		for chunk := range slices.Chunk(uids, headsAtOnce) {
			if missing == 0 {
				break
			}
			set := mailbox.Set{Folder: found.Folder, Validity: found.Validity, UIDs: mailbox.UIDsOf(chunk...)}
			heads, err := f.mailbox.Heads(ctx, set)
			if err != nil {
				return err
			}
			var matching []uint32
			for _, head := range slices.Backward(heads) {
				if key := fingerprint(head); wanted[key] > 0 && !head.Deleted {
					wanted[key]--
					matching = append(matching, head.UID)
				}
			}
			found.UIDs, missing = found.UIDs.With(matching...), missing-len(matching)
		}
		return nil
	}
	last := SetAt(trail.Place)
	found = mailbox.Set{Folder: last.Folder, Validity: last.Validity}
	if err := lookThrough(last.UIDs.Slice()); missing == 0 || fault.Stops(ctx, err) {
		return found, missing, err
	}
	all, err := f.mailbox.Search(ctx, mailbox.Query{Folder: last.Folder})
	if errors.Is(err, mailbox.ErrNoFolder) {
		return found, missing, nil
	} else if err != nil {
		return found, missing, err
	}
	later := all.UIDs.Slice()
	if known := last.UIDs.Slice(); all.Validity == last.Validity && len(known) > 0 {
		later = slices.DeleteFunc(later, func(uid uint32) bool { return uid <= known[len(known)-1] })
	}
	found.Validity = all.Validity
	err = lookThrough(later)
	return found, missing, err
}

// EachFolder calls use with the heads of the mail that a ref such as m2 or s1
// names, folder by folder, as the server has them now.
func (f *Fetcher) EachFolder(
	ctx context.Context, t *task.Task, ref string, use func(mailbox.Set, []mailbox.Head),
) error {
	selection, err := t.Select(ref)
	if err != nil {
		return fmt.Errorf("%.40s: %w", ref, err)
	}
	if i, ok := t.MailIndex(selection.Ref); ok {
		place, head, err := f.Locate(ctx, t.Mails[i])
		if err == nil {
			use(SetAt(place), []mailbox.Head{head})
		}
		return err
	}
	for _, place := range selection.Places {
		heads, err := f.mailbox.Heads(ctx, SetAt(place))
		if err != nil {
			return err
		}
		use(SetAt(place), heads)
	}
	return nil
}
