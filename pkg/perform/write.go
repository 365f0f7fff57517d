package perform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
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
		Product: task.NoteChange{
			Before: result.Before, After: result.After, Conflict: errors.Is(err, notes.ErrConflict),
		},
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
		return o, fmt.Errorf("%s is made whole; append to a .md file, then give file:NAME.md as content", e.Path)
	}
	content, err := w.contentOf(step.Task, e.FileWrite)
	if err != nil {
		return o, err
	}
	space := w.fetcher.Workspace(step.Task)
	if e.Append {
		return task.Outcome{Unchanged: len(content) == 0}, space.AppendAt(e.Path, e.Offset, content)
	}
	changed, err := space.Write(e.Path, content)
	return task.Outcome{Unchanged: !changed && !step.Again}, err
}

// contentOf makes a file's bytes. A content that is only a ref, such as r1 or file:a.md, stands for that text.
func (w *writer) contentOf(t *task.Task, write task.FileWrite) (_ []byte, err error) {
	text, isCSV, ref := []byte(write.Content), false, strings.TrimSpace(write.Content)
	name, isFile := strings.CutPrefix(ref, "file:")
	if i, ok := t.OutputIndex(ref); ok {
		isCSV = t.Outputs[i].Table != ""
		text, err = w.ledger.Blob(t.ID, cmp.Or(t.Outputs[i].Table, t.Outputs[i].Digest))
	} else if isFile && filepath.IsLocal(name) && !strings.Contains(name, "\n") {
		isCSV = strings.EqualFold(filepath.Ext(name), ".csv")
		if text, err = w.fetcher.Workspace(t).Read(name); err == nil && !isText(text) {
			err = fmt.Errorf("%s is not a text file", name)
		}
	}
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		return nil, fmt.Errorf("%s is no longer kept; make the call again", ref)
	case err != nil:
		return nil, err
	case isCSV:
		return render.FromCSV(write.Path, string(text))
	}
	return render.File(write.Path, string(text))
}
