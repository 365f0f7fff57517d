// Package testbed gives tests a private Dovecot, a second pair of hands on a
// mailbox, and a proxy that measures and breaks connections. Only tests import it.
package testbed

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2/imapclient"

	"envoy/pkg/app/loopback"
)

// Layout is how a Dovecot names its folders.
type Layout struct {
	Prefix, Separator string
	Folders           map[string]string // name to special-use attribute, or to ""
	more              string            // further settings
}

// StartDovecot runs a Dovecot with loopback's account and folders until the
// test ends. Capabilities, unless empty, replaces what it advertises.
func StartDovecot(t testing.TB, capabilities string) (addr string) {
	t.Helper()
	return StartDovecotWith(t, capabilities, Layout{Folders: map[string]string{
		"Sent": `\Sent`, "Drafts": `\Drafts`, "Trash": `\Trash`, "Archive": `\Archive`}})
}

// StartDovecotWith is StartDovecot with other folders.
func StartDovecotWith(t testing.TB, capabilities string, layout Layout) (addr string) {
	t.Helper()
	program := findDovecot(t)
	dir, err := os.MkdirTemp("/tmp", "dovecot") // short, for its sockets, and open to its users
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	addr = UnusedAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	config := filepath.Join(dir, "config")
	must(t, os.WriteFile(config, []byte(settings(dir, port, capabilities)+accounts(t, dir)+layout.settings()), 0o644))

	output, err := os.Create(filepath.Join(dir, "output"))
	must(t, err)
	defer output.Close()
	// The shell kills its own process group when its input ends, so Dovecot
	// does not outlive even a test binary that is killed.
	cmd := exec.Command("sh", "-c", `"$0" -F -c "$1" & read -r _; kill -KILL 0`, program, config)
	leash, err := cmd.StdinPipe()
	must(t, err)
	cmd.Stderr, cmd.SysProcAttr = output, &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		leash.Close()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(20 * time.Second); !greets(addr); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(output.Name())
			logged, _ := os.ReadFile(filepath.Join(dir, "log"))
			t.Fatalf("dovecot did not start:\n%s%s", said, logged)
		}
	}
	return addr
}

// UnusedAddr returns a loopback address that was free a moment ago.
func UnusedAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func findDovecot(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"dovecot", "/usr/sbin/dovecot"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("ENVOY_TEST_DOVECOT") == "required" {
		t.Fatal("dovecot is not installed, and ENVOY_TEST_DOVECOT=required")
	}
	t.Skip("dovecot is not installed")
	return ""
}

// greets waits for a login, as an earlier greeting can lack the capabilities.
func greets(addr string) bool {
	client, err := imapclient.DialInsecure(addr, nil)
	if err != nil {
		return false
	}
	defer client.Close()
	defer time.AfterFunc(5*time.Second, func() { client.Close() }).Stop()
	return client.WaitGreeting() == nil && client.Login(loopback.Username, loopback.Password).Wait() == nil
}

func settings(dir, port, capabilities string) string {
	return strings.NewReplacer("DIR", dir, "PORT", port, "CAPABILITIES", capabilities, "PASSWORD", loopback.Password,
		"; ", "\n").Replace(`
protocols = imap; listen = 127.0.0.1; imap_capability = CAPABILITIES
base_dir = DIR/run; state_dir = DIR/state; log_path = DIR/log
mail_location = maildir:DIR/home/mail; mail_fsync = never; mail_max_userip_connections = 0
ssl = no; disable_plaintext_auth = no; auth_failure_delay = 0; first_valid_uid = 1
passdb {; driver = static; args = password=PASSWORD; }
service anvil {; chroot =; unix_listener anvil-auth-penalty {; mode = 0; }; }
service imap-login {; chroot =; inet_listener imap {; port = PORT; }; }
`)
}

// accounts picks whom Dovecot runs as; it refuses to keep mail as root.
func accounts(t testing.TB, dir string) (config string) {
	t.Helper()
	home := filepath.Join(dir, "home")
	must(t, os.Mkdir(home, 0o700))
	owner, err := user.Current()
	must(t, err)
	if os.Geteuid() == 0 {
		owner, err = user.Lookup("nobody")
		must(t, err)
		uid, _ := strconv.Atoi(owner.Uid)
		must(t, os.Chown(home, uid, -1))
	} else {
		group, err := user.LookupGroupId(owner.Gid)
		must(t, err)
		config = fmt.Sprintf("default_login_user = %[1]s\ndefault_internal_user = %[1]s\ndefault_internal_group = %s\n",
			owner.Username, group.Name)
	}
	return config + fmt.Sprintf("userdb {\ndriver = static\nargs = uid=%s gid=%s home=%s\n}\n", owner.Uid, owner.Gid,
		home)
}

func (l Layout) settings() string {
	var b strings.Builder
	fmt.Fprintf(&b, "namespace inbox {\ninbox = yes\nprefix = %s\nseparator = %s\n", l.Prefix, cmp.Or(l.Separator, "/"))
	for name, use := range l.Folders {
		fmt.Fprintf(&b, "mailbox \"%s\" {\nauto = create\nspecial_use = %s\n}\n", name, use)
	}
	return b.String() + "}\n" + l.more
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
