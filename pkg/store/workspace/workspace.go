// Package workspace keeps a thread's files, runs commands on them in a sandbox,
// and tracks them in git. Whatever lies in a workspace is untrusted. Trouble
// that belongs to the request is a plain error; a failing disk is temporary.
package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"envoy/pkg/fault"
	"envoy/pkg/store/atomicfile"
	"envoy/pkg/store/names"
)

const maxFile = 64 << 20

var errTooBig = errors.New("larger than the limit of 64 MB")

// Workspace is the folder of one thread.
type Workspace struct{ dir string }

// At names a workspace. Its folder is made by the first write.
func At(dir string) Workspace { return Workspace{filepath.Clean(dir)} }

// Entry is a regular file.
type Entry struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// open opens a regular file without waiting on a pipe or following a link out.
func (w Workspace) open(name string) (*os.File, fs.FileInfo, error) {
	name, err := names.Path(name)
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		return f, info, nil
	}
	return nil, nil, errors.Join(errors.New("a folder or special file has that name"), err, f.Close())
}

// Size returns a file's length, or fs.ErrNotExist.
func (w Workspace) Size(name string) (int64, error) {
	f, info, err := w.open(name)
	if err != nil {
		return 0, classed("read "+name, err)
	}
	return info.Size(), f.Close()
}

// Read returns a file of up to 64 MB.
func (w Workspace) Read(name string) ([]byte, error) {
	f, info, err := w.open(name)
	if err != nil {
		return nil, classed("read "+name, err)
	}
	defer f.Close()
	if info.Size() > maxFile {
		return nil, classed("read "+name, errTooBig)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(f, content)
	return content, classed("read "+name, err)
}

// List returns the regular files that Read can name, sorted by path.
func (w Workspace) List() (entries []Entry, err error) {
	err = w.walk(func(name string, info fs.FileInfo) error {
		if clean, _ := names.Path(name); clean == name && info.Mode().IsRegular() {
			entries = append(entries, Entry{name, info.Size()})
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, classed("list files", err)
}

// walk visits everything that is not reserved, and follows no link.
func (w Workspace) walk(visit func(name string, info fs.FileInfo) error) error {
	top := w.dir + "/"
	return filepath.Walk(top, func(p string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || p == top:
			return err
		case !names.Reserved(info.Name()):
			return visit(strings.TrimPrefix(p, top), info)
		case info.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// Write replaces a file atomically and durably, and keeps its mode.
func (w Workspace) Write(name string, content []byte) (changed bool, err error) {
	mode := fs.FileMode(0o600)
	if f, info, err := w.open(name); err == nil {
		mode = info.Mode().Perm()
		old, err := io.ReadAll(io.LimitReader(f, int64(len(content))+1))
		if errors.Join(err, f.Close()) == nil && bytes.Equal(old, content) {
			return false, nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, classed("write "+name, err)
	}
	name, _ = names.Path(name) // open has accepted it
	err = w.replace(name, content, mode)
	return err == nil, classed("write "+name, err)
}

func (w Workspace) replace(name string, content []byte, mode fs.FileMode) error {
	if len(content) > maxFile {
		return errTooBig
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, name, content, mode)
}

// AppendAt adds content, on a line of its own, to a file that had offset bytes.
// Repeating the call completes an earlier attempt and adds nothing twice.
func (w Workspace) AppendAt(name string, offset int64, content []byte) error {
	old, err := w.Read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	appended := func(head []byte) []byte {
		if len(head) > 0 && len(content) > 0 && head[len(head)-1] != '\n' {
			return slices.Concat(head, []byte("\n"), content)
		}
		return slices.Concat(head, content)
	}
	want := appended(old[:max(0, min(offset, int64(len(old))))])
	if offset > int64(len(old)) || !bytes.HasPrefix(want, old) { // something else has written since
		if bytes.HasPrefix(old, want) || bytes.HasSuffix(old, content) {
			return nil
		}
		want = appended(old)
	}
	_, err = w.Write(name, want)
	return err
}

// Remove deletes the folder and its git dir, read-only subfolders too.
func (w Workspace) Remove() error {
	_ = filepath.WalkDir(w.dir, func(p string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(p, 0o700) // RemoveAll reports what this could not open up
		}
		return nil
	})
	err := errors.Join(os.RemoveAll(w.gitDir()), os.RemoveAll(w.gitDir()+partial), os.RemoveAll(w.dir))
	return classed("remove workspace", err)
}

// classed says what was being done, and marks the machine's own trouble as temporary.
func classed(doing string, err error) error {
	if err == nil {
		return nil
	}
	if p, ok := errors.AsType[*fs.PathError](err); ok {
		err = p.Err // the model is shown this, and has no use for the state folder's path
	}
	err = fmt.Errorf("%s: %w", doing, err)
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EROFS, syscall.EMFILE, syscall.ENFILE:
		return fault.Temporary(err)
	default:
		return err
	}
}
