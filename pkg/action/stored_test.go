package action

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"envoy/pkg/core/task"
)

// reopen reads a stored job, and returns it as it would be stored again. An unknown field is an error.
func (s Spec[Args, Job]) reopen(stored json.RawMessage) (task.Call, error) {
	var job Job
	decoder := json.NewDecoder(strings.NewReader(string(stored)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&job); err != nil {
		return task.Call{}, err
	}
	return s.call(job), nil
}

func TestTheCallsOfAFormat2ContinuationStillOpen(t *testing.T) {
	data, err := os.ReadFile("../../testdata/continuation-format-2.json")
	var stored task.Task
	if err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal("the sample cannot be read: ", err)
	}
	type reopener interface {
		reopen(json.RawMessage) (task.Call, error)
	}
	actions := map[string]reopener{}
	for _, a := range All() {
		actions[a.ActionName()] = a.(reopener)
	}
	for _, effect := range stored.Todo {
		call, isCall := effect.(task.Call)
		if !isCall || call.Need.Scope == task.InTools { // a tool's name is its server's
			continue
		}
		if actions[call.Action] == nil {
			t.Fatalf("the action %s is gone, but stored tasks call it", call.Action)
		}
		again, err := actions[call.Action].reopen(call.Job)
		if err != nil || again.Need.Class != call.Need.Class || !reflect.DeepEqual(again.Need.To, call.Need.To) {
			t.Errorf("the stored job of %s reads as %+v (%v)", call.Action, again.Need, err)
		}
	}
}
