package perform

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/service/llm"
)

// reading is one source of a Read. Sources load side by side, and take turns
// at the context so that refs are handed out in the order shown.
type reading struct {
	*Performer
	t      *task.Task
	source task.Source
	// documents lets the pages of one document share one extraction.
	documents *sync.Map
	next      *task.Context
	turn      <-chan struct{}
}

// shown is one message of the prompt. sight rates the URLs in it.
type shown struct {
	text   string
	images []llm.Image
	sight  func(url string) task.Sight
	// It is one of so many pages, and if they are a note's, of that version.
	pages   int
	version string
}

func (p *Performer) read(ctx context.Context, t *task.Task, e task.Read) (task.Outcome, error) {
	next, documents := t.Clone().Context, &sync.Map{}
	o := task.Outcome{Context: &next, Found: make([]task.Found, len(e.Sources))}
	var group errgroup.Group
	group.SetLimit(8)
	turn := make(chan struct{})
	close(turn)
	for i, source := range e.Sources {
		r, done := &reading{p, t, source, documents, &next, turn}, make(chan struct{})
		turn = done
		group.Go(func() (err error) {
			defer close(done)
			o.Found[i], err = r.find(ctx)
			return err
		})
	}
	return o, group.Wait()
}

// context waits for the earlier sources, and returns the context to add to.
func (r *reading) context() *task.Context {
	<-r.turn
	return r.next
}

func (r *reading) find(ctx context.Context) (found task.Found, err error) {
	found.Source = r.source
	s, err := r.show(ctx)
	next := r.context()
	if err != nil && !stops(ctx, err) {
		found.Failure = r.Fetcher.Redact(reason(err))
		return found, nil
	}
	if err != nil || s.text == "" {
		return found, err
	}
	s.text = r.Fetcher.Redact(s.text)
	found.Digest, found.Tokens = task.Digest(s.text), tokens(s.text)+imageTokens*len(s.images)
	if s.version != "" {
		found.Version, found.Pages = s.version, s.pages
	}
	err = r.Ledger.PutBlob(r.t.ID, found.Digest, []byte(s.text), false)
	for _, image := range s.images {
		digest := task.Digest(image.Data)
		found.Images = append(found.Images, digest)
		err = errors.Join(err, r.Ledger.PutBlob(r.t.ID, digest, image.Data, true))
	}
	if s.sight == nil {
		s.sight = inMaterial
	}
	if r.source.Kind == task.MailSearch || r.source.Kind == task.NoteSearch {
		s.text = prompt.Undata(s.text) // the label holds the model's own words
	}
	see(next, s.text, s.sight)
	return found, err
}

func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it does not exist"
	}
	return err.Error()
}

// see records the addresses and URLs in text as read.
func see(c *task.Context, text string, sight func(url string) task.Sight) {
	addresses, urls := policy.Identifiers(text)
	for _, address := range addresses {
		c.See(address, task.InMaterial)
	}
	for _, url := range urls {
		c.See(url, sight(url))
	}
}

func inMaterial(string) task.Sight { return task.InMaterial }
func inRequest(string) task.Sight  { return task.InRequest }

func (r *reading) show(ctx context.Context) (shown, error) {
	switch r.source.Kind {
	case task.NoteSource:
		return r.note(ctx)
	case task.NoteSearch:
		return r.noteSearch(ctx)
	case task.MailSource:
		return r.mail(ctx)
	case task.MailSearch:
		return r.mailSearch(ctx)
	case task.Thread:
		return r.thread(ctx)
	case task.Overview:
		return r.overview(ctx)
	case task.TaskList:
		list, err := r.openTasks(r.source.Page)
		return shown{text: prompt.Data("open tasks", strings.Join(append(list, "(end of this page)"), "\n"))}, err
	default:
		return r.document(ctx)
	}
}

// pageSize is the bytes of one page: a twelfth of the prompt or so, within reason.
func (p *Performer) pageSize() int { return min(24_000, max(2_000, p.Config.Limits.PromptTokens/2)) }

// page shows one page of a document, with that page's pictures.
func (p *Performer) page(ctx context.Context, source task.Source, title string, doc extract.Document) (s shown, err error) {
	var offsets []int
	for _, picture := range doc.Images {
		offsets = append(offsets, picture.Offset)
	}
	page, err := prompt.Paginate(doc.Text, offsets, p.pageSize(), source.Page)
	if err != nil {
		return s, err
	}
	for _, picture := range doc.Images {
		if picture.Offset >= page.Start && (picture.Offset < page.End || page.End == len(doc.Text)) {
			image, err := picture.Load(ctx)
			if err != nil {
				return s, err
			}
			s.images = append(s.images, llm.Image(image))
		}
	}
	s.text, s.pages = prompt.Data(page.Label(source, title), doc.Text[page.Start:page.End]), page.Of
	return s, nil
}

func (r *reading) note(ctx context.Context) (shown, error) {
	note, err := r.Notes.Read(r.source.Name)
	if err != nil {
		return shown{}, err
	}
	title := ""
	if note.Title != "" && note.Title != note.Key {
		title = "(" + note.Title + ")"
	}
	s, err := r.page(ctx, r.source, title, extract.Document{Text: note.Markdown()})
	s.version = note.Version
	return s, err
}
