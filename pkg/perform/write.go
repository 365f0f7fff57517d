package perform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"envoy/pkg/action"
	"envoy/pkg/core/task"
	"envoy/pkg/document/render"
	"envoy/pkg/fault"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// writer changes notes and the files of a workspace.
type writer struct {
	notes   *notes.Store
	fetcher *fetch.Fetcher
	ledger  *ledger.Ledger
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

func (w *writer) writeFile(step Step, e task.WriteFile) (o task.Outcome, err error) {
	defer fault.Recover(&err)
	if e.Append && render.Makes(e.Path) {
		return o, fmt.Errorf("%s is made whole; append to a .md file, and then give file:NAME.md as its content", e.Path)
	}
	text, err := w.textOf(step.Task, e.Content)
	if err != nil {
		return o, err
	}
	content, err := render.File(e.Path, text)
	if err != nil {
		return o, err
	}
	space := w.fetcher.Workspace(step.Task)
	if e.Append {
		return task.Outcome{Unchanged: text == ""}, space.AppendAt(e.Path, e.Offset, content)
	}
	changed, err := space.Write(e.Path, content)
	return task.Outcome{Unchanged: !changed && !step.Again}, err
}

// textOf returns content, unless all of it is the ref of a result, such as r1, or of a text file.
func (w *writer) textOf(t *task.Task, content string) (string, error) {
	ref := strings.TrimSpace(content)
	if i, ok := t.OutputIndex(ref); ok {
		text, err := w.ledger.Blob(t.ID, cmp.Or(t.Outputs[i].Table, t.Outputs[i].Digest))
		if errors.Is(err, ledger.ErrNotFound) {
			err = fmt.Errorf("%s is no longer kept; make the call again", ref)
		}
		return string(text), err
	}
	name, ok := strings.CutPrefix(ref, "file:")
	if !ok || strings.HasPrefix(name, "/") || strings.Contains(name, "\n") { // a file URL, or a longer text
		return content, nil
	}
	text, err := w.fetcher.Workspace(t).Read(name)
	if err == nil && !isText(text) {
		err = fmt.Errorf("%s is not a text file", name)
	}
	return string(text), err
}
