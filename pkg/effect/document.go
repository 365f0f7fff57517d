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
	whole := task.Source{Kind: r.source.Kind, Name: r.source.Name}
	once, _ := r.documents.LoadOrStore(whole, sync.OnceValues(func() (document, error) { return r.extract(ctx) }))
	doc, err := once.(func() (document, error))()
	if err != nil || doc.Text == "" && doc.Images == nil && r.source.Name == task.AllFiles {
		return shown{}, err
	}
	title := doc.title
	if title == r.source.Name {
		title = ""
	}
	s, _, err := r.page(ctx, title, doc.Document)
	asked := policy.CanonicalURL(r.source.Name)
	if r.source.Kind == task.URLSource && r.t.SightOf(asked) == task.InRequest {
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
	switch {
	case r.source.Kind == task.URLSource:
		return r.webPage(ctx)
	case r.source.Name == task.AllFiles:
		doc.Text, err = r.workspaceText(ctx)
		return doc, err
	}
	file, err := r.file(ctx, r.t, r.source)
	if err != nil {
		return doc, err
	}
	doc.title = file.Name
	switch {
	case r.source.Kind == task.FileSource && isText(file.Data):
		doc.Text = string(file.Data) // as it is, HTML too, since the model may edit it
	case file.Type == "message/rfc822" || strings.EqualFold(path.Ext(file.Name), ".eml"):
		m, err := r.Parse(task.Digest(file.Data), file.Data)
		if err != nil {
			return doc, err
		}
		doc.Text = prompt.Exhibit(r.LetterOf(m, r.Describe(m.Header, task.Place{}), false), r.Config.Zone)
	default:
		doc.Document, err = r.extractFile(ctx, file)
	}
	return doc, err
}

func (r *reading) webPage(ctx context.Context) (doc document, err error) {
	page, err := r.web.Get(ctx, r.source.Name)
	if err != nil {
		return doc, err
	}
	doc.title = page.URL
	if strings.Contains(page.Type, "html") {
		doc.Text, err = message.HTMLToMarkdown(message.DecodeText(page.Data, page.Type), page.URL)
	} else {
		doc.Document, err = r.extractFile(ctx, message.File{Name: path.Base(page.URL), Type: page.Type, Data: page.Data})
	}
	return doc, err
}

func (p *Performer) extractFile(ctx context.Context, file message.File) (doc extract.Document, err error) {
	err = p.guard(task.Digest(file.Data), func() (err error) {
		doc, err = p.extractor.Read(ctx, file.Name, file.Type, file.Data)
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
