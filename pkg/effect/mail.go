package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"envoy/pkg/mailbox"
	"envoy/pkg/message"
	"envoy/pkg/policy"
	"envoy/pkg/prompt"
	"envoy/pkg/task"
)

const (
	searchPage = 50
	// The latest threadLetters of a thread follow the request, each cut to threadLetterSize.
	threadLetters    = 6
	threadLetterSize = 4000
)

func (r *reading) mail(ctx context.Context) (s shown, err error) {
	i, _ := r.t.MailIndex(r.source.Name)
	if i == 0 && r.t.Request.Text != "" {
		return shown{text: prompt.Scheduled(r.t.Request.Text), sight: inRequest}, nil
	}
	letter, err := r.letter(ctx, r.t.Mails[i])
	if err != nil {
		return s, err
	}
	if letter.Asks && letter.References != nil {
		earlier, err := r.earlier(letter.Letter, threadLetters)
		// The prompt does not hold what this task wrote, so a quote of that stays.
		earlier = slices.DeleteFunc(earlier, func(l task.Letter) bool { return l.Task == r.t.ID && l.From == r.Config.Address })
		if letter.Text = message.WithoutKnown(letter.Text, textsOf(earlier)); err != nil {
			return s, err
		}
	}
	page, err := prompt.Paginate(letter.Text, nil, r.pageSize(), r.source.Page)
	if err != nil {
		return s, err
	}
	if letter.Asks {
		s.sight = inRequest
	}
	s.text = r.present(i, page.Label(r.source, ""), letter, letter.Text[page.Start:page.End], letter.Asks && page.Number == 0)
	return s, nil
}

// earlier returns the thread's latest letters before the one with key. A request
// that came unproven joins its thread by the answer, which shows it was confirmed.
func (r *reading) earlier(key string, limit int) (letters []task.Letter, err error) {
	stored, err := r.Ledger.Earlier(r.t.Thread, key, limit)
	seen := map[task.ID]bool{r.t.ID: true}
	for _, letter := range stored {
		if !seen[letter.Task] && letter.Letter != string(letter.Task) {
			if request, err := r.Ledger.Letter(string(letter.Task)); err == nil && request.Thread == "" {
				request.Owner = true
				letters = append(letters, request)
			}
		}
		letters, seen[letter.Task] = append(letters, letter), true
	}
	return letters[max(0, len(letters)-limit):], err
}

func inRequest(string) task.Sight { return task.InRequest }

func textsOf(letters []task.Letter) (texts []string) {
	for _, letter := range letters {
		texts = append(texts, letter.Text)
	}
	return texts
}

// present shows the i-th mail, which makes the refs of its attachments valid.
// A later page is fenced whole, as it may begin inside forwarded text.
func (r *reading) present(i int, label string, letter task.Letter, body string, instructs bool) string {
	ref := &r.context().Mails[i]
	ref.Parts = nil
	for _, part := range letter.Files {
		ref.Parts = append(ref.Parts, part.Suffix)
	}
	letter.Owner = letter.Owner && instructs
	return prompt.Letter(fmt.Sprint("m", i+1), label, letter, body, r.Config.Zone)
}

// thread shows the mail that came before the request. What Envoy took no part
// in is only listed, since the request quotes it.
func (r *reading) thread(ctx context.Context) (s shown, err error) {
	request := r.t.Mails[0]
	if r.t.Role != task.Owner || request.References == nil && r.t.Request.Text == "" {
		return s, nil
	}
	letters, err := r.earlier(request.Letter, threadLetters+1)
	if err != nil || letters == nil {
		return r.foreignThread(ctx, request, err)
	}
	var parts []string
	for n, letter := range letters {
		if n < len(letters)-threadLetters {
			continue
		}
		letter.Asks = false
		ref := r.context().AddMail(letter.MailRef)
		i, _ := r.context().MailIndex(ref)
		text := message.WithoutKnown(letter.Text, textsOf(letters[:n]))
		label := "earlier mail " + ref
		page, _ := prompt.Paginate(text, nil, threadLetterSize, 0)
		if page.Of > 1 {
			label += ", cut short; fetch it for the rest"
		}
		parts = append(parts, r.present(i, label, letter, text[:page.End], true))
	}
	return shown{text: "Earlier in this thread, and dealt with already:\n\n" + strings.Join(parts, "\n\n")}, nil
}

func (r *reading) foreignThread(ctx context.Context, request task.MailRef, err error) (shown, error) {
	var lines []string
	for _, folder := range []string{r.t.Request.Folder, "Archive", "Sent"} {
		if stops(ctx, err) || request.References == nil {
			return shown{}, err
		}
		var set mailbox.Set
		if set, err = r.Mailbox.Search(ctx, mailbox.Query{Folder: folder, MessageIDs: request.References}); err == nil {
			var found []string
			found, err = r.list(ctx, set, 0)
			lines = append(lines, found...)
		}
	}
	if lines == nil {
		return shown{}, nil
	}
	return shown{text: prompt.Data("earlier mail of this thread", strings.Join(lines, "\n"))}, nil
}

func (r *reading) mailSearch(ctx context.Context) (s shown, err error) {
	var i int
	_, _ = fmt.Sscanf(r.source.Name, "s%d", &i) // the engine named it
	search := r.t.Searches[i-1]
	set := SetAt(search.Place)
	if r.source.Page == 0 {
		if set, err = r.search(ctx, search.Query); err != nil {
			return s, fmt.Errorf("%s: %w", search.Query, err)
		}
		r.context().Searches[i-1] = task.Search{Query: search.Query, Place: PlaceOf(set, set.UIDs), Count: set.UIDs.Len()}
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
	since, err1 := day(q.Since)
	before, err2 := day(q.Before)
	if err := cmp.Or(err1, err2); err != nil {
		return mailbox.Set{}, err
	}
	return r.Mailbox.Search(ctx, mailbox.Query{
		Folder: cmp.Or(strings.TrimSpace(q.Folder), r.t.Request.Folder), From: q.From, To: r.Env.Rules.SearchTerm(q.To), Subject: q.Subject, Text: r.Env.Rules.SearchTerm(q.Text),
		Since: since, Before: before, Unread: q.Unread, NotSubjects: []string{task.ContinuationMark, task.SecretMark},
	})
}

func day(typed string) (time.Time, error) {
	if typed = strings.TrimSpace(typed); typed == "" {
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
			ref := r.context().AddMail(r.Describe(h, PlaceOf(set, mailbox.UIDsOf(head.UID))))
			lines = append(lines, prompt.Listed(ref, h, head.Arrived, !head.Seen, r.Config.Zone))
		}
	}
	return lines, err
}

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
