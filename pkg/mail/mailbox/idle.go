package mailbox

import (
	"context"
	"fmt"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// pollEvery is how long Wait sleeps on a server without IDLE.
const pollEvery = 10 * time.Second

// Wait returns when the folder may have new mail since the last Scan of it, or
// after longest. It uses IDLE (RFC 2177) where it can. No other call may be under way.
func (m *Mailbox) Wait(ctx context.Context, name string, longest time.Duration) error {
	patience := m.account.Patience()
	return m.doWithin(ctx, fmt.Sprintf("wait for mail in %q", name), longest+patience, patience, func(c call) error {
		if c.retry {
			return nil // mail may have come while there was no connection
		}
		defer c.forgetFolders()
		return c.in(name, reading, func(folder, *imap.SelectData) error {
			if !c.caps.Has(imap.CapIdle) {
				c.sleep(min(longest, pollEvery))
				return nil
			}
			idle, err := c.client.Idle()
			if err != nil {
				return err
			}
			c.sleep(longest)
			if err := idle.Close(); err != nil {
				return err
			}
			return idle.Wait()
		})
	})
}

func (s *session) announce(change *imapclient.UnilateralDataMailbox) {
	if change.NumMessages != nil && len(s.announced) == 0 {
		s.announced <- struct{}{} // only the connection's reader sends, so this cannot block
	}
}

// sleep ends early if the server announces mail, or the connection closes.
func (s *session) sleep(longest time.Duration) {
	select {
	case <-s.announced:
	case <-s.client.Closed():
	case <-time.After(longest):
	}
}

// forgetFolders has the folders listed again, since a person may have changed them.
func (s *session) forgetFolders() {
	s.tree.Lock()
	defer s.tree.Unlock()
	s.tree.folders = nil
}
