// Package lazy puts off work that would slow every start of the program.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles expr on its first call.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
