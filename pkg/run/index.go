package run

import (
	"context"
	"errors"
	"os"
	"time"

	"envoy/pkg/app/config"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/mailbox"
)

const (
	// idleFill leaves room for the last batch within the 20 s that a run may spend on the index.
	idleFill = 17 * time.Second
	// lingerFill is short, since mail that arrives meanwhile has to wait.
	lingerFill = 2 * time.Second
	// FillIndex holds the state folder for fillTurn at a time, and then leaves it free for fillPause.
	fillTurn, fillPause = 3 * time.Second, 50 * time.Millisecond
)

// tendIndex fills the index, or deletes it if it is turned off. A failure is not
// the run's, since a search makes up for what the index lacks.
func (r *Runner) tendIndex(ctx context.Context) {
	limit := idleFill
	if r.services.opts.Mailbox != nil {
		limit = lingerFill
	}
	var err error
	if !r.services.config.Index.Enabled {
		err = os.RemoveAll(r.services.config.StatePath(config.IndexDir))
	} else if r.kit.Index.Due() {
		_, err = r.kit.Index.Fill(ctx, limit, index.DailyBytes)
	}
	if err != nil {
		r.services.log.Warn().Err(err).Msg("the mail index was not brought up to date")
	}
}

// FillIndex indexes the whole mailbox, and gives way to runs as it goes. It
// calls report after each turn, and returns how far it got.
func FillIndex(
	ctx context.Context, cfg *config.Config, now func() time.Time, report func(index.Progress),
) (p index.Progress, err error) {
	box, documents := mailbox.New(cfg.IMAPAccount()), extract.New(cfg.StatePath("cache"))
	x := cfg.MailIndex(box, documents, now)
	defer func() { _ = errors.Join(x.Close(), documents.Close(), box.Close()) }()
	for more := true; more && err == nil; {
		var unlock func() error
		if unlock, err = lockState(ctx, cfg); err != nil {
			return p, err
		}
		if more, err = x.Fill(ctx, fillTurn, cfg.DownloadLimit()); err == nil {
			p, err = x.Progress()
			report(p)
		}
		_ = unlock() // closing its file unlocks it in any case
		if more {
			time.Sleep(fillPause)
		}
	}
	return p, err
}
