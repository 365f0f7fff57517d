package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"envoy/pkg/fault"
)

const (
	expired = `{"version":1,"access_token":"stale","refresh_token":"refresh-1","expiry":"2020-01-01T00:00:00Z"}`
	granted = `{"access_token":"access-2","refresh_token":"refresh-2","expires_in":3600}`
)

func app(t *testing.T, provider string, answer func(form url.Values) (int, string)) App {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		status, body := answer(r.PostForm)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return App{
		Provider: provider, ClientID: "client", TokenFile: filepath.Join(t.TempDir(), "state", "token.json"),
		URL: server.URL,
	}
}

func plant(t *testing.T, a App, content string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(a.TokenFile), 0o700)
	if err := os.WriteFile(a.TokenFile, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func expectLogin(t *testing.T, a App, refresh string) {
	t.Helper()
	if access, err := a.Token(t.Context()); access != "access-2" || err != nil {
		t.Fatalf("got %q, %v", access, err)
	}
	token, _ := a.load()
	if info, _ := os.Stat(a.TokenFile); info.Mode().Perm() != 0o600 || token.RefreshToken != refresh {
		t.Errorf("stored %q with mode %v", token.RefreshToken, info.Mode())
	}
}

func TestCallersShareOneRefreshAndTheRotatedTokenIsStored(t *testing.T) {
	var calls atomic.Int32
	a := app(t, "microsoft", func(form url.Values) (int, string) {
		if calls.Add(1) > 1 || form.Get("refresh_token") != "refresh-1" {
			return 400, `{"error":"invalid_grant"}`
		}
		return 200, granted
	})
	plant(t, a, expired)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if access, err := a.Token(t.Context()); access != "access-2" {
				t.Errorf("got %q, %v", access, err)
			}
		})
	}
	callers.Wait()
	expectLogin(t, a, "refresh-2")
}

func TestRefreshTokenIsKeptWhenItDoesNotRotate(t *testing.T) {
	a := app(t, "gmail", func(url.Values) (int, string) { return 200, `{"access_token":"access-2","expires_in":3600}` })
	plant(t, a, expired)
	expectLogin(t, a, "refresh-1")
}

func TestTroubleIsClassedAndKeepsTheStoredLogin(t *testing.T) {
	for _, c := range []struct {
		file   string
		status int
		body   string
		class  fault.Class
	}{
		{"", 200, granted, fault.Setup},
		{"{", 200, granted, fault.Setup},
		{strings.Replace(expired, ":1,", ":2,", 1), 200, granted, fault.Setup},
		{expired, 400, `{"error":"invalid_grant"}`, fault.Setup},
		{expired, 401, `{"error":"invalid_client"}`, fault.Setup},
		{expired, 503, `cannot take refresh-1 now`, fault.Outage},
		{expired, 429, ``, fault.Outage},
		{expired, 0, ``, fault.Outage},
	} {
		a := app(t, "gmail", func(url.Values) (int, string) {
			if c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			return c.status, c.body
		})
		if c.file != "" {
			plant(t, a, c.file)
		}
		_, err := a.Token(t.Context())
		after, _ := os.ReadFile(a.TokenFile)
		if fault.ClassOf(err) != c.class || strings.Contains(err.Error(), "refresh-1") || string(after) != c.file ||
			strings.Contains(fault.HintOf(err), "envoy login") != (c.class == fault.Setup) {
			t.Errorf("%+v: got %v (%s)", c, err, fault.HintOf(err))
		}
	}
}

func TestDeviceFlowShowsTheCodeAndStoresTheToken(t *testing.T) {
	a := app(t, "microsoft", func(form url.Values) (int, string) {
		if form.Get("device_code") == "device" {
			return 200, granted
		} else if !strings.Contains(form.Get("scope"), "offline_access") {
			return 400, `{"error":"invalid_scope"}`
		}
		return 200, `{"device_code":"device","user_code":"WXYZ","verification_uri":"https://example.org/device",
			"interval":1,"expires_in":60}`
	})
	var out strings.Builder
	err := a.Login(t.Context(), "envoy@example.org", &out)
	if err != nil || !strings.Contains(out.String(), "example.org/device and enter the code WXYZ") {
		t.Fatalf("printed %q, %v", &out, err)
	}
	expectLogin(t, a, "refresh-2")
}

// browser opens the link that is printed and comes back with answer, after a visit with the wrong state.
type browser struct {
	answer    string
	challenge atomic.Value
}

func (b *browser) Write(printed []byte) (int, error) {
	link, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(string(printed)))
	if err != nil {
		return 0, err
	}
	query := link.Query()
	b.challenge.Store(query.Get("code_challenge"))
	for _, back := range []string{"state=wrong&code=wrong", "state=" + query.Get("state") + "&" + b.answer} {
		response, err := http.Get(query.Get("redirect_uri") + "?" + back)
		if err != nil {
			return 0, err
		}
		response.Body.Close()
	}
	return len(printed), nil
}

func TestLoopbackFlowChecksStateAndProvesItsKey(t *testing.T) {
	b := &browser{answer: "code=right"}
	a := app(t, "gmail", func(form url.Values) (int, string) {
		if form.Get("code") != "right" ||
			oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) != b.challenge.Load() {
			return 400, `{"error":"invalid_grant"}`
		}
		return 200, granted
	})
	if err := a.Login(t.Context(), "envoy@example.org", b); err != nil {
		t.Fatal(err)
	}
	expectLogin(t, a, "refresh-2")
}

func TestLoginWithoutLastingAccessStoresNothing(t *testing.T) {
	for answer, want := range map[string]string{
		"error=access_denied": "access_denied", "code=right": "no lasting access",
	} {
		a := app(t, "gmail", func(url.Values) (int, string) { return 200, `{"access_token":"brief"}` })
		err := a.Login(t.Context(), "envoy@example.org", &browser{answer: answer})
		_, missing := os.Stat(a.TokenFile)
		if missing == nil || fault.ClassOf(err) != fault.Setup || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", answer, err)
		}
	}
}
