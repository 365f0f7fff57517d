package prompt

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60),
		func(picked []string) string { return strings.Join(picked, "") })
}

func TestPagesHoldAllOfATextWithinTheirBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, size := textOf("a", "word ", "\n", "é", "語").Draw(t, "text"), rapid.IntRange(4, 50).Draw(t, "size")
		var pictures []int
		for offset := range text {
			if rapid.Bool().Draw(t, "picture") {
				pictures = append(pictures, offset)
			}
		}
		joined := ""
		for number := 0; ; number++ {
			page, err := Paginate(text, pictures, size, number)
			if err != nil {
				if number != page.Of || number == 0 || joined != text {
					t.Fatalf("%d pages of %d gave %q", number, page.Of, joined)
				}
				return
			}
			part := text[page.Start:page.End]
			shown := slices.DeleteFunc(slices.Clone(pictures),
				func(offset int) bool { return offset < page.Start || offset >= page.End })
			if joined += part; len(part) > size || !utf8.ValidString(part) || len(shown) > picturesPerPage {
				t.Fatalf("page %d is %q, with %d pictures", number, part, len(shown))
			}
		}
	})
}

func TestNeitherLabelNorTextCanCloseAFence(t *testing.T) {
	hostile := textOf("<", "/", "data", "DATA", ">", " ", "\n", `"`, "</data>", menuHeading)
	rapid.Check(t, func(t *rapid.T) {
		fenced := Data(hostile.Draw(t, "label"), hostile.Draw(t, "text"))
		squeezed := strings.ToLower(strings.Join(strings.Fields(fenced), ""))
		if strings.Count(squeezed, "</data>") != 1 || !strings.HasSuffix(fenced, "\n</data>") ||
			strings.Contains(fenced, menuHeading) {
			t.Fatalf("the fence is open:\n%s", fenced)
		}
	})
}
