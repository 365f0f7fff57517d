package testbed

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"envoy/pkg/app/loopback"
	"envoy/pkg/mail/account"
)

// StartLoopback runs the in-process servers until the test ends.
func StartLoopback(t testing.TB, o loopback.Options) *loopback.Server {
	t.Helper()
	server, err := loopback.Start(o)
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

// Account logs in to either kind of server at addr.
func Account(scheme, addr string) account.Account {
	return account.Account{URL: &url.URL{Scheme: scheme, Host: addr}, Username: loopback.Username,
		Password: Secret(loopback.Password)}
}

// Secret is a fixed password or token.
func Secret(s string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return s, nil }
}

// PrivateCA returns a server's TLS settings for 127.0.0.1, and the PEM file
// that makes a client trust them.
func PrivateCA(t testing.TB) (config *tls.Config, caFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, caFile
}
