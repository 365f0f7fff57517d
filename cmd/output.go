package cmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"envoy/pkg/fault"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// safe keeps text from a mail or a model from steering the terminal. The
// direction marks of right-to-left writing stay; overrides do not.
func safe(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\r' {
			return -1
		} else if r != '\n' && r != '\t' && unicode.IsControl(r) ||
			r >= '\u202a' && unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// brief makes text safe, one line long and at most n characters.
func brief(text string, n int) string {
	text = safe(strings.Join(strings.Fields(text), " "))
	if runes := []rune(text); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return text
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func indent(text, by string) string {
	return by + strings.ReplaceAll(safe(strings.TrimSpace(text)), "\n", "\n"+by)
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func (a *App) colourful(w io.Writer) bool {
	return isTerminal(w) && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"
}

func (a *App) paint(s style, text string) string {
	if s == plain || !a.colourful(a.Out) {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (a *App) printf(format string, args ...any) { fmt.Fprintf(a.Out, format, args...) }

// field prints a named value, unless it is empty.
func (a *App) field(name, value string, s style) {
	if value != "" {
		a.printf("%s %s\n", a.paint(dim, fmt.Sprintf("%-14s", safe(name))),
			a.paint(s, strings.TrimSpace(indent(value, strings.Repeat(" ", 15)))))
	}
}

func printJSON[T any](a *App, value T) error {
	encoder := json.NewEncoder(a.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printList prints items as JSON, as a table, or says that there are none.
func printList[T any](a *App, items []T, none, heading string, cells func(T) []string) error {
	if a.json {
		return printJSON(a, append([]T{}, items...))
	}
	if len(items) == 0 {
		a.printf("%s\n", none)
		return nil
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, item := range items {
		row := cells(item)
		for i, cell := range row {
			row[i] = brief(cell, either(i < len(row)-1, 100, 400)) // the last column pushes no other aside
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	err := table.Flush()
	top, rest, _ := strings.Cut(text.String(), "\n")
	a.printf("%s\n%s", a.paint(bold, top), rest)
	return err
}

func clock(t time.Time, zone *time.Location) string { return t.In(zone).Format("2006-01-02 15:04") }

// logger is readable on a terminal and JSON anywhere else. The caller closes it.
func (a *App) logger() (log zerolog.Logger, done func(), err error) {
	out, fallback, done := a.Err, "warn", func() {}
	if a.logFile != "" {
		file, err := os.OpenFile(a.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return log, nil, fault.Config(fmt.Errorf("open the log: %w", err),
				"give --log-file a path in a folder that exists")
		}
		out, fallback, done = file, "info", func() { file.Close() }
	} else if isTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !a.colourful(out), TimeFormat: time.TimeOnly}
	}
	level, err := zerolog.ParseLevel(cmp.Or(a.logLevel, fallback))
	if err != nil {
		done()
		return log, nil, usagef("--log-level must be debug, info, warn or error")
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger(), done, nil
}
