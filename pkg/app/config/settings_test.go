package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"envoy/pkg/fault"
	"envoy/pkg/service/llm"
)

// secretFile returns the path of a new file, quoted for TOML.
func secretFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "clé secrète")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%q", path)
}

func TestPresetComesFromTheNameTheServerOrTheAddress(t *testing.T) {
	const own = "\nsmtp.url = \"smtps://mail.example.org\""
	for _, test := range []struct{ address, more, want string }{
		{"envoy@GoogleMail.com", "", "smtps://smtp.gmail.com mx.google.com true"},
		{"envoy@outlook.com", "", "smtp://smtp.office365.com:587 microsoft true"},
		{"envoy@me.com", "", "smtp://smtp.mail.me.com:587 *.icloud.com false"},
		{"envoy@yahoo.com", "smtp.saves_sent = false", "smtps://smtp.mail.yahoo.com *.yahoo.com false"},
		{"envoy@pm.me", `imap.url = "imap://127.0.0.1:2143"`, "smtp://127.0.0.1:1025 mail.protonmail.ch true"},
		{"envoy@example.org", `provider = "Fastmail"`, "smtps://smtp.fastmail.com *.messagingengine.com false"},
		{"envoy@example.org", `imap.url = "imaps://IMAP.gmail.com:993"`, "smtps://smtp.gmail.com mx.google.com true"},
		// Another server's mail must not be believed on a preset's word.
		{"envoy@gmail.com", `imap.url = "imaps://mail.example.org"` + own, "smtps://mail.example.org  false"},
		{"envoy@example.org", `imap.url = "imap://127.0.0.1:1143"` + own, "smtps://mail.example.org  false"},
	} {
		c := parse(t, strings.Replace(least, "envoy@fastmail.com", test.address, 1)+test.more, nil)
		equal(t, test.address+" "+test.more, fmt.Sprint(c.SMTP.URL, " ", c.Trust.AuthservID, " ", c.SavesSent()),
			test.want)
	}
}

func TestPasswordsComeFromFileCommandOrEnvironment(t *testing.T) {
	file, ambient := secretFile(t, "\ufeff pass wörd \r\nlogin: envoy\r\n"), env{"ENVOY_IMAP_PASSWORD": "ambient\n"}
	for _, test := range []struct {
		text       string
		env        env
		imap, smtp string
	}{
		{"imap.password_file = " + file, ambient, "pass wörd", "pass wörd"},
		{`imap.password_command = ["echo", "$HOME; x"]`, ambient, "$HOME; x", "$HOME; x"},
		{"", ambient, "ambient", "ambient"},
		{"smtp.password_file = " + file, ambient, "ambient", "pass wörd"},
		{"imap.password_file = " + file, env{"ENVOY_SMTP_PASSWORD": "relay"}, "pass wörd", "relay"},
		{"", nil, "", ""},
		{"imap.password_file = " + secretFile(t, "\n"), ambient, "", ""},
		{`imap.password_command = ["true"]`, ambient, "", ""},
		{`imap.password_command = ["false"]`, ambient, "", ""},
	} {
		c, err := Parse([]byte(least+test.text), filepath.Join(t.TempDir(), "config.toml"), test.env.get)
		if err != nil {
			t.Fatal(err)
		}
		imap, err := c.IMAPAccount().Secret(t.Context())
		smtp, _ := c.SMTPAccount().Secret(t.Context())
		if imap != test.imap || smtp != test.smtp || (imap == "") != (fault.ClassOf(err) == fault.Setup) {
			t.Errorf("%s gave %q and %q, %v", test.text, imap, smtp, err)
		}
	}
}

func TestLoginInAnOwnersMailboxIsTheirs(t *testing.T) {
	c := parse(t, "address = \"ada+envoy@gmail.com\"\nowners = [\"ada@gmail.com\"]", nil)
	equal(t, "the login", c.SMTPAccount().Username, "ada@gmail.com")
}

func TestRelayWithItsOwnPasswordNeverGetsTheToken(t *testing.T) {
	const oauth = least + "provider = \"gmail\"\noauth.client_id = \"app\"\n"
	equal(t, "OAuth at the provider", parse(t, oauth, nil).SMTPAccount().Token != nil, true)
	c := parse(t, oauth+`smtp = { url = "smtps://relay.example.org", password_file = "relay" }`, nil)
	equal(t, "OAuth for IMAP", c.IMAPAccount().Token != nil, true)
	equal(t, "OAuth at the relay", c.SMTPAccount().Token != nil, false)
}

func TestKeyGoesOnlyToItsOwnURL(t *testing.T) {
	const other = "https://models.example.org/v1"
	shared := "models.api_key_file = " + secretFile(t, "shared\n") + "\n"
	elsewhere := `models.full.base_url = "` + other + "\"\n"
	ambient := env{"OPENAI_API_KEY": "ambient"}
	redirected := env{"OPENAI_API_KEY": "ambient", "OPENAI_BASE_URL": other + "/"}
	key := func(m llm.Model) string {
		if m.Key == nil {
			return "none"
		}
		key, err := m.Key()
		if fault.ClassOf(err) == fault.Setup {
			return "fault"
		}
		return key
	}
	for _, test := range []struct {
		text       string
		env        env
		mini, full string
	}{
		{"", nil, "fault", "fault"},
		{shared, ambient, "shared", "shared"},
		{shared + elsewhere, ambient, "shared", "none"},
		{shared + elsewhere + "models.full.api_key_file = " + secretFile(t, "own"), ambient, "shared", "own"},
		{shared + `models.full.base_url = "` + OpenAI + `/"`, nil, "shared", "shared"},
		{shared + `models.base_url = "` + other + "\"\n" + `models.full.base_url = "` + OpenAI + `"`, nil, "shared",
			"fault"},
		{elsewhere, ambient, "ambient", "none"},
		{elsewhere, redirected, "fault", "ambient"},
		{`models.base_url = "` + other + `"`, ambient, "none", "none"},
	} {
		c := parse(t, least+test.text, test.env)
		equal(t, test.text, key(c.Model("mini"))+" "+key(c.Model("full")), test.mini+" "+test.full)
	}
}

func TestTierKeepsItsDefaultsBesideWhatItSets(t *testing.T) {
	c := parse(t, least+"[models]\nmini = { effort = \"High\" }\n"+
		"nano = { id = \"mine\", prices = { input = 2, output = 3 } }\nfull.id = \"unpriced\"", nil)
	mini := c.Model("mini")
	equal(t, "mini", mini.ID+" "+mini.Effort, defaults().Models.Mini.ID+" high")
	equal(t, "nano's prices", c.Model("nano").Prices, llm.Prices{Input: 2, Cached: 2, CacheWrite: 2, Output: 3})
	equal(t, "an unpriced model's prices", c.Model("full").Prices, llm.Dearest())
}

func TestSandboxHidesEverySecret(t *testing.T) {
	hidden := parse(t, least+"smtp.password_file = \"/a\"\nmodels.nano.api_key_file = \"/b\"\nstate_dir = \"/c\"",
		env{"HOME": "/home/ada"}).Jail().Hidden
	for _, path := range []string{"/a", "/b", "/c", "/home/ada", "/etc/Zoë's envoy/config.toml"} {
		equal(t, path+" hidden", slices.Contains(hidden, path), true)
	}
}
