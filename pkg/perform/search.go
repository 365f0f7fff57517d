package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/prompt"
	"envoy/pkg/core/task"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
)

// searchPage is the length of one page of mails.
const searchPage = 50

func (r *reading) mailSearch(ctx context.Context) (s shown, err error) {
	var i int
	_, _ = fmt.Sscanf(r.source.Name, "s%d", &i) // the engine named it
	search := r.t.Searches[i-1]
	var set mailbox.Set
	for _, place := range search.Places {
		set = fetch.SetAt(place)
	}
	if r.source.Page == 0 {
		if set, err = r.search(ctx, search.Query); err != nil {
			return s, fmt.Errorf("%s: %w", search.Query, err)
		}
		r.context().Searches[i-1] = task.Search{
			Query: search.Query, Ran: true, Places: []task.Place{fetch.PlaceOf(set, set.UIDs)}, Count: set.UIDs.Len(),
		}
	}
	page := prompt.Page{Number: r.source.Page, Of: max(1, (set.UIDs.Len()+searchPage-1)/searchPage)}
	if page.Number >= page.Of {
		return s, fmt.Errorf("it has only %s", task.Count(page.Of, "page"))
	}
	lines, err := r.list(ctx, set, page.Number)
	lines = append([]string{fmt.Sprintf("%s in %s, newest first", task.Count(set.UIDs.Len(), "mail"), set.Folder)}, lines...)
	return shown{text: prompt.Data(page.Label(r.source, "("+search.Query.String()+")"), strings.Join(lines, "\n"))}, err
}

func (r *reading) search(ctx context.Context, q task.MailQuery) (mailbox.Set, error) {
	since, err1 := parseDay(q.Since)
	before, err2 := parseDay(q.Before)
	if err := cmp.Or(err1, err2); err != nil {
		return mailbox.Set{}, err
	}
	return r.mailbox.Search(ctx, mailbox.Query{
		Folder: cmp.Or(strings.TrimSpace(q.Folder), r.t.Request.Folder),
		From:   q.From, To: r.rules.SearchTerm(q.To), Subject: q.Subject, Text: r.rules.SearchTerm(q.Text),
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
	heads, err := r.mailbox.Heads(ctx, set)
	for _, head := range slices.Backward(heads) {
		if h := message.ParseHeader(head.Header); !task.Internal(h.Subject) {
			h.References = h.References[:min(1, len(h.References))]
			ref := r.context().AddMail(r.fetcher.Describe(h, fetch.PlaceOf(set, mailbox.UIDsOf(head.UID))))
			lines = append(lines, prompt.Listed(ref, h, head.Arrived, !head.Seen, r.config.Zone))
		}
	}
	return lines, err
}
