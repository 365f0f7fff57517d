package cmd

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/service/tools"
)

func (a *App) toolsCommand() *cobra.Command {
	return group("tools", "See the tools of the configured MCP servers", a.listing(&cobra.Command{
		Use: "list", Short: "List the tools, and which the config allows without a yes", Args: cobra.NoArgs,
		Long:    "Ask each server for its tools, and renew the list that runs use. Exit 1 if one does not answer.",
		Example: "  envoy tools list\n  envoy tools list --json    # with the schemas of their arguments",
		RunE:    a.configured(a.listTools),
	}))
}

func (a *App) listTools(ctx context.Context, cfg *config.Config, _ []string) error {
	rows, trouble := toolRows(ctx, cfg, (*tools.Server).Refresh)
	none := either(len(cfg.Tools) == 0, "No tools. Add an MCP server to the config as [tools.NAME].", "No tools.")
	err := printList(a, rows, none, "TOOL\tNEEDS A YES\tDESCRIPTION", func(row tools.Tool) []string {
		return []string{row.Name, either(row.Allowed, "no", "yes"), brief(row.Description, 70)}
	})
	return errors.Join(trouble, err)
}

// toolRows lists each server's tools with list. Of a server that does not answer, it gives the last known.
func toolRows(
	ctx context.Context, cfg *config.Config, list func(*tools.Server, context.Context) ([]tools.Tool, error),
) (rows []tools.Tool, trouble error) {
	for _, server := range cfg.ToolServers() {
		offered, err := list(server, ctx)
		server.Close()
		rows, trouble = append(rows, offered...), errors.Join(trouble, err)
	}
	return rows, trouble
}

// toolNames returns a function that lists the configured tools on first use, or nil if there is no config.
func (a *App) toolNames(ctx context.Context) func() []string {
	cfg, err := a.config()
	if err != nil {
		return nil
	}
	return sync.OnceValue(func() (names []string) {
		rows, trouble := toolRows(ctx, cfg, (*tools.Server).Tools)
		if trouble != nil {
			fmt.Fprintln(a.Err, "envoy:", brief(trouble.Error(), 1000))
		}
		for _, row := range rows {
			names = append(names, row.Name)
		}
		return names
	})
}
