package testbed

import (
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"envoy/pkg/app/loopback"
)

// Client is a person's mail program, for one goroutine. It takes the server's
// own folder names, and fails the test on any error.
type Client struct {
	t    testing.TB
	imap *imapclient.Client
}

// Dial logs in to a Dovecot or a loopback server without TLS.
func Dial(t testing.TB, addr string) *Client {
	t.Helper()
	client, err := imapclient.DialInsecure(addr, nil)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	must(t, client.WaitGreeting())
	must(t, client.Login(loopback.Username, loopback.Password).Wait())
	return &Client{t, client}
}

// Deliver puts raw in a folder that exists. A zero arrived is now.
func (c *Client) Deliver(folder string, raw []byte, arrived time.Time, flags ...string) {
	c.t.Helper()
	options := &imap.AppendOptions{Time: arrived}
	for _, flag := range flags {
		options.Flags = append(options.Flags, imap.Flag(flag))
	}
	cmd := c.imap.Append(folder, int64(len(raw)), options)
	_, err := cmd.Write(raw)
	must(c.t, err)
	must(c.t, cmd.Close())
	_, err = cmd.Wait()
	must(c.t, err)
}

// List returns a folder's mail by ascending UID; a missing folder has none.
func (c *Client) List(folder string) []loopback.Stored {
	c.t.Helper()
	all, err := loopback.ListOver(c.imap, folder)
	must(c.t, err)
	return all
}

// SetFlag adds a flag to one mail, or takes it away.
func (c *Client) SetFlag(folder string, uid uint32, flag string, on bool) {
	c.t.Helper()
	_, err := c.imap.Select(folder, nil).Wait()
	must(c.t, err)
	change := &imap.StoreFlags{Op: imap.StoreFlagsDel, Silent: true, Flags: []imap.Flag{imap.Flag(flag)}}
	if on {
		change.Op = imap.StoreFlagsAdd
	}
	must(c.t, c.imap.Store(imap.UIDSetNum(imap.UID(uid)), change, nil).Close())
}

// Remove expunges one mail. Both servers obey UID EXPUNGE even if they hide it.
func (c *Client) Remove(folder string, uid uint32) {
	c.t.Helper()
	c.SetFlag(folder, uid, `\Deleted`, true)
	must(c.t, c.imap.UIDExpunge(imap.UIDSetNum(imap.UID(uid))).Close())
}

// Recreate makes an empty folder with a new UIDVALIDITY, in place of any that
// has the name. Dovecot does not allow that for INBOX.
func (c *Client) Recreate(folder string) {
	c.t.Helper()
	c.Delete(folder)
	must(c.t, c.imap.Create(folder, nil).Wait())
}

// Delete deletes a folder, if it exists.
func (c *Client) Delete(folder string) {
	c.t.Helper()
	if _, err := c.imap.Select(folder, nil).Wait(); err == nil {
		must(c.t, c.imap.Unselect().Wait())
		must(c.t, c.imap.Delete(folder).Wait())
	}
}
