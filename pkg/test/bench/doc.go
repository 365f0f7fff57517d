// Package bench holds the benchmarks of the whole binary. Each builds Envoy,
// sets a mailbox up on loopback, and times one command from outside.
package bench
