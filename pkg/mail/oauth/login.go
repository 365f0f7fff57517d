package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"envoy/pkg/fault"
)

// Login tells the user on out what to open, waits up to 15 minutes for their consent and stores the token.
func (a App) Login(ctx context.Context, address string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	ctx, config, err := a.config(ctx)
	if err != nil {
		return err
	}
	p, _ := a.provider()
	browser, err := listen(*config, p.redirectHost)
	if err != nil {
		return err
	}
	defer func() { _ = browser.server.Shutdown(ctx) }()
	// Many Microsoft 365 tenants block the device flow, and an app needs a redirect URI for the other.
	// Both are offered, and the user finishes whichever works.
	var device chan result
	code := ""
	if p.deviceFlow {
		started, err := config.DeviceAuth(ctx)
		if err != nil {
			return classify("start the login", err)
		}
		code = fmt.Sprintf("\nOr, on any device, open %s and enter the code %s.\n",
			started.VerificationURI, started.UserCode)
		device = make(chan result, 1)
		go func() {
			token, err := config.DeviceAccessToken(ctx, started)
			device <- result{token, err}
		}()
	}
	fmt.Fprintf(out, "Open this link and sign in as %s:\n\n%s\n\n"+
		"If the browser is on another machine, first run there: ssh -L %d:%s THIS-HOST\n%s",
		address, browser.link(address, p.options), browser.addr.Port, browser.addr, code)
	for {
		select {
		case <-ctx.Done():
			return fault.Config(fmt.Errorf("wait for the login: %w", ctx.Err()), loginHint+" again")
		case answer := <-browser.answers:
			return a.keep(ctx, browser.exchange(ctx, answer))
		case r := <-device:
			if r.err == nil {
				return a.keep(ctx, r)
			}
			fmt.Fprintf(out, "\nThe code did not work, but the link may (%v).\n", classify("log in by code", r.err))
		}
	}
}

// result is how a flow ended.
type result struct {
	token *oauth2.Token
	err   error
}

func (a App) keep(ctx context.Context, r result) error {
	if r.err != nil {
		return r.err
	} else if r.token.RefreshToken == "" {
		err := errors.New("the provider granted no lasting access")
		return fault.Config(err, loginHint+" again and allow offline access")
	}
	_, err := a.replace(ctx, func() (*oauth2.Token, error) { return r.token, nil })
	return err
}

// redirect waits on loopback for a browser to come back from the provider (RFC 8252, section 7.3).
type redirect struct {
	config          oauth2.Config
	server          http.Server
	addr            *net.TCPAddr
	state, verifier string
	answers         chan url.Values
}

func listen(config oauth2.Config, host string) (*redirect, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("listen for the browser: %w", err)
	}
	r := &redirect{
		config: config, addr: listener.Addr().(*net.TCPAddr),
		state: rand.Text(), verifier: oauth2.GenerateVerifier(), answers: make(chan url.Values, 1),
	}
	r.config.RedirectURL = fmt.Sprintf("http://%s:%d", host, r.addr.Port)
	r.server = http.Server{ReadTimeout: time.Second, Handler: r}
	go func() { _ = r.server.Serve(listener) }() // it ends at Shutdown
	return r, nil
}

func (r *redirect) link(address string, options []oauth2.AuthCodeOption) string {
	options = append(options, oauth2.S256ChallengeOption(r.verifier), oauth2.SetAuthURLParam("login_hint", address))
	return r.config.AuthCodeURL(r.state, options...)
}

func (r *redirect) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Query().Get("state") != r.state {
		http.Error(w, "This is not the login that Envoy is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "You can close this page and go back to the terminal.")
	select {
	case r.answers <- request.URL.Query():
	default:
	}
}

func (r *redirect) exchange(ctx context.Context, answer url.Values) result {
	if answer.Get("code") == "" {
		err := fmt.Errorf("the login was refused: %.100q %.300q", answer.Get("error"), answer.Get("error_description"))
		return result{err: fault.Config(err, loginHint+" again and allow access")}
	}
	token, err := r.config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(r.verifier))
	return result{token, classify("finish the login", err)}
}
