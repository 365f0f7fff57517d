package notes

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"envoy/pkg/words"
)

func search(t *testing.T, s *Store, q Query) (keys []string) {
	t.Helper()
	hits, _, err := s.Search(t.Context(), q)
	must(t, err)
	for _, hit := range hits {
		keys = append(keys, hit.Key)
	}
	return keys
}

func wantHits(t *testing.T, s *Store, words string, want ...string) {
	t.Helper()
	if got := search(t, s, Query{Words: words}); !slices.Equal(got, want) {
		t.Errorf("%.40q found %q, want %q", words, got, want)
	}
}

func library(t *testing.T) *Store {
	s := newStore(t)
	for key, data := range map[string]string{
		"boiler":       `{"content": "Serviced in May."}`,
		"house":        `{"content": "The boiler is in the cellar."}`,
		"public/hours": `{"title": "Café", "content": "Große Straße, by the boiler works, which is a long way off."}`,
		"trip":         `{"content": "来週は東京のホテルに泊まります"}`,
		"capital":      `{"content": "北京以东"}`,
		"band":         `{"content": "Who"}`,
		"envoy/start":  `{"content": "boiler"}`,
		"broken":       `{"content": "boiler"`,
	} {
		byHand(t, s.dir, key+ext, data)
	}
	return s
}

func TestSearchRanksAndForgivesSpelling(t *testing.T) {
	s := library(t)
	wantHits(t, s, "boilers", "boiler", "house", "public/hours")
	wantHits(t, s, "CAFE", "public/hours")
	wantHits(t, s, "strasse", "public/hours")
	wantHits(t, s, "東京の天気", "trip")
	wantHits(t, s, "ﾎﾃﾙ", "trip")
	wantHits(t, s, "Hello, who is servicing the zeppelin? "+strings.Repeat("filler ", 10_000), "boiler")
	wantHits(t, s, "who", "band")
	wantHits(t, s, "broken start")
}

func TestQuerySyntaxIsJustText(t *testing.T) {
	s := library(t)
	wantHits(t, s, `title:"cellar* NEAR( ^ NOT - '; --`+"\x00\xff", "house")
	for _, empty := range []string{"", `"`, "\u0301"} {
		wantHits(t, s, empty)
	}
	for r := range rune(0x20000) {
		if unicode.In(r, unicode.L, unicode.N, unicode.M) && strings.Contains(words.Fold(string(r)), `"`) {
			t.Errorf("%U folds to a quote", r)
		}
	}
}

func TestSearchPagesAndKeepsToAPrefix(t *testing.T) {
	s := library(t)
	for offset, want := range []string{"boiler", "house", "public/hours"} {
		hits, more, err := s.Search(t.Context(), Query{Words: "boiler", Offset: offset, Limit: 1})
		if err != nil || len(hits) != 1 || hits[0].Key != want || more != (offset < 2) {
			t.Error(offset, hits, more, err)
		}
	}
	for prefix, want := range map[string][]string{"public/": {"public/hours"}, "%": nil, "hours": nil} {
		if got := search(t, s, Query{Words: "boiler", Prefix: prefix, Limit: 1}); !slices.Equal(got, want) {
			t.Error(prefix, got)
		}
	}
}

func TestASnippetIsOneLineAroundTheMatch(t *testing.T) {
	s, padding := newStore(t), strings.Repeat("and só on\n\n", 50)
	write(t, s, Change{Key: "a", Title: "T", Markdown: padding + "Résumés wanted " + padding})
	hits, _, err := s.Search(t.Context(), Query{Words: "resume"})
	must(t, err)
	if got := hits[0].Snippet; hits[0].Title != "T" || !strings.Contains(got, "on Résumés wanted") ||
		len([]rune(got)) > snippetSize+1 {
		t.Errorf("got %q", got)
	}
}

func TestSearchSeesOwnWritesAtOnceAndHandEditsNextRun(t *testing.T) {
	s := library(t)
	wantHits(t, s, "cellar", "house")
	write(t, s, Change{Key: "house", Markdown: "Attic.", Force: true})
	write(t, s, Change{Key: "envoy/x", Markdown: "Attic."})
	write(t, s, Change{Key: "band", Delete: true})
	wantHits(t, s, "cellar band")
	wantHits(t, s, "attic", "house")

	byHand(t, s.dir, "broken.json", `{"content": "attic"}`)
	must(t, os.Remove(filepath.Join(s.dir, "house.json")))
	if hits, more, err := reopen(t, s).Search(t.Context(), Query{Words: "attic", Limit: 1}); len(hits) != 1 ||
		hits[0].Key != "broken" || more {
		t.Error(hits, more, err)
	}
}

func TestNoIndexIsMadeUntilThereIsANote(t *testing.T) {
	s := newStore(t)
	write(t, s, Change{Key: "envoy/start", Markdown: "tea"})
	wantHits(t, s, "tea")
	if _, err := os.Stat(s.index.path); err == nil {
		t.Error("there is an index")
	}
	write(t, s, Change{Key: "a", Markdown: "tea"})
	wantHits(t, s, "tea", "a")
	if info, err := os.Stat(s.index.path); err != nil || info.Mode() != 0o600 || info.Size() == 0 {
		t.Error(info, err)
	}
}

func TestAUselessIndexIsRebuilt(t *testing.T) {
	s := library(t)
	byHand(t, s.index.path, "", strings.Repeat("not a database", 500))
	wantHits(t, s, "cellar", "house")
	must(t, s.Close())

	must(t, os.Truncate(s.index.path, 9000))
	wantHits(t, s, "cellar", "house")
	must(t, s.Close())

	db, err := sql.Open("sqlite", "file:"+url.PathEscape(s.index.path))
	must(t, err)
	_, err = db.Exec(`ALTER TABLE files1 RENAME TO files0`)
	must(t, errors.Join(err, db.Close()))
	wantHits(t, s, "cellar", "house")
}

func TestACancelledSearchDoesNoHarm(t *testing.T) {
	s := library(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := s.Search(ctx, Query{Words: "cellar"}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	wantHits(t, s, "cellar", "house")
}
