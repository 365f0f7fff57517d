package run

import (
	"context"
	"fmt"
	"slices"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
)

// closeEnded closes the tasks that are open in the ledger and that the mailbox
// shows to have ended, as happens after a restore from a backup. It follows adoptAll.
func (c *continuations) closeEnded(ctx context.Context) error {
	open, err := c.ledger.Continuations()
	if err != nil {
		return err
	}
	gone, err := c.gone(ctx, open)
	if err != nil {
		return err
	}
	// A task found to have ended shows that the ledger is behind. A second pass then
	// looks again, and also at the tasks that have no continuation.
	for _, behind := range []bool{false, true} {
		for _, entry := range open {
			suspect := gone[entry.Task] || behind && entry.Place.UIDs == ""
			if !suspect || behind && !c.behind {
				continue
			}
			if err := c.closeIfEnded(ctx, entry.Task, gone[entry.Task], behind); err != nil {
				return err
			}
		}
	}
	return nil
}

// gone returns the tasks whose continuation is no longer where the ledger has it.
func (c *continuations) gone(ctx context.Context, open []ledger.Continuation) (map[task.ID]bool, error) {
	wanted := map[task.Place]mailbox.UIDs{}
	for _, entry := range open {
		if folder := folderOf(entry.Place); entry.Place.UIDs != "" && !c.present[entry.Place] {
			wanted[folder] = wanted[folder].Union(fetch.SetAt(entry.Place).UIDs)
		}
	}
	missing := map[task.Place]bool{}
	for folder, uids := range wanted {
		set := mailbox.Set{Folder: folder.Folder, Validity: folder.Validity, UIDs: uids}
		heads, err := c.mailbox.Heads(ctx, set)
		if fault.Stops(ctx, err) {
			return nil, err
		}
		for _, uid := range uids.Slice() {
			there := slices.ContainsFunc(heads, func(h mailbox.Head) bool { return h.UID == uid && !h.Deleted })
			missing[fetch.PlaceOf(set, mailbox.UIDsOf(uid))] = err == nil && !there // a rebuilt folder tells nothing
		}
	}
	gone := map[task.ID]bool{}
	for _, entry := range open {
		gone[entry.Task] = missing[entry.Place]
	}
	return gone, nil
}

func folderOf(place task.Place) task.Place {
	return task.Place{Folder: place.Folder, Validity: place.Validity}
}

// closeIfEnded goes by the task's request. A person may have deleted the
// continuation, so its absence alone counts only if the ledger is known to be
// behind and there is no request to look at, as for a schedule.
func (c *continuations) closeIfEnded(ctx context.Context, id task.ID, gone, behind bool) error {
	t, err := c.ledger.Task(id)
	if err != nil || t.Finished() || c.tasks.created(id) || !behind && c.ownMailbox(t) {
		return err
	}
	if task.Has(t.Todo[0], task.Free) && task.Has(t.Todo[0], task.Housekeeping) {
		return nil // a run may have died in the task's last steps, which are not committed one by one
	}
	request, found, err := c.request(ctx, t)
	if ended := request.Answered || !found && gone && behind; err != nil || !ended {
		return err
	}
	c.behind = true
	c.log.Warn().Str("task", string(id)).Msg("task had ended after the ledger was backed up")
	t.Todo, t.Inbox, t.Continuation = nil, nil, task.Place{}
	t.Ending, t.Reason = task.Cancelled, "the mailbox shows that it ended after this ledger was backed up"
	return c.tasks.stage(t)
}

// ownMailbox reports whether the task's request lies in its sender's own
// mailbox, where their mail program marks it answered when they add to it.
func (c *continuations) ownMailbox(t task.Task) bool { return t.Request.From == c.env.Rules.Mailbox() }

// request finds, wherever it was filed, the mail that is marked answered when a task ends.
func (c *continuations) request(ctx context.Context, t task.Task) (head mailbox.Head, found bool, err error) {
	if len(t.Mails) == 0 || !t.Mails[0].Asks || t.Retried > 0 {
		return head, false, nil
	}
	_, head, err = c.fetcher.Locate(ctx, t.Mails[0])
	if fault.Stops(ctx, err) {
		return head, false, fmt.Errorf("look for the request of task %s: %w", t.ID, err)
	}
	return head, err == nil, nil
}
