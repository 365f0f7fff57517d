package tune

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/core/phase"
	"envoy/pkg/core/task"
	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/store/notes"
)

// stampKey is the key under which a note records the review that changed it.
const stampKey = "review"

// stamp is written into each note that a review changes, so that the review can
// be undone. Notes that were changed together share a Number.
type stamp struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	// Added says that there was no file before.
	Added bool `json:"added,omitempty"`
}

func stampOf(note jsonhtl.Note) (s stamp) {
	_ = json.Unmarshal(note.Extra[stampKey], &s) // no stamp is number 0
	return s
}

// latestReview returns the number of the last review that was applied, or 0.
func latestReview(set *phase.Set) (number int) {
	for _, source := range set.Sources {
		number = max(number, stampOf(source.Note).Number)
	}
	return number
}

// prepare turns an idea into a proposal, unless the lint finds a new fault in it.
func prepare(cfg *config.Config, store *notes.Store, set *phase.Set, i idea) (Proposal, bool) {
	p := Proposal{ID: task.Digest(i.title), Title: i.title, Evidence: i.evidence}
	changed := map[string]jsonhtl.Note{}
	for _, name := range slices.Sorted(maps.Keys(i.notes)) {
		old := set.Sources[phase.StatesDir+name]
		key := cmp.Or(strings.TrimSuffix(old.File, ".json"), phase.StatesDir+name)
		base, err := store.Version(key)
		if err != nil {
			return p, false
		}
		changed[phase.StatesDir+name] = i.notes[name]
		p.Diff += "--- " + key + ".json\n" + diff(old.Note, i.notes[name])
		now := time.Now().UTC().Truncate(time.Second)
		note := with(i.notes[name], stampKey, stamp{Number: latestReview(set) + 1, At: now, Added: old.File == ""})
		p.Changes = append(p.Changes, task.Tune{Key: key, Note: note.Marshal(), Base: base})
	}
	dir := os.DirFS(cfg.NotesDir)
	_, before := phase.Lint(dir, nil, nil)
	_, after := phase.Lint(dir, nil, changed)
	isNew := func(problem phase.Problem) bool { return !slices.Contains(before, problem) }
	return p, !slices.ContainsFunc(after, isNew)
}

// diff shows the fields that differ, and the instructions of a new phase.
func diff(old, changed jsonhtl.Note) (text string) {
	for _, key := range slices.Sorted(maps.Keys(changed.Extra)) {
		was, now := strings.Join(strings.Fields(string(old.Extra[key])), ""), string(changed.Extra[key])
		if was == strings.Join(strings.Fields(now), "") {
			continue
		}
		if was != "" {
			text += "- " + key + ": " + was + "\n"
		}
		text += "+ " + key + ": " + now + "\n"
	}
	if old.Markdown() != changed.Markdown() {
		text += "+ content: " + strings.ReplaceAll(changed.Markdown(), "\n\n", "\n+ ") + "\n"
	}
	return text
}

// Apply makes one change, unless its note has changed since it was proposed.
// Making it twice does no harm.
func Apply(store *notes.Store, change task.Tune) error {
	note, err := jsonhtl.Parse(change.Note)
	if err != nil {
		return err
	}
	switch current, err := store.Read(change.Key); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case err == nil && string(current.Marshal()) == string(note.Marshal()):
		return nil
	case current.Version != change.Base:
		return errors.New("the note " + change.Key + " has changed since the proposal was made")
	}
	return store.Put(change.Key, note)
}

// Undo takes back the latest review that was applied, and returns its notes' keys.
func Undo(set *phase.Set, store *notes.Store) (keys []string, err error) {
	number := latestReview(set)
	for _, source := range set.Sources {
		s, key := stampOf(source.Note), strings.TrimSuffix(source.File, ".json")
		if number == 0 || s.Number != number {
			continue
		}
		keys = append(keys, key)
		if s.Added {
			_, err = store.Write(notes.Change{Key: key, Delete: true})
		} else {
			err = restoreBefore(store, key, number)
		}
		if err != nil {
			return keys, err
		}
	}
	slices.Sort(keys)
	return keys, nil
}

// restoreBefore goes back through a note's history to its last version from before a review.
func restoreBefore(store *notes.Store, key string, number int) error {
	revisions, err := store.History(key)
	for _, revision := range revisions {
		if err := store.Restore(key, revision.ID); err != nil {
			return err
		}
		if note, err := store.Read(key); err == nil && stampOf(note.Note).Number < number {
			return nil
		}
	}
	return errors.Join(err, errors.New("the history of "+key+" no longer reaches back before the review"))
}
