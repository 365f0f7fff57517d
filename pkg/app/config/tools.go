package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"envoy/pkg/core/phase"
	"envoy/pkg/service/llm"
	"envoy/pkg/service/tools"
)

// The values of web.search that are not a URL.
const (
	SearchOff    = "off"
	SearchOpenAI = "openai"
)

// ToolServer is one [tools.NAME].
type ToolServer struct {
	Command   []string `toml:"command"`
	Env       []string `toml:"env"`
	URL       string   `toml:"url"`
	TokenFile string   `toml:"token_file"`
	Allow     []string `toml:"allow"`
	Hide      []string `toml:"hide"`
}

func (c *Config) readTools() (err error) {
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		server := c.Tools[name]
		server.URL = strings.TrimSpace(server.URL)
		if len(server.Command) > 0 && strings.Contains(server.Command[0], "/") {
			server.Command[0] = c.resolve(server.Command[0])
		}
		err = errors.Join(err, server.check(name))
	}
	return err
}

func (s *ToolServer) check(name string) error {
	key := "tools." + name
	for _, pattern := range slices.Concat(s.Allow, s.Hide) {
		if _, err := path.Match(pattern, ""); err != nil || strings.HasPrefix(pattern, name+".") {
			return fmt.Errorf(`%s: %q must be a tool's name without the server's, or a pattern such as "read_*"`,
				key, pattern)
		}
	}
	switch {
	case name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
		return fmt.Errorf("%s: a server's name may have only lower-case letters, digits, _ and -", key)
	case (len(s.Command) == 0) == (s.URL == ""):
		return fmt.Errorf(`%s needs either command = ["program", "argument"] or url`, key)
	case s.URL != "" && len(s.Env) > 0, s.URL == "" && s.TokenFile != "":
		return fmt.Errorf("%s: env goes with command, and token_file with url", key)
	case slices.ContainsFunc(s.Env, func(entry string) bool { return strings.Index(entry, "=") < 1 }):
		return fmt.Errorf(`%s.env must be a list such as ["NAME=value"]`, key)
	case s.URL != "":
		return checkURL(key+".url", s.URL, "https", "http")
	}
	return nil
}

// ToolServers returns the servers in the order of their names. None is started; the caller closes them.
func (c *Config) ToolServers() (servers []*tools.Server) {
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		s := c.Tools[name]
		settings := tools.Settings{
			Name: name, Dir: filepath.Join(c.StatePath("tools"), name),
			Command: s.Command, Env: s.Env, URL: s.URL, Allow: s.Allow, Hide: s.Hide,
		}
		if s.TokenFile != "" {
			settings.Token = func() (string, error) { return readSecret(s.TokenFile) }
		}
		servers = append(servers, tools.New(settings))
	}
	return servers
}

// readSearch turns search on unasked only if OpenAI gets every prompt anyway.
func (c *Config) readSearch() error {
	c.Web.Search = strings.TrimSpace(c.Web.Search)
	switch word := tidy(c.Web.Search); {
	case word == SearchOff || word == SearchOpenAI:
		c.Web.Search = word
	case word == "" && len(c.tiersAtOpenAI()) == len(phase.Tiers()):
		c.Web.Search = SearchOpenAI
	case word == "":
		c.Web.Search = SearchOff
	case checkURL("web.search", c.Web.Search, "https", "http") != nil:
		return errors.New(`web.search must be "openai", "off" or the URL of a SearXNG server, with no login in it`)
	}
	return nil
}

func (c *Config) tiersAtOpenAI() []phase.Tier {
	return slices.DeleteFunc(phase.Tiers(), func(tier phase.Tier) bool {
		return host(cmp.Or(c.models()[string(tier)].BaseURL, c.Models.BaseURL)) != host(OpenAI)
	})
}

// SearchModel returns the cheapest tier at OpenAI, or else the cheapest, whose server may be a gateway to it.
func (c *Config) SearchModel() llm.Model {
	return c.Model(append(c.tiersAtOpenAI(), phase.Tiers()...)[0])
}
