package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
)

// interview asks on a terminal for what the flags left out. The terminal is
// raw meanwhile, which gives line editing and turns Ctrl-C into an error.
func (a *App) interview(in *os.File, s *config.Setup) error {
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(in.Fd()), before); a.printf("\n") }()
	q := a.questions(in)
	if width, height, err := term.GetSize(int(in.Fd())); err == nil && width > 0 {
		_ = q.terminal.SetSize(width, height) // only wrapping depends on it
	}
	return q.fill(s)
}

// questions is the form of `envoy init`. After an error it asks no more.
type questions struct {
	*App
	terminal *term.Terminal
	err      error
}

func (a *App) questions(in io.Reader) *questions {
	return &questions{App: a, terminal: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, a.Out}, "")}
}

func (q *questions) say(format string, args ...any) {
	if q.err == nil {
		fmt.Fprintf(q.terminal, format+"\n", args...)
	}
}

// rule is what an answer must be like, and how to say so.
type rule struct {
	holds func(string) bool
	says  string
}

func anything() rule { return rule{func(answer string) bool { return answer != "" }, "an answer"} }

func anAddress() rule {
	return rule{func(answer string) bool { return policy.CanonicalAddress(answer) != "" }, "one address, such as ada@example.org"}
}

func aURL(scheme string) rule {
	return rule{func(answer string) bool {
		given, host, _ := strings.Cut(strings.ToLower(answer), "://")
		return host != "" && (given == scheme || given == scheme+"s")
	}, fmt.Sprintf("%[1]ss://HOST or %[1]s://HOST:PORT", scheme)}
}

func oneOf(words ...string) rule {
	return rule{func(answer string) bool { return slices.Contains(words, strings.ToLower(answer)) }, "one of " + strings.Join(words, ", ")}
}

// ask fills in an answer that no flag gave.
func (q *questions) ask(into *string, question, preset string, r rule) {
	q.terminal.SetPrompt(q.paint(bold, question) + either(preset == "", "", " ["+preset+"]") + ": ")
	for *into == "" && q.err == nil {
		var line string
		line, q.err = q.terminal.ReadLine()
		if answer := cmp.Or(strings.TrimSpace(line), preset); r.holds(answer) {
			*into = answer
		} else {
			q.say("Give %s.", r.says)
		}
	}
}

func (q *questions) choose(question, first, second string) (isSecond bool) {
	var answer string
	q.say("\n  1. %s\n  2. %s", first, second)
	q.ask(&answer, question, "1", oneOf("1", "2"))
	return answer == "2"
}

func (q *questions) secret(into *string, question string) {
	if *into != "" {
		q.say("%s: taken from the environment", q.paint(bold, question))
	}
	for *into == "" && q.err == nil {
		*into, q.err = q.terminal.ReadPassword(q.paint(bold, question) + " (not shown): ")
		*into = strings.TrimSpace(*into)
	}
}

func (q *questions) fill(s *config.Setup) error {
	q.ask(&s.Account, "Address of the mailbox", "", anAddress())
	if len(s.Owners) == 0 && !s.OwnMailbox {
		s.OwnMailbox = q.choose("Whose mailbox is it?", "Envoy's own (safer)", "Mine; Envoy gets a plus form of the address")
		if !s.OwnMailbox {
			s.Owners = []string{""}
			q.ask(&s.Owners[0], "Your own address", "", anAddress())
		}
	}
	account := policy.CanonicalAddress(s.Account)
	provider, err := config.ProviderOf(s.Provider, account)
	if err != nil {
		return usageError{err}
	} else if provider.Name == "" && s.IMAP == "" {
		names := append(config.ProviderNames(), "other")
		q.ask(&s.Provider, "Provider ("+strings.Join(names, ", ")+")", "other", oneOf(names...))
		provider, _ = config.ProviderOf(s.Provider, "") // "other" is the zero Provider
		s.Provider = provider.Name
	}
	q.login(s, provider, account)
	if s.LocalModel == "" && q.choose("Which model?", cmp.Or(q.Getenv("OPENAI_BASE_URL"), "OpenAI"), "A local one (Ollama, llama.cpp, vLLM)") {
		preset := s.LocalURL
		s.LocalURL = ""
		q.ask(&s.LocalURL, "Its base URL", preset, aURL("http"))
		q.ask(&s.LocalModel, "Its name", "", anything())
	} else if s.LocalModel == "" {
		q.secret(&s.APIKey, "API key")
	}
	q.calendar(s, provider)
	if q.err != nil {
		return errors.New("the form was not finished, so nothing was written")
	}
	return nil
}

func (q *questions) login(s *config.Setup, provider config.Provider, account string) {
	if _, domain, _ := strings.Cut(account, "@"); provider.Name == "" {
		q.ask(&s.IMAP, "IMAP server", "imaps://imap."+domain, aURL("imap"))
		q.ask(&s.SMTP, "SMTP server", "smtps://smtp."+domain, aURL("smtp"))
		q.ask(&s.Username, "Login name", account, anything())
	} else {
		q.say("\n%s.", provider.Hint)
	}
	switch {
	case provider.Name == "microsoft":
		q.ask(&s.ClientID, "Your OAuth app's client id", "", anything())
	case s.ClientID != "":
		q.secret(&s.ClientSecret, "Your OAuth app's client secret")
	default:
		q.secret(&s.Password, "Mail password")
	}
}

func (q *questions) calendar(s *config.Setup, provider config.Provider) {
	switch {
	case s.Calendar || s.Feed != "":
	case provider.CalDAV != "":
		s.Calendar = q.choose("Use this account's calendar?", "No", "Yes (the password must give access to CalDAV)")
	case provider.OAuth && q.choose("Read your calendar?", "No", "Yes, from its secret iCalendar address"):
		q.ask(&s.Feed, "That address", "", aURL("http"))
	}
}
