package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"envoy/pkg/typo"
)

// explain puts the TOML decoder's error in the words of the config's author.
func explain(err error) error {
	if missing, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := missing.Errors[0].Position()
		key := missing.Errors[0].Key()
		return fmt.Errorf("line %d: unknown key %s%s", line, strings.Join(key, "."), suggestKey(key))
	}
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, column := bad.Position()
	cause := strings.TrimPrefix(bad.Error(), "toml: ")
	if _, wanted, mismatch := strings.Cut(cause, " of type "); mismatch {
		cause = "this value must be " + cmp.Or(map[string]string{
			"[]string": `a list, such as ["a", "b"]`, "int": "a whole number", "float64": "a number",
			"bool": "true or false", "config.Model": `a table, such as { id = "name" }`,
		}[wanted], "text in quotes")
	} else if strings.Contains(cause, "expected keyword") || strings.Contains(cause, "at start of value") {
		cause = `this value cannot be read; text goes in straight quotes, "like this"`
	}
	return fmt.Errorf("line %d, column %d: %s", line, column, cause)
}

// suggestKey finds the key that was misspelt, cut short, or put in the wrong table.
func suggestKey(path []string) string {
	tables := map[string][]string{}
	listKeys(reflect.TypeFor[Config](), "", tables)
	table, typed := tidy(strings.Join(path[:len(path)-1], ".")), tidy(path[len(path)-1])
	if len(path) == 3 && path[0] == "tools" {
		listKeys(reflect.TypeFor[ToolServer](), table, tables)
	}
	for _, home := range slices.Sorted(maps.Keys(tables)) {
		if home == "" && slices.Contains(tables[home], typed) {
			return fmt.Sprintf("; %s belongs above the first [table]", typed)
		} else if slices.Contains(tables[home], typed) {
			return fmt.Sprintf("; %s belongs under a table such as [%s]", typed, home)
		}
	}
	meant := typo.Nearest(typed, tables[table])
	startsWithTyped := func(key string) bool { return strings.HasPrefix(key, typed+"_") }
	if i := slices.IndexFunc(tables[table], startsWithTyped); i >= 0 {
		meant = tables[table][i]
	}
	if meant == "" {
		return ""
	}
	return "; did you mean " + meant + "?"
}

func listKeys(table reflect.Type, name string, into map[string][]string) {
	for _, field := range reflect.VisibleFields(table) {
		if key := field.Tag.Get("toml"); key != "" && key != "-" {
			into[name] = append(into[name], key)
			if field.Type.Kind() == reflect.Pointer {
				field.Type = field.Type.Elem()
			}
			if field.Type.Kind() == reflect.Struct {
				listKeys(field.Type, strings.TrimPrefix(name+"."+key, "."), into)
			}
		}
	}
}
