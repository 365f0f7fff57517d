package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/jsonhtl"
	"envoy/pkg/store/notes"
)

var errSame = errors.New("the note is there already")

// importNotes takes every file that it can, and names those that it cannot.
func (a *App) importNotes(store *notes.Store, dir, prefix string, force bool) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return usagef("%s is not a folder", dir)
	}
	source, imported, same, other, failed := os.DirFS(dir), 0, 0, 0, 0
	err := fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		extension := strings.ToLower(path.Ext(file))
		switch {
		case err != nil:
		case file != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		case !slices.Contains([]string{".md", ".markdown", ".txt", ".json"}, extension):
			other++
			return nil
		default:
			err = importNote(store, source, file, path.Join(prefix, file[:len(file)-len(extension)]), force)
		}
		switch {
		case err == nil:
			imported++
		case errors.Is(err, errSame):
			same++
		case fault.ClassOf(err) != fault.Unclassed:
			return err
		default:
			fmt.Fprintln(a.Err, safe(file+": "+err.Error()))
			failed++
		}
		return nil
	})
	a.printf("Imported %s%s%s.\n", task.Count(imported, "note"),
		either(same > 0, fmt.Sprintf("; %d unchanged", same), ""),
		either(other > 0, "; skipped "+task.Count(other, "file")+" not named .md, .markdown, .txt or .json", ""))
	if failed > 0 && err == nil {
		return errCheck
	}
	return err
}

// noteText refuses text whose encoding is in doubt, since a note would keep its wrong letters for good.
func noteText(data []byte) (string, error) {
	text, doubt := message.Decode(data, "")
	if doubt != "" {
		return "", errors.New("its encoding is not UTF-8, so its letters would be a guess; save it as UTF-8")
	}
	return text, nil
}

func importNote(store *notes.Store, source fs.FS, file, key string, force bool) error {
	data, err := fs.ReadFile(source, file)
	if err != nil {
		return err
	}
	text, err := noteText(data)
	if err != nil {
		return err
	}
	var note jsonhtl.Note
	if strings.EqualFold(path.Ext(file), ".json") {
		if note, err = jsonhtl.Parse([]byte(text)); err != nil {
			return err
		}
		// Under envoy/, fields alone make a note, such as a pipeline.
		onlyFields := note.Title == "" && len(note.Content) == 0 && len(note.Extra) > 0
		if onlyFields && !strings.HasPrefix(strings.ToLower(key), "envoy/") {
			return errors.New(`it is JSON, but no note: it has other keys, and no text under "title" or "content"`)
		}
	} else {
		text = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
		if heading, ok := strings.CutPrefix(text, "# "); ok {
			note.Title, text, _ = strings.Cut(heading, "\n")
		}
		note.Title = strings.TrimSpace(note.Title)
		note = note.Rewrite(text)
	}
	switch old, err := store.Read(key); {
	case err == nil && bytes.Equal(old.Marshal(), note.Marshal()):
		return errSame
	case errors.Is(err, fs.ErrNotExist) || force:
		return store.Put(key, note)
	case err != nil:
		return err
	}
	return fmt.Errorf("the note %s exists and differs; --force replaces it", key)
}
