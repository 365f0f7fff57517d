package action

import (
	"errors"
	"sync"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/verify"
	"envoy/pkg/perform/fetch"
	"envoy/pkg/service/calendar"
	"envoy/pkg/service/llm"
	"envoy/pkg/service/tools"
	"envoy/pkg/service/web"
	"envoy/pkg/store/ledger"
	"envoy/pkg/store/notes"
)

// Kit is the services of one run. None is contacted until it is used.
type Kit struct {
	Config *config.Config
	// Now gives the time in the owner's zone.
	Now       func() time.Time
	Ledger    *ledger.Ledger
	Budget    *ledger.Budget
	Mailbox   *mailbox.Mailbox
	Index     *index.Index
	Notes     *notes.Store
	Fetcher   *fetch.Fetcher
	Extractor *extract.Extractor
	Web       *web.Client
	Model     *llm.Client
	Tools     []*tools.Server
	Verifier  verify.Verifier
	Calendar  *calendar.Client

	permissions sync.Mutex
}

// NewKit returns the services that the config names, around a ledger and a
// mailbox that the caller opens and closes.
func NewKit(
	cfg *config.Config, now func() time.Time, l *ledger.Ledger, budget *ledger.Budget, box *mailbox.Mailbox,
) *Kit {
	store, extractor := cfg.Notes(), extract.New(cfg.StatePath("cache"))
	return &Kit{
		Config: cfg, Now: now, Ledger: l, Budget: budget, Mailbox: box, Notes: store,
		Fetcher:   fetch.New(cfg, box, l, store, extractor),
		Extractor: extractor,
		Index:     cfg.MailIndex(box, extractor, now),
		Web:       &web.Client{AllowPrivate: cfg.Web.AllowPrivate},
		Model:     llm.New(),
		Tools:     cfg.ToolServers(),
		Calendar:  cfg.Calendars(),
	}
}

// Close closes what the kit opened. Nothing is lost if that fails.
func (k *Kit) Close() {
	for _, server := range k.Tools {
		server.Close()
	}
	_ = errors.Join(k.Index.Close(), k.Extractor.Close(), k.Notes.Close())
}

// errMayHaveHappened is the outcome of a call that is not safe to repeat, after a death.
var errMayHaveHappened = errors.New("the run stopped during this call, so it may or may not have happened; " +
	"it was not repeated. Check if you can, and tell the owner")

// beginOnce durably records that a call has begun, and fails if it had begun before.
func (env Env) beginOnce() error {
	name := "began " + env.ID
	if _, err := env.Ledger.Blob(env.Task.ID, name); err == nil {
		return errMayHaveHappened
	} else if !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	if err := env.Ledger.PutBlob(env.Task.ID, name, nil, true); err != nil {
		return err
	}
	return env.Ledger.Commit()
}
