// Package fault classes the errors that stop a run. An adapter classes an
// error where it arises; the command line maps the class to an exit code.
// Trouble that belongs to one mail is never a fault: it is an outcome of the
// task, and each adapter has its own type for it.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Class says who can end the trouble.
type Class int

const (
	// Unclassed is any error that no adapter has classed.
	Unclassed Class = iota
	// Outage is trouble with a service that passes by itself.
	Outage
	// Setup is trouble that lasts until a person mends the config, a
	// credential or the bill.
	Setup
)

type classed struct {
	error
	class Class
	hint  string
}

func (c *classed) Unwrap() error { return c.error }

// Temporary marks err as an Outage.
func Temporary(err error) error { return &classed{error: err, class: Outage} }

// Config marks err as a Setup fault; hint is the person's next step.
func Config(err error, hint string) error { return &classed{error: err, class: Setup, hint: hint} }

// Hinted adds a next step to err and keeps its class.
func Hinted(err error, hint string) error {
	return &classed{error: err, class: ClassOf(err), hint: hint}
}

// ClassOf returns the class of the outermost classed error in err.
func ClassOf(err error) Class {
	if c, ok := errors.AsType[*classed](err); ok {
		return c.class
	}
	return Unclassed
}

// HintOf returns the next step that err carries, or "".
func HintOf(err error) string {
	if c, ok := errors.AsType[*classed](err); ok {
		return c.hint
	}
	return ""
}

// Stops reports whether err is the run's trouble, and not that of one task.
func Stops(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || ClassOf(err) != Unclassed)
}

// Recover turns a panic into an error of the work in hand, when deferred. A
// mail or file that breaks a reader would otherwise end every later run too.
func Recover(err *error) {
	if crash := recover(); crash != nil {
		*err = fmt.Errorf("it broke Envoy's reader: %v", crash)
	}
}
