package notes

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"envoy/pkg/fault"
)

// Each key has a folder in historyDir, with an entry for each change.
const (
	historyDir     = ".history"
	stagedSuffix   = ".new"      // beside an entry: the bytes that are to replace the note
	removedSuffix  = ".gone"     // beside an entry: the note, just deleted
	latestBaseFile = "base.name" // names the base that the next entry may extend

	format     = 1 // of an entry
	keepFor    = 90 * 24 * time.Hour
	keepNewest = 5
	smallNote  = 4000 // bytes; up to here a whole copy takes just one disk block
	tailSize   = 64   // covers the closing brackets that an append moves
)

// Revision is an earlier version of a note. At is when it stopped being current.
type Revision struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Deleted bool      `json:"deleted"` // it was removed, not replaced
	Size    int64     `json:"size"`
}

// entry records a change and the version before it, which is the first Shared
// bytes of the file Base and then Tail. A run of appends shares one base, which
// only ever grows; no entry depends on another, or on the note.
type entry struct {
	Version int
	Result
	At     time.Time
	Base   string
	Shared int
	Tail   []byte
	id     string
}

func historyOf(key string) string { return path.Join(historyDir, versionOf([]byte(key))) }

func (e entry) isRevision() bool { return e.Before != "" && e.Before != e.After }

// readEntry returns the entry of a change, or fs.ErrNotExist if the change was
// not made. An entry is written before its change, which is unfinished as long
// as the staged file lies beside the entry and the deleted note does not.
func readEntry(root *os.Root, at string) (entry, error) {
	data, err := root.ReadFile(at)
	if err != nil {
		return entry{}, err
	}
	e := entry{id: path.Base(at)}
	if exists(root, at+stagedSuffix) && !exists(root, at+removedSuffix) || json.Unmarshal(data, &e) != nil {
		return entry{}, fs.ErrNotExist
	}
	if e.Version > format {
		err := fmt.Errorf("its history has format %d, and this Envoy reads format %d", e.Version, format)
		return entry{}, fault.Config(err, "install a newer Envoy")
	}
	return e, nil
}

// record writes the entry at, which holds old if the change replaces it.
func record(root *os.Root, at string, result Result, old []byte) (err error) {
	e := entry{Version: format, Result: result, At: time.Now()}
	if e.isRevision() {
		if len(old) > smallNote {
			e.Shared = len(old) - tailSize
			e.Base, err = extendBase(root, path.Dir(at), old[:e.Shared])
		}
		e.Tail = old[e.Shared:]
	}
	data, jsonErr := json.Marshal(e)
	if err = cmp.Or(err, jsonErr); err != nil {
		return err
	}
	return writeSynced(root, at, os.O_TRUNC, data)
}

// extendBase returns the name of a base file in dir that starts with data. It extends the latest one if it can.
func extendBase(root *os.Root, dir string, data []byte) (string, error) {
	name, _ := root.ReadFile(path.Join(dir, latestBaseFile)) // without it a new base starts
	base := path.Base(string(name))
	have, err := root.ReadFile(path.Join(dir, base))
	if err != nil || !bytes.HasPrefix(data, have) {
		have, base = nil, rand.Text()+".base"
		_ = root.WriteFile(path.Join(dir, latestBaseFile), []byte(base), 0o600)
	}
	return base, writeSynced(root, path.Join(dir, base), os.O_APPEND, data[len(have):])
}

// entries returns the changes that were made in dir, newest first.
func entries(root *os.Root, dir string) (found []entry, err error) {
	files, err := fs.ReadDir(root.FS(), dir)
	for _, f := range files {
		if path.Ext(f.Name()) != "" {
			continue
		} else if e, err := readEntry(root, path.Join(dir, f.Name())); err == nil {
			found = append(found, e)
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return b.At.Compare(a.At) })
	return found, unlessMissing(err)
}

// History returns the versions that Restore can bring back, newest first.
func (s *Store) History(key string) (revisions []Revision, err error) {
	err = s.withKey("list the history of", key, func(root *os.Root, key string) error {
		found, err := entries(root, historyOf(key))
		for _, e := range found {
			if e.isRevision() {
				revisions = append(revisions, Revision{e.id, e.At, e.After == "", int64(e.Shared + len(e.Tail))})
			}
		}
		return err
	})
	return revisions, unlessMissing(err)
}

// Restore brings back a revision byte for byte, the newest for "". What it
// replaces becomes a revision in turn.
func (s *Store) Restore(key, revision string) error {
	var data []byte
	err := s.withKey("restore", key, func(root *os.Root, key string) error {
		found, err := entries(root, historyOf(key))
		isWanted := func(e entry) bool { return e.isRevision() && (revision == "" || revision == e.id) }
		i := slices.IndexFunc(found, isWanted)
		if i < 0 {
			return cmp.Or(err, errors.New("it has no such revision; `envoy notes history` lists them"))
		}
		data, err = found[i].before(root, key)
		return err
	})
	if err == nil {
		_, err = s.change(key, "", func([]byte) ([]byte, error) { return data, nil })
	}
	return err
}

// Undo takes back the change that had the ID changeID, as a change with an ID
// of its own. If the note has changed since, the error is ErrConflict.
func (s *Store) Undo(key, changeID, id string) error {
	var made entry
	var data []byte
	err := s.withKey("undo a change to", key, func(root *os.Root, key string) (err error) {
		made, err = readEntry(root, path.Join(historyOf(key), versionOf([]byte(changeID))))
		if err == nil && made.Before != "" {
			data, err = made.before(root, key)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = s.change(key, id, func(now []byte) ([]byte, error) {
		if versionOf(now) != made.After {
			return nil, ErrConflict
		}
		return data, nil
	})
	return err
}

// before returns the note's file as it was before the change.
func (e entry) before(root *os.Root, key string) (data []byte, err error) {
	data = []byte{}
	if e.Base != "" {
		data, err = root.ReadFile(path.Join(historyOf(key), e.Base))
	}
	data = append(data[:min(max(e.Shared, 0), len(data))], e.Tail...)
	if versionOf(data) != e.Before {
		return nil, cmp.Or(err, fmt.Errorf("revision %s is damaged; try an older one", e.id))
	}
	return data, nil
}

// Prune forgets changes older than 90 days, except each note's five newest
// revisions. It reads the whole history, so once a day is enough.
func (s *Store) Prune(now time.Time) error {
	return unlessMissing(s.withRoot(func(root *os.Root) (err error) {
		for _, name := range namesIn(root, historyDir) {
			if path.Ext(name) == "" {
				dir, cutoff := path.Join(historyDir, name), now.Add(-keepFor)
				err = cmp.Or(err, s.locked(root, func() error { return prune(root, dir, cutoff) }))
			}
		}
		return err
	}))
}

func prune(root *os.Root, dir string, cutoff time.Time) error {
	found, err := entries(root, dir)
	keep, revisions := map[string]bool{}, 0
	for _, e := range found {
		if e.isRevision() {
			revisions++
		}
		if e.At.After(cutoff) || e.isRevision() && revisions <= keepNewest {
			for _, name := range []string{e.id, e.id + stagedSuffix, e.id + removedSuffix, e.Base, latestBaseFile} {
				keep[name] = true
			}
		}
	}
	// In sorted order an unfinished entry is removed before its staged file, so it never looks finished.
	for _, name := range slices.Sorted(slices.Values(namesIn(root, dir))) {
		if err == nil && !keep[name] {
			err = root.Remove(path.Join(dir, name))
		}
	}
	if err == nil && len(keep) == 0 {
		return unlessMissing(root.Remove(dir))
	}
	return err
}
