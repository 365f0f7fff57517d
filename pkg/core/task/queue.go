package task

import (
	"encoding/json"
	"fmt"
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
		tagged[i] = map[string]Effect{KindOf(e).Name: e}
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
		if len(entry) != 1 {
			return fmt.Errorf("effect %d has %d kinds", i+1, len(entry))
		}
		for name, fields := range entry {
			e, err := decodeEffect(name, fields)
			if err != nil {
				return err
			}
			*q = append(*q, e)
		}
	}
	return nil
}

// IsFreeRead reports whether an effect only reads, and needed no yes.
func IsFreeRead(e Effect) bool {
	read, isRead := e.(Read)
	call, _ := e.(Call)
	return isRead && !read.Asked || call.Need.Class == Reads && !call.Asked
}
