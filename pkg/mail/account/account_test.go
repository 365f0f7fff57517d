package account

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"envoy/pkg/fault"
)

func TestPlainTextIsOnlyForLoopback(t *testing.T) {
	for address, plain := range map[string]bool{
		"imap://127.0.0.1:1143": true, "smtp://[::1]": true, "imap://LocalHost": true,
		"imaps://127.0.0.1": false, "imap://mail.example.org": false, "smtp://192.0.2.1": false,
		"imap://localhost.example.org": false,
	} {
		u, _ := url.Parse(address)
		if config, err := (Account{URL: u}).TLSConfig(); err != nil || (config == nil) != plain {
			t.Errorf("%s: got TLS settings %v, %v", address, config != nil, err)
		}
	}
}

func TestDialClassesItsFailures(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if c, err := listener.Accept(); err == nil {
			defer c.Close()
			_, _ = io.WriteString(c, "* OK plain text here\r\n")
			_, _ = io.Copy(io.Discard, c)
		}
	}()
	junk := filepath.Join(t.TempDir(), "junk")
	if err := os.WriteFile(junk, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, caFile string
		patience     time.Duration
		want         fault.Class
	}{
		{"missing authority", junk + ".pem", time.Minute, fault.Setup},
		{"unreadable authority", junk, time.Minute, fault.Setup},
		{"port without TLS", "", time.Minute, fault.Setup},
		{"silent port", "", 50 * time.Millisecond, fault.Outage},
	} {
		a := Account{URL: &url.URL{Scheme: "imaps", Host: listener.Addr().String()}, CAFile: c.caFile}
		if _, err := a.Dial(t.Context(), c.patience); fault.ClassOf(err) != c.want {
			t.Errorf("%s: got %v, class %d", c.name, err, fault.ClassOf(err))
		}
	}
}

func TestARefusalNeverQuotesTheSecret(t *testing.T) {
	err := Account{URL: &url.URL{Host: "mail.example.org"}}.Refused("BAD LOGIN envoy hunter2", "hunter2",
		func(string) bool { return true })
	if strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestAFailureToGetASecretIsASetupFaultUnlessClassed(t *testing.T) {
	for cause, want := range map[error]fault.Class{
		errors.New("no file"): fault.Setup, fault.Temporary(errors.New("busy")): fault.Outage,
	} {
		a := Account{Token: func(context.Context) (string, error) { return "", cause }}
		if _, err := a.Secret(t.Context()); fault.ClassOf(err) != want {
			t.Errorf("%v has class %d", err, fault.ClassOf(err))
		}
	}
}

func TestOnlyRealProgressKeepsAWatchedConnectionOpen(t *testing.T) {
	download := func(_ *Conn, server net.Conn) { _, _ = server.Write([]byte("x")) }
	for name, c := range map[string]struct {
		step    func(c *Conn, server net.Conn)
		steps   int
		stalled bool
	}{
		"slow download":   {download, 10, false},
		"endless trickle": {download, 200, true},
		"slow upload":     {func(c *Conn, _ net.Conn) { _, _ = c.Write(make([]byte, 8192)) }, 10, false},
		"more commands":   {func(c *Conn, _ net.Conn) { _, _ = c.Write([]byte("NOOP")) }, 10, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := net.Pipe()
			conn := &Conn{Conn: client}
			conn.progress.Store(new(time.Now()))
			defer conn.Close()
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			stop := conn.Watch(t.Context(), 3*time.Second)
			for range c.steps {
				time.Sleep(time.Second)
				c.step(conn, server)
			}
			stop()
			if time.Sleep(time.Hour); conn.stalled.Load() != c.stalled {
				t.Errorf("%s: stalled is %v", name, conn.stalled.Load())
			}
		})
	}
}
