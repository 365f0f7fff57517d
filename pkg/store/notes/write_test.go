package notes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"envoy/pkg/store/jsonhtl"
)

func later(days int) time.Time { return time.Now().AddDate(0, 0, days) }

func history(t *testing.T, s *Store, key string) []Revision {
	t.Helper()
	revisions, err := s.History(key)
	must(t, err)
	return revisions
}

func TestReplacingNeedsTheCurrentVersion(t *testing.T) {
	s := newStore(t)
	first := write(t, s, Change{Key: "a", Title: "T", Markdown: "one"})
	second := write(t, s, Change{Key: "a", Markdown: "two", Base: first.After})
	for _, base := range []string{"", first.After} {
		if _, err := s.Write(Change{Key: "a", Markdown: "three", Base: base}); !errors.Is(err, ErrConflict) {
			t.Errorf("base %q: %v", base, err)
		}
	}
	if n, _ := s.Read("a.json"); n.Key != "a" || n.Title != "T" || n.Markdown() != "two" ||
		n.Version != second.After || len(n.Version) != 16 {
		t.Errorf("got %+v", n)
	}
}

func TestAWriteThatChangesNothingLeavesTheFileAlone(t *testing.T) {
	s := newStore(t)
	byHand(t, s.dir, "a.json", `{"Content":"same"}`)
	c := Change{ID: "1", Key: "a", Markdown: "same\n", Force: true}
	first := write(t, s, c)
	if first.Before != first.After || len(history(t, s, "a")) > 0 {
		t.Errorf("got %+v", first)
	}
	write(t, s, Change{Key: "a", Markdown: "other", Force: true})
	if write(t, s, c) != first || textOf(t, s, "a") != "other" {
		t.Error("the retry was carried out")
	}
}

func TestNewFilesArePrivateAndOldOnesKeepTheirMode(t *testing.T) {
	s := newStore(t)
	write(t, s, Change{Key: "a/b", Markdown: "one"})
	must(t, filepath.Walk(s.dir, func(name string, info fs.FileInfo, err error) error {
		if info.Mode().Perm()&0o077 != 0 || strings.Contains(name, historyDir) && filepath.Ext(name) == ext {
			t.Error(name, info.Mode())
		}
		return err
	}))
	file := filepath.Join(s.dir, "a/b.json")
	must(t, os.Chmod(file, 0o664))
	write(t, s, Change{Key: "a/b", Markdown: "two", Append: true})
	ignore, _ := os.ReadFile(filepath.Join(s.dir, historyDir, ".gitignore"))
	if info, _ := os.Stat(file); info.Mode() != 0o664 || string(ignore) != "*\n" {
		t.Errorf("mode %v, .gitignore %q", info.Mode(), ignore)
	}
}

// dieAfter abandons a write after some steps, and reports whether it had that many.
func dieAfter(t *testing.T, s *Store, c Change, steps int) (died bool) {
	s = reopen(t, s)
	s.step = func() {
		if steps--; steps == 0 {
			died = true
			runtime.Goexit()
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = s.Write(c) })
	wg.Wait()
	return died
}

func TestAnAppendHappensOnceWhereverItDies(t *testing.T) {
	for steps, died := 1, true; died; steps++ {
		s, c := newStore(t), Change{ID: "task/1", Key: "log", Markdown: "mine", Append: true}
		write(t, s, Change{Key: "log", Markdown: strings.Repeat("long ", smallNote)})
		died = dieAfter(t, s, c, steps)
		write(t, s, Change{Key: "log", Markdown: "theirs", Append: true})
		dieAfter(t, s, c, 2)
		must(t, s.Prune(later(0)))
		result := write(t, s, c)
		write(t, s, Change{Key: "log", Markdown: "theirs", Append: true})
		if again, got := write(t, s, c), textOf(t, s, "log"); again != result || strings.Count(got, "mine") != 1 ||
			strings.Count(got, "theirs") != 2 {
			t.Errorf("step %d: %v, %v, %q", steps, result, again, got[5*smallNote-1:])
		}
		if got := history(t, s, "log"); len(got) != 3 {
			t.Errorf("step %d: %v", steps, got)
		}
	}
}

