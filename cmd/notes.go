package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/notes"
)

type notesFunc func(ctx context.Context, store *notes.Store, args []string) error

func (a *App) notesCommand() *cobra.Command {
	var change notes.Change
	var force bool
	write := a.noteCommand("write KEY < MARKDOWN", "Write a note from Markdown on standard input",
		`echo "No nuts." | envoy notes write people/bo --append`, cobra.ExactArgs(1),
		func(_ context.Context, store *notes.Store, args []string) error {
			return a.writeNote(store, args[0], change)
		})
	write.Flags().StringVar(&change.Title, "title", "", "the note's title")
	write.Flags().BoolVar(&change.Append, "append", false, "add to the note")
	imports := a.noteCommand("import DIR [PREFIX]", "Import a folder of Markdown or JSONHTL files",
		"envoy notes import ~/wiki wiki", cobra.RangeArgs(1, 2),
		func(_ context.Context, store *notes.Store, args []string) error {
			return a.importNotes(store, args[0], strings.Join(args[1:], ""), force)
		})
	imports.Flags().BoolVar(&force, "force", false, "replace notes that exist and differ")
	imports.ValidArgsFunction = nil
	return group("notes", "Read and change Envoy's notes, in Markdown",
		a.listing(a.noteCommand("list [PREFIX]", "List the keys of notes", "envoy notes list people/",
			cobra.MaximumNArgs(1), a.listNotes)),
		a.listing(a.noteCommand("show KEY", "Print a note", "envoy notes show memory/start", cobra.ExactArgs(1),
			a.showNote)),
		a.listing(a.noteCommand("search WORD...", "Search the notes, best match first",
			"envoy notes search boiler service", cobra.MinimumNArgs(1), a.searchNotes)),
		a.listing(a.noteCommand("history KEY", "List a note's earlier versions", "envoy notes history memory/start",
			cobra.ExactArgs(1), a.noteHistory)),
		a.noteCommand("edit KEY", "Edit a note in $VISUAL or $EDITOR", "envoy notes edit memory/start",
			cobra.ExactArgs(1), a.editNote),
		a.noteCommand("delete KEY", "Delete a note; it can be restored", "envoy notes delete people/bo",
			cobra.ExactArgs(1),
			func(_ context.Context, store *notes.Store, args []string) error {
				_, err := store.Write(notes.Change{Key: args[0], Delete: true})
				return err
			}),
		a.noteCommand("restore KEY [REVISION]", "Bring back the last, or the named, earlier version",
			"envoy notes restore people/bo", cobra.RangeArgs(1, 2),
			func(_ context.Context, store *notes.Store, args []string) error {
				if err := store.Restore(args[0], strings.Join(args[1:], "")); err != nil {
					return err
				}
				a.printf("Restored %s. The version that it replaced is in `envoy notes history`.\n",
					brief(args[0], 200))
				return nil
			}),
		write, imports)
}

func (a *App) noteCommand(use, short, example string, args cobra.PositionalArgs, run notesFunc) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: "  " + example, Args: args, ValidArgsFunction: a.completeNotes,
		RunE: a.configured(func(ctx context.Context, cfg *config.Config, args []string) error {
			store := cfg.Notes()
			err := cmp.Or(run(ctx, store, args), store.Close())
			if errors.Is(err, fs.ErrNotExist) && fault.HintOf(err) == "" && len(args) > 0 {
				err = fault.Hinted(fmt.Errorf("there is no note %q", args[0]), "`envoy notes list` lists the keys")
			}
			return err
		}),
	}
}

func (a *App) completeNotes(
	_ *cobra.Command, args []string, prefix string,
) (keys []string, _ cobra.ShellCompDirective) {
	if cfg, err := a.config(); err == nil && len(args) == 0 {
		keys, _ = cfg.Notes().Keys(prefix)
	}
	return keys, cobra.ShellCompDirectiveNoFileComp
}

