package notes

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

func newStore(t *testing.T) *Store {
	return reopen(t, &Store{dir: filepath.Join(t.TempDir(), "notés"),
		index: index{path: filepath.Join(t.TempDir(), "a ?#%", "index")}})
}

// reopen stands for the next run, or another process.
func reopen(t *testing.T, old *Store) *Store {
	s := Open(old.dir, old.index.path)
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func byHand(t testing.TB, dir, name, data string) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(data), 0o600))
}

func write(t *testing.T, s *Store, c Change) Result {
	t.Helper()
	result, err := s.Write(c)
	must(t, err)
	return result
}

func textOf(t *testing.T, s *Store, key string) string {
	t.Helper()
	n, err := s.Read(key)
	must(t, err)
	return n.Markdown()
}

func wantPlain(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != fault.Unclassed || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (class %d), want a plain error that says %q", err, fault.ClassOf(err), says)
	}
}

func TestKeysHaveOneSpelling(t *testing.T) {
	for _, key := range []string{"people/zoë", " people / zoe\u0308.json\n", "people/zoë.json.json"} {
		if got, err := names.Key(key); got != "people/zoë" {
			t.Errorf("%q gave %q, %v", key, got, err)
		}
	}
	for _, key := range []string{"", ".json", "/a", "a/", "a//b", "..", "a/ ../b", ".git/x", `a\b`, "a\x00b", "a#2",
		"\xff", strings.Repeat("a", 201)} {
		_, err := names.Key(key)
		wantPlain(t, err, "use a key such as")
	}
}

func checkKey(t rapid.TB, typed string) {
	if key, err := names.Key(typed); err == nil {
		if again, _ := names.Key(key); again != key || !filepath.IsLocal(key) || filepath.Clean(key) != key {
			t.Fatalf("%q gave %q and then %q", typed, key, again)
		}
	}
}

func TestCleanKeysAreLocalAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkKey(t, rapid.StringMatching(`(a|e|\x{308}|\.|/| |\.json){0,8}`).Draw(t, "key"))
	})
}

func FuzzCleanKey(f *testing.F) {
	f.Add(" a/e\u0308 .json")
	f.Add("a/../b")
	f.Fuzz(func(t *testing.T, key string) { checkKey(t, key) })
}

func TestAMissingFolderIsEmptyAndStaysMissing(t *testing.T) {
	s := newStore(t)
	if _, err := s.Read("a"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	version, err1 := s.Version("a")
	keys, err2 := s.Keys("")
	revisions, err3 := s.History("a")
	must(t, errors.Join(err1, err2, err3, s.Prune(later(0))))
	if _, err := os.Stat(s.dir); err == nil || version != "" ||
		len(keys)+len(revisions)+len(search(t, s, Query{Words: "a"})) > 0 {
		t.Error(err, version, keys, revisions)
	}
}

func TestKeysListsOnlyNotesThatCanBeRead(t *testing.T) {
	s := newStore(t)
	for _, name := range []string{"b.json", "a/zoe\u0308.json", "ab.json", ".git/x.json", "a/.x.json", "a/x.txt",
		"a#b.json"} {
		byHand(t, s.dir, name, `{"content": "x"}`)
	}
	write(t, s, Change{Key: "a/zoë", Markdown: "y", Append: true})
	for prefix, want := range map[string][]string{"": {"a/zoë", "ab", "b"}, "a": {"a/zoë", "ab"}, "a/": {"a/zoë"},
		"c/": nil, ".git/": nil} {
		if got, err := s.Keys(prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", prefix, got, err)
		}
	}
	if got := textOf(t, s, "a/zoë"); got != "x\n\ny" {
		t.Errorf("got %q", got)
	}
}

func TestLinksDoNotLeadOutOfTheFolder(t *testing.T) {
	s, outside := newStore(t), t.TempDir()
	byHand(t, outside, "x.json", `{"content": "secret"}`)
	write(t, s, Change{Key: "a"})
	must(t, os.Symlink(outside, filepath.Join(s.dir, "out")))
	must(t, os.Symlink(filepath.Join(outside, "x.json"), filepath.Join(s.dir, "x.json")))
	for _, key := range []string{"x", "out/x", "out/new"} {
		_, err := s.Read(key)
		wantPlain(t, err, "escapes")
		_, err = s.Write(Change{Key: key, Force: true})
		wantPlain(t, err, "escapes")
	}
	if files, _ := os.ReadDir(outside); len(files) != 1 || len(search(t, s, Query{Words: "secret"})) > 0 {
		t.Error("the outside was written or searched")
	}
}

func TestTroubleWithOneNoteIsAPlainError(t *testing.T) {
	s := newStore(t)
	for _, name := range []string{"broken.json", "huge.json", "folder.json/x", "file", "people/bo.json"} {
		byHand(t, s.dir, name, "{")
	}
	must(t, os.Truncate(filepath.Join(s.dir, "huge.json"), maxSize+1))
	for key, says := range map[string]string{
		"broken": "line 1", "huge": "8 MB", "folder": "is a folder", "file/x": "not a directory",
		"people/Bo": `"people/bo" exists`, "People/al": `"people" exists`,
	} {
		_, err := s.Write(Change{Key: key, Markdown: "x", Append: true})
		wantPlain(t, err, says)
	}
	_, err := s.Write(Change{Key: "new", Title: strings.Repeat("x", maxSize)})
	wantPlain(t, err, "8 MB")
	_, err = s.Write(Change{Key: "new", Delete: true})
	wantPlain(t, err, "does not exist")
	if version, _ := s.Version("broken"); version != versionOf([]byte("{")) {
		t.Error("the broken file was overwritten")
	}
}

func TestTroubleWithTheMachineIsAFault(t *testing.T) {
	s := newStore(t)
	byHand(t, s.dir, "", "a file in place of the folder")
	_, readErr := s.Read("a")
	_, writeErr := s.Write(Change{Key: "a"})
	for err, want := range map[error]fault.Class{
		readErr: fault.Setup, writeErr: fault.Setup, classify(syscall.EROFS): fault.Setup,
		classify(&fs.PathError{Err: syscall.ENOSPC}): fault.Outage,
	} {
		if fault.ClassOf(err) != want {
			t.Errorf("%v has class %d", err, fault.ClassOf(err))
		}
	}
}
