package run

import (
	"cmp"
	"context"
	"errors"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// file carries the rulings out, with one set of commands for all the mail that is filed alike.
func (r *ruleApplier) file(ctx context.Context) error {
	type alike struct {
		folder task.Place
		filing ledger.Filing
	}
	unfiled, err := r.ledger.Unfiled()
	if err = cmp.Or(err, r.ledger.Commit()); err != nil {
		return err
	}
	groups := map[alike][]ledger.Ruling{}
	for _, ruling := range unfiled {
		key := alike{folderOf(ruling.Place), ruling.Filing}
		groups[key] = append(groups[key], ruling)
	}
	for _, rulings := range groups {
		err = cmp.Or(err, r.fileAlike(ctx, rulings))
	}
	return err
}

func (r *ruleApplier) fileAlike(ctx context.Context, rulings []ledger.Ruling) error {
	var keys []string
	var uids []uint32
	for _, ruling := range rulings {
		keys, uids = append(keys, ruling.Mail), append(uids, fetch.SetAt(ruling.Place).UIDs.Slice()...)
	}
	first, set := rulings[0], fetch.SetAt(rulings[0].Place)
	set.UIDs = mailbox.UIDsOf(uids...)
	err := r.change(ctx, set, first.Filing, first.At.Before(r.limits.began))
	if ctx.Err() != nil || fault.Stops(ctx, err) && r.now().Sub(first.At) < day {
		return err
	}
	batch := ledger.Batch{At: r.now()}
	if err != nil && !errors.Is(err, mailbox.ErrGone) {
		for _, ruling := range rulings {
			batch.Mentions = append(batch.Mentions, forDigest(ruling, "a rule could not file it: "+err.Error()))
		}
	}
	return cmp.Or(r.ledger.Stage(batch), r.ledger.SetFiled(keys))
}

func (r *ruleApplier) change(ctx context.Context, set mailbox.Set, filing ledger.Filing, again bool) error {
	if r.opts.DryRun {
		return nil
	}
	var flags []mailbox.Flag
	if filing.Read {
		flags = append(flags, mailbox.Seen)
	}
	if filing.Flag {
		flags = append(flags, mailbox.Flagged)
	}
	if flags != nil {
		if err := r.mailbox.Flag(ctx, set, flags...); err != nil {
			return err
		}
	}
	if filing.Move == "" {
		return nil
	}
	target, err := r.mailbox.Resolve(ctx, filing.Move)
	if err == nil && (policy.Reserved(target.Role) || policy.Reserved(target.Name)) {
		return errors.New("no rule moves mail into " + target.Name)
	} else if err == nil && target.Name != set.Folder {
		_, err = r.mailbox.Move(ctx, set, target.Name, again)
	}
	return err
}
