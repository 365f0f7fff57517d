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
engine on one request. With OPENAI_API_KEY (and optionally OPENAI_BASE_URL) it uses that
model. Without, a script plays the model, for the built-in request only.`,
		Example: "  envoy demo\n  OPENAI_API_KEY=… envoy demo \"When is my train to Edinburgh?\"",
		RunE: func(c *cobra.Command, args []string) error {
			if a.Getenv("OPENAI_API_KEY") == "" && len(args) > 0 {
				return fault.Config(errors.New("a request of your own needs a real model"), "set OPENAI_API_KEY, or run `envoy demo` alone")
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
		a.printf("%s\n\n", a.paint(yellow, "OPENAI_API_KEY is not set, so a script plays the model. All the rest is real."))
	}
	a.printf("%s\n%s\n", a.paint(bold, "Ada writes:"), indent(world.Request, "  | "))
	for number := 1; ; number++ {
		// The first run is cut short, to show a continuation.
		opts := run.Options{Now: a.Now, Log: zerolog.Nop(), Observe: a.progress(world.Config, false), MaxIterations: either(number == 1, 1, 0)}
		a.printf("\n%s\n", a.paint(bold, "$ envoy run"+either(number == 1, " --max-iterations 1", "")))
		r, err := run.Open(ctx, world.Config, opts)
		if err != nil {
			return err
		}
		summary, err := r.Run(ctx)
		if err = cmp.Or(err, r.Close()); err != nil {
			return err
		}
		sealed := world.Continuation()
		if sealed == nil || summary.Calls == 0 {
			break
		}
		a.printf("\n%s\n", a.paint(bold, "The continuation, now unread in the inbox:"))
		if err := a.inspect(world.Config, sealed); err != nil {
			return err
		}
	}
	for _, sent := range world.Server.Sent() {
		m, err := message.Parse(sent.Raw)
		if err != nil {
			return err
		}
		a.printf("\n%s\n%s\n", a.paint(bold, "Envoy answers:"), indent("Subject: "+m.Subject+"\n\n"+m.Text, "  | "))
	}
	a.printf("\n`envoy init` sets Envoy up on a mailbox of your own.\n")
	return nil
}
