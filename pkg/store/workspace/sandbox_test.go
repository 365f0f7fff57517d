package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := (Sandbox{}).Check(t.Context()); err != nil && os.Getenv("ENVOY_TEST_SANDBOX") == "required" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func bothWays(t *testing.T, test func(t *testing.T, unsandboxed bool)) {
	t.Run("sandboxed", func(t *testing.T) { needSandbox(t); test(t, false) })
	t.Run("unsandboxed", func(t *testing.T) { test(t, true) })
}

func script(s string, unsandboxed bool) Command {
	return Command{Argv: []string{"sh", "-c", s}, Unsandboxed: unsandboxed}
}

func run(t *testing.T, s Sandbox, w Workspace, c Command) Result {
	t.Helper()
	r, err := s.Run(t.Context(), w, c)
	ok(t, err)
	return r
}

func TestCommandsGetTheirArgumentsAndABareEnvironment(t *testing.T) {
	t.Setenv("ENVOY_IMAP_PASSWORD", "secret")
	bothWays(t, func(t *testing.T, bare bool) {
		w, s := fresh(t), Sandbox{Env: []string{"EXTRA=1"}}
		echo := Command{Argv: []string{"echo", "$HOME; *"}, Unsandboxed: bare}
		if r := run(t, s, w, echo); r.Output != "$HOME; *\n" {
			t.Errorf("%+v", r)
		}
		r := run(t, s, w, script(`echo "$ENVOY_IMAP_PASSWORD$EXTRA $LANG" >&2; touch "$HOME/x" && echo made `+
			`>out; exit 1`, bare))
		if r != (Result{Exit: 1, Output: "1 C.UTF-8\n"}) || text(w.dir, "out") != "made\n" {
			t.Errorf("%+v", r)
		}
		if r := run(t, s, w, Command{Argv: []string{"no-such-program"}, Unsandboxed: bare}); r.Exit != 127 ||
			!strings.Contains(r.Output, "no-such-program") {
			t.Errorf("%+v", r)
		}
		if _, err := s.Run(t.Context(), w, Command{Unsandboxed: bare}); err == nil {
			t.Error("an empty command ran")
		}
	})
}

func TestOutputKeepsItsHeadAndTail(t *testing.T) {
	r := run(t, Sandbox{}, fresh(t), script(`printf 'first\377'; yes é | head -n 300000; echo last`, true))
	if len(r.Output) > maxOutput+100 || !utf8.ValidString(r.Output) || !strings.HasPrefix(r.Output, "first") ||
		!strings.HasSuffix(r.Output, "last\n") {
		t.Errorf("%d bytes", len(r.Output))
	}
}

func TestACommandSeesOnlyWhatItIsShown(t *testing.T) {
	needSandbox(t)
	w, shown := fresh(t), t.TempDir()
	put(t, shown, "home/tools/bin/greet", "#!/bin/sh\necho hello\n")
	unseen := []string{put(t, t.TempDir(), "key", "secret"), put(t, w.gitDir(), "config", "secret"),
		put(t, shown, "home/key", "secret"), put(t, shown, "password", "secret"),
		put(t, shown, "home/tools/notes/a", "secret")}
	alias := t.TempDir() + "/alias"
	ok(t, os.Symlink(shown+"/home/tools/notes", alias))
	s := Sandbox{Visible: []string{shown + "/home/tools", shown},
		Hidden: []string{shown + "/home", shown + "/password", alias, "/", shown + "/absent"}}
	r := run(t, s, w, Command{Argv: append([]string{"sh", "-c", `greet; cat "$@"; touch "$0/new"`, shown}, unseen...)})
	if _, err := os.Stat(shown + "/new"); !strings.HasPrefix(r.Output, "hello\n") ||
		strings.Contains(r.Output, "secret") || err == nil {
		t.Errorf("%+v", r)
	}
	if r := run(t, s, w, Command{Argv: []string{"touch", "new"}, ReadOnly: true}); r.Exit == 0 {
		t.Error("wrote to a read-only workspace")
	}
	if err := (Sandbox{Visible: []string{shown + "/absent"}}).Check(t.Context()); err == nil ||
		!strings.Contains(err.Error(), "absent") {
		t.Error(err)
	}
}

