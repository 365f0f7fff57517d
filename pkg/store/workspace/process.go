package workspace

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// supervise runs cmd in a process group that dies when cmd ends, when ctx does,
// and when Envoy does: the group's leader waits on a pipe that only Envoy holds.
// An error means that cmd did not start.
func supervise(ctx context.Context, cmd *exec.Cmd) (exit int, err error) {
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

// clipped keeps the head and tail of what is written, limit bytes in all.
type clipped struct {
	limit, total int
	head, tail   []byte
}

func (c *clipped) Write(p []byte) (int, error) {
	n := min(len(p), c.limit/2-len(c.head))
	c.head, c.tail, c.total = append(c.head, p[:n]...), append(c.tail, p[n:]...), c.total+len(p)
	c.tail = c.tail[max(0, len(c.tail)-c.limit/2):]
	return len(p), nil
}

func (c *clipped) String() string {
	if c.total <= c.limit {
		return string(c.head) + string(c.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", c.head, c.total-c.limit, c.tail)
}
