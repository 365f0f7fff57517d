// Package world is one Envoy installation for end-to-end tests: its folders,
// its mail servers and a scripted model on loopback, and a clock of its own.
package world

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"envoy/pkg/app/config"
	"envoy/pkg/app/loopback"
	"envoy/pkg/run"
	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/test/testbed"
)

// The cast, and the secrets that must never show.
const (
	Envoy    = "envoy@example.org"
	Owner    = "ada@example.org"
	PlusForm = "ada+envoy@example.org" // Envoy's address in the owner's own mailbox
	Stranger = "sam@example.net"
	Receiver = "mx.example.org"
	APIKey   = "sk-world-secret-key"
)

// World is an installation. Its methods are for the test's own goroutine.
type World struct {
	T   testing.TB
	Dir string
	// Server is the SMTP server and, unless the world is on Dovecot, the IMAP one.
	Server *loopback.Server
	// Box is a person's mail program, which does not go through the proxy.
	Box *testbed.Client
	// IMAP and SMTP stand between Envoy and its servers.
	IMAP, SMTP *testbed.Proxy
	Model      *Model
	// Settings maps each dotted key of the config to its value in TOML.
	Settings map[string]string
	// DNS holds the TXT records that exist.
	DNS map[string]string
	// Thread is the Message-ID that Ask's requests refer to, if any.
	Thread string

	ahead      atomic.Int64
	mails      int
	ownMailbox bool
	// forgotten is how many sent mails SentTo leaves out.
	forgotten int
}

// New returns a world on the in-process IMAP server.
func New(t testing.TB) *World { return At(t, "") }

// Each runs test on the in-process servers, on Dovecot, and through Postfix.
func Each(t *testing.T, test func(*testing.T, *World)) {
	t.Run("loopback", func(t *testing.T) { test(t, New(t)) })
	t.Run("dovecot", func(t *testing.T) { test(t, At(t, testbed.StartDovecot(t, ""))) })
	t.Run("postfix", func(t *testing.T) { test(t, ThroughPostfix(t)) })
}

// ThroughPostfix returns a world whose mail is submitted to a real Postfix.
func ThroughPostfix(t testing.TB) *World {
	t.Helper()
	w := New(t)
	addr, caFile := testbed.StartPostfix(t, w.Server.SMTPAddr)
	w.Set("smtp.url", "smtp://"+addr)
	w.Set("smtp.ca_file", caFile)
	return w
}

// At returns a world on the IMAP server at an address, or with "" its own.
func At(t testing.TB, imapAddr string) *World {
	t.Helper()
	w := &World{T: t, Dir: t.TempDir(), Server: testbed.StartLoopback(t, loopback.Options{Address: Envoy}),
		Model: startModel(t), DNS: map[string]string{}}
	imapAddr = cmp.Or(imapAddr, w.Server.IMAPAddr)
	w.Box, w.IMAP, w.SMTP = testbed.Dial(t, imapAddr), testbed.StartProxy(t, imapAddr),
		testbed.StartProxy(t, w.Server.SMTPAddr)
	w.Settings = map[string]string{"owners": `["` + Owner + `"]`, "limits.daily_usd": "1000.0"}
	for key, value := range map[string]string{
		"address": Envoy, "notes_dir": "notes", "state_dir": "state", "timezone": "UTC", "trust.authserv_id": Receiver,
		"imap.url": "imap://" + w.IMAP.Addr, "imap.username": loopback.Username, "imap.password_file": "password",
		"smtp.url":        "smtp://" + w.SMTP.Addr,
		"models.base_url": w.Model.URL, "models.api_key_file": "key",
		"models.nano.id": "test-nano", "models.mini.id": "test-mini", "models.full.id": "test-full",
	} {
		w.Set(key, value)
	}
	w.WriteFile("password", loopback.Password)
	w.WriteFile("key", APIKey)
	return w
}

// Set gives a config key a string.
func (w *World) Set(key, value string) { w.Settings[key] = fmt.Sprintf("%q", value) }

