package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
	"envoy/pkg/run"
	"envoy/pkg/test/testbed/world"
)

const mishapVariable = "ENVOY_TEST_MISHAP"

// The exit codes of a run that met its mishap.
const exitDied, exitOutage = 9, 75

// mishap befalls a run in a process of its own, at its Point'th moment just
// before or after an effect. It dies, or with FullDisk can write no more.
type mishap struct {
	Config   string
	Ahead    time.Duration
	Point    int
	FullDisk bool
}

func TestMain(m *testing.M) {
	var planned mishap
	if json.Unmarshal([]byte(os.Getenv(mishapVariable)), &planned) != nil {
		os.Exit(m.Run())
	}
	err := planned.run()
	if fmt.Println(err); fault.ClassOf(err) == fault.Outage {
		os.Exit(exitOutage)
	}
	os.Exit(1)
}

// run goes on until there is an error or nothing to do.
func (m mishap) run() error {
	var moments atomic.Int64
	opts := run.Options{Folder: "INBOX", Now: func() time.Time { return time.Now().Add(m.Ahead) },
		Observe: func(step run.Step) {
			if step.Moment == run.Recorded || moments.Add(1) != int64(m.Point) {
				return
			}
			if !m.FullDisk || syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{}) != nil {
				os.Exit(exitDied)
			}
		}}
	cfg, err := config.Load(m.Config, os.Getenv)
	for busy := true; busy && err == nil; {
		var r *run.Runner
		if r, err = run.Open(context.Background(), cfg, opts); err == nil {
			summary, failure := r.Run(context.Background())
			busy, err = summary.Tasks != nil, cmp.Or(failure, r.Close())
		}
	}
	return err
}

func (m mishap) befall(w *world.World) {
	w.T.Helper()
	m.Config, m.Ahead = w.Config().Path, time.Until(w.Now())
	plan, err := json.Marshal(m)
	w.Must(err)
	child := exec.CommandContext(w.T.Context(), os.Args[0])
	child.Env = append(os.Environ(), mishapVariable+"="+string(plan), "HOME="+w.Path("home"),
		"GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	if want := map[bool]int{false: exitDied, true: exitOutage}[m.FullDisk]; child.ProcessState.ExitCode() != want {
		w.T.Fatalf("the run ended with %v, want exit status %d: %s", err, want, output)
	}
}
