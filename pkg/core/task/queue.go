package task

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Queue is a task's effects, in order. Each is stored as {kind: fields}.
type Queue []Effect

// Is reports whether e is of one kind.
func Is[E Effect](e Effect) bool {
	_, ok := e.(E)
	return ok
}

// First returns the queue's first effect of one kind.
func First[E Effect](q Queue) (first E, ok bool) {
	for _, e := range q {
		if first, ok = e.(E); ok {
			break
		}
	}
	return first, ok
}

// MarshalJSON implements json.Marshaler.
func (q Queue) MarshalJSON() ([]byte, error) {
	tagged := make([]map[string]Effect, len(q))
	for i, e := range q {
		tagged[i] = map[string]Effect{KindOf(e): e}
	}
	return json.Marshal(tagged)
}

// UnmarshalJSON implements json.Unmarshaler.
func (q *Queue) UnmarshalJSON(data []byte) error {
	var tagged []map[string]json.RawMessage
	if err := json.Unmarshal(data, &tagged); err != nil {
		return err
	}
	*q = nil
	for i, entry := range tagged {
		for _, kind := range Kinds() {
			if fields, ok := entry[KindOf(kind)]; ok {
				e := reflect.New(reflect.TypeOf(kind))
				if err := json.Unmarshal(fields, e.Interface()); err != nil {
					return err
				}
				*q = append(*q, e.Elem().Interface().(Effect))
			}
		}
		if len(*q) != i+1 {
			return fmt.Errorf("effect %d is of an unknown kind", i+1)
		}
	}
	return nil
}

// KindOf names an effect's kind.
func KindOf(e Effect) string { return reflect.TypeOf(e).Name() }
