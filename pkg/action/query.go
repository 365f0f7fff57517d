package action

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/names"
)

const maxTables = 10

type queryArgs struct {
	SQL    string            `json:"sql"`
	Tables map[string]string `json:"tables,omitempty"`
}

type queryJob struct {
	SQL    string                 `json:"sql"`
	Tables map[string]task.Source `json:"tables,omitempty"`
}

func query() Spec[queryArgs, queryJob] {
	return Spec[queryArgs, queryJob]{
		Name: "query",
		Help: "one SQLite SELECT, for sums and counts, on mail(" + strings.ReplaceAll(index.Columns, " ", "") +
			") and tables {name: m1.1 or file:PATH}; has extract(text, regexp), number(text)",
		Prepare:  prepareQuery,
		Describe: func(queryJob) task.Need { return task.Need{Class: task.Reads, Scope: task.InMail} },
		Perform:  performQuery,
	}
}

func prepareQuery(_ context.Context, env Env, args queryArgs) (queryJob, error) {
	job := queryJob{SQL: args.SQL, Tables: map[string]task.Source{}}
	if len(args.Tables) > maxTables {
		return job, fmt.Errorf("a query takes %d tables at most", maxTables)
	}
	plain := regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)
	for name, ref := range args.Tables {
		if name = task.Fold(name); !plain.MatchString(name) || slices.Contains(index.Views(), name) {
			return job, fmt.Errorf("%.40q cannot name a table; use a plain word such as costs", name)
		}
		path, err := names.Path(strings.TrimPrefix(ref, "file:"))
		if _, _, ok := env.Task.PartIndex(task.Fold(ref)); ok {
			job.Tables[name] = task.Source{Kind: task.AttachmentSource, Name: task.Fold(ref)}
		} else if err == nil && strings.HasPrefix(ref, "file:") {
			job.Tables[name] = task.Source{Kind: task.FileSource, Name: path}
		} else {
			return job, errors.New("a table is an attachment that has been shown, such as m1.1, or file:PATH")
		}
	}
	return job, nil
}

func performQuery(ctx context.Context, env Env, job queryJob) (Result, error) {
	var tables []index.Table
	for _, name := range slices.Sorted(maps.Keys(job.Tables)) {
		err := env.Fetcher.File(ctx, env.Task, job.Tables[name], func(file message.File) error {
			sheets, err := env.Extractor.Sheets(ctx, file.Name, file.Type, file.Data)
			for i, sheet := range sheets {
				numbered := strings.TrimSuffix(fmt.Sprint(name, "_", i+1), "_1")
				tables = append(tables, index.Table{Name: numbered, Sheet: sheet})
			}
			return err
		})
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", job.Tables[name], err)
		}
	}
	answer, err := env.Index.Query(ctx, index.Statement{SQL: job.SQL, Tables: tables})
	if err != nil {
		return Result{}, err
	}
	policy.See(&env.Task.Context, strings.Join(answer.Stored, " "))
	var table strings.Builder
	err = csv.NewWriter(&table).WriteAll(append([][]string{answer.Columns}, answer.Rows...))
	lines := slices.Concat([]string{task.Count(len(answer.Rows), "row")}, answer.Notes, []string{table.String()})
	return Result{Text: strings.Join(lines, "\n"), Table: table.String(), Computed: true}, err
}
