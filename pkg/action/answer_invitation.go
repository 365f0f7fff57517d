package action

import (
	"cmp"
	"context"
	"errors"

	"envoy/pkg/core/task"
	"envoy/pkg/service/calendar"
)

type answerArgs struct {
	Ref    string `json:"ref"`
	Answer string `json:"answer"`
}

func answerInvitation() Spec[answerArgs, eventJob] {
	return Spec[answerArgs, eventJob]{
		Name: "answer_invitation", Help: "accept, decline or tentative, to m2 or e1",
		Prepare: prepareAnswer, Describe: describeEvent, Perform: performEvent,
	}
}

// answering returns the editor for a reply. In the owner's own mailbox a reply goes as theirs, since an organizer's
// program may ignore one that does not come from the attendee.
func (env Env) answering(editor calendar.Editor) calendar.Editor {
	if editor.Person == env.Config.Rules().Mailbox() {
		editor.Sender = editor.Person
	}
	return editor
}

func prepareAnswer(ctx context.Context, env Env, args answerArgs) (job eventJob, err error) {
	answer, known := map[string]struct{ status, heading, do, did string }{
		"accept":    {"ACCEPTED", "Accepted", "Accept", "accepted"},
		"decline":   {"DECLINED", "Declined", "Decline", "declined"},
		"tentative": {"TENTATIVE", "Tentative", "Tentatively accept", "tentatively accepted"},
	}[task.Fold(args.Answer)]
	if !known {
		return job, errors.New("answer must be accept, decline or tentative")
	}
	editor, err := env.editor(ctx, task.JobOf(args))
	editor = env.answering(editor)
	invited, invitedErr := env.targetOf(ctx, args.Ref)
	if err = cmp.Or(err, invitedErr); err == nil {
		job.Change, err = editor.Answer(invited.kept, invited.invitation, invited.slot, answer.status)
	}
	if err != nil {
		return job, err
	}
	event := job.Change.Event
	event.Location, event.Notes = "", "" // In the calendar's copy they may be the owner's own.
	job.Answered, job.Earlier = event.Slot, cmp.Or(event.Answer, "NEEDS-ACTION")
	job.Letter, job.UndoLetter = env.letterAbout(answer.heading, event), env.letterAbout("Answer taken back", event)
	env.describe(&job, wording{answer.do, answer.did, "the answer to"})
	if job.Need.AlwaysAsks = editor.Sender == editor.Person; job.Need.AlwaysAsks {
		job.Need.Detail = "From: " + editor.Person + "\n" + job.Need.Detail
	}
	if answer.status == "DECLINED" {
		return job, nil
	}
	return job, env.noteClashes(ctx, &job)
}
