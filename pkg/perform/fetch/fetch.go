// Package fetch gets the mail, attachments, notes and files that a task's refs
// name, within the run's limit on memory.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"envoy/pkg/app/config"
	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/fault"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
	"envoy/pkg/store/workspace"
)

// parseTries is how many runs may die on one mail before it is given up.
const parseTries = 3

// Fetcher is safe for concurrent use.
type Fetcher struct {
	// Redact takes the secret address and the secrets of questions out of text.
	Redact    func(string) string
	config    *config.Config
	rules     policy.Rules
	mailbox   *mailbox.Mailbox
	ledger    *ledger.Ledger
	notes     *notes.Store
	extractor *extract.Extractor
	memory    MemoryLimit
	parsing   sync.Mutex
}

// New returns a Fetcher.
func New(
	cfg *config.Config, box *mailbox.Mailbox, l *ledger.Ledger, store *notes.Store, extractor *extract.Extractor,
) *Fetcher {
	rules := cfg.Rules()
	return &Fetcher{
		config: cfg, rules: rules, Redact: rules.Redactor(),
		mailbox: box, ledger: l, notes: store, extractor: extractor, memory: NewMemoryLimit(),
	}
}

// Workspace returns the folder of files of a task's thread.
func (f *Fetcher) Workspace(t *task.Task) workspace.Workspace {
	return workspace.At(filepath.Join(f.config.StatePath(config.WorkspacesDir), t.Thread))
}

// SetAt returns a task's place as the mailbox names it.
func SetAt(place task.Place) mailbox.Set {
	uids, _ := mailbox.ParseUIDs(place.UIDs) // PlaceOf wrote it, and the empty set touches nothing
	return mailbox.Set{Folder: place.Folder, Validity: place.Validity, UIDs: uids}
}

// PlaceOf returns the place of the given UIDs in the set's folder.
func PlaceOf(set mailbox.Set, uids mailbox.UIDs) task.Place {
	return task.Place{Folder: set.Folder, Validity: set.Validity, UIDs: uids.String()}
}

// Download fetches a mail of known size and lends it to use, which must not
// wait for another download.
func (f *Fetcher) Download(ctx context.Context, place task.Place, size int64, use func(raw []byte) error) error {
	if size > message.MaxSize {
		return mailbox.ErrTooLarge
	}
	return f.memory.Hold(ctx, size, func() error {
		raw, err := f.mailbox.Fetch(ctx, SetAt(place))
		if err != nil {
			return err
		}
		return use(raw)
	})
}

// Parse reads a mail, unless earlier runs have died on it.
func (f *Fetcher) Parse(identity string, raw []byte) (m *message.Message, err error) {
	err = f.guard(identity, func() (err error) {
		m, err = message.Parse(raw)
		return err
	})
	return m, err
}

// guard keeps a tally on disk while parse runs. Only one thing is parsed at a
// time, so the mark that a killed run leaves counts against that thing alone.
func (f *Fetcher) guard(name string, parse func() error) (err error) {
	f.parsing.Lock()
	defer f.parsing.Unlock()
	path := filepath.Join(f.config.StateDir, "parsing-"+name)
	tally, _ := os.ReadFile(path) // with no file there have been no tries
	if len(tally) >= parseTries {
		return fmt.Errorf("%d runs died while reading it", parseTries)
	}
	if err := os.WriteFile(path, append(tally, '|'), 0o600); err != nil {
		return fault.Temporary(err)
	}
	defer os.Remove(path)
	defer fault.Recover(&err)
	return parse()
}

// Open fetches and parses the mail behind a ref, and lends it to use.
func (f *Fetcher) Open(ctx context.Context, ref task.MailRef, use func(raw []byte, m *message.Message) error) error {
	place, head, err := f.Locate(ctx, ref)
	if err != nil {
		return err
	}
	return f.Download(ctx, place, head.Size, func(raw []byte) error {
		m, err := f.Parse(message.Identity(raw), raw)
		if err != nil {
			return err
		}
		return use(raw, m)
	})
}

// Locate finds a mail where it was, or else by its Message-ID: in that folder,
// which may have been rebuilt, and then wherever a person may have filed it.
func (f *Fetcher) Locate(ctx context.Context, ref task.MailRef) (task.Place, mailbox.Head, error) {
	place, head, err := f.firstIn(ctx, SetAt(ref.Place), func(mailbox.Head) bool { return true })
	if !errors.Is(err, mailbox.ErrGone) || ref.MessageID == "" {
		return place, head, err
	}
	all, err := f.mailbox.Folders(ctx)
	if err != nil {
		return place, head, err
	}
	folders := []string{ref.Place.Folder, "Archive", "Trash"}
	for _, folder := range all {
		if !slices.Contains(folders, folder.Name) && !slices.Contains(folders, folder.Role) {
			folders = append(folders, folder.Name)
		}
	}
	// Anyone can write a mail with another's Message-ID.
	same := func(head mailbox.Head) bool {
		h := message.ParseHeader(head.Header)
		return h.From.Addr == ref.From && f.Redact(h.Subject) == ref.Subject
	}
	for _, folder := range folders {
		set, err := f.mailbox.Find(ctx, folder, ref.MessageID)
		if err == nil {
			place, head, err = f.firstIn(ctx, set, same)
		}
		if err == nil || fault.Stops(ctx, err) {
			return place, head, err
		}
	}
	return task.Place{}, mailbox.Head{}, mailbox.ErrGone
}

// firstIn returns the first mail of a set that is still there and matches.
func (f *Fetcher) firstIn(
	ctx context.Context, set mailbox.Set, match func(mailbox.Head) bool,
) (task.Place, mailbox.Head, error) {
	heads, err := f.mailbox.Heads(ctx, set)
	for _, head := range heads {
		if !head.Deleted && match(head) {
			return PlaceOf(set, mailbox.UIDsOf(head.UID)), head, nil
		}
	}
	if !fault.Stops(ctx, err) {
		err = mailbox.ErrGone
	}
	return task.Place{}, mailbox.Head{}, err
}
