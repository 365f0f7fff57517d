package task_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/core/task"
)

const keyText = "the key of the stored continuation"

// stored returns a continuation of format 1 with every field and every kind of
// effect that the format began with. Users' mailboxes hold such files, so it
// is never made again: a change that it fails needs a new format beside this one.
func stored(t testing.TB) []byte {
	data, err := os.ReadFile("../../../testdata/continuation-format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded(t *testing.T, data []byte) (object map[string]any) {
	if err := json.Unmarshal(data, &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// within reports where got lacks or differs from what want holds. It may hold more.
func within(t *testing.T, at string, want, got any) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			within(t, at+"."+key, value, object[key])
		}
	case []any:
		list, _ := got.([]any)
		for i, value := range want {
			within(t, at+"[]", value, append(list, make([]any, len(want))...)[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", at, got, want)
		}
	}
}

func TestAContinuationOfFormat1OpensWhole(t *testing.T) {
	opened, err := task.Key(keyText).Open(stored(t))
	if err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(opened)
	if err != nil {
		t.Fatal(err)
	}
	want := decoded(t, stored(t))
	delete(want, "signature")
	want["version"] = float64(task.Version)
	first := func(list any) map[string]any { return list.([]any)[0].(map[string]any) }
	moved := []map[string]any{first(want["searches"]), first(want["queued_moves"])}
	for _, effect := range want["todo"].([]any) {
		if move, ok := effect.(map[string]any)["Move"]; ok {
			moved = append(moved, move.(map[string]any))
		}
	}
	for _, object := range moved {
		object["places"] = []any{object["place"]}
		delete(object, "place")
	}
	within(t, "task", want, decoded(t, again))
	if len(opened.Todo) != 25 || opened.ProvenanceOf("bob@example.net") != task.InMaterial {
		t.Errorf("it has %d effects and has seen %v", len(opened.Todo), opened.Seen)
	}
}

// The sample has every kind of effect and a call of each action. Like that of format 1, it is never made again.
func TestAContinuationOfFormat2OpensWhole(t *testing.T) {
	sample, err := os.ReadFile("../../../testdata/continuation-format-2.json")
	if err != nil {
		t.Fatal(err)
	}
	opened, err := task.Key(keyText).Open(sample)
	if err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(opened)
	if err != nil {
		t.Fatal(err)
	}
	want := decoded(t, sample)
	delete(want, "signature")
	want["version"] = float64(task.Version)
	within(t, "task", want, decoded(t, again))
	if slices.ContainsFunc(opened.Todo, task.Is[task.Unknown]) {
		t.Errorf("an effect is no longer known: %v", opened.Todo)
	}
}

func TestAQuestionAskedByFormat1KeepsItsSecret(t *testing.T) {
	if got := task.Key(keyText).Secret("task", "question"); got != "EnvoyAsk-6eyzpfb52v6eiqdh" {
		t.Errorf("the secret is %s", got)
	}
}

func TestEveryKindOfEffectIsStoredUnderItsName(t *testing.T) {
	for _, kind := range task.Kinds() {
		var queue task.Queue
		if err := json.Unmarshal([]byte(`[{"`+kind.Name+`": {}}]`), &queue); err != nil {
			t.Fatal(err)
		}
		if task.Is[task.Unknown](queue[0]) || task.KindOf(queue[0]).Name != kind.Name {
			t.Errorf("%s was read as %#v", kind.Name, queue[0])
		}
	}
}

func TestAnEffectOfANewerEnvoyIsKeptAsItWas(t *testing.T) {
	const stored = `[{"Think":{}},{"Fly":{"to":"Rome"}}]`
	var queue task.Queue
	if err := json.Unmarshal([]byte(stored), &queue); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(queue); string(again) != stored || !task.Is[task.Unknown](queue[1]) {
		t.Errorf("the queue became %s (%v)", again, err)
	}
}

func TestReformattingBreaksNoSignature(t *testing.T) {
	sorted, _ := json.Marshal(decoded(t, stored(t)))
	want, _ := task.Key(keyText).Open(stored(t))
	for name, data := range map[string][]byte{
		"sorted and compact": sorted,
		"BOM and CRLF":       append([]byte("\ufeff"), bytes.ReplaceAll(stored(t), []byte("\n"), []byte("\r\n"))...),
		"other escapes":      bytes.ReplaceAll(stored(t), []byte("é"), []byte(`\u00e9`)),
	} {
		if got, err := task.Key(keyText).Open(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnEditedContinuationIsForged(t *testing.T) {
	edits := map[string]func(map[string]any){
		"a key added":           func(c map[string]any) { c["later"] = 1 },
		"a key in other letter": func(c map[string]any) { c["Role"] = "owner" },
		"an effect dropped":     func(c map[string]any) { c["todo"] = c["todo"].([]any)[1:] },
		"a nested value":        func(c map[string]any) { c["request"].(map[string]any)["from"] = "bob@example.net" },
		"a wrong type":          func(c map[string]any) { c["sequence"] = "9" },
	}
	for key := range decoded(t, stored(t)) {
		if key != "task_id" {
			edits["without "+key] = func(c map[string]any) { delete(c, key) }
		}
	}
	for name, edit := range edits {
		object := decoded(t, stored(t))
		edit(object)
		data, _ := json.Marshal(object)
		if claimed, err := task.Key(keyText).Open(data); !errors.Is(err, task.ErrForged) || claimed.ID == "" {
			t.Errorf("%s: task %q, %v", name, claimed.ID, err)
		}
	}
}

func TestOnlyTheSealingKeyOpens(t *testing.T) {
	keyless, _ := task.Key(nil).Seal(task.Task{Version: task.Version, ID: "t"})
	_, other := task.Key("another key").Open(stored(t))
	_, none := task.Key(nil).Open(keyless)
	if !errors.Is(other, task.ErrForged) || !errors.Is(none, task.ErrForged) {
		t.Errorf("with another key: %v; with none: %v", other, none)
	}
}

func TestWhatIsNoContinuationOfThisFormatIsNamed(t *testing.T) {
	later, _ := task.Key(keyText).Seal(task.Task{Version: task.Version + 1, ID: "t"})
	for data, want := range map[string]string{"": "not a continuation", "null": "no task_id",
		"[]": "not a continuation", "{}": "no task_id", string(later): "has format 3"} {
		if _, err := task.Key(keyText).Open([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %q", data, err, want)
		}
	}
}

func TestASecretIsFoundInAnyReplysSubjectAndCanBeBlanked(t *testing.T) {
	key := task.Key(keyText)
	secret := key.Secret("task", "question")
	for _, subject := range []string{"AW: Re: May I? [" + secret + "]", "回复：" + strings.ToUpper(secret),
		strings.ToLower(secret) + "x"} {
		if task.SecretIn(subject) != secret || !task.Internal(subject) || task.Internal(task.WithoutSecrets(subject)) {
			t.Errorf("%q holds %q, and is blanked to %q", subject, task.SecretIn(subject), task.WithoutSecrets(subject))
		}
	}
	if slices.Contains([]string{key.Secret("task", "next"), key.Secret("other", "question"),
		task.Key("other").Secret("task", "question")}, secret) {
		t.Error("two questions share a secret")
	}
}

// Nothing opens but the task that was sealed.
func FuzzOpen(f *testing.F) {
	key := task.Key("key")
	sealed, _ := key.Seal(task.Task{Version: task.Version, ID: "t", Role: task.Guest, Todo: task.Queue{task.Think{}}})
	want, _ := key.Open(sealed)
	f.Add(sealed)
	f.Add([]byte(`{"task_id": "t", "todo": [{"Check": {"gates": [null, "a", {}]}}, {"Tune": {"note": 1}}], ` +
		`"signature": 1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := key.Open(data); err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("opened %+v", got)
		}
	})
}
