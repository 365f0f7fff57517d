package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"envoy/pkg/process"
)

// PatchFile is where Commit leaves the patch. It is never itself committed.
const PatchFile = "changes.patch"

// ToolFolder holds the files that tools return. It is never committed either.
const ToolFolder = "tool-results"

const (
	partial = ".partial"        // suffix of a git dir whose clone has not finished
	base    = "refs/envoy/base" // the commit that was cloned
	maxDiff = 1 << 20
	// attributes override any .gitattributes in the repository, which could alter a file or hide it from a diff.
	attributes = "* -filter -text -ident !working-tree-encoding !diff\n"
	settings   = "-c core.hooksPath=/dev/null -c core.attributesFile=/dev/null -c core.excludesFile=/dev/null " +
		"-c core.fsmonitor=false -c core.quotePath=false -c core.fsync=added,reference -c gc.auto=0 " +
		"-c maintenance.auto=false -c user.name=Envoy"
)

func (w Workspace) gitDir() string { return w.dir + ".git" }

// HasRepo reports whether a Clone has finished.
func (w Workspace) HasRepo() bool {
	_, err := os.Stat(w.gitDir())
	return err == nil
}

// gitSteps is a run of git calls that stops at the first error. Git never
// sees the workspace, only the folder "tree" inside its own dir.
type gitSteps struct {
	ctx context.Context
	dir string
	err error
}

func (s *gitSteps) do(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

func (s *gitSteps) git(limit int, args ...string) string {
	out, complaint := &process.Output{Limit: limit}, &process.Output{Limit: 2000}
	s.do(func() error {
		ctx, cancel := context.WithTimeout(s.ctx, defaultTimeout)
		defer cancel()
		cmd := exec.CommandContext(ctx, "git", append(strings.Fields(settings), args...)...)
		cmd.Stdout, cmd.Stderr = out, complaint
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
			"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=ssh -o BatchMode=yes"}
		for name := range strings.FieldsSeq("PATH SSH_AUTH_SOCK https_proxy HTTPS_PROXY no_proxy NO_PROXY") {
			cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
		}
		if args[0] != "clone" {
			cmd.Dir, cmd.Env = filepath.Join(s.dir, "tree"), append(cmd.Env, "GIT_DIR=..", "GIT_WORK_TREE=.")
		}
		exit, err := process.Run(ctx, cmd)
		passwordInURL := regexp.MustCompile(`//[^/\s]*@`)
		switch said := passwordInURL.ReplaceAllString(strings.TrimSpace(complaint.String()), "//"); {
		case ctx.Err() != nil || exit == 0:
			return cmp.Or(ctx.Err(), err)
		case strings.Contains(said, "No space left on device"):
			return syscall.ENOSPC
		default:
			return fmt.Errorf("git exited with %d: %s", exit, said)
		}
	})
	return out.String()
}

