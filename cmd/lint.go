package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
)

func (a *App) lintCommand(name string) *cobra.Command {
	var github bool
	c := a.listing(&cobra.Command{
		Use:   name + " [DIR]",
		Short: "Check a notes folder's phases, pipelines and rules",
		Long: `Check a notes folder's rules, and its phases and pipelines laid over the embedded ones. It
needs no config, network or key. The default is the configured notes, else those found under ".".`,
		Example: "  envoy phases lint\n  envoy phases lint notes --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			dirs, commands, err := a.toLint(args)
			if err != nil {
				return err
			}
			problems, phases, pipelines := []phase.Problem{}, 0, 0
			tools := a.toolNames(c.Context())
			for _, dir := range dirs {
				set, found := phase.Lint(os.DirFS(dir), commands, nil)
				_, brokenRules := rule.Load(os.DirFS(dir))
				for _, p := range slices.Concat(found, set.LintActions(task.Scopes(), tools), brokenRules) {
					p.File = filepath.Join(dir, p.File)
					problems = append(problems, p)
				}
				phases, pipelines = max(phases, len(set.Phases)), max(pipelines, len(set.Pipelines))
			}
			if err := a.printProblems(problems, github || a.Getenv("GITHUB_ACTIONS") == "true"); err != nil ||
				len(problems) > 0 {
				return errors.Join(err, errCheck)
			}
			if !a.json {
				a.printf("%s and %s: no faults.\n", task.Count(phases, "phase"), task.Count(pipelines, "pipeline"))
			}
			return nil
		},
	})
	c.Flags().BoolVar(&github, "github", false, "print GitHub annotations (the default under GitHub Actions)")
	return c
}

// toLint returns the notes folders to check and, if there is a config, its commands.
func (a *App) toLint(args []string) (dirs, commands []string, err error) {
	cfg, err := a.config()
	if err == nil {
		commands = cfg.CommandNames()
	}
	switch {
	case len(args) == 1:
		if info, err := os.Stat(args[0]); err != nil || !info.IsDir() {
			return nil, nil, usagef("%s is not a folder", args[0])
		}
		dirs, err = findNotes(args[0])
		if dirs == nil {
			dirs = args
		}
		return dirs, commands, err
	case err == nil:
		return []string{cfg.NotesDir}, commands, nil
	case !a.unconfigured(err):
		return nil, nil, err
	}
	dirs, err = findNotes(".")
	if err == nil && dirs == nil {
		err = fault.Hinted(errors.New("there is no config, and no envoy/states or envoy/pipelines folder under "+
			"this one"), "name a notes folder")
	}
	return dirs, nil, err
}

// findNotes returns the notes folders that root is, holds, or is the envoy/ part of.
func findNotes(root string) (dirs []string, err error) {
	has := func(dir string) bool {
		_, states := os.Stat(filepath.Join(dir, phase.StatesDir))
		_, pipelines := os.Stat(filepath.Join(dir, phase.PipelinesDir))
		_, rules := os.Stat(filepath.Join(dir, phase.RulesDir))
		return states == nil || pipelines == nil || rules == nil
	}
	absolute, err := filepath.Abs(root)
	for _, up := range []string{".", "..", "../.."} {
		if rest, _ := filepath.Rel(filepath.Join(absolute, up), absolute); has(filepath.Join(root, up)) &&
			(rest == "." || rest == "envoy" || strings.HasPrefix(rest, "envoy/")) {
			return []string{filepath.Join(root, up)}, err
		}
	}
	err = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil || !entry.IsDir():
			return nil
		case has(dir):
			dirs = append(dirs, dir)
		case dir == root || !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules":
			return nil
		}
		return fs.SkipDir
	})
	return dirs, err
}

func (a *App) printProblems(problems []phase.Problem, github bool) error {
	if a.json {
		return printJSON(a, problems)
	}
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, p := range problems {
		if github {
			a.printf("::error file=%s,line=%d,col=%d::%s\n", property.Replace(p.File), max(1, p.Line), max(1, p.Column),
				data.Replace(fmt.Sprintf("%s; %s", p.Message, p.Fix)))
		} else {
			a.printf("%s\n", safe(p.Error()))
		}
	}
	return nil
}
