package action

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/jsonhtl"
)

const (
	permissionsKey    = "envoy/permissions"
	permissionsFormat = 1
)

// storedPermissions is the note's fields. A note written by hand may leave its version out.
type storedPermissions struct {
	Version int `json:"version"`
	task.Permissions
}

// Permissions returns what the owners have allowed, as the note has it now.
func (k *Kit) Permissions() (task.Permissions, error) {
	_, p, err := k.readPermissions()
	return p, err
}

func (k *Kit) readPermissions() (jsonhtl.Note, task.Permissions, error) {
	note, err := k.Notes.Read(permissionsKey)
	if errors.Is(err, fs.ErrNotExist) {
		empty := jsonhtl.Note{Title: "Permissions"}.Rewrite("What Envoy may do without asking.")
		return empty, task.Permissions{}, nil
	}
	var stored storedPermissions
	if err == nil {
		fields, _ := json.Marshal(note.Extra) // they were parsed already
		err = json.Unmarshal(fields, &stored)
	}
	if err != nil {
		err = fmt.Errorf("read the note %s: %w", permissionsKey, err)
		const hint = `its "recipients", "hosts" and "tools" are each a list of strings`
		return note.Note, task.Permissions{}, fault.Config(err, hint)
	}
	if stored.Version > permissionsFormat {
		err = fault.Config(fmt.Errorf("the note %s has format %d", permissionsKey, stored.Version),
			"install a newer Envoy")
	}
	return note.Note, spelled(stored.Permissions), err
}

func (k *Kit) changePermissions(change func(task.Permissions) task.Permissions) error {
	k.permissions.Lock()
	defer k.permissions.Unlock()
	note, now, err := k.readPermissions()
	if err != nil {
		return err
	}
	maps.DeleteFunc(note.Extra, func(key string, _ json.RawMessage) bool {
		return slices.Contains([]string{"recipients", "hosts", "tools"}, task.Fold(key))
	})
	fields, _ := json.Marshal(storedPermissions{permissionsFormat, change(now)}) // lists of strings always encode
	if err := json.Unmarshal(fields, &note.Extra); err != nil {
		return err
	}
	return k.Notes.Put(permissionsKey, note)
}
