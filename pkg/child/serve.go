package child

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
)

const (
	// A binary that does not serve the job refuses this as an unknown flag, and so does nothing else instead.
	flag = "--child-job="

	outOfMemory = "out of memory" // as the Go runtime words it too
)

type reply[Out any] struct {
	Out             Out
	Failed          bool
	Error           string
	HoldsMuchMemory bool // the child holds so much memory that the next job should get a new one
}

// Serve returns at once, unless this process was started to do the job. Then it never returns.
func (j Job[In, Out]) Serve() {
	if len(os.Args) != 3 || os.Args[1] != flag+j.Name {
		return
	}
	memory, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		exit(err)
	}
	// The parent decides when a job ends, also when a signal goes to the whole process group.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// If Linux runs short of memory, it should kill this process and not its parent.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	debug.SetMemoryLimit(memory * 3 / 4)
	runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0))) // a job that never yields must not stop the watch on it

	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // what a library prints must not get among the replies
	for {
		var in In
		if err := requests.Decode(&in); err != nil {
			exit(err) // the parent is gone, so this also ends a job that is still running
		}
		go func() {
			if err := replies.Encode(j.answer(in, memory)); err != nil {
				exit(err)
			}
		}()
	}
}

func (j Job[In, Out]) answer(in In, memory int64) reply[Out] {
	done := make(chan struct{})
	defer close(done)
	go watchMemory(memory, done)
	out, err := j.Do(in)
	if err != nil {
		return reply[Out]{Failed: true, Error: err.Error(), HoldsMuchMemory: resident() > memory/2}
	}
	return reply[Out]{Out: out, HoldsMuchMemory: resident() > memory/2}
}

// watchMemory polls, because macOS enforces no limit on memory, and Linux only limits on address space.
func watchMemory(limit int64, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(10 * time.Millisecond):
			if resident() > limit {
				exit(errors.New(outOfMemory))
			}
		}
	}
}

// resident is the bytes that this process has in memory: at present on Linux, and at their peak on macOS.
func resident() int64 {
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		var size, pages int64
		_, _ = fmt.Sscan(string(statm), &size, &pages)
		return pages * int64(os.Getpagesize())
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return usage.Maxrss
}

func exit(cause error) {
	fmt.Fprintln(os.Stderr, cause)
	os.Exit(1)
}