// OwnMailbox makes the mailbox the owner's, as `envoy init --own-mailbox` does. From then on
// the owner's mail goes to PlusForm by default, and anyone else's to Owner.
func (w *World) OwnMailbox() {
	w.ownMailbox = true
	w.Set("address", PlusForm)
	w.Set("trust.guests", "ignore")
}

// Rule writes a rule's note from two JSON objects, as a person would by hand.
func (w *World) Rule(name, when, then string) {
	w.WriteFile("notes/envoy/rules/"+name+".json", `{"when": `+when+`, "then": `+then+`}`)
}

// Path returns the path of a file in the world's folder.
func (w *World) Path(name string) string { return filepath.Join(w.Dir, name) }

// Must fails the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// WriteFile writes a file in the world's folder.
func (w *World) WriteFile(name, content string) {
	w.T.Helper()
	w.Must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o700))
	w.Must(os.WriteFile(w.Path(name), []byte(content), 0o600))
}

// Note writes a note from Markdown, as a person would by hand.
func (w *World) Note(key, title, markdown string) {
	w.WriteFile("notes/"+key+".json", string(jsonhtl.Note{Title: title}.Rewrite(markdown).Marshal()))
}

// Phase writes a phase note with the given JSON fields, such as `"model": "full"`.
func (w *World) Phase(name string, fields ...string) {
	fields = append([]string{`"description": "Does one step of a test."`, `"content": "Do the work."`}, fields...)
	w.WriteFile("notes/envoy/states/"+name+".json", "{"+strings.Join(fields, ", ")+"}")
}

// Pipeline writes a pipeline note.
func (w *World) Pipeline(name string, phases ...string) {
	w.WriteFile("notes/envoy/pipelines/"+name+".json",
		`{"description": "Runs a test's steps.", "phases": ["`+strings.Join(phases, `", "`)+`"]}`)
}

// NoteText returns a note's Markdown, or "" if there is no such note.
func (w *World) NoteText(key string) string {
	note, _ := w.Config().Notes().Read(key)
	return note.Markdown()
}

// Now is the world's time, which runs like the real one from wherever Advance put it.
func (w *World) Now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

// Advance moves the clock on. It may be called from any goroutine.
func (w *World) Advance(d time.Duration) { w.ahead.Add(int64(d)) }

// Getenv is the environment of a cron job.
func (w *World) Getenv(name string) string {
	return map[string]string{"HOME": w.Path("home"), "ENVOY_CONFIG": w.Path("envoy.toml")}[name]
}

// Config writes the config file from Settings, and loads it.
func (w *World) Config() *config.Config {
	w.T.Helper()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(w.Settings)) {
		fmt.Fprintf(&text, "%s = %s\n", key, w.Settings[key])
	}
	w.WriteFile("envoy.toml", text.String())
	cfg, err := config.Load(w.Path("envoy.toml"), w.Getenv)
	w.Must(err)
	return cfg
}

// With opens a runner for use, and returns use's error or else the runner's.
func (w *World) With(
	ctx context.Context, opts run.Options, use func(*run.Runner) (run.Summary, error),
) (run.Summary, error) {
	opts.Now = w.Now
	if opts.LookupTXT == nil {
		opts.LookupTXT = func(_ context.Context, name string) ([]string, error) {
			if record, ok := w.DNS[name]; ok {
				return []string{record}, nil
			}
			return nil, &net.DNSError{Name: name, IsNotFound: true}
		}
	}
	r, err := run.Open(ctx, w.Config(), opts)
	if err != nil {
		return run.Summary{}, err
	}
	summary, err := use(r)
	return summary, cmp.Or(err, r.Close())
}

// Try is one `envoy run`, which may fail.
func (w *World) Try(opts run.Options) (run.Summary, error) {
	return w.With(w.T.Context(), opts, func(r *run.Runner) (run.Summary, error) { return r.Run(w.T.Context()) })
}

// Run is one `envoy run`, which must succeed.
func (w *World) Run() run.Summary {
	w.T.Helper()
	summary, err := w.Try(run.Options{Log: zerolog.Nop()})
	w.Must(err)
	return summary
}
