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
	// pastAllMail is a cursor that no mail is past.
	pastAllMail = math.MaxUint32
)

// intake is one look at the watched folder.
type intake struct {
	services
	tasks         *recorder
	downloads     *downloader
	continuations *continuations
	rules         *ruleApplier
	results       *results
	began         time.Time

	folder mailbox.Set
	scan   mailbox.Scan
	// was and state are the folder's state in the ledger, and as it stands.
	was, state ledger.Folder
	// watchedSince is set when the folder's UIDs are new to the ledger. Opened
	// mail that came before it may have been dealt with by a person.
	watchedSince time.Time
	// mayBeBehind is set when the mailbox may know of work that the ledger does not.
	mayBeBehind bool
	// settled is the mail that needs no further look, and missed the mail that could not be looked at.
	settled, missed []uint32
	// oldRequests counts the owners' unread mail from before the date of --since.
	oldRequests int

	// The mail, sorted by its header. requests includes whatever may answer a task,
	// and passedOver is the requests that whyPassed has a reason for.
	continuationMail, requests, passedOver, guests []mailbox.Head
	// untaken is the part of passedOver that the owner is to be told of.
	untaken []*arrival
}

// takeIn turns the folder's new mail into tasks and replies, but for guests'.
// After an error no task may go on, since the mailbox may hold a newer state of it.
func (in *intake) takeIn(ctx context.Context) error {
	unknown, err := in.scanFolder(ctx)
	if errors.Is(err, mailbox.ErrNoFolder) {
		err = fault.Config(err, "give --folder one that exists; `envoy doctor` with that flag lists them")
	}
	// A fault in the operator's own phase notes shows at once, and not with the next request.
	own, _ := os.ReadDir(filepath.Join(in.config.NotesDir, "envoy")) // there may be none
	hasPhases := slices.ContainsFunc(own, func(entry os.DirEntry) bool { return entry.Name() != "rules" })
	if err == nil && (unknown.Len() > 0 || hasPhases) {
		err = in.loadPhases()
	}
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(unknown.Slice(), headsAtOnce) {
		in.sortAll(ctx, chunk)
	}
	if err := in.catchUp(ctx); err != nil {
		return err
	}
	in.takeEach(ctx, in.requests, in.admit)
	if err := in.tellPassed(); err != nil {
		return err
	}
	return in.save()
}

// catchUp compares the ledger with the mailbox, if anything suggests that it is
// behind or that a task is about to go on from it. An idle run does neither,
// and nor does one that finds only new, unread requests.
func (in *intake) catchUp(ctx context.Context) error {
	due, err := in.ledger.Due(in.now())
	rebuilt := in.was.Validity != in.scan.Validity
	vanished := in.was.Cursor+uint32(in.scan.Fresh.Len())+1 != in.scan.Next
	needed := in.mayBeBehind || in.continuations.behind || rebuilt || vanished || due != nil
	if err != nil || !needed {
		return err
	}
	if err := in.continuations.adoptAll(ctx, rebuilt); err != nil {
		return err
	}
	in.takeEach(ctx, in.continuationMail, in.continuations.takeMail)
	in.takeEach(ctx, in.passedOver, in.passOver)
	if in.missed != nil {
		return nil // the mail that was missed may be a continuation
	}
	return in.continuations.closeEnded(ctx)
}

// scanFolder returns the UIDs that have not been dealt with.
func (in *intake) scanFolder(ctx context.Context) (unknown mailbox.UIDs, err error) {
	folder, err := in.mailbox.Resolve(ctx, in.opts.Folder)
	if err != nil {
		return unknown, err
	}
	in.was, err = in.ledger.Folder(folder.Name)
	in.state = in.was
	if errors.Is(err, ledger.ErrNotFound) {
		in.state = ledger.Folder{Cursor: pastAllMail, Since: in.now().Add(-firstRunReach)}
	} else if err != nil {
		return unknown, err
	}
	if in.scan, err = in.mailbox.Scan(ctx, folder.Name, in.state.Cursor); err != nil {
		return unknown, err
	}
	in.folder = mailbox.Set{Folder: folder.Name, Validity: in.scan.Validity}
	moved := !in.opts.Since.IsZero() && !in.opts.Since.Equal(in.state.Since)
	if moved {
		in.state.Since = in.opts.Since
	}
	if moved || in.state.Validity != in.scan.Validity {
		err = in.rescan(ctx)
	}
	return in.scan.Unseen.Minus(in.state.Settled).Union(in.scan.Fresh), err
}

// rescan works out afresh which mail needs a look: on the first run, when the
// folder was rebuilt, and when --since gives a new date.
func (in *intake) rescan(ctx context.Context) error {
	query := mailbox.Query{Folder: in.folder.Folder, Unread: true, Before: in.state.Since.Add(-day)}
	old, err := in.mailbox.Search(ctx, query)
	// Old mail from owners is looked at, so that they can be told of their requests among it.
	for _, query.From = range in.config.Owners {
		if err == nil && old.UIDs.Len() > 0 {
			var theirs mailbox.Set
			theirs, err = in.mailbox.Search(ctx, query)
			old.UIDs = old.UIDs.Minus(theirs.UIDs)
		}
	}
	in.state.Settled = old.UIDs
	if err != nil || in.state.Validity == in.scan.Validity {
		return err
	}
	from := in.state.Scanned.Add(-day)
	in.watchedSince = in.state.Scanned.Truncate(time.Second)
	if in.state.Validity == 0 {
		from, in.watchedSince = in.now().Add(-firstRunReach), in.now().Add(day) // the server's clock may be ahead
	}
	recent, err := in.mailbox.Search(ctx, mailbox.Query{Folder: in.folder.Folder, Unanswered: true, Since: from})
	in.scan.Fresh = recent.UIDs
	return err
}

