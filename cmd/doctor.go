package cmd

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/app/doctor"
)

func (a *App) doctorCommand() *cobra.Command {
	o := doctor.Options{}
	c := a.listing(&cobra.Command{
		Use: "doctor", Short: "Check the config, the servers, the models and the phases", Args: cobra.NoArgs,
		Long: `Check everything that a run needs, and say how to mend what fails. It makes one small call
to each model and says what that cost. Without --send it changes nothing. Exit 1 if a check fails.`,
		Example: "  envoy doctor\n  envoy doctor --send --report",
		RunE: func(c *cobra.Command, _ []string) error {
			o.Now = a.Now()
			checks := []doctor.Check{}
			show := func(check doctor.Check) {
				checks = append(checks, check)
				if !a.json {
					a.printCheck(check)
				}
			}
			if o.Report {
				build := buildVersion() + ", " + runtime.Version() + " on " + runtime.GOOS + "/" + runtime.GOARCH
				show(doctor.Check{Name: "envoy", Status: doctor.OK, Detail: build})
			}
			for check := range doctor.Examine(c.Context(), a.config, o) {
				show(check)
			}
			if a.json {
				_ = printJSON(a, checks)
			}
			if slices.ContainsFunc(checks, func(check doctor.Check) bool { return check.Status == doctor.Fail }) {
				return errCheck
			}
			return nil
		},
	})
	c.Flags().StringVar(&o.Folder, "folder", "INBOX", "the watched `folder`")
	c.Flags().BoolVar(&o.Send, "send", false, "also make Envoy's folder, and store, move, send and remove test mails")
	c.Flags().DurationVar(&o.Patience, "wait", time.Minute, "how long --send waits for its mail to arrive")
	c.Flags().BoolVar(&o.Report, "report", false, "print for a bug report: more facts, and no address, secret or mail")
	return c
}

func (a *App) printCheck(c doctor.Check) {
	colour := map[doctor.Status]style{doctor.OK: green, doctor.Warn: yellow, doctor.Fail: red}[c.Status]
	a.printf("%s %-9s %s\n", a.paint(colour, fmt.Sprintf("%-4s", c.Status)), c.Name, brief(c.Detail, 500))
	if c.Fix != "" {
		a.printf("%14s %s\n", "fix:", brief(c.Fix, 500))
	}
	if c.Facts != "" {
		a.printf("%14s %s\n", "", a.paint(dim, brief(c.Facts, 2000)))
	}
}

func (a *App) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login", Short: "Log in to Gmail or Microsoft with OAuth", Args: cobra.NoArgs,
		Long: `Log in to Gmail or Microsoft with your own OAuth app, set under [oauth] in the config.
The token is kept in the state folder, and runs refresh it.`,
		Example: "  envoy login",
		RunE: a.configured(func(ctx context.Context, cfg *config.Config, _ []string) error {
			app, err := cfg.OAuthApp()
			if err == nil {
				err = os.MkdirAll(cfg.StateDir, 0o700)
			}
			if err == nil {
				err = app.Login(ctx, cfg.IMAPAccount().Username, a.Out)
			}
			if err == nil {
				a.printf("Logged in. `envoy doctor` checks the rest.\n")
			}
			return err
		}),
	}
}
