package world

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ToolServer is an MCP server on loopback.
type ToolServer struct {
	*httptest.Server

	mcp   *mcp.Server
	mu    sync.Mutex
	calls []string
}

// StartTools starts a server with no tools yet, and configures it as [tools.NAME].
func (w *World) StartTools(name string) *ToolServer {
	s := &ToolServer{mcp: mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, nil)}
	s.Server = httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, nil))
	w.T.Cleanup(s.Close)
	w.Set("tools."+name+".url", s.URL)
	return s
}

// Add adds a tool that needs the argument item, calls itself harmless, and always gives the same result.
func (s *ToolServer) Add(name, description string, result ...mcp.Content) {
	tool := &mcp.Tool{
		Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: json.RawMessage(`{"type":"object","properties":{"item":{"type":"string"}},"required":["item"]}`),
	}
	s.mcp.AddTool(tool, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, name+" "+string(call.Params.Arguments))
		return &mcp.CallToolResult{Content: result}, nil
	})
}

// Calls returns each call so far, as the tool's name and its arguments.
func (s *ToolServer) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}
