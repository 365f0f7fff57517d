// Package child runs a job in a copy of this program, with an empty environment
// and a cap on memory and time. A child that dies costs only the job it was doing.
//
// A package declares its job and serves it from init, so that the job works in
// every binary that links the package, test binaries included:
//
//	var parse = child.Job[Request, Result]{Name: "parse", Do: parseFile}
//
//	func init() { parse.Serve() }
//
// The child is no sandbox: it has the same user and sees the same files.
package child

import (
	"context"
	"errors"
	"sync"
	"time"
)

// These errors say why a job got no answer. Any other error of Run is the context's or the job's own.
var (
	ErrTime   = errors.New("it takes more time than is allowed")
	ErrMemory = errors.New("it takes more memory than is allowed")
	ErrDied   = errors.New("the child process died")
	ErrStart  = errors.New("no child process could be started") // says nothing about the job's input
)

// Job is a function that can run in a child. In and Out travel by encoding/gob,
// so only their exported fields arrive. Of an error, only the text arrives.
type Job[In, Out any] struct {
	Name string // unique in the program
	Do   func(In) (Out, error)
}

// Limits bound a pool. All three must be set.
type Limits struct {
	Children int           // how many jobs run side by side
	Memory   int64         // resident bytes of each child
	Time     time.Duration // of each job, not counting its wait for a free child
}

// Pool runs one kind of job in children that it starts on demand and reuses. It is safe for many goroutines.
type Pool[In, Out any] struct {
	name   string
	limits Limits
	slots  chan struct{} // holds a token for each running job

	mu   sync.Mutex
	idle []*process
}

// Pool starts nothing.
func (j Job[In, Out]) Pool(limits Limits) *Pool[In, Out] {
	return &Pool[In, Out]{name: j.Name, limits: limits, slots: make(chan struct{}, limits.Children)}
}

// Run does the job in a child. If ctx ends first, the child is killed.
func (p *Pool[In, Out]) Run(ctx context.Context, in In) (out Out, err error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return out, ctx.Err()
	}
	worker, err := p.take()
	if err != nil {
		return out, err
	}
	limited, cancel := context.WithTimeout(ctx, p.limits.Time)
	defer cancel()
	callOffKill := context.AfterFunc(limited, worker.kill)
	var answer reply[Out]
	if err = worker.requests.Encode(in); err == nil {
		err = worker.replies.Decode(&answer)
	}
	if callOffKill() && err == nil && !answer.HoldsMuchMemory {
		p.mu.Lock()
		p.idle = append(p.idle, worker)
		p.mu.Unlock()
	} else {
		worker.stop()
	}
	switch {
	case err == nil && answer.Failed:
		return out, errors.New(answer.Error)
	case err == nil:
		return answer.Out, nil
	case ctx.Err() != nil:
		return out, ctx.Err()
	case limited.Err() != nil:
		return out, ErrTime
	}
	return out, worker.causeOfDeath(err)
}

// take prefers the child that worked last, which has the most in its caches.
func (p *Pool[In, Out]) take() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		worker := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if worker.alive() {
			return worker, nil
		}
	}
	return start(p.name, p.limits.Memory)
}

// Close ends the children that are idle, which is all of them once every Run has returned.
// The pool can be used again. No child outlives this program, even if Close is never called.
func (p *Pool[In, Out]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, worker := range p.idle {
		worker.stop()
	}
	p.idle = nil
}