func (a *App) listNotes(_ context.Context, store *notes.Store, args []string) error {
	keys, err := store.Keys(strings.Join(args, ""))
	if err == nil && a.json {
		return printJSON(a, append([]string{}, keys...))
	}
	if len(keys) > 0 {
		a.printf("%s\n", safe(strings.Join(keys, "\n")))
	}
	return err
}

func (a *App) showNote(_ context.Context, store *notes.Store, args []string) error {
	note, err := store.Read(args[0])
	if err == nil && a.json {
		_, err = a.Out.Write(note.Marshal())
	} else if err == nil {
		if note.Title != "" && isTerminal(a.Out) { // a pipe gets what `notes write` takes back
			a.printf("%s\n\n", a.paint(bold, safe(note.Title)))
		}
		a.printf("%s\n", safe(note.Markdown()))
	}
	return err
}

func (a *App) searchNotes(ctx context.Context, store *notes.Store, words []string) error {
	hits, _, err := store.Search(ctx, notes.Query{Words: strings.Join(words, " "), Limit: 20})
	if err != nil {
		return err
	}
	return printList(a, hits, "No note matches.", "KEY\tTITLE\tEXTRACT",
		func(h notes.Hit) []string { return []string{h.Key, brief(h.Title, 30), brief(h.Snippet, 70)} })
}

func (a *App) noteHistory(_ context.Context, store *notes.Store, args []string) error {
	revisions, err := store.History(args[0])
	if err == nil && len(revisions) == 0 {
		_, err = store.Read(args[0]) // a mistyped key is no note without a past
	}
	if err != nil {
		return err
	}
	return printList(a, revisions, "It has no earlier version.", "REVISION\tUNTIL\tSIZE\tTHEN",
		func(r notes.Revision) []string {
			return []string{r.ID, clock(r.At, a.Now().Location()), task.Size(r.Size),
				either(r.Deleted, "deleted", "changed")}
		})
}

func (a *App) writeNote(store *notes.Store, key string, change notes.Change) error {
	data, err := io.ReadAll(io.LimitReader(a.In, message.MaxSize))
	if err != nil {
		return err
	}
	text, err := noteText(data)
	if err != nil {
		return usagef("standard input: %v", err)
	}
	change.Key, change.Markdown, change.Force = key, text, true
	if strings.TrimSpace(change.Markdown) == "" {
		return usagef("standard input was empty, so the note was left alone")
	}
	_, err = store.Write(change)
	return err
}

func (a *App) editNote(ctx context.Context, store *notes.Store, args []string) error {
	note, err := store.Read(args[0])
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.CreateTemp("", "envoy-*.md")
	if err == nil {
		_, err = file.WriteString(note.Markdown() + "\n")
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return fault.Hinted(fmt.Errorf("write a file for the editor: %w", err), "set TMPDIR to a folder with room")
	}
	// The editor's value is a shell command, as it is for git. The path stays an argument.
	editor := exec.CommandContext(ctx, "sh", "-c", cmp.Or(a.Getenv("VISUAL"), a.Getenv("EDITOR"), "vi")+` "$1"`, "sh",
		file.Name())
	editor.Stdin, editor.Stdout, editor.Stderr = a.In, a.Out, a.Err
	failure := editor.Run()
	data, err := os.ReadFile(file.Name())
	text, doubt := noteText(data)
	text, err = strings.TrimSpace(text), cmp.Or(err, doubt)
	if err == nil && text == strings.TrimSpace(note.Markdown()) {
		if failure != nil {
			failure = fault.Hinted(fmt.Errorf("run the editor: %w", failure),
				"nothing was changed; check $VISUAL and $EDITOR")
		}
		return cmp.Or(failure, os.Remove(file.Name()))
	}
	if err = cmp.Or(failure, err); err == nil {
		_, err = store.Write(notes.Change{Key: args[0], Markdown: text, Base: note.Version})
	}
	if err != nil {
		return fault.Hinted(fmt.Errorf("edit %s: %w", args[0], err), "your text is kept in "+file.Name())
	}
	return os.Remove(file.Name())
}
