package world

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Call is one request to the model.
type Call struct {
	Body     []byte
	Model    string
	Messages []string
	Images   int
	// Prompt is all the messages. Phase and Idle are read from its last line.
	Prompt, Phase string
	Idle          int
}

// Answer is the model's reply: Content, or with Status an HTTP reply whose
// body is Content. Tokens are billed as output.
type Answer struct {
	Content string
	Status  int
	Header  http.Header
	Tokens  int
}

// Model is a Chat Completions server.
type Model struct {
	URL string

	t      testing.TB
	mu     sync.Mutex
	calls  []Call
	turns  []string
	handle func(Call) Answer
}

func startModel(t testing.TB) *Model {
	m := &Model{t: t}
	server := httptest.NewServer(m)
	m.URL = server.URL + "/v1"
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if len(m.turns) > 0 {
			t.Errorf("the model was never asked for %q", m.turns)
		}
	})
	return m
}

// Script queues responses, as JSON in which a missing field is empty. A call
// with no turn left fails the test, and so does a turn that is never used.
func (m *Model) Script(turns ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.turns, m.handle = append(m.turns, turns...), nil
}

// Handle answers every call with a function, which may run on many goroutines.
func (m *Model) Handle(handle func(Call) Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handle = handle
}

// Calls returns the calls so far.
func (m *Model) Calls() []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// Say is a response that answers the requester and completes.
func Say(body string) string {
	quoted, _ := json.Marshal(body)
	return fmt.Sprintf(`{"send_emails": [{"body": %s}], "status": "complete"}`, quoted)
}

var position = regexp.MustCompile(`Current phase: (\S+) \[idle: (\d+)\]$`)

func readCall(body []byte) (Call, error) {
	var request struct {
		Model    string
		Messages []struct{ Content json.RawMessage }
	}
	err := json.Unmarshal(body, &request)
	call := Call{Body: body, Model: request.Model}
	for _, message := range request.Messages {
		var text string
		var parts []struct{ Type, Text string }
		if json.Unmarshal(message.Content, &text) != nil && json.Unmarshal(message.Content, &parts) == nil {
			for _, part := range parts {
				text += part.Text
				if part.Type == "image_url" {
					call.Images++
				}
			}
		}
		call.Messages = append(call.Messages, text)
	}
	call.Prompt = strings.Join(call.Messages, "\n")
	if found := position.FindStringSubmatch(call.Prompt[max(0, len(call.Prompt)-200):]); found != nil {
		call.Phase = found[1]
		call.Idle, _ = strconv.Atoi(found[2])
	}
	return call, err
}

func (m *Model) answer(call Call) Answer {
	m.mu.Lock()
	m.calls = append(m.calls, call)
	if handle := m.handle; handle != nil {
		m.mu.Unlock()
		return handle(call)
	}
	defer m.mu.Unlock()
	if len(m.turns) == 0 {
		m.t.Errorf("the script has no turn left for:\n%s", call.Messages[len(call.Messages)-1])
		return Answer{Content: `{"status": "escalate"}`}
	}
	turn := m.turns[0]
	m.turns = m.turns[1:]
	return Answer{Content: turn}
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	call, err := readCall(body)
	if err != nil {
		return // the client died in the middle of its request
	}
	a := m.answer(call)
	maps.Copy(w.Header(), a.Header)
	if a.Status != 0 {
		w.WriteHeader(a.Status)
		fmt.Fprint(w, a.Content)
		return
	}
	content, _ := json.Marshal(a.Content)
	fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %s}}], `+
		`"usage": {"prompt_tokens": %d, "completion_tokens": %d}}`,
		content, len(body)/4, len(content)/4+a.Tokens)
}
