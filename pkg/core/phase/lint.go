package phase

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/typo"
)

// Problem is one fault in a note, and the way to mend it.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"suggestion"`
}

func (p Problem) Error() string {
	at := p.File
	if p.Line > 0 {
		at += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	return fmt.Sprintf("%s: %s; %s", at, p.Message, p.Fix)
}

func (s *Set) problem(key, message, fix string) Problem {
	return Problem{File: cmp.Or(s.Sources[key].File, key+".json"), Message: message, Fix: fix}
}

type linter struct {
	*Set
	commands []string
	problems []Problem
}

// Lint checks a notes folder laid over the embedded notes. commands names the
// configured commands; nil means that there is no config to hold refs against.
// proposed holds notes to check as if they had been written.
func Lint(dir fs.FS, commands []string, proposed map[string]jsonhtl.Note) (*Set, []Problem) {
	s, problems := load(dir, proposed)
	l := &linter{s, commands, problems}
	reached := l.reached()
	for _, phase := range s.Names() {
		p := s.Phases[phase]
		l.description(StatesDir+phase, phase, p.Description)
		l.transitions(p)
		l.kind(p)
		if !reached[phase] && phase != Guest && !s.piped(phase) && s.Sources[StatesDir+phase].File != "" {
			l.report(StatesDir+phase, "no phase or pipeline leads to this phase",
				"name it in a next_phases or in a pipeline")
		}
	}
	for _, pipeline := range s.PipelineNames() {
		l.pipeline(s.Pipelines[pipeline])
	}
	l.links(dir)
	slices.SortStableFunc(l.problems, func(a, b Problem) int { return strings.Compare(a.File, b.File) })
	return s, slices.Compact(l.problems)
}

func (l *linter) report(key, message, fix string) {
	l.problems = append(l.problems, l.problem(key, message, fix))
}

// known reports a word that is not among those allowed.
func (l *linter) known(key, what, word string, allowed []string) bool {
	if slices.Contains(allowed, word) {
		return true
	}
	fix := "use one of: " + strings.Join(allowed, ", ")
	if meant := typo.Nearest(name(word), allowed); meant != "" {
		fix = fmt.Sprintf("did you mean %q?", meant)
	} else if len(allowed) == 0 {
		fix = "there is none yet, so add one first"
	}
	l.report(key, fmt.Sprintf("%s %q", what, word), fix)
	return false
}

func (l *linter) description(key, own, description string) {
	words := func(text string) []string {
		return strings.FieldsFunc(name(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	echo := append(words(own), "the", "a", "this", "is", "phase", "step", "pipeline")
	if strings.TrimSpace(description) == "" {
		l.report(key, "description is missing", "say in one sentence what it is for")
	} else if !slices.ContainsFunc(words(description), func(word string) bool { return !slices.Contains(echo, word) }) {
		l.report(key, "description only echoes the name", "say in one sentence what it is for")
	}
}

func (l *linter) transitions(p Phase) {
	key := StatesDir + p.Name
	if p.Name == Complete || p.Name == Escalate || p.Name == Done || strings.ContainsAny(p.Name, " :/.") {
		l.report(key, fmt.Sprintf("%q cannot be a phase's name", p.Name),
			"rename the file to one word that is not a status")
	}
	targets := append(slices.DeleteFunc(l.Names(), func(n string) bool { return !l.Open(n) }), Complete, Escalate)
	for _, next := range p.NextPhases {
		l.known(key, "next_phases names no open agent phase:", next, targets)
	}
	switch {
	case p.ForceNext == "":
	case p.ForceNext == p.Name:
		l.report(key, "force_next names the phase itself", "name another phase, or remove it to escalate")
	case p.ForceNext == Complete:
		l.report(key, "force_next cannot complete a task that is stuck", "name a phase, or remove it to escalate")
	case l.known(key, "force_next names no open agent phase:", p.ForceNext, targets):
		l.forcedPath(p)
	}
}

// forcedPath follows force_next, which must lead a stuck task to an ending.
func (l *linter) forcedPath(p Phase) {
	path := []string{p.Name}
	for next := p.ForceNext; next != ""; next = l.Phases[next].ForceNext {
		if slices.Contains(path, next) {
			message := "cannot reach an ending, because force_next leads into a cycle: "
			if next == p.Name {
				message = "force_next cycles without end: "
			}
			l.report(StatesDir+p.Name, message+strings.Join(append(path, next), " -> "),
				"remove force_next from one phase of the cycle")
			return
		}
		path = append(path, next)
	}
}

func (l *linter) reached() map[string]bool {
	reached := map[string]bool{}
	var visit func(phase string)
	visit = func(phase string) {
		if !reached[phase] && l.Open(phase) {
			reached[phase] = true
			for _, next := range append(slices.Clone(l.Next(phase)), l.Phases[phase].ForceNext) {
				visit(next)
			}
		}
	}
	visit(Triage)
	visit(Waiting)
	return reached
}

func (l *linter) links(dir fs.FS) {
	starts := map[string]jsonhtl.Note{StartKey: l.Sources[StartKey].Note, GuestsKey: l.Sources[GuestsKey].Note}
	if data, err := fs.ReadFile(dir, MemoryKey+".json"); err == nil {
		if starts[MemoryKey], err = jsonhtl.Parse(data); err != nil {
			l.problems = append(l.problems, Unreadable(MemoryKey+".json", err))
		}
	}
	for key, note := range starts {
		for _, link := range note.Links() {
			_, own := l.Sources[link]
			if _, err := fs.Stat(dir, link+".json"); err != nil && !own {
				l.report(key, fmt.Sprintf("links to the missing note %q", link), "write that note or remove the link")
			}
		}
	}
}
