package config

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/core/policy"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/atomicfile"
)

// Reference is a config with every key, explained.
//
//go:embed reference.toml
var Reference string

// ErrIncomplete means that a Setup does not add up to a config.
var ErrIncomplete = errors.New("nothing was written")

// Setup is the answers that a first config is made from.
type Setup struct {
	// Account is the mailbox's address. With OwnMailbox it is also an owner's.
	Account    string
	Owners     []string
	OwnMailbox bool

	Provider, IMAP, SMTP, Username   string
	Password, ClientID, ClientSecret string
	Timezone                         string
	// Calendar uses the provider's own calendar. Feed is the address of a read-only one.
	Calendar bool
	Feed     string

	// Model and BaseURL name a hosted model other than OpenAI's defaults, and Prices holds
	// its dollars for a million tokens in and out, as typed.
	APIKey, Model, BaseURL, Prices string
	LocalModel, LocalURL           string
	// Tag keeps a secret address that is in use. The default is a new one.
	Tag string
}

// Install writes the config and, beside it, its secrets, for their user alone.
func (s Setup) Install(path string, getenv func(string) string) (*Config, error) {
	if problem := s.modelProblem(); problem != "" {
		return nil, fmt.Errorf("%s (%w)", problem, ErrIncomplete)
	}
	text, secrets := s.render(getenv)
	cfg, err := Parse([]byte(text), path, getenv)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s (%w)", strings.TrimPrefix(err.Error(), path+": "), ErrIncomplete)
	case s.OwnMailbox && cfg.preset.NoPlus:
		return nil, fmt.Errorf("%s has no plus addresses, so Envoy needs a mailbox of its own (%w)",
			cfg.preset.Name, ErrIncomplete)
	case s.ClientID == "" && cfg.preset.NoPassword:
		return nil, fmt.Errorf("give --client-id, as Microsoft takes no password (%w)", ErrIncomplete)
	case s.ClientID != "" && s.ClientSecret == "" && cfg.preset.Name == "gmail":
		return nil, fmt.Errorf("set ENVOY_CLIENT_SECRET to your Google app's secret (%w)", ErrIncomplete)
	case s.Password == "" && s.ClientID == "":
		return nil, fmt.Errorf("set ENVOY_IMAP_PASSWORD, or give --client-id (%w)", ErrIncomplete)
	case s.APIKey == "" && s.BaseURL != "":
		return nil, fmt.Errorf("set ENVOY_API_KEY to the key for %s (%w)", host(s.BaseURL), ErrIncomplete)
	case s.APIKey == "" && s.LocalModel == "":
		return nil, fmt.Errorf("set OPENAI_API_KEY, or give --local-model (%w)", ErrIncomplete)
	}
	dir := filepath.Dir(cfg.Path)
	err = errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(cfg.NotesDir, 0o700))
	for name, secret := range secrets {
		err = cmp.Or(err, atomicfile.Write(filepath.Join(dir, name), []byte(secret+"\n")))
	}
	if err == nil {
		err = atomicfile.Write(cfg.Path, []byte(text))
	}
	if err != nil {
		err = fmt.Errorf("write the config: %w", err)
		return nil, fault.Config(err, "give --config a path in a folder that this user can write to")
	}
	return cfg, nil
}

func (s Setup) modelProblem() string {
	_, _, priced := ParsePrices(s.Prices)
	switch {
	case s.LocalModel != "" && s.Model+s.BaseURL+s.Prices != "":
		return "--local-model does not go with --model, --base-url or --prices"
	case s.Model == "" && s.BaseURL+s.Prices != "":
		return "give --model, the model's id at that server"
	case s.Prices != "" && !priced:
		return "--prices takes the dollars for a million tokens in and out, such as 0.5/3"
	}
	return ""
}

