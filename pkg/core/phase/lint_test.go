package phase_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"envoy/pkg/core/phase"
	"envoy/pkg/store/jsonhtl"
)

// folder makes a notes folder from paths and texts in turn. A text that is no
// object is the fields of a note that has a description already.
func folder(files ...string) fstest.MapFS {
	dir := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		text := files[i+1]
		if !strings.Contains(text, `"content"`) {
			text = strings.Replace(`{"content": "Work.", "description": "does some work", `+text+"}", ", }", "}", 1)
		}
		dir[files[i]] = &fstest.MapFile{Data: []byte(text)}
	}
	return dir
}

const (
	working = "envoy/states/working.json"
	coding  = "envoy/states/coding.json"
	first   = "envoy/states/first.json"
	second  = "envoy/states/second.json"
	job     = "envoy/pipelines/job.json"
)

type fault struct {
	dir                fstest.MapFS
	file, message, fix string
}

func expect(t *testing.T, faults []fault) {
	for _, f := range faults {
		t.Run(f.message, func(t *testing.T) {
			_, problems := phase.Lint(f.dir, []string{"test"}, nil)
			for _, p := range problems {
				if p.File == f.file && strings.Contains(p.Error(), f.message) && strings.Contains(p.Fix, f.fix) {
					return
				}
			}
			t.Errorf("problems: %v\nwant one in %s that suggests %q", problems, f.file, f.fix)
		})
	}
}

func TestLintNamesEachFaultOfAPhase(t *testing.T) {
	in := func(fields, message, fix string) fault { return fault{folder(working, fields), working, message, fix} }
	const link = `{"content": [{"para": [{"link": {"href": "people/ada", "text": "Ada"}}]}]}`
	expect(t, []fault{
		in("{\"content\": \"Work.\",\n  \"model\" \"full\"}", "working.json:2:11:", "mend the JSON"),
		in(`"one_shot": "yes"`, `one_shot cannot be "yes"`, "true or false"),
		in(`"next_phases": [1]`, "next_phases cannot be [1]", "a list of names"),
		in(`"timeout": 30`, "timeout cannot be 30", `"90s"`),
		in(`"retries": -1`, "cannot be negative", "0 or more"),
		in(`"writes": {"file": "*"}`, "writes cannot be", `"files"`),
		in(`"writes": {"files": "[a"}`, "malformed glob", "brackets"),
		in(`"next_phase": "coding"`, `unknown field "next_phase"`, `"next_phases"`),
		in(`"forceNext": "coding"`, `unknown field "forceNext"`, `"force_next"`),
		in(`"wirtes": {}`, `unknown field "wirtes"`, `"writes"`),
		in(`"model": "huge"`, `model cannot be "huge"`, `"nano" "mini" "full"`),
		in(`"next_phases": ["compsing"]`, `no open agent phase: "compsing"`, `"composing"`),
		in(`"next_phases": ["guest"]`, `no open agent phase: "guest"`, "use one of"),
		in(`"force_next": "nowhere"`, `force_next names no open agent phase: "nowhere"`, "use one of"),
		in(`"force_next": "working"`, "names the phase itself", "another phase"),
		in(`"force_next": "complete"`, "cannot complete", "name a phase"),
		in(`{"content": "Work."}`, "description is missing", "one sentence"),
		in(`{"content": "Work.", "description": "The Working phase."}`, "only echoes the name", "one sentence"),
		{folder(working, `"force_next": "coding"`, coding, `"force_next": "working"`), coding,
			"cycles without end: coding -> working -> coding", "remove force_next"},
		{folder(first, `"force_next": "coding"`, working, `"force_next": "coding"`, coding, `"force_next": "working"`),
			first, "cannot reach an ending", "remove force_next"},
		{folder(first, ""), first, "leads to this phase", "next_phases"},
		{folder("envoy/states/done.json", ""), "envoy/states/done.json", "cannot be a phase's name", "rename"},
		{folder("envoy/states/triage.json", `"kind": "engineer"`), "envoy/states/triage.json", "must be an agent phase",
			"remove kind"},
		{folder("envoy/states/Working.json", "", working, ""), working, "same key as envoy/states/Working.json",
			"remove"},
		{folder("envoy/start.json", link), "envoy/start.json", `missing note "people/ada"`, "write that note"},
		{folder("memory/start.json", link), "memory/start.json", "links to the missing note", "remove the link"},
		{folder("envoy/guests.json", `"folders": 3`), "envoy/guests.json", "folders cannot be 3", "folder names"},
	})
}

