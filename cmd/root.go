// Package cmd is the command line: it parses, wires and prints.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
)

// version is set by the release build.
var version string

// App is the world that the commands run in.
type App struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
	Now      func() time.Time

	configFlag, logLevel, logFile string
	json                          bool
	// started is set once the command line has been understood.
	started bool
}

// Main runs the process's command line and returns its exit code.
func Main() int {
	app := &App{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv, Now: time.Now}
	return app.Execute(context.Background(), os.Args[1:])
}

// untilSignal is for a command that has something to store or remove before it
// stops. Any other command, and any command at a second signal, just dies.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// errCheck is a check that failed, and has said why already.
var errCheck = errors.New("a check failed")

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Execute runs one command line and returns its exit code.
func (a *App) Execute(ctx context.Context, args []string) int {
	root := a.Root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	_, usage := errors.AsType[usageError](err)
	usage = usage || err != nil && !a.started
	if usage {
		err = fault.Hinted(err, "the form is `"+form(command)+"`; see `"+command.CommandPath()+" --help`")
	}
	if err != nil && !errors.Is(err, errCheck) {
		fmt.Fprintln(a.Err, "envoy:", safe(strings.TrimSpace(err.Error())))
		if hint := fault.HintOf(err); hint != "" {
			fmt.Fprintln(a.Err, "hint:", safe(hint))
		}
	}
	switch {
	case err == nil:
		return 0
	case usage:
		return 2
	case fault.ClassOf(err) == fault.Outage:
		return 75
	case fault.ClassOf(err) == fault.Setup:
		return 78
	}
	return 1
}

func form(c *cobra.Command) string {
	if c.HasSubCommands() {
		return c.CommandPath() + " COMMAND"
	}
	return c.UseLine()
}

// Root returns the command tree.
func (a *App) Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "envoy",
		Short: "An assistant with a mail address",
		Long: `Mail Envoy a request. Cron starts "envoy run", which works on it with a language
model, notes and the mailbox, answers in the thread, and exits.

Exit codes: 0 done, 1 a check failed, 2 usage, 75 temporary trouble,
78 config, credentials, billing or a retired model.`,
		Example: "  envoy demo      # see it work, with no account\n  envoy init      # set it up\n" +
			"  envoy doctor    # check the setup",
		Version:       buildVersion(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFlag, "config", "",
		"config `file` (default $ENVOY_CONFIG, else ~/.config/envoy/config.toml)")
	flags.StringVar(&a.logLevel, "log-level", "",
		"`level` of the log: debug, info, warn or error (default warn, or info with --log-file)")
	flags.StringVar(&a.logFile, "log-file", "", "append the log to this `file` as JSON")
	choices(root, "log-level", "debug", "info", "warn", "error")
	root.AddCommand(
		a.runCommand(), a.resumeCommand(), a.inspectCommand(), a.statusCommand(), a.tasksCommand(), a.notesCommand(),
		a.phasesCommand(), a.lintCommand("lint-phases"), a.initCommand(), a.loginCommand(), a.doctorCommand(),
		a.demoCommand(),
		a.mailCommand(), a.rulesCommand(), a.toolsCommand(),
		&cobra.Command{Use: "config", Short: "Every key of the config file", Long: config.Reference},
	)
	// Cobra's own two commands would take a mistyped word for a success.
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, c := range root.Commands() {
		switch {
		case c.HasSubCommands():
			c.Args, c.SuggestionsMinimumDistance = noStrayWord, 2
			c.RunE = func(c *cobra.Command, _ []string) error { return c.Help() }
		case c.Name() == "help":
			c.Args = func(_ *cobra.Command, args []string) error { _, _, err := root.Find(args); return err }
		}
	}
	return root
}

func noStrayWord(c *cobra.Command, args []string) error {
	if len(args) > 0 && len(c.SuggestionsFor(args[0])) > 0 {
		return fmt.Errorf("%w; did you mean %q?", cobra.NoArgs(c, args), c.SuggestionsFor(args[0])[0])
	}
	return cobra.NoArgs(c, args)
}

// choices lets the shell complete a flag's value.
func choices(c *cobra.Command, flag string, values ...string) {
	// the flag exists
	_ = c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// group is a command that only holds others.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short}
	c.AddCommand(children...)
	return c
}

// listing gives a command the flag --json.
func (a *App) listing(c *cobra.Command) *cobra.Command {
	c.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return c
}

func (a *App) configPath() string { return config.Locate(a.configFlag, a.Getenv) }

func (a *App) config() (*config.Config, error) { return config.Load(a.configPath(), a.Getenv) }

// unconfigured reports whether err only says that Envoy is not set up: no
// config was named, and there is none in the default place.
func (a *App) unconfigured(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && a.configFlag+a.Getenv("ENVOY_CONFIG") == ""
}

type runFunc = func(*cobra.Command, []string) error

// configured adapts a command that needs the config.
func (a *App) configured(run func(ctx context.Context, cfg *config.Config, args []string) error) runFunc {
	return func(c *cobra.Command, args []string) error {
		cfg, err := a.config()
		if err != nil {
			return err
		}
		return run(c.Context(), cfg, args)
	}
}
