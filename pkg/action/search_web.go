package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/service/llm"
	"envoy/pkg/service/web"
	"envoy/pkg/store/ledger"
)

// maxWebQuery keeps a search to a few words, so that it cannot carry a whole mail away.
const maxWebQuery = 300

type webSearch struct {
	Query string `json:"query"`
}

func searchWeb() Spec[webSearch, webSearch] {
	return Spec[webSearch, webSearch]{
		Name: "search_web", Help: "nothing private in it; link your sources in the answer",
		Offered: func(cfg *config.Config, _ policy.Rights) bool { return cfg.Web.Search != config.SearchOff },
		Prepare: func(_ context.Context, _ Env, typed webSearch) (webSearch, error) {
			query := strings.Join(strings.Fields(typed.Query), " ")
			if query == "" || utf8.RuneCountInString(query) > maxWebQuery {
				return typed, fmt.Errorf("the query must have from 1 to %d characters", maxWebQuery)
			}
			return webSearch{query}, nil
		},
		Describe: func(search webSearch) task.Need {
			return task.Need{Class: task.Reads, Scope: task.InSearch, Do: "Search the web", Detail: search.Query}
		},
		Perform: func(ctx context.Context, env Env, search webSearch) (result Result, err error) {
			switch where := env.Config.Web.Search; where {
			case config.SearchOff:
				err = errors.New("web search has been turned off")
			case config.SearchOpenAI:
				result.Text, err = searchAtOpenAI(ctx, env, search.Query)
			default:
				result.Text, err = web.Search(ctx, where, search.Query)
			}
			return result, err
		},
	}
}

// searchAtOpenAI pays for the search from the day's budget, like any other call to a model.
func searchAtOpenAI(ctx context.Context, env Env, query string) (string, error) {
	t, model := env.Task, env.Config.SearchModel()
	call := &ledger.Call{
		Task: t.ID, Guest: !policy.RightsOf(t.Role).Steers, At: env.Now(), Iteration: t.Iterations, Visit: t.Visit(),
		Phase: t.Phase, Tier: "search", Model: model.ID, Cost: model.WorstSearchCost(),
	}
	if err := env.Budget.Reserve(call); err != nil {
		return "", err
	}
	began := time.Now()
	found, err := env.Model.Search(ctx, model, query)
	call.Usage, call.Response, call.Took = found.Usage, found.Text, time.Since(began)
	if err != nil && found.Cost == 0 && !llm.Unbilled(err) {
		found.Cost = call.Cost
	}
	if err != nil {
		// The task can go on without the search, so the error loses the class that would stop the run.
		err = errors.New("search the web: " + err.Error())
	}
	return found.Text, cmp.Or(env.Budget.Settle(call, found.Cost), err)
}
