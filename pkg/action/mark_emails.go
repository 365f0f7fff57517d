package action

import (
	"context"
	"errors"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/perform/fetch"
)

type markArgs struct {
	Ref     string `json:"ref"`
	Read    *bool  `json:"read,omitempty"`
	Flagged *bool  `json:"flagged,omitempty"`
}

type markJob struct {
	Ref string `json:"ref,omitempty"`
	// What is the mail in words, and Count how many of its mails change.
	What  string `json:"what"`
	Count int    `json:"count"`
	Marks []mark `json:"marks"`
}

// mark sets or clears one flag on the mail of one folder that lacked that state.
type mark struct {
	Mail fetch.Trail  `json:"mail"`
	Flag mailbox.Flag `json:"flag"`
	Set  bool         `json:"set"`
}

func markEmails() Spec[markArgs, markJob] {
	return Spec[markArgs, markJob]{
		Name: "mark_emails", Help: "sets or clears flags on m2, or all of s1",
		Prepare: prepareMarks, Describe: describeMarks, Perform: performMarks,
	}
}

func prepareMarks(ctx context.Context, env Env, args markArgs) (job markJob, err error) {
	if args.Read == nil && args.Flagged == nil {
		return job, errors.New("give read, flagged or both")
	}
	job.Ref = task.Fold(args.Ref)
	job.What = env.Task.InWords(job.Ref)
	err = env.Fetcher.EachFolder(ctx, env.Task, args.Ref, func(set mailbox.Set, heads []mailbox.Head) {
		changing := map[uint32]bool{}
		add := func(flag mailbox.Flag, want *bool, has func(mailbox.Head) bool) {
			asWanted := func(h mailbox.Head) bool { return want == nil || has(h) == *want }
			differing := slices.DeleteFunc(slices.Clone(heads), asWanted)
			for _, head := range differing {
				changing[head.UID] = true
			}
			if len(differing) > 0 {
				job.Marks = append(job.Marks, mark{fetch.TrailOf(set, differing), flag, *want})
			}
		}
		add(mailbox.Seen, args.Read, func(h mailbox.Head) bool { return h.Seen })
		add(mailbox.Flagged, args.Flagged, func(h mailbox.Head) bool { return h.Flagged })
		job.Count += len(changing)
	})
	return job, err
}

func describeMarks(job markJob) task.Need {
	var states []string
	for _, m := range job.Marks {
		state := map[mailbox.Flag]string{mailbox.Seen: "read", mailbox.Flagged: "flagged"}[m.Flag]
		if !m.Set {
			state = "un" + state
		}
		states = append(states, state)
	}
	slices.Sort(states)
	words := " as " + strings.Join(slices.Compact(states), " and ") + ": " + job.What
	do, did := "Mark"+words, "marked"+words
	return task.Need{Class: task.Undoable, Scope: task.InMail, Ref: job.Ref, Count: job.Count, Do: do, Did: did}
}

func performMarks(ctx context.Context, env Env, job markJob) (Result, error) {
	reverse, gone := markJob{What: job.What, Count: job.Count}, 0
	for _, m := range job.Marks {
		set, missing, err := env.Fetcher.Follow(ctx, m.Mail)
		if err == nil && m.Set {
			err = env.Mailbox.Flag(ctx, set, m.Flag)
		} else if err == nil {
			err = env.Mailbox.Unflag(ctx, set, m.Flag)
		}
		if err != nil && reverse.Marks == nil {
			return Result{}, err
		} else if err != nil {
			return Result{Undo: []task.Call{markEmails().call(reverse)}}, err
		}
		reverse.Marks, gone = append(reverse.Marks, mark{m.Mail, m.Flag, !m.Set}), max(gone, missing)
	}
	return Result{
		Unchanged: job.Marks == nil, Did: butForMoved(describeMarks(job).Did, gone),
		Undo: []task.Call{markEmails().call(reverse)},
	}, nil
}
