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
	named, namedErr := env.targetOf(ctx, args.Ref)
	if err = cmp.Or(err, namedErr); err == nil {
		job.Change, err = editor.Cancel(named.editable(), named.slot, args.Series)
	}
	if err != nil {
		return job, err
	}
	event := job.Change.Event
	job.Letter, job.UndoLetter = env.letterAbout("Cancelled", event), env.letterAbout("Invitation", event)
	words := wording{"Cancel", "cancelled", "the cancellation of"}
	if event.Repeat != "" {
		job.Letter.Heading = "Cancelled from now on"
		words.do, words.did = "Cancel, from now on, the series", "cancelled, from now on, the series"
	}
	env.describe(&job, words)
	return job, nil
}
