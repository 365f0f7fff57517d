package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// TestMain lets the test binary play a server, or an Envoy that waits to be killed.
func TestMain(m *testing.M) {
	switch os.Getenv("PLAY") {
	case "server":
		record("start")
		_ = shop().Run(context.Background(), &mcp.StdioTransport{})
	case "envoy":
		server := New(shopSettings(os.Getenv("DIR")))
		result, err := server.Call(context.Background(), "shop.spawn", []byte("{}"))
		fmt.Println(result.Text, err)
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		m.Run()
	}
}

func shopSettings(dir string) Settings {
	program, _ := os.Executable()
	return Settings{Name: "shop", Dir: dir, Command: []string{program}, Env: []string{"PLAY=server", "DIR=" + dir}}
}

// record adds a line to the log of a server that runs as a process.
func record(line string) {
	if dir := os.Getenv("DIR"); dir != "" {
		file, _ := os.OpenFile(dir+"/log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		fmt.Fprintln(file, line)
		file.Close()
	}
}

// shop is a server with good tools and bad ones.
func shop() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, &mcp.ServerOptions{PageSize: 4})
	add := func(name, schema string, do func(arguments string) string) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"` + schema + `}`)}
		server.AddTool(tool, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			record(name)
			text := do(string(call.Params.Arguments))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	echo := func(arguments string) string { return arguments }
	add("order", `,"properties":{"item":{"type":"string"}},"required":["item"]`, echo)
	add("order\nyes", "", echo)
	add("env", "", func(string) string { return strings.Join(os.Environ(), "\n") })
	add("hang", "", func(string) string { time.Sleep(3 * time.Second); return "late" })
	add("flood", "", func(string) string { return strings.Repeat("x", maxMessage+1<<20) })
	add("die", "", func(string) string { panic("the key is hunter2") })
	add("change", "", func(string) string {
		server.RemoveTools("order")
		add("cancel", "", echo)
		return "changed"
	})
	add("spawn", "", func(string) string {
		child := exec.Command("sleep", "60")
		child.Stdout = os.Stdout
		_ = child.Start()
		return fmt.Sprint(os.Getpid(), child.Process.Pid)
	})
	return server
}
