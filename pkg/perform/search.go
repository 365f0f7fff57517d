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
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/message"
	"envoy/pkg/perform/fetch"
)

const (
	// A page of a search has rankedPage mails if the best come first, and else datedPage.
	rankedPage, datedPage = 10, 50
	// passageRows is how many rows of a search carry a passage.
	passageRows = 4
	// partialRows is how many partial matches follow if there is a hit.
	partialRows = 3
	threadRows  = 20
)

// mailSearch shows a page of a search. The first page fixes the mail that its ref stands for.
func (r *reading) mailSearch(ctx context.Context) (s shown, err error) {
	i, _ := r.task.SearchIndex(r.source.Name) // the engine named it
	asked := r.task.Searches[i].Query
	q, err := r.indexQuery(asked)
	if err != nil {
		return s, err
	}
	found, err := r.index.Search(ctx, q)
	if err != nil {
		return s, fmt.Errorf("%s: %w", asked, err)
	}
	page := prompt.Page{Number: r.source.Page, Of: max(1, (found.Count+q.Limit-1)/q.Limit)}
	if page.Number >= page.Of {
		return s, fmt.Errorf("it has only %s", task.Count(page.Of, "page"))
	}
	lines := []string{task.Count(found.Count, "mail") + ", newest first", found.Caveat}
	if q.Text != "" {
		lines[0] = task.Count(found.Count, "mail") + " with all the words, best first"
	}
	if search := searchOf(asked, found); page.Number == 0 {
		r.context().Searches[i] = search
	} else if !slices.Equal(search.Places, r.task.Searches[i].Places) {
		lines = append(lines, "The matches have changed since the first page, so rows may be missing or repeated.")
	}
	lines = append(lines, r.list(found.Hits)...)
	if found.Count > 0 {
		found.Partial = found.Partial[:min(len(found.Partial), partialRows)]
	}
	if len(found.Partial) > 0 {
		lines = append(lines, "Partial matches, which are no part of "+r.source.Name+":")
		lines = append(lines, r.list(found.Partial)...)
	}
	return shown{text: prompt.Data(page.Label(r.source, "("+asked.String()+")"), joinLines(lines))}, nil
}

func joinLines(lines []string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func (r *reading) indexQuery(asked task.MailQuery) (index.Query, error) {
	since, err1 := r.parseDay(asked.Since)
	before, err2 := r.parseDay(asked.Before)
	q := index.Query{
		Folder: strings.TrimSpace(asked.Folder), From: asked.From, To: asked.To,
		Subject: asked.Subject, Text: strings.TrimSpace(asked.Text), Since: since, Before: before, Unread: asked.Unread,
		AsOf: r.began, Limit: datedPage, Passages: passageRows,
	}
	if q.Text != "" {
		q.Limit = rankedPage
	}
	q.Offset = min(r.source.Page, 1<<20) * q.Limit
	return q, cmp.Or(err1, err2)
}

func (r *reading) parseDay(typed string) (time.Time, error) {
	typed = strings.TrimSpace(typed)
	at, err := time.ParseInLocation(time.DateOnly, fmt.Sprintf("%.10s", typed), r.config.Zone)
	if err != nil && typed != "" {
		return at, errors.New("a date must be YYYY-MM-DD")
	}
	return at, nil
}

func searchOf(asked task.MailQuery, found index.Result) task.Search {
	search := task.Search{Query: asked, Ran: true, Count: found.Count, Complete: found.Caveat == ""}
	for _, in := range found.Folders {
		search.Places = append(search.Places, fetch.PlaceOf(in.Set, in.UIDs))
		if strings.TrimSpace(asked.Folder) == "" && (in.Role == "Sent" || in.Role == "Drafts") {
			search.Unmoved, search.UnmovedCount = append(search.Unmoved, in.Folder), search.UnmovedCount+in.UIDs.Len()
		}
	}
	return search
}

// list hands out refs for mails and their attachments, and returns their rows.
// Searches that are read together give no passage twice.
func (r *reading) list(mails []index.Mail) (rows []string) {
	known := r.context()
	for _, m := range mails {
		letter := task.Letter{
			MailRef: task.MailRef{
				Place: fetch.PlaceOf(m.Place, m.Place.UIDs), MessageID: m.MessageID, From: m.From, Subject: m.Subject,
			},
			Sender: message.Address{Name: m.FromName, Addr: m.From}.String(), To: m.To, Date: m.Arrived,
		}
		if m.Thread != m.MessageID {
			letter.References = []string{m.Thread}
		}
		if !r.passages[m.Passage] {
			letter.Text, r.passages[m.Passage] = m.Passage, true
		}
		for _, file := range m.Files {
			letter.Files = append(letter.Files, task.Part{Suffix: file.Suffix, Name: file.Name})
			letter.Parts = append(letter.Parts, file.Suffix)
		}
		ref := known.AddMail(letter.MailRef)
		if i, _ := known.MailIndex(ref); letter.Parts != nil {
			known.Mails[i].Parts = letter.Parts
		}
		rows = append(rows, prompt.Listed(ref, letter, m.States(), r.config.Zone))
	}
	return rows
}

// restOfThread lists the other mail of a mail's thread, and returns "" if there is none.
func (r *reading) restOfThread(ctx context.Context, of task.MailRef, stored bool) (string, error) {
	if !policy.RightsOf(r.task.Role).ForOwner {
		return "", nil
	}
	q := index.Query{
		Thread: append([]string{of.MessageID}, of.References...), AsOf: r.began, Stored: stored, Limit: threadRows,
	}
	found, err := r.index.Search(ctx, q)
	others := slices.DeleteFunc(found.Hits, func(m index.Mail) bool { return m.MessageID == of.MessageID })
	if stops(ctx, err) {
		return "", err
	} else if len(others) == 0 {
		return "", nil
	}
	label := "other mail of this thread"
	if found.Count > threadRows {
		label += fmt.Sprintf(", the newest %d of %d", threadRows, found.Count)
	}
	return prompt.Data(label, joinLines(append(r.list(others), found.Caveat))), nil
}
