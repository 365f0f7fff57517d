package action

import (
	"context"
	"errors"

	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
)

func addRule() Spec[rule.Rule, ruleJob] {
	return Spec[rule.Rule, ruleJob]{
		Name: "add_rule", Offered: ownRequests, Prepare: prepareRule,
		Help: "watches new mail (never use a schedule). from, to: globs; subject, text: words; about: model-judged",
		Describe: func(job ruleJob) task.Need {
			return task.Need{
				Class: task.Unasked, Scope: task.InRules, Target: job.Rule.Name, Detail: job.Detail,
				Do:  "Apply the rule " + job.Rule.Name + " to new mail from now on",
				Did: "added the rule " + job.Rule.Name,
			}
		},
		Perform: func(_ context.Context, env Env, job ruleJob) (Result, error) {
			return Result{}, env.Notes.Put(job.Key, job.Rule.Note())
		},
	}
}

func prepareRule(ctx context.Context, env Env, typed rule.Rule) (job ruleJob, err error) {
	typed.Name = ruleName(typed.Name)
	if typed.Name == "" || len(typed.Name) > 60 {
		return job, errors.New("a rule needs a short name, such as receipts")
	}
	if job.Rule, err = typed.Checked(); err != nil {
		return job, err
	}
	key, exists, err := env.ruleKey(typed.Name)
	if err != nil {
		return job, err
	}
	job.Key = key
	job.Detail, err = env.PreviewRule(ctx, job.Rule)
	if exists {
		job.Detail += "\n\nIt replaces the rule that has this name now."
	}
	return job, err
}
