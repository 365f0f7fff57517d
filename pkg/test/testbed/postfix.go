package testbed

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// PostfixSizeLimit is the largest mail, in bytes, that StartPostfix's server takes.
const PostfixSizeLimit = 10_240_000

// StartPostfix runs a Postfix submission server until the test ends. It wants
// STARTTLS and loopback's login, which may send only from addresses at
// example.org. It hands each mail to the SMTP server at next before it answers.
func StartPostfix(t testing.TB, next string) (addr, caFile string) {
	t.Helper()
	const master = "/usr/lib/postfix/sbin/master"
	if _, err := os.Stat(master); err != nil || os.Geteuid() != 0 {
		if os.Getenv("ENVOY_TEST_POSTFIX") == "required" {
			t.Fatal("Postfix is not installed or this is not root, and ENVOY_TEST_POSTFIX=required")
		}
		t.Skip("Postfix is not installed, or this is not root")
	}
	dir, err := os.MkdirTemp("/tmp", "postfix") // short, for its sockets, and open to its user
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	for _, name := range []string{"pid", "private", "public", "incoming", "data"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
		must(t, exec.Command("chown", "postfix", filepath.Join(dir, name)).Run())
	}
	addr, logins := UnusedAddr(t), UnusedAddr(t)
	_, port, _ := net.SplitHostPort(logins)
	StartDovecotWith(t, "", Layout{more: "service auth {\ninet_listener {\nport = " + port + "\n}\n}\n"})
	secure, caFile := PrivateCA(t)
	fill := strings.NewReplacer("DIR", dir, "ADDR", addr, "NEXT", next, "LOGINS", logins)
	for name, text := range map[string]string{
		"main.cf": fill.Replace(postfixSettings), "master.cf": fill.Replace(postfixServices),
		"tls.pem": keyAndChain(t, secure),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		// Postfix waits for a file to be a few seconds old before it reads it.
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-time.Minute)))
	}

	// The shell stops Postfix when its input ends, even if the test binary is killed.
	cmd := exec.Command("sh", "-c", `"$0" -c "$1" & read -r _; kill $!; wait`, master, dir)
	leash, err := cmd.StdinPipe()
	must(t, err)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		leash.Close()
		_ = cmd.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("Postfix logged:\n%s", log)
		}
	})
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return addr, caFile
		}
	}
	t.Fatal("Postfix did not start")
	return "", ""
}

func keyAndChain(t testing.TB, config *tls.Config) string {
	certificate := config.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
}

const postfixSettings = `compatibility_level = 3.6
queue_directory = DIR
data_directory = DIR/data
maillog_file = DIR/log
maillog_file_prefixes = DIR
myhostname = mail.example.org
mydestination =
mynetworks = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtpd_tls_security_level = encrypt
smtpd_tls_chain_files = DIR/tls.pem
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = inet:LOGINS
smtpd_sender_login_maps = inline:{ @example.org=envoy }
smtpd_sender_restrictions = reject_sender_login_mismatch
smtpd_relay_restrictions = permit_sasl_authenticated, reject
smtpd_recipient_restrictions = check_recipient_access inline:{ nobody@example.org=REJECT }
smtpd_proxy_filter = NEXT
alias_maps =
`

const postfixServices = `ADDR inet n - n - - smtpd
rewrite unix - - n - - trivial-rewrite
proxymap unix - - n - - proxymap
tlsmgr unix - - n - 1 tlsmgr
postlog unix-dgram n - n - 1 postlogd
`
