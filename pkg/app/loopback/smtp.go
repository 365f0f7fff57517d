package loopback

import (
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Sent is a mail that the SMTP server accepted.
type Sent struct {
	To  []string
	Raw []byte
}

// Sent returns the accepted mail, oldest first.
func (s *Server) Sent() []Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// RefuseRecipient answers RCPT for addr with code; 0 lifts the refusal.
func (s *Server) RefuseRecipient(addr string, code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[strings.ToLower(addr)] = code
}

// SetSMTPDown makes the SMTP server answer every mail with 421.
func (s *Server) SetSMTPDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *Server) newSMTP() service {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &submission{server: s}, s.outage()
	}))
	server.TLSConfig, server.AllowInsecureAuth = s.options.TLS, s.options.TLS == nil
	server.Domain, server.EnableSMTPUTF8, server.ErrorLog = "localhost", true, log.New(io.Discard, "", 0)
	return server
}

func (s *Server) outage() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return &smtp.SMTPError{Code: 421, Message: "down for now"}
	}
	return nil
}

// submission is one SMTP connection; its methods are smtp.AuthSession's.
type submission struct {
	server *Server
	to     []string
}

func (c *submission) Reset()                               { c.to = nil }
func (c *submission) Logout() error                        { return nil }
func (c *submission) AuthMechanisms() []string             { return []string{sasl.Plain} }
func (c *submission) Mail(string, *smtp.MailOptions) error { return c.server.outage() }

func (c *submission) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		if username != Username || password != Password {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (c *submission) Rcpt(to string, _ *smtp.RcptOptions) error {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if code := c.server.refusals[strings.ToLower(to)]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "recipient refused"}
	}
	c.to = append(c.to, to)
	return nil
}

func (c *submission) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.sent = append(c.server.sent, Sent{c.to, raw})
	if slices.ContainsFunc(c.to, func(to string) bool { return strings.EqualFold(to, c.server.options.Address) }) {
		return c.server.Deliver("INBOX", raw, time.Time{})
	}
	return nil
}
