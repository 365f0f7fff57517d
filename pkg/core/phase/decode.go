package phase

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"envoy/pkg/typo"
)

// field reads one key of a note. want says what its value should look like.
type field struct {
	want string
	read func(raw json.RawMessage) error
}

func (s *Set) decode(key string) []Problem {
	if phase, ok := strings.CutPrefix(key, StatesDir); ok {
		p := Phase{Name: phase, Kind: Agent, Envelope: Plain, Retries: 2, FeedbackRetries: 1}
		p.Instructions = s.Sources[key].Markdown()
		problems := s.fill(key, p.fields())
		s.Phases[phase] = p
		return problems
	}
	if pipeline, ok := strings.CutPrefix(key, PipelinesDir); ok {
		p := Pipeline{Name: pipeline}
		problems := s.fill(key, map[string]field{
			"description": value(&p.Description, "a string"),
			"phases":      names(&p.Phases),
			"repo":        value(&p.Repo, "the path or URL of a git repository"),
		})
		s.Pipelines[pipeline] = p
		return problems
	}
	if key == GuestsKey {
		return s.fill(key, map[string]field{"folders": list(&s.GuestFolders, "a list of folder names")})
	}
	return nil
}

func (p *Phase) fields() map[string]field {
	return map[string]field{
		"description":      value(&p.Description, "a string"),
		"kind":             oneOf(&p.Kind, Agent, Code, Engineer),
		"timeout":          duration(&p.Timeout),
		"model":            oneOf(&p.Model, Tiers()...),
		"next_phases":      names(&p.NextPhases),
		"force_next":       oneName(&p.ForceNext),
		"one_shot":         value(&p.OneShot, "true or false"),
		"envelope":         oneOf(&p.Envelope, Plain, Plan, Build, Review, Claims),
		"gates":            list(&p.Gates, `a list of gate names or {"gate", "config"} objects`),
		"writes":           value(&p.Writes, `{"notes": [glob], "files": [glob], "mail": true, "actions": [glob]}`),
		"inputs":           names(&p.Inputs),
		"retries":          value(&p.Retries, "a whole number"),
		"command":          value(&p.Command, `{"ref": name}, {"argv": [program, arguments]} or {"builtin": name}`),
		"optional":         value(&p.Optional, "true or false"),
		"read_only":        value(&p.ReadOnly, "true or false"),
		"feedback_to":      oneName(&p.FeedbackTo),
		"feedback_retries": value(&p.FeedbackRetries, "a whole number"),
		"question":         value(&p.Question, "a string"),
	}
}

// fill reads a note's keys into fields. A note may hold keys of its own, but
// one that nearly spells a field is a fault: a misspelt "writes" would
// otherwise lift a boundary in silence.
func (s *Set) fill(key string, fields map[string]field) (problems []Problem) {
	extra := s.Sources[key].Extra
	for _, typed := range slices.Sorted(maps.Keys(extra)) {
		raw := extra[typed]
		if f, known := fields[name(typed)]; !known {
			if meant := typo.Nearest(name(typed), append(slices.Sorted(maps.Keys(fields)), "content")); meant != "" {
				message, fix := fmt.Sprintf("unknown field %q", typed), fmt.Sprintf("did you mean %q?", meant)
				problems = append(problems, s.problem(key, message, fix))
			}
		} else if string(raw) != "null" && f.read(raw) != nil {
			var shown bytes.Buffer
			_ = json.Compact(&shown, raw) // raw was parsed already
			message := fmt.Sprintf("%s cannot be %.80s", name(typed), &shown)
			problems = append(problems, s.problem(key, message, "use "+f.want))
		}
	}
	return problems
}

func strictly[T any](raw []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func value[T any](into *T, want string) field {
	return field{want, func(raw json.RawMessage) error { return strictly(raw, into) }}
}

// many is a list for which a single value will do.
type many[T any] []T

func (m *many[T]) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	return strictly(raw, (*[]T)(m))
}

func list[T any](into *[]T, want string) field { return value((*many[T])(into), want) }

func names(into *[]string) field {
	f := list(into, "a list of names")
	return field{f.want, func(raw json.RawMessage) error {
		err := f.read(raw)
		for i, typed := range *into {
			(*into)[i] = name(typed)
		}
		return err
	}}
}

func oneName(into *string) field {
	return field{"a phase's name", func(raw json.RawMessage) error {
		err := strictly(raw, into)
		*into = name(*into)
		return err
	}}
}

func oneOf[T ~string](into *T, allowed ...T) field {
	return field{"one of " + strings.Trim(fmt.Sprintf("%q", allowed), "[]"), func(raw json.RawMessage) error {
		var typed string
		if strictly(raw, &typed) != nil || !slices.Contains(allowed, T(name(typed))) {
			return fmt.Errorf("unknown value %s", raw)
		}
		*into = T(name(typed))
		return nil
	}}
}

func duration(into *time.Duration) field {
	return field{`a time with its unit, such as "90s", "10m" or "48h"`, func(raw json.RawMessage) (err error) {
		var typed string
		if err = strictly(raw, &typed); err == nil {
			*into, err = time.ParseDuration(strings.ReplaceAll(name(typed), " ", ""))
		}
		return err
	}}
}

// UnmarshalJSON reads a gate's name alone, or the whole object.
func (g *Gate) UnmarshalJSON(raw []byte) (err error) {
	type object Gate
	if raw[0] == '"' {
		err = strictly(raw, &g.Gate)
	} else {
		err = strictly(raw, (*object)(g))
	}
	g.Gate = name(g.Gate)
	return err
}

// UnmarshalJSON lets a single glob stand for a list of one.
func (w *Writes) UnmarshalJSON(raw []byte) error {
	var typed struct {
		Notes, Files, Actions many[string]
		Mail                  bool
	}
	err := strictly(raw, &typed)
	*w = Writes{typed.Notes, typed.Files, typed.Mail, typed.Actions}
	return err
}

// name is the one spelling of a name that a person or a model typed.
func name(typed string) string { return norm.NFC.String(strings.ToLower(strings.TrimSpace(typed))) }
