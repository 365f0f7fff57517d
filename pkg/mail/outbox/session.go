package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-smtp"

	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
)

const unsendable = "not an address that this server takes"

// session is one logged-in connection.
type session struct {
	conn     *account.Conn
	client   *smtp.Client
	patience time.Duration
	began    bool // the server has accepted MAIL, and the transaction is not over
}

func open(ctx context.Context, a account.Account) (*session, error) {
	secret, err := a.Secret(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{patience: a.Patience()}
	if s.conn, err = a.Dial(ctx, s.patience); err != nil {
		return nil, err
	}
	defer s.conn.Watch(ctx, s.patience)()
	if err := s.logIn(a, secret); err != nil {
		s.conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) logIn(a account.Account, secret string) (err error) {
	if s.conn.StartTLS == nil {
		s.client = smtp.NewClient(s.conn.Stream)
	} else if s.client, err = smtp.NewClientStartTLS(s.conn, s.conn.StartTLS); err != nil {
		if _, broken := errors.AsType[net.Error](err); broken || errors.Is(err, io.EOF) || reply(err).Temporary() {
			return err
		}
		err = fmt.Errorf("start TLS with %s: %w", a.URL.Host, err)
		return fault.Config(err, "use an smtps:// URL, or a port that offers STARTTLS")
	}
	if err := s.client.Hello("localhost"); err != nil {
		return err
	}
	if wanted, _ := s.client.Extension("AUTH"); !wanted { // a local relay
		return nil
	}
	err = a.Authenticate(secret, s.client.SupportsAuth, s.client.Auth)
	if isFinalRefusal(err) {
		return a.Refused(wording(err), secret, s.client.SupportsAuth)
	}
	return err
}

func (s *session) quit() {
	s.client.CommandTimeout = time.Millisecond
	_ = s.client.Quit() // a courtesy
	s.conn.Close()
}

func (s *session) send(ctx context.Context, from string, to []string, raw []byte) ([]Refusal, error) {
	accepted, refused, err := s.envelope(ctx, from, to, len(raw))
	if err == nil && len(accepted) > 0 {
		err = s.data(ctx, raw)
	}
	switch r := reply(err); {
	case err == nil:
		return refused, nil
	case isSetupFault(err):
		return nil, err
	case isFinalRefusal(err) && (hasCause(err, account.TooLarge) || r.Code == 552 && !s.began):
		return nil, fmt.Errorf("%w (%.1f MB): %s", ErrTooLarge, float64(len(raw))/1e6, wording(err))
	case isFinalRefusal(err) && hasCause(err, account.BadSender):
		return nil, badSender(from, err)
	case isFinalRefusal(err):
		for _, address := range accepted {
			refused = append(refused, Refusal{Address: address, Reason: r.Error()})
		}
		return refused, nil
	case s.began && r.Temporary() && r.Code != 421:
		return nil, fmt.Errorf("%w: %w", ErrDeferred, err)
	}
	return nil, fmt.Errorf("send mail: %w", err)
}

// envelope returns as accepted whoever has not been refused by name.
func (s *session) envelope(
	ctx context.Context, from string, to []string, size int,
) (accepted []string, refused []Refusal, err error) {
	defer s.conn.Watch(ctx, s.patience)()
	utf8, _ := s.client.Extension("SMTPUTF8")
	if !sendable(from, utf8) {
		return nil, nil, badSender(from, errors.New(unsendable))
	}
	options := &smtp.MailOptions{Size: int64(size), UTF8: utf8 && !sendable(from+strings.Join(to, ""), false)}
	err = s.client.Mail(from, options)
	if isFinalRefusal(err) && reply(err).Code != 552 && !hasCause(err, account.TooLarge) {
		return nil, nil, badSender(from, err)
	} else if err != nil {
		return to, nil, err
	}
	s.began = true
	for _, address := range to {
		if !sendable(address, utf8) {
			refused = append(refused, Refusal{Address: address, Reason: unsendable, ByName: true})
			continue
		}
		switch err := s.client.Rcpt(address, nil); {
		case err == nil:
			accepted = append(accepted, address)
		case !isFinalRefusal(err):
			return nil, nil, fmt.Errorf("to %s: %w", address, err)
		case reply(err).Code == 530 || hasCause(err, account.BadSender):
			return nil, nil, badSender(from, err)
		case hasCause(err, account.TooLarge) && len(to) == 1:
			return nil, nil, err
		default:
			refused = append(refused, Refusal{Address: address, Reason: err.Error(), ByName: true})
		}
	}
	return accepted, refused, nil
}

// data waits ten times as long: servers scan a mail before they answer, and
// giving up on one that was accepted sends it twice (RFC 5321 section 4.5.3.2.6).
func (s *session) data(ctx context.Context, raw []byte) error {
	defer s.conn.Watch(ctx, 10*s.patience)()
	w, err := s.client.Data()
	if err != nil {
		return err
	}
	if _, err = w.Write(raw); err == nil {
		err = w.Close()
	}
	s.began = err != nil
	return err
}

// sendable reports whether address is sure to stay one argument of a command.
func sendable(address string, utf8 bool) bool {
	return address != "" && !strings.ContainsFunc(address, func(r rune) bool {
		return unicode.IsControl(r) || r == '<' || r == '>' || r > unicode.MaxASCII && !utf8
	})
}

// reply returns the server's refusal in err, or one with code 0.
func reply(err error) *smtp.SMTPError {
	if r, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return r
	}
	return &smtp.SMTPError{}
}

// wording is the server's refusal in err as it was sent. go-smtp's own text leaves out the enhanced code.
func wording(err error) string {
	r := reply(err)
	if code := r.EnhancedCode; code[0] > 0 {
		return fmt.Sprintf("%d %d.%d.%d %s", r.Code, code[0], code[1], code[2], r.Message)
	}
	return fmt.Sprintf("%d %s", r.Code, r.Message)
}

func hasCause(err error, want account.Cause) bool {
	cause, _ := account.Explain(wording(err))
	return cause == want
}

// isFinalRefusal reports whether trying again is useless. A daily quota has a permanent code, and yet passes.
func isFinalRefusal(err error) bool { return reply(err).Code >= 500 && !hasCause(err, account.Busy) }

func badSender(from string, err error) error {
	err = fmt.Errorf("send mail as %q: %w", from, err)
	return fault.Config(err, "check that the SMTP account may send from that address")
}
