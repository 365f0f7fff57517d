package perform

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

func (p *Performer) flag(ctx context.Context, t *task.Task, e task.Flag) error {
	flags := []mailbox.Flag{mailbox.Seen}
	if e.Answered {
		flags = append(flags, mailbox.Answered)
	}
	if e.Flagged {
		flags = append(flags, mailbox.Flagged)
	}
	mails := t.Mails
	if e.Only.UIDs != "" {
		mails = []task.MailRef{{Place: e.Only, Asks: true}}
	}
	for _, m := range mails {
		if !m.Asks {
			continue
		}
		err := mailbox.ErrGone
		if m.Place.UIDs != "" {
			err = p.Mailbox.Flag(ctx, fetch.SetAt(m.Place), flags...)
		}
		if errors.Is(err, mailbox.ErrGone) {
			if m.Place, _, err = p.Fetcher.Locate(ctx, m); err == nil {
				err = p.Mailbox.Flag(ctx, fetch.SetAt(m.Place), flags...)
			}
		}
		if stops(ctx, err) {
			return err
		}
	}
	return nil
}

func (p *Performer) move(ctx context.Context, t *task.Task, e task.Move, again bool) (o task.Outcome, err error) {
	folder, err := p.Mailbox.Resolve(ctx, e.Folder)
	if err != nil {
		return o, err
	}
	if policy.Reserved(folder.Role) || policy.Reserved(folder.Name) {
		return o, errors.New("no task moves mail into that folder")
	}
	set, left, err := p.movable(ctx, t, e)
	o = task.Outcome{Place: task.Place{Folder: folder.Name}, Count: set.UIDs.Len(), Same: set.Folder == folder.Name}
	if left > 0 {
		o.Output = fmt.Sprintf("(%d left, as they are pending requests)", left)
	}
	if err != nil || o.Same || p.DryRun {
		return o, err
	}
	moved, err := p.Mailbox.Move(ctx, set, folder.Name, again)
	if err != nil {
		return o, err
	}
	// After a death, mail that is no longer there is mail that was moved.
	if !again {
		o.Count = moved.Count
	}
	if o.Count == 0 {
		return o, mailbox.ErrGone
	}
	next := t.Clone().Context
	for i, m := range next.Mails {
		if old := fetch.SetAt(m.Place); old.Folder == set.Folder && old.UIDs.Intersect(set.UIDs).Len() > 0 {
			uid := moved.UIDs[old.UIDs.Slice()[0]]
			next.Mails[i].Place = task.Place{Folder: folder.Name, Validity: moved.Validity, UIDs: mailbox.UIDsOf(uid).String()}
		}
	}
	o.Context = &next
	return o, nil
}

// movable returns what a move names, less the requests of other tasks.
func (p *Performer) movable(ctx context.Context, t *task.Task, e task.Move) (set mailbox.Set, left int, err error) {
	set = fetch.SetAt(e.Place)
	if i, ok := t.MailIndex(e.Ref); ok {
		m := t.Mails[i]
		if m.Place.UIDs == "" {
			m.Place, _, err = p.Fetcher.Locate(ctx, m)
		}
		set = fetch.SetAt(m.Place)
		if err != nil || m.Asks || t.Role == task.Guest {
			return set, 0, err
		}
	}
	pending, err := p.pending(ctx, t, set)
	set.UIDs = set.UIDs.Minus(pending)
	if err == nil && set.UIDs.Len() == 0 {
		err = errors.New("it is another pending request")
	}
	return set, pending.Len(), err
}

// pending returns the mail in set that another open task answers, or that is
// an owner's and has not been taken in yet.
func (p *Performer) pending(ctx context.Context, t *task.Task, set mailbox.Set) (uids mailbox.UIDs, err error) {
	watched, err := p.Ledger.Folder(set.Folder)
	if errors.Is(err, ledger.ErrNotFound) {
		return uids, nil
	} else if err != nil {
		return uids, err
	}
	fresh := set
	fresh.UIDs = mailbox.UIDsOf(slices.DeleteFunc(set.UIDs.Slice(), func(uid uint32) bool { return uid <= watched.Cursor })...)
	heads, err := p.Mailbox.Heads(ctx, fresh)
	if err != nil {
		return uids, err
	}
	for _, head := range heads {
		if !head.Answered && p.Env.Rules.IsOwner(message.ParseHeader(head.Header).From.Addr) {
			uids = uids.With(head.UID)
		}
	}
	places, err := p.Ledger.Requests(t.ID)
	for _, place := range places {
		if place.Folder == set.Folder && place.Validity == set.Validity {
			uids = uids.Union(fetch.SetAt(place).UIDs)
		}
	}
	return uids.Intersect(set.UIDs), err
}
