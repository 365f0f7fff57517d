package perform

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/message"
)

// leaf is one page of a document, or the reason why there is none.
type leaf struct {
	shown
	err error
}

// document shows a page of an attachment, a file or a web page. All the pages
// that a Read asks for are cut at once, so that the whole text is not kept.
func (r *reading) document(ctx context.Context) (shown, error) {
	whole := task.Source{Kind: r.source.Kind, Name: r.source.Name}
	once, _ := r.documents.LoadOrStore(whole, sync.OnceValues(func() (map[int]leaf, error) { return r.leaves(ctx) }))
	leaves, err := once.(func() (map[int]leaf, error))()
	page, asked := leaves[r.source.Page], policy.CanonicalURL(r.source.Name)
	if r.source.Kind == task.URLSource && r.t.SightOf(asked) == task.InRequest {
		page.sight = func(url string) task.Sight {
			if policy.Host(url) == policy.Host(asked) {
				return task.Linked
			}
			return task.InMaterial
		}
	}
	return page.shown, cmp.Or(err, page.err)
}

func (r *reading) leaves(ctx context.Context) (map[int]leaf, error) {
	leaves := map[int]leaf{}
	cut := func(title string, doc extract.Document) {
		if title == r.source.Name {
			title = ""
		}
		for _, source := range r.t.Todo[0].(task.Read).Sources {
			if source.Kind == r.source.Kind && source.Name == r.source.Name {
				s, err := r.page(ctx, source, title, doc)
				leaves[source.Page] = leaf{s, err}
			}
		}
	}
	switch {
	case r.source.Kind == task.URLSource:
		url, doc, err := r.webPage(ctx)
		cut(url, doc)
		return leaves, err
	case r.source.Name == task.AllFiles:
		text, err := r.workspaceText(ctx)
		if text != "" {
			cut("", extract.Document{Text: text})
		}
		return leaves, err
	}
	return leaves, r.Fetcher.File(ctx, r.t, r.source, func(file message.File) error {
		doc, err := r.extract(ctx, file)
		cut(file.Name, doc)
		return err
	})
}

func (r *reading) extract(ctx context.Context, file message.File) (doc extract.Document, err error) {
	switch {
	case r.source.Kind == task.FileSource && isText(file.Data):
		doc.Text = string(file.Data) // as it is, HTML too, since the model may edit it
	case file.Type == "message/rfc822" || strings.EqualFold(path.Ext(file.Name), ".eml"):
		m, err := r.Fetcher.Parse(task.Digest(file.Data), file.Data)
		if err != nil {
			return doc, err
		}
		doc.Text = prompt.Exhibit(r.Fetcher.LetterOf(m, r.Fetcher.Describe(m.Header, task.Place{}), false), r.Config.Zone)
	default:
		return r.extractFile(ctx, file)
	}
	return doc, nil
}

// webPage also returns the URL at which the redirects ended.
func (r *reading) webPage(ctx context.Context) (url string, doc extract.Document, err error) {
	page, err := r.Web.Get(ctx, r.source.Name)
	switch {
	case err != nil:
	case strings.Contains(page.Type, "html"):
		err = r.Fetcher.Guard(task.Digest(page.Data), func() (err error) {
			doc.Text, err = message.HTMLToMarkdown(message.DecodeText(page.Data, page.Type), page.URL)
			return err
		})
	default:
		doc, err = r.extractFile(ctx, message.File{Name: path.Base(page.URL), Type: page.Type, Data: page.Data})
	}
	return page.URL, doc, err
}

func (p *Performer) extractFile(ctx context.Context, file message.File) (doc extract.Document, err error) {
	err = p.Fetcher.Guard(task.Digest(file.Data), func() (err error) {
		doc, err = p.Extractor.Read(ctx, file.Name, file.Type, file.Data)
		return err
	})
	return doc, err
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.HasPrefix(data, []byte("%PDF")) && !bytes.Contains(data, []byte{0})
}

// workspaceText lists the files and, in a clone, what has changed.
func (r *reading) workspaceText(ctx context.Context) (text string, err error) {
	space := r.Fetcher.Workspace(r.t)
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
	entries, err := r.Fetcher.Workspace(r.t).List()
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s (%s)", entry.Path, prompt.Size(entry.Size)))
	}
	return lines, err
}
