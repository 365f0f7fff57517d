package notes

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"envoy/pkg/fault"
	"envoy/pkg/store/atomicfile"
	"envoy/pkg/store/jsonhtl"
)

// ErrConflict refuses to replace a version that the writer has not seen.
var ErrConflict = errors.New("it has changed, or was not read first; read it and write again")

// Change is one replacement, append or deletion.
type Change struct {
	ID                   string // a second change to a key with the same ID does nothing; may be ""
	Key, Title, Markdown string // an empty Title keeps the old one
	Append, Delete       bool
	Base                 string // for a replacement: the version seen, or "" if the note must not exist
	Force                bool   // replace whatever the version
}

// Result holds a note's versions around a change, with "" for no note. They
// are equal if the note was left alone.
type Result struct{ Before, After string }

// Write applies c atomically and durably. If it is called again with the same
// ID, even after a crash, the change is made only once and has the same Result.
func (s *Store) Write(c Change) (Result, error) { return s.change(c.Key, c.ID, c.apply) }

// Put stores a whole note, whatever was there.
func (s *Store) Put(key string, n jsonhtl.Note) error {
	_, err := s.change(key, "", func([]byte) ([]byte, error) { return n.Marshal(), nil })
	return err
}

// apply returns what c makes of a file; nil stands for no file.
func (c Change) apply(old []byte) ([]byte, error) {
	was, err := jsonhtl.Parse(old)
	edit := was.Rewrite
	switch {
	case c.Delete && old == nil:
		return nil, fs.ErrNotExist
	case c.Delete:
		return nil, nil
	case c.Append && old != nil && err != nil:
		return nil, fmt.Errorf("its file must be mended before anything is appended: %w", err)
	case c.Append:
		edit = was.Append
	case !c.Force && c.Base != versionOf(old):
		return nil, ErrConflict
	}
	n := edit(c.Markdown)
	n.Title = cmp.Or(c.Title, n.Title)
	data := n.Marshal()
	if err == nil && bytes.Equal(data, was.Marshal()) {
		return old, nil
	}
	return data, nil
}

func (s *Store) change(key, id string, edit func(old []byte) ([]byte, error)) (result Result, err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return Result{}, folderTrouble(fmt.Errorf("make the notes folder: %w", err))
	}
	err = s.withKey("write", key, func(root *os.Root, key string) error {
		return s.locked(root, func() error {
			defer s.index.touch(key)
			at := path.Join(historyOf(key), versionOf([]byte(cmp.Or(id, rand.Text()))))
			e, err := readEntry(root, at)
			if errors.Is(err, fs.ErrNotExist) {
				e.Result, err = s.commit(root, key, at, edit)
			}
			result = e.Result
			return err
		})
	})
	return result, err
}

// locked runs do while no other writer, in any process, is in the folder.
func (s *Store) locked(root *os.Root, do func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := root.MkdirAll(historyDir, 0o700)
	f, openErr := root.OpenFile(historyDir+"/.gitignore", os.O_RDWR|os.O_CREATE, 0o600)
	if err = cmp.Or(err, openErr); err != nil {
		return folderTrouble(err)
	}
	defer f.Close()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return fault.Temporary(fmt.Errorf("lock the notes folder: %w", err))
	}
	if info, err := f.Stat(); err == nil && info.Size() == 0 {
		_, _ = f.WriteString("*\n") // the next write tries again
	}
	return do()
}

// commit stages the new bytes, records the entry at, and makes the change with
// one rename. That rename also marks the entry as done (see readEntry), which
// is why the file is staged here under a known name and not by package atomicfile.
func (s *Store) commit(root *os.Root, key, at string, edit func([]byte) ([]byte, error)) (Result, error) {
	name := fileOf(root, key)
	old, err := readFile(root, name)
	if err = cmp.Or(checkCase(root, name), unlessMissing(err)); err != nil {
		return Result{}, err
	}
	data, err := edit(old)
	if err != nil {
		return Result{}, err
	} else if len(data) > maxSize {
		return Result{}, errTooLarge
	}
	result := Result{versionOf(old), versionOf(data)}
	steps := []func() error{
		func() error { return cmp.Or(root.MkdirAll(path.Dir(name), 0o700), root.MkdirAll(path.Dir(at), 0o700)) },
		func() error { return stage(root, at+stagedSuffix, name, data) },
		func() error { return record(root, at, result, old) },
		func() error { return atomicfile.SyncFolders(root, at) },
	}
	switch {
	case result.Before == result.After:
	case data == nil:
		steps = append(steps, func() error { return root.Rename(name, at+removedSuffix) })
	default:
		steps = append(steps, func() error { return root.Rename(at+stagedSuffix, name) })
	}
	for _, step := range append(steps,
		func() error { return atomicfile.SyncFolders(root, name) },
		func() error { return unlessMissing(root.Remove(at + stagedSuffix)) },
		func() error { return unlessMissing(root.Remove(at + removedSuffix)) },
	) {
		if err := step(); err != nil {
			return Result{}, err
		}
		s.step()
	}
	return result, nil
}

// stage writes the file that is to replace name, with name's mode.
func stage(root *os.Root, at, name string, data []byte) error {
	_ = root.Chmod(at, 0o600) // an earlier try may have left it read-only
	err := writeSynced(root, at, os.O_TRUNC, data)
	if info, statErr := root.Stat(name); err == nil && statErr == nil {
		return root.Chmod(at, info.Mode().Perm())
	}
	return err
}

func writeSynced(root *os.Root, name string, flag int, data []byte) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Sync(), f.Close())
}
