// Package mailbox shares one pipelined IMAP connection among many goroutines.
//
// A call whose connection drops or stalls is tried once more, alone, so that a
// second failure is its own. After a failure to connect, or three connections
// lost in a row, every call fails at once. Trouble with one request has no
// fault class, so that it is not taken for an outage.
package mailbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-imap/v2"
	"golang.org/x/sync/semaphore"

	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
)

const (
	maxSize     = 64 << 20
	batchSize   = 500
	aloneWeight = 1 << 20 // the weight of a call that runs alone
)

const unreadableHint = `the server's answer cannot be read; ` +
	`if that lasts, look for a keyword with "]" or a folder with a bare "&"`

// Errors that callers tell apart.
var (
	ErrGone     = errors.New("the mail was moved or deleted")
	ErrNoFolder = errors.New("no such folder")
	ErrTooLarge = errors.New("the mail is larger than the limit of 64 MB")
	// ErrFull comes as a setup fault, which a caller that can do without the mail may pass over.
	ErrFull = errors.New("the mailbox is full")

	errIncomplete = errors.New("the server's answer was incomplete")
	errSlow       = errors.New("the server takes too long over this search; narrow it by folder, date or sender")
)

// Set names mail in one folder. With a stale Validity it gives ErrGone.
type Set struct {
	Folder   string
	Validity uint32
	UIDs     UIDs
}

// Mailbox is one account's mail. It is safe for concurrent use.
type Mailbox struct {
	account  account.Account
	calls    *semaphore.Weighted
	dialing  *semaphore.Weighted // guards session and finalErr
	session  *session
	finalErr error
	lost     atomic.Int32 // connections lost since a call last got its answer
}

// New returns a Mailbox that connects on first use.
func New(a account.Account) *Mailbox {
	return &Mailbox{account: a, calls: semaphore.NewWeighted(aloneWeight), dialing: semaphore.NewWeighted(1)}
}

// Close says LOGOUT without waiting for the answer. Later calls fail.
func (m *Mailbox) Close() error {
	_ = m.dialing.Acquire(context.Background(), 1) // fails only if its context ends
	defer m.dialing.Release(1)
	if m.finalErr == nil && m.session != nil {
		defer m.session.conn.Close()
		if m.calls.TryAcquire(aloneWeight) { // else it could wait behind an upload
			m.session.client.Logout()
			m.calls.Release(aloneWeight)
		}
	}
	m.finalErr = errors.New("the mailbox is closed")
	return nil
}

// Capabilities lists, sorted, what the server offers after login.
func (m *Mailbox) Capabilities(ctx context.Context) (names []string, err error) {
	err = m.do(ctx, "list capabilities", func(c call) error {
		for name := range c.caps {
			names = append(names, string(name))
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// call is one try of an operation.
type call struct {
	*session
	retry bool // an earlier try may have had an effect; this one runs alone
}

// do runs op, which must be safe to run twice, and classes its error.
func (m *Mailbox) do(ctx context.Context, what string, op func(call) error) error {
	patience := m.account.Patience()
	return m.doWithin(ctx, what, patience, patience/2, op) // three stalls then take 30 s at most
}

// doWithin is do with the silence that the server is allowed on the first and the second try.
func (m *Mailbox) doWithin(ctx context.Context, what string, first, second time.Duration, op func(call) error) error {
	again, err := m.try(ctx, false, first, op)
	if again {
		again, err = m.try(ctx, true, second, op)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = fault.Temporary(ctx.Err())
	case fault.ClassOf(err) == fault.Setup: // the login failed, so op never began
		return err
	case errors.Is(err, errSlow):
	case causeOf(err) == account.Full:
		err = fault.Config(fmt.Errorf("%w: %w", ErrFull, err), "delete some mail, and empty the Trash")
	case transient(err):
		err = outage(m.account, err)
	case again && strings.Contains(err.Error(), "imapwire:"): // the type is internal to go-imap
		err = fault.Hinted(m.account.Trouble(err), unreadableHint)
	case again && !refused(err):
		err = m.account.Trouble(fmt.Errorf("the server did not answer this request: %w", err))
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (m *Mailbox) try(ctx context.Context, retry bool, patience time.Duration, op func(call) error) (bool, error) {
	weight := int64(1)
	if retry {
		weight = aloneWeight
	}
	if err := m.calls.Acquire(ctx, weight); err != nil {
		return false, err
	}
	defer m.calls.Release(weight)
	s, err := m.connect(ctx, min(patience, m.account.Patience()))
	if err != nil {
		return false, err
	}
	defer s.conn.Watch(ctx, patience)()
	err = op(call{s, retry})
	answered := err == nil || refused(err) || errors.Is(err, errIncomplete) ||
		errors.Is(err, ErrGone) || errors.Is(err, ErrNoFolder) || errors.Is(err, ErrTooLarge)
	if answered || errors.Is(err, errSlow) || ctx.Err() != nil {
		m.lost.Store(0)
	}
	if !answered || code(err) == imap.ResponseCodeTryCreate { // TRYCREATE means that the folder list is stale
		_ = s.client.Close() // reports the same failure
		return true, err
	}
	return errors.Is(err, errIncomplete), err
}

func (m *Mailbox) connect(ctx context.Context, patience time.Duration) (*session, error) {
	if err := m.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.dialing.Release(1)
	if m.finalErr != nil || m.session != nil && m.session.client.State() != imap.ConnStateLogout {
		return m.session, m.finalErr
	}
	if m.session != nil && m.lost.Add(1) >= 3 {
		m.finalErr = m.account.Trouble(errors.New("three connections in a row dropped or stalled"))
		return nil, m.finalErr
	}
	var err error
	m.session, err = open(ctx, m.account, patience)
	if err != nil && ctx.Err() == nil {
		m.finalErr = err
	}
	return m.session, err
}

// refused reports whether err is the server's NO or BAD.
func refused(err error) bool { return code(err) != "" }

// code returns a refusal's response code, or else NO or BAD.
func code(err error) imap.ResponseCode {
	if no, ok := errors.AsType[*imap.Error](err); ok {
		return cmp.Or(no.Code, imap.ResponseCode(no.Type))
	}
	return ""
}

// causeOf says what the server's refusal in err means.
func causeOf(err error) account.Cause {
	cause, _ := explain(err)
	return cause
}

func explain(err error) (cause account.Cause, hint string) {
	if no, ok := errors.AsType[*imap.Error](err); ok {
		return account.Explain(no.Error())
	}
	return account.Unknown, ""
}

// transient reports whether the server's refusal will end by itself.
func transient(err error) bool { return causeOf(err) == account.Busy }

// outage classes err as trouble with the server, and adds the hint that its wording has.
func outage(a account.Account, err error) error {
	if _, hint := explain(err); hint != "" && transient(err) {
		return fault.Hinted(a.Trouble(err), hint)
	}
	return a.Trouble(err)
}