func TestADeletionHappensOnceWhereverItDies(t *testing.T) {
	for steps, died := 1, true; died; steps++ {
		s, c := newStore(t), Change{ID: "1", Key: "a", Delete: true}
		write(t, s, Change{Key: "a", Markdown: "old"})
		died = dieAfter(t, s, c, steps)
		wasDone := write(t, s, Change{Key: "a", Markdown: "new", Force: true}).Before == ""
		must(t, s.Prune(later(0)))
		result := write(t, s, c)
		if version, _ := s.Version("a"); (version != "") != wasDone || result.Before == "" || result.After != "" {
			t.Errorf("step %d: done before %v, now %q, %v", steps, wasDone, version, result)
		}
	}
}

func TestWritersThatShareAFolderLoseNothing(t *testing.T) {
	s := newStore(t)
	stores := []*Store{s, reopen(t, s), reopen(t, s)}
	var wg sync.WaitGroup
	for n := range 32 {
		wg.Go(func() {
			id, s := fmt.Sprint(n/2), stores[n%3]
			_, err := s.Write(Change{ID: id, Key: "log", Markdown: "entry " + id, Append: true})
			if hits, _, searchErr := s.Search(t.Context(), Query{Words: "entry"}); err != nil || len(hits) != 1 {
				t.Error(err, searchErr, hits)
			}
		})
	}
	wg.Wait()
	if got := textOf(t, s, "log"); strings.Count(got, "entry") != 16 {
		t.Error(got)
	}
}

func TestEveryVersionCanBeRestoredExactly(t *testing.T) {
	s, long := newStore(t), strings.Repeat("long ", smallNote)
	byHand(t, s.dir, "a.json", "")
	var versions []string
	for _, c := range []Change{{Force: true, Markdown: long}, {Append: true, Markdown: "b"},
		{Append: true, Markdown: "c"}, {Force: true, Markdown: "d" + long}, {Delete: true}} {
		c.Key = "a"
		versions = append([]string{write(t, s, c).Before}, versions...)
	}
	revisions := history(t, s, "a")
	if len(revisions) != 5 || !revisions[0].Deleted || revisions[1].Deleted || revisions[0].Size < int64(len(long)) {
		t.Fatal(revisions)
	}
	for i, r := range revisions {
		must(t, s.Restore("a", r.ID))
		if got, _ := s.Version("a"); got != versions[i] {
			t.Errorf("revision %d is %s, want %s", i, got, versions[i])
		}
	}
	must(t, s.Restore("a", ""))
	if got, _ := s.Version("a"); got != versions[3] {
		t.Error("the last restore was not undone")
	}
	wantPlain(t, s.Restore("a", "../x"), "no such revision")
}

func historySize(t *testing.T, s *Store) (size int64) {
	must(t, filepath.Walk(filepath.Join(s.dir, historyDir), func(_ string, info fs.FileInfo, err error) error {
		if !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestAppendsShareOneCopy(t *testing.T) {
	s := newStore(t)
	must(t, s.Put("log", jsonhtl.Note{}.Append(strings.Repeat("long ", 10_000))))
	for range 20 {
		write(t, s, Change{Key: "log", Markdown: "entry", Append: true})
	}
	if size := historySize(t, s); size > 60_000 {
		t.Errorf("the history of a 50 kB note takes %d bytes", size)
	}
}

func TestPruneGoesByAgeAndKeepsTheNewest(t *testing.T) {
	s := newStore(t)
	for n := range 12 {
		write(t, s, Change{Key: "a", Markdown: strings.Repeat(fmt.Sprint(n, " "), smallNote), Force: true})
	}
	write(t, s, Change{Key: "never replaced"})
	must(t, s.Prune(later(89)))
	full := historySize(t, s)
	if got := history(t, s, "a"); len(got) != 11 {
		t.Error(got)
	}
	must(t, s.Prune(later(91)))
	kept := history(t, s, "a")
	if len(kept) != keepNewest || historySize(t, s) > full*2/3 {
		t.Error(kept, historySize(t, s), full)
	}
	must(t, s.Restore("a", kept[keepNewest-1].ID))
	if got := textOf(t, s, "a"); !strings.HasPrefix(got, "6 6") {
		t.Errorf("got %.20s", got)
	}
}
