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
	for _, tool := range offered {
		if !tools.Matches(hidden, tool.Name) {
			e.toolNames = append(e.toolNames, settings.Name+"."+tool.Name)
		}
	}
	table := "[tools." + settings.Name + "]"
	for _, pattern := range slices.Concat(settings.Allow, hidden) {
		fits := func(tool tools.Tool) bool { return tools.Matches([]string{pattern}, tool.Name) }
		if err == nil && !slices.ContainsFunc(offered, fits) {
			detail := fmt.Sprintf("%q in %s matches no tool", pattern, table)
			return warning("tools", detail, "`envoy tools list` has the names")
		}
	}
	return outcome("tools", fmt.Sprintf("%s has %d tools", settings.Name, len(offered)), err, "check "+table)
}
