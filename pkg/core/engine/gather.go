package engine

import (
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

const inPrompt = "it is in this prompt already"

func (p *proposal) gather(r task.Response) {
	p.readAll(r.ReadNotes, noteSource)
	p.readAll(r.SearchNotes, wordsSource)
	p.readAll(r.FetchEmails, p.refSource)
	p.readAll(r.ReadAttachments, p.refSource)
	p.readAll(r.FetchURLs, p.urlSource)
	p.readAll(r.ReadFiles, fileSource)
	earlier := len(p.task.Searches)
	for _, query := range r.SearchEmails {
		p.read(p.search(query))
	}
	if len(p.task.Searches) > earlier {
		p.dropFruitless(r.SearchEmails)
	}
}

// dropFruitless takes the searches that had no hit out of the prompt, with their
// partial matches, unless they are asked for again. The prompt still names them.
func (p *proposal) dropFruitless(asked []task.MailQuery) {
	p.task.Material = slices.DeleteFunc(p.task.Material, func(m task.Material) bool {
		i, ok := p.task.SearchIndex(m.Name)
		return ok && m.Kind == task.MailSearch && p.task.Searches[i].Fruitless() &&
			!slices.Contains(asked, p.task.Searches[i].Query)
	})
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

func (s *step) urlSource(typed string) (task.Source, error) {
	return task.Source{Kind: task.URLSource, Name: policy.AsFound(s.task.Context, typed)}, nil
}

func fileSource(typed string) (task.Source, error) {
	if typed == task.AllFiles {
		return fileAt(typed), nil
	}
	path, err := names.Path(strings.TrimPrefix(typed, "file:"))
	return fileAt(path), err
}

func (s *step) refSource(typed string) (task.Source, error) {
	source := task.Source{Name: strings.ToLower(typed)}
	if _, ok := s.task.MailIndex(source.Name); ok {
		source.Kind = task.MailSource
	} else if _, _, ok := s.task.PartIndex(source.Name); ok {
		source.Kind = task.AttachmentSource
	} else if _, ok := s.task.SearchIndex(source.Name); ok {
		source.Kind = task.MailSearch
	} else if _, ok := s.task.OutputIndex(source.Name); ok {
		source.Kind = task.OutputSource
	} else if source.Name == "tasks" {
		source.Kind = task.TaskList
	} else {
		return source, task.ErrUnknownRef
	}
	return source, nil
}

// search gives a query its ref. The same query keeps the same one.
func (p *proposal) search(query task.MailQuery) task.Source {
	i := slices.IndexFunc(p.task.Searches, func(s task.Search) bool { return s.Query == query })
	if i < 0 {
		i = len(p.task.Searches)
		p.task.Searches = append(p.task.Searches, task.Search{Query: query})
	}
	return task.Source{Kind: task.MailSearch, Name: fmt.Sprintf("s%d", i+1)}
}

func (p *proposal) read(source task.Source) {
	if p.reads(source) {
		return
	}
	if why := p.whySkip(source); why != "" {
		p.record(task.Fact{Act: task.ActRead, Result: task.Skipped, Target: source.String(), Detail: why})
		return
	}
	p.propose(task.Read{Sources: []task.Source{source}})
}

// reads reports whether the response asks for source already.
func (p *proposal) reads(source task.Source) bool {
	return slices.ContainsFunc(p.effects, func(e task.Effect) bool {
		read, ok := e.(task.Read)
		return ok && read.Sources[0] == source
	})
}

// whySkip says why a source is not to be read, if it is not. Reads are proposed
// before all else, so the proposal's length counts them.
func (p *proposal) whySkip(source task.Source) string {
	held := slices.ContainsFunc(p.task.Material, func(m task.Material) bool { return m.Source == source && !m.Stale })
	switch {
	case held || source == noteAt(source.Name) && slices.Contains(p.task.AutoLoaded, source.Name):
		return inPrompt
	case slices.Contains(p.task.FailedFetches, source.String()):
		return "it failed before"
	case len(p.effects) >= maxReads:
		return fmt.Sprintf("one response reads %d things at most", maxReads)
	}
	return ""
}
