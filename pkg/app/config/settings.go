package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
	"envoy/pkg/mail/message"
	"envoy/pkg/mail/oauth"
	"envoy/pkg/service/llm"
	"envoy/pkg/store/notes"
	"envoy/pkg/store/workspace"
)

// OpenAI is the default base URL.
const OpenAI = "https://api.openai.com/v1"

// What the state folder holds.
const (
	KeyFile       = "signing.key"
	LedgerFile    = "ledger.db"
	WorkspacesDir = "workspaces"
)

// StatePath returns the path of something in the state folder.
func (c *Config) StatePath(name string) string { return filepath.Join(c.StateDir, name) }

// Rules returns the operator's part of the policy.
func (c *Config) Rules() policy.Rules {
	return policy.Rules{
		Address: c.Address, Owners: c.Owners,
		Tag: c.Trust.Tag, Recipients: c.Trust.Recipients, Guests: c.Trust.Guests,
	}
}

// Notes returns the store of notes.
func (c *Config) Notes() *notes.Store { return notes.Open(c.NotesDir, c.StatePath("notes-index.db")) }

// Phases reads the phase notes. One that cannot be understood is a setup fault.
func (c *Config) Phases() (*phase.Set, error) {
	set, problems := phase.Load(os.DirFS(c.NotesDir))
	if problems != nil {
		err := fmt.Errorf("in %s, %w", c.NotesDir, problems[0])
		return nil, fault.Config(err, "`envoy phases lint` lists every fault")
	}
	return set, nil
}

// CommandNames lists [commands]. It is never nil.
func (c *Config) CommandNames() []string {
	return append([]string{}, slices.Sorted(maps.Keys(c.Commands))...)
}

// Repo resolves a pipeline's repo, which is a URL or a path like the config's own.
func (c *Config) Repo(repo string) string {
	if strings.Contains(repo, ":") {
		return repo
	}
	return c.resolve(repo)
}

// Jail returns the sandbox, which hides all of Envoy's own files.
func (c *Config) Jail() workspace.Sandbox {
	hidden := []string{c.getenv("HOME"), c.Path, c.StateDir, c.NotesDir}
	for _, file := range c.SecretFiles() {
		hidden = append(hidden, *file)
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return path == "" || path == "/" })
	return workspace.Sandbox{Hidden: hidden, Visible: c.Sandbox.Visible, Env: c.Sandbox.Env}
}

// SavesSent reports whether the provider files sent mail itself.
func (c *Config) SavesSent() bool { return *cmp.Or(c.SMTP.SavesSent, &c.preset.SavesSent) }

// OAuthApp returns the app to log in with.
func (c *Config) OAuthApp() (app oauth.App, err error) {
	app = oauth.App{
		Provider: c.preset.Name, ClientID: c.OAuth.ClientID, Tenant: c.OAuth.Tenant, URL: c.OAuth.URL,
		TokenFile: c.StatePath("oauth-token.json"),
	}
	if app.ClientID == "" {
		err = errors.New("the config has no oauth.client_id")
		return app, fault.Config(err, "register an app with Google or Microsoft, and put its client id under [oauth]")
	}
	if c.OAuth.ClientSecretFile != "" {
		app.ClientSecret, err = readSecret(c.OAuth.ClientSecretFile)
	}
	return app, err
}

// IMAPAccount returns the login for IMAP.
func (c *Config) IMAPAccount() account.Account { return c.account(c.IMAP, "ENVOY_IMAP_PASSWORD") }

// SMTPAccount returns the login for SMTP, which defaults to IMAP's.
func (c *Config) SMTPAccount() account.Account {
	s, variable := c.SMTP.Server, "ENVOY_SMTP_PASSWORD"
	s.Username, s.CAFile = cmp.Or(s.Username, c.IMAP.Username), cmp.Or(s.CAFile, c.IMAP.CAFile)
	if s.PasswordFile == "" && len(s.PasswordCommand) == 0 && c.getenv(variable) == "" {
		s.PasswordFile, s.PasswordCommand = c.IMAP.PasswordFile, c.IMAP.PasswordCommand
		return c.account(s, "ENVOY_IMAP_PASSWORD")
	}
	a := c.account(s, variable)
	a.Token = nil // a relay with a password of its own must not see the mailbox's token
	return a
}

