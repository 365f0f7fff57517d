package action

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemaOf describes a type of arguments. A field with omitempty is optional.
func schemaOf[Args any]() *jsonschema.Schema {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // arguments are plain data
	}
	return schema
}

// outline writes a schema in a few words, as in {ref, read?: bool}. A string has no type shown.
func outline(s *jsonschema.Schema) string {
	is := func(name string) bool { return s.Type == name || slices.Contains(s.Types, name) }
	switch {
	case s == nil:
		return ""
	case is("boolean"):
		return "bool"
	case is("integer") || is("number"):
		return "number"
	case is("array"):
		return "[" + outline(s.Items) + "]"
	case !is("object"):
		return ""
	}
	var fields []string
	order := s.PropertyOrder
	if order == nil {
		order = slices.Sorted(maps.Keys(s.Properties))
	}
	for _, name := range order {
		field := name
		if !slices.Contains(s.Required, name) {
			field += "?"
		}
		fields = append(fields, strings.TrimSuffix(field+": "+outline(s.Properties[name]), ": "))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// decodeArgs reads the model's arguments. A null stands for an argument left out.
func decodeArgs[Args any](typed string) (args Args, err error) {
	schema := schemaOf[Args]()
	var object map[string]any // the validator takes JSON of any shape
	err = json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(typed), "{}")), &object)
	if err == nil {
		maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
		var resolved *jsonschema.Resolved
		if resolved, err = schema.Resolve(nil); err == nil {
			err = resolved.Validate(object)
		}
	}
	if err != nil {
		shown, _ := json.Marshal(schema)
		return args, badArgs(err, shown)
	}
	// Decoding what was checked leaves a repeated key no way round the check.
	checked, _ := json.Marshal(object)
	err = json.Unmarshal(checked, &args)
	return args, err
}

func badArgs(cause error, schema json.RawMessage) error {
	return fmt.Errorf("%.300s; args must be a JSON object that fits %.4000s", cause.Error(), schema)
}
