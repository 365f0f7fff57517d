package child

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// process is the parent's end of one child.
type process struct {
	command  *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
	stderr   firstBytes
	exited   chan struct{}
}

func start(name string, memory int64) (*process, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStart, err)
	}
	p := &process{command: exec.Command(binary, flag+name, strconv.FormatInt(memory, 10)), exited: make(chan struct{})}
	p.command.Env, p.command.Stderr = []string{}, &p.stderr
	stdin, inErr := p.command.StdinPipe()
	stdout, outErr := p.command.StdoutPipe()
	if err = cmp.Or(inErr, outErr); err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStart, err)
	}
	p.requests, p.replies = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	go func() {
		_ = p.command.Wait() // causeOfDeath reads the result
		close(p.exited)
	}()
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() { _ = p.command.Process.Kill() } // fails only if it is gone already

func (p *process) stop() {
	p.kill()
	<-p.exited
}

// causeOfDeath explains why the talk with a child, which has been stopped since, broke off with err.
func (p *process) causeOfDeath(err error) error {
	said := string(p.stderr)
	if strings.Contains(said, outOfMemory) || strings.Contains(said, "cannot allocate memory") {
		return ErrMemory
	}
	firstLine, _, _ := strings.Cut(said, "\n")
	return fmt.Errorf("%w: %s", ErrDied, cmp.Or(firstLine, fmt.Sprintf("%v, %v", p.command.ProcessState, err)))
}

// firstBytes keeps the start of what is written to it, which is where a crash names its cause.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), 1024-len(*b))]...)
	return len(data), nil
}
