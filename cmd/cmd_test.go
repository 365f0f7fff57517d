package cmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"envoy/pkg/core/task"
	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

// cli runs command lines in a world, off a terminal.
type cli struct {
	*world.World
	env map[string]string
	in  string
}

func newCLI(t *testing.T) *cli {
	t.Parallel()
	return &cli{World: world.New(t), env: map[string]string{}}
}

// exits runs a command line that must end with code, and returns both its streams.
func (c *cli) exits(code int, args ...string) (stdout, stderr string) {
	c.T.Helper()
	c.Config()
	var out, errs strings.Builder
	app := &App{In: strings.NewReader(c.in), Out: &out, Err: &errs, Now: c.Now,
		Getenv: func(name string) string { return cmp.Or(c.env[name], c.Getenv(name)) }}
	if got := app.Execute(c.T.Context(), args); got != code {
		c.T.Fatalf("envoy %s: exit code %d, want %d\n%s%s", strings.Join(args, " "), got, code, &out, &errs)
	}
	c.Lacks(out.String()+errs.String(), world.APIKey, "\x1b", "\a")
	return out.String(), errs.String()
}

func (c *cli) ok(args ...string) string {
	c.T.Helper()
	out, errs := c.exits(0, args...)
	if errs != "" {
		c.T.Errorf("envoy %s complained: %s", strings.Join(args, " "), errs)
	}
	return out
}

func decode[T any](c *cli, text string) (value T) {
	c.T.Helper()
	c.Must(json.Unmarshal([]byte(text), &value))
	return value
}

func (c *cli) newest() ledger.Row {
	c.T.Helper()
	return decode[[]ledger.Row](c, c.ok("tasks", "list", "--json"))[0]
}

// begin has a request answered with turns, and returns its task's short id.
func (c *cli) begin(subject string, turns ...string) string {
	c.T.Helper()
	c.Ask(subject, "Ask bo@example.net about Friday.")
	c.Model.Script(turns...)
	c.ok("run")
	return string(c.newest().ID[:8])
}

// snapshot is all the mail, and every file under a folder of the world.
func (c *cli) snapshot(dir string) string {
	var text strings.Builder
	for _, folder := range []string{"INBOX", "Sent", "Drafts", "Trash", "Archive", "Envoy/Waiting"} {
		for _, m := range c.List(folder) {
			fmt.Fprintln(&text, folder, m.UID, m.Flags)
		}
	}
	c.Must(filepath.WalkDir(c.Path(dir), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder counts by its name
		fmt.Fprintln(&text, path, task.Digest(data))
		return err
	}))
	return fmt.Sprint(&text, len(c.SentTo("")), " sent")
}

func (c *cli) unchanged(dir, before string) {
	c.T.Helper()
	if after := c.snapshot(dir); after != before {
		c.T.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

const writeToBo = `{"send_emails": [{"to": ["bo@example.net"], "subject": "Friday", "body": "Can you come?"}], ` +
	`"status": "complete"}`
