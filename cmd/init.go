package cmd

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"envoy/pkg/config"
	"envoy/pkg/fault"
	"envoy/pkg/policy"
)

func (a *App) initCommand() *cobra.Command {
	var s config.Setup
	var force bool
	c := &cobra.Command{
		Use: "init", Short: "Write a config, store the secrets and print the crontab line", Args: cobra.NoArgs,
		Long: `Write a config, store the secrets beside it and print the crontab line. On a terminal it
asks for what the flags leave out. Otherwise the secrets come from ENVOY_IMAP_PASSWORD
and OPENAI_API_KEY.`,
		Example: `  envoy init
  ENVOY_IMAP_PASSWORD=… OPENAI_API_KEY=… envoy init --address envoy@fastmail.com --owner ada@example.org
  envoy init --address ada@gmail.com --own-mailbox --local-model qwen3:14b`,
		RunE: func(*cobra.Command, []string) error {
			path := a.configPath()
			if _, err := os.Stat(path); err == nil && !force {
				return fault.Hinted(fmt.Errorf("%s exists already", path), "edit it, or start again with --force")
			}
			s.Password, s.APIKey = a.Getenv("ENVOY_IMAP_PASSWORD"), a.Getenv("OPENAI_API_KEY")
			if in, ok := a.In.(*os.File); ok && isTerminal(in) {
				if err := (&form{App: a, in: in, lines: bufio.NewReader(in)}).fill(&s); err != nil {
					return err
				}
			}
			return a.install(s, path)
		},
	}
	flags := c.Flags()
	flags.StringVar(&s.Account, "address", "", "the mailbox's `address`")
	flags.StringSliceVar(&s.Owners, "owner", nil, "an owner's `address`; may be repeated")
	flags.BoolVar(&s.OwnMailbox, "own-mailbox", false, "the mailbox is the owner's own, so Envoy gets a plus form of its address")
	flags.StringVar(&s.Provider, "provider", "", "gmail, microsoft, icloud, fastmail, yahoo or proton (default: from the address)")
	flags.StringVar(&s.IMAP, "imap", "", "the IMAP `url`, for any other provider")
	flags.StringVar(&s.SMTP, "smtp", "", "the SMTP `url`, for any other provider")
	flags.StringVar(&s.Username, "username", "", "the login `name` (default: the address)")
	flags.StringVar(&s.ClientID, "client-id", "", "your OAuth app's `id`, to use in place of a password")
	flags.StringVar(&s.LocalModel, "local-model", "", "use the local model of this `name`, and not OpenAI")
	flags.StringVar(&s.LocalURL, "local-url", "http://127.0.0.1:11434/v1", "the local model's base `url`")
	flags.StringVar(&s.Timezone, "timezone", "", "the owner's time `zone` (default: this machine's)")
	flags.BoolVar(&force, "force", false, "replace a config that exists")
	return c
}

