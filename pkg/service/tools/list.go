package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

const (
	listFormat = 1
	listLife   = 24 * time.Hour
)

// toolList is what a server last offered. It is cached in a file that can be deleted at any time.
type toolList struct {
	Format  int       `json:"format"`
	Origin  string    `json:"origin"` // a digest of the settings that say which server it is
	Asked   time.Time `json:"asked"`
	Trouble string    `json:"trouble,omitempty"` // why it did not answer then; Tools are from before
	Tools   []Tool    `json:"tools"`
}

func (l toolList) recentTrouble() error {
	if l.Trouble == "" || time.Since(l.Asked).Abs() > retryAfter {
		return nil
	}
	return errors.New(l.Trouble)
}

// Tools returns the tools that are not hidden. It asks the server only if the
// cached list is stale. With an error, the tools are the last that were known.
func (s *Server) Tools(ctx context.Context) ([]Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load()
	err := s.list.recentTrouble()
	if err == nil && (s.list.Trouble != "" || time.Since(s.list.Asked).Abs() > listLife) {
		err = s.refresh(ctx)
	}
	return s.visible(), err
}

// Refresh is like Tools, but always asks the server.
func (s *Server) Refresh(ctx context.Context) ([]Tool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.refresh(ctx)
	return s.visible(), err
}

// visible applies the settings to the list, which holds the tools as the server names them.
func (s *Server) visible() (tools []Tool) {
	for _, tool := range s.list.Tools {
		if !Matches(s.Hide, tool.Name) {
			tool.Name, tool.Allowed = s.Name+"."+tool.Name, Matches(s.Allow, tool.Name)
			tools = append(tools, tool)
		}
	}
	return tools
}

func (s *Server) listPath() string { return filepath.Join(s.Dir, "tools.json") }

func (s *Server) load() {
	if s.list.Format != 0 {
		return
	}
	origin := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", s.Command, s.Env, s.URL)))
	data, _ := os.ReadFile(s.listPath()) // a missing list is treated like a damaged one
	if json.Unmarshal(data, &s.list) != nil || s.list.Format != listFormat || s.list.Origin != origin {
		s.list = toolList{Format: listFormat, Origin: origin}
	}
}

// refresh asks the server for its tools and records the answer, or the trouble.
func (s *Server) refresh(ctx context.Context) error {
	s.load()
	wasRunning := s.session != nil
	tools, err := s.ask(ctx)
	if err != nil && wasRunning && ctx.Err() == nil {
		tools, err = s.ask(ctx) // it ended since its last use, and has now been started again
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		err = s.explain(err, "is not available")
		s.list.Trouble = err.Error()
	} else {
		s.list.Tools, s.list.Trouble = tools, ""
	}
	s.list.Asked = time.Now()
	if data, err := json.Marshal(s.list); err == nil {
		_ = renameio.WriteFile(s.listPath(), data, 0o600) // without the cache, the next run asks again
	}
	return err
}

func (s *Server) ask(ctx context.Context) (tools []Tool, err error) {
	if s.session == nil {
		if s.session, err = s.open(); err != nil {
			return nil, err
		}
	}
	err = s.session.within(ctx, s.listTime, func(ctx context.Context) error {
		if err := s.session.connect(ctx); err != nil {
			return err
		}
		for offered, err := range s.session.client.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			if tool, ok := toolOf(offered); ok {
				tools = append(tools, tool)
			}
			if len(tools) > maxTools {
				return fmt.Errorf("it has more than %d tools", maxTools)
			}
		}
		return nil
	})
	if err != nil {
		s.disconnect()
	}
	return tools, err
}
