package cmd

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
)

type toolRow struct {
	Name        string          `json:"name"`
	Allowed     bool            `json:"allowed"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

func (a *App) toolsCommand() *cobra.Command {
	return group("tools", "See the tools of the configured MCP servers", a.listing(&cobra.Command{
		Use: "list", Short: "List the tools, and which the config allows without a yes", Args: cobra.NoArgs,
		Long:    "Ask each server for its tools, and renew the list that runs use. Exit 1 if a server does not answer.",
		Example: "  envoy tools list\n  envoy tools list --json    # with the schemas of their arguments",
		RunE:    a.configured(a.listTools),
	}))
}

func (a *App) listTools(ctx context.Context, cfg *config.Config, _ []string) (trouble error) {
	var rows []toolRow
	for _, server := range cfg.ToolServers() {
		tools, err := server.Refresh(ctx)
		server.Close()
		if err != nil {
			trouble = errors.Join(trouble, err)
			continue
		}
		for _, tool := range tools {
			rows = append(rows, toolRow{server.Name + "." + tool.Name, server.Allows(tool.Name), tool.Description, tool.Schema})
		}
	}
	none := either(len(cfg.Tools) == 0, "No tools. Add an MCP server to the config as [tools.NAME].", "No tools.")
	return errors.Join(trouble, printList(a, rows, none, "TOOL\tNEEDS A YES\tDESCRIPTION", func(row toolRow) []string {
		return []string{row.Name, either(row.Allowed, "no", "yes"), brief(row.Description, 70)}
	}))
}
