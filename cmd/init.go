package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
)

func (a *App) initCommand() *cobra.Command {
	var s config.Setup
	var force bool
	c := &cobra.Command{
		Use: "init", Short: "Write a config, store the secrets and print the crontab line", Args: cobra.NoArgs,
		Long: `Write a config, store the secrets beside it and print the crontab line. On a terminal it
asks for what the flags leave out. Otherwise the secrets come from ENVOY_IMAP_PASSWORD,
OPENAI_API_KEY (with --base-url, ENVOY_API_KEY) and, for Google's OAuth, ENVOY_CLIENT_SECRET.`,
		Example: `  envoy init
  ENVOY_IMAP_PASSWORD=… OPENAI_API_KEY=… envoy init --address envoy@fastmail.com --owner ada@example.org
  envoy init --address ada@gmail.com --own-mailbox --local-model qwen3:14b
  envoy init --base-url https://openrouter.ai/api/v1 --model vendor/model --prices 0.5/3`,
		RunE: func(*cobra.Command, []string) error {
			path := a.configPath()
			if _, err := os.Stat(path); err == nil && !force {
				return fault.Hinted(fmt.Errorf("%s exists already", path), "edit it, or start again with --force")
			}
			if old, err := a.config(); err == nil {
				s.Tag = old.Trust.Tag
			}
			s.Password, s.ClientSecret = a.Getenv("ENVOY_IMAP_PASSWORD"), a.Getenv("ENVOY_CLIENT_SECRET")
			s.APIKey = a.Getenv(either(s.BaseURL == "", "OPENAI_API_KEY", "ENVOY_API_KEY"))
			if in, ok := a.In.(*os.File); ok && isTerminal(in) && isTerminal(a.Out) {
				if err := a.interview(in, &s); err != nil {
					return err
				}
			}
			return a.install(s, path)
		},
	}
	flags := c.Flags()
	flags.StringVar(&s.Account, "address", "", "the mailbox's `address`")
	flags.StringSliceVar(&s.Owners, "owner", nil, "an owner's `address`; may be repeated")
	flags.BoolVar(&s.OwnMailbox, "own-mailbox", false, "the mailbox is the owner's, and Envoy's address a plus form")
	providers := strings.Join(config.ProviderNames(), ", ")
	flags.StringVar(&s.Provider, "provider", "", providers+" (default: from the address)")
	choices(c, "provider", config.ProviderNames()...)
	flags.StringVar(&s.IMAP, "imap", "", "the IMAP `url`, for any other provider")
	flags.StringVar(&s.SMTP, "smtp", "", "the SMTP `url`, for any other provider")
	flags.StringVar(&s.Username, "username", "", "the login `name` (default: the address)")
	flags.StringVar(&s.ClientID, "client-id", "", "your OAuth app's `id`, to use in place of a password")
	flags.StringVar(&s.BaseURL, "base-url", "", "the base `url` of a hosted service that is compatible with OpenAI's")
	flags.StringVar(&s.Model, "model", "", "use the hosted model with this `id` for every tier")
	flags.StringVar(&s.Prices, "prices", "", "its dollars for a million tokens `in/out` (default: the dearest known)")
	flags.StringVar(&s.LocalModel, "local-model", "", "use the local model of this `name`, and not OpenAI")
	flags.StringVar(&s.LocalURL, "local-url", "http://127.0.0.1:11434/v1", "the local model's base `url`")
	flags.StringVar(&s.Timezone, "timezone", "", "the owner's time `zone` (default: this machine's)")
	flags.BoolVar(&s.Calendar, "calendar", false, "use the account's calendar, at Fastmail or iCloud")
	flags.StringVar(&s.Feed, "calendar-feed", "", "the secret `url` of a calendar to read, such as Google's")
	flags.BoolVar(&force, "force", false, "replace a config that exists, but keep its trust.tag")
	return c
}

func (a *App) install(s config.Setup, path string) error {
	if s.Account == "" || len(s.Owners) == 0 && !s.OwnMailbox {
		return usagef("give --address, and --owner or --own-mailbox")
	}
	if known, err := config.ProviderOf(s.Provider, message.CanonicalAddress(s.Account)); err == nil &&
		known.Name == "" && s.IMAP == "" && strings.Contains(s.Account, "@") {
		return usagef("the servers for %s are not known; give --imap and --smtp, or a --provider out of %s",
			s.Account, strings.Join(config.ProviderNames(), ", "))
	}
	cfg, err := s.Install(path, a.Getenv)
	if errors.Is(err, config.ErrIncomplete) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil || strings.Contains(binary, "/go-build") { // `go run` leaves no binary that lasts
		binary = "/path/to/envoy"
	}
	a.printf("\nWrote %s.\n\n", cfg.Path)
	address := a.paint(bold, cmp.Or(cfg.Rules().SecretAddress(), cfg.Address))
	cron := fmt.Sprintf("*/5 * * * * %s run --config %s", cronWord(binary), cronWord(cfg.Path))
	steps := []string{
		fmt.Sprintf("Mail a request from %s to %s", cfg.Owners[0], address),
		"Run `envoy doctor --send`, and then `envoy run`.",
		"Add this line with `crontab -e`:\n\n" + cron + "\n\n" +
			"   For answers within seconds, add --linger 290s to it. Envoy then stays connected between starts.",
	}
	if cfg.Trust.Tag != "" {
		steps[0] += "\n   Keep that address to yourself: it proves that a mail is yours.\n" +
			"   If it bounces, delete the config's tag line and write to " + cfg.Address + "."
	}
	if s.OwnMailbox {
		steps[0] += "\n   Leave it unread in your inbox, since the first run passes over mail that has been opened."
	}
	if s.ClientID != "" {
		steps = append([]string{"Run `envoy login`."}, steps...)
	}
	for i, step := range steps {
		a.printf("%d. %s\n", i+1, step)
	}
	return nil
}

// cronWord quotes a path for the shell, and for cron, to which % is special.
func cronWord(path string) string {
	path = filepath.Clean(path)
	if !strings.ContainsAny(path, " \t'\"\\$&;|<>()*?#~%`[]{}!") {
		return path
	}
	return "'" + strings.NewReplacer("'", `'\''`, "%", `'\%'`).Replace(path) + "'"
}
