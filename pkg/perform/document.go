package perform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/service/web"
	"envoy/pkg/store/ledger"
)

// pages holds each page that a Read asks for of one mail's attachments, one file
// or one web page. They are all cut at once, so that the mail is downloaded and
// each document parsed only once, and no whole text is kept.
type pages map[task.Source]pageOrError

type pageOrError struct {
	shown
	err error
}

// document shows a page of an attachment, a file or a web page.
func (r *reading) document(ctx context.Context) (shown, error) {
	load := sync.OnceValues(func() (pages, error) { return r.loadPages(ctx) })
	once, _ := r.documents.LoadOrStore(fetch.Container(r.source), load)
	all, err := once.(func() (pages, error))()
	if err != nil {
		return shown{}, err
	}
	return all[r.source].shown, all[r.source].err
}

func (r *reading) loadPages(ctx context.Context) (pages, error) {
	var wanted, documents []task.Source
	for _, source := range r.effect.Sources {
		if source.Kind == r.source.Kind && fetch.Container(source) == fetch.Container(r.source) {
			wanted = append(wanted, source)
			if source.Page = 0; !slices.Contains(documents, source) {
				documents = append(documents, source)
			}
		}
	}
	all := pages{}
	// cutPages keeps the wanted pages of one document, or the reason why it could not be read.
	cutPages := func(name, title string, doc extract.Document, failure error) {
		for _, source := range wanted {
			if source.Name == name && failure != nil {
				all[source] = pageOrError{err: failure}
			} else if source.Name == name {
				page, err := r.page(ctx, source, strings.TrimPrefix(title, name), doc)
				all[source] = pageOrError{page, err}
			}
		}
	}
	switch {
	case r.source.Kind == task.URLSource:
		var doc extract.Document
		page, requested, err := r.download(ctx)
		if err == nil {
			doc, err = r.extractor.Read(ctx, page.URL, page.Type, page.Data)
		}
		cutPages(r.source.Name, page.URL, doc, err)
		for i, source := range wanted {
			one := all[source]
			one.requested, one.provenance = requested && i == 0, r.linksOfPage
			all[source] = one
		}
		return all, nil
	case r.source.Name == task.AllFiles:
		text, err := r.workspaceText(ctx)
		if text != "" {
			cutPages(task.AllFiles, "", extract.Document{Text: text}, nil)
		}
		return all, err
	}
	return all, r.fetcher.Files(ctx, r.task, documents, func(source task.Source, file message.File, err error) error {
		var doc extract.Document
		if err == nil {
			doc, err = r.extract(ctx, file)
		}
		if doc.IsZip && source.Kind == task.AttachmentSource {
			doc.Text = fmt.Sprintf("[read each file by its number, the first as %s.1]\n%s", source.Name, doc.Text)
		}
		cutPages(source.Name, file.Name, doc, err)
		return nil
	})
}

func (r *reading) extract(ctx context.Context, file message.File) (doc extract.Document, err error) {
	switch {
	case r.source.Kind == task.FileSource && isText(file.Data):
		doc.Text = string(file.Data) // as it is, HTML too, since the model may edit it
	case file.Type == "message/rfc822" || strings.EqualFold(path.Ext(file.Name), ".eml"):
		m, err := r.fetcher.Parse(task.Digest(file.Data), file.Data)
		if err != nil {
			return doc, err
		}
		letter := r.fetcher.LetterOf(m, r.fetcher.Describe(m.Header, task.Place{}), false)
		doc.Text = prompt.Exhibit(letter, r.config.Zone)
	default:
		return r.extractor.Read(ctx, file.Name, file.Type, file.Data)
	}
	return doc, nil
}

// download returns a web page, and whether that took a request. A page is kept
// until the task next wakes, so that reading more of it sends nothing.
func (r *reading) download(ctx context.Context) (page web.Page, requested bool, err error) {
	name := "page " + task.Digest(r.source.Name, fmt.Sprint(len(r.task.Facts)-len(r.task.SinceWaking())))
	kept, err := r.ledger.Blob(r.task.ID, name)
	if parts := bytes.SplitN(kept, []byte("\n"), 3); len(parts) == 3 {
		return web.Page{URL: string(parts[0]), Type: string(parts[1]), Data: parts[2]}, false, nil
	} else if !errors.Is(err, ledger.ErrNotFound) {
		return page, false, err
	}
	get := r.web.GetOnHost
	if r.effect.Asked || r.task.ProvenanceOf(r.source.Name) == task.Typed {
		get = r.web.Get
	}
	if page, err = get(ctx, r.source.Name); err == nil {
		err = r.ledger.PutBlob(r.task.ID, name, slices.Concat([]byte(page.URL+"\n"+page.Type+"\n"), page.Data), true)
	}
	return page, true, err
}

// linksOfPage says what it means that a URL stands on the web page being read.
func (r *reading) linksOfPage(url string) task.Provenance {
	if r.task.ProvenanceOf(r.source.Name) == task.Typed && policy.Host(url) == policy.Host(r.source.Name) {
		return task.Linked
	}
	return task.InMaterial
}

// output shows a page of a call's result. Its images come with the first.
func (r *reading) output(ctx context.Context) (shown, error) {
	i, _ := r.task.OutputIndex(r.source.Name)
	output := r.task.Outputs[i]
	text, err := r.ledger.Blob(r.task.ID, output.Digest)
	if errors.Is(err, ledger.ErrNotFound) {
		return shown{}, errors.New("it is no longer kept")
	} else if err != nil {
		return shown{}, err
	}
	doc := extract.Document{Text: string(text)}
	for _, digest := range output.Images {
		doc.Images = append(doc.Images, extract.Picture{Load: func(context.Context) (extract.Image, error) {
			data, err := r.ledger.Blob(r.task.ID, digest)
			return extract.Image{Type: http.DetectContentType(data), Data: data}, err
		}})
	}
	s, err := r.page(ctx, r.source, "of "+output.Action, doc)
	s.computed = output.Computed
	return s, err
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.HasPrefix(data, []byte("%PDF")) && !bytes.Contains(data, []byte{0})
}

// workspaceText lists the files and, in a clone, what has changed.
func (r *reading) workspaceText(ctx context.Context) (text string, err error) {
	space := r.fetcher.Workspace(r.task)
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
	entries, err := r.fetcher.Workspace(r.task).List()
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s (%s)", entry.Path, task.Size(entry.Size)))
	}
	return lines, err
}
