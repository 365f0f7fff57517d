// Package loopback is a mail provider in memory: an IMAP and an SMTP server
// for one account, on 127.0.0.1.
package loopback

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
)

// The account.
const (
	Username = "envoy"
	Password = "loopback-password"
)

// Options shape the servers. The zero value is a capable provider without TLS.
type Options struct {
	Caps        imap.CapSet // nil is MOVE, UIDPLUS, LITERAL+, ESEARCH and NAMESPACE
	TLS         *tls.Config // offered by STARTTLS, unless ImplicitTLS
	ImplicitTLS bool
	Address     string // mail sent to it is also put in INBOX
}

// Server is the running pair. It starts with INBOX, Sent, Drafts, Trash and Archive.
type Server struct {
	IMAPAddr, SMTPAddr string

	options   Options
	user      *imapmemserver.User
	plainAddr string // IMAP without TLS, for List
	closers   []io.Closer

	mu       sync.Mutex
	sent     []Sent
	refusals map[string]int
	down     bool
}

// Stored is a mail in a folder.
type Stored struct {
	UID   uint32
	Flags []string
	Raw   []byte
}

type service interface {
	io.Closer
	Serve(net.Listener) error
}

// Start listens on free ports.
func Start(o Options) (*Server, error) {
	s := &Server{options: o, user: imapmemserver.NewUser(Username, Password), refusals: map[string]int{}}
	for _, folder := range []string{"INBOX", "Sent", "Drafts", "Trash", "Archive"} {
		_ = s.user.Create(folder, nil) // fails only if it exists
	}
	err := errors.Join(s.serve(&s.IMAPAddr, s.newIMAP(o), o), s.serve(&s.SMTPAddr, s.newSMTP(), o),
		s.serve(&s.plainAddr, s.newIMAP(Options{}), Options{}))
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start the loopback mail servers: %w", err)
	}
	return s, nil
}

func (s *Server) serve(addr *string, server service, o Options) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if o.ImplicitTLS {
		listener = tls.NewListener(listener, o.TLS)
	}
	*addr, s.closers = listener.Addr().String(), append(s.closers, server, listener)
	go func() { _ = server.Serve(listener) }() // ends at Close
	return nil
}

func (s *Server) newIMAP(o Options) service {
	caps := imap.CapSet{
		imap.CapMove: {}, imap.CapUIDPlus: {}, imap.CapLiteralPlus: {}, imap.CapESearch: {}, imap.CapNamespace: {},
	}
	if o.Caps != nil {
		caps = o.Caps.Copy()
	}
	caps[imap.CapIMAP4rev1] = struct{}{}
	store := imapmemserver.New()
	store.AddUser(s.user)
	return imapserver.New(&imapserver.Options{
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return wholeUploads{store.NewSession().(imapserver.SessionIMAP4rev2)}, nil, nil
		},
		Caps: caps, TLSConfig: o.TLS, InsecureAuth: o.TLS == nil, Logger: log.New(io.Discard, "", 0),
	})
}

// wholeUploads drops an APPEND whose connection ends midway, as RFC 3501
// section 6.3.11 requires. The memory store would keep the part that came.
type wholeUploads struct{ imapserver.SessionIMAP4rev2 }

func (s wholeUploads) Append(folder string, r imap.LiteralReader, o *imap.AppendOptions) (*imap.AppendData, error) {
	raw := make([]byte, r.Size())
	if _, err := io.ReadFull(r, raw); err != nil {
		return nil, err
	}
	return s.SessionIMAP4rev2.Append(folder, bytes.NewReader(raw), o)
}

// Close stops both servers and drops their connections.
func (s *Server) Close() {
	for _, c := range s.closers {
		c.Close()
	}
}

// Deliver puts raw in a folder, making it if needed. A zero arrived is now.
func (s *Server) Deliver(folder string, raw []byte, arrived time.Time, flags ...string) error {
	options := &imap.AppendOptions{Time: arrived}
	for _, flag := range flags {
		options.Flags = append(options.Flags, imap.Flag(flag))
	}
	_ = s.user.Create(folder, nil) // fails only if it exists
	_, err := s.user.Append(folder, bytes.NewReader(raw), options)
	return err
}

// List returns a folder's mail by ascending UID; a missing folder has none.
func (s *Server) List(folder string) ([]Stored, error) {
	client, err := imapclient.DialInsecure(s.plainAddr, nil)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := client.Login(Username, Password).Wait(); err != nil {
		return nil, err
	}
	return ListOver(client, folder)
}

// ListOver is List for any server that client is logged in to.
func ListOver(client *imapclient.Client, folder string) (all []Stored, err error) {
	state, err := client.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	if _, missing := errors.AsType[*imap.Error](err); missing || err == nil && state.NumMessages == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	whole := &imap.FetchItemBodySection{Peek: true}
	options := &imap.FetchOptions{Flags: true, BodySection: []*imap.FetchItemBodySection{whole}}
	mails, err := client.Fetch(imap.UIDSet{{Start: 1}}, options).Collect()
	for _, mail := range mails {
		stored := Stored{UID: uint32(mail.UID), Raw: mail.FindBodySection(whole)}
		for _, flag := range mail.Flags {
			stored.Flags = append(stored.Flags, string(flag))
		}
		slices.Sort(stored.Flags)
		all = append(all, stored)
	}
	return all, err
}
