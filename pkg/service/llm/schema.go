package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a named JSON schema that obeys OpenAI's strict rules.
type Schema struct {
	name string
	root *jsonschema.Schema
	json []byte
}

// NewSchema describes the struct T, less the properties at the dotted paths in
// omit. A pointer may be null, and a string type with a method Enum() []string
// is an enum. It holds no descriptions, since local servers never show a schema
// to the model. It panics on an unknown path and on a type that a strict schema
// cannot express.
func NewSchema[T any](name string, omit ...string) *Schema {
	root, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err)
	}
	omitted := makeStrict(root, reflect.TypeFor[T](), "", omit)
	data, err := json.Marshal(root)
	if err != nil || slices.ContainsFunc(omit, func(path string) bool { return !slices.Contains(omitted, path) }) {
		panic(fmt.Sprintf("schema %s: found %q of the paths %q (%v)", name, omitted, omit, err))
	}
	return &Schema{name, root, data}
}

// makeStrict applies OpenAI's strict rules to s, the schema of t. It returns the paths of omit that it met.
func makeStrict(s *jsonschema.Schema, t reflect.Type, prefix string, omit []string) (met []string) {
	s.Minimum, s.Maximum, s.Description = nil, nil, ""
	switch t.Kind() {
	case reflect.Map, reflect.Interface:
		panic(fmt.Sprintf("a strict schema cannot express %v", t))
	case reflect.Pointer:
		met = makeStrict(s, t.Elem(), prefix, omit)
		s.Type, s.Types = "", []string{typeOf(s), "null"}
		if s.Enum != nil {
			s.Enum = append(s.Enum, nil)
		}
	case reflect.Slice:
		s.Type, s.Types = "array", nil
		met = makeStrict(s.Items, t.Elem(), prefix, omit)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			name := cmp.Or(tag, field.Name)
			if property := s.Properties[name]; property != nil && field.IsExported() && !field.Anonymous {
				met = append(met, makeStrict(property, field.Type, prefix+name+".", omit)...)
				if slices.Contains(omit, prefix+name) {
					met = append(met, prefix+name)
					delete(s.Properties, name)
				}
			}
		}
		omitted := func(name string) bool { return s.Properties[name] == nil }
		s.PropertyOrder = slices.DeleteFunc(s.PropertyOrder, omitted)
		s.Required = s.PropertyOrder
	default:
		if enum, ok := reflect.TypeAssert[interface{ Enum() []string }](reflect.New(t)); ok {
			for _, value := range enum.Enum() {
				s.Enum = append(s.Enum, value)
			}
		}
	}
	return met
}

// typeOf is the JSON type of s, null aside.
func typeOf(s *jsonschema.Schema) string {
	if i := slices.IndexFunc(s.Types, func(t string) bool { return t != "null" }); i >= 0 {
		return s.Types[i]
	}
	return s.Type
}

// Decode reads a model's answer, checking it against s since some servers ignore
// the schema. A missing or null property is empty, and enum values are left to
// the caller. The errors are written for the model.
func Decode[T any](s *Schema, content string) (T, error) {
	var answer T
	content = strings.TrimSpace(content)
	if inner, fenced := strings.CutPrefix(content, "```"); fenced {
		content = strings.TrimSuffix(strings.TrimLeft(inner, "jsonJSON "), "```")
	}
	var object map[string]any
	if err := json.Unmarshal([]byte(content), &object); err != nil {
		return answer, fmt.Errorf("the answer must be one JSON object and nothing else: %w", err)
	}
	if len(object) == 0 {
		return answer, errors.New("the answer is empty: give a JSON object with the schema's properties")
	}
	if err := check(s.root, object, "answer"); err != nil {
		return answer, err
	}
	// Decoding what was checked, not content, leaves a repeated key no way round the check.
	checked, _ := json.Marshal(object)
	err := json.Unmarshal(checked, &answer)
	return answer, err
}

func check(s *jsonschema.Schema, value any, path string) error {
	want, fits := typeOf(s), value == nil
	switch value := value.(type) {
	case string:
		fits = want == "string"
	case bool:
		fits = want == "boolean"
	case float64:
		fits = want == "number" || want == "integer" && value == float64(int64(value))
	case []any:
		fits = want == "array"
		for i := 0; fits && i < len(value); i++ {
			if err := check(s.Items, value[i], fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		fits = want == "object"
		if !fits {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if s.Properties[name] == nil {
				return fmt.Errorf("%s has no property %.60q: use only %s", path, name, strings.Join(s.Required, ", "))
			} else if err := check(s.Properties[name], value[name], path+"."+name); err != nil {
				return err
			}
		}
	}
	if !fits {
		return fmt.Errorf("%s must be of type %s", path, want)
	}
	return nil
}
