package testbed

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// CalDAV is a private calendar server. It takes any password, and the user "envoy" has the calendar "work".
type CalDAV struct {
	URL string
	t   testing.TB
}

// StartRadicale runs a Radicale until the test ends.
func StartRadicale(t testing.TB) CalDAV {
	t.Helper()
	program, err := exec.LookPath("radicale")
	if err != nil && os.Getenv("ENVOY_TEST_RADICALE") != "required" {
		t.Skip("Radicale is not installed")
	}
	must(t, err)
	addr := UnusedAddr(t)
	// The shell kills its own process group when its input ends, so the server never outlives the test binary.
	cmd := exec.Command("sh", "-c", `"$@" & read -r _; kill -KILL 0`, "sh", program, "--config", "",
		"--server-hosts", addr, "--auth-type", "none", "--storage-filesystem-folder", t.TempDir())
	leash, err := cmd.StdinPipe()
	must(t, err)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		leash.Close()
		_ = cmd.Wait()
	})
	r := CalDAV{"http://" + addr, t}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if response, err := http.Head(r.URL); err == nil {
			response.Body.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("Radicale did not start: %v", err)
		}
	}
	r.Do("MKCALENDAR", "work/", "")
	return r
}

// Do makes a request below the user's own folder, and returns the answer with its lines unfolded.
func (r CalDAV) Do(method, path, body string) string {
	r.t.Helper()
	request, err := http.NewRequest(method, r.URL+"/envoy/"+path, strings.NewReader(body))
	must(r.t, err)
	request.SetBasicAuth("envoy", "any")
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		r.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, answer, err)
	}
	return strings.ReplaceAll(string(answer), "\r\n ", "")
}
