// Package tools calls the tools of MCP servers. A server starts when it is
// first needed and ends with Close, or with Envoy. No error is a fault: a
// server that is down or slow is the trouble of the task that called it.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	listTime   = 30 * time.Second // to start a server and list its tools
	callTime   = 2 * time.Minute
	retryAfter = 5 * time.Minute // a server that could not list its tools is left alone for this long
	maxMessage = 16 << 20
	maxTools   = 1000
)

// Settings describe a server, which has either a Command or a URL.
type Settings struct {
	Name string
	Dir  string // holds the cached list of tools, and a command's home folder

	Command []string
	Env     []string // NAME=value, added to the bare environment

	URL   string
	Token func() (string, error) // nil sends none

	Allow, Hide []string // patterns of tools' names
}

// Matches reports whether a name fits one of the patterns, in which * stands for any text.
func Matches(patterns []string, name string) bool {
	name = strings.ReplaceAll(name, "/", "\x00") // so that * matches a slash too
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), name) // the config checks the patterns
		return matched
	})
}

// Server is one MCP server. It is safe for many goroutines.
type Server struct {
	Settings

	listTime, callTime time.Duration

	mu      sync.Mutex
	session *session // nil while the server is not running
	list    toolList
}

// New returns a server that has not been started.
func New(settings Settings) *Server {
	return &Server{Settings: settings, listTime: listTime, callTime: callTime}
}

// Call checks the arguments against what the server offers now, and calls the tool SERVER.TOOL.
func (s *Server) Call(ctx context.Context, name string, arguments json.RawMessage) (Result, error) {
	session, tool, err := s.find(ctx, name)
	if err != nil {
		return Result{}, err
	}
	if arguments, err = tool.Check(arguments); err != nil {
		return Result{}, err
	}
	ownName := strings.TrimPrefix(name, s.Name+".")
	var answer *mcp.CallToolResult
	err = session.within(ctx, s.callTime, func(ctx context.Context) (err error) {
		answer, err = session.client.CallTool(ctx, &mcp.CallToolParams{Name: ownName, Arguments: arguments})
		return err
	})
	if err != nil {
		return Result{}, s.explain(err, "gave no result, so the call may or may not have taken effect")
	}
	return resultOf(answer), nil
}

// find asks for the list anew, which also shows that the server is alive before it is given work.
func (s *Server) find(ctx context.Context, name string) (*session, Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.list.recentTrouble(); err != nil {
		return nil, Tool{}, err
	}
	if err := s.refresh(ctx); err != nil {
		return nil, Tool{}, err
	}
	for _, tool := range s.visible() {
		if tool.Name == name {
			return s.session, tool, nil
		}
	}
	return nil, Tool{}, fmt.Errorf("the tool server %s has no tool %q now", s.Name, name)
}

// Close ends the server if it is running. It can be started again.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
}

func (s *Server) disconnect() {
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
}
