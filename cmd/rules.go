package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/rule"
	"envoy/pkg/fault"
	"envoy/pkg/run"
	"envoy/pkg/store/ledger"
)

// listedRule is a rule, with how many mails it has matched in the last 30 days.
type listedRule struct {
	rule.Rule
	Matches int `json:"matches"`
}

func (a *App) rulesCommand() *cobra.Command {
	return group("rules", "See the rules for arriving mail",
		a.listing(&cobra.Command{
			Use: "list", Short: "List the rules, with their matches of the last 30 days", Args: cobra.NoArgs,
			Example: "  envoy rules list --json", RunE: a.configured(a.listRules),
		}),
		&cobra.Command{
			Use: "try NAME", Short: "Show what a rule would have matched in the last 30 days", Args: cobra.ExactArgs(1),
			Example: "  envoy rules try receipts", RunE: a.configured(a.tryRule),
		})
}

func loadRules(cfg *config.Config) ([]rule.Rule, error) {
	rules, problems := rule.Load(os.DirFS(cfg.NotesDir))
	if problems != nil {
		return rules, fault.Config(problems[0], "`envoy phases lint` lists every fault")
	}
	return rules, nil
}

func (a *App) listRules(_ context.Context, cfg *config.Config, _ []string) error {
	rules, broken := loadRules(cfg)
	return cmp.Or(reading(cfg, func(l *ledger.Ledger) error {
		matches, err := l.Matches(a.Now().Add(-30 * 24 * time.Hour))
		var listed []listedRule
		for _, r := range rules {
			listed = append(listed, listedRule{r, len(matches[r.Name])})
		}
		cells := func(r listedRule) []string { return []string{r.Name, fmt.Sprint(r.Matches), r.String()} }
		return cmp.Or(err, printList(a, listed, "There are no rules.", "NAME\tMATCHES\tRULE", cells))
	}), broken)
}

func (a *App) tryRule(ctx context.Context, cfg *config.Config, args []string) error {
	rules, broken := loadRules(cfg)
	i := slices.IndexFunc(rules, func(r rule.Rule) bool { return r.Name == args[0] })
	if i < 0 {
		if _, err := os.Stat(filepath.Join(cfg.NotesDir, rule.Dir, args[0]+".json")); err == nil && broken != nil {
			return broken
		}
		return fault.Hinted(fmt.Errorf("there is no rule %s", args[0]), "`envoy rules list` has the names")
	}
	r, err := run.Open(ctx, cfg, run.Options{Now: a.Now})
	if err != nil {
		return err
	}
	preview, err := r.PreviewRule(ctx, rules[i])
	if err == nil {
		a.printf("%s\n", safe(preview))
	}
	return cmp.Or(err, r.Close())
}
