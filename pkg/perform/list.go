package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/store/notes"
)

const (
	// searchPage is the length of one page of mails, and listPage of notes or tasks.
	searchPage = 50
	listPage   = 10
)

// overview saves the calls that would otherwise go on looking around.
func (r *reading) overview(ctx context.Context) (s shown, err error) {
	words := r.t.Request.Subject + " " + r.t.Request.Text
	if letter, err := r.Ledger.Letter(r.t.Mails[0].Letter); err == nil {
		words += " " + letter.Text
	}
	var sections []string
	add := func(title, separator string, lines []string, failed error) {
		if stops(ctx, failed) {
			err = failed
		}
		if len(lines) > 40 {
			lines = append(lines[:40:40], fmt.Sprintf("and %d more", len(lines)-40))
		}
		if lines != nil {
			sections = append(sections, title+strings.Join(lines, separator))
		}
	}
	hits, more, failed := r.matchingNotes(ctx, words, 0, 8)
	if more {
		hits = append(hits, "More match; search_notes lists them.")
	}
	add("Notes that may matter (key | title | text, cut where it has …):\n", "\n", hits, failed)
	if r.t.Role == task.Owner {
		folders, failed := r.folders(ctx)
		add("Folders: ", ", ", folders, failed)
		files, failed := r.files()
		add("Files of this thread: ", ", ", files, failed)
		tasks, failed := r.openTasks(0)
		add("Open tasks:\n", "\n", tasks, failed)
	}
	if sections != nil {
		s.text = prompt.Data("overview", strings.Join(sections, "\n"))
	}
	return s, err
}

func (r *reading) folders(ctx context.Context) (names []string, err error) {
	folders, err := r.Mailbox.Folders(ctx)
	for _, folder := range folders {
		if folder.Name != policy.OwnFolder && folder.Name != policy.WaitingFolder {
			names = append(names, folder.Name)
		}
	}
	return names, err
}

func (r *reading) openTasks(page int) (lines []string, err error) {
	rows, err := r.Ledger.Parked(page*listPage, listPage+1)
	for n, row := range rows {
		if n == listPage {
			lines = append(lines, fmt.Sprintf("For more, put tasks#%d in fetch_emails.", page+2))
		} else if row.ID != r.t.ID {
			ref := r.context().AddTask(task.TaskRef{ID: row.ID, Subject: row.Subject})
			lines = append(lines, fmt.Sprintf("%s | %.100s | waits %s", ref, row.Subject, prompt.Waiting(row.Awaits, row.Due, r.Config.Zone)))
		}
	}
	return lines, err
}

func (r *reading) mailSearch(ctx context.Context) (s shown, err error) {
	var i int
	_, _ = fmt.Sscanf(r.source.Name, "s%d", &i) // the engine named it
	search := r.t.Searches[i-1]
	set := fetch.SetAt(search.Place)
	if r.source.Page == 0 {
		if set, err = r.search(ctx, search.Query); err != nil {
			return s, fmt.Errorf("%s: %w", search.Query, err)
		}
		r.context().Searches[i-1] = task.Search{Query: search.Query, Place: fetch.PlaceOf(set, set.UIDs), Count: set.UIDs.Len()}
	}
	page := prompt.Page{Number: r.source.Page, Of: max(1, (set.UIDs.Len()+searchPage-1)/searchPage)}
	if page.Number >= page.Of {
		return s, fmt.Errorf("it has only %s", prompt.Count(page.Of, "page"))
	}
	lines, err := r.list(ctx, set, page.Number)
	lines = append([]string{fmt.Sprintf("%s in %s, newest first", prompt.Count(set.UIDs.Len(), "mail"), set.Folder)}, lines...)
	return shown{text: prompt.Data(page.Label(r.source, "("+search.Query.String()+")"), strings.Join(lines, "\n"))}, err
}

func (r *reading) search(ctx context.Context, q task.MailQuery) (mailbox.Set, error) {
	since, err1 := parseDay(q.Since)
	before, err2 := parseDay(q.Before)
	if err := cmp.Or(err1, err2); err != nil {
		return mailbox.Set{}, err
	}
	return r.Mailbox.Search(ctx, mailbox.Query{
		Folder: cmp.Or(strings.TrimSpace(q.Folder), r.t.Request.Folder),
		From:   q.From, To: r.Env.Rules.SearchTerm(q.To), Subject: q.Subject, Text: r.Env.Rules.SearchTerm(q.Text),
		Since: since, Before: before, Unread: q.Unread, NotSubjects: []string{task.ContinuationMark, task.SecretMark},
	})
}

func parseDay(typed string) (time.Time, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.DateOnly, fmt.Sprintf("%.10s", typed))
	if err != nil {
		return at, errors.New("a date must be YYYY-MM-DD")
	}
	return at, nil
}

// list hands out refs for one page of a set, newest first.
func (r *reading) list(ctx context.Context, set mailbox.Set, page int) (lines []string, err error) {
	uids := set.UIDs.Slice()
	end := max(0, len(uids)-page*searchPage)
	set.UIDs = mailbox.UIDsOf(uids[max(0, end-searchPage):end]...)
	heads, err := r.Mailbox.Heads(ctx, set)
	for _, head := range slices.Backward(heads) {
		if h := message.ParseHeader(head.Header); !task.Internal(h.Subject) {
			h.References = h.References[:min(1, len(h.References))]
			ref := r.context().AddMail(r.Fetcher.Describe(h, fetch.PlaceOf(set, mailbox.UIDsOf(head.UID))))
			lines = append(lines, prompt.Listed(ref, h, head.Arrived, !head.Seen, r.Config.Zone))
		}
	}
	return lines, err
}

func (r *reading) matchingNotes(ctx context.Context, words string, offset, limit int) (lines []string, more bool, err error) {
	hits, more, err := r.Notes.Search(ctx, notes.Query{Words: words, Prefix: r.Env.Actor(r.t).Searchable(), Offset: offset, Limit: limit})
	for _, hit := range hits {
		lines = append(lines, fmt.Sprintf("%s | %s | %s", hit.Key, hit.Title, hit.Snippet))
	}
	return lines, more, err
}

func (r *reading) noteSearch(ctx context.Context) (shown, error) {
	lines, more, err := r.matchingNotes(ctx, r.source.Name, r.source.Page*listPage, listPage)
	label := r.source.String() + ", best first"
	if more {
		next := r.source
		next.Page++
		label += "; for more, search for " + next.Ask()
	}
	if lines == nil {
		lines = []string{"No note matches."}
	}
	return shown{text: prompt.Data(label, strings.Join(lines, "\n"))}, err
}
