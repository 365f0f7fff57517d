package perform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/action"
	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/fault"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/service/llm"
	"envoy/pkg/service/web"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// reader turns what a task asks to read into the material of its prompt.
type reader struct {
	config    *config.Config
	ledger    *ledger.Ledger
	mailbox   *mailbox.Mailbox
	index     *index.Index
	notes     *notes.Store
	fetcher   *fetch.Fetcher
	extractor *extract.Extractor
	web       *web.Client
}

func newReader(kit *action.Kit) *reader {
	return &reader{
		config: kit.Config, ledger: kit.Ledger, mailbox: kit.Mailbox, index: kit.Index,
		notes: kit.Notes, fetcher: kit.Fetcher, extractor: kit.Extractor, web: kit.Web,
	}
}

// reading is one source of a Read. Sources load side by side, but each adds to the
// task's context only after those before it, so refs are numbered in the order shown.
type reading struct {
	*reader
	task   *task.Task
	effect task.Read
	source task.Source
	// documents lets the sources that lie in one mail or file share one download.
	documents *sync.Map
	// began is when the Read began. Its searches bring the index up to that time, and so only once.
	began time.Time
	// next is the task's new context, and passages holds the passages of mail shown so far.
	// Both may be used only after turn is closed.
	next     *task.Context
	passages map[string]bool
	turn     <-chan struct{}
}

// shown is one part of the prompt.
type shown struct {
	text   string
	images []llm.Image
	// provenance rates each URL in text. With none, they are all merely in the material.
	provenance func(url string) task.Provenance
	// computed says that the model could have made text say anything, so no address or URL in it counts as read.
	computed bool
	// requested says that a request went to the web for it.
	requested bool
	// pages is how many pages the whole has, and version is a note's version.
	pages   int
	version string
}

func (r *reader) read(ctx context.Context, t *task.Task, e task.Read) (task.Outcome, error) {
	next := new(t.Context.Clone())
	shared := reading{
		reader: r, task: t, effect: e, next: next,
		documents: &sync.Map{}, began: time.Now(), passages: map[string]bool{},
	}
	found := make(task.Gathered, len(e.Sources))
	var group errgroup.Group
	group.SetLimit(8)
	turn := make(chan struct{})
	close(turn)
	for i, source := range e.Sources {
		one, done := shared, make(chan struct{})
		one.source, one.turn = source, turn
		turn = done
		group.Go(func() (err error) {
			defer close(done)
			found[i], err = one.find(ctx)
			return err
		})
	}
	return task.Outcome{Context: next, Product: found}, group.Wait()
}

// context waits for the earlier sources, and returns the context to add to.
func (r *reading) context() *task.Context {
	<-r.turn
	return r.next
}

// find loads the source, stores it in the ledger, and records what it shows the task.
func (r *reading) find(ctx context.Context) (found task.Found, err error) {
	s, err := r.show(ctx)
	found.Source, found.Requested = r.source, s.requested
	next := r.context()
	if err != nil && !stops(ctx, err) {
		found.Failure = r.fetcher.Redact(reason(err))
		return found, nil
	}
	if err != nil || s.text == "" {
		return found, err
	}
	s.text = r.fetcher.Redact(s.text)
	found.Digest, found.Tokens = task.Digest(s.text), tokens(s.text)+imageTokens*len(s.images)
	if s.version != "" {
		found.Version, found.Pages = s.version, s.pages
	}
	err = r.ledger.PutBlob(r.task.ID, found.Digest, []byte(s.text), false)
	for _, image := range s.images {
		digest := task.Digest(image.Data)
		found.Images = append(found.Images, digest)
		err = errors.Join(err, r.ledger.PutBlob(r.task.ID, digest, image.Data, true))
	}
	if r.source.Kind == task.MailSearch || r.source.Kind == task.NoteSearch {
		s.text = prompt.Unfenced(s.text) // the label holds the model's own words
	}
	if s.computed {
		return found, err
	}
	for _, url := range policy.See(next, s.text) {
		if s.provenance != nil {
			next.See(url, s.provenance(url))
		}
	}
	return found, err
}

func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it does not exist"
	}
	return err.Error()
}

func (r *reading) show(ctx context.Context) (_ shown, err error) {
	defer fault.Recover(&err)
	switch r.source.Kind {
	case task.NoteSource:
		return r.note(ctx)
	case task.NoteSearch:
		return r.noteSearch(ctx)
	case task.MailSource:
		return r.mail(ctx)
	case task.MailSearch:
		return r.mailSearch(ctx)
	case task.OutputSource:
		return r.output(ctx)
	case task.Thread:
		return r.thread(ctx)
	case task.Overview:
		return r.overview(ctx)
	case task.TaskList:
		list, err := r.openTasks(r.source.Page)
		list = append(list, "(end of this page)")
		return shown{text: prompt.Data("open tasks", strings.Join(list, "\n"))}, err
	default:
		return r.document(ctx)
	}
}

// pageSize is the bytes of one page: a twelfth of the prompt or so, within reason.
func (r *reader) pageSize() int { return min(24_000, max(2_000, r.config.Limits.PromptTokens/2)) }

// page shows one page of a document, with that page's pictures. One that cannot be loaded becomes a line of text.
func (r *reader) page(ctx context.Context, source task.Source, title string, doc extract.Document) (shown, error) {
	var s shown
	var offsets []int
	for _, picture := range doc.Images {
		offsets = append(offsets, picture.Offset)
	}
	page, err := prompt.Paginate(doc.Text, offsets, r.pageSize(), source.Page)
	if err != nil {
		return s, err
	}
	text, failed := doc.Text[page.Start:page.End], 0
	for _, picture := range doc.Images {
		if picture.Offset < page.Start || picture.Offset >= page.End && page.End < len(doc.Text) {
			continue
		}
		switch image, err := picture.Load(ctx); {
		case err == nil:
			s.images = append(s.images, llm.Image(image))
		case stops(ctx, err):
			return s, err
		default:
			number := 1 + len(s.images) + failed
			text += fmt.Sprintf("\n[picture %d of those above is not shown: %s]", number, reason(err))
			failed++
		}
	}
	s.text, s.pages = prompt.Data(page.Label(source, title), text), page.Of
	return s, nil
}

func (r *reading) note(ctx context.Context) (shown, error) {
	note, err := r.notes.Read(r.source.Name)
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
