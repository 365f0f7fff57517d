package perform

import (
	"errors"
	"io/fs"

	"envoy/pkg/core/task"
	"envoy/pkg/store/notes"
)

func (p *Performer) writeNote(t *task.Task, e task.WriteNote) (task.Outcome, error) {
	result, err := p.Notes.Write(notes.Change{
		ID: e.ID, Key: e.Key, Title: e.Title, Markdown: e.Markdown, Append: e.Append, Delete: e.Delete, Base: t.Versions[e.Key],
	})
	same := err == nil && result.Before == result.After
	return task.Outcome{Before: result.Before, After: result.After, Same: same, Conflict: errors.Is(err, notes.ErrConflict)}, err
}

func (p *Performer) measure(t *task.Task, e task.Measure) (o task.Outcome, err error) {
	if o.Size, err = p.Fetcher.Workspace(t).Size(e.Path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return o, err
}

func (p *Performer) writeFile(t *task.Task, e task.WriteFile, again bool) (o task.Outcome, err error) {
	if e.Append {
		return task.Outcome{Same: e.Content == ""}, p.Fetcher.Workspace(t).AppendAt(e.Path, e.Offset, []byte(e.Content))
	}
	changed, err := p.Fetcher.Workspace(t).Write(e.Path, []byte(e.Content))
	return task.Outcome{Same: !changed && !again}, err
}
