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
	flow := loopbackFlow
	if a.Provider == "microsoft" {
		flow = deviceFlow
	}
	token, err := flow(ctx, config, address, out)
	if err != nil {
		return err
	} else if token.RefreshToken == "" {
		return fault.Config(errors.New("the provider granted no lasting access"), loginHint+" again and allow offline access")
	}
	_, err = a.replace(ctx, func() (*oauth2.Token, error) { return token, nil })
	return err
}

// deviceFlow is RFC 8628.
func deviceFlow(ctx context.Context, config *oauth2.Config, address string, out io.Writer) (*oauth2.Token, error) {
	device, err := config.DeviceAuth(ctx)
	if err != nil {
		return nil, classify("start the login", err)
	}
	fmt.Fprintf(out, "Open %s, enter the code %s and sign in as %s.\n", device.VerificationURI, device.UserCode, address)
	token, err := config.DeviceAccessToken(ctx, device)
	return token, classify("wait for the login", err)
}

// loopbackFlow is RFC 8252, section 7.3.
func loopbackFlow(ctx context.Context, config *oauth2.Config, address string, out io.Writer) (*oauth2.Token, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for the browser: %w", err)
	}
	state, verifier, answers := rand.Text(), oauth2.GenerateVerifier(), make(chan url.Values, 1)
	server := http.Server{ReadTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that Envoy is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page and go back to the terminal.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Shutdown(ctx) }()
	config.RedirectURL = "http://" + listener.Addr().String()
	link := config.AuthCodeURL(state, oauth2.AccessTypeOffline, oauth2.ApprovalForce, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("login_hint", address))
	fmt.Fprintf(out, "Open this link and sign in as %s:\n\n%s\n\nIf the browser is on another machine, first run there: ssh -L %d:%s THIS-HOST\n",
		address, link, listener.Addr().(*net.TCPAddr).Port, listener.Addr())
	select {
	case <-ctx.Done():
		return nil, fault.Config(fmt.Errorf("wait for the login: %w", ctx.Err()), loginHint+" again")
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fault.Config(fmt.Errorf("the login was refused: %.100q", answer.Get("error")), loginHint+" again and allow access")
		}
		token, err := config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
		return token, classify("finish the login", err)
	}
}
