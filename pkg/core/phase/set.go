package phase

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"envoy/pkg/store/jsonhtl"
)

// The keys of the notes that this package reads.
const (
	StartKey     = "envoy/start"
	GuestsKey    = "envoy/guests"
	StatesDir    = "envoy/states/"
	PipelinesDir = "envoy/pipelines/"
	// RulesDir holds the rules for arriving mail. They are no part of a Set, so that a broken one stops no task.
	RulesDir = "envoy/rules/"
	// MemoryKey is the start note that tasks may write, so it is no part of a Set.
	MemoryKey = "memory/start"
)

//go:embed envoy
var embedded embed.FS

// Source is the note that a phase, pipeline or start note was read from.
type Source struct {
	jsonhtl.Note
	// File is the path within the notes folder, or "" for an embedded note.
	File string
}

// Set is a notes folder's envoy/ laid over the embedded one.
type Set struct {
	Phases    map[string]Phase
	Pipelines map[string]Pipeline
	// GuestFolders are the folders that a guest's task may file its mail in.
	GuestFolders []string
	// Sources holds every note by its key.
	Sources map[string]Source
}

// Load reads the embedded notes and then those in dir, which may be nil. The
// problems are notes that cannot be understood; no task should run with any.
func Load(dir fs.FS) (*Set, []Problem) { return load(dir, nil) }

func load(dir fs.FS, proposed map[string]jsonhtl.Note) (*Set, []Problem) {
	s := &Set{Phases: map[string]Phase{}, Pipelines: map[string]Pipeline{}, Sources: map[string]Source{}}
	problems := s.read(embedded, false)
	if dir != nil {
		problems = append(problems, s.read(dir, true)...)
	}
	for key, note := range proposed {
		s.Sources[key] = Source{note, key + ".json"}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Sources)) {
		problems = append(problems, s.decode(key)...)
	}
	return s, problems
}

func (s *Set) read(dir fs.FS, own bool) (problems []Problem) {
	_ = fs.WalkDir(dir, "envoy", func(file string, entry fs.DirEntry, err error) error {
		if name(file)+"/" == RulesDir {
			return fs.SkipDir
		}
		// Editors, git and mounted volumes keep copies under hidden names.
		base, isNote := strings.CutSuffix(name(path.Base(file)), ".json")
		if err == nil && isNote && !entry.IsDir() && !strings.Contains(file, "/.") {
			err = s.readNote(dir, file, name(path.Dir(file))+"/"+name(base), own)
		}
		if err != nil && (file != "envoy" || !errors.Is(err, fs.ErrNotExist)) {
			problems = append(problems, Unreadable(file, err))
		}
		return nil
	})
	return problems
}

// Unreadable is the problem of a note that cannot be read or parsed.
func Unreadable(file string, err error) Problem {
	if syntax, ok := errors.AsType[*jsonhtl.SyntaxError](err); ok {
		return Problem{file, syntax.Line, syntax.Column, syntax.Msg, "mend the JSON there"}
	}
	return Problem{File: file, Message: err.Error(), Fix: "mend or remove the file"}
}

func (s *Set) readNote(dir fs.FS, file, key string, own bool) error {
	data, err := fs.ReadFile(dir, file)
	if err != nil {
		return err
	}
	note, err := jsonhtl.Parse(data)
	if err != nil {
		return err
	}
	if other := s.Sources[key].File; other != "" {
		return fmt.Errorf("it has the same key as %s", other)
	}
	if !own {
		file = ""
	}
	s.Sources[key] = Source{note, file}
	return nil
}

// Names lists the phases in alphabetical order.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.Phases)) }

// PipelineNames lists the pipelines in alphabetical order.
func (s *Set) PipelineNames() []string { return slices.Sorted(maps.Keys(s.Pipelines)) }

// Startable returns the pipeline that an owner or the model may start by name.
func (s *Set) Startable(typed string) (Pipeline, bool) {
	p, ok := s.Pipelines[name(typed)]
	return p, ok && p.Name != Guided
}

// Open reports whether a task outside a pipeline may enter the phase.
func (s *Set) Open(phase string) bool {
	if s.Phases[phase].Kind != Agent || phase == Guest || phase == Done {
		return false
	}
	if phase == Triage || phase == Waiting || !s.piped(phase) {
		return true
	}
	for _, p := range s.Phases {
		if p.ForceNext == phase || slices.Contains(p.NextPhases, phase) {
			return true
		}
	}
	return false
}

func (s *Set) piped(phase string) bool {
	for _, p := range s.Pipelines {
		if slices.Contains(p.Phases, phase) {
			return true
		}
	}
	return false
}

// Next lists what the phase recommends: its next_phases, or every open phase.
func (s *Set) Next(phase string) []string {
	if next := s.Phases[phase].NextPhases; next != nil {
		return next
	}
	return slices.DeleteFunc(s.Names(), func(other string) bool { return other == phase || !s.Open(other) })
}

// ReadOnly reports whether no phase of the pipeline can write a note or a file, or call an action.
func (s *Set) ReadOnly(p Pipeline) bool {
	return !slices.ContainsFunc(p.Phases, func(phase string) bool {
		switch p := s.Phases[phase]; p.Kind {
		case Agent:
			return p.Writes == nil || len(p.Writes.Notes)+len(p.Writes.Files)+len(p.Writes.Actions) > 0 ||
				p.HasGate(CommandPasses)
		case Code:
			return !p.ReadOnly
		default:
			return false
		}
	})
}
