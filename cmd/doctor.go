package cmd

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/app/doctor"
)

func (a *App) doctorCommand() *cobra.Command {
	var folder string
	c := a.listing(&cobra.Command{
		Use: "doctor", Short: "Check the config, the servers, the models and the phases", Args: cobra.NoArgs,
		Long:    "Check everything that a run needs, and say how to mend what fails. It changes nothing\nand costs nothing. Exit 1 if a check fails.",
		Example: "  envoy doctor",
		RunE: func(c *cobra.Command, _ []string) error {
			checks, failed := []doctor.Check{}, false
			for check := range doctor.Examine(c.Context(), a.config, folder, a.Now()) {
				checks, failed = append(checks, check), failed || check.Status == doctor.Fail
				if !a.json {
					a.printCheck(check)
				}
			}
			if a.json {
				_ = printJSON(a, checks)
			}
			if failed {
				return errCheck
			}
			return nil
		},
	})
	c.Flags().StringVar(&folder, "folder", "INBOX", "the watched `folder`")
	return c
}

func (a *App) printCheck(c doctor.Check) {
	colour := map[doctor.Status]style{doctor.OK: green, doctor.Warn: yellow, doctor.Fail: red}[c.Status]
	a.printf("%s %-9s %s\n", a.paint(colour, fmt.Sprintf("%-4s", c.Status)), c.Name, brief(c.Detail, 500))
	if c.Fix != "" {
		a.printf("%14s %s\n", "fix:", brief(c.Fix, 500))
	}
}

func (a *App) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login", Short: "Log in to Gmail or Microsoft with OAuth", Args: cobra.NoArgs,
		Long:    "Log in to Gmail or Microsoft with your own OAuth app, set under [oauth] in the config.\nThe token is kept in the state folder, and runs refresh it.",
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
