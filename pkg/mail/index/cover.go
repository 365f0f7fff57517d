package index

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"envoy/pkg/mail/mailbox"
	"envoy/pkg/words"
)

const (
	// A search fills the index for up to fillTime, unless one ran out of that time within fillPause.
	fillTime, fillPause = 3 * time.Second, time.Minute
	// candidateTime is how long a search may then spend on the mail that the server proposes.
	candidateTime = 15 * time.Second
)

// cover makes the index hold all mail that may match q, or says how it falls short.
func (x *Index) cover(ctx context.Context, q Query) (caveat string, err error) {
	if err := x.catchUp(ctx, q.AsOf, q.Unread); err != nil {
		return "", err
	}
	exists := q.Folder == ""
	if x.db.query(`SELECT true FROM folders WHERE name = ?`, q.Folder).into(&exists); !exists {
		return "", mailbox.ErrNoFolder
	}
	caveat = x.closedFolders(q)
	if x.fillBriefly(ctx) {
		return caveat, ctx.Err()
	}
	part := mailbox.HeaderOnly
	if words.All(q.Text) != "" {
		part = mailbox.Whole
	}
	scope, args := q.scope()
	lacking := x.lacking(part, scope, args...)
	candidates, err := x.candidates(ctx, q, lacking)
	if err != nil {
		return "", err
	}
	// Mail that cannot be downloaded is counted below, and an outage shows at the next command.
	_ = x.download(ctx, candidates, part, time.Now().Add(candidateTime), math.MaxInt64)
	ruledOut := len(lacking) - len(candidates)
	if ruledOut > 0 {
		caveat += fmt.Sprintf("The index lacks %d of the mails, so the server searched those: by the exact words, "+
			"and maybe not in attachments. ", ruledOut)
	}
	if n := len(x.lacking(part, scope, args...)) - ruledOut; n > 0 {
		caveat += fmt.Sprintf("INCOMPLETE: %d more may match and could not be read in time; narrow the search.", n)
	}
	return caveat, ctx.Err()
}

// shortfall says in what way what is stored falls short of the mailbox, as far as is known.
func (x *Index) shortfall() (caveat string) {
	if p := x.progress(); p.Indexed < p.Mails {
		caveat = fmt.Sprintf("INCOMPLETE: only %s so far, the newest first. ", p)
	}
	return caveat + x.closedFolders(Query{})
}

// closedFolders returns a caveat for each folder of q that the server would not open.
func (x *Index) closedFolders(q Query) (caveat string) {
	var name string
	scope, args := Query{Folder: q.Folder}.scope()
	x.db.query(`SELECT name FROM folders f WHERE validity = 0 AND `+scope, args...).
		each(func() { caveat += fmt.Sprintf("INCOMPLETE: the server would not open %q. ", name) }, &name)
	return caveat
}

// fillBriefly reads the newest mail that an index on disk lacks, and leaves the
// rest to Fill. It reports whether the index is now full.
func (x *Index) fillBriefly(ctx context.Context) (full bool) {
	if x.opts.Dir == "" || time.Since(x.fillTimedOut) < fillPause {
		return false
	}
	until, lacking := time.Now().Add(fillTime), x.lacking(mailbox.Whole, "true")
	easy := slices.DeleteFunc(slices.Clone(lacking), func(p *place) bool { return p.tries >= aloneAfter })
	if err := x.download(ctx, easy, mailbox.Whole, until, DailyBytes); err != nil || !x.pace.fitsBefore(until) {
		x.fillTimedOut = time.Now()
	}
	lacking = slices.DeleteFunc(lacking, func(p *place) bool { return p.part == mailbox.Whole })
	if slices.ContainsFunc(lacking, func(p *place) bool { return p.tries < maxTries }) {
		_ = os.Remove(x.fullMarker()) // there may be none
	}
	return len(lacking) == 0
}

// candidates asks the server which of places may match q. Where it cannot tell, they all may.
func (x *Index) candidates(ctx context.Context, q Query, places []*place) ([]*place, error) {
	var folders []string
	for _, p := range places {
		if !slices.Contains(folders, p.name) {
			folders = append(folders, p.name)
		}
	}
	if folders == nil {
		return nil, nil
	}
	filter := mailbox.Filter{
		From: words.Split(q.From), To: words.Split(q.To), Subject: words.Split(q.Subject), Text: words.Split(q.Text),
		MessageIDs: q.Thread, Secrets: x.opts.Secrets,
	}
	// The server's days are those of another zone.
	if !q.Since.IsZero() {
		filter.Since = q.Since.AddDate(0, 0, -2)
	}
	if !q.Before.IsZero() {
		filter.Before = q.Before.AddDate(0, 0, 2)
	}
	passed, err := x.opts.Mailbox.SearchFolders(ctx, folders, filter)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(places), func(p *place) bool {
		set := passed[slices.Index(folders, p.name)]
		return set.Validity == p.validity && !set.UIDs.Has(p.uid)
	}), nil
}
