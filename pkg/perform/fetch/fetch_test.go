package fetch

import (
	"os"
	"strings"
	"testing"

	"envoy/pkg/app/config"
	"envoy/pkg/fault"
)

func TestParserThatPanicsFailsOnlyItsInput(t *testing.T) {
	f := &Fetcher{config: &config.Config{StateDir: t.TempDir()}}
	err := f.guard("mail", func() error { panic("bad index") })
	if err == nil || fault.ClassOf(err) != fault.Unclassed || !strings.Contains(err.Error(), "bad index") {
		t.Errorf("got %v, want the task's own trouble", err)
	}
	if left, _ := os.ReadDir(f.config.StateDir); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}
