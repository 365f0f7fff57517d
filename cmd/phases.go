package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/app/tune"
	"envoy/pkg/core/phase"
	"envoy/pkg/fault"
	"envoy/pkg/store/ledger"
)

func (a *App) phasesCommand() *cobra.Command {
	return group("phases", "See, check and change phases and pipelines",
		a.lintCommand("lint"), a.graphCommand(), a.reviewCommand(),
		a.listing(&cobra.Command{Use: "list", Short: "List phases and pipelines", Example: "  envoy phases list",
			Args: cobra.NoArgs, RunE: a.withPhases(a.listPhases)}),
		a.listing(&cobra.Command{
			Use: "show NAME", Short: "Show a phase, a pipeline, start or guests", Example: "  envoy phases show triage",
			Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePhases, RunE: a.withPhases(a.showPhase),
		}),
		&cobra.Command{
			Use: "eject NAME...", Short: "Copy embedded notes into the notes folder, to edit them",
			Example: "  envoy phases eject working start",
			Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completePhases, RunE: a.configured(a.eject),
		})
}

// phases returns the configured phases or, with no config, the embedded ones.
func (a *App) phases() (*phase.Set, error) {
	cfg, err := a.config()
	if a.unconfigured(err) {
		set, _ := phase.Load(nil)
		return set, nil
	} else if err != nil {
		return nil, err
	}
	return cfg.Phases()
}

func (a *App) withPhases(run func(*phase.Set, []string) error) runFunc {
	return func(_ *cobra.Command, args []string) error {
		set, err := a.phases()
		if err != nil {
			return err
		}
		return run(set, args)
	}
}

func (a *App) completePhases(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if set, err := a.phases(); err == nil {
		names = slices.Concat(set.Names(), set.PipelineNames(), []string{"start", "guests"})
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func keyOf(set *phase.Set, name string) (string, error) {
	key := strings.Replace(strings.ToLower(name), phase.PipelinePrefix, phase.PipelinesDir, 1)
	for _, prefix := range []string{phase.StatesDir, phase.PipelinesDir, "envoy/", ""} {
		if _, ok := set.Sources[prefix+key]; ok {
			return prefix + key, nil
		}
	}
	return "", fault.Hinted(fmt.Errorf("there is no phase or pipeline %q", name), "`envoy phases list` lists them")
}

func (a *App) listPhases(set *phase.Set, _ []string) error {
	type entry struct {
		Name        string `json:"name"`
		Kind        string `json:"kind"`
		Tier        string `json:"model,omitempty"`
		File        string `json:"file,omitempty"`
		Description string `json:"description"`
	}
	var entries []entry
	for _, name := range set.Names() {
		p := set.Phases[name]
		entries = append(entries,
			entry{name, string(p.Kind), string(p.Model), set.Sources[phase.StatesDir+name].File, p.Description})
	}
	for _, name := range set.PipelineNames() {
		entries = append(entries,
			entry{name, "pipeline", "", set.Sources[phase.PipelinesDir+name].File, set.Pipelines[name].Description})
	}
	return printList(a, entries, "", "NAME\tKIND\tTIER\tFROM\tDESCRIPTION", func(e entry) []string {
		return []string{e.Name, e.Kind, e.Tier, either(e.File == "", "embedded", "notes"), e.Description}
	})
}

func (a *App) showPhase(set *phase.Set, args []string) error {
	key, err := keyOf(set, args[0])
	if err != nil {
		return err
	}
	source := set.Sources[key]
	if a.json {
		_, err := a.Out.Write(source.Marshal())
		return err
	}
	a.field("Note", key+" ("+cmp.Or(source.File, "embedded")+")", plain)
	for _, name := range slices.Sorted(maps.Keys(source.Extra)) {
		var text string
		if json.Unmarshal(source.Extra[name], &text) != nil {
			compact, _ := json.Marshal(source.Extra[name]) // it has been parsed
			text = string(compact)
		}
		a.field(name, text, plain)
	}
	if text := source.Markdown(); text != "" {
		a.printf("\n%s\n", safe(text))
	}
	return nil
}

func (a *App) eject(_ context.Context, cfg *config.Config, names []string) error {
	set, err := cfg.Phases()
	if err != nil {
		return err
	}
	for _, name := range names {
		key, err := keyOf(set, name)
		if file := set.Sources[key].File; file != "" {
			err = fmt.Errorf("%s is there already; delete it first to start from the embedded one",
				filepath.Join(cfg.NotesDir, file))
		}
		if err == nil {
			err = cfg.Notes().Put(key, set.Sources[key].Note)
		}
		if err != nil {
			return err
		}
		a.printf("%s\n", filepath.Join(cfg.NotesDir, key+".json"))
	}
	return nil
}

func (a *App) reviewCommand() *cobra.Command {
	var apply, undo bool
	c := a.listing(&cobra.Command{
		Use: "review", Short: "Propose changes to the phases, from finished tasks", Args: cobra.NoArgs,
		Example: "  envoy phases review\n  envoy phases review --apply\n  envoy phases review --undo",
		RunE: a.configured(func(_ context.Context, cfg *config.Config, _ []string) error {
			if undo && apply {
				return usagef("give --apply or --undo, not both")
			} else if undo {
				return a.undoReview(cfg)
			}
			return reading(cfg, func(l *ledger.Ledger) error { return a.review(cfg, l, apply) })
		}),
	})
	c.Flags().BoolVar(&apply, "apply", false, "make the changes")
	c.Flags().BoolVar(&undo, "undo", false, "take back the changes of the last review")
	return c
}

func (a *App) review(cfg *config.Config, l *ledger.Ledger, apply bool) error {
	trace, err := l.Trace(a.Now().AddDate(0, 0, -30))
	if err != nil {
		return err
	}
	store := cfg.Notes()
	proposals, err := tune.Propose(cfg, store, trace)
	for _, p := range proposals {
		for _, change := range p.Changes {
			if apply && err == nil {
				err = tune.Apply(store, change)
			}
		}
		if !a.json {
			a.printf("%s\n%s\n%s\n\n", a.paint(bold, safe(p.Title)), safe(p.Evidence), indent(p.Diff, "  "))
		}
	}
	switch {
	case err != nil:
	case a.json:
		err = printJSON(a, append([]tune.Proposal{}, proposals...))
	case proposals == nil:
		a.printf("Nothing to propose. It takes %d visits to a phase in 30 days and a clear pattern; there were %d "+
			"visits in all.\n", tune.Enough, len(trace))
	default:
		a.printf("%s\n", either(apply, "Applied. `envoy phases review --undo` takes it back.",
			"Nothing was changed; --apply does that."))
	}
	return err
}

func (a *App) undoReview(cfg *config.Config) error {
	set, err := cfg.Phases()
	if err != nil {
		return err
	}
	keys, err := tune.Undo(set, cfg.Notes())
	if err == nil && keys == nil {
		return errors.New("no review has been applied")
	} else if err == nil {
		a.printf("Took back the changes to %s.\n", safe(strings.Join(keys, ", ")))
	}
	return err
}
