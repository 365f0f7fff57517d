package phase

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// LintActions checks that each entry of a phase's writes.actions matches a scope or a tool. tools
// gives each tool as SERVER.TOOL, and is called only if a phase may name one. If it is nil, there
// is no config to hold tools against.
func (s *Set) LintActions(scopes []string, tools func() []string) []Problem {
	l := &linter{Set: s}
	for _, phase := range s.Names() {
		writes := s.Phases[phase].Writes
		if writes == nil {
			continue
		}
		for _, glob := range writes.Actions {
			fits := func(name string) bool { return doublestar.MatchUnvalidated(glob, name) }
			switch {
			case slices.ContainsFunc(scopes, fits):
			case !strings.ContainsAny(glob, ".*"):
				l.known(StatesDir+phase, "writes.actions has neither a scope nor SERVER.TOOL:", glob, scopes)
			case tools != nil && !slices.ContainsFunc(tools(), fits):
				l.known(StatesDir+phase, "writes.actions matches no tool:", glob, tools())
			}
		}
	}
	return l.problems
}
