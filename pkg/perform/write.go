package perform

import (
	"errors"
	"io/fs"

	"envoy/pkg/action"
	"envoy/pkg/core/task"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/notes"
)

// writer changes notes and the files of a workspace.
type writer struct {
	notes   *notes.Store
	fetcher *fetch.Fetcher
}

func (w *writer) writeNote(t *task.Task, e task.WriteNote) (task.Outcome, error) {
	result, err := w.notes.Write(notes.Change{
		ID: e.ID, Key: e.Key, Title: e.Title, Markdown: e.Markdown,
		Append: e.Append, Delete: e.Delete, Base: t.Versions[e.Key],
	})
	o := task.Outcome{
		Unchanged: err == nil && result.Before == result.After,
		Product:   task.NoteChange{Before: result.Before, After: result.After, Conflict: errors.Is(err, notes.ErrConflict)},
	}
	if !e.ByCode {
		o.Undo = []task.Call{action.RestoreNote(e.Key, e.ID)}
	}
	return o, err
}

func (w *writer) measure(t *task.Task, e task.Measure) (task.Outcome, error) {
	size, err := w.fetcher.Workspace(t).Size(e.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return task.Outcome{Product: task.FileSize(size)}, err
}

func (w *writer) writeFile(step Step, e task.WriteFile) (task.Outcome, error) {
	space := w.fetcher.Workspace(step.Task)
	if e.Append {
		return task.Outcome{Unchanged: e.Content == ""}, space.AppendAt(e.Path, e.Offset, []byte(e.Content))
	}
	changed, err := space.Write(e.Path, []byte(e.Content))
	return task.Outcome{Unchanged: !changed && !step.Again}, err
}
