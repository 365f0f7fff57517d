package task

import (
	"encoding/json"
	"reflect"
)

// Traits says how an effect is treated by the loop that drives a task.
type Traits uint8

// The traits.
const (
	// Changes marks an effect that a dry run only pretends to perform.
	Changes Traits = 1 << iota
	// Free marks an effect that costs nothing and is harmless to repeat, so
	// that it needs no commit of its own.
	Free
	// Light marks an effect that does not count among the tasks working at once.
	Light
	// Housekeeping marks an effect that only keeps the mailbox in step with the task.
	Housekeeping
	// Owed marks an effect that still happens when the rest of the queue is dropped.
	Owed
	// Pure marks an effect that the engine applies by itself, with no input or output.
	Pure
)

// Kind describes one type of effect.
type Kind struct {
	// Name is the effect's key in the ledger and in continuations. It never changes.
	Name string
	// Words says what the effect does, for a person.
	Words  string
	Traits Traits
	zero   Effect
}

const upkeep = Changes | Light | Housekeeping

var kinds = []Kind{
	{"Think", "call the model", 0, Think{}},
	{"Prepare", "check the calls", Free, Prepare{}},
	{"Call", "call an action", Changes, Call{}},
	{"Read", "read", 0, Read{}},
	{"WriteNote", "write a note", Changes, WriteNote{}},
	{"Measure", "measure a file", Changes, Measure{}},
	{"WriteFile", "write a file", Changes, WriteFile{}},
	{"Freeze", "store attachments", Changes, Freeze{}},
	{"Send", "send a mail", Changes | Light, Send{}},
	{"FileCopy", "file a copy in Sent", upkeep | Free | Owed, FileCopy{}},
	{"Move", "move mail", Light, Move{}}, // a dry run still counts the mail
	{"Flag", "mark the request", upkeep | Free, Flag{}},
	{"Clone", "clone the repository", Changes, Clone{}},
	{"Exec", "run a command", Changes, Exec{}},
	{"Check", "check the gates", Changes, Check{}},
	{"Number", "number the guide", Free, Number{}},
	{"Review", "have the plan reviewed", 0, Review{}},
	{"Quota", "take its turn", Free, Quota{}},
	{"Checkpoint", "mail itself a continuation", upkeep, Checkpoint{}},
	{"Discard", "clear away an old continuation or question", upkeep | Free | Owed, Discard{}},
	{"Await", "wait", Light, Await{}},
	{"Schedule", "start a schedule", 0, Schedule{}},
	{"Occur", "start an occurrence", 0, Occur{}},
	{"Cancel", "cancel a task", 0, Cancel{}},
	{"Tune", "change a phase note", Changes, Tune{}},
	{"Conclude", "check the ending", Pure, Conclude{}},
	{"Route", "go to the next phase", Pure, Route{}},
}

// Kinds lists every kind of effect.
func Kinds() []Kind { return kinds }

// Unknown is a stored effect that only a newer Envoy can perform. It is kept
// as it was, and holds up its own task and no other.
type Unknown struct {
	Name   string
	Fields json.RawMessage
}

func (Unknown) effect() {}

// MarshalJSON implements json.Marshaler.
func (u Unknown) MarshalJSON() ([]byte, error) { return u.Fields, nil }

// KindOf returns the kind of an effect.
func KindOf(e Effect) Kind {
	for _, kind := range kinds {
		if reflect.TypeOf(kind.zero) == reflect.TypeOf(e) {
			return kind
		}
	}
	unknown, _ := e.(Unknown)
	return Kind{Name: unknown.Name, Words: "do something that needs a newer Envoy"}
}

// Has reports whether an effect has a trait. A read that code makes by itself is
// free, and a call that only reads changes nothing.
func Has(e Effect, trait Traits) bool {
	if read, ok := e.(Read); ok && read.Quiet && trait == Free {
		return true
	}
	if call, ok := e.(Call); ok && call.Need.Class == Reads {
		return false
	}
	return KindOf(e).Traits&trait != 0
}

func decodeEffect(name string, fields json.RawMessage) (Effect, error) {
	for _, kind := range kinds {
		if kind.Name == name {
			e := reflect.New(reflect.TypeOf(kind.zero))
			err := json.Unmarshal(fields, e.Interface())
			return e.Elem().Interface().(Effect), err
		}
	}
	return Unknown{name, fields}, nil
}
