package notes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"envoy/pkg/words"
)

const (
	snippetSize = 120       // characters
	shortNote   = 400       // bytes of text; a note up to this size is shown whole
	longNote    = 256 << 10 // bytes of file; a larger note is not parsed for a snippet
)

// Query asks for notes that hold any of Words, which may be any text.
type Query struct {
	Words         string
	Prefix        string // only keys that start with it, such as "public/"
	Offset, Limit int    // Limit defaults to 10
}

// Hit is a note that matched. Snippet is one line from around the match.
type Hit struct {
	Key     string `json:"key"`
	Title   string `json:"title"`
	Snippet string `json:"snippet"`
}

// Search returns a page of hits, best first, and whether more follow. It sees
// hand edits made before the Store's first search, and all the Store's writes.
func (s *Store) Search(ctx context.Context, q Query) (hits []Hit, more bool, err error) {
	q.Prefix, q.Limit = norm.NFC.String(q.Prefix), cmp.Or(min(max(q.Limit, 0), 1<<30), 10)
	terms := sync.OnceValue(func() []string { return words.Terms(q.Words) })
	err = s.withRoot(func(root *os.Root) error {
		keys, err := s.index.find(ctx, root, q, terms)
		more = len(keys) > q.Limit
		for _, key := range keys[:min(len(keys), q.Limit)] {
			if info, err := root.Stat(fileOf(root, key)); err == nil && info.Size() > longNote {
				hits = append(hits, Hit{Key: key, Snippet: "… (a long note)"})
			} else if n, err := readNote(root, key); err == nil {
				hits = append(hits, Hit{key, n.Title, snippet(n.Markdown(), terms())})
			}
		}
		return err
	})
	if unlessMissing(err) != nil {
		return nil, false, fmt.Errorf("search notes: %w", err)
	}
	return hits, more, nil
}

// snippet is a short note whole, and else the passage that holds the most of terms.
func snippet(text string, terms []string) string {
	if len(strings.Join(strings.Fields(text), " ")) <= shortNote {
		return words.Passage(text, terms, shortNote)
	}
	return words.Passage(text, terms, snippetSize)
}
