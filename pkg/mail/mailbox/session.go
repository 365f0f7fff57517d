package mailbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
)

// session is one logged-in connection. Its locks need no context: a call whose
// context ends closes the connection, which makes every holder let go.
type session struct {
	conn   *account.Conn
	client *imapclient.Client
	caps   imap.CapSet
	tree   tree
	turns  turns
	// announced holds a token once the server has said that the selected folder has new mail.
	announced chan struct{}

	searching, moving, selecting sync.Mutex
	selected                     string // under selecting, as is state
	state                        *imap.SelectData
}

func open(ctx context.Context, a account.Account, patience time.Duration) (*session, error) {
	secret, err := a.Secret(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{tree: tree{quirks: a.Quirks}, announced: make(chan struct{}, 1)}
	if s.conn, err = a.Dial(ctx, patience); err != nil {
		return nil, err
	}
	defer s.conn.Watch(ctx, patience)()
	if err := s.logIn(a, secret); err != nil {
		s.conn.Close()
		return nil, outage(a, err)
	}
	return s, nil
}

func (s *session) logIn(a account.Account, secret string) (err error) {
	handler := &imapclient.UnilateralDataHandler{Mailbox: s.announce}
	options := &imapclient.Options{TLSConfig: s.conn.StartTLS, UnilateralDataHandler: handler}
	if s.conn.StartTLS == nil {
		s.client = imapclient.New(s.conn.Stream, options)
	} else {
		s.client, err = imapclient.NewStartTLS(s.conn, options)
	}
	if refused(err) && !transient(err) {
		return fault.Config(fmt.Errorf("%s offers no STARTTLS: %w", a.URL.Host, err), "use an imaps:// URL")
	} else if err != nil {
		return err
	}
	if err := s.client.WaitGreeting(); err != nil {
		return err
	}
	before := s.client.Caps()
	offers := func(mechanism string) bool { return before.Has(imap.AuthCap(mechanism)) }
	if a.Token == nil && !before.Has(imap.CapLoginDisabled) {
		err = s.client.Login(a.Username, secret).Wait()
	} else {
		err = a.Authenticate(secret, offers, s.client.Authenticate)
	}
	if refused(err) && !transient(err) && code(err) != imap.ResponseCodeLimit {
		return a.Refused(err.Error(), secret, offers)
	}
	s.caps = s.client.Caps()
	if err == nil && (s.caps == nil || maps.Equal(s.caps, before)) {
		_, err = s.client.Capability().Wait() // go-imap may not have dropped the old list yet
		s.caps = s.client.Caps()
	}
	if s.caps.Has(imap.CapIMAP4rev1) {
		// Or go-imap, whose map this is, would speak rev2 to a server that still expects rev1.
		delete(s.caps, imap.CapIMAP4rev2)
	}
	return err
}

// in runs op with the named folder selected.
func (s *session) in(name string, how access, op func(folder, *imap.SelectData) error) error {
	f, err := s.resolve(name)
	if err != nil {
		return err
	}
	defer s.turns.wait(f.wire, how)()
	state, err := s.selectFolder(f.wire, how == exclusive)
	switch {
	case err == nil:
		return op(f, state)
	case transient(err):
		return err
	case f.wire == inbox: // it always exists, so the server is to blame
		return fault.Temporary(err)
	case refused(err) && (!f.exists || code(err) == imap.ResponseCodeNonExistent):
		return ErrNoFolder
	}
	return err
}

// on runs op on each batch of set, unless set is stale.
func (s *session) on(set Set, how access, op func(UIDs) error) error {
	err := s.in(set.Folder, how, func(_ folder, state *imap.SelectData) error {
		if state.UIDValidity != set.Validity {
			return ErrGone
		}
		for _, batch := range set.UIDs.batches() {
			if err := op(batch); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, ErrNoFolder) {
		return ErrGone
	}
	return err
}

func (s *session) selectFolder(wire string, always bool) (_ *imap.SelectData, err error) {
	s.selecting.Lock()
	defer s.selecting.Unlock()
	if always || s.selected != wire {
		s.selected = "" // a failed SELECT leaves no folder selected
		s.state, err = s.client.Select(wire, nil).Wait()
		if causeOf(err) == account.WantsID {
			// ID goes only to a server that insists, because go-imap hangs up on some valid answers to it.
			s.client.ID(&imap.IDData{Name: "Envoy"})
			s.state, err = s.client.Select(wire, nil).Wait()
		}
		if err == nil {
			s.selected = wire
		}
	}
	return s.state, err
}
