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
	"envoy/pkg/mail/message"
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

// answerCheck is what an answer must be like, and how to say so.
type answerCheck struct {
	holds func(string) bool
	says  string
}

func anything() answerCheck {
	return answerCheck{func(answer string) bool { return answer != "" }, "an answer"}
}

func anAddress() answerCheck {
	holds := func(answer string) bool { return message.CanonicalAddress(answer) != "" }
	return answerCheck{holds, "one address, such as ada@example.org"}
}

func aURL(scheme string) answerCheck {
	return answerCheck{func(answer string) bool {
		given, host, _ := strings.Cut(strings.ToLower(answer), "://")
		return host != "" && (given == scheme || given == scheme+"s")
	}, fmt.Sprintf("%[1]ss://HOST or %[1]s://HOST:PORT", scheme)}
}

func oneOf(words ...string) answerCheck {
	holds := func(answer string) bool { return slices.Contains(words, strings.ToLower(answer)) }
	return answerCheck{holds, "one of " + strings.Join(words, ", ")}
}

func twoPrices() answerCheck {
	return answerCheck{func(answer string) bool {
		_, _, ok := config.ParsePrices(answer)
		return ok
	}, "two amounts, such as 0.5/3"}
}

// ask fills in an answer that no flag gave.
func (q *questions) ask(into *string, question, preset string, r answerCheck) {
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

// choose returns the number of the option that was picked, counting from 1.
func (q *questions) choose(question string, options ...string) int {
	var answer string
	var numbers []string
	q.say("")
	for i, option := range options {
		numbers = append(numbers, fmt.Sprint(i+1))
		q.say("  %d. %s", i+1, option)
	}
	q.ask(&answer, question, "1", oneOf(numbers...))
	return slices.Index(numbers, answer) + 1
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

const (
	envoysMailbox = `Envoy's own. It works on what you send or forward to it, and cannot see your other mail.
     The model's provider sees only the mail that reaches this mailbox.`
	ownersMailbox = `Mine; Envoy gets a plus form of the address. It can also search, file and watch your mail,
     and draft as you. This machine then holds the login to all your mail and an index of it,
     and the model's provider sees whatever a task searches for or reads.`
)

func (q *questions) fill(s *config.Setup) error {
	q.ask(&s.Account, "Address of the mailbox", "", anAddress())
	if len(s.Owners) == 0 && !s.OwnMailbox {
		s.OwnMailbox = q.choose("Whose mailbox is it?", envoysMailbox, ownersMailbox) == 2
		if !s.OwnMailbox {
			s.Owners = []string{""}
			q.ask(&s.Owners[0], "Your own address", "", anAddress())
		}
	}
	account := message.CanonicalAddress(s.Account)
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
	q.model(s)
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
	case provider.NoPassword:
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
		const yes = "Yes (the password must give access to CalDAV)"
		s.Calendar = q.choose("Use this account's calendar?", "No", yes) == 2
	case provider.OAuth && q.choose("Read your calendar?", "No", "Yes, from its secret iCalendar address") == 2:
		q.ask(&s.Feed, "That address", "", aURL("http"))
	}
}

func (q *questions) model(s *config.Setup) {
	const openAI, local, hosted = 1, 2, 3
	kind := openAI
	switch {
	case s.LocalModel != "":
		return
	case s.BaseURL != "":
		kind = hosted
	case s.Model == "":
		kind = q.choose("Which model?", cmp.Or(q.Getenv("OPENAI_BASE_URL"), "OpenAI"),
			"A local one (Ollama, llama.cpp, vLLM)", "Another hosted one (OpenRouter, Azure, any compatible service)")
	}
	switch kind {
	case local:
		preset := s.LocalURL
		s.LocalURL = ""
		q.ask(&s.LocalURL, "Its base URL", preset, aURL("http"))
		q.ask(&s.LocalModel, "Its name", "", anything())
		return
	case hosted:
		q.ask(&s.BaseURL, "Its base URL", "", aURL("http"))
		q.ask(&s.Model, "The model's id", "", anything())
		q.ask(&s.Prices, "Dollars for a million tokens, in/out", "", twoPrices())
		s.APIKey = q.Getenv("ENVOY_API_KEY") // OPENAI_API_KEY must not go to another service
	}
	q.secret(&s.APIKey, "API key")
}
