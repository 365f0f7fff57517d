package action

import (
	"context"
	"fmt"
	"strings"

	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/store/notes"
)

type ruleArgs struct {
	Name string `json:"name"`
}

func removeRule() Spec[ruleArgs, ruleJob] {
	return Spec[ruleArgs, ruleJob]{
		Name: "remove_rule", Help: "the reverse", Offered: ownRequests,
		Prepare: func(_ context.Context, env Env, args ruleArgs) (ruleJob, error) {
			key, exists, err := env.ruleKey(args.Name)
			if err == nil && !exists {
				keys, _ := env.Notes.Keys(rule.Dir) // they were listed just now
				names := strings.ReplaceAll(strings.Join(keys, ", "), rule.Dir, "")
				err = fmt.Errorf("there is no such rule; there are [%s]", names)
			}
			return ruleJob{Key: key}, err
		},
		Describe: func(job ruleJob) task.Need {
			name := strings.TrimPrefix(job.Key, rule.Dir)
			return task.Need{
				Class: task.Narrows, Scope: task.InRules, Target: name,
				Do: "Remove the rule " + name, Did: "removed the rule " + name,
			}
		},
		Perform: func(_ context.Context, env Env, job ruleJob) (Result, error) {
			_, err := env.Notes.Write(notes.Change{ID: env.ID, Key: job.Key, Delete: true})
			return Result{}, err
		},
	}
}
