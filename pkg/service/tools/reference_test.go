package tools

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// reference finds one of the protocol's reference servers, which are npm packages.
func reference(t *testing.T, name string) string {
	t.Parallel()
	program, err := exec.LookPath("mcp-server-" + name)
	if err != nil && os.Getenv("ENVOY_TEST_MCP") == "required" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return program
}

func TestReferenceFilesystemServer(t *testing.T) {
	shared := t.TempDir()
	s := start(t, Settings{Name: "files", Dir: t.TempDir(), Command: []string{reference(t, "filesystem"), shared}})
	path := filepath.Join(shared, "Grüße.txt")
	call(t, s, "write_file", fmt.Sprintf(`{"path":%q,"content":"Hallo"}`, path))
	if got := call(t, s, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)).Text; got != "Hallo" {
		t.Errorf("read %q", got)
	}
	fails(t, s, "write_file", `{"path":"a"}`, `"content" is missing`)
	result, err := s.Call(t.Context(), "read_text_file", fmt.Appendf(nil, `{"path":%q}`, path+".missing"))
	if err != nil || !result.Failed {
		t.Errorf("a missing file gave %+v, %v", result, err)
	}
}

func checkEverything(t *testing.T, s *Server) {
	if got := call(t, s, "get-sum", `{"a":2,"b":40}`).Text; !strings.Contains(got, "42") {
		t.Errorf("the sum is %q", got)
	}
	fails(t, s, "get-sum", `{"a":"two","b":40}`, "number")
	files := call(t, s, "get-tiny-image", "{}").Files
	if len(files) != 1 || files[0].Type != "image/png" || !bytes.HasPrefix(files[0].Data, []byte("\x89PNG")) {
		t.Errorf("the image is %+v", files)
	}
	files = call(t, s, "get-resource-reference", `{"resourceType":"Blob"}`).Files
	if len(files) != 1 || !bytes.Contains(files[0].Data, []byte("blob")) {
		t.Errorf("the resource is %+v", files)
	}
}

func TestReferenceEverythingServer(t *testing.T) {
	checkEverything(t, start(t, Settings{Name: "all", Dir: t.TempDir(), Command: []string{reference(t, "everything")}}))
}

func TestReferenceEverythingServerOverHTTP(t *testing.T) {
	server := exec.CommandContext(t.Context(), reference(t, "everything"), "streamableHttp")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	// The server listens on every interface and has a tool that prints its environment.
	server.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("PORT=", address.Port)}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	s := start(t, Settings{Name: "all", Dir: t.TempDir(), URL: fmt.Sprintf("http://%s/mcp", address)})
	for deadline := time.Now().Add(listTime); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := s.Refresh(t.Context()); err == nil {
			break
		}
	}
	checkEverything(t, s)
}