func (c *Config) account(s Server, variable string) account.Account {
	a := account.Account{Username: cmp.Or(s.Username, c.Rules().Mailbox()), CAFile: s.CAFile, Quirks: c.preset.Quirks}
	if own := c.Rules().Mailbox(); c.preset.NoPlusSender && own != c.Address {
		a.SendAs = own
	}
	source := variable
	if len(s.PasswordCommand) > 0 {
		source = "password_command"
	}
	a.Hint = cmp.Or(c.preset.Hint, "check the username and password") +
		"; the password comes from " + cmp.Or(s.PasswordFile, source)
	a.URL, _ = url.Parse(s.URL) // Parse has checked it
	password := sync.OnceValues(func() (string, error) { return c.password(s, variable) })
	a.Password = func(context.Context) (string, error) { return password() }
	if c.OAuth.ClientID != "" {
		a.Token = func(ctx context.Context) (string, error) {
			app, err := c.OAuthApp()
			if err != nil {
				return "", err
			}
			return app.Token(ctx)
		}
	}
	return a
}

func (c *Config) password(s Server, variable string) (string, error) {
	switch {
	case s.PasswordFile != "":
		return readSecret(s.PasswordFile)
	case len(s.PasswordCommand) > 0:
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		command := exec.CommandContext(ctx, s.PasswordCommand[0], s.PasswordCommand[1:]...)
		command.Dir, command.WaitDelay = filepath.Dir(c.Path), time.Second
		output, err := command.Output()
		if err == nil && firstLine(output) == "" {
			err = errors.New("it printed nothing")
		}
		if err != nil {
			err = fmt.Errorf("run password_command %s: %w", s.PasswordCommand[0], err)
			return "", fault.Config(err, "it must work under cron, with no terminal")
		}
		return firstLine(output), nil
	case c.getenv(variable) != "":
		return strings.TrimSpace(c.getenv(variable)), nil
	}
	err := fmt.Errorf("no password is set in imap.password_file, imap.password_command or %s", variable)
	return "", fault.Config(err, cmp.Or(c.preset.Hint, "set one of them"))
}

func firstLine(data []byte) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message.DecodeText(data, "")), "\n")
	return strings.TrimSpace(line)
}

func readSecret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil && firstLine(data) == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		const hint = "put the secret on the file's first line, readable by the user who runs Envoy"
		return "", fault.Config(fmt.Errorf("read a secret: %w", err), hint)
	}
	return firstLine(data), nil
}

// Model returns a tier's model.
func (c *Config) Model(tier phase.Tier) llm.Model { return c.model(*c.models()[string(tier)]) }

// Reviewer returns the guided loop's second model, if there is one.
func (c *Config) Reviewer() (llm.Model, bool) {
	return c.model(c.Models.Reviewer), c.Models.Reviewer.ID != ""
}

func (c *Config) model(m Model) llm.Model {
	model := llm.Model{ID: m.ID, BaseURL: cmp.Or(m.BaseURL, c.Models.BaseURL), Effort: m.Effort}
	model.Prices, model.Priced = llm.PricesOf(m.ID)
	if m.Prices != nil {
		p := m.Prices
		model.Priced = true
		model.Prices = llm.Prices{
			Input: *p.Input, Output: *p.Output,
			Cached: *cmp.Or(p.Cached, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input),
		}
	}
	// A key goes only to the URL that it was configured for.
	isAt := func(url string) bool { return strings.TrimRight(model.BaseURL, "/") == strings.TrimRight(url, "/") }
	if m.APIKeyFile == "" && isAt(c.Models.BaseURL) {
		m.APIKeyFile = c.Models.APIKeyFile
	}
	switch {
	case m.APIKeyFile != "":
		model.Key = func() (string, error) { return readSecret(m.APIKeyFile) }
	case c.getenv("OPENAI_API_KEY") != "" && isAt(cmp.Or(c.getenv("OPENAI_BASE_URL"), OpenAI)):
		model.Key = func() (string, error) { return strings.TrimSpace(c.getenv("OPENAI_API_KEY")), nil }
	case host(model.BaseURL) == host(OpenAI):
		model.Key = func() (string, error) {
			const hint = "set api_key_file beside that base_url, or OPENAI_API_KEY with no OPENAI_BASE_URL"
			return "", fault.Config(errors.New("no OpenAI key is configured"), hint)
		}
	}
	return model
}
