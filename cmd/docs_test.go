package cmd

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	// commandLine takes what follows the program's name, up to a comment, pipe or redirection.
	commandLine = regexp.MustCompile("(?m)(?:^ *|[$|&;…] |`|/bin/|\\./)(?:envoy|go run \\.) ([a-z-][^\n#|<>;&`]*)")
)

func manual(t *testing.T) map[string]string {
	files, _ := filepath.Glob("../docs/*.md")
	readme, _ := filepath.Glob("../README.md")
	pages := map[string]string{}
	for _, file := range append(files, readme...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(file, "../")] = string(text)
	}
	return pages
}

func everyCommand(c *cobra.Command) (all []*cobra.Command) {
	for _, child := range c.Commands() {
		all = slices.Concat(all, []*cobra.Command{child}, everyCommand(child))
	}
	return all
}

func TestDocumentedConfigsParse(t *testing.T) {
	const rest = "address = \"envoy@fastmail.com\"\nowners = [\"ada@example.org\"]\n"
	for page, text := range manual(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if whole := regexp.MustCompile(`(?m)^address +=`).MatchString(block[2]); block[1] == "toml" {
				if _, err := config.Parse([]byte(either(whole, "", rest)+block[2]), page,
					func(string) string { return "" }); err != nil {
					t.Errorf("%v, in:\n%s", err, block[2])
				}
			}
		}
	}
}

func TestDocumentedCommandLinesNameRealCommandsAndFlags(t *testing.T) {
	pages := manual(t)
	for _, c := range everyCommand(new(App).Root()) {
		if !strings.HasPrefix(c.CommandPath(), "envoy completion") {
			pages["the help of "+c.CommandPath()] = c.Example
		}
	}
	for page, text := range pages {
		for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
			c, words, err := new(App).Root().Find(strings.Fields(line[1]))
			if err != nil || c.HasSubCommands() && len(words) > 0 && regexp.MustCompile(`^[a-z-]*[a-z]$`).
				MatchString(words[0]) && words[0][0] != '-' {
				t.Errorf("%s: `envoy %s` is no command", page, line[1])
				continue
			}
			for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(line[1], -1) {
				if c.Flag(flag[1]) == nil && flag[1] != "help" && flag[1] != "version" {
					t.Errorf("%s: `%s` has no flag --%s", page, c.CommandPath(), flag[1])
				}
			}
		}
	}
}

func TestEveryCommandIsInTheManualAndHasAnExample(t *testing.T) {
	page := manual(t)["docs/commands.md"]
	for _, c := range everyCommand(new(App).Root()) {
		if path := c.CommandPath(); c.HasSubCommands() || !c.IsAvailableCommand() ||
			strings.HasPrefix(path, "envoy completion") {
			continue
		} else if !strings.Contains(page, "`"+path) || c.Example == "" {
			t.Errorf("%s is not in docs/commands.md, or has no example", path)
		}
	}
}
