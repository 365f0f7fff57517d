package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the binary must know time zones in an empty container too

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
)

// Locate returns the config file's path: the flag's, else $ENVOY_CONFIG, else the XDG place.
func Locate(flag string, getenv func(string) string) string {
	return cmp.Or(flag, getenv("ENVOY_CONFIG"), filepath.Join(xdg(getenv, "XDG_CONFIG_HOME", ".config"), "config.toml"))
}

func xdg(getenv func(string) string, variable, fallback string) string {
	return filepath.Join(cmp.Or(getenv(variable), filepath.Join(getenv("HOME"), fallback)), "envoy")
}

// Load reads the config file. Every error is a setup fault.
func Load(path string, getenv func(string) string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		const hint = "run `envoy init`, or name a file that this user can read with --config"
		return nil, fault.Config(fmt.Errorf("read the config: %w", err), hint)
	}
	return Parse(data, path, getenv)
}

// Parse reads a config as if it lay at path.
func Parse(data []byte, path string, getenv func(string) string) (*Config, error) {
	c := defaults()
	c.getenv = getenv
	err := explain(decodeStrictly(message.DecodeText(data, ""), &c))
	if err == nil {
		c.Path, err = filepath.Abs(path)
	}
	if err == nil {
		c.normalise()
		err = errors.Join(c.checkAddresses(), c.checkServers(), c.checkChoices(), c.checkLimits(),
			c.readCommands(), c.readZone(), c.checkCalendar(), c.readTools(), c.readSearch())
	}
	if err != nil {
		return nil, fault.Config(fmt.Errorf("%s: %w", path, err), "mend the file; `envoy help config` lists every key")
	}
	return &c, nil
}

// tidy puts a keyword in lower case, without the spaces around it.
func tidy[T ~string](typed T) T { return T(strings.ToLower(strings.TrimSpace(string(typed)))) }

