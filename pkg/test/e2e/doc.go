// Package e2e holds the tests that drive a whole Envoy over real protocols.
package e2e
