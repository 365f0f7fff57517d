package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"envoy/pkg/app/config"
	"envoy/pkg/service/tools"
	"envoy/pkg/service/web"
)

func (e *exam) tools(ctx context.Context) (checks []Check) {
	for _, server := range e.cfg.ToolServers() {
		checks = append(checks, e.toolServer(ctx, server.Settings))
	}
	return checks
}

// search does not try OpenAI's, because that would cost money.
func (e *exam) search(ctx context.Context) (checks []Check) {
	if url := e.cfg.Web.Search; url != config.SearchOff && url != config.SearchOpenAI {
		_, err := web.Search(ctx, url, "test")
		checks = append(checks, outcome("search", "SearXNG answers", err, "check web.search"))
	}
	return checks
}

// toolServer starts a server in a temporary folder, so that the state folder stays as it is.
func (e *exam) toolServer(ctx context.Context, settings tools.Settings) Check {
	dir, err := os.MkdirTemp("", "envoy-tools-")
	if err != nil {
		return outcome("tools", "", err, "set TMPDIR to a folder that this user can write to")
	}
	defer os.RemoveAll(dir)
	hidden := settings.Hide
	settings.Dir, settings.Hide = dir, nil
	server := tools.New(settings)
	defer server.Close()
	offered, err := server.Refresh(ctx)
	var names []string
	for _, tool := range offered {
		name := strings.TrimPrefix(tool.Name, settings.Name+".")
		names = append(names, name)
		if !tools.Matches(hidden, name) {
			e.toolNames = append(e.toolNames, tool.Name)
		}
	}
	table := "[tools." + settings.Name + "]"
	for _, pattern := range slices.Concat(settings.Allow, hidden) {
		fits := func(name string) bool { return tools.Matches([]string{pattern}, name) }
		if err == nil && !slices.ContainsFunc(names, fits) {
			detail := fmt.Sprintf("%q in %s matches no tool", pattern, table)
			return warning("tools", detail, "`envoy tools list` has the names")
		}
	}
	return outcome("tools", fmt.Sprintf("%s has %d tools", settings.Name, len(offered)), err, "check "+table)
}
