// Package config reads the config file and turns it into the settings that
// each adapter takes. Secrets are read on first use, and never before.
package config

import (
	"errors"
	"time"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
)

// Config is the config file, with its defaults filled in and its paths absolute.
type Config struct {
	Address  string   `toml:"address"`
	Owners   []string `toml:"owners"`
	NotesDir string   `toml:"notes_dir"`
	StateDir string   `toml:"state_dir"`
	Timezone string   `toml:"timezone"`
	Provider string   `toml:"provider"`

	IMAP         Server       `toml:"imap"`
	SMTP         SMTP         `toml:"smtp"`
	OAuth        OAuth        `toml:"oauth"`
	Trust        Trust        `toml:"trust"`
	Models       Models       `toml:"models"`
	Limits       Limits       `toml:"limits"`
	Continuation Continuation `toml:"continuation"`
	Web          Web          `toml:"web"`
	Index        Index        `toml:"index"`
	Calendar     *Calendar    `toml:"calendar"`
	Sandbox      Sandbox      `toml:"sandbox"`
	// Tools holds the MCP servers by name.
	Tools map[string]*ToolServer `toml:"tools"`
	// TypedCommands is [commands] as written; Commands is what it means.
	TypedCommands map[string]any `toml:"commands"`

	Path     string             `toml:"-"`
	Zone     *time.Location     `toml:"-"`
	Commands map[string]Command `toml:"-"`

	preset Provider
	getenv func(string) string
}

// Server is [imap], and most of [smtp].
type Server struct {
	URL             string   `toml:"url"`
	Username        string   `toml:"username"`
	PasswordFile    string   `toml:"password_file"`
	PasswordCommand []string `toml:"password_command"`
	CAFile          string   `toml:"ca_file"`
}

// SMTP is [smtp].
type SMTP struct {
	Server
	SavesSent *bool `toml:"saves_sent"`
}

// OAuth is [oauth]: the user's own app at Google or Microsoft.
type OAuth struct {
	ClientID         string `toml:"client_id"`
	ClientSecretFile string `toml:"client_secret_file"`
	Tenant           string `toml:"tenant"`
	URL              string `toml:"url"`
}

// Trust is [trust].
type Trust struct {
	AuthservID string           `toml:"authserv_id"`
	Tag        string           `toml:"tag"`
	Recipients []string         `toml:"recipients"`
	Guests     policy.GuestMode `toml:"guests"`
}

// Endpoint is where models are served.
type Endpoint struct {
	BaseURL    string `toml:"base_url"`
	APIKeyFile string `toml:"api_key_file"`
}

// Models is [models].
type Models struct {
	Endpoint
	Default  phase.Tier `toml:"default"`
	Nano     Model      `toml:"nano"`
	Mini     Model      `toml:"mini"`
	Full     Model      `toml:"full"`
	Reviewer Model      `toml:"reviewer"`
}

// Model is one tier.
type Model struct {
	Endpoint
	ID     string  `toml:"id"`
	Effort string  `toml:"effort"`
	Prices *Prices `toml:"prices"`
}

// Prices are dollars per million tokens. Cached and CacheWrite default to Input.
type Prices struct {
	Input      *float64 `toml:"input"`
	Cached     *float64 `toml:"cached"`
	CacheWrite *float64 `toml:"cache_write"`
	Output     *float64 `toml:"output"`
}

// Limits is [limits].
type Limits struct {
	Iterations      int      `toml:"iterations"`
	TotalIterations int      `toml:"total_iterations"`
	RunIterations   int      `toml:"run_iterations"`
	RunTime         Duration `toml:"run_time"`
	Parallel        int      `toml:"parallel"`
	PromptTokens    int      `toml:"prompt_tokens"`
	OutputTokens    int      `toml:"output_tokens"`
	DailyUSD        float64  `toml:"daily_usd"`
}

// Duration is limits.run_time, written with its unit.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(tidy(string(text))); err != nil {
		return errors.New(`limits.run_time needs its unit, as in "4m" or "90s"`)
	}
	return nil
}

// Continuation is [continuation].
type Continuation struct {
	Via string `toml:"via"`
}

// Web is [web].
type Web struct {
	AllowPrivate bool `toml:"allow_private"`
	// Search is SearchOff, SearchOpenAI or the URL of a SearXNG server.
	Search string `toml:"search"`
}

// Index is [index].
type Index struct {
	Enabled bool `toml:"enabled"`
}

// Sandbox is [sandbox].
type Sandbox struct {
	Visible []string `toml:"visible"`
	Env     []string `toml:"env"`
}

// Command is one entry of [commands].
type Command struct {
	Argv        []string
	Unsandboxed bool
}

func defaults() Config {
	return Config{
		Trust: Trust{Guests: policy.Triage},
		Models: Models{
			Endpoint: Endpoint{BaseURL: OpenAI}, Default: "mini",
			Nano: Model{ID: "gpt-6-luna"}, Mini: Model{ID: "gpt-6.1-terra"}, Full: Model{ID: "gpt-6.2-sol"},
		},
		Limits: Limits{
			Iterations: 8, TotalIterations: 40, RunIterations: 500, RunTime: Duration{4 * time.Minute},
			Parallel: 16, PromptTokens: 100_000, OutputTokens: 16_000, DailyUSD: 5,
		},
		Continuation: Continuation{Via: "append"},
		Index:        Index{Enabled: true},
	}
}
