package notes

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// prose draws from a vocabulary of 400, so most notes match every word.
func prose(chance *rand.Rand, words int) string {
	var out strings.Builder
	for range words {
		n := chance.IntN(400)
		fmt.Fprintf(&out, "%co%cark ", 'a'+n/20, 'a'+n%20)
	}
	return out.String()
}

func overSizes(b *testing.B, run func(b *testing.B, dir, index string, chance *rand.Rand)) {
	for _, count := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir, chance := b.TempDir(), rand.New(rand.NewPCG(1, 2))
			for n := range count {
				byHand(b, dir, fmt.Sprintf("topic%d/note%d.json", n%50, n),
					fmt.Sprintf(`{"content": %q}`, prose(chance, 400)))
			}
			run(b, dir, filepath.Join(b.TempDir(), "index"), chance)
		})
	}
}

func firstSearch(b *testing.B, dir, index, words string) {
	s := Open(dir, index)
	defer s.Close()
	if hits, _, err := s.Search(b.Context(), Query{Words: words, Limit: 5}); err != nil || len(hits) != 5 {
		b.Fatal(hits, err)
	}
}

func BenchmarkSearchCold(b *testing.B) {
	overSizes(b, func(b *testing.B, dir, index string, chance *rand.Rand) {
		for b.Loop() {
			os.Remove(index)
			firstSearch(b, dir, index, prose(chance, 5))
		}
	})
}

func BenchmarkSearchAfterEdit(b *testing.B) {
	overSizes(b, func(b *testing.B, dir, index string, chance *rand.Rand) {
		firstSearch(b, dir, index, prose(chance, 5))
		for _, words := range []int{1, 5, 200} {
			b.Run(fmt.Sprintf("%dwords", words), func(b *testing.B) {
				for b.Loop() {
					byHand(b, dir, "topic0/note0.json", fmt.Sprintf(`{"content": %q}`, prose(chance, 400)))
					firstSearch(b, dir, index, prose(chance, words))
				}
			})
		}
	})
}

func BenchmarkSearchWithoutNotes(b *testing.B) {
	s := Open(b.TempDir(), filepath.Join(b.TempDir(), "index"))
	for b.Loop() {
		if _, _, err := s.Search(b.Context(), Query{Words: "When is the boiler due?"}); err != nil {
			b.Fatal(err)
		}
	}
}
