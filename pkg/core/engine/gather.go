package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/store/names"
)

// maxReads bounds what one response can make Envoy fetch.
const maxReads = 60

var errUnknownRef = errors.New("no such ref has been shown")

func (p *proposal) gather(r task.Response) {
	p.readAll(r.ReadNotes, noteSource)
	p.readAll(r.SearchNotes, wordsSource)
	p.readAll(r.FetchEmails, p.refSource)
	p.readAll(r.ReadAttachments, p.refSource)
	p.readAll(r.FetchURLs, urlSource)
	p.readAll(r.ReadFiles, fileSource)
	for _, query := range r.SearchEmails {
		if p.allowed(task.ActRead, query.String(), p.actor().Read(task.Source{Kind: task.MailSearch})) {
			p.read(p.search(query))
		}
	}
}

// resolver turns a name that the model typed into a source.
type resolver func(typed string) (task.Source, error)

func (p *proposal) readAll(asked []string, resolve resolver) {
	for _, typed := range asked {
		if source, err := paged(typed, resolve); p.valid(task.ActRead, typed, err) {
			p.read(source)
		}
	}
}

// paged resolves a name that may end in a page: "m2#3" is the third page of m2.
func paged(typed string, resolve resolver) (task.Source, error) {
	name, page := strings.TrimSpace(typed), 0
	if i := strings.LastIndexByte(name, '#'); i > 0 {
		if n, err := strconv.Atoi(name[i+1:]); err == nil && n > 0 {
			name, page = name[:i], n-1
		}
	}
	source, err := resolve(name)
	source.Page = page
	return source, err
}

func noteSource(typed string) (task.Source, error) {
	key, err := names.Key(strings.TrimPrefix(typed, "note:"))
	return noteAt(key), err
}

func wordsSource(words string) (task.Source, error) {
	return task.Source{Kind: task.NoteSearch, Name: strings.Join(strings.Fields(strings.ToLower(words)), " ")}, nil
}

func urlSource(url string) (task.Source, error) {
	url, _, _ = strings.Cut(url, "#")
	if !strings.Contains(policy.Host(url), ":") || !strings.Contains(url, "://") {
		url = "https://" + url
	}
	return task.Source{Kind: task.URLSource, Name: url}, nil
}

func fileSource(typed string) (task.Source, error) {
	if typed == task.AllFiles {
		return task.Source{Kind: task.FileSource, Name: typed}, nil
	}
	path, err := names.Path(strings.TrimPrefix(typed, "file:"))
	return task.Source{Kind: task.FileSource, Name: path}, err
}

func (s *step) refSource(typed string) (task.Source, error) {
	source := task.Source{Name: strings.ToLower(typed)}
	if _, ok := s.t.MailIndex(source.Name); ok {
		source.Kind = task.MailSource
	} else if _, _, ok := s.t.PartIndex(source.Name); ok {
		source.Kind = task.AttachmentSource
	} else if _, ok := s.t.SearchIndex(source.Name); ok {
		source.Kind = task.MailSearch
	} else if source.Name == "tasks" {
		source.Kind = task.TaskList
	} else {
		return source, errUnknownRef
	}
	return source, nil
}

// search gives a query its ref. The same query keeps the same one.
func (p *proposal) search(query task.MailQuery) task.Source {
	i := slices.IndexFunc(p.t.Searches, func(s task.Search) bool { return s.Query == query })
	if i < 0 {
		i = len(p.t.Searches)
		p.t.Searches = append(p.t.Searches, task.Search{Query: query})
	}
	return task.Source{Kind: task.MailSearch, Name: fmt.Sprintf("s%d", i+1)}
}

func (p *proposal) read(source task.Source) {
	if !p.allowed(task.ActRead, source.String(), p.actor().Read(source)) || slices.Contains(slices.Concat(p.reads, p.askedReads), source) {
		return
	}
	if why := p.needless(source); why != "" {
		p.record(task.Fact{Act: task.ActRead, Result: task.Skipped, Target: source.String(), Detail: why})
		return
	}
	decision := policy.Decision{Verdict: policy.Allow}
	if p.isNewFetch(source) {
		decision = p.actor().Fetch(source.Name, p.fetches())
	}
	if decision.Verdict == policy.Ask {
		p.askedReads = append(p.askedReads, source)
	} else if p.allowed(task.ActRead, source.String(), decision) {
		p.reads = append(p.reads, source)
	}
}

// isNewFetch reports whether source is a URL, and not just more of one that was read.
func (s *step) isNewFetch(source task.Source) bool {
	return source.Kind == task.URLSource && (source.Page == 0 || !s.t.HasRead(source.Name))
}

// fetches counts the URLs fetched or about to be. One that failed reached its server too.
func (p *proposal) fetches() int {
	n := len(slices.DeleteFunc(slices.Clone(p.reads), func(s task.Source) bool { return !p.isNewFetch(s) }))
	for _, f := range p.t.Facts {
		if f.Act == task.ActRead {
			n += f.Count
		}
	}
	return n
}

func (p *proposal) needless(source task.Source) string {
	switch {
	case slices.ContainsFunc(p.t.Material, func(m task.Material) bool { return m.Source == source && !m.Stale }),
		source.Kind == task.NoteSource && source.Page == 0 && slices.Contains(p.t.Standing, source.Name):
		return "it is in this prompt already"
	case slices.Contains(p.t.FailedFetches, source.String()):
		return "it failed before"
	case len(p.reads)+len(p.askedReads) >= maxReads:
		return fmt.Sprintf("one response reads %d things at most", maxReads)
	}
	return ""
}
