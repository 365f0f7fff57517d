package perform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"envoy/pkg/action"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// filer flags, moves and removes mail.
type filer struct {
	rules   policy.Rules
	mailbox *mailbox.Mailbox
	ledger  *ledger.Ledger
	fetcher *fetch.Fetcher
	dryRun  bool
}

func newFiler(kit *action.Kit, dryRun bool) *filer {
	rules := kit.Config.Rules()
	return &filer{rules: rules, mailbox: kit.Mailbox, ledger: kit.Ledger, fetcher: kit.Fetcher, dryRun: dryRun}
}

func (f *filer) discard(ctx context.Context, step Step, e task.Discard) error {
	if e.Question == "" {
		return f.mailbox.Remove(ctx, fetch.SetAt(e.Place))
	}
	question, err := f.mailbox.Find(ctx, step.Task.Request.Folder, f.rules.MessageID(e.Question))
	if err == nil && question.UIDs.Len() > 0 {
		if err = f.mailbox.Flag(ctx, question, mailbox.Seen); err == nil {
			_, err = f.mailbox.Move(ctx, question, "Archive", step.Again)
		}
	}
	return err
}

func (f *filer) flag(ctx context.Context, t *task.Task, e task.Flag) error {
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
			err = f.mailbox.Flag(ctx, fetch.SetAt(m.Place), flags...)
		}
		if errors.Is(err, mailbox.ErrGone) {
			if m.Place, _, err = f.fetcher.Locate(ctx, m); err == nil {
				err = f.mailbox.Flag(ctx, fetch.SetAt(m.Place), flags...)
			}
		}
		if stops(ctx, err) {
			return err
		}
	}
	return nil
}

// move moves the mail of one ref, folder by folder. After an error the outcome
// still has what was moved before it.
func (f *filer) move(ctx context.Context, step Step, e task.Move) (o task.Outcome, err error) {
	to, err := f.mailbox.Resolve(ctx, e.Folder)
	if err != nil {
		return o, err
	}
	if policy.Reserved(to.Role) || policy.Reserved(to.Name) {
		return o, errors.New("no task moves mail into that folder")
	}
	total, elsewhere := task.Moved{Folder: to.Name}, false
	o.Context = new(step.Task.Context.Clone())
	for _, place := range e.Places {
		var set mailbox.Set
		var pending, count int
		if set, pending, err = f.movable(ctx, step.Task, e.Ref, place); err == nil && set.Folder != to.Name {
			count, err = f.moveSet(ctx, step, set, to.Name, &o)
			total.Count, total.Left, elsewhere = total.Count+count, total.Left+pending, true
		}
		if err != nil {
			break
		}
	}
	o.Product, o.Unchanged = total, !elsewhere
	switch {
	case err != nil || total.Count > 0 || !elsewhere:
		return o, err
	case total.Left > 0:
		return o, errors.New("it is another pending request")
	}
	return o, mailbox.ErrGone
}

// moveSet moves mail out of one folder, adds the way back and the refs' new
// places to o, and returns how many mails it moved.
func (f *filer) moveSet(ctx context.Context, step Step, set mailbox.Set, to string, o *task.Outcome) (int, error) {
	if f.dryRun || set.UIDs.Len() == 0 {
		return set.UIDs.Len(), nil
	}
	prints, err := f.recordPrints(ctx, step.Task, set)
	if err != nil || len(prints) == 0 {
		return 0, err
	}
	moved, err := f.mailbox.Move(ctx, set, to, step.Again)
	if err != nil {
		return 0, err
	}
	arrived := mailbox.Set{Folder: to, Validity: moved.Validity}
	for i, m := range o.Context.Mails {
		if old := fetch.SetAt(m.Place); old.Folder == set.Folder && old.UIDs.Intersect(set.UIDs).Len() > 0 {
			o.Context.Mails[i].Place = fetch.PlaceOf(arrived, mailbox.UIDsOf(moved.UIDs[old.UIDs.Slice()[0]]))
		}
	}
	trail := fetch.Trail{Place: task.Place{Folder: to}, Prints: prints}
	if len(moved.UIDs) == len(prints) {
		trail.Place = fetch.PlaceOf(arrived, mailbox.UIDsOf(slices.Collect(maps.Values(moved.UIDs))...))
	}
	o.Undo = append(o.Undo, action.MoveBack(trail, set.Folder))
	return len(prints), nil
}

// recordPrints durably records which mails are about to move. After a death they
// may be gone from the folder, and the record is then all that knows them.
func (f *filer) recordPrints(ctx context.Context, t *task.Task, set mailbox.Set) (prints []string, err error) {
	name := "moving " + task.Digest(fmt.Sprint(t.Iterations, len(t.Facts)), set.Folder)
	stored, err := f.ledger.Blob(t.ID, name)
	if err == nil {
		err = json.Unmarshal(stored, &prints)
		return prints, err
	} else if !errors.Is(err, ledger.ErrNotFound) {
		return nil, err
	}
	heads, err := f.mailbox.Heads(ctx, set)
	if err != nil {
		return nil, err
	}
	prints = fetch.TrailOf(set, heads).Prints
	stored, _ = json.Marshal(prints) // a list of strings always encodes
	if err := f.ledger.PutBlob(t.ID, name, stored, true); err != nil {
		return nil, err
	}
	return prints, f.ledger.Commit()
}

// movable returns the mail at a place less the requests of other tasks, which it counts.
func (f *filer) movable(ctx context.Context, t *task.Task, ref string, place task.Place) (mailbox.Set, int, error) {
	if i, ok := t.MailIndex(ref); ok {
		m := t.Mails[i]
		var err error
		if place = m.Place; place.UIDs == "" {
			place, _, err = f.fetcher.Locate(ctx, m)
		}
		if err != nil || m.Asks || i == 0 {
			return fetch.SetAt(place), 0, err
		}
	}
	set := fetch.SetAt(place)
	pending, err := f.pending(ctx, t, set)
	set.UIDs = set.UIDs.Minus(pending)
	return set, pending.Len(), err
}

// pending returns the mail in set that another open task answers, or that is
// an owner's and has not been taken in yet.
func (f *filer) pending(ctx context.Context, t *task.Task, set mailbox.Set) (uids mailbox.UIDs, err error) {
	watched, err := f.ledger.Folder(set.Folder)
	if errors.Is(err, ledger.ErrNotFound) {
		return uids, nil
	} else if err != nil {
		return uids, err
	}
	fresh := set
	fresh.UIDs = mailbox.UIDsOf(slices.DeleteFunc(set.UIDs.Slice(), func(uid uint32) bool {
		return uid <= watched.Cursor
	})...)
	heads, err := f.mailbox.Heads(ctx, fresh)
	if err != nil {
		return uids, err
	}
	for _, head := range heads {
		if !head.Answered && f.rules.IsOwner(message.ParseHeader(head.Header).From.Addr) {
			uids = uids.With(head.UID)
		}
	}
	places, err := f.ledger.Requests(t.ID)
	for _, place := range places {
		if place.Folder == set.Folder && place.Validity == set.Validity {
			uids = uids.Union(fetch.SetAt(place).UIDs)
		}
	}
	return uids.Intersect(set.UIDs), err
}
