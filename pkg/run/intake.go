package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

const (
	// firstRunReach is how far back the first run on a folder looks.
	firstRunReach = 7 * day
	headsAtOnce   = 500
	mailsAtOnce   = 64
)

// intake is one look at the watched folder.
type intake struct {
	*Runner
	folder mailbox.Set
	scan   mailbox.Scan
	// was and state are the folder's state in the ledger, and as it stands.
	was, state ledger.Folder
	// settled is the mail that needs no further look, and missed the mail
	// that could not be looked at. passed counts mail from before the line.
	settled, missed []uint32
	passed          int
	// The sorted mail. Owners' includes whatever may answer a parked task.
	continuations, owners, guests []mailbox.Head
}

// takeIn turns the folder's new mail into tasks and replies, but for guests'.
// It returns nil if it could not look.
func (r *Runner) takeIn(ctx context.Context) (*intake, error) {
	in := &intake{Runner: r}
	unknown, err := in.look(ctx)
	if errors.Is(err, mailbox.ErrNoFolder) {
		err = fault.Config(err, "name a folder that exists with --folder; `envoy doctor` lists them")
	}
	// A fault in the operator's own phase notes shows at once, and not with the next request.
	if _, missing := os.Stat(filepath.Join(r.Config.NotesDir, "envoy")); err == nil && (unknown.Len() > 0 || missing == nil) {
		err = r.loadPhases()
	}
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(unknown.Slice(), headsAtOnce) {
		in.sortAll(ctx, chunk)
	}
	in.takeEach(ctx, in.continuations, in.takeContinuation)
	in.takeEach(ctx, in.owners, in.admit)
	if in.passed > 0 && in.was.Since.IsZero() {
		_, err = r.notify("passed over "+in.folder.Folder, r.Config.Owners[0], prompt.PassedOver(in.folder.Folder, in.passed, in.state.Since))
	}
	return in, cmp.Or(err, in.save())
}

// look returns the UIDs that have not been dealt with.
func (in *intake) look(ctx context.Context) (unknown mailbox.UIDs, err error) {
	folder, err := in.Mailbox.Resolve(ctx, in.opts.Folder)
	if err != nil {
		return unknown, err
	}
	in.was, err = in.Ledger.Folder(folder.Name)
	in.state = in.was
	if errors.Is(err, ledger.ErrNotFound) {
		in.state = ledger.Folder{Cursor: math.MaxUint32, Since: in.Now().Add(-firstRunReach)}
	} else if err != nil {
		return unknown, err
	}
	if in.scan, err = in.Mailbox.Scan(ctx, folder.Name, in.state.Cursor); err != nil {
		return unknown, err
	}
	in.folder = mailbox.Set{Folder: folder.Name, Validity: in.scan.Validity}
	moved := !in.opts.Since.IsZero() && !in.opts.Since.Equal(in.state.Since)
	if moved {
		in.state.Since = in.opts.Since
	}
	if moved || in.state.Validity != in.scan.Validity {
		err = in.startOver(ctx)
	}
	return in.scan.Unseen.Minus(in.state.Settled).Union(in.scan.Fresh), err
}

// startOver forgets the UIDs that the ledger knew: on the first run, when the
// folder was rebuilt, and when the line for old mail moves.
func (in *intake) startOver(ctx context.Context) error {
	old, err := in.Mailbox.Search(ctx, mailbox.Query{Folder: in.folder.Folder, Unread: true, Before: in.state.Since.Add(-day)})
	in.state.Settled, in.passed = old.UIDs, old.UIDs.Len()
	if err != nil || in.state.Validity == in.scan.Validity {
		return err
	}
	if in.state.Validity != 0 {
		recent, err := in.Mailbox.Search(ctx, mailbox.Query{Folder: in.folder.Folder, Unanswered: true, Since: in.state.Scanned.Add(-day)})
		if err != nil {
			return err
		}
		in.scan.Fresh = recent.UIDs
	}
	return in.Recover(ctx)
}

func (in *intake) sortAll(ctx context.Context, uids []uint32) {
	for _, head := range in.heads(ctx, uids) {
		if err := in.sort(head); err != nil {
			in.miss(err, head.UID)
		}
	}
}

// heads asks for mails one by one if they cannot be had together, so that one
// does not keep the others out. The order is random: were the mail at fault
// always first, it would use up the connections in every run.
func (in *intake) heads(ctx context.Context, uids []uint32) []mailbox.Head {
	set := in.folder
	set.UIDs = mailbox.UIDsOf(uids...)
	heads, err := in.Mailbox.Heads(ctx, set)
	if err != nil && len(uids) == 1 {
		in.miss(err, uids[0])
	} else if err != nil {
		for _, i := range rand.Perm(len(uids)) {
			heads = append(heads, in.heads(ctx, uids[i:i+1])...)
		}
		slices.SortFunc(heads, func(a, b mailbox.Head) int { return cmp.Compare(a.UID, b.UID) })
	}
	return heads
}

