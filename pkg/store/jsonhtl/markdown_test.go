package jsonhtl

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const rich = `[
	{"para": "Intro.", "id": "top"},
	{"section": {"title": "Garden", "content": [
		{"list": {"label": "Beds", "items": ["Leeks", ["Red ", {"strong": "kale"}]], "style": "tick"}},
		{"image": {"format": "png", "data": "AAAA", "alt": "The plan"}},
		{"section": {"title": "Shed", "content": "Locked."}}]}},
	{"details": {"summary": "Costs",
		"content": {"table": {"caption": "May", "columns": ["What"], "rows": [["a|b", 12]]}}}},
	{"chart": {"points": [1, 2]}}]`

func TestMarkdownBecomesBlocks(t *testing.T) {
	for markdown, want := range map[string]string{
		"## Diet\r\n\r\nNo `nuts`.": `[{"heading": {"level": 2, "text": "Diet"}}, {"para": ["No ", ` +
			`{"code": "nuts"}, "."]}]`,
		"__a__ _b_ [c](<d e>)\nnext <br>": `[{"para": [{"bold": "a"}, " ", {"em": "b"}, " ", {"link": {"href": ` +
			`"d e", "text": "c"}}, "\nnext <br>"]}]`,
		"* a\n\n* *b*":       `[{"list": {"items": ["a", [{"em": "b"}]]}}]`,
		"1) a\n2) b":         `[{"list": {"ordered": true, "items": ["a", "b"]}}]`,
		"- [x] done":         `[{"list": {"items": ["[x] done"]}}]`,
		"~~~go\nx\n\ny\n~~~": `[{"codeblock": {"lang": "go", "body": "x\n\ny"}}]`,
		"Sums\na|b\n-|-:\n1\\|2|": `[{"para": ["Sums"]}, {"table": {"columns": ["a", "b"], "rows": ` +
			`[["1|2", ""]]}}]`,
		" \n": `[]`,
	} {
		wantContent(t, Note{}.Rewrite(markdown), want)
	}
}

func TestMarkdownWithoutABlockComesBackAsTyped(t *testing.T) {
	for _, markdown := range []string{
		"- a\n  - b\n- c", "> quoted\n> twice", "5. five\n6. six", "<div a=\"b\">\nhi\n</div>", "one  \ntwo", "---",
		"![alt](cat.png)", `[a](b "title")`, "[a][1]\n\n[1]: people/bo", "|a|\n|-|\n|1|surplus|",
		"```go title=x\ny\n```",
		`C:\dir\*.txt a_b 2 * 3 \*not\* &amp;`, "~~gone~~", "    indented", "`` a`b ``", "**bold [link](x)**",
	} {
		if got := (Note{}).Rewrite("# Top\n\n" + markdown); got.Markdown() != "# Top\n\n"+markdown ||
			len(got.Content) < 2 {
			t.Errorf("%q came back as %s", markdown, got.Marshal())
		}
	}
}

func TestEveryKindIsShown(t *testing.T) {
	n := withContent(t, rich)
	image := placeholder(n.Content[1].get("section").get("content").items[1])
	want := "Intro.\n\n## Garden\n\nBeds\n\n- Leeks\n- Red **kale**\n\n" + image +
		"\n\n### Shed\n\nLocked.\n\n**Costs**\n\nMay\n\n" +
		"| What |  |\n|---|---|\n| a\\|b | 12 |\n\n" + placeholder(n.Content[3])
	if got := n.Markdown(); got != want || !strings.HasSuffix(image, ": The plan]") {
		t.Errorf("got %s", got)
	}
}

func TestBlockKeysMayHaveAnyCaseAndStraySpaces(t *testing.T) {
	sloppy := withContent(t, `[{"Heading ": {"Level": 3, "TEXT": "a"}}, {"Para": {" Bold": "b"}}]`)
	if got := sloppy.Markdown(); got != "### a\n\n**b**" {
		t.Errorf("got %q", got)
	}
}

func TestRewriteKeepsWhatDidNotChange(t *testing.T) {
	n := withContent(t, rich)
	wantContent(t, n.Rewrite(n.Markdown()+"\n\nMore."), strings.TrimSuffix(rich, "]")+`, {"para": ["More."]}]`)

	edited := n.Rewrite(strings.Replace(n.Markdown(), "## Garden", "## Plot", 1))
	for _, want := range []string{`"style": "tick"`, `"data": "AAAA"`, `"title": "Shed"`, `"level": 3`,
		`"caption": "May"`} {
		if strings.Count(string(edited.Marshal()), want) != 1 {
			t.Errorf("want one %s in %s", want, edited.Marshal())
		}
	}
	if want := strings.Replace(n.Markdown(), "Garden", "Plot", 1); edited.Markdown() != want {
		t.Errorf("got %s", edited.Markdown())
	}
}

