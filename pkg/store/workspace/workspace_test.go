package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"envoy/pkg/fault"
	"envoy/pkg/store/names"
)

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func fresh(t *testing.T) Workspace { return At(filepath.Join(t.TempDir(), "thread é")) }

// put writes a file behind the workspace's back, as a command would.
func put(t *testing.T, dir, name, content string) string {
	t.Helper()
	p := filepath.Join(dir, name)
	ok(t, os.MkdirAll(filepath.Dir(p), 0o700), os.WriteFile(p, []byte(content), 0o700))
	return p
}

func text(dir, name string) string {
	b, _ := os.ReadFile(filepath.Join(dir, name))
	return string(b)
}

func TestCleanPath(t *testing.T) {
	for in, want := range map[string]string{
		" ./a//b.md ": "a/b.md", `out\é.md`: "out/é.md", "a/../.gitignore": ".gitignore",
		"": "", ".": "", "..": "", "a/../../b": "", "/a": "", "a\nb": "", "a#2": "", ".git": "", "a/.GiT/config": "",
		"\xff": "",
	} {
		if got, err := names.Path(in); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", in, got, err)
		}
	}
}

func FuzzCleanPath(f *testing.F) {
	f.Add("a/../b")
	f.Add(`./ ..\.Git/x`)
	f.Fuzz(func(t *testing.T, p string) {
		clean, err := names.Path(p)
		if again, _ := names.Path(clean); err == nil &&
			(again != clean || !fs.ValidPath(clean) || strings.Contains(strings.ToLower("/"+clean+"/"), "/.git/")) {
			t.Fatalf("%q gave %q", p, clean)
		}
	})
}

func TestReadingAnUnusedWorkspaceMakesNothing(t *testing.T) {
	w := fresh(t)
	entries, err := w.List()
	_, missing := w.Size("a")
	if _, made := os.Stat(w.dir); len(entries) > 0 || err != nil || made == nil ||
		!errors.Is(missing, fs.ErrNotExist) || strings.Contains(missing.Error(), w.dir) {
		t.Error(entries, err, missing, made)
	}
}

func TestWriteReportsChangeAndKeepsTheMode(t *testing.T) {
	w := fresh(t)
	for i, c := range []struct {
		content string
		changed bool
	}{{"", true}, {"one", true}, {"one", false}, {"on", true}} {
		changed, err := w.Write("a/b.sh", []byte(c.content))
		got, _ := w.Read("a/b.sh")
		info, _ := os.Stat(w.dir + "/a/b.sh")
		if err != nil || changed != c.changed || string(got) != c.content || i > 0 && info.Mode() != 0o755 {
			t.Fatal(i, changed, err, string(got))
		}
		ok(t, os.Chmod(w.dir+"/a/b.sh", 0o755))
	}
	put(t, w.dir, "a.txt", "x")
	put(t, w.dir, "a/.git/config", "x")
	put(t, w.dir, names.TempPrefix+"left", "x")
	info, _ := os.Stat(w.dir)
	if got, err := w.List(); err != nil || !slices.Equal(got, []Entry{{"a.txt", 1}, {"a/b.sh", 2}}) ||
		info.Mode().Perm() != 0o700 {
		t.Error(got, err, info.Mode())
	}
}

func TestOnlyRegularFilesInsideAreTouched(t *testing.T) {
	w, outside := fresh(t), t.TempDir()
	put(t, w.dir, "folder/file", "x")
	ok(t, os.Symlink(put(t, outside, "key", "secret"), w.dir+"/link"), os.Symlink(outside, w.dir+"/out"),
		syscall.Mkfifo(w.dir+"/pipe", 0o600))
	for _, name := range []string{"link", "out/key", "out/new", "pipe", "pipe/x", "folder", "folder/file/x", "../x"} {
		_, read := w.Read(name)
		_, write := w.Write(name, []byte("x"))
		for _, err := range []error{read, write, w.AppendAt(name, 0, []byte("x"))} {
			if err == nil || fault.ClassOf(err) != fault.Unclassed {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if got, _ := w.List(); len(got) != 1 || text(outside, "key") != "secret" || text(outside, "new") != "" {
		t.Error(got)
	}
}

func TestAHugeFileIsRefusedByName(t *testing.T) {
	w := fresh(t)
	ok(t, os.Truncate(put(t, w.dir, "big", ""), maxFile+1))
	if _, err := w.Read("big"); err == nil || !strings.Contains(err.Error(), "64 MB") {
		t.Error(err)
	}
}

func TestAFullDiskIsTemporary(t *testing.T) {
	if err := classed("write a", errors.Join(&fs.PathError{Err: syscall.ENOSPC})); fault.ClassOf(err) != fault.Outage {
		t.Error(err)
	}
}

func TestAppendHappensOnceWhereverAnAttemptStopped(t *testing.T) {
	w := fresh(t)
	rapid.Check(t, func(r *rapid.T) {
		old := rapid.StringMatching(`[a\n]{0,3}`).Draw(r, "old")
		added := rapid.StringMatching(`[a\n]{1,3}`).Draw(r, "added")
		want := old + added
		if old != "" && !strings.HasSuffix(old, "\n") {
			want = old + "\n" + added
		}
		put(t, w.dir, "log", want[:rapid.IntRange(len(old), len(want)).Draw(r, "stopped at")])
		for range 2 {
			if err := w.AppendAt("log", int64(len(old)), []byte(added)); err != nil || text(w.dir, "log") != want {
				r.Fatalf("got %q, want %q: %v", text(w.dir, "log"), want, err)
			}
		}
	})
}

func TestAppendKeepsWhatChangedSinceTheOffset(t *testing.T) {
	w := fresh(t)
	put(t, w.dir, "grown", "a\nother\n")
	for name, want := range map[string]string{"grown": "a\nother\nnew\n", "gone": "new\n"} {
		ok(t, w.AppendAt(name, 2, []byte("new\n")), w.AppendAt(name, 2, []byte("new\n")))
		if text(w.dir, name) != want {
			t.Errorf("%s: %q", name, text(w.dir, name))
		}
	}
}

func TestRemoveTakesReadOnlyFoldersAndTheGitDir(t *testing.T) {
	w := fresh(t)
	put(t, w.dir, "cache/mod/a", "x")
	put(t, w.gitDir(), "HEAD", "x")
	ok(t, os.Chmod(w.dir+"/cache/mod", 0o500), os.Chmod(w.dir+"/cache", 0), w.Remove(), w.Remove())
	if left, _ := os.ReadDir(filepath.Dir(w.dir)); len(left) > 0 {
		t.Error(left)
	}
}
