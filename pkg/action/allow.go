package action

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
)

func allow() Spec[task.Permissions, task.Permissions] {
	return Spec[task.Permissions, task.Permissions]{
		Name: task.AllowAction, Help: "these need no yes from now on", Offered: ownRequests,
		Prepare: func(_ context.Context, _ Env, typed task.Permissions) (task.Permissions, error) {
			return checked(typed)
		},
		Describe: task.Permissions.Need,
		Perform: func(_ context.Context, env Env, more task.Permissions) (Result, error) {
			return Result{}, env.changePermissions(more.With)
		},
	}
}

func revoke() Spec[task.Permissions, task.Permissions] {
	return Spec[task.Permissions, task.Permissions]{
		Name: "revoke", Help: "the reverse", Offered: ownRequests, Prepare: prepareRevoke,
		Describe: func(p task.Permissions) task.Need {
			return task.Need{
				Class: task.Narrows, Scope: task.InPermissions,
				Do: "Ask again before " + p.String(), Did: "will ask again before " + p.String(),
			}
		},
		Perform: func(_ context.Context, env Env, less task.Permissions) (Result, error) {
			remove := func(now task.Permissions) task.Permissions { return now.Without(less) }
			return Result{}, env.changePermissions(remove)
		},
	}
}

func prepareRevoke(_ context.Context, env Env, typed task.Permissions) (task.Permissions, error) {
	less, err := checked(typed)
	if err != nil {
		return less, err
	}
	now, err := env.Permissions()
	if unknown := less.Without(now); err == nil && unknown.Len() > 0 {
		err = fmt.Errorf("there is no permission for %s; there is for %q, and only the operator can change the config",
			unknown, now)
	}
	return less, err
}

// checked returns permissions in the spelling that is stored, or says what is wrong with them.
func checked(typed task.Permissions) (task.Permissions, error) {
	p := spelled(typed)
	for _, recipient := range p.Recipients {
		if strings.Count(recipient, "@") != 1 || strings.ContainsAny(recipient, " <>,") {
			return p, fmt.Errorf("%q is neither an address nor a pattern such as *@example.org", recipient)
		}
	}
	if p.Len() == 0 {
		return p, errors.New("name a recipient, a host or a tool")
	}
	return p, nil
}

// spelled returns permissions as the policy compares them.
func spelled(typed task.Permissions) (p task.Permissions) {
	for _, recipient := range typed.Recipients {
		p.Recipients = append(p.Recipients, task.Fold(recipient))
	}
	for _, host := range typed.Hosts {
		p.Hosts = append(p.Hosts, policy.Host(policy.RequestURL(host)))
	}
	for _, tool := range typed.Tools {
		p.Tools = append(p.Tools, strings.TrimSpace(tool))
	}
	return p
}
