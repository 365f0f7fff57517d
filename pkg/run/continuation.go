package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// Sealed returns a mail's continuation.json, or nil.
func Sealed(m *message.Message) []byte {
	for _, a := range m.Attachments {
		if a.Name == task.ContinuationFile {
			return a.Data
		}
	}
	return nil
}

// isContinuation judges by the header, and checks no signature. A provider may rewrite From to the account's address.
func isContinuation(rules policy.Rules, h message.Header) bool {
	return strings.Contains(h.Subject, "["+task.ContinuationMark+" ") && h.Automatic &&
		(rules.IsSelf(h.From.Addr) || h.From.Addr == rules.Mailbox())
}

// continuations keeps the ledger in step with the continuations in the mailbox.
type continuations struct {
	services
	tasks     *recorder
	downloads *downloader
	// behind is set once there is a sign that the ledger is older than the mailbox.
	behind bool
	// present has the places in which adoptAll saw a continuation, and orphans
	// the tasks whose continuation nothing vouches for.
	present map[task.Place]bool
	orphans map[task.ID]bool
}

// adoptAll takes up the parked tasks' continuations that the ledger does not
// know, and with watched, those in the watched folder too.
func (c *continuations) adoptAll(ctx context.Context, watched bool) error {
	err := c.adoptFrom(ctx, mailbox.Query{Folder: policy.WaitingFolder})
	if err != nil || !watched {
		return err
	}
	return c.adoptFrom(ctx, mailbox.Query{Folder: c.opts.Folder, Subject: task.ContinuationMark})
}

func (c *continuations) adoptFrom(ctx context.Context, query mailbox.Query) error {
	set, err := c.mailbox.Search(ctx, query)
	if errors.Is(err, mailbox.ErrNoFolder) {
		return nil
	} else if err != nil {
		return err
	}
	for _, uid := range set.UIDs.Slice() {
		c.present[fetch.PlaceOf(set, mailbox.UIDsOf(uid))] = true
	}
	open, err := c.ledger.Continuations()
	if err != nil {
		return err
	}
	for _, known := range open {
		if c.present[known.Place] && known.Place.Folder == set.Folder {
			set.UIDs = set.UIDs.Minus(fetch.SetAt(known.Place).UIDs)
		}
	}
	heads, err := c.mailbox.Heads(ctx, set)
	heads = slices.DeleteFunc(heads, func(head mailbox.Head) bool {
		return !isContinuation(c.env.Rules, message.ParseHeader(head.Header))
	})
	c.downloads.download(ctx, set, heads, func(a *arrival) {
		if err != nil || errors.Is(a.err, mailbox.ErrGone) {
			return
		}
		if err = a.err; err == nil {
			err = c.takeMail(ctx, a)
		}
	})
	return err
}

// takeMail adopts an authentic continuation, or removes it if it is spent.
// One that is not authentic starts nothing; if the ledger does not have its
// task either, a request may be stranded, so the owner is told.
func (c *continuations) takeMail(ctx context.Context, a *arrival) error {
	if a.sealed == nil {
		return nil
	}
	t, err := c.key.Open(a.sealed)
	if err != nil && !errors.Is(err, task.ErrForged) && t.ID != "" {
		return fault.Config(err, "install a newer Envoy")
	} else if err != nil {
		if _, err := c.ledger.Row(t.ID); !errors.Is(err, ledger.ErrNotFound) {
			return err
		}
		c.orphans[t.ID] = true
		return c.tasks.notifyDaily("orphan", prompt.Orphan(a.letter.Subject))
	}
	t.Continuation = a.letter.Place
	live, err := c.adopt(ctx, t)
	if live || err != nil || c.opts.DryRun {
		return err
	}
	return c.mailbox.Remove(ctx, fetch.SetAt(a.letter.Place))
}

