package notes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"envoy/pkg/fault"
)

// formatOne returns a store over notes and a history of format 1. Users' folders
// hold such files, so they are never made again.
func formatOne(t *testing.T) *Store {
	s := newStore(t)
	must(t, os.CopyFS(s.dir, os.DirFS("../../../testdata/notes-format-1")))
	return s
}

func TestNotesAndHistoryOfFormatOneOpenWhole(t *testing.T) {
	s := formatOne(t)
	must(t, s.Restore("diary", ""))
	must(t, s.Restore("list", ""))
	for key, want := range map[string]string{
		"diary": strings.TrimSpace(strings.Repeat("A long day. ", 340)),
		"list":  "Buy milk.",
		"people/bo": "## Diet\n\nNo **walnuts**, and *little* `salt`. See [recipes](recipes/safe).\n\n- tea\n- " +
			"toast\n\n" +
			"| Day | Dish |\n|---|---|\n| Mon | Soup |\n\n```sh\nmake soup\n```",
	} {
		if got := textOf(t, s, key); got != want {
			t.Errorf("%s reads %q, want %q", key, got, want)
		}
	}
}

func TestHistoryOfANewerFormatIsLeftAlone(t *testing.T) {
	s := formatOne(t)
	entry := filepath.Join(historyOf("list"), "newer")
	byHand(t, s.dir, entry, `{"Version": 2}`)
	if err := s.Prune(later(1000)); fault.ClassOf(err) != fault.Setup {
		t.Errorf("pruning gave %v, want a setup fault", err)
	}
	_, err := os.Stat(filepath.Join(s.dir, entry))
	must(t, err)
}
