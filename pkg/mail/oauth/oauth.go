// Package oauth gets and keeps the tokens that Gmail and Microsoft take in place of a password.
package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/endpoints"

	"envoy/pkg/fault"
	"envoy/pkg/store/atomicfile"
)

const (
	formatVersion = 1
	requestTime   = 20 * time.Second
	margin        = 5 * time.Minute // a token must outlast the logins that it is fetched for
	loginHint     = "run `envoy login`"
)

// App is the user's own registration at a provider, "gmail" or "microsoft".
type App struct {
	Provider                       string
	ClientID, ClientSecret, Tenant string // Tenant is Microsoft's, by default "common"
	TokenFile                      string
	// URL, if set, replaces the provider's server. Its paths are /authorize, /token and /devicecode.
	URL string
}

// provider is how one provider's OAuth differs from another's.
type provider struct {
	endpoint oauth2.Endpoint
	scopes   []string
	// redirectHost is how the provider wants this machine named, and options what makes it grant lasting access.
	redirectHost string
	options      []oauth2.AuthCodeOption
	// deviceFlow says that it grants these scopes for a code typed on another device too.
	deviceFlow bool
}

func (a App) provider() (p provider, known bool) {
	const outlook = "https://outlook.office.com/"
	p, known = map[string]provider{
		"gmail": {
			endpoint: endpoints.Google, scopes: []string{"https://mail.google.com/"}, redirectHost: "127.0.0.1",
			options: []oauth2.AuthCodeOption{oauth2.AccessTypeOffline, oauth2.ApprovalForce},
		},
		"microsoft": {
			endpoint: endpoints.AzureAD(a.Tenant), redirectHost: "localhost", deviceFlow: true,
			scopes: []string{outlook + "IMAP.AccessAsUser.All", outlook + "SMTP.Send", "offline_access"},
		},
	}[a.Provider]
	if base := strings.TrimRight(a.URL, "/"); base != "" {
		p.endpoint.AuthURL, p.endpoint.TokenURL = base+"/authorize", base+"/token"
		p.endpoint.DeviceAuthURL = base + "/devicecode"
	}
	p.endpoint.AuthStyle = oauth2.AuthStyleInParams // guessing would send each failing request twice
	return p, known
}

type stored struct {
	Version int `json:"version"`
	oauth2.Token
}

// Token returns a valid access token, refreshing and storing it when needed.
func (a App) Token(ctx context.Context) (string, error) {
	if token, err := a.load(); err != nil || fresh(token) {
		return token.AccessToken, err
	}
	ctx, config, err := a.config(ctx)
	if err != nil {
		return "", err
	}
	token, err := a.replace(ctx, func() (*oauth2.Token, error) {
		token, err := a.load() // another process may have refreshed it meanwhile
		if err != nil || fresh(token) {
			return &token, err
		}
		// Once sent, a refresh may have spent the old token, so its answer is awaited even if ctx ends.
		old := &oauth2.Token{RefreshToken: token.RefreshToken}
		renewed, err := config.TokenSource(context.WithoutCancel(ctx), old).Token()
		return renewed, classify("refresh the login", err)
	})
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func fresh(token oauth2.Token) bool {
	return token.AccessToken != "" && time.Until(token.Expiry) > margin
}

func (a App) config(ctx context.Context) (context.Context, *oauth2.Config, error) {
	p, known := a.provider()
	if !known || a.ClientID == "" {
		err := errors.New("OAuth needs a client id, and the provider gmail or microsoft")
		return nil, nil, fault.Config(err, "register an app with the provider and put its client id in the config")
	}
	config := &oauth2.Config{ClientID: a.ClientID, ClientSecret: a.ClientSecret, Endpoint: p.endpoint, Scopes: p.scopes}
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: requestTime}), config, nil
}

func (a App) load() (oauth2.Token, error) {
	var file stored
	data, err := os.ReadFile(a.TokenFile)
	if err == nil && (json.Unmarshal(data, &file) != nil || file.Version != formatVersion || file.RefreshToken == "") {
		err = fmt.Errorf("%s is damaged or from another version of Envoy", a.TokenFile)
	}
	if err != nil {
		return oauth2.Token{}, fault.Config(fmt.Errorf("read the stored login: %w", err), loginHint)
	}
	return file.Token, nil
}

// replace stores the token that next gives, holding the file's lock throughout.
func (a App) replace(ctx context.Context, next func() (*oauth2.Token, error)) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	lock := flock.New(a.TokenFile + ".lock")
	defer lock.Close()
	_ = os.MkdirAll(filepath.Dir(a.TokenFile), 0o700) // locking reports what is wrong with the folder
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fault.Temporary(fmt.Errorf("lock the stored login: %w", err))
	}
	token, err := next()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(stored{formatVersion, *token})
	if err := cmp.Or(err, atomicfile.Write(a.TokenFile, data)); err != nil {
		return nil, fault.Temporary(fmt.Errorf("store the login: %w", err))
	}
	return token, nil
}

// classify leaves out the body of a response, which may hold a token.
func classify(doing string, err error) error {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if err == nil {
		return nil
	} else if !ok {
		return fault.Temporary(fmt.Errorf("%s: %w", doing, err))
	}
	status := refused.Response.StatusCode
	err = fmt.Errorf("%s: HTTP %d %s %.300q", doing, status, refused.ErrorCode, refused.ErrorDescription)
	switch {
	case status >= 500 || status == http.StatusTooManyRequests || refused.ErrorCode == "temporarily_unavailable":
		return fault.Temporary(err)
	case refused.ErrorCode == "invalid_grant":
		return fault.Config(err, loginHint)
	}
	return fault.Config(err, "check the OAuth client id, secret and tenant in the config, then "+loginHint)
}
