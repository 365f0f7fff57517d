package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"envoy/pkg/core/task"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/notes"
)

// undoReach is how long a task's changes can be taken back.
const undoReach = 30 * 24 * time.Hour

// undo stands for the calls that an earlier task left with its facts. The
// policy judges each of them by itself.
func undo() Spec[struct{}, struct{}] {
	return Spec[struct{}, struct{}]{
		Name: "undo", Help: "takes back the moves, deletions, marks, notes and events of this thread's last task",
		Offered: ownRequests,
		Expand: func(_ context.Context, env Env, _ struct{}) ([]task.Call, error) {
			earlier, err := env.Ledger.TasksOfThread(env.Task.Thread, env.Now().Add(-undoReach))
			if err != nil {
				return nil, err
			}
			thread := append([]task.Task{*env.Task}, earlier...)
			for _, t := range thread {
				if calls, err := t.Undoing(thread); !errors.Is(err, task.ErrNothingToUndo) {
					return calls, err
				}
			}
			return nil, errors.New("no task of this thread has changed anything of that kind in the last 30 days")
		},
	}
}

// butForMoved adds to a receipt's line how many mails were not where they had been left.
func butForMoved(did string, missing int) string {
	if missing == 0 {
		return ""
	}
	return fmt.Sprintf("%s, but left %s that had been moved or deleted since", did, task.Count(missing, "mail"))
}

type moveBackJob struct {
	Mail fetch.Trail `json:"mail"`
	To   string      `json:"to"`
}

// MoveBack returns the call that takes mail back to the folder that it came from.
func MoveBack(mail fetch.Trail, to string) task.Call { return moveBack().call(moveBackJob{mail, to}) }

func moveBack() Spec[struct{}, moveBackJob] {
	return Spec[struct{}, moveBackJob]{Name: "move_back", Describe: describeMoveBack, Perform: performMoveBack}
}

func describeMoveBack(job moveBackJob) task.Need {
	count := len(job.Mail.Prints)
	words := fmt.Sprintf(" %s back from %s to %s", task.Count(count, "mail"), job.Mail.Place.Folder, job.To)
	do, did := "Move"+words, "moved"+words
	return task.Need{Class: task.Undoable, Scope: task.InMail, Target: job.To, Count: count, Do: do, Did: did}
}

func performMoveBack(ctx context.Context, env Env, job moveBackJob) (Result, error) {
	set, missing, err := env.Fetcher.Follow(ctx, job.Mail)
	if err == nil && set.UIDs.Len() > 0 {
		_, err = env.Mailbox.Move(ctx, set, job.To, env.Again)
	}
	if err == nil && env.Again && missing > 0 { // the run that died may have moved them
		arrived := fetch.Trail{Place: task.Place{Folder: job.To}, Prints: job.Mail.Prints}
		_, missing, err = env.Fetcher.Follow(ctx, arrived)
	}
	if missing == len(job.Mail.Prints) {
		did := "left " + task.Count(missing, "mail") + " that had been moved out of " + job.Mail.Place.Folder + " since"
		return Result{Unchanged: true, Did: did}, err
	}
	return Result{Did: butForMoved(describeMoveBack(job).Did, missing)}, err
}

type restoreJob struct {
	Key    string `json:"key"`
	Change string `json:"change"`
}

// RestoreNote returns the call that takes back the change to a note that had the given ID.
func RestoreNote(key, changeID string) task.Call {
	return restoreNote().call(restoreJob{key, changeID})
}

func restoreNote() Spec[struct{}, restoreJob] {
	return Spec[struct{}, restoreJob]{
		Name: "restore_note",
		Describe: func(job restoreJob) task.Need {
			return task.Need{
				Class: task.Undoable, Scope: task.InNotes, Target: job.Key, Count: 1,
				Do: "Take back the change to the note " + job.Key, Did: "took back the change to the note " + job.Key,
			}
		},
		Perform: func(_ context.Context, env Env, job restoreJob) (Result, error) {
			err := env.Notes.Undo(job.Key, job.Change, env.ID)
			if errors.Is(err, notes.ErrConflict) || errors.Is(err, fs.ErrNotExist) {
				return Result{Unchanged: true, Did: "left the note " + job.Key + ", which has changed since"}, nil
			}
			return Result{}, err
		},
	}
}
