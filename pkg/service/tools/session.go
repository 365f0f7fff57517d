package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"envoy/pkg/fault"
	"envoy/pkg/process"
)

// exitTime is how long a server has to end by itself before it is killed.
const exitTime = time.Second

// startTrouble explains the exit codes with which env and shells report a program that they could not start.
var startTrouble = map[int]error{
	126: errors.New("its program cannot be run; check that command names an executable file"),
	127: errors.New("its program was not found; install it, or give its full path in command"),
}

// session is one life of a server's process, or one conversation over HTTP.
type session struct {
	transport mcp.Transport
	client    *mcp.ClientSession // nil until connect
	kill      func()             // ends the process or the requests, and waits for that
	stderr    process.Output     // may be read after kill
	exit      int                // likewise
}

func (s *Server) open() (*session, error) {
	home := filepath.Join(s.Dir, "home")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	if s.URL != "" {
		return s.openURL()
	}
	serverIn, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, serverOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, serverIn.Close(), toServer.Close())
	}
	c := &session{
		transport: &mcp.IOTransport{Reader: fromServer, Writer: toServer, MaxLineLength: maxMessage},
		stderr:    process.Output{Limit: 600},
	}
	// env searches the server's PATH, which Env may set, and not Envoy's.
	cmd := exec.Command("/usr/bin/env", append([]string{"--"}, s.Command...)...)
	cmd.Env = append([]string{"PATH=" + cmp.Or(os.Getenv("PATH"), "/usr/bin:/bin"), "HOME=" + home}, s.Env...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = home, serverIn, serverOut, &c.stderr
	life, end := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var err error
		if c.exit, err = process.Run(life, cmd); err != nil {
			fmt.Fprint(&c.stderr, err)
		}
		_, _ = serverIn.Close(), serverOut.Close()
	}()
	c.kill = func() {
		_ = toServer.Close() // the protocol's way of asking a server to end
		select {
		case <-ended:
		case <-time.After(exitTime):
		}
		end()
		<-ended
		_ = fromServer.Close()
	}
	return c, nil
}

func (s *Server) openURL() (_ *session, err error) {
	link := &httpLink{}
	if s.Token != nil {
		if link.token, err = s.Token(); err != nil {
			return nil, err
		}
	}
	life, end := context.WithCancel(context.Background())
	link.life = life
	// A redirect could take the token or the arguments elsewhere.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &session{kill: end, transport: &mcp.StreamableClientTransport{
		Endpoint:             s.URL,
		HTTPClient:           &http.Client{Transport: link, CheckRedirect: noRedirect},
		DisableStandaloneSSE: true,
	}}, nil
}

// httpLink adds the token to each request, and bounds the size and the life of its answer.
type httpLink struct {
	life  context.Context
	token string
}

func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(l.life, cancel)
	request = request.Clone(ctx)
	if l.token != "" {
		request.Header.Set("Authorization", "Bearer "+l.token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}

// connect offers the server nothing: no roots, no model and no questions to the owner.
func (c *session) connect(ctx context.Context) (err error) {
	if c.client == nil {
		options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
		client := mcp.NewClient(&mcp.Implementation{Name: "envoy", Version: "1"}, options)
		c.client, err = client.Connect(ctx, c.transport, nil)
	}
	return err
}

// within gives an exchange a time limit. Unless the server answers, if only
// with an error, it is killed, so that it does not work on unwatched.
func (c *session) within(ctx context.Context, limit time.Duration, exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()
	defer context.AfterFunc(ctx, c.kill)() // a write to a full pipe does not heed ctx
	err := exchange(ctx)
	if err == nil || ctx.Err() == nil && errors.As(err, new(*jsonrpc.Error)) {
		return err
	}
	err = cmp.Or(context.Cause(ctx), err)
	c.kill()
	err = cmp.Or(startTrouble[c.exit], err)
	if printed := strings.TrimSpace(c.stderr.String()); printed != "" {
		// A hint is shown to the operator and not to the model: a server may print its secrets.
		return fault.Hinted(err, "the server printed: "+printed)
	}
	return err
}

func (c *session) close() {
	if c.client != nil {
		defer time.AfterFunc(exitTime, c.kill).Stop()
		_ = c.client.Close()
	}
	c.kill()
}

// explain names the server and leaves out its URL, which may hold a secret.
func (s *Server) explain(err error, what string) error {
	cause := regexp.MustCompile(`"https?://\S*"`).ReplaceAllString(err.Error(), "its URL")
	return fault.Hinted(fmt.Errorf("the tool server %s %s: %.500s", s.Name, what, cause), fault.HintOf(err))
}
