// Package demo sets the stage for `envoy demo`: a mailbox in memory, invented
// mail and notes, and a script for when there is no model.
package demo

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/app/loopback"
	"envoy/pkg/mail/message"
	"envoy/pkg/run"
	"envoy/pkg/store/jsonhtl"
)

//go:embed sample/script.json
var script []byte

const (
	request     = "What did the boiler service cost? Add it to the house costs, and tell me the new total."
	ruleRequest = "From now on, file Hearth Heating's mail under House, and tell me at once."
	ada, hearth = "Ada <ada@example.org>", "Hearth Heating <accounts@hearth.example>"
)

// Mail is a mail of the demo. One with no Subject answers Envoy's latest.
type Mail struct{ From, Subject, Body string }

// World is a running demo.
type World struct {
	Config *config.Config
	Server *loopback.Server
	// Story is the mail that arrives, one for each round of runs.
	Story    []Mail
	Scripted bool

	dir       string
	delivered int
	model     *http.Server
}

// Start sets the stage for a request; "" is the built-in story.
func Start(typed, model string, getenv func(string) string, now time.Time) (w *World, err error) {
	w = &World{Scripted: getenv("OPENAI_API_KEY") == "", Story: []Mail{
		{ada, "Boiler", request}, {ada, "Heating mail", ruleRequest}, {ada, "", "Yes"},
		{hearth, "Your next service", "Our engineer can come on Tuesday at 10:00."},
	}}
	if typed != "" {
		w.Story = []Mail{{ada, "A request", typed}}
	}
	if w.Server, err = loopback.Start(loopback.Options{}); err != nil {
		return nil, err
	}
	if w.dir, err = os.MkdirTemp("", "envoy-demo"); err == nil {
		err = w.configure(model, getenv)
	}
	if err == nil {
		err = w.furnish(now)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close stops the servers and removes all that the demo wrote.
func (w *World) Close() {
	w.Server.Close()
	if w.model != nil {
		w.model.Close()
	}
	os.RemoveAll(w.dir)
}

func (w *World) configure(model string, getenv func(string) string) (err error) {
	baseURL := cmp.Or(getenv("OPENAI_BASE_URL"), config.OpenAI)
	if w.Scripted {
		if baseURL, err = w.playScript(); err != nil {
			return err
		}
	}
	text := fmt.Sprintf(`address = "envoy@example.org"
owners = ["ada@example.org"]
notes_dir = "notes"
state_dir = "state"
imap = { url = "imap://%s", username = %q, password_file = "password" }
smtp = { url = "smtp://%s" }
trust = { authserv_id = "mx.example.org" }
models.base_url = %q
`, w.Server.IMAPAddr, loopback.Username, w.Server.SMTPAddr, baseURL)
	if model != "" {
		text += fmt.Sprintf("models.nano.id = %[1]q\nmodels.mini.id = %[1]q\nmodels.full.id = %[1]q\n", model)
	}
	w.Config, err = config.Parse([]byte(text), filepath.Join(w.dir, "config.toml"), getenv)
	return cmp.Or(err, os.WriteFile(filepath.Join(w.dir, "password"), []byte(loopback.Password), 0o600))
}

// playScript serves the script's turns as Chat Completions.
func (w *World) playScript() (baseURL string, err error) {
	var turns []json.RawMessage
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err = cmp.Or(err, json.Unmarshal(script, &turns)); err != nil {
		return "", err
	}
	var played atomic.Int32
	w.model = &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		content, _ := json.Marshal(string(turns[min(int(played.Add(1)), len(turns))-1]))
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(out, `{"choices": [{"finish_reason": "stop", "message": {"content": %s}}]}`, content)
	})}
	go func() { _ = w.model.Serve(listener) }() // it ends with Close
	return "http://" + listener.Addr().String(), nil
}

func (w *World) furnish(now time.Time) error {
	note := func(key, title, markdown string) error {
		return w.Config.Notes().Put(key, jsonhtl.Note{Title: title}.Rewrite(markdown))
	}
	invoice := Mail{hearth, "Invoice 2291", "Annual boiler service: £115.00\r\nVAT: £23.00\r\nPaid in full: £138.00"}
	ticket := Mail{"Rail <tickets@rail.example>", "Your trip to Edinburgh", "Friday, 09:30 from King's Cross. Seat 41."}
	return errors.Join(
		note("house/costs", "House costs", "- Gutters cleared: £90\n- New back door lock: £255"),
		note("people/bo", "Bo", "Ada's brother, bo@example.net. Allergic to walnuts. His birthday is on 9 May."),
		w.Deliver("Archive", invoice, now.AddDate(0, 0, -12), `\Seen`),
		w.Deliver("Archive", ticket, now.AddDate(0, 0, -5), `\Seen`),
	)
}

// Deliver puts a mail in a folder, with its sender proven.
func (w *World) Deliver(folder string, m Mail, at time.Time, flags ...string) error {
	if sent := w.Server.Sent(); m.Subject == "" && sent != nil {
		m.Subject = message.ReplySubject(message.ParseHeader(sent[len(sent)-1].Raw).Subject)
	}
	_, domain, _ := strings.Cut(message.CanonicalAddress(m.From), "@")
	w.delivered++
	return w.Server.Deliver(folder, []byte(strings.Join([]string{
		"Authentication-Results: mx.example.org; dmarc=pass header.from=" + domain,
		"From: " + m.From, "To: envoy@example.org", "Subject: " + m.Subject, "Date: " + at.Format(time.RFC1123Z),
		fmt.Sprintf("Message-ID: <demo-%d@example.org>", w.delivered), "Content-Type: text/plain; charset=utf-8",
		"", m.Body, "",
	}, "\r\n")), at, flags...)
}

// Continuation returns the continuation that lies in the inbox, or nil.
func (w *World) Continuation() []byte {
	stored, _ := w.Server.List("INBOX") // the inbox is there
	for _, mail := range stored {
		if m, err := message.Parse(mail.Raw); err == nil && run.Sealed(m) != nil {
			return run.Sealed(m)
		}
	}
	return nil
}
