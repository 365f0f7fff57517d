package fetch

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/mail/message"
)

// Container names what must be fetched to get at a source: for an attachment
// its mail, and otherwise the source itself, without a page.
func Container(source task.Source) task.Source {
	if source.Kind == task.AttachmentSource {
		source.Kind = task.MailSource
		source.Name, _, _ = strings.Cut(source.Name, ".")
	}
	return task.Source{Kind: source.Kind, Name: source.Name}
}

// Files lends use each of the given mails, attachments, notes and files, or the
// reason why it cannot be had. A mail is downloaded once for all its attachments.
// It stops at an outage, and at the first error that use returns.
func (f *Fetcher) Files(
	ctx context.Context, t *task.Task, sources []task.Source, use func(task.Source, message.File, error) error,
) error {
	var containers []task.Source
	within := map[task.Source][]task.Source{}
	for _, source := range sources {
		container := Container(source)
		if within[container] == nil {
			containers = append(containers, container)
		}
		within[container] = append(within[container], source)
	}
	for _, container := range containers {
		var useErr error
		each := func(find func(task.Source) (message.File, error)) {
			for _, source := range within[container] {
				if useErr == nil {
					file, err := find(source)
					useErr = use(source, file, err)
				}
			}
		}
		if err := f.openContainer(ctx, t, container, each); fault.Stops(ctx, err) {
			return err
		} else if err != nil {
			each(func(task.Source) (message.File, error) { return message.File{}, err })
		}
		if useErr != nil {
			return useErr
		}
	}
	return nil
}

// File lends use one mail, attachment, note or file.
func (f *Fetcher) File(ctx context.Context, t *task.Task, source task.Source, use func(message.File) error) error {
	return f.Files(ctx, t, []task.Source{source}, func(_ task.Source, file message.File, err error) error {
		if err != nil {
			return err
		}
		return use(file)
	})
}

// openContainer calls each with a way to find a source inside the container.
func (f *Fetcher) openContainer(
	ctx context.Context, t *task.Task, container task.Source, each func(func(task.Source) (message.File, error)),
) error {
	name := filepath.Base(container.Name)
	switch container.Kind {
	case task.FileSource:
		size, _ := f.Workspace(t).Size(container.Name) // if this fails, so does Read
		return f.memory.Hold(ctx, size, func() error {
			data, err := f.Workspace(t).Read(container.Name)
			if err == nil {
				each(func(task.Source) (message.File, error) { return message.File{Name: name, Data: data}, nil })
			}
			return err
		})
	case task.NoteSource:
		note, err := f.notes.Read(container.Name)
		if err == nil {
			file := message.File{Name: name + ".md", Type: "text/markdown; charset=utf-8"}
			file.Data = []byte(note.Markdown() + "\n")
			each(func(task.Source) (message.File, error) { return file, nil })
		}
		return err
	default:
		i, _ := t.MailIndex(container.Name) // the engine has checked the ref
		return f.Open(ctx, t.Mails[i], func(raw []byte, m *message.Message) error {
			each(func(source task.Source) (message.File, error) { return f.part(ctx, raw, m, source.Name) })
			return nil
		})
	}
}

// part returns a mail such as m2 whole, or an attachment such as m2.1.3, which lies in an attached mail or a zip.
func (f *Fetcher) part(ctx context.Context, raw []byte, m *message.Message, ref string) (message.File, error) {
	file := message.File{Name: "forwarded.eml", Type: "message/rfc822", Data: raw}
	for _, number := range strings.Split(ref, ".")[1:] {
		switch n, _ := strconv.Atoi(number); {
		case m == nil:
			name, data, err := f.extractor.Member(ctx, file.Name, file.Data, n)
			if err != nil {
				return file, err
			}
			file = message.File{Name: name, Data: data}
		case n < 1 || n > len(m.Attachments):
			return file, errors.New("the mail has no such attachment")
		default:
			a := m.Attachments[n-1]
			file, m = message.File{Name: a.Name, Type: a.Type, Data: a.Data}, a.Mail
		}
	}
	return file, nil
}