func (a *App) install(s config.Setup, path string) error {
	if s.Account == "" || len(s.Owners) == 0 && !s.OwnMailbox {
		return usagef("give --address, and --owner or --own-mailbox")
	}
	s.Tag = strings.ToLower(rand.Text()[:12])
	cfg, err := s.Install(path, a.Getenv)
	if errors.Is(err, config.ErrIncomplete) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	binary, _ := os.Executable()
	a.printf("\nWrote %s.\n\n", cfg.Path)
	steps := []string{
		fmt.Sprintf("Mail a request from %s to %s\n   Keep that address to yourself: it proves that a mail is yours.", cfg.Owners[0], a.paint(bold, cfg.Rules().SecretAddress())),
		"Run `envoy doctor`, and then `envoy run`.",
		fmt.Sprintf("Add this line with `crontab -e`:\n\n*/5 * * * * %s run --config %s", cronWord(cmp.Or(binary, "envoy")), cronWord(cfg.Path)),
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
	if path = filepath.Clean(path); !strings.ContainsAny(path, " \t'\"\\$&;|<>()*?#~%`[]{}!") {
		return path
	}
	return "'" + strings.NewReplacer("'", `'\''`, "%", `'\%'`).Replace(path) + "'"
}

// form asks questions on a terminal. After an error it asks no more.
type form struct {
	*App
	in    *os.File
	lines *bufio.Reader
	err   error
}

// ask fills in an answer that no flag gave, asking until valid accepts one.
func (f *form) ask(into *string, question, preset string, valid func(string) bool) {
	for *into == "" && f.err == nil {
		f.printf("%s%s: ", f.paint(bold, question), map[bool]string{true: " [" + preset + "]"}[preset != ""])
		var line string
		line, f.err = f.lines.ReadString('\n')
		if answer := cmp.Or(strings.TrimSpace(line), preset); valid == nil || valid(answer) {
			*into = answer
		} else if f.err == nil {
			f.printf("That does not look right.\n")
		}
	}
}

func (f *form) choose(question, first, second string) (isSecond bool) {
	var answer string
	f.printf("\n  1. %s\n  2. %s\n", first, second)
	f.ask(&answer, question, "1", func(a string) bool { return a == "1" || a == "2" })
	return answer == "2"
}

func (f *form) secret(into *string, question string) {
	for *into == "" && f.err == nil {
		f.printf("%s (not shown): ", f.paint(bold, question))
		var typed []byte
		typed, f.err = term.ReadPassword(int(f.in.Fd()))
		*into = strings.TrimSpace(string(typed))
		f.printf("\n")
	}
}

func (f *form) fill(s *config.Setup) error {
	address := func(typed string) bool { return policy.CanonicalAddress(typed) != "" }
	scheme := func(name string) func(string) bool {
		return func(url string) bool {
			return strings.HasPrefix(url, name+"://") || strings.HasPrefix(url, name+"s://")
		}
	}
	f.ask(&s.Account, "Address of the mailbox", "", address)
	if len(s.Owners) == 0 && !s.OwnMailbox {
		if s.OwnMailbox = f.choose("Whose mailbox is it?", "Envoy's own (safer)", "Mine; Envoy gets a plus form of the address"); !s.OwnMailbox {
			s.Owners = []string{""}
			f.ask(&s.Owners[0], "Your own address", "", address)
		}
	}
	provider, err := config.ProviderOf(s.Provider, policy.CanonicalAddress(s.Account))
	if err == nil && provider.Name == "" && s.IMAP == "" {
		f.ask(&s.Provider, "Provider (gmail, microsoft, icloud, fastmail, yahoo, proton or other)", "other", func(name string) bool {
			provider, err = config.ProviderOf(name, "")
			return err == nil || name == "other"
		})
		s.Provider, err = provider.Name, nil
	}
	if _, domain, _ := strings.Cut(policy.CanonicalAddress(s.Account), "@"); provider.Name == "" {
		f.ask(&s.IMAP, "IMAP server", "imaps://imap."+domain, scheme("imap"))
		f.ask(&s.SMTP, "SMTP server", "smtps://smtp."+domain, scheme("smtp"))
		f.ask(&s.Username, "Login name", policy.CanonicalAddress(s.Account), nil)
	} else {
		f.printf("\n%s.\n", provider.Hint)
	}
	if provider.Name == "microsoft" {
		f.ask(&s.ClientID, "Your OAuth app's client id", "", nil)
	} else if s.ClientID == "" {
		f.secret(&s.Password, "Mail password")
	}
	if s.LocalModel == "" && f.choose("Which model?", "OpenAI", "A local one (Ollama, llama.cpp, vLLM)") {
		preset := s.LocalURL
		s.LocalURL = ""
		f.ask(&s.LocalURL, "Its base URL", preset, scheme("http"))
		f.ask(&s.LocalModel, "Its name", "", nil)
	} else if s.LocalModel == "" {
		f.secret(&s.APIKey, "OpenAI key")
	}
	if f.err != nil {
		return errors.New("the form was not finished, so nothing was written")
	}
	return err
}
