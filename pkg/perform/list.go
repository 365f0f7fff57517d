package perform

import (
	"context"
	"fmt"
	"strings"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/prompt"
	"envoy/pkg/core/rule"
	"envoy/pkg/core/task"
	"envoy/pkg/store/notes"
)

const (
	// listPage is the length of one page of notes or tasks.
	listPage = 10
	// overviewEntries bounds each list of the overview.
	overviewEntries = 400
)

// overview saves the calls that would otherwise go on looking around.
func (r *reading) overview(ctx context.Context) (s shown, err error) {
	words := r.task.Request.Subject + " " + r.task.Request.Text
	if letter, err := r.ledger.Letter(r.task.Mails[0].Letter); err == nil {
		words += " " + letter.Text
	}
	var sections []string
	add := func(title, separator string, lines []string, failed error) {
		if stops(ctx, failed) {
			err = failed
		}
		if more := len(lines) - overviewEntries; more > 0 {
			lines = append(lines[:overviewEntries], fmt.Sprintf("and %d more", more))
		}
		if len(lines) > 0 {
			sections = append(sections, title+strings.Join(lines, separator))
		}
	}
	hits, more, failed := r.matchingNotes(ctx, words, 0, 8)
	if more {
		hits = append(hits, "More match; search_notes lists them.")
	}
	add("Notes that may matter (key | title | text, cut where it has …):\n", "\n", hits, failed)
	if policy.RightsOf(r.task.Role).ForOwner {
		folders, failed := r.folders(ctx)
		add("Folders: ", ", ", folders, failed)
		files, failed := r.files()
		if len(files) > 4*listPage {
			files = append(files[:4*listPage], "and more, which read_files . lists")
		}
		add("Files of this thread: ", ", ", files, failed)
		tasks, failed := r.openTasks(0)
		add("Open tasks:\n", "\n", tasks, failed)
		rules, failed := r.notes.Keys(rule.Dir)
		for i, key := range rules {
			rules[i] = strings.TrimPrefix(key, rule.Dir)
		}
		add("Rules: ", ", ", rules, failed)
	}
	if sections != nil {
		s.text = prompt.Data("overview", strings.Join(sections, "\n"))
	}
	return s, err
}

func (r *reading) folders(ctx context.Context) (names []string, err error) {
	folders, err := r.mailbox.Folders(ctx)
	for _, folder := range folders {
		if folder.Name != policy.OwnFolder && folder.Name != policy.WaitingFolder {
			names = append(names, folder.Name)
		}
	}
	return names, err
}

func (r *reading) openTasks(page int) (lines []string, err error) {
	rows, err := r.ledger.Parked(page*listPage, listPage+1)
	for n, row := range rows {
		if n == listPage {
			lines = append(lines, fmt.Sprintf("For more, put tasks#%d in fetch_emails.", page+2))
		} else if row.ID != r.task.ID {
			ref := r.context().AddTask(task.TaskRef{ID: row.ID, Subject: row.Subject})
			waits := prompt.Waiting(row.Awaits, row.Due, r.config.Zone)
			lines = append(lines, fmt.Sprintf("%s | %.100s | waits %s", ref, row.Subject, waits))
		}
	}
	return lines, err
}

// matchingNotes returns a line for each note of a page of hits, and whether more follow.
func (r *reading) matchingNotes(ctx context.Context, words string, offset, limit int) ([]string, bool, error) {
	query := notes.Query{Words: words, Prefix: policy.RightsOf(r.task.Role).Notes, Offset: offset, Limit: limit}
	hits, more, err := r.notes.Search(ctx, query)
	var lines []string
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
