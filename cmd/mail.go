package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
	"envoy/pkg/mail/index"
	"envoy/pkg/run"
)

const mailRows = 20

func (a *App) mailCommand() *cobra.Command {
	return group("mail", "Index the mailbox, and search it",
		&cobra.Command{
			Use: "index", Short: "Index all the mail now", Args: cobra.NoArgs, Example: "  envoy mail index",
			RunE: a.configured(a.indexMail),
		},
		a.listing(&cobra.Command{
			Use: "search WORD...", Short: "Search the index, best match first", Args: cobra.MinimumNArgs(1),
			Example: `  envoy mail search boiler '"annual service"'`, RunE: a.indexed(a.searchMail),
		}),
		a.listing(&cobra.Command{
			Use: "query SQL", Short: "Run a SELECT on the index", Args: cobra.ExactArgs(1),
			Long:    "Run a SELECT on the index. The view mail has these columns:\n" + index.Columns,
			Example: `  envoy mail query "SELECT sender, count(*) FROM mail GROUP BY 1 ORDER BY 2 DESC LIMIT 10"`,
			RunE:    a.indexed(a.queryMail),
		}))
}

func errIndexOff() error {
	return fault.Config(errors.New("the mail index is turned off"), "set index.enabled = true")
}

func (a *App) indexMail(ctx context.Context, cfg *config.Config, _ []string) error {
	if !cfg.Index.Enabled {
		return errIndexOff()
	}
	p, err := run.FillIndex(ctx, cfg, a.Now, func(p index.Progress) {
		if done := 30 * p.Indexed / max(p.Mails, 1); isTerminal(a.Err) {
			fmt.Fprintf(a.Err, "\r[%-30s] %s", strings.Repeat("#", done), p)
		}
	})
	if isTerminal(a.Err) {
		fmt.Fprint(a.Err, "\r\x1b[K")
	}
	if err != nil {
		return err
	} else if p.Indexed < p.Mails {
		return fault.Hinted(fault.Temporary(fmt.Errorf("only %s", p)),
			"today's downloads are used up, or the server withholds the rest; runs go on with it tomorrow")
	}
	a.printf("%s\n", p)
	return nil
}

// indexed adapts a command that reads the index, and contacts no server.
func (a *App) indexed(read func(ctx context.Context, x *index.Index, typed string) error) runFunc {
	return a.configured(func(ctx context.Context, cfg *config.Config, args []string) error {
		if !cfg.Index.Enabled {
			return errIndexOff()
		}
		x := cfg.MailIndex(nil, nil, a.Now)
		defer x.Close()
		p, err := x.Progress()
		if err != nil {
			return err
		} else if p.Mails == 0 {
			return fault.Hinted(errors.New(p.String()), "run `envoy mail index`")
		} else if at := x.FullAt(); !at.IsZero() && a.Now().Sub(at) > time.Hour {
			a.warnOfIndex("Changes to the mailbox since " + clock(at, cfg.Zone) + " may be missing.")
		}
		return read(ctx, x, strings.Join(args, " "))
	})
}

// warnOfIndex says in what way the index falls short, if it does.
func (a *App) warnOfIndex(caveat string) {
	if caveat != "" {
		fmt.Fprintf(a.Err, "warning: %s\nhint: `envoy mail index` brings the index up to date\n", safe(caveat))
	}
}

func (a *App) searchMail(ctx context.Context, x *index.Index, words string) error {
	found, err := x.Search(ctx, index.Query{Text: words, Stored: true, Limit: mailRows, Passages: mailRows})
	if err != nil {
		return err
	}
	a.warnOfIndex(found.Caveat)
	type row struct {
		index.Mail
		Folder  string `json:"folder"`
		Partial bool   `json:"partial"`
	}
	var rows []row
	for i, m := range append(found.Hits, found.Partial...) {
		rows = append(rows, row{m, m.Place.Folder, i >= len(found.Hits)})
	}
	return printList(a, rows, "No mail matches.", "WORDS\tDATE\tFOLDER\tFROM\tSUBJECT", func(r row) []string {
		return []string{either(r.Partial, "some", "all"), clock(r.Arrived, r.Arrived.Location()), brief(r.Folder, 20),
			brief(cmp.Or(r.FromName, r.From), 30), brief(r.Subject, 60)}
	})
}

func (a *App) queryMail(ctx context.Context, x *index.Index, sql string) error {
	answer, err := x.Query(ctx, index.Statement{SQL: sql, Stored: true})
	if err != nil {
		return err
	}
	a.warnOfIndex(strings.Join(answer.Notes, " "))
	if a.json {
		return printJSON(a, answer)
	}
	heading := safe(strings.Join(answer.Columns, "\t"))
	return printList(a, answer.Rows, "No rows.", heading, func(row []string) []string { return row })
}
