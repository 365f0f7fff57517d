package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

func TestBuiltBinary(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the binary")
	}
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "envoy")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, "envoy").
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	start := func(w *world.World) *exec.Cmd {
		run := exec.CommandContext(w.T.Context(), binary, "run")
		run.Env = []string{"HOME=" + w.Path("home"), "ENVOY_CONFIG=" + w.Path("envoy.toml")}
		w.Must(run.Start())
		return run
	}
	// interrupt signals a run during its nth call, and returns its exit code.
	interrupt := func(w *world.World, nth int32, signal syscall.Signal) int {
		var calls atomic.Int32
		started := make(chan *exec.Cmd, 1)
		w.Model.Handle(func(world.Call) world.Answer {
			if calls.Add(1) == nth {
				_ = (<-started).Process.Signal(signal) // the exit code shows whether it arrived
			}
			return world.Answer{Content: world.Say("Done.")}
		})
		run := start(w)
		started <- run
		_ = run.Wait()
		return run.ProcessState.ExitCode()
	}
	busyWorld := func(t *testing.T) *world.World {
		w := world.New(t)
		w.Settings["limits.parallel"] = "4"
		w.Config()
		askMany(w, 48)
		return w
	}

	t.Run("answers every mail under one Message-ID after four kills", func(t *testing.T) {
		w := busyWorld(t)
		for range 4 {
			if code := interrupt(w, 7, syscall.SIGKILL); code != -1 {
				t.Fatalf("exit %d, want death by a signal", code)
			}
		}
		w.Must(start(w).Wait())
		answers := map[string]string{}
		for _, m := range w.SentTo("") {
			if id, ok := answers[m.Subject]; ok && id != m.ID {
				t.Errorf("%s was sent under two Message-IDs", m.Subject)
			}
			answers[m.Subject] = m.ID
		}
		if filed, calls := len(w.List("Sent")), len(w.Model.Calls()); len(answers) != 48 || filed != 48 ||
			calls > 48+4*4 {
			t.Errorf("%d answers, %d copies in Sent and %d calls", len(answers), filed, calls)
		}
	})
	t.Run("repeats nothing after SIGTERM", func(t *testing.T) {
		w := busyWorld(t)
		if code := interrupt(w, 7, syscall.SIGTERM); code != exitOutage {
			t.Errorf("exit %d, want %d", code, exitOutage)
		}
		w.Must(start(w).Wait())
		wantTotals(w, 48, 48)
	})
	t.Run("repeats nothing when runs overlap", func(t *testing.T) {
		w := busyWorld(t)
		sayAlways(w, "Done.")
		for _, run := range []*exec.Cmd{start(w), start(w), start(w)} {
			w.Must(run.Wait())
		}
		wantTotals(w, 48, 48)
	})
}

func TestRunGivesUpItsTurnAfterRunTime(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Set("limits.run_time", "1s")
	_, err := w.With(t.Context(), run.Options{}, func(*run.Runner) (run.Summary, error) { return w.Try(run.Options{}) })
	if !errors.Is(err, run.ErrBusy) || w.IMAP.Connections() > 0 {
		t.Errorf("the second run gave %v, after %d connections", err, w.IMAP.Connections())
	}
}
