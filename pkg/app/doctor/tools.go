package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"envoy/pkg/app/config"
	"envoy/pkg/service/tools"
	"envoy/pkg/service/web"
)

func toolServers(ctx context.Context, cfg *config.Config) (checks []Check) {
	for _, server := range cfg.ToolServers() {
		checks = append(checks, toolServer(ctx, server.Settings))
	}
	// OpenAI's search is not tried, because that would cost money.
	if url := cfg.Web.Search; url != config.SearchOff && url != config.SearchOpenAI {
		_, err := web.Search(ctx, url, "test")
		checks = append(checks, outcome("search", "SearXNG answers", err, "check web.search"))
	}
	return checks
}

// toolServer starts a server in a temporary folder, so that the state folder stays as it is.
func toolServer(ctx context.Context, settings tools.Settings) Check {
	dir, err := os.MkdirTemp("", "envoy-tools-")
	if err != nil {
		return outcome("tools", "", err, "set TMPDIR to a folder that this user can write to")
	}
	defer os.RemoveAll(dir)
	patterns := slices.Concat(settings.Allow, settings.Hide)
	settings.Dir, settings.Hide = dir, nil
	server := tools.New(settings)
	defer server.Close()
	offered, err := server.Refresh(ctx)
	table := "[tools." + settings.Name + "]"
	for _, pattern := range patterns {
		fits := func(tool tools.Tool) bool { return tools.Matches([]string{pattern}, tool.Name) }
		if err == nil && !slices.ContainsFunc(offered, fits) {
			detail := fmt.Sprintf("%q in %s matches no tool", pattern, table)
			return Check{"tools", Warn, detail, "`envoy tools list` has the names"}
		}
	}
	return outcome("tools", fmt.Sprintf("%s has %d tools", settings.Name, len(offered)), err, "check "+table)
}
