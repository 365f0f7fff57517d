package run

import (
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
	"envoy/pkg/perform"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// Sealed returns a mail's continuation.json, or nil.
func Sealed(m *message.Message) []byte {
	if i := slices.IndexFunc(m.Attachments, func(a message.Attachment) bool { return a.Name == task.ContinuationFile }); i >= 0 {
		return m.Attachments[i].Data
	}
	return nil
}

// isContinuation goes by looks. A provider may rewrite From to the account's address.
func (r *Runner) isContinuation(h message.Header) bool {
	return strings.Contains(h.Subject, "["+task.ContinuationMark+" ") && h.Automatic && (r.Env.Rules.IsSelf(h.From.Addr) || h.From.Addr == r.Env.Rules.Mailbox())
}

// Recover takes up every continuation in the mailbox that is ahead of the ledger.
func (r *Runner) Recover(ctx context.Context) error {
	for _, query := range []mailbox.Query{{Folder: policy.WaitingFolder}, {Folder: r.opts.Folder, Subject: task.ContinuationMark}} {
		set, heads, err := searchHeads(ctx, r.Mailbox, query)
		heads = slices.DeleteFunc(heads, func(head mailbox.Head) bool { return !r.isContinuation(message.ParseHeader(head.Header)) })
		r.download(ctx, set, heads, func(a *arrival) {
			if err != nil || errors.Is(a.err, mailbox.ErrGone) {
				return
			}
			if err = a.err; err == nil {
				err = r.takeContinuation(ctx, a)
			}
		})
		if err != nil {
			return err
		}
	}
	return r.Ledger.Commit()
}

// searchHeads returns the mail that matches. A missing folder has none.
func searchHeads(ctx context.Context, box *mailbox.Mailbox, query mailbox.Query) (mailbox.Set, []mailbox.Head, error) {
	set, err := box.Search(ctx, query)
	if errors.Is(err, mailbox.ErrNoFolder) {
		return set, nil, nil
	} else if err != nil || set.UIDs.Len() == 0 {
		return set, nil, err
	}
	heads, err := box.Heads(ctx, set)
	return set, heads, err
}

// takeContinuation adopts an authentic continuation, or removes it if it is spent.
// One that is not authentic starts nothing; if the ledger does not have its
// task either, a request may be stranded, so the owner is told.
func (r *Runner) takeContinuation(ctx context.Context, a *arrival) error {
	if a.sealed == nil {
		return nil
	}
	t, err := r.Key.Open(a.sealed)
	if err != nil && !errors.Is(err, task.ErrForged) && t.ID != "" {
		return fault.Config(err, "install a newer Envoy")
	} else if err != nil {
		if _, err := r.Ledger.Row(t.ID); !errors.Is(err, ledger.ErrNotFound) {
			return err
		}
		return r.notifyDaily("orphan", prompt.Orphan(a.letter.Subject))
	}
	t.Continuation = a.letter.Place
	live, err := r.Adopt(ctx, t)
	if live || err != nil || r.DryRun {
		return err
	}
	return r.Mailbox.Remove(ctx, fetch.SetAt(a.letter.Place))
}

// Adopt sets an authentic continuation against the ledger: the highest
// sequence wins, and a tie goes to the ledger. It reports whether the
// continuation is the one that its task now stands on.
func (r *Runner) Adopt(ctx context.Context, t task.Task) (live bool, err error) {
	row, err := r.Ledger.Row(t.ID)
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		if answered, err := r.answered(ctx, t); answered || err != nil {
			return false, err
		}
		return true, r.restore(t)
	case err != nil || t.Sequence < row.Sequence || t.Sequence == row.Sequence && row.Ending != "":
		return false, err
	}
	stored, err := r.Ledger.Task(t.ID)
	if t.Sequence > row.Sequence {
		if t.Inbox == nil {
			t.Inbox = stored.Inbox
		}
		if stored.Continuation != t.Continuation {
			t.Todo = discardFirst(stored.Continuation, t.Todo)
		}
		return true, r.restore(t)
	}
	if err != nil || t.Continuation.UIDs == "" || stored.Continuation == t.Continuation {
		return true, err
	}
	// The same continuation lies somewhere new: it came by SMTP, its folder
	// was rebuilt, or it is a second copy. This one is kept.
	stored.Todo = discardFirst(stored.Continuation, stored.Todo)
	stored.Continuation = t.Continuation
	return true, r.stage(stored)
}

func discardFirst(old task.Place, todo task.Queue) task.Queue {
	if old.UIDs == "" {
		return todo
	}
	return append(task.Queue{task.Discard{Place: old}}, todo...)
}

// answered reports whether the mailbox shows that a task has ended.
func (r *Runner) answered(ctx context.Context, t task.Task) (bool, error) {
	if len(t.Mails) == 0 || !t.Mails[0].Asks || t.Retried > 0 {
		return false, nil
	}
	heads, err := r.Mailbox.Heads(ctx, fetch.SetAt(t.Mails[0].Place))
	if fault.ClassOf(err) != fault.Unclassed {
		return false, fmt.Errorf("look for the request of task %s: %w", t.ID, err)
	}
	return len(heads) == 1 && heads[0].Answered && t.Request.From != r.Env.Rules.Mailbox(), nil
}

// restore records a task with the ids of its mails, so that replies find it.
func (r *Runner) restore(t task.Task) error {
	batch := ledger.Batch{At: r.Now(), Tasks: []task.Task{t}}
	add := func(key, messageID string) {
		if key != "" && t.Role == task.Owner {
			batch.Letters = append(batch.Letters, task.Letter{MailRef: task.MailRef{Letter: key, MessageID: messageID}, Task: t.ID, Thread: t.Thread, Long: true})
		}
	}
	for _, m := range t.Mails {
		add(m.Letter, m.MessageID)
	}
	for _, f := range t.Facts {
		add(f.Mail, perform.MessageID(r.Config, f.Mail))
	}
	return r.Ledger.Stage(batch)
}

// FetchContinuation returns the newest continuation in the mailbox of the task
// whose ID starts with prefix. It changes nothing, and needs no lock.
func FetchContinuation(ctx context.Context, cfg *config.Config, watched, prefix string) ([]byte, error) {
	box := mailbox.New(cfg.IMAPAccount())
	defer box.Close()
	for _, folder := range []string{watched, policy.WaitingFolder} {
		set, heads, err := searchHeads(ctx, box, mailbox.Query{Folder: folder, Subject: task.ContinuationMark})
		for _, head := range slices.Backward(heads) {
			if strings.HasPrefix(message.ParseHeader(head.Header).Subject, "["+task.ContinuationMark+" "+strings.ToLower(prefix)) {
				set.UIDs = mailbox.UIDsOf(head.UID)
				raw, err := box.Fetch(ctx, set)
				if err != nil {
					return nil, err
				}
				m, err := message.Parse(raw)
				if err != nil {
					return nil, err
				}
				return Sealed(m), nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fault.Hinted(fmt.Errorf("the mailbox has no continuation of a task %s", prefix), "`envoy tasks show` shows any task")
}