// ParsePrices reads two amounts of dollars, as in "0.5/3" or "$0.50 / $3".
func ParsePrices(typed string) (in, out float64, ok bool) {
	first, second, _ := strings.Cut(typed, "/")
	in, errIn := strconv.ParseFloat(strings.Trim(first, "$ "), 64)
	out, errOut := strconv.ParseFloat(strings.Trim(second, "$ "), 64)
	return in, out, errIn == nil && errOut == nil && min(in, out) >= 0 && max(in, out) < 1e6
}

func (s Setup) render(getenv func(string) string) (string, map[string]string) {
	var text strings.Builder
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s = %q\n", key, value)
		}
	}
	address, guests := cmp.Or(message.CanonicalAddress(s.Account), s.Account), policy.Triage
	secrets := map[string]string{}
	if s.OwnMailbox {
		// All the owner's other mail is guests' mail, which should not go to a model unasked.
		s.Owners, guests = append([]string{address}, s.Owners...), policy.Ignore
		address = strings.Replace(address, "@", "+envoy@", 1)
	}
	text.WriteString("# `envoy help config` lists every key.\n")
	set("address", address)
	fmt.Fprintf(&text, "owners = %s\n", strings.ReplaceAll(fmt.Sprintf("%q", s.Owners), `" "`, `", "`))
	set("provider", s.Provider)
	set("timezone", s.Timezone)
	// Cron does not have the XDG variables of a login.
	if getenv("XDG_DATA_HOME")+getenv("XDG_STATE_HOME") != "" {
		set("notes_dir", filepath.Join(xdg(getenv, "XDG_DATA_HOME", ".local/share"), "notes"))
		set("state_dir", xdg(getenv, "XDG_STATE_HOME", ".local/state"))
	}
	text.WriteString("\n[imap]\n")
	set("url", s.IMAP)
	set("username", s.Username)
	if s.ClientID == "" {
		set("password_file", "password")
		secrets["password"] = s.Password
	} else {
		text.WriteString("\n[oauth]\n")
		set("client_id", s.ClientID)
		if s.ClientSecret != "" {
			set("client_secret_file", "client-secret")
			secrets["client-secret"] = s.ClientSecret
		}
	}
	if s.SMTP != "" {
		text.WriteString("\n[smtp]\n")
		set("url", s.SMTP)
	}
	if s.Calendar || s.Feed != "" {
		text.WriteString("\n[calendar]\n")
	}
	if s.Feed != "" {
		fmt.Fprintf(&text, "feeds = [%q]\n", s.Feed)
	}
	text.WriteString("\n[trust]\n")
	if preset, _ := findProvider(tidy(s.Provider), s.IMAP, address); !preset.NoPlus { // Parse reports a wrong name
		set("tag", cmp.Or(s.Tag, strings.ToLower(rand.Text()[:12])))
	}
	set("guests", string(guests))
	text.WriteString("\n[models]\n")
	model, prices, limits := s.LocalModel, "0/0", "parallel = 1\nprompt_tokens = 16000\noutput_tokens = 4000"
	if model != "" {
		set("base_url", s.LocalURL)
	} else {
		model, prices, limits = s.Model, s.Prices, "daily_usd = 5.0"
		keyFile := "openai-key"
		if s.BaseURL != "" {
			keyFile = "api-key"
		}
		set("base_url", cmp.Or(s.BaseURL, getenv("OPENAI_BASE_URL"))) // OPENAI_API_KEY is for that server
		set("api_key_file", keyFile)
		secrets[keyFile] = s.APIKey
	}
	for _, tier := range phase.Tiers() {
		if in, out, priced := ParsePrices(prices); priced {
			fmt.Fprintf(&text, "%s = { id = %q, prices = { input = %v, output = %v } }\n", tier, model, in, out)
		} else if model != "" {
			fmt.Fprintf(&text, "%s = { id = %q }\n", tier, model)
		}
	}
	fmt.Fprintf(&text, "\n[limits]\n%s\n", limits)
	return text.String(), secrets
}
