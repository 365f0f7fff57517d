package cmd

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"envoy/pkg/app/demo"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
)

func (a *App) demoCommand() *cobra.Command {
	var model string
	c := &cobra.Command{
		Use:   `demo ["a request"]`,
		Short: "See Envoy work, with no account and no config",
		Long: `Start a mailbox and an SMTP server in memory, with sample mail and notes, and run the real
engine on a request and a rule. With OPENAI_API_KEY (and optionally OPENAI_BASE_URL) it uses
that model. Without, a script plays the model, for the built-in requests only.`,
		Example: "  envoy demo\n  OPENAI_API_KEY=… envoy demo \"When is my train to Edinburgh?\"",
		RunE: func(c *cobra.Command, args []string) error {
			if a.Getenv("OPENAI_API_KEY") == "" && len(args) > 0 {
				return fault.Config(errors.New("a request of your own needs a real model"),
					"set OPENAI_API_KEY, or run `envoy demo` alone")
			}
			ctx, stop := untilSignal(c.Context())
			defer stop()
			world, err := demo.Start(strings.Join(args, " "), model, a.Getenv, a.Now())
			if err != nil {
				return err
			}
			defer world.Close()
			return a.playDemo(ctx, world)
		},
	}
	c.Flags().StringVar(&model, "model", "", "use the model of this `id` for every tier")
	return c
}

func (a *App) playDemo(ctx context.Context, world *demo.World) error {
	if world.Scripted {
		const notice = "OPENAI_API_KEY is not set, so a script plays the model. All the rest is real."
		a.printf("%s\n", a.paint(yellow, notice))
	}
	for i, mail := range world.Story {
		name, _, _ := strings.Cut(mail.From, " <")
		a.printf("\n%s\n%s\n", a.paint(bold, name+" writes:"), indent(mail.Body, "  | "))
		before := len(world.Server.Sent())
		if err := world.Deliver("INBOX", mail, a.Now()); err != nil {
			return err
		}
		// The very first run is cut short, to show a continuation.
		if err := a.demoRuns(ctx, world, i == 0); err != nil {
			return err
		}
		for _, sent := range world.Server.Sent()[before:] {
			m, err := message.Parse(sent.Raw)
			if err != nil {
				return err
			}
			text := indent("Subject: "+m.Subject+"\n\n"+m.Text, "  | ")
			a.printf("\n%s\n%s\n", a.paint(bold, "Envoy writes to Ada:"), text)
		}
	}
	if filed, _ := world.Server.List("House"); filed != nil { // there is no such folder unless the rule made it
		a.printf("\nThe rule also filed that mail in House, and called no model.\n")
	}
	a.printf("\n`envoy init` sets Envoy up on a mailbox of your own.\n")
	return nil
}

// demoRuns runs Envoy until it leaves no continuation in the inbox.
func (a *App) demoRuns(ctx context.Context, world *demo.World, cutShort bool) error {
	opts := run.Options{Now: a.Now, Log: zerolog.Nop(), Observe: a.progress(world.Config, false)}
	opts.MaxIterations = either(cutShort, 1, 0)
	a.printf("\n%s\n", a.paint(bold, "$ envoy run"+either(cutShort, " --max-iterations 1", "")))
	r, err := run.Open(ctx, world.Config, opts)
	if err != nil {
		return err
	}
	summary, err := r.Run(ctx)
	sealed := world.Continuation()
	if err = cmp.Or(err, r.Close()); err != nil || sealed == nil || summary.Calls == 0 {
		return err
	}
	a.printf("\n%s\n", a.paint(bold, "The continuation, now unread in the inbox:"))
	if err := a.inspect(world.Config, sealed); err != nil {
		return err
	}
	return a.demoRuns(ctx, world, false)
}
