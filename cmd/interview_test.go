package cmd

import (
	"reflect"
	"strings"
	"testing"

	"envoy/pkg/app/config"
)

// answer types keys into the form.
func answer(s *config.Setup, keys string) (screen string, err error) {
	var out strings.Builder
	app := &App{Out: &out, Getenv: func(string) string { return "" }}
	err = app.questions(strings.NewReader(keys)).fill(s)
	return out.String(), err
}

func TestFormAsksOnlyWhatIsMissing(t *testing.T) {
	ada := []string{"ada@example.org"}
	for name, test := range map[string]struct {
		flags config.Setup
		keys  string
		want  config.Setup
	}{
		"known provider": {
			keys: "envoy@fastmail.com\r\rada@example.org\r hush \r\rhush-key\r2\r",
			want: config.Setup{
				Account: "envoy@fastmail.com", Owners: ada, Password: "hush", APIKey: "hush-key", Calendar: true,
			},
		},
		"mistakes, defaults and a local model": {
			flags: config.Setup{LocalURL: "http://127.0.0.1:11434/v1"},
			keys:  "ada\rada@example.org\r3\r2\rOther\rimap.example.org\r\r\r\r\rhush\r2\r\r\rqwen\r",
			want: config.Setup{
				Account: ada[0], OwnMailbox: true, IMAP: "imaps://imap.example.org", SMTP: "smtps://smtp.example.org",
				Username: ada[0],
				Password: "hush", LocalURL: "http://127.0.0.1:11434/v1", LocalModel: "qwen",
			},
		},
		"another hosted model gets its own key": {
			flags: config.Setup{Account: "ada@gmail.com", OwnMailbox: true, Password: "hush", APIKey: "openai"},
			keys:  "3\rhttps://models.example.org/v1\rbig\rcheap\r$0.50 / $3\rhush-key\r\r",
			want: config.Setup{
				Account: "ada@gmail.com", OwnMailbox: true, Password: "hush",
				BaseURL: "https://models.example.org/v1", Model: "big", Prices: "$0.50 / $3", APIKey: "hush-key",
			},
		},
		"own domain at Microsoft": {
			flags: config.Setup{Account: "envoy@example.org", Owners: ada, LocalModel: "qwen"},
			keys:  "Microsoft\rapp\r2\rhttps://example.org/a.ics\r",
			want: config.Setup{
				Account: "envoy@example.org", Owners: ada, LocalModel: "qwen", Provider: "microsoft", ClientID: "app",
				Feed: "https://example.org/a.ics",
			},
		},
	} {
		screen, err := answer(&test.flags, test.keys)
		if err != nil || !reflect.DeepEqual(test.flags, test.want) || strings.Contains(screen, "hush") {
			t.Errorf("%s: got %+v, %v, with the screen:\n%s", name, test.flags, err, screen)
		}
	}
}

func TestControlCOrDLeavesTheFormAtAnyQuestion(t *testing.T) {
	answers := []string{"envoy@fastmail.com\r", "\r", "ada@example.org\r", "hush\r", "\r", "hush-key\r", "\r"}
	for i := range answers {
		for _, key := range []string{"\x03", "\x04"} {
			screen, err := answer(new(config.Setup), strings.Join(answers[:i], "")+key+strings.Join(answers[i:], ""))
			if err == nil || strings.Contains(screen, "Give ") {
				t.Errorf("%q at question %d gave %v:\n%s", key, i+1, err, screen)
			}
		}
	}
}