// adopt compares an authentic continuation with the ledger: the highest
// sequence wins, and a tie goes to the ledger. It reports whether the
// continuation is its task's latest.
func (c *continuations) adopt(ctx context.Context, t task.Task) (live bool, err error) {
	row, err := c.ledger.Row(t.ID)
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		request, _, err := c.request(ctx, t)
		if ended := request.Answered && !c.ownMailbox(t); ended || err != nil {
			return false, err
		}
		c.behind = true
		return true, c.restore(t)
	case err != nil || t.Sequence < row.Sequence || t.Sequence == row.Sequence && row.Ending != "":
		return false, err
	}
	stored, err := c.ledger.Task(t.ID)
	if t.Sequence > row.Sequence {
		// A run that died while it delivered this continuation explains a gap of one.
		died := t.Sequence == row.Sequence+1 && slices.ContainsFunc(stored.Todo, task.Is[task.Checkpoint])
		c.behind = c.behind || !died
		if t.Inbox == nil {
			t.Inbox = stored.Inbox
		}
		if stored.Continuation != t.Continuation {
			t.Todo = discardFirst(stored.Continuation, t.Todo)
		}
		return true, c.restore(t)
	}
	if err != nil || t.Continuation.UIDs == "" || stored.Continuation == t.Continuation {
		return true, err
	}
	// The same continuation lies somewhere new: it came by SMTP, its folder
	// was rebuilt, or it is a second copy. This one is kept.
	stored.Todo = discardFirst(stored.Continuation, stored.Todo)
	stored.Continuation = t.Continuation
	return true, c.tasks.stage(stored)
}

func discardFirst(old task.Place, todo task.Queue) task.Queue {
	if old.UIDs == "" {
		return todo
	}
	return append(task.Queue{task.Discard{Place: old}}, todo...)
}

// restore records a task with the ids of its mails, so that replies find it.
func (c *continuations) restore(t task.Task) error {
	batch := ledger.Batch{At: c.now(), Tasks: []task.Task{t}}
	add := func(key, messageID string) {
		if key != "" && policy.RightsOf(t.Role).Steers {
			ref := task.MailRef{Letter: key, MessageID: messageID}
			batch.Letters = append(batch.Letters, task.Letter{MailRef: ref, Task: t.ID, Thread: t.Thread, Long: true})
		}
	}
	for _, m := range t.Mails {
		add(m.Letter, m.MessageID)
	}
	for _, f := range t.Facts {
		add(f.Mail, c.env.Rules.MessageID(f.Mail))
	}
	return c.ledger.Stage(batch)
}

// FetchContinuation returns the newest continuation in the mailbox of the task
// whose ID starts with prefix. It changes nothing, and needs no lock.
func FetchContinuation(ctx context.Context, cfg *config.Config, watched, prefix string) ([]byte, error) {
	box := mailbox.New(cfg.IMAPAccount())
	defer box.Close()
	mark := "[" + task.ContinuationMark + " " + strings.ToLower(prefix)
	for _, folder := range []string{watched, policy.WaitingFolder} {
		set, err := box.Search(ctx, mailbox.Query{Folder: folder, Subject: task.ContinuationMark})
		heads, headsErr := box.Heads(ctx, set)
		if err = cmp.Or(err, headsErr); err != nil && !errors.Is(err, mailbox.ErrNoFolder) {
			return nil, err
		}
		for _, head := range slices.Backward(heads) {
			if strings.HasPrefix(message.ParseHeader(head.Header).Subject, mark) {
				set.UIDs = mailbox.UIDsOf(head.UID)
				raw, fetchErr := box.Fetch(ctx, set)
				m, err := message.Parse(raw)
				if err = cmp.Or(fetchErr, err); err != nil {
					return nil, err
				}
				return Sealed(m), nil
			}
		}
	}
	err := fmt.Errorf("the mailbox has no continuation of a task %s", prefix)
	return nil, fault.Hinted(err, "`envoy tasks show` shows any task")
}
