package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/verify"
	"envoy/pkg/perform/fetch"
)

// guestProofWait is how long a guest's mail waits for DNS before it counts as
// unproven. A stranger's broken domain must not fail every run.
const guestProofWait = 30 * time.Minute

// arrival is a downloaded mail, without the bytes that would fill memory.
type arrival struct {
	head     mailbox.Head
	header   message.Header
	origin   policy.Origin
	identity string
	proven   bool
	letter   task.Letter
	// bounced holds the ids of the mail that a bounce returns, and sealed a
	// continuation's attachment.
	bounced []string
	sealed  []byte
	// unreadable is why the mail has no text.
	unreadable string
	err        error
}

// mention returns the mail as a notice lists it, with the first lines that its sender wrote.
func (a *arrival) mention(remark string, redact func(string) string) task.Mention {
	lines := a.letter.Text
	passages := message.Split(lines)
	if i := slices.IndexFunc(passages, func(p message.Passage) bool { return !p.Foreign }); i >= 0 {
		lines = cmp.Or(strings.TrimSpace(passages[i].Text), lines)
	}
	lines = fmt.Sprintf("%.1000s", redact(lines))
	return task.Mention{From: redact(a.header.From.Addr), Subject: a.letter.Subject, Remark: remark, Lines: lines}
}

// downloader turns mail into arrivals.
type downloader struct {
	services
	verifier verify.Verifier
	// wantsProof picks mail whose sender is checked although Envoy neither obeys nor answers them. It may be nil.
	wantsProof func(uid uint32) bool
}

// download fetches mails side by side, and hands them to use in order.
func (d *downloader) download(ctx context.Context, folder mailbox.Set, heads []mailbox.Head, use func(*arrival)) {
	for chunk := range slices.Chunk(heads, mailsAtOnce) {
		arrivals := make([]arrival, len(chunk))
		var group sync.WaitGroup
		for i, head := range chunk {
			group.Go(func() {
				defer fault.Recover(&arrivals[i].err)
				arrivals[i].head = head
				arrivals[i].err = d.fetchOne(ctx, &arrivals[i], fetch.PlaceOf(folder, mailbox.UIDsOf(head.UID)))
			})
		}
		group.Wait()
		for i := range arrivals {
			use(&arrivals[i])
		}
	}
}

func (d *downloader) fetchOne(ctx context.Context, a *arrival, place task.Place) error {
	err := d.fetcher.Download(ctx, place, a.head.Size, func(raw []byte) error {
		a.identity = message.Identity(raw)
		m, err := d.fetcher.Parse(a.identity, raw)
		if fault.ClassOf(err) != fault.Unclassed {
			return err
		} else if err != nil {
			m = &message.Message{Header: message.ParseHeader(raw)}
			a.unreadable = "the mail cannot be read: " + err.Error()
		}
		return d.examine(ctx, a, m, place, raw)
	})
	if errors.Is(err, mailbox.ErrTooLarge) && a.head.Header != nil {
		a.identity = message.Identity(fmt.Appendf(nil, "%s\r\n%d", a.head.Header, a.head.Size))
		a.unreadable = err.Error()
		return d.examine(ctx, a, &message.Message{Header: message.ParseHeader(a.head.Header)}, place, nil)
	}
	return err
}

// examine fills a in from its mail, and proves the sender where that matters.
func (d *downloader) examine(ctx context.Context, a *arrival, m *message.Message, place task.Place, raw []byte) error {
	a.header, a.origin, a.bounced = m.Header, d.env.Rules.OriginOf(m.Header), m.Bounced
	if a.origin == policy.Vouched && d.verifier.Failed(m.Header) {
		a.origin = policy.Doubtful // the secret address may have leaked
	}
	a.letter = d.fetcher.LetterOf(m, d.fetcher.Describe(m.Header, place), true)
	a.letter.Letter = a.identity
	if isContinuation(d.env.Rules, m.Header) {
		a.sealed = slices.Clone(Sealed(m))
	}
	answerable := a.origin == policy.FromGuest && d.env.Rules.Guests == policy.Reply && !m.Automatic && !m.Doubled
	stranger := answerable || d.wantsProof != nil && d.wantsProof(a.head.UID) && !m.Doubled && raw != nil
	if a.origin != policy.Claimed && !stranger {
		a.proven = a.origin == policy.Vouched
		return nil
	}
	verdict, err := d.verifier.Verify(ctx, m.Header, raw)
	a.proven = verdict.Proven
	d.log.Debug().Str("mail", a.identity).Bool("proven", verdict.Proven).Str("reason", verdict.Reason).
		Msg("sender checked")
	if stranger && d.now().Sub(a.head.Arrived) > guestProofWait {
		return nil
	}
	return err
}

// takeEach downloads the watched folder's mails and has take deal with them. One
// that meets trouble is left for the next run.
func (in *intake) takeEach(ctx context.Context, heads []mailbox.Head, take func(context.Context, *arrival) error) {
	takeOne := func(a *arrival) {
		defer fault.Recover(&a.err)
		a.err = take(ctx, a)
	}
	in.downloads.download(ctx, in.folder, heads, func(a *arrival) {
		if a.err == nil {
			takeOne(a)
		}
		switch {
		case a.err == nil || errors.Is(a.err, mailbox.ErrGone):
			in.settle(a.head)
		case errors.Is(a.err, errGuest):
			in.queueGuest(a.head)
		default:
			in.leaveForNextRun(a.err, a.head.UID)
		}
	})
}