func TestLintNamesEachFaultOfAPipeline(t *testing.T) {
	of := func(fields, message, fix string) fault {
		return fault{folder(job, fields, first, ""), job, message, fix}
	}
	in := func(fields, message, fix string) fault {
		return fault{folder(job, `"phases": ["first", "second", "working"]`, first, "", second, fields), second,
			message, fix}
	}
	const code = `"kind": "code", "command": `
	expect(t, []fault{
		of(`"phases": []`, "phases is empty", "list the phases"),
		of(`"phases": ["frist"]`, `unknown phase "frist"`, `"first"`),
		of(`"phases": ["first", "First"]`, `"first" is repeated`, "feedback_to"),
		of(`"phases": ["first", "guest"]`, `unknown phase "guest"`, "use one of"),
		in(`"kind": "human"`, `kind cannot be "human"`, `"engineer"`),
		in(`"gates": ["nonempty"]`, `unknown gate "nonempty"`, `"non_empty"`),
		in(`"gates": ["claims_cited"]`, `needs the envelope "claims"`, "set envelope"),
		in(`"gates": [{"gate": "command_passes"}]`, "exactly one of ref, argv and builtin", "argv"),
		in(`"envelope": "essay"`, `envelope cannot be "essay"`, `"review"`),
		in(`"inputs": ["file"]`, `unknown input "file"`, `"files"`),
		in(`"inputs": ["envelope:working"]`, "inputs names no earlier", "first"),
		in(`"command": {"ref": "test"}`, "command does not suit this agent phase", "change kind"),
		in(`"feedback_to": "first"`, "feedback_to does not suit", "remove it"),
		in(`"kind": "engineer"`, "question is missing", "what the owner is asked"),
		in(code+`"make test"`, "command cannot be", "argv"),
		in(code+`{"ref": "test", "builtin": "noop"}`, "exactly one of", "argv"),
		in(code+`{"ref": "tset"}`, `[commands] has no "tset"`, `"test"`),
		in(code+`{"builtin": "git_comit"}`, "unknown builtin", `"git_commit"`),
		in(code+`{"ref": "test"}, "model": "mini"`, "model does not suit this code phase", "remove it"),
		in(code+`{"ref": "test"}, "feedback_to": "working"`, "feedback_to names no earlier", "first"),
		in(code+`{"builtin": "git_commit", "message_from": "envelope:working"}`, "message_from names no earlier",
			"first"),
		in(code+`{"builtin": "git_commit", "message_from": "first.sumary"}`, "unknown field", `"summary"`),
		{folder(job, `"phases": "first"`, first, code+`{"builtin": "git_status"}`), job, "there is no repo",
			"set repo"},
		{folder(job, `"phases": ["first", "second"]`, first, code+`{"ref": "test"}`, second,
			code+`{"ref": "test"}, "feedback_to": "first"`), second, `no earlier agent phase: "first"`, "add one"},
	})
}

func TestSoundNotesLintClean(t *testing.T) {
	for name, dir := range map[string]fstest.MapFS{
		"the embedded notes": {},
		"keys of one's own":  folder(working, `"author": "Ada", "tags": ["a"], "comment": "b", "version": 2`),
		"a new phase":        folder(first, `"force_next": "escalate"`, working, `"next_phases": "first"`),
		"a command's output as input": folder(job, `"phases": ["first", "second"]`, first,
			`"kind": "code", "command": {"ref": "any"}`, second, `"inputs": "envelope:first"`),
		"a link that holds": folder("memory/start.json",
			`{"content": [{"para": [{"link": {"href": "people/ada", "text": "Ada"}}]}]}`, "people/ada.json", ""),
	} {
		if _, problems := phase.Lint(dir, nil, nil); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
	}
	set, problems := phase.Lint(os.DirFS("../../../docs/examples/patch"), []string{"test"}, nil)
	if _, ok := set.Startable("patch"); !ok || len(problems) > 0 {
		t.Errorf("the patch example: found %t, %v", ok, problems)
	}
}

func TestAProposedNoteIsLintedInPlaceOfTheFile(t *testing.T) {
	proposed, _ := jsonhtl.Parse(folder(working, `"model": "huge"`)[working].Data)
	if _, problems := phase.Lint(folder(working, ""), nil,
		map[string]jsonhtl.Note{"envoy/states/working": proposed}); len(problems) != 1 || problems[0].File != working {
		t.Errorf("problems: %v", problems)
	}
}

func FuzzLint(f *testing.F) {
	f.Add(`"gates": ["non_empty", null, {"gate": "command_passes", "config": {"argv": ["a"]}}], ` +
		`"writes": {"notes": "a/*"}, "inputs": "envelope:"`)
	f.Add(`"kind": "code", "command": {"builtin": "git_commit", "message_from": "."}, "timeout": "1 h", ` +
		`"force_next": "first"`)
	f.Fuzz(func(t *testing.T, fields string) {
		_, problems := phase.Lint(folder(job, `"phases": "first"`, first, fields), nil, nil)
		for _, p := range problems {
			if p.File == "" || p.Message == "" || p.Fix == "" {
				t.Errorf("%+v lacks its file, message or suggestion", p)
			}
		}
	})
}