func (in *intake) sortAll(ctx context.Context, uids []uint32) {
	for _, head := range in.heads(ctx, uids) {
		if err := in.sort(head); err != nil {
			in.leaveForNextRun(err, head.UID)
		}
	}
}

// heads asks for mails one by one if they cannot be had together, so that one
// does not keep the others out. The order is random: were the mail at fault
// always first, it would use up the connections in every run.
func (in *intake) heads(ctx context.Context, uids []uint32) []mailbox.Head {
	set := in.folder
	set.UIDs = mailbox.UIDsOf(uids...)
	heads, err := in.mailbox.Heads(ctx, set)
	if err != nil && len(uids) == 1 {
		in.leaveForNextRun(err, uids[0])
	} else if err != nil {
		for _, i := range rand.Perm(len(uids)) {
			heads = append(heads, in.heads(ctx, uids[i:i+1])...)
		}
		slices.SortFunc(heads, func(a, b mailbox.Head) int { return cmp.Compare(a.UID, b.UID) })
	}
	return heads
}

func (in *intake) settle(head mailbox.Head) { in.settled = append(in.settled, head.UID) }

func (in *intake) leaveForNextRun(err error, uid uint32) {
	in.missed = append(in.missed, uid)
	if fault.ClassOf(err) == fault.Unclassed {
		err = fault.Temporary(fmt.Errorf("take in mail from %s: %w", in.folder.Folder, err))
	}
	in.log.Warn().Err(err).Uint32("uid", uid).Msg("mail left for the next run")
	in.results.fail(err)
}

// sort decides by the header alone whether a mail is worth downloading.
func (in *intake) sort(head mailbox.Head) (err error) {
	defer fault.Recover(&err)
	h := message.ParseHeader(head.Header)
	if head.Size <= message.MaxSize {
		head.Header = nil
	}
	origin, why := in.env.Rules.OriginOf(h), in.whyPassed(head)
	old := head.Arrived.Before(in.state.Since)
	var open []ledger.Row
	if origin == policy.FromGuest {
		if open, err = in.openIn(h.References); err != nil {
			return err
		}
	}
	if open != nil && head.Answered && !head.Deleted && !old {
		why = "" // a task still needs the reply that it waits for, though a person has answered it
	}
	switch {
	case isContinuation(in.env.Rules, h): // even if marked deleted, since a run may have died removing it
		in.continuationMail, in.mayBeBehind = append(in.continuationMail, head), true
	case old && !head.Seen && (in.was.Validity != in.scan.Validity || !in.state.Since.Equal(in.was.Since)):
		in.settle(head)
		if origin != policy.Foreign && origin != policy.FromGuest {
			in.oldRequests++
		}
	case why != "" && (origin == policy.Claimed || origin == policy.Vouched) && (!old || !head.Answered):
		in.passedOver, in.mayBeBehind = append(in.passedOver, head), true
	case why != "" || origin == policy.Foreign:
		in.settle(head)
		return in.showRules(head, h)
	case origin != policy.FromGuest:
		in.requests = append(in.requests, head)
		in.mayBeBehind = in.mayBeBehind || head.Seen || h.References != nil
	case open == nil && !bounces(h) && !slices.ContainsFunc(h.References, policy.IsEnvoysID):
		in.queueGuest(head)
		return in.showRules(head, h)
	default:
		in.requests, in.mayBeBehind = append(in.requests, head), true
	}
	return nil
}

// showRules hands a mail to the rules. It is new to them if it came after the
// last look at this same folder. A mail that was moved in keeps its old date.
func (in *intake) showRules(head mailbox.Head, h message.Header) error {
	if head.Deleted || head.Arrived.Before(cmp.Or(in.was.Scanned, in.began).Add(-day)) {
		return nil
	}
	isNew := in.was.Validity == in.scan.Validity && head.UID > in.was.Cursor
	return in.rules.consider(in.folder, head, h, isNew)
}

func bounces(h message.Header) bool {
	return h.Automatic && (strings.Contains(strings.ToLower(h.Get("Content-Type")), "delivery-status") ||
		strings.HasPrefix(h.From.Addr, "mailer-daemon@") || strings.HasPrefix(h.From.Addr, "postmaster@"))
}

// queueGuest queues a guest's mail, if it is unread and guests are served at all.
func (in *intake) queueGuest(head mailbox.Head) {
	if head.Seen || head.Answered || in.env.Rules.Guests == policy.Ignore {
		in.settle(head)
	} else {
		in.guests = append(in.guests, head)
	}
}

// save records how far intake has come, after the tasks that it made.
func (in *intake) save() error {
	in.state.Validity = in.scan.Validity
	left := slices.Concat(in.missed, in.rules.undecided())
	in.state.Cursor = slices.Min(append(left, in.scan.Next)) - 1
	in.state.Settled = in.state.Settled.With(in.settled...).Intersect(in.scan.Unseen)
	if in.was.Validity == in.state.Validity {
		in.state.Cursor = max(in.state.Cursor, in.was.Cursor)
		sameSettled := in.was.Settled.String() == in.state.Settled.String()
		if sameSettled && in.was.Cursor == in.state.Cursor && in.was.Since.Equal(in.state.Since) {
			return in.ledger.Commit()
		}
	}
	if left == nil || in.was.Validity != in.state.Validity {
		in.state.Scanned = in.began
	}
	in.was = in.state
	return cmp.Or(in.ledger.PutFolder(in.folder.Folder, in.state), in.ledger.Commit())
}
