// Package notes keeps JSONHTL notes in a folder that people may also edit,
// with their history and a search index.
//
// Trouble with one note or request is a plain error. Trouble with the machine
// or the whole folder is a fault.
package notes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"envoy/pkg/fault"
	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/store/names"
)

const (
	ext     = ".json"
	maxSize = 8 << 20
)

var errTooLarge = errors.New("it is over the limit of 8 MB for a note; split it into several")

// Store is a notes folder. Goroutines may share a Store, and processes a folder.
type Store struct {
	dir     string
	index   index
	writing sync.Mutex
	step    func() // called between the steps of a write, for tests to stop it
}

// Note is a stored note. Version is a hash of its file.
type Note struct {
	jsonhtl.Note
	Key, Version string
}

// Open returns the store in dir, with its search cache in the file indexPath.
// Neither is touched until it is needed.
func Open(dir, indexPath string) *Store {
	return &Store{dir: dir, index: index{path: indexPath}, step: func() {}}
}

// Read returns a note, or an error that is fs.ErrNotExist if there is none.
func (s *Store) Read(key string) (n Note, err error) {
	err = s.withKey("read", key, func(root *os.Root, key string) error {
		n, err = readNote(root, key)
		return err
	})
	return n, err
}

// Version returns a note's version even if it does not parse, or "" if it is missing.
func (s *Store) Version(key string) (version string, err error) {
	err = s.withKey("read", key, func(root *os.Root, key string) error {
		data, err := readFile(root, fileOf(root, key))
		version = versionOf(data)
		return err
	})
	return version, unlessMissing(err)
}

// Keys returns, sorted, the keys that start with prefix.
func (s *Store) Keys(prefix string) ([]string, error) {
	found, prefix := map[string]stamp{}, norm.NFC.String(prefix)
	err := s.withRoot(func(root *os.Root) error { return walk(root, path.Dir(prefix), found) })
	maps.DeleteFunc(found, func(key string, _ stamp) bool { return !strings.HasPrefix(key, prefix) })
	return slices.Sorted(maps.Keys(found)), unlessMissing(err)
}

// stamp changes when a file does.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// walk adds the notes under dir to found. It follows links to files only.
func walk(root *os.Root, dir string, found map[string]stamp) error {
	entries, err := fs.ReadDir(root.FS(), dir)
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		if e.IsDir() && e.Name()[0] != '.' {
			if err := classify(walk(root, name, found)); fault.ClassOf(err) == fault.Outage {
				return err
			}
		} else if key, err := names.Key(name); err == nil && key+ext == norm.NFC.String(name) {
			info, err := e.Info()
			if e.Type() == fs.ModeSymlink {
				info, err = root.Stat(name)
			}
			if err == nil && info.Mode().IsRegular() {
				found[key] = stampOf(info)
			}
		}
	}
	return err
}

func (s *Store) withRoot(do func(*os.Root) error) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return folderTrouble(err)
	}
	defer root.Close()
	return classify(do(root))
}

func (s *Store) withKey(verb, key string, do func(root *os.Root, key string) error) error {
	key, err := names.Key(key)
	if err != nil {
		return err
	}
	if err := s.withRoot(func(root *os.Root) error { return do(root, key) }); err != nil {
		return fmt.Errorf("%s note %q: %w", verb, key, err)
	}
	return nil
}

func readNote(root *os.Root, key string) (Note, error) {
	data, err := readFile(root, fileOf(root, key))
	if err != nil {
		return Note{}, err
	}
	n, err := jsonhtl.Parse(data)
	return Note{n, key, versionOf(data)}, err
}

// readFile returns nil data only with an error, since nil stands for no file.
func readFile(root *os.Root, name string) ([]byte, error) {
	switch info, err := root.Stat(name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a folder or a special file; use another key", name)
	case info.Size() > maxSize:
		return nil, errTooLarge
	}
	data, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the permissions of %s forbid reading it", name)
	} else if err != nil {
		return nil, err
	}
	return data, nil
}

func versionOf(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// classify marks a system error as a fault, unless it concerns only the one key.
func classify(err error) error {
	if fault.ClassOf(err) != fault.Unclassed {
		return err
	}
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case 0, syscall.ENOENT, syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST, syscall.ELOOP,
		syscall.ENAMETOOLONG, syscall.EILSEQ, syscall.EINVAL:
		return err
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EXDEV:
		return fault.Config(err, folderHint)
	default:
		return fault.Temporary(err)
	}
}

const folderHint = "notes_dir must be a folder, on one file system, that this user can read and write"

// folderTrouble classes a failure to open or make the notes folder itself.
func folderTrouble(err error) error {
	err = classify(err)
	if unlessMissing(err) != nil && fault.ClassOf(err) == fault.Unclassed {
		return fault.Config(err, folderHint)
	}
	return err
}