// Clone checks out the head of repo, a path or URL, unless there is a clone
// already. Files that are in the workspace stay as they are, and those that the
// repository does not have are never committed.
func (w Workspace) Clone(ctx context.Context, repo string) error {
	if w.HasRepo() {
		return nil
	}
	kept, err := w.List()
	exclude := []byte("/" + ToolFolder + "/\n")
	escapeGlob := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`)
	for _, e := range kept {
		exclude = fmt.Appendf(exclude, "/%s\n", escapeGlob.Replace(e.Path))
	}
	s := &gitSteps{ctx, w.gitDir() + partial, err}
	s.do(func() error {
		return errors.Join(os.RemoveAll(s.dir), os.MkdirAll(w.dir, 0o700), os.Mkdir(s.dir, 0o700))
	})
	s.git(0, "clone", "--quiet", "--bare", "--no-local", "--depth=1", "--template=", "--", repo, s.dir)
	s.do(func() error {
		return errors.Join(os.Mkdir(s.dir+"/tree", 0o700), os.Mkdir(s.dir+"/info", 0o700),
			os.WriteFile(s.dir+"/info/attributes", []byte(attributes), 0o600),
			os.WriteFile(s.dir+"/info/exclude", exclude, 0o600))
	})
	if s.git(1, "rev-list", "--all", "-1") == "" && s.err == nil {
		s.err = errors.New("it has no commit on its default branch")
	}
	s.git(0, "update-ref", base, "HEAD")
	s.git(0, "checkout", "--quiet", "--force", "--detach", base)
	s.do(func() error { return moveMissing(s.dir+"/tree", w.dir) })
	s.do(func() error { return os.Rename(s.dir, w.gitDir()) })
	return classed("clone the repository", s.err)
}

// moveMissing moves each file in the folder from that is not yet in the folder to. It follows no link.
func moveMissing(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		source, target := filepath.Join(from, e.Name()), filepath.Join(to, e.Name())
		if info, absent := os.Lstat(target); errors.Is(absent, fs.ErrNotExist) {
			err = errors.Join(err, os.Rename(source, target))
		} else if absent == nil && info.IsDir() && e.IsDir() {
			err = errors.Join(err, moveMissing(source, target))
		}
	}
	return err
}

// stage mirrors the workspace into git's own tree, without pipes and nested repositories, and adds it to the index.
func (w Workspace) stage(ctx context.Context) *gitSteps {
	s, tree := &gitSteps{ctx: ctx, dir: w.gitDir()}, w.gitDir()+"/tree"
	if !w.HasRepo() {
		s.err = errors.New("the workspace has no repository: set repo in the pipeline's note")
	}
	s.do(func() error { // a killed run may have left locks
		return errors.Join(os.RemoveAll(s.dir+"/index.lock"), os.RemoveAll(s.dir+"/HEAD.lock"),
			os.RemoveAll(tree), os.Mkdir(tree, 0o700))
	})
	s.do(func() error {
		return w.walk(func(name string, info fs.FileInfo) error {
			from, to := filepath.Join(w.dir, name), filepath.Join(tree, name)
			if target, err := os.Readlink(from); err == nil {
				return os.Symlink(target, to)
			} else if info.IsDir() {
				return os.Mkdir(to, 0o700)
			} else if info.Mode().IsRegular() {
				return os.Link(from, to)
			}
			return nil
		})
	})
	s.git(0, "add", "--all")
	s.git(0, "reset", "--quiet", "--", PatchFile)
	return s
}

// Status lists what has changed since the last commit, a line for each file.
func (w Workspace) Status(ctx context.Context) (string, error) {
	s := w.stage(ctx)
	out := s.git(maxOutput, "status", "--short", "--untracked-files=no", "--", ":!"+PatchFile)
	return strings.ToValidUTF8(out, "?"), classed("git status", s.err)
}

// Diff shows everything changed since the clone; past 1 MB the middle is left out.
func (w Workspace) Diff(ctx context.Context) (string, error) {
	s := w.stage(ctx)
	out := s.git(maxDiff, "diff", "--cached", "--no-ext-diff", "--no-textconv", base)
	return strings.ToValidUTF8(out, "?"), classed("git diff", s.err)
}

// Commit commits all changes and writes every commit since the clone to
// PatchFile. Repeating it commits nothing twice.
func (w Workspace) Commit(ctx context.Context, message, author string) (summary string, err error) {
	s := w.stage(ctx)
	stat := s.git(maxOutput, "diff", "--cached", "--stat", base)
	if s.err == nil && stat == "" {
		s.err = errors.New("nothing differs from the clone: change a file first")
	}
	if s.git(2, "diff", "--cached", "--name-only", "HEAD") != "" {
		// These lines are indented, or git am would take them for a header or the start of the patch.
		misread := regexp.MustCompile(`(?mi)^(---|diff -|Index: |From[ :]|Subject:|Date:)`)
		message = strings.TrimSpace(misread.ReplaceAllString(strings.ReplaceAll(message, "\x00", ""), " $1"))
		message = cmp.Or(message, "Make the requested change")
		s.git(0, "-c", "user.email="+author, "commit", "--quiet", "--message", message)
	}
	summary = s.git(maxOutput, "log", "-1", "--format=%h %s") + stat
	patch := s.git(maxFile, "format-patch", "--stdout", "--binary", "--no-signature", base)
	s.do(func() error { return w.replace(PatchFile, []byte(patch), 0o600) })
	return strings.ToValidUTF8(summary, "?"), classed("git commit", s.err)
}
