// Package account holds what IMAP and SMTP share: the account, its secrets, and
// a connection that cannot hang.
package account

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/emersion/go-sasl"

	"envoy/pkg/fault"
)

// Account says where and how to log in.
type Account struct {
	URL      *url.URL // imaps, imap, smtps or smtp
	Username string
	Password func(context.Context) (string, error)
	Token    func(context.Context) (string, error) // if set, XOAUTH2 is used
	CAFile   string                                // if set, replaces the system's roots
	Hint     string                                // the next step after a refused password
	Timeout  time.Duration                         // silence allowed; 0 is 12 s
	Quirks
}

// Quirks are the ways in which a provider differs from most. The zero value is a server that has none.
type Quirks struct {
	// Connections is how many SMTP connections it allows at once; 0 is four.
	Connections int
	// SendAs, if set, is the only address that it lets mail come from.
	SendAs string
	// FolderRoot, if set, is the only folder under which others can be made. Names leave it out.
	FolderRoot string
	// The folders under Parent are kept under ParentAs, because a folder named Parent would do harm.
	// Callers know them by their usual names.
	Parent, ParentAs string
}

// Patience is how long the server may be silent.
func (a Account) Patience() time.Duration { return cmp.Or(a.Timeout, 12*time.Second) }

// Secret returns the token if there is one, else the password.
func (a Account) Secret(ctx context.Context) (string, error) {
	get := a.Password
	if a.Token != nil {
		get = a.Token
	} else if get == nil {
		return "", nil
	}
	secret, err := get(ctx)
	if err != nil && fault.ClassOf(err) == fault.Unclassed {
		err = fault.Config(err, cmp.Or(fault.HintOf(err), "check the credentials in the config"))
	}
	return secret, err
}

// Authenticate hands auth the best mechanism that the server offers.
func (a Account) Authenticate(secret string, offers func(string) bool, auth func(sasl.Client) error) error {
	switch {
	case a.Token != nil:
		return auth(xoauth2("user=" + a.Username + "\x01auth=Bearer " + secret + "\x01\x01"))
	case offers(sasl.Plain):
		return auth(sasl.NewPlainClient("", a.Username, secret))
	case offers(sasl.Login):
		return auth(&loginClient{a.Username, secret})
	}
	return a.Refused("the server takes no password", secret, offers)
}

// Refused is the fault for a login that the server turned down.
func (a Account) Refused(reason, secret string, offers func(string) bool) error {
	hint := a.Hint
	if a.Token != nil || offers("XOAUTH2") && !offers(sasl.Plain) && !offers(sasl.Login) {
		hint = "run `envoy login` to sign in with OAuth"
	}
	if cause, better := Explain(reason); cause == SendingOff {
		hint = better
	}
	if secret != "" {
		reason = strings.ReplaceAll(reason, secret, "***") // some servers quote the command
	}
	return fault.Config(fmt.Errorf("log in to %s as %s: %s", a.URL.Host, a.Username, reason), hint)
}

// loginClient gives its answers in turn, whatever the questions. The one in
// go-sasl fails if a server asks for the name, or words a question its own way.
type loginClient []string

func (*loginClient) Start() (string, []byte, error) { return sasl.Login, nil, nil }

func (l *loginClient) Next([]byte) ([]byte, error) {
	if len(*l) == 0 {
		return nil, sasl.ErrUnexpectedServerChallenge
	}
	answer := (*l)[0]
	*l = (*l)[1:]
	return []byte(answer), nil
}

type xoauth2 string

func (x xoauth2) Start() (string, []byte, error) { return "XOAUTH2", []byte(x), nil }

// Next acknowledges a failure report. Nil would make go-smtp report success.
func (xoauth2) Next([]byte) ([]byte, error) { return []byte{}, nil }
