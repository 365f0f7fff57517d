package tools

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"envoy/pkg/fault"
)

func start(t *testing.T, settings Settings) *Server {
	server := New(settings)
	t.Cleanup(server.Close)
	return server
}

func overHTTP(t *testing.T, handler http.Handler) Settings {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	token := func() (string, error) { return "sesame", nil }
	return Settings{Name: "shop", Dir: t.TempDir(), URL: site.URL + "/mcp?key=hunter2", Token: token}
}

// bothWays runs a test with the shop as a process, and behind a URL.
func bothWays(t *testing.T, test func(*testing.T, *Server)) {
	t.Parallel()
	t.Run("stdio", func(t *testing.T) { test(t, start(t, shopSettings(t.TempDir()))) })
	for name, options := range map[string]*mcp.StreamableHTTPOptions{"events": nil, "json": {JSONResponse: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := shop()
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
			test(t, start(t, overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer sesame" {
					t.Errorf("%s came without the token", r.Method)
				}
				handler.ServeHTTP(w, r)
			}))))
		})
	}
}

func call(t *testing.T, s *Server, tool, arguments string) Result {
	t.Helper()
	result, err := s.Call(t.Context(), "shop."+tool, json.RawMessage(arguments))
	if err != nil || result.Failed {
		t.Fatalf("%s: got %+v, %v (%s)", tool, result, err, fault.HintOf(err))
	}
	return result
}

func fails(t *testing.T, s *Server, tool, arguments, want string) (hint string) {
	t.Helper()
	_, err := s.Call(t.Context(), "shop."+tool, json.RawMessage(arguments))
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("%s: got %v, want %q", tool, err, want)
	}
	if strings.Contains(err.Error(), "hunter2") || fault.ClassOf(err) != fault.Unclassed {
		t.Errorf("%s: %q holds a secret, or stops the run", tool, err)
	}
	return fault.HintOf(err)
}

func names(t *testing.T, s *Server) (all []string) {
	t.Helper()
	tools, err := s.Tools(t.Context())
	if err != nil {
		t.Fatal(err, fault.HintOf(err))
	}
	for _, tool := range tools {
		all = append(all, strings.TrimPrefix(tool.Name, "shop."))
	}
	return all
}

func logged(s *Server, line string) int {
	log, _ := os.ReadFile(s.Dir + "/log")
	return strings.Count(string(log), line+"\n")
}

func TestToolsAreListedAndCalled(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Server) {
		s.Hide = []string{"f*", "die"}
		if got, want := names(t, s), []string{"change", "env", "hang", "order", "spawn"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		got := call(t, s, "order", `{"item":"ink", "id":9007199254740993, "item":"toner"}`).Text
		if got != `{"id":9007199254740993,"item":"toner"}` {
			t.Errorf("the server got %s", got)
		}
		fails(t, s, "flood", `{}`, "has no tool")
		fails(t, s, "order", `{"item":7}`, "string")
	})
}

func TestCachedListStartsNothingUntilItIsStale(t *testing.T) {
	settings := shopSettings(t.TempDir())
	expectStarts := func(why string, want int) *Server {
		t.Helper()
		s := start(t, settings)
		if !slices.Contains(names(t, s), "order") || logged(s, "start") != want {
			t.Fatalf("%s: %d starts, want %d", why, logged(s, "start"), want)
		}
		return s
	}
	expectStarts("no list", 1)
	s := expectStarts("a fresh list", 1)
	starts := 1
	for why, spoil := range map[string]func(*toolList){
		"an old list":    func(l *toolList) { l.Asked = l.Asked.Add(-listLife - time.Minute) },
		"another format": func(l *toolList) { l.Format++ },
		"past trouble":   func(l *toolList) { l.Asked, l.Trouble = l.Asked.Add(-2*retryAfter), "down" },
	} {
		spoil(&s.list)
		data, _ := json.Marshal(s.list)
		if err := os.WriteFile(s.listPath(), data, 0o600); err != nil {
			t.Fatal(err)
		}
		starts++
		s = expectStarts(why, starts)
	}
	settings.Env = append(settings.Env, "SHOP=another")
	expectStarts("other settings", starts+1)
}

func TestManyTasksShareOneProcess(t *testing.T) {
	s := start(t, shopSettings(t.TempDir()))
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			arguments := fmt.Sprintf(`{"item":"%d"}`, i)
			if result, err := s.Call(t.Context(), "shop.order", []byte(arguments)); result.Text != arguments {
				t.Errorf("sent %s, got %+v, %v", arguments, result, err)
			}
		})
	}
	group.Wait()
	if starts := logged(s, "start"); starts != 1 {
		t.Errorf("%d starts", starts)
	}
}

func TestServerGetsABareEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hunter2")
	s := start(t, shopSettings(t.TempDir()))
	got := strings.Split(call(t, s, "env", "{}").Text, "\n")
	want := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir + "/home", "PLAY=server", "DIR=" + s.Dir}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangedToolsAreNoticedBeforeACall(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Server) {
		call(t, s, "change", "{}")
		fails(t, s, "order", `{"item":"ink"}`, "has no tool")
		if got := names(t, start(t, s.Settings)); !slices.Contains(got, "cancel") || slices.Contains(got, "order") {
			t.Errorf("the cached list is %q", got)
		}
	})
}

func TestHangOrFloodCostsOneCall(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Server) {
		fails(t, s, "flood", "{}", "may or may not")
		s.callTime = 50 * time.Millisecond
		fails(t, s, "hang", "{}", "no answer within")
		s.callTime = callTime
		call(t, s, "order", `{"item":"ink"}`)
	})
}

func TestCallIsNotRepeatedWhenTheServerDies(t *testing.T) {
	s := start(t, shopSettings(t.TempDir()))
	if hint := fails(t, s, "die", "{}", "may or may not"); !strings.Contains(hint, "the key is hunter2") {
		t.Errorf("the hint is %q", hint)
	}
	call(t, s, "order", `{"item":"ink"}`)
	if calls := logged(s, "die"); calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestProgramThatCannotBeStartedIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	for program, cause := range map[string]string{"no-such-program": "was not found", "/dev/null": "cannot be run"} {
		s := start(t, Settings{Name: "shop", Dir: t.TempDir(), Command: []string{program}})
		fails(t, s, "order", "{}", "shop is not available: its program "+cause)
	}
}

func TestServerThatCannotStartIsLeftAloneForAWhile(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"exit 1", "sleep 60", "yes", "cat /dev/zero", "no-such-program"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			command := []string{"sh", "-c", "echo start >>../log; " + script}
			s := start(t, Settings{Name: "shop", Dir: t.TempDir(), Command: command})
			s.listTime = time.Second
			fails(t, s, "order", "{}", "shop is not available")
			fails(t, s, "order", "{}", "shop is not available")
			if _, err := start(t, s.Settings).Tools(t.Context()); err == nil || logged(s, "start") != 1 {
				t.Errorf("the next run got %v after %d starts", err, logged(s, "start"))
			}
		})
	}
}

func TestTokenIsNotRedirectedAndURLIsNotShown(t *testing.T) {
	other := overHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("redirected") }))
	redirect := http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)
	fails(t, start(t, overHTTP(t, redirect)), "order", "{}", "Temporary Redirect")
	hangUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	fails(t, start(t, overHTTP(t, hangUp)), "order", "{}", "EOF")
}

// expectGone waits until each process has ended. One that nobody has reaped yet counts as ended.
func expectGone(t *testing.T, pids []string) {
	t.Helper()
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("there is no /proc")
	}
	for _, pid := range pids {
		for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z") {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("still running: %s", stat)
			}
		}
	}
}

func TestServerAndItsChildrenEndWithClose(t *testing.T) {
	t.Parallel()
	s := start(t, shopSettings(t.TempDir()))
	pids := strings.Fields(call(t, s, "spawn", "{}").Text)
	s.Close()
	expectGone(t, pids)
}

func TestServerAndItsChildrenEndWhenEnvoyIsKilled(t *testing.T) {
	envoy := exec.Command(os.Args[0])
	envoy.Env = append(os.Environ(), "PLAY=envoy", "DIR="+t.TempDir())
	_, _ = envoy.StdinPipe()
	output, _ := envoy.StdoutPipe()
	if err := envoy.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	_, _ = envoy.Process.Kill(), envoy.Wait()
	pids, ok := strings.CutSuffix(line, " <nil>\n")
	if !ok {
		t.Fatalf("the call gave %q", line)
	}
	expectGone(t, strings.Fields(pids))
}

func TestArgumentsAreCheckedAsFarAsTheSchemaAllows(t *testing.T) {
	const size = `{"properties":{"size":{"$ref":"#/$defs/Size"}},"$defs":{"Size":{"enum":["A4"]}}}`
	for _, c := range []struct {
		schema, arguments string
		valid             bool
	}{
		{`{}`, `[]`, false},
		{`{}`, `null`, false},
		{`{}`, `{} {}`, false},
		{size, `{"size":"A4"}`, true},
		{size, `{"size":"A5"}`, false},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","additionalProperties":false}`, `{"a":1}`, false},
		{`{"$schema":"http://json-schema.org/draft-04/schema#"}`, `{"a":1}`, true},
		{`{"properties":{"a":{"pattern":"^(?!x)"}}}`, `{"a":"y"}`, true},
		{`{"$ref":"#","required":["a"]}`, `{"a":1}`, true},
		{`{"$ref":"#","required":["a"]}`, `{}`, false},
		{`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`, `{}`, true},
	} {
		if _, err := (Tool{Schema: []byte(c.schema)}).Check([]byte(c.arguments)); (err == nil) != c.valid {
			t.Errorf("%s against %s: got %v", c.arguments, c.schema, err)
		}
	}
}
