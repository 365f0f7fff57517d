// Package action holds what a model can do through the field calls.
package action

import (
	"errors"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/perform/fetch"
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
	Notes     *notes.Store
	Fetcher   *fetch.Fetcher
	Extractor *extract.Extractor
	Web       *web.Client
}

// NewKit returns the services that the config names, around a ledger and a
// mailbox that the caller opens and closes.
func NewKit(
	cfg *config.Config, now func() time.Time, l *ledger.Ledger, budget *ledger.Budget, box *mailbox.Mailbox,
) *Kit {
	store := cfg.Notes()
	return &Kit{
		Config: cfg, Now: now, Ledger: l, Budget: budget, Mailbox: box, Notes: store,
		Fetcher:   fetch.New(cfg, box, l, store),
		Extractor: extract.New(cfg.StatePath("cache")),
		Web:       &web.Client{AllowPrivate: cfg.Web.AllowPrivate},
	}
}

// Close closes what the kit opened. Nothing is lost if that fails.
func (k *Kit) Close() { _ = errors.Join(k.Extractor.Close(), k.Notes.Close()) }
