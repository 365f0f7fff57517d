package config

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"envoy/pkg/core/policy"
	"envoy/pkg/core/task"
	"envoy/pkg/document/extract"
	"envoy/pkg/mail/index"
	"envoy/pkg/mail/mailbox"
	"envoy/pkg/mail/message"
)

// IndexDir is the folder of the mail index, in the state folder.
const IndexDir = "mail-index"

// MailIndex returns the index of box. If it is turned off, it is kept in memory alone.
// Both box and documents may be nil for a caller that only looks at what is stored.
func (c *Config) MailIndex(box *mailbox.Mailbox, documents *extract.Extractor, now func() time.Time) *index.Index {
	rules := c.Rules()
	opts := index.Options{
		Mailbox: box, Document: documents.Text, Now: func() time.Time { return now().In(c.Zone) },
		Settings: fmt.Sprint(c.IMAP.URL, c.IMAP.Username, c.Address, slices.Sorted(slices.Values(c.Owners)), rules.Tag),
		HiddenFolder: func(name string) bool {
			return strings.EqualFold(name, policy.OwnFolder) || strings.EqualFold(name, policy.WaitingFolder)
		},
		HiddenMail: func(h message.Header) bool { return task.Internal(h.Subject) },
		Own:        func(h message.Header) bool { return isExchange(rules, h) },
		Redact:     rules.Redactor(), Secrets: []string{task.SecretMark},
	}
	if rules.Tag != "" {
		opts.Secrets = append(opts.Secrets, rules.Tag)
	}
	if c.Index.Enabled {
		opts.Dir = c.StatePath(IndexDir)
	}
	return index.New(opts)
}

// IndexProgress says how much of the mailbox is indexed. It contacts no server.
func (c *Config) IndexProgress() (index.Progress, error) {
	x := c.MailIndex(nil, nil, time.Now)
	defer x.Close()
	return x.Progress()
}

// isExchange reports whether a mail went between Envoy and its owners, and to nobody else.
func isExchange(rules policy.Rules, h message.Header) bool {
	var envoy, owner bool
	for _, a := range slices.Concat([]message.Address{h.From}, h.To, h.Cc) {
		if !rules.IsSelf(a.Addr) && !rules.IsOwner(a.Addr) {
			return false
		}
		envoy, owner = envoy || rules.IsSelf(a.Addr), owner || rules.IsOwner(a.Addr)
	}
	return envoy && owner
}

// DownloadLimit is how many bytes `envoy mail index` may download in a day.
// Gmail locks an account out at about 2.5 GB, and the owner's mail programs count too.
func (c *Config) DownloadLimit() int64 {
	if c.preset.Name == "gmail" {
		return 1500 << 20
	}
	return math.MaxInt64
}
