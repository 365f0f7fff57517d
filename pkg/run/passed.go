package run

import (
	"context"
	"errors"
	"slices"

	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/store/ledger"
)

// whyPassed says why a request is not taken, or returns "" if it is.
func (in *intake) whyPassed(head mailbox.Head) string {
	switch {
	case head.Deleted:
		return "it was marked as deleted"
	case head.Answered:
		return "it was marked as answered already"
	case head.Arrived.Before(in.state.Since):
		return "it arrived before " + ledger.Day(in.state.Since.In(in.config.Zone)) + ", the date set by --since"
	case head.Seen && head.Arrived.Before(in.watchedSince):
		return "it had been opened before Envoy began to watch this folder"
	}
	return ""
}

// passOver keeps a request that is not taken for tellPassed, unless Envoy has
// dealt with it before.
func (in *intake) passOver(ctx context.Context, a *arrival) error {
	_, taskErr := in.ledger.Row(task.ID(a.identity))
	_, replyErr := in.ledger.Letter(a.identity)
	if known := taskErr == nil || replyErr == nil; known || in.continuations.orphans[task.ID(a.identity)] {
		return nil
	} else if !errors.Is(replyErr, ledger.ErrNotFound) {
		return replyErr
	}
	if a.head.Answered {
		if in.continuations.behind || task.SecretIn(a.header.Subject) != "" {
			return nil
		}
		if answered, err := in.envoyAnswered(ctx, a.header.ID); answered || err != nil {
			in.continuations.behind = answered
			return err
		}
	}
	a.letter.Text = "" // only its sender and subject are needed
	in.untaken = append(in.untaken, a)
	return nil
}

// envoyAnswered reports whether the mailbox holds a mail of Envoy's that names a Message-ID.
func (in *intake) envoyAnswered(ctx context.Context, messageID string) (bool, error) {
	for _, folder := range []string{"Sent", in.folder.Folder} {
		query := mailbox.Query{Folder: folder, From: in.config.Address, Text: "<" + messageID + ">"}
		if found, err := in.mailbox.Search(ctx, query); fault.Stops(ctx, err) || found.UIDs.Len() > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// tellPassed tells the owner of the mail that this run has left alone.
func (in *intake) tellPassed() error {
	owner := in.config.Owners[0]
	if in.oldRequests > 0 && in.state.Since.After(in.was.Since) {
		key := "passed over " + in.folder.Folder + " " + in.state.Since.String()
		notice := prompt.PassedOver(in.folder.Folder, in.oldRequests, in.state.Since)
		if _, err := in.tasks.notify(key, owner, notice); err != nil {
			return err
		}
	}
	var keys []string
	var mails []task.Mention
	for _, u := range slices.Backward(in.untaken) {
		if !u.head.Answered || !in.continuations.behind {
			keys = append(keys, u.identity)
			mail := task.Mention{From: u.letter.From, Subject: u.letter.Subject, Remark: in.whyPassed(u.head)}
			mails = append(mails, mail)
		}
	}
	if mails == nil {
		return nil
	}
	_, err := in.tasks.notify("not taken "+task.Digest(keys...), owner, prompt.NotTaken(mails))
	return err
}
