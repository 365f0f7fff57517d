package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"envoy/pkg/test/testbed/world"
)

var binary = sync.OnceValues(func() (string, error) {
	path, err := filepath.Abs("../../../.build/envoy")
	build := exec.Command("go", "build", "-o", path, "../../..")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err == nil {
		err = build.Run()
	}
	return path, err
})

// measure times one envoy command in each of b.N fresh worlds. prepare sets a
// world up, and returns the check that the command did its job.
func measure(b *testing.B, prepare func(w *world.World) (check func()), args ...string) {
	b.StopTimer()
	for range b.N {
		w := world.New(b)
		check := prepare(w)
		timed(b, w, args...)
		check()
	}
}

// timed runs envoy once on b's clock. Where GNU time is installed it adds the
// process's CPU time and peak memory, which a child of this process cannot
// report for itself: it would inherit the servers' peak.
func timed(b *testing.B, w *world.World, args ...string) {
	path, err := binary()
	w.Must(err)
	w.Config()
	argv := append([]string{path}, args...)
	if gnu := []string{"/usr/bin/time", "-o", w.Path("usage"), "-f", "%U %S %M"}; exec.Command(gnu[0],
		append(gnu[1:], "true")...).Run() == nil {
		argv = append(gnu, argv...)
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Env, command.Stderr = []string{"HOME=" + w.Getenv("HOME"), "ENVOY_CONFIG=" + w.Getenv("ENVOY_CONFIG")},
		os.Stderr
	b.StartTimer()
	err = command.Run()
	b.StopTimer()
	w.Must(err)
	var user, system, kib float64
	usage, _ := os.ReadFile(w.Path("usage"))
	if _, err := fmt.Sscan(string(usage), &user, &system, &kib); err == nil {
		b.ReportMetric(user+system, "cpu-s")
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}

// store puts mail straight into the server, which is quicker than IMAP.
func store(w *world.World, n int, folder string, mail func(i int) world.Mail, flags ...string) {
	for i := range n {
		w.Must(w.Server.Deliver(folder, w.Compose(mail(i)), time.Time{}, flags...))
	}
}

func answerAfter(w *world.World, latency time.Duration, response string) {
	w.Model.Handle(func(world.Call) world.Answer {
		time.Sleep(latency)
		return world.Answer{Content: response}
	})
}

func wantCount(w *world.World, what string, got, want int) {
	if got != want {
		w.T.Fatalf("%d %s, want %d", got, what, want)
	}
}
