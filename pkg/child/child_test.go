package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type order struct{ Verb, Path string }

type report struct {
	PID int
	Env []string
}

var (
	obey  = Job[order, report]{Name: "test", Do: carryOut}
	hoard [][]byte
)

func init() { obey.Serve() }

func carryOut(o order) (report, error) {
	switch o.Verb {
	case "fail":
		return report{}, errors.New("no such table")
	case "panic":
		panic("index out of range")
	case "print":
		fmt.Println("a library's chatter")
	case "hoard":
		hoard = append(hoard, bytes.Repeat([]byte{1}, 120<<20))
	case "grow":
		for range 2000 {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "hang":
		_ = os.WriteFile(o.Path, nil, 0o600)
		time.Sleep(time.Hour)
	}
	return report{os.Getpid(), os.Environ()}, nil
}

func newPool(t testing.TB, limit time.Duration) *Pool[order, report] {
	pool := obey.Pool(Limits{Children: 2, Memory: 200 << 20, Time: limit})
	t.Cleanup(pool.Close)
	return pool
}

func mustRun(t testing.TB, pool *Pool[order, report], verb string) report {
	t.Helper()
	got, err := pool.Run(t.Context(), order{Verb: verb})
	if err != nil {
		t.Fatalf("%s: %v", verb, err)
	}
	return got
}

func TestOneChildWithNoEnvironmentDoesJobAfterJob(t *testing.T) {
	t.Setenv("ENVOY_PASSWORD", "secret")
	pool := newPool(t, time.Minute)
	first := mustRun(t, pool, "print")
	if first.PID == os.Getpid() || len(first.Env) > 0 {
		t.Errorf("the job ran as %+v", first)
	}
	if _, err := pool.Run(t.Context(), order{Verb: "fail"}); err == nil || err.Error() != "no such table" {
		t.Errorf("the job's own error arrived as %v", err)
	}
	if next := mustRun(t, pool, ""); next.PID != first.PID {
		t.Error("the child was not reused")
	}
}

func TestADeathCostsOneJob(t *testing.T) {
	pool := newPool(t, time.Minute)
	for verb, want := range map[string]error{"panic": ErrDied, "grow": ErrMemory} {
		_, err := pool.Run(t.Context(), order{Verb: verb})
		if !errors.Is(err, want) || verb == "panic" && !strings.Contains(err.Error(), "index out of range") {
			t.Errorf("%s: got %v, want %v", verb, err, want)
		}
		mustRun(t, pool, "")
	}
}

func TestAJobEndsAtItsTimeLimit(t *testing.T) {
	if _, err := newPool(t, 50*time.Millisecond).Run(t.Context(), order{Verb: "hang"}); !errors.Is(err, ErrTime) {
		t.Errorf("got %v", err)
	}
}

func TestAStuckJobHoldsUpNoOtherAndEndsWithItsContext(t *testing.T) {
	pool, started := newPool(t, time.Minute), filepath.Join(t.TempDir(), "started")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := pool.Run(ctx, order{Verb: "hang", Path: started})
		result <- err
	}()
	for _, err := os.Stat(started); err != nil; _, err = os.Stat(started) {
		time.Sleep(time.Millisecond)
	}
	mustRun(t, pool, "")
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTheNextJobDoesNotPayForAChildThatIsBloatedOrDead(t *testing.T) {
	pool := newPool(t, time.Minute)
	if mustRun(t, pool, "hoard").PID == mustRun(t, pool, "").PID {
		t.Error("a child that holds over half of its memory was reused")
	}
	pool.idle[0].stop()
	mustRun(t, pool, "")
}

func BenchmarkJob(b *testing.B) {
	pool := newPool(b, time.Minute)
	for b.Loop() {
		mustRun(b, pool, "")
	}
}
