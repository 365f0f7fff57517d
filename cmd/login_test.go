package cmd

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"envoy/pkg/app/loopback"
	"envoy/pkg/test/testbed"
)

// authority is an OAuth server whose user agrees at once. With blocksCodes it
// refuses the device flow, as Microsoft 365 does by default.
func authority(t *testing.T, blocksCodes bool) string {
	var challenge atomic.Value
	mux := http.NewServeMux()
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		challenge.Store(r.FormValue("code_challenge"))
		back := url.Values{"state": {r.FormValue("state")}, "code": {"agreed"}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/devicecode", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"device_code":"device","user_code":"WXYZ","verification_uri":"there","interval":1}`)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		proven := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == challenge.Load()
		if r.FormValue("code") == "agreed" && proven || r.FormValue("device_code") == "device" && !blocksCodes {
			fmt.Fprint(w, `{"access_token":"access","refresh_token":"refresh","expires_in":3600}`)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant","error_description":"AADSTS53003: Access has been blocked"}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// person reads the terminal, and opens the link once it shows their cue.
type person struct {
	screen strings.Builder
	cue    string
}

func (p *person) Write(printed []byte) (int, error) {
	p.screen.Write(printed)
	if !strings.Contains(string(printed), p.cue) {
		return len(printed), nil
	}
	page, err := http.Get(regexp.MustCompile(`http\S+`).FindString(p.screen.String()))
	if err != nil {
		return 0, err
	}
	return len(printed), page.Body.Close()
}

func TestLoginGivesATokenThatRunsUse(t *testing.T) {
	for name, test := range map[string]struct {
		provider    string
		blocksCodes bool
		cue         string
	}{
		"Google, by link":                {"gmail", true, "Open this link"},
		"Microsoft, by code":             {"microsoft", false, "never"},
		"Microsoft 365 blocks the codes": {"microsoft", true, "AADSTS53003"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCLI(t)
			c.Set("provider", test.provider)
			c.Set("oauth.client_id", "app")
			c.Set("oauth.url", authority(t, test.blocksCodes))
			const withToken = "XOAUTH2 dXNlcj1lbnZveQFhdXRoPUJlYXJlciBhY2Nlc3MBAQ==" // envoy's, and "access"
			c.IMAP.Always(withToken, testbed.Action{Replace: "TAG LOGIN envoy " + loopback.Password})
			_, complaint := c.exits(78, "run")
			c.Contains(complaint, "envoy login")

			user := &person{cue: test.cue}
			app := &App{Out: user, Err: io.Discard, Now: c.Now, Getenv: c.Getenv}
			if code := app.Execute(t.Context(), []string{"login"}); code != 0 {
				t.Fatalf("exit code %d after:\n%s", code, &user.screen)
			}
			c.Contains(user.screen.String(), "Logged in")
			c.ok("run")
		})
	}
}