func (in *intake) settle(head mailbox.Head) { in.settled = append(in.settled, head.UID) }

func (in *intake) miss(err error, uid uint32) {
	in.missed = append(in.missed, uid)
	if fault.ClassOf(err) == fault.Unclassed {
		err = fault.Temporary(fmt.Errorf("take in mail from %s: %w", in.folder.Folder, err))
	}
	in.lag = time.Hour
	in.fail(err)
}

// Origin says whose mail it is, as far as its header can tell.
func Origin(rules policy.Rules, h message.Header) policy.Origin {
	header := policy.Header{From: h.From.Addr, Doubled: h.Doubled, Automatic: h.Automatic}
	for _, a := range slices.Concat(h.To, h.Cc) {
		header.Recipients = append(header.Recipients, a.Addr)
	}
	return rules.Origin(header)
}

// sort decides by the header alone whether a mail is worth downloading.
func (in *intake) sort(head mailbox.Head) error {
	h := message.ParseHeader(head.Header)
	if head.Size <= message.MaxSize {
		head.Header = nil
	}
	openedBefore := head.Seen && in.was.Validity != in.scan.Validity && head.Arrived.Before(in.was.Scanned.Truncate(time.Second))
	origin, old := Origin(in.Env.Rules, h), head.Arrived.Before(in.state.Since)
	switch {
	case in.isContinuation(h):
		in.continuations = append(in.continuations, head)
	case old && !head.Seen:
		in.settle(head)
		in.passed++
	case origin == policy.Foreign || head.Answered || head.Deleted || old || openedBefore:
		in.settle(head)
	case origin != policy.FromGuest:
		in.owners = append(in.owners, head)
	default:
		open, err := in.openIn(h.References)
		if err != nil {
			return err
		}
		if open != nil || bounces(h) {
			in.owners = append(in.owners, head)
		} else {
			in.queueGuest(head)
		}
	}
	return nil
}

func bounces(h message.Header) bool {
	return h.Automatic && (strings.Contains(strings.ToLower(h.Get("Content-Type")), "delivery-status") ||
		strings.HasPrefix(h.From.Addr, "mailer-daemon@") || strings.HasPrefix(h.From.Addr, "postmaster@"))
}

// queueGuest queues a guest's mail, if it is unread and guests are served at all.
func (in *intake) queueGuest(head mailbox.Head) {
	if head.Seen || in.Env.Rules.Guests == policy.Ignore {
		in.settle(head)
	} else {
		in.guests = append(in.guests, head)
	}
}

// save records how far intake has come, after the tasks that it made.
func (in *intake) save() error {
	in.state.Validity = in.scan.Validity
	in.state.Cursor = slices.Min(append(in.missed, in.scan.Next)) - 1
	in.state.Settled = in.state.Settled.With(in.settled...).Intersect(in.scan.Unseen)
	if in.was.Validity == in.state.Validity {
		in.state.Cursor = max(in.state.Cursor, in.was.Cursor)
		if in.was.Cursor == in.state.Cursor && in.was.Since.Equal(in.state.Since) && in.was.Settled.String() == in.state.Settled.String() {
			return in.Ledger.Commit()
		}
	}
	in.state.Scanned = in.began
	in.was = in.state
	return cmp.Or(in.Ledger.PutFolder(in.folder.Folder, in.state), in.Ledger.Commit())
}

// serveGuests takes in and works on guests' mail a little at a time, while
// the run and their share of the budget last. What is left stays for the next
// run, unless it is unfunded and a day old.
func (in *intake) serveGuests(ctx context.Context) error {
	before := in.failures // an owner's trouble need not be the guests'
	in.work(ctx, func(ledger.Row) bool { return true })
	for chunk := range slices.Chunk(in.guests, mailsAtOnce) {
		unfunded := in.guestsSpent.Load() || in.spent.Load()
		if in.failures == before && !in.exhausted() && !unfunded && ctx.Err() == nil {
			in.takeEach(ctx, chunk, in.admitGuest)
			in.work(ctx, func(row ledger.Row) bool { return row.Role == task.Guest })
			continue
		}
		for _, head := range chunk {
			if unfunded && in.Now().Sub(head.Arrived) > day {
				in.settle(head)
			}
		}
	}
	return in.save()
}
