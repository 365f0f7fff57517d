package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"envoy": main}) }

// exits is the script command `exits CODE PROGRAM ARG...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// TestScripts covers the commands that need no server. `configure` puts a
// config in the default place, with the notes in $WORK/notes.
func TestScripts(t *testing.T) {
	const config = `address = "envoy@example.org"
owners = ["ada@example.org"]
notes_dir = "../../../notes"
imap.url = "imap://127.0.0.1:1"
smtp.url = "smtp://127.0.0.1:1"
models.base_url = "http://127.0.0.1:1/v1"
`
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"configure": func(ts *testscript.TestScript, _ bool, _ []string) {
				dir := ts.MkAbs("home/.config/envoy")
				ts.Check(errors.Join(os.MkdirAll(dir, 0o700),
					os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600)))
			},
		},
	})
}
