package index

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
)

// DailyBytes is the usual allowance for filling, a fifth of what Gmail lets an account download.
const DailyBytes = 500 << 20

const (
	// Of mail over largeMail the header comes first, as it may show that another folder had the same mail.
	largeMail = 32 << 10
	// A download is counted before it starts, in case it kills the process or stalls the server. A mail that
	// was in aloneAfter such batches comes alone, and after maxTries it is tried only once a day.
	aloneAfter, maxTries = 2, 4
)

// place is a row of places that is still to be downloaded.
type place struct {
	folder, mail  int64
	name          string // the folder's
	validity, uid uint32
	part          mailbox.Part
	tries         int
	arrived, size int64
}

// fullMarker is a file that exists while the index is full. Its time is that of the last Fill.
func (x *Index) fullMarker() string { return filepath.Join(x.opts.Dir, "full") }

// Due reports, without opening the index, whether Fill has work: mail to read,
// or the daily look for mail that came or went.
func (x *Index) Due() bool {
	return x.opts.Dir != "" && (!x.Exists() || x.opts.Now().Sub(x.FullAt()).Abs() >= 24*time.Hour)
}

// FullAt returns when Fill last found nothing left to read, or the zero time if there is mail to read.
func (x *Index) FullAt() time.Time {
	info, err := os.Stat(x.fullMarker())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Fill catches up, reads mail for up to limit, newest first, and forgets what was
// expunged. It stops once allowance bytes have been downloaded today, and reports
// whether it stopped only for lack of time.
func (x *Index) Fill(ctx context.Context, limit time.Duration, allowance int64) (more bool, err error) {
	began := time.Now()
	err = x.withDatabase(func() error {
		if x.downloaded() >= allowance {
			return nil
		}
		if err := x.catchUp(ctx, began, false); err != nil {
			return err
		}
		if os.Remove(x.fullMarker()) == nil {
			x.db.exec(`UPDATE places SET tries = ?1 - 1 WHERE tries >= ?1`, maxTries)
		}
		err := x.download(ctx, x.lacking(mailbox.Whole, "true"), mailbox.Whole, began.Add(limit), allowance)
		x.forgetExpunged()
		x.db.query(`SELECT EXISTS (SELECT 1 FROM places WHERE part < ? AND tries < ?)`, mailbox.Whole, maxTries).
			into(&more)
		if !more && err == nil && x.db.err == nil {
			return cmp.Or(os.WriteFile(x.fullMarker(), nil, 0o600),
				os.Chtimes(x.fullMarker(), x.opts.Now(), x.opts.Now()))
		}
		more = more && x.downloaded() < allowance
		return err
	})
	return more, err
}

// forgetExpunged erases the mail that is in no folder any more. FTS5 only hides
// the words of a deleted row, and they stay in the file until it is optimized.
func (x *Index) forgetExpunged() {
	x.db.transact(func() {
		x.db.exec(`CREATE TEMP TABLE gone AS
				SELECT id FROM mails WHERE NOT EXISTS (SELECT 1 FROM places WHERE mail = mails.id);
			DELETE FROM words WHERE rowid IN gone; DELETE FROM texts WHERE id IN gone;
			DELETE FROM mails WHERE id IN gone;
			INSERT INTO words (words) SELECT 'optimize' WHERE EXISTS (SELECT 1 FROM gone); DROP TABLE gone`)
	})
}

func (x *Index) today() string { return x.opts.Now().Format(time.DateOnly) }

func (x *Index) downloaded() (bytes int64) {
	x.db.query(`SELECT downloaded FROM state WHERE day = ?`, x.today()).into(&bytes)
	return bytes
}

// lacking returns the places p, in folders f, that meet a condition and lack a part.
func (x *Index) lacking(part mailbox.Part, condition string, args ...any) (all []*place) {
	var p place
	x.db.query(`SELECT p.folder, f.name, f.validity, p.uid, p.part, p.tries, p.arrived, p.size, ifnull(p.mail, 0)
		FROM places p JOIN folders f ON f.id = p.folder WHERE (`+condition+`) AND p.part < ?`,
		append(slices.Clone(args), part)...).
		each(func() { all = append(all, new(p)) },
			&p.folder, &p.name, &p.validity, &p.uid, &p.part, &p.tries, &p.arrived, &p.size, &p.mail)
	return all
}

// next says which part to download on the way to goal, and about how many bytes that is.
func (p *place) next(goal mailbox.Part) (mailbox.Part, int64) {
	switch {
	case goal == mailbox.Whole && p.part < mailbox.SizeAndDate:
		return mailbox.SizeAndDate, 256
	case goal == mailbox.HeaderOnly || p.size > message.MaxSize || p.size > largeMail && p.part < mailbox.HeaderOnly:
		return mailbox.HeaderOnly, 4 << 10
	}
	return mailbox.Whole, max(p.size, 1<<10)
}

// download brings places up to goal in batches, until the time or the day's allowance is used up.
// The first batch is read however late it is, or a slow server's mail would never be.
func (x *Index) download(ctx context.Context, todo []*place, goal mailbox.Part, until time.Time,
	allowance int64) error {
	todo = slices.DeleteFunc(slices.Clone(todo), func(p *place) bool { return p.tries >= maxTries })
	requested := map[int64]bool{}
	for len(todo) > 0 && x.downloaded() < allowance && x.db.err == nil {
		// Undated mail comes first, since nothing else tells which is the newest.
		slices.SortFunc(todo, func(a, b *place) int {
			return cmp.Or(cmp.Compare(a.tries, b.tries), cmp.Compare(min(a.part, 1), min(b.part, 1)),
				cmp.Compare(b.arrived, a.arrived), cmp.Compare(b.uid, a.uid))
		})
		var batch []*place
		for bytesLeft := x.pace.size; len(todo) > 0 && bytesLeft > 0; todo = todo[1:] {
			p := todo[0]
			if len(batch) > 0 && (p.tries >= aloneAfter || (p.part == 0) != (batch[0].part == 0)) {
				break
			}
			if p.mail == 0 || !requested[p.mail] { // one folder's copy of a mail serves for all
				_, bytes := p.next(goal)
				batch, bytesLeft, requested[p.mail] = append(batch, p), bytesLeft-bytes, true
			}
		}
		began := time.Now()
		advanced, err := x.downloadBatch(ctx, batch, goal, until)
		if err != nil {
			return err
		}
		todo = append(todo, slices.DeleteFunc(advanced, func(p *place) bool { return p.part >= goal })...)
		x.pace.record(time.Since(began))
		if !x.pace.fitsBefore(until) {
			break
		}
	}
	return nil
}

// downloadBatch fetches, parses and stores side by side, and returns the places that got further.
func (x *Index) downloadBatch(ctx context.Context, batch []*place, goal mailbox.Part, until time.Time) (
	advanced []*place, err error) {
	type address struct {
		folder string
		uid    uint32
	}
	awaited := map[address]*place{}
	for _, p := range batch {
		awaited[address{p.name, p.uid}] = p
	}
	requests := requestsFor(batch, goal)
	x.db.transact(func() { x.countTries(requests, 1) })
	// The first channel holds the whole batch, so that a slow document never keeps the server waiting.
	fetched, parsed := make(chan entry, len(batch)), make(chan entry, 16)
	var group errgroup.Group
	var bytes int
	group.Go(func() error {
		defer close(fetched)
		return x.opts.Mailbox.Download(ctx, requests, func(r mailbox.Request, head mailbox.Head, raw []byte) {
			if p := awaited[address{r.Folder, head.UID}]; p != nil {
				delete(awaited, address{r.Folder, head.UID})
				bytes += len(raw)
				fetched <- entry{place: p, part: r.Part, arrived: head.Arrived.Unix(), size: head.Size, raw: raw}
			}
		})
	})
	var late []*place
	group.Go(func() error {
		defer close(parsed)
		var parsing time.Duration
		for e := range fetched {
			began := time.Now()
			if parsing > batchTime && began.After(until) { // slow documents wait for the next time
				late = append(late, e.place)
				continue
			}
			if err := x.parse(ctx, &e); err != nil {
				return err
			}
			parsing += time.Since(began)
			parsed <- e
		}
		return nil
	})
	x.db.transact(func() {
		for e := range parsed {
			x.store(e)
			advanced = append(advanced, e.place)
		}
		err = group.Wait()
		x.countTries(requestsFor(late, goal), -1)
		x.db.exec(`UPDATE state SET downloaded = iif(day = ?1, downloaded, 0) + ?2, day = ?1`, x.today(), bytes)
	})
	return advanced, err
}

func requestsFor(batch []*place, goal mailbox.Part) (requests []mailbox.Request) {
	type kind struct {
		folder   string
		validity uint32
		part     mailbox.Part
	}
	uids := map[kind][]uint32{}
	for _, p := range batch {
		part, _ := p.next(goal)
		k := kind{p.name, p.validity, part}
		uids[k] = append(uids[k], p.uid)
	}
	for k, list := range uids {
		set := mailbox.Set{Folder: k.folder, Validity: k.validity, UIDs: mailbox.UIDsOf(list...)}
		requests = append(requests, mailbox.Request{Set: set, Part: k.part})
	}
	return requests
}

func (x *Index) countTries(requests []mailbox.Request, n int) {
	for _, request := range requests {
		x.db.exec(`UPDATE places SET tries = tries + ? WHERE folder = (SELECT id FROM folders WHERE name = ?)
			AND uid IN `+listIn("?"), n, request.Folder, asJSON(request.UIDs.Slice()))
	}
}