// resolve makes a path from the file absolute.
func (c *Config) resolve(path string) string {
	path = strings.TrimSpace(path)
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(c.getenv("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

func (c *Config) normalise() {
	c.NotesDir = cmp.Or(c.NotesDir, filepath.Join(xdg(c.getenv, "XDG_DATA_HOME", ".local/share"), "notes"))
	c.StateDir = cmp.Or(c.StateDir, xdg(c.getenv, "XDG_STATE_HOME", ".local/state"))
	paths := append(c.SecretFiles(), &c.NotesDir, &c.StateDir, &c.IMAP.CAFile, &c.SMTP.CAFile)
	for i := range c.Sandbox.Visible {
		paths = append(paths, &c.Sandbox.Visible[i])
	}
	for _, path := range paths {
		*path = c.resolve(*path)
	}
	c.Trust.Guests, c.Models.Default = tidy(c.Trust.Guests), tidy(c.Models.Default)
	for _, word := range []*string{&c.Provider, &c.Trust.AuthservID, &c.Trust.Tag, &c.Continuation.Via} {
		*word = tidy(*word)
	}
	for _, text := range []*string{&c.IMAP.URL, &c.SMTP.URL, &c.IMAP.Username, &c.SMTP.Username, &c.Timezone,
		&c.Models.BaseURL, &c.OAuth.ClientID, &c.OAuth.Tenant} {
		*text = strings.TrimSpace(*text)
	}
	for _, m := range c.models() {
		m.ID, m.BaseURL, m.Effort = strings.TrimSpace(m.ID), strings.TrimSpace(m.BaseURL), tidy(m.Effort)
	}
}

func (c *Config) models() map[string]*Model {
	m := &c.Models
	return map[string]*Model{"nano": &m.Nano, "mini": &m.Mini, "full": &m.Full, "reviewer": &m.Reviewer}
}

// SecretFiles points at each key that names a file with a secret in it.
func (c *Config) SecretFiles() []*string {
	files := []*string{&c.IMAP.PasswordFile, &c.SMTP.PasswordFile, &c.OAuth.ClientSecretFile, &c.Models.APIKeyFile}
	for _, m := range c.models() {
		files = append(files, &m.APIKeyFile)
	}
	for _, server := range c.Tools {
		files = append(files, &server.TokenFile)
	}
	if c.Calendar != nil {
		files = append(files, &c.Calendar.PasswordFile)
	}
	return files
}

func (c *Config) checkAddresses() error {
	c.Address = message.CanonicalAddress(c.Address)
	if c.Address == "" {
		return errors.New(`address must be Envoy's mail address, such as "envoy@example.org"`)
	}
	if len(c.Owners) == 0 {
		return errors.New("owners must list at least one address")
	}
	for i, typed := range c.Owners {
		c.Owners[i] = message.CanonicalAddress(typed)
		if c.Owners[i] == "" {
			return fmt.Errorf("owners: %q is not one mail address", typed)
		}
	}
	if slices.Contains(c.Owners, c.Address) {
		plus := strings.Replace(c.Address, "@", "+envoy@", 1)
		return fmt.Errorf("address is also an owner; in your own mailbox give Envoy a plus form, such as %s", plus)
	}
	for i, typed := range c.Trust.Recipients {
		c.Trust.Recipients[i] = tidy(typed)
		if !strings.Contains(typed, "@") || tidy(typed)[0] == '@' || !doublestar.ValidatePattern(typed) {
			return fmt.Errorf(`trust.recipients: %q must be an address or a pattern such as "*@example.org"`, typed)
		}
	}
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789"
	if tag := c.Trust.Tag; tag != "" && (len(tag) < 8 || strings.Trim(tag, alphabet) != "") {
		return errors.New("trust.tag must be 8 or more random letters and digits")
	}
	return nil
}

func (c *Config) checkServers() (err error) {
	if c.preset, err = findProvider(c.Provider, c.IMAP.URL, c.Address); err != nil {
		return err
	}
	c.IMAP.URL, c.SMTP.URL = cmp.Or(c.IMAP.URL, c.preset.IMAP), cmp.Or(c.SMTP.URL, c.preset.SMTP)
	c.Trust.AuthservID = cmp.Or(c.Trust.AuthservID, c.preset.AuthservID)
	if c.OAuth.ClientID != "" && !c.preset.OAuth {
		return errors.New(`[oauth] needs provider = "gmail" or "microsoft"`)
	}
	err = errors.Join(
		checkURL("imap.url", c.IMAP.URL, "imaps", "imap"),
		checkURL("smtp.url", c.SMTP.URL, "smtps", "smtp"),
		checkURL("models.base_url", c.Models.BaseURL, "https", "http"))
	if server := c.OAuth.URL; server != "" && !strings.HasPrefix(server, "https://") && host(server) != "127.0.0.1" {
		return errors.New("oauth.url must start with https://, since tokens are sent to it")
	}
	for _, name := range slices.Sorted(maps.Keys(c.models())) {
		err = errors.Join(err, c.models()[name].check("models."+name))
	}
	return err
}

func (m *Model) check(key string) error {
	switch p := m.Prices; {
	case m.ID == "" && (key != "models.reviewer" || *m != Model{}):
		return fmt.Errorf("%s needs an id", key)
	case p != nil && (p.Input == nil || p.Output == nil ||
		!(min(*p.Input, *p.Output, *cmp.Or(p.Cached, p.Input), *cmp.Or(p.CacheWrite, p.Input)) >= 0)):
		return fmt.Errorf("%s.prices needs input and output, and none can be negative", key)
	case m.BaseURL != "":
		return checkURL(key+".base_url", m.BaseURL, "https", "http")
	}
	return nil
}

func checkURL(key, typed string, schemes ...string) error {
	if typed == "" && schemes[0] != "https" {
		return fmt.Errorf("set %s, or provider to one of %q", key, ProviderNames())
	}
	u, err := url.Parse(typed)
	if err != nil || u.Hostname() == "" || u.User != nil || !slices.Contains(schemes, u.Scheme) {
		const wanted = `%s must look like "%s://HOST" or "%s://HOST:PORT", with no login in it`
		return fmt.Errorf(wanted, key, schemes[0], schemes[1])
	}
	return nil
}

func oneOf[T ~string](key string, value T, allowed ...T) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s is %q, and must be one of %q", key, value, allowed)
	}
	return nil
}

func (c *Config) checkChoices() error {
	return errors.Join(
		oneOf("trust.guests", c.Trust.Guests, policy.Ignore, policy.Triage, policy.Draft, policy.Reply),
		oneOf("models.default", c.Models.Default, phase.Tiers()...),
		oneOf("continuation.via", c.Continuation.Via, "append", "smtp"),
	)
}

func (c *Config) checkLimits() error {
	l := c.Limits
	switch {
	case min(l.Iterations, l.TotalIterations, l.RunIterations, l.Parallel, l.OutputTokens) < 1, l.RunTime.Duration <= 0:
		return errors.New("limits: each count, and run_time, must be above 0")
	case l.PromptTokens < 4000:
		return errors.New("limits.prompt_tokens must be at least 4000")
	case !(l.DailyUSD >= 0):
		return errors.New("limits.daily_usd cannot be negative")
	}
	return nil
}

func decodeStrictly[T any](text string, into *T) error {
	return toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
}

// readCommands takes each command as a list of arguments, or as a table with argv and sandbox.
func (c *Config) readCommands() error {
	c.Commands = map[string]Command{}
	for name, typed := range c.TypedCommands {
		if _, isTable := typed.(map[string]any); !isTable {
			typed = map[string]any{"argv": typed}
		}
		table := struct {
			Argv    []string
			Sandbox bool
		}{Sandbox: true}
		if text, err := toml.Marshal(typed); err != nil || decodeStrictly(string(text), &table) != nil ||
			len(table.Argv) == 0 {
			return fmt.Errorf(`commands.%s must be ["program", "argument"] or { argv = [...], sandbox = false }`, name)
		}
		c.Commands[name] = Command{table.Argv, !table.Sandbox}
	}
	return nil
}

func (c *Config) readZone() (err error) {
	if c.Zone, err = time.LoadLocation(cmp.Or(c.Timezone, "Local")); err != nil {
		return fmt.Errorf(`timezone %q is unknown; use a name such as "Europe/London"`, c.Timezone)
	}
	return nil
}
