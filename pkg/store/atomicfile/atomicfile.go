// Package atomicfile replaces files so that a reader, or the run after a crash,
// finds the old content or the new, and never a part of either.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"envoy/pkg/store/names"
)

// Write replaces the file at path, in a folder that exists, with one that only
// this user can read. When it returns, the file will outlast a power cut.
func Write(path string, data []byte) error { return write(path, data, true) }

// WriteUnsynced is Write without waiting for the disk, for a file that may be lost in a power cut.
func WriteUnsynced(path string, data []byte) error { return write(path, data, false) }

// WriteIn is Write for a file with the given mode, anywhere under root.
func WriteIn(root *os.Root, name string, data []byte, mode fs.FileMode) error {
	return replace(root, name, data, mode, true)
}

func write(path string, data []byte, sync bool) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return replace(root, filepath.Base(path), data, 0o600, sync)
}

func replace(root *os.Root, name string, data []byte, mode fs.FileMode, sync bool) error {
	temp := names.TempPrefix + rand.Text()
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Chmod(mode)); err == nil && sync {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		return cmp.Or(err, root.Remove(temp))
	}
	if sync {
		return SyncFolders(root, name)
	}
	return nil
}

// SyncFolders makes the folders from name up to root durable, since any of them may be new.
func SyncFolders(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	f, err := root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close(), SyncFolders(root, path.Dir(name)))
}