func TestOnlyAnUnsandboxedCommandReachesAListener(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer l.Close()
	bothWays(t, func(t *testing.T, bare bool) {
		dial := fmt.Sprintf("echo >/dev/tcp/127.0.0.1/%d", l.Addr().(*net.TCPAddr).Port)
		r := run(t, Sandbox{}, fresh(t), Command{Argv: []string{"bash", "-c", dial}, Unsandboxed: bare})
		if (r.Exit == 0) != bare || r.Exit == 127 {
			t.Errorf("%+v", r)
		}
	})
}

// lingering leaves a grandchild that holds the pipe "alive" open while it lives.
const lingering = `exec 4>alive; (sleep 600 &); echo up >&4; sleep 600`

// outlives starts lingering, calls stop once it is up, and returns when none of it is left.
func outlives(t *testing.T, w Workspace, start, stop func()) {
	t.Helper()
	ok(t, os.MkdirAll(w.dir, 0o700), syscall.Mkfifo(w.dir+"/alive", 0o600))
	start()
	pipe, err := os.Open(w.dir + "/alive")
	ok(t, err)
	defer pipe.Close()
	_, err = pipe.Read(make([]byte, 3))
	stop()
	_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second)) // macOS has none on a named pipe
	_, survived := io.ReadAll(pipe)
	ok(t, err, survived)
}

func TestTheWholeTreeDiesAtTheTimeoutAndOnCancellation(t *testing.T) {
	bothWays(t, func(t *testing.T, bare bool) {
		for _, timeout := range []time.Duration{time.Second, 0} {
			w, c, ended := fresh(t), script(lingering, bare), make(chan error)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var r Result
			c.Timeout = timeout
			outlives(t, w, func() {
				go func() {
					var err error
					r, err = Sandbox{}.Run(ctx, w, c)
					ended <- err
				}()
			}, map[bool]func(){true: cancel, false: func() {}}[timeout == 0])
			if err := <-ended; errors.Is(err, context.Canceled) != (timeout == 0) || r.TimedOut != (timeout > 0) {
				t.Errorf("timeout %v: %+v, %v", timeout, r, err)
			}
		}
	})
}

func TestTheWholeTreeDiesWithEnvoy(t *testing.T) {
	if dir := os.Getenv("LINGER_IN"); dir != "" {
		t.Fatal(run(t, Sandbox{}, At(dir), script(lingering, os.Getenv("LINGER_BARE") == "true")))
	}
	bothWays(t, func(t *testing.T, bare bool) {
		w, envoy := fresh(t), exec.Command(os.Args[0], "-test.run=^TestTheWholeTreeDiesWithEnvoy$")
		envoy.Env = append(os.Environ(), "LINGER_IN="+w.dir, fmt.Sprint("LINGER_BARE=", bare), "TMPDIR="+t.TempDir())
		outlives(t, w, func() { ok(t, envoy.Start()) }, func() { _, _ = envoy.Process.Kill(), envoy.Wait() })
	})
}

func TestWithoutAWorkingSandboxNothingRuns(t *testing.T) {
	broken := t.TempDir()
	put(t, broken, "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1\n")
	for _, path := range []string{t.TempDir(), broken} {
		t.Setenv("PATH", path)
		if _, err := (Sandbox{}).Run(t.Context(), fresh(t), script("true", false)); err == nil ||
			!strings.Contains(err.Error(), "sandbox = false") {
			t.Error(err)
		}
	}
}

func TestGoTestWorksInTheSandbox(t *testing.T) {
	needSandbox(t)
	w := fresh(t)
	put(t, w.dir, "go.mod", "module small\n")
	put(t, w.dir, "a.go", "package small\n")
	// A real test file would compile package testing from a cold cache, which takes too long here.
	root, err := exec.Command("go", "env", "GOROOT").Output()
	ok(t, err)
	s := Sandbox{Visible: []string{strings.TrimSpace(string(root))}}
	if r := run(t, s, w, Command{Argv: []string{"go", "test", "-vet=off", "./..."}}); r.Exit != 0 ||
		!strings.Contains(r.Output, "small") {
		t.Errorf("%+v", r)
	}
}

func TestAppArmorsRefusalComesWithItsFix(t *testing.T) {
	blocked := t.TempDir()
	put(t, blocked, "bwrap", "#!/bin/sh\necho bwrap: setting up uid map: Permission denied >&2; exit 1\n")
	t.Setenv("PATH", blocked)
	if err := (Sandbox{}).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "bwrap-userns-restrict") {
		t.Error(err)
	}
}