func TestRewriteKeepsNeighbouringListsApart(t *testing.T) {
	const lists = `{"list": {"items": "a", "id": 1}}, {"list": {"items": "b", "id": 2}}`
	n := withContent(t, "["+lists+"]")
	wantContent(t, n.Rewrite("New.\n\n"+n.Markdown()), `[{"para": ["New."]}, `+lists+"]")
}

func TestPicturesFollowTheirPlaceholderOrGoLast(t *testing.T) {
	const svg, chart = `{"svg": {"body": "<svg/>"}}`, `{"chart": 1}`
	n := withContent(t, `[{"para": ["a", `+svg+`]}, {"details": {"content": `+chart+`}}]`)
	wantContent(t, n.Rewrite("b"), `[{"para": ["b"]}, `+svg+","+chart+"]")
	n = withContent(t, "["+svg+","+svg+"]")
	wantContent(t, n.Rewrite("- a\n"+placeholder(n.Content[0])+"\nb"),
		`[{"list": {"items": ["a"]}}, `+svg+`, {"para": ["b"]}, `+svg+"]")
}

func TestEditsKeepOtherKeysAndLeaveTheOriginalAlone(t *testing.T) {
	n := mustParse(t, `{"title": "T", "model": "mini", "content": "*a*"}`)
	for _, got := range []Note{n.Append("b"), n.Rewrite("*a*\n\nb")} {
		if got.Title != "T" || string(got.Extra["model"]) != `"mini"` {
			t.Errorf("got %s", got.Marshal())
		}
		wantContent(t, Note{Content: got.Content}, `[{"para": ["*a*"]}, {"para": ["b"]}]`)
	}
	wantContent(t, Note{Content: n.Content}, `"*a*"`)
}

func TestLinksAreKeysInOrder(t *testing.T) {
	n := withContent(t, `[{"para": ["Look!", {"link": {"href": "Trip: Rome", "text": "]"}}, {"code": `+
		`"[x](code)"}]}]`).Append(
		"[a](b/a) [w](https://example.org) [m](mailto:a@example.org) [t](#top)\n\n- x\n  - " +
			"[c](./c%20d.json#part) [a](b/a)\n\n```\n[x](fenced)\n```")
	if got := n.Links(); !slices.Equal(got, []string{"Trip: Rome", "b/a", "c d"}) {
		t.Errorf("got %q", got)
	}
}

func TestMemoryGrowsNoFasterThanTheNote(t *testing.T) {
	for name, markdown := range map[string]string{
		"a ragged table": strings.Repeat("|a", 400) + "|\n" + strings.Repeat("|-", 400) + strings.Repeat("\nx", 400),
		"deep lists":     strings.Repeat("- ", 5000) + "x",
		"deep quotes":    strings.Repeat(">", 5000) + "x",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := Note{}.Rewrite(markdown).Markdown()
		runtime.ReadMemStats(&after)
		if used := int(after.TotalAlloc - before.TotalAlloc); got != markdown || used > 1000*len(markdown) {
			t.Errorf("%s: %d bytes took %d, and came back as %d", name, len(markdown), used, len(got))
		}
	}
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func checkRoundTrip(t rapid.TB, markdown string) {
	saved, err := Parse(Note{}.Rewrite(markdown).Marshal())
	first := saved.Markdown()
	if err != nil || !slices.Equal(words(first), words(markdown)) {
		t.Fatalf("%q came back as %q, %v", markdown, first, err)
	}
	if second := (Note{}).Rewrite(first).Markdown(); second != first {
		t.Fatalf("%q became %q and then %q", markdown, first, second)
	}
}

var markdownSoup = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"tea", "Zoë", "東京", "7", " ", "  ", "\t", "\n", "\n\n", "\r\n", "\n- ", "\n  - ", "\n* ", "\n1. ", "\n5. ",
		"\n> ", "\n## ", "\n===", "[ ] ",
		"\n```", "\n~~~", "`", "*", "**", "_", `\`, "|", "\n|a|b|\n|-|-|\n", "[", "](key)", "![", "\n[r]: x", "<b>",
		"<!--", "-->", "&amp;",
	}), 0, 40).Draw(t, "parts"), "")
})

func TestWordsSurviveAndASecondRoundTripChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, markdownSoup.Draw(t, "markdown")) })
}

func TestRewritingAnExistingNoteKeepsEveryWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := Note{}.Append(markdownSoup.Draw(t, "first")).Append(markdownSoup.Draw(t, "second"))
		markdown := markdownSoup.Draw(t, "before") + n.Markdown() + markdownSoup.Draw(t, "after")
		if got := n.Rewrite(markdown).Markdown(); !slices.Equal(words(got), words(markdown)) {
			t.Fatalf("%q came back as %q", markdown, got)
		}
	})
}

func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{"# a\n\n- b\n  - c\n\n* d", "a|b\n-|-\n`c`|*d*", "> [a](b) <i>\n\n```x\ny",
		"[a]: b\n1. c\n\n\td"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, markdown string) {
		if utf8.ValidString(markdown) {
			checkRoundTrip(t, markdown)
		}
	})
}
