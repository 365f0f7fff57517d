// Package process runs programs so that nothing of them outlives Envoy.
package process

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Run runs cmd in a process group that dies when cmd ends, when ctx does,
// and when Envoy does: the group's leader waits on a pipe that only Envoy holds.
// An error means that cmd did not start.
func Run(ctx context.Context, cmd *exec.Cmd) (exit int, err error) {
	runtime.LockOSThread() // bubblewrap's --die-with-parent watches the thread, not the process
	defer runtime.UnlockOSThread()
	leader := exec.CommandContext(ctx, "/bin/sh", "-c", "read line; kill -9 0")
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	leader.Cancel = func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	if _, err := leader.StdinPipe(); err != nil {
		return 0, err
	}
	if err := leader.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = leader.Cancel(), leader.Wait() }()
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}, time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Output keeps the head and tail of what is written, Limit bytes in all.
type Output struct {
	Limit int

	total      int
	head, tail []byte
}

func (o *Output) Write(p []byte) (int, error) {
	n := min(len(p), o.Limit/2-len(o.head))
	o.head, o.tail, o.total = append(o.head, p[:n]...), append(o.tail, p[n:]...), o.total+len(p)
	o.tail = o.tail[max(0, len(o.tail)-o.Limit/2):]
	return len(p), nil
}

func (o *Output) String() string {
	if o.total <= o.Limit {
		return string(o.head) + string(o.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", o.head, o.total-o.Limit, o.tail)
}
