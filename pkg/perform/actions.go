package perform

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"envoy/pkg/action"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/names"
)

// maxCalls bounds the calls of one response.
const maxCalls = 30

// actions prepares and performs the calls of package action.
type actions struct{ kit *action.Kit }

func (a *actions) prepare(ctx context.Context, t *task.Task, r task.Response) (task.Outcome, error) {
	present, err := presentFor(a.kit, r)
	if err != nil {
		return task.Outcome{}, err
	}
	if len(r.Calls) > maxCalls {
		return task.Outcome{Product: present}, fmt.Errorf("one response makes %d calls at most", maxCalls)
	}
	for _, request := range r.Calls {
		calls, err := prepareOne(ctx, action.Env{Kit: a.kit, Task: new(t.Clone()), Earlier: present.Calls}, request)
		if stops(ctx, err) {
			return task.Outcome{}, err
		} else if err != nil {
			why := a.kit.Fetcher.Redact(reason(err))
			present.Faults = append(present.Faults, task.CallFault{Action: request.Action, Reason: why})
		}
		present.Calls = append(present.Calls, calls...)
	}
	return task.Outcome{Product: present}, nil
}

func prepareOne(ctx context.Context, env action.Env, request task.CallRequest) (calls []task.Call, err error) {
	defer fault.Recover(&err)
	return action.Prepare(ctx, env, request)
}

// presentFor looks up what a response is judged against. A note whose version
// cannot be had fails when it is written.
func presentFor(kit *action.Kit, r task.Response) (present task.Present, err error) {
	present.Versions = map[string]string{}
	keys := slices.Clone(r.DeleteNotes)
	for _, w := range r.WriteNotes {
		keys = append(keys, w.Key)
	}
	for _, typed := range keys {
		if key, err := names.Key(typed); err == nil {
			present.Versions[key], _ = kit.Notes.Version(key)
		}
	}
	present.Permissions, err = kit.Permissions()
	return present, err
}

func (a *actions) call(ctx context.Context, step Step, e task.Call) (o task.Outcome, err error) {
	defer fault.Recover(&err)
	t := step.Task.Clone()
	result, err := action.Perform(ctx, action.Env{Kit: a.kit, Task: &t, ID: e.ID, Again: step.Again}, e)
	if err != nil {
		return task.Outcome{Undo: result.Undo}, err
	}
	called := task.Called{Did: result.Did, Mails: result.Mails}
	store := func(data []byte) (digest string) {
		digest = task.Digest(data)
		err = errors.Join(err, a.kit.Ledger.PutBlob(t.ID, digest, data, true))
		return digest
	}
	if result.Text != "" || result.Images != nil {
		text := a.kit.Fetcher.Redact(result.Text)
		called.Output = &task.Output{Digest: store([]byte(text)), Computed: result.Computed}
		if table := a.kit.Fetcher.Redact(result.Table); table != "" {
			called.Output.Table = store([]byte(table))
		}
		for _, image := range result.Images {
			called.Output.Images = append(called.Output.Images, store(image.Data))
		}
	}
	return task.Outcome{Unchanged: result.Unchanged, Context: &t.Context, Undo: result.Undo, Product: called}, err
}
