package atomicfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"envoy/pkg/store/atomicfile"
)

func TestAFileIsReplacedWholeAndBecomesPrivate(t *testing.T) {
	for _, write := range []func(string, []byte) error{atomicfile.Write, atomicfile.WriteUnsynced} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte("old"), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := os.Link(path, path+".reader"); err != nil {
			t.Fatal(err)
		}
		if err := write(path, []byte("new")); err != nil {
			t.Fatal(err)
		}
		now, _ := os.ReadFile(path)
		before, _ := os.ReadFile(path + ".reader")
		if string(now) != "new" || string(before) != "old" {
			t.Errorf("the file holds %q, and an earlier reader sees %q", now, before)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the file is %v, error %v", info, err)
		}
	}
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "taken", "inner"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := atomicfile.Write(filepath.Join(dir, "taken"), []byte("new"))
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, error %v", entries, err)
	}
}
