package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"envoy/pkg/process"
)

const (
	maxOutput      = 16 << 10
	defaultTimeout = 10 * time.Minute
	systemPath     = "/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin:/opt/homebrew/bin:/usr/local/sbin:/usr/sbin:/sbin"
	// systemGlobs is all that a command sees of the machine. Most of /etc is
	// left out because crontabs and mail settings there hold passwords.
	systemGlobs = "/usr /bin /sbin /lib* /opt /nix/store /etc/alternatives /etc/ld.so.* /etc/passwd /etc/group " +
		"/etc/hosts /etc/nsswitch.conf /etc/localtime /etc/os-release /etc/protocols /etc/services " +
		"/etc/mime.types /etc/ssl/certs /etc/fonts /etc/java* /etc/python* /etc/perl"
	bubblewrap = "bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --json-status-fd 3 " +
		"--proc /proc --remount-ro /proc --dev /dev --tmpfs /tmp"
)

// noSandbox is the error for a sandbox that did not start, given what bubblewrap said.
func noSandbox(said string) error {
	fix := "install bubblewrap (Linux only: apt install bubblewrap) and allow it user namespaces"
	if strings.Contains(said, "uid map: Permission denied") || strings.Contains(said, "RTM_NEWADDR") {
		fix = "AppArmor is probably blocking bubblewrap, as on Ubuntu 24.04: install apparmor-profiles and " +
			"load /usr/share/apparmor/extra-profiles/bwrap-userns-restrict with apparmor_parser"
	}
	return fmt.Errorf("no usable sandbox (%s): %s, or set sandbox = false for this command", said, fix)
}

// Command is a program and its arguments, which no shell reads.
type Command struct {
	Argv        []string
	Timeout     time.Duration // zero is ten minutes
	Unsandboxed bool
	ReadOnly    bool // the sandbox mounts the workspace read-only
}

// Sandbox says what commands see beyond the system's programs. Where a Hidden
// and a Visible path nest, the deeper one decides.
type Sandbox struct {
	Hidden  []string // unseen even under a system folder or a Visible path
	Visible []string // read-only; each, and its bin folder, is on the PATH
	Env     []string // NAME=value, added to the bare environment
}

// Result is how a command ended. A missing program has Exit 127.
type Result struct {
	Exit     int
	Output   string // the head and tail of stdout and stderr, 16 KB of valid UTF-8
	TimedOut bool
}

// Run runs c in w. An error means that it could not be run, or that ctx ended.
func (s Sandbox) Run(ctx context.Context, w Workspace, c Command) (Result, error) {
	if len(c.Argv) == 0 || strings.Contains(c.Argv[0], "=") {
		return Result{}, fmt.Errorf("command %q must start with the name of a program", c.Argv)
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return Result{}, classed("make the workspace", err)
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, defaultTimeout))
	defer cancel()
	run, out := s.confined, &process.Output{Limit: maxOutput}
	if c.Unsandboxed {
		run = s.unconfined
	}
	c.Argv = append([]string{"/usr/bin/env", "--"}, c.Argv...) // env searches the command's PATH, not Envoy's
	exit, err := run(limited, w, c, out)
	result := Result{Exit: exit, Output: strings.ToValidUTF8(out.String(), "?")}
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case limited.Err() != nil:
		return Result{Exit: 124, Output: result.Output, TimedOut: true}, nil
	}
	return result, classed("run "+c.Argv[2], err)
}

// Check reports why commands cannot run in the sandbox, if they cannot.
func (s Sandbox) Check(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "envoy-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r, err := s.Run(ctx, At(dir), Command{Argv: []string{"true"}, Timeout: 10 * time.Second})
	if err == nil && r.Exit != 0 {
		return noSandbox(fmt.Sprintf("exit %d: %s", r.Exit, r.Output))
	}
	return err
}

func (s Sandbox) command(ctx context.Context, argv []string, home string, out io.Writer) *exec.Cmd {
	var search []string
	for _, v := range s.Visible {
		search = append(search, v+"/bin", v)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	path := strings.Join(append(search, systemPath), ":")
	cmd.Env = append([]string{"PATH=" + path, "HOME=" + home, "TMPDIR=" + home, "LANG=C.UTF-8"}, s.Env...)
	cmd.Stdout, cmd.Stderr = out, out
	return cmd
}

func (s Sandbox) unconfined(ctx context.Context, w Workspace, c Command, out *process.Output) (int, error) {
	home, err := os.MkdirTemp("", "envoy-home-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = At(home).Remove() }()
	cmd := s.command(ctx, c.Argv, home, out)
	cmd.Dir = w.dir
	return process.Run(ctx, cmd)
}

func (s Sandbox) confined(ctx context.Context, w Workspace, c Command, out *process.Output) (int, error) {
	mounts, err := s.mounts()
	if err != nil {
		return 0, err
	}
	report, reporter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer report.Close()
	bind := "--bind"
	if c.ReadOnly {
		bind = "--ro-bind"
	}
	workspace := []string{bind, w.dir, "/workspace", "--chdir", "/workspace", "--remount-ro", "/", "--"}
	cmd := s.command(ctx, slices.Concat(strings.Fields(bubblewrap), mounts, workspace, c.Argv), "/tmp", out)
	cmd.ExtraFiles = []*os.File{reporter}
	exit, err := process.Run(ctx, cmd)
	reporter.Close()
	// Bubblewrap reports an exit code only for a command that it got to start.
	if status, _ := io.ReadAll(report); err != nil || !strings.Contains(string(status), "exit-code") {
		return 0, noSandbox(cmp.Or(strings.TrimSpace(out.String()), fmt.Sprint(err)))
	}
	return exit, nil
}

// mounts returns bubblewrap's arguments for what is seen and what is covered up.
func (s Sandbox) mounts() ([]string, error) {
	var binds, covers [][]string
	seen := slices.Clone(s.Visible)
	for glob := range strings.FieldsSeq(systemGlobs) {
		found, _ := filepath.Glob(glob)
		seen = append(seen, found...)
	}
	for i, place := range seen {
		source, err := filepath.EvalSymlinks(place)
		if i < len(s.Visible) && (err != nil || !filepath.IsAbs(place)) {
			return nil, fmt.Errorf("%s cannot be made visible: give the full path of something that exists", place)
		} else if err != nil {
			continue
		}
		binds = append(binds, []string{"--ro-bind", source, filepath.Clean(place)})
		for _, hidden := range s.Hidden {
			hidden, _ = filepath.Abs(hidden)
			hidden, _ = filepath.EvalSymlinks(hidden) // "" if it does not exist
			if rel, err := filepath.Rel(source, hidden); err != nil || !filepath.IsLocal(rel) {
				continue
			} else if info, err := os.Stat(hidden); err == nil && info.IsDir() {
				covers = append(covers, []string{"--tmpfs", filepath.Join(place, rel)})
			} else {
				covers = append(covers, []string{"--ro-bind", os.DevNull, filepath.Join(place, rel)})
			}
		}
	}
	all := append(binds, covers...)
	// A folder must be mounted before what lies in it. The last argument of each is its place.
	slices.SortStableFunc(all, func(a, b []string) int { return len(a[len(a)-1]) - len(b[len(b)-1]) })
	return slices.Concat(all...), nil
}
