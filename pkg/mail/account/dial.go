package account

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"envoy/pkg/fault"
)

// Conn is a connection that closes itself when the server keeps a watcher
// waiting. Closing is the only way to interrupt go-imap and go-smtp.
type Conn struct {
	net.Conn
	Stream   net.Conn    // what to talk over: the Conn itself, or TLS on top of it
	StartTLS *tls.Config // if set, nothing may be sent before STARTTLS
	progress atomic.Pointer[time.Time]
	stalled  atomic.Bool
}

// Dial connects within patience. Its errors are classed.
func (a Account) Dial(ctx context.Context, patience time.Duration) (*Conn, error) {
	config, err := a.TLSConfig()
	if err != nil {
		return nil, fault.Config(err, "name a PEM file that holds the server's certificate authority")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ports := map[string]string{"imaps": "993", "imap": "143", "smtps": "465", "smtp": "587"}
	port := cmp.Or(a.URL.Port(), ports[a.URL.Scheme])
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(a.URL.Hostname(), port))
	if err != nil {
		return nil, a.Trouble(err)
	}
	c := &Conn{Conn: raw, StartTLS: config}
	c.Stream = c
	c.progress.Store(new(time.Now()))
	if a.implicitTLS() {
		secure := tls.Client(c, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			raw.Close()
			return nil, a.Trouble(err)
		}
		c.Stream, c.StartTLS = secure, nil
	}
	return c, nil
}

func (a Account) implicitTLS() bool { return strings.HasSuffix(a.URL.Scheme, "s") }

// TLSConfig is nil where plain text will do.
func (a Account) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: a.URL.Hostname()}
	if a.CAFile == "" {
		local := strings.EqualFold(config.ServerName, "localhost") || net.ParseIP(config.ServerName).IsLoopback()
		if local && !a.implicitTLS() {
			return nil, nil
		}
		return config, nil
	}
	pem, err := os.ReadFile(a.CAFile)
	config.RootCAs = x509.NewCertPool()
	if err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no certificate", a.CAFile)
	}
	return config, err
}

// Trouble classes a failure to reach the server, unless it has a class.
func (a Account) Trouble(err error) error {
	if fault.ClassOf(err) != fault.Unclassed {
		return err
	}
	err = fmt.Errorf("%s://%s: %w", a.URL.Scheme, a.URL.Host, err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Config(err, "check the host name; for a private certificate authority, set ca_file")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fault.Config(err, "that port does not speak TLS: check the URL's scheme and port")
	}
	return fault.Temporary(err)
}

// Watch closes c if, before stop is called, ctx ends or nothing moves for
// patience. A server that trickles for ever gets fifty times as long.
func (c *Conn) Watch(ctx context.Context, patience time.Duration) (stop func()) {
	began, done := time.Now(), make(chan struct{})
	go func() {
		for left := patience; left > 0; {
			select {
			case <-done:
				return
			case <-time.After(left):
			}
			left = min(patience-time.Since(*c.progress.Load()), 50*patience-time.Since(began))
		}
		c.stalled.Store(true)
		c.Close()
	}()
	release := context.AfterFunc(ctx, func() { c.Close() })
	return func() { release(); close(done) }
}

// Read counts whatever arrives as progress.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.progress.Store(new(time.Now()))
	if err != nil && c.stalled.Load() {
		err = os.ErrDeadlineExceeded // the cause, rather than "closed connection"
	}
	return n, err
}

// Write counts only uploads as progress, since a dead link accepts commands.
func (c *Conn) Write(p []byte) (done int, err error) {
	for n := 0; done < len(p) && err == nil; done += n {
		n, err = c.Conn.Write(p[done:min(done+64<<10, len(p))])
		if n >= 4096 {
			c.progress.Store(new(time.Now()))
		}
	}
	return done, err
}

// Stalled reports whether Watch closed c because the server was silent.
func (c *Conn) Stalled() bool { return c.stalled.Load() }
