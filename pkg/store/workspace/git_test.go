package workspace

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.org"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("git is not installed")
	} else if err != nil {
		t.Fatalf("git %q: %v: %s", args, err, out)
	}
	return string(out)
}

func origin(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range map[string]string{"src/a.txt": "one\n", "old.txt": "old\n", ".gitignore": "*.log\n"} {
		put(t, dir, name, content)
	}
	git(t, dir, "init")
	git(t, dir, "add", ".")
	git(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	git(t, dir, "commit", "-m", "Start")
	return dir
}

func TestThePatchAppliesToTheOriginal(t *testing.T) {
	repo, w, ctx := origin(t), fresh(t), t.Context()
	put(t, w.dir, "private [1].csv", "x")
	ok(t, w.Clone(ctx, repo))
	if _, err := w.Commit(ctx, "Nothing", "envoy@example.org"); err == nil ||
		!strings.Contains(err.Error(), "nothing differs") {
		t.Fatal(err)
	}
	put(t, w.dir, "src/a.txt", "two\n")
	put(t, w.dir, "né.bin", "\x00\xff")
	put(t, w.dir, "build.log", "x")
	put(t, w.gitDir(), "index.lock", "")
	ok(t, os.Remove(w.dir+"/old.txt"), w.Clone(ctx, repo))
	if status, err := w.Status(ctx); err != nil || status != "A  né.bin\nD  old.txt\nM  src/a.txt\n" {
		t.Fatalf("%q %v", status, err)
	}
	message := "--Mend it\n\nFrom: eve@example.org\n---\ndiff --git a/x b/x\nThe end."
	first, err := w.Commit(ctx, message, "envoy@example.org")
	retry, retryErr := w.Commit(ctx, message, "envoy@example.org")
	status, statusErr := w.Status(ctx)
	ok(t, err, retryErr, statusErr)
	if first != retry || status != "" || text(repo, "src/a.txt") != "one\n" {
		t.Fatal(first, retry, status)
	}
	put(t, w.dir, "more.txt", "more\n")
	if diff, err := w.Diff(ctx); err != nil || !strings.Contains(diff, "+two") || !strings.Contains(diff, "+more") ||
		strings.Contains(diff, PatchFile) {
		t.Fatal(diff, err)
	}
	_, err = w.Commit(ctx, "", "envoy@example.org")
	ok(t, err)
	git(t, repo, "am", w.dir+"/"+PatchFile)
	log, files := git(t, repo, "log", "--format=%ae %B"), git(t, repo, "ls-files")
	if strings.Count(log, "envoy@example.org") != 2 || !strings.Contains(log, "The end.") ||
		strings.Count(files, "\n") != 5 || text(repo, "né.bin") != "\x00\xff" {
		t.Error(log, files)
	}
}

func TestCloneFinishesAfterAKillAndKeepsFiles(t *testing.T) {
	repo, w := origin(t), fresh(t)
	put(t, w.gitDir()+partial, "HEAD", "torn")
	put(t, w.dir, "old.txt", "mine\n")
	put(t, w.dir, "src/b.txt", "mine\n")
	if _, err := w.Diff(t.Context()); err == nil || w.HasRepo() {
		t.Fatal("half a clone counted as one")
	}
	ok(t, w.Clone(t.Context(), repo))
	files := text(w.dir, "old.txt") + text(w.dir, "src/b.txt") + text(w.dir, "src/a.txt")
	if !w.HasRepo() || files != "mine\nmine\none\n" {
		t.Error(w.List())
	}
}

func TestABadRepositoryIsExplainedWithoutItsPassword(t *testing.T) {
	server, empty := httptest.NewServer(http.NotFoundHandler()), t.TempDir()
	defer server.Close()
	git(t, empty, "init")
	for repo, want := range map[string]string{empty: "no commit", empty + "/absent": "absent",
		"--version": "does not exist", strings.Replace(server.URL, "//", "//ada:secret@", 1): "not found"} {
		w := fresh(t)
		if err := w.Clone(t.Context(), repo); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "secret") || w.HasRepo() {
			t.Errorf("%s: %v", repo, err)
		}
	}
}

func TestNothingPlantedReachesOutside(t *testing.T) {
	repo, w, outside := origin(t), fresh(t), t.TempDir()
	hook := put(t, outside, "hooks/pre-commit", "#!/bin/sh\necho ran >'"+outside+"/ran'\n")
	config := "[core]\nfsmonitor=" + hook + "\nhooksPath=" + outside + "/hooks\n[filter \"x\"]\nclean=" + hook +
		"\n[diff \"x\"]\ntextconv=" + hook + "\n"
	t.Setenv("GIT_CONFIG_GLOBAL", put(t, outside, ".gitconfig", config))
	t.Setenv("HOME", outside)
	ok(t, os.MkdirAll(w.dir, 0o700), os.Symlink(outside, w.dir+"/src"), w.Clone(t.Context(), repo))
	for _, dir := range []string{w.dir, w.dir + "/module"} {
		git(t, dir, "init")
		put(t, dir, ".git/config", config)
	}
	put(t, w.dir, "nested/.git", "gitdir: "+repo+"/.git\n")
	put(t, w.dir, "nested/new.txt", "shown\n")
	put(t, w.dir, ".gitattributes", "* filter=x diff=x\n*.txt -diff\n")
	key := put(t, outside, "key", "secret")
	ok(t, os.Symlink(key, w.dir+"/link"), os.Symlink(key, w.dir+"/"+PatchFile),
		syscall.Mkfifo(w.dir+"/nested/.gitignore", 0o600))
	diff, err := w.Diff(t.Context())
	_, commitErr := w.Commit(t.Context(), "Change", "envoy@example.org")
	ok(t, err, commitErr)
	if !strings.Contains(diff, "+shown") || strings.Contains(diff+text(w.dir, PatchFile), "secret") ||
		strings.Contains(diff, "Subproject") {
		t.Error(diff)
	}
	if got := text(outside, "ran") + text(outside, "a.txt") + text(outside, "key"); got != "secret" {
		t.Errorf("outside: %q", got)
	}
}
