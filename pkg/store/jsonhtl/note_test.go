package jsonhtl

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func mustParse(t testing.TB, data string) Note {
	t.Helper()
	n, err := Parse([]byte(data))
	if err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return n
}

func withContent(t testing.TB, content string) Note {
	t.Helper()
	return mustParse(t, `{"content": `+content+`}`)
}

func wantContent(t *testing.T, n Note, content string) {
	t.Helper()
	if got, want := n.Marshal(), withContent(t, content).Marshal(); string(got) != string(want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestParseReadsNotesAsEditorsSaveThem(t *testing.T) {
	const clean = "{\n\"title\": \"Café\",\n\"content\": \"Open.\"\n}"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, saved := range []string{"\ufeff" + clean, little, big, strings.ReplaceAll(clean, "\n", "\r\n"),
		`{" TITLE": "Café", "Content ": "Open."}`} {
		if got := mustParse(t, saved); !reflect.DeepEqual(got, mustParse(t, clean)) {
			t.Errorf("%q gave %+v", saved, got)
		}
	}
}

func TestParseSaysWhereAFileIsWrong(t *testing.T) {
	for data, want := range map[string]string{
		"{\n \"é\": 1,\n \"é\" 2}":    "line 3, column 6: bad JSON",
		"{\n \"title\": \"caf\xe9\"}": "line 2, column 15: this is not UTF-8",
		"":                            "line 1, column 1: bad JSON",
		"[]":                          "is a JSON object",
		"null":                        "is a JSON object",
		`{"content": ` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}": "column 13: this value is nested",
	} {
		_, err := Parse([]byte(data))
		if _, ok := errors.AsType[*SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", data, err, want)
		}
	}
}

func TestAKeyInTwoSpellingsKeepsBoth(t *testing.T) {
	n := mustParse(t, string(mustParse(t, `{"content ": "other", "content": "exact", "title": 7}`).Marshal()))
	if n.Markdown() != "exact" || string(n.Extra["content "]) != `"other"` || string(n.Extra["title"]) != "7" {
		t.Errorf("got %s", n.Marshal())
	}
}

func TestMarshalIsReadableAndKeepsOrderAndNumbers(t *testing.T) {
	n := mustParse(t, `{"z":{"b":1.50,"a":12345678901234567890},"content":[{"para":["<b> & é"],"id":null}],`+
		`"title":"T","a":[]}`)
	const want = `{
  "title": "T",
  "a": [],
  "z": {
    "b": 1.50,
    "a": 12345678901234567890
  },
  "content": [
    {"para": ["<b> & é"], "id": null}
  ]
}
`
	if got := string(n.Marshal()); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"content": ` + rich + `}`, `{"Title": "", "CONTENT": "x", "n": 1e9}`,
		"\xff\xfe{\x00}\x00", `{"content": {"table": [[1], 2]}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Parse(data)
		if err != nil {
			return
		}
		saved := n.Marshal()
		if again := mustParse(t, string(saved)); again.Markdown() != n.Markdown() || again.Title != n.Title {
			t.Errorf("saving changed the note: %s", saved)
		}
		if edited := n.Rewrite("New.\n\n" + n.Markdown()); !json.Valid(edited.Marshal()) ||
			len(edited.Links()) > len(data) {
			t.Errorf("bad rewrite: %s", edited.Marshal())
		}
	})
}
