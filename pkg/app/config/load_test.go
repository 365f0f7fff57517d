package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"envoy/pkg/fault"
)

const least = "address = \"envoy@fastmail.com\"\nowners = [\"ada@example.org\"]\n"

type env map[string]string

func (e env) get(name string) string { return e[name] }

func parse(t *testing.T, text string, e env) *Config {
	t.Helper()
	c, err := Parse([]byte(text), "/etc/Zoë's envoy/config.toml", e.get)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestConfigAsPeopleSaveItReadsTheSame(t *testing.T) {
	const clean = `address = "envoy@example.org"
owners = ["ada@example.org"]
provider = "gmail"
notes_dir = "notés"
[trust]
guests = "draft"
recipients = ["*@example.org"]
[models]
default = "full"
[limits]
run_time = "90s"
daily_usd = 2.0
`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := parse(t, clean, nil)
	equal(t, "notes_dir", want.NotesDir, "/etc/Zoë's envoy/notés")
	equal(t, "run_time", want.Limits.RunTime.Duration, 90*time.Second)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       utf16,
		"Latin-1":      strings.ReplaceAll(clean, "é", "\xe9"),
		"upper case":   strings.ReplaceAll(strings.ToUpper(clean), "NOTÉS", "notés"),
		"spaces":       regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(clean, `" $1 "`),
		"display name": strings.Replace(clean, "ada@example.org", "Ada L. <Ada@Example.org>", 1),
		"whole number": strings.Replace(clean, "2.0", "2", 1),
	} {
		got := parse(t, text, nil)
		if got.getenv, want.getenv = nil, nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestPathsFollowTheFileHomeAndXDG(t *testing.T) {
	home := env{"HOME": "/home/ada"}
	c := parse(t, least+`imap.password_file = "~/secret"`, home)
	equal(t, "password_file", c.IMAP.PasswordFile, "/home/ada/secret")
	equal(t, "notes", c.NotesDir, "/home/ada/.local/share/envoy/notes")
	equal(t, "state", c.StateDir, "/home/ada/.local/state/envoy")
	equal(t, "state", parse(t, least, env{"XDG_STATE_HOME": "/var"}).StateDir, "/var/envoy")
	equal(t, "repo", c.Repo("../code"), "/etc/code")
	equal(t, "config", Locate("", home.get), "/home/ada/.config/envoy/config.toml")
}

func TestEachMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "address must be",
		`address = "envoy@fastmail.com"`: "owners must list",
		strings.Replace(least, "ada@", "ada ", 1):                          `"ada example.org" is not one mail address`,
		strings.Replace(least, "fastmail", "other", 1):                     "set imap.url, or provider",
		strings.Replace(least, "ada@example.org", "envoy@fastmail.com", 1): "envoy+envoy@fastmail.com",

		least + "[limits]\nparalel = 2": "line 4: unknown key limits.paralel; did you mean parallel?",
		least + `limits.parallel = "2"`: "line 3, column 19: this value must be a whole number",

		least + "[limits]\ntimezone = 'UTC'":                      "timezone belongs above the first [table]",
		least + `guests = "draft"`:                                "guests belongs under a table such as [trust]",
		least + `smtp.password = "hush"`:                          "did you mean password_file?",
		least + "[limit]\nparallel = 2":                           "did you mean limits?",
		least + `trust.guests = triage`:                           "straight quotes",
		least + `trust.guests = “triage”`:                         "straight quotes",
		least + `notes_dir = notes`:                               "straight quotes",
		least + `limits.parallel = 0`:                             "above 0",
		least + `limits.run_time = 4`:                             "limits.run_time needs its unit",
		least + `limits.daily_usd = nan`:                          "daily_usd",
		least + `provider = "hotmail"`:                            `"microsoft"`,
		least + `timezone = "London"`:                             "Europe/London",
		least + `imap.url = "imap.example.org:993"`:               "imaps://HOST",
		least + `imap.url = "imaps://ada:hush@imap.fastmail.com"`: "no login in it",
		least + `imap.password_command = "pass show"`:             "must be a list",
		least + `oauth.client_id = "app"`:                         "[oauth] needs provider",
		least + `trust.tag = "short"`:                             "8 or more",
		least + `trust.guests = "all"`:                            `"triage"`,
		least + `trust.recipients = ["example.org"]`:              `"*@example.org"`,
		least + `models.mini = "some-model"`:                      `{ id = "name" }`,
		least + `models.mini.id = " "`:                            "models.mini needs an id",
		least + `models.reviewer.effort = "low"`:                  "models.reviewer needs an id",
		least + `models.mini.prices = { input = 1 }`:              "needs input and output",
		least + `models.mini.prices = { input = 1, output = -1 }`: "negative",
		least + `commands.test = "go test"`:                       "commands.test must be",
		least + `commands.test = { argv = ["a"], sandbx = true }`: "commands.test must be",
	} {
		_, err := Parse([]byte(text), "config.toml", env{}.get)
		if fault.ClassOf(err) != fault.Setup || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hush") {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
	if _, err := Load(t.TempDir()+"/none.toml", os.Getenv); !strings.Contains(fault.HintOf(err), "envoy init") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestCommandLeavesTheSandboxOnlyWhenItSaysSo(t *testing.T) {
	c := parse(t, least+`[commands]
a = ["a", "1"]
b = { argv = ["b"] }
c = { argv = ["c"], sandbox = false }`, nil)
	want := map[string]Command{
		"a": {Argv: []string{"a", "1"}}, "b": {Argv: []string{"b"}}, "c": {[]string{"c"}, true},
	}
	if !reflect.DeepEqual(c.Commands, want) {
		t.Errorf("got %+v", c.Commands)
	}
}

func TestReferenceHasEveryKeyAndTheTrueDefaults(t *testing.T) {
	var visit func(reflect.Type)
	visit = func(table reflect.Type) {
		for field := range table.Fields() {
			key, value := field.Tag.Get("toml"), field.Type
			if key == "-" || !field.IsExported() || value == reflect.TypeFor[time.Duration]() {
				continue
			}
			if key != "" && !regexp.MustCompile(`\b`+key+`( +=|[].])`).MatchString(Reference) {
				t.Errorf("reference.toml lacks %s", key)
			}
			for value.Kind() == reflect.Pointer || value.Kind() == reflect.Map {
				value = value.Elem()
			}
			if value.Kind() == reflect.Struct {
				visit(value)
			}
		}
	}
	visit(reflect.TypeFor[Config]())
	c, d := parse(t, Reference, nil), defaults()
	equal(t, "limits", c.Limits, d.Limits)
	tiers := func(m Models) [3]Model { return [3]Model{m.Nano, m.Mini, m.Full} }
	equal(t, "tiers", tiers(c.Models), tiers(d.Models))
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(Reference, "$1")
	parse(t, strings.Replace(uncommented, "fastmail", "gmail", 1), nil)
}

func FuzzParse(f *testing.F) {
	f.Add(Reference)
	f.Add(least + `commands.a = { argv = ["a"] }`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text), "config.toml", env{}.get)
		if err != nil {
			equal(t, "the class", fault.ClassOf(err), fault.Setup)
		} else if c.IMAPAccount().URL.Host == "" || c.SMTPAccount().URL.Host == "" ||
			c.Model(c.Models.Default).ID == "" {
			t.Errorf("accepted %+v", c)
		}
	})
}
