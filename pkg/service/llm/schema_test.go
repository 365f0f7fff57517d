package llm

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type colour string

func (colour) Enum() []string { return []string{"red", "blue"} }

type item struct {
	Count uint8    `json:"count"`
	Tags  []colour `json:"tags,omitempty"`
}

type base struct {
	Note string `json:"note" jsonschema:"a scratch pad"`
}

type answer struct {
	base
	Items  []item  `json:"items"`
	Best   *item   `json:"best"`
	Colour *colour `json:"colour"`
	Done   bool    `json:"done"`
	Local  string  `json:"-"`
}

func TestSchemaIsStrictOrderedAndCompact(t *testing.T) {
	want := strings.NewReplacer("\n", "", "\t", "").Replace(`{"type":"object","properties":{
		"note":{"type":"string"},
		"items":{"type":"array","items":{"type":"object","properties":{
			"tags":{"type":"array","items":{"type":"string","enum":["red","blue"]}}},
			"required":["tags"],"additionalProperties":false}},
		"best":{"type":["object","null"],"properties":{"count":{"type":"integer"}},
			"required":["count"],"additionalProperties":false},
		"colour":{"type":["string","null"],"enum":["red","blue",null]}},
		"required":["note","items","best","colour"],"additionalProperties":false}`)
	if got := string(NewSchema[answer]("Answer", "done", "items.count", "best.tags").json); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSchemaPanicsOnAProgrammersMistake(t *testing.T) {
	for name, build := range map[string]func(){
		"unknown path": func() { NewSchema[answer]("A", "best.size") },
		"map":          func() { NewSchema[struct{ M map[string]int }]("A") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			build()
		})
	}
}

func TestDecodeToleratesWhatIsHarmless(t *testing.T) {
	s, green := NewSchema[answer]("Answer", "best.tags"), colour("green")
	for content, want := range map[string]answer{
		"```json\r\n{\"done\":true}\r\n```\n":   {Done: true},
		"```\n{\"note\":\"```\"}```":            {base: base{"```"}},
		`{"note":null,"items":null}`:            {},
		`{"colour":"green"}`:                    {Colour: &green},
		`{"best":{"count":3.0}}`:                {Best: &item{Count: 3}},
		`{"best":{"tags":["red"]},"best":{}}  `: {Best: &item{}},
	} {
		if got, err := Decode[answer](s, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", content, got, err)
		}
	}
}

func TestDecodeTellsTheModelWhatToMend(t *testing.T) {
	s := NewSchema[answer]("Answer", "done", "items.tags")
	for content, want := range map[string]string{
		`Sure! {"note":"x"}`:           "one JSON object",
		`{"note":"x"}{"note":"y"}`:     "one JSON object",
		`[]`:                           "one JSON object",
		`{}`:                           "empty",
		`null`:                         "empty",
		`{"done":true}`:                `no property "done": use only note, items, best, colour`,
		`{"Note":"x"}`:                 `no property "Note"`,
		`{"items":[{},{"tags":[]}]}`:   `items[1] has no property "tags"`,
		`{"items":{}}`:                 "items must be of type array",
		`{"best":{"count":1.5}}`:       "best.count must be of type integer",
		`{"best":{"tags":["a",true]}}`: "best.tags[1] must be of type string",
	} {
		if _, err := Decode[answer](s, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestDecodeReadsEveryValueOfItsType(t *testing.T) {
	s := NewSchema[answer]("Answer")
	rapid.Check(t, func(t *rapid.T) {
		data, _ := json.Marshal(answer{base: base{rapid.String().Draw(t, "note")},
			Items: rapid.Make[[]item]().Draw(t, "items")})
		got, err := Decode[answer](s, string(data))
		if again, _ := json.Marshal(got); err != nil || string(again) != string(data) {
			t.Fatalf("%s became %s, %v", data, again, err)
		}
	})
}

func FuzzDecodeNeverFillsAnOmittedProperty(f *testing.F) {
	f.Add(`{"note":"x","best":{"count":1,"tags":["red"]},"best":{}}`)
	f.Add("```json\n{\"DONE\":true}\n```")
	s := NewSchema[answer]("Answer", "done", "best.tags")
	f.Fuzz(func(t *testing.T, content string) {
		if got, _ := Decode[answer](s, content); got.Done || got.Best != nil && got.Best.Tags != nil {
			t.Errorf("got %+v", got)
		}
	})
}
