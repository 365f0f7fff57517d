package action

import (
	"cmp"
	"context"

	"envoy/pkg/core/task"
)

type cancelArgs struct {
	Ref    string `json:"ref"`
	Series bool   `json:"series,omitempty"`
}

func cancelEvent() Spec[cancelArgs, eventJob] {
	return Spec[cancelArgs, eventJob]{
		Name: "cancel_event", Help: "one occurrence, or with series all to come",
		Prepare: prepareCancel, Describe: describeEvent, Perform: performEvent,
	}
}

func prepareCancel(ctx context.Context, env Env, args cancelArgs) (job eventJob, err error) {
	editor, err := env.editor(ctx, task.JobOf(args))
	event, eventErr := env.targetOf(ctx, args.Ref)
	if err = cmp.Or(err, eventErr); err == nil {
		job.Change, err = editor.Cancel(event.editable(), event.slot, args.Series)
	}
	if err != nil {
		return job, err
	}
	job.Letter, job.UndoLetter = env.letterAbout("Cancelled", job.Change.Was), env.letterAbout("Invitation", job.Change.Was)
	scope := ""
	if job.Change.Was.Repeat != "" {
		scope, job.Letter.Heading = " all that is to come of the series", "Cancelled from now on"
	}
	job.Need = env.needOf(job.Change, job.Letter, "Cancel"+scope, "cancelled"+scope)
	return job, nil
}
