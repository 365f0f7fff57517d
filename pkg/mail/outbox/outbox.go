// Package outbox sends mail over a few reused SMTP connections. Once the
// server has proved unreachable or has refused the account, every call fails
// at once; trouble with one mail never affects another.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
)

const defaultConnections = 4

// ErrDeferred marks a temporary refusal of one mail, which went to nobody.
var ErrDeferred = errors.New("the server put the mail off")

// ErrTooLarge marks a mail that is over the server's size limit. It went to
// nobody and never will, and is no fault: other mail is not affected.
var ErrTooLarge = errors.New("the mail is too large for the SMTP server")

// Refusal is a recipient who will never get the mail.
type Refusal struct {
	Address, Reason string
	// ByName is set if the server refused the address, and not this mail.
	ByName bool
}

// Outbox is one account's way out. It is safe for concurrent use.
type Outbox struct {
	account account.Account
	slots   *semaphore.Weighted

	mu      sync.Mutex
	idle    []*session
	retired int // slots given up because the server wants fewer connections
	givenUp error
}

// New returns an Outbox that connects on demand.
func New(a account.Account) *Outbox {
	a.Connections = cmp.Or(a.Connections, defaultConnections)
	return &Outbox{account: a, slots: semaphore.NewWeighted(int64(a.Connections))}
}

// Check connects and logs in. It returns those of the server's extensions that matter to Envoy.
func (o *Outbox) Check(ctx context.Context) (extensions []string, err error) {
	err = o.withSession(ctx, func(s *session) error {
		for _, name := range []string{"AUTH", "SIZE", "SMTPUTF8", "ENHANCEDSTATUSCODES"} {
			if offered, value := s.client.Extension(name); offered {
				extensions = append(extensions, strings.TrimSpace(name+" "+value))
			}
		}
		return nil
	})
	return extensions, err
}

// Send delivers raw to every recipient that is not refused. After a temporary
// error other than ErrDeferred, the mail may have been delivered.
func (o *Outbox) Send(ctx context.Context, from string, to []string, raw []byte) (refused []Refusal, err error) {
	if len(to) == 0 {
		return nil, errors.New("the mail has no recipient")
	}
	if only := o.account.SendAs; only != "" && from != only {
		if raw, err = sendAs(only, raw); err != nil {
			return nil, err
		}
		from = only
	}
	err = o.withSession(ctx, func(s *session) (err error) {
		refused, err = s.send(ctx, from, to, raw)
		return err
	})
	return refused, err
}

// Close says QUIT without waiting for the answers. Later calls fail.
func (o *Outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.idle {
		s.quit()
	}
	o.idle, o.givenUp = nil, errors.New("the outbox is closed")
	return nil
}

// withSession calls use with an idle session, or with a new one if there is none or it has gone stale.
func (o *Outbox) withSession(ctx context.Context, use func(*session) error) error {
	if err := o.slots.Acquire(ctx, 1); err != nil {
		return fault.Temporary(err)
	}
	s, err := o.takeIdle()
	if err != nil {
		o.slots.Release(1)
		return err
	}
	if s != nil {
		err = use(s)
		if err != nil && !s.began && !isSetupFault(err) && !errors.Is(err, ErrTooLarge) { // it went stale while idle
			s.conn.Close()
			s = nil
		}
	}
	if s == nil {
		if s, err = open(ctx, o.account); err == nil {
			err = use(s)
		} else if reply(err).Temporary() && o.giveUpSlot() {
			return o.withSession(ctx, use)
		}
	}
	defer o.slots.Release(1)
	return o.finish(ctx, s, err)
}

// takeIdle returns an idle session, or nil.
func (o *Outbox) takeIdle() (s *session, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if last := len(o.idle) - 1; last >= 0 && o.givenUp == nil {
		s, o.idle = o.idle[last], o.idle[:last]
	}
	return s, o.givenUp
}

// giveUpSlot takes the caller's slot out of use, and reports false if it is the last one.
func (o *Outbox) giveUpSlot() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retired++
	return o.retired < o.account.Connections
}

// finish gives err its class, and keeps s if it is fit for another mail. One left in
// mid-transaction is closed: go-smtp follows RSET with an EHLO, at which some
// servers forget the login.
func (o *Outbox) finish(ctx context.Context, s *session, err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil && ctx.Err() != nil {
		err = fault.Temporary(ctx.Err())
	} else if err != nil && !errors.Is(err, ErrTooLarge) {
		cause, hint := account.Explain(wording(err))
		if err = o.account.Trouble(err); cause == account.Busy {
			err = fault.Hinted(err, hint)
		}
		if !errors.Is(err, ErrDeferred) {
			o.givenUp = cmp.Or(o.givenUp, err)
		}
	}
	if s != nil && err == nil && !s.began && o.givenUp == nil {
		o.idle = append(o.idle, s)
	} else if s != nil {
		s.quit()
	}
	return err
}

func isSetupFault(err error) bool { return fault.ClassOf(err) == fault.Setup }
