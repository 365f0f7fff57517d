package effect

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"envoy/pkg/extract"
	"envoy/pkg/message"
	"envoy/pkg/policy"
	"envoy/pkg/prompt"
	"envoy/pkg/task"
)

// document is an attachment, a file or a web page, extracted.
type document struct {
	extract.Document
	// title is a file's name, or the URL at which a page's redirects ended.
	title string
}

func (r *reading) document(ctx context.Context) (shown, error) {
	once, _ := r.documents.LoadOrStore(task.Source{Kind: r.source.Kind, Name: r.source.Name}, sync.OnceValues(func() (document, error) { return r.extract(ctx) }))
	doc, err := once.(func() (document, error))()
	if err != nil || doc.Text == "" && doc.Images == nil && r.source.Name == task.AllFiles {
		return shown{}, err
	}
	title := doc.title
	if title == r.source.Name {
		title = ""
	}
	s, _, err := r.page(ctx, title, doc.Document)
	if asked := policy.CanonicalURL(r.source.Name); r.source.Kind == task.URLSource && r.t.SightOf(asked) == task.InRequest {
		s.sight = func(url string) task.Sight {
			if policy.Host(url) == policy.Host(asked) {
				return task.Linked
			}
			return task.InMaterial
		}
	}
	return s, err
}

func (r *reading) extract(ctx context.Context) (doc document, err error) {
	var file message.File
	switch {
	case r.source.Kind == task.URLSource:
		page, err := r.web.Get(ctx, r.source.Name)
		if doc.title = page.URL; err != nil {
			return doc, err
		}
		if file = (message.File{Name: path.Base(page.URL), Type: page.Type, Data: page.Data}); strings.Contains(page.Type, "html") {
			doc.Text, err = message.HTMLToMarkdown(message.DecodeText(page.Data, page.Type), page.URL)
			return doc, err
		}
	case r.source.Name == task.AllFiles:
		doc.Text, err = r.workspaceText(ctx)
		return doc, err
	default:
		if file, err = r.file(ctx, r.t, r.source); err != nil {
			return doc, err
		}
		// A workspace's text is shown as it is, HTML too, since the model may edit it.
		if doc.title = file.Name; r.source.Kind == task.FileSource && isText(file.Data) {
			doc.Text = string(file.Data)
			return doc, nil
		}
		if file.Type == "message/rfc822" || strings.EqualFold(path.Ext(file.Name), ".eml") {
			m, err := r.Parse(task.Digest(file.Data), file.Data)
			if err == nil {
				doc.Text = prompt.Exhibit(r.LetterOf(m, r.Describe(m.Header, task.Place{}), false), r.Config.Zone)
			}
			return doc, err
		}
	}
	err = r.guard(task.Digest(file.Data), func() (err error) {
		doc.Document, err = r.extractor.Read(ctx, file.Name, file.Type, file.Data)
		return err
	})
	return doc, err
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.HasPrefix(data, []byte("%PDF")) && !bytes.Contains(data, []byte{0})
}

// workspaceText lists the files and, in a clone, what has changed.
func (r *reading) workspaceText(ctx context.Context) (text string, err error) {
	space := r.workspace(r.t)
	if space.HasRepo() {
		if text, err = space.Diff(ctx); err != nil {
			return "", err
		}
	}
	if text != "" {
		text = "Changes since the clone:\n" + text + "\nAll files:\n"
	}
	files, err := r.files()
	return text + strings.Join(files, "\n"), err
}

func (r *reading) files() (lines []string, err error) {
	entries, err := r.workspace(r.t).List()
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s (%s)", entry.Path, prompt.Size(entry.Size)))
	}
	return lines, err
}
