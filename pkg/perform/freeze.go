package perform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"path"
	"strings"

	"envoy/pkg/core/task"
	"envoy/pkg/document/render"
	"envoy/pkg/mail/message"
	"envoy/pkg/store/ledger"
)

// attachLimit is what fits in a mail of 64 MB once it is encoded.
const attachLimit = 45 << 20

// freeze stores attachments as they will be sent.
func (s *sender) freeze(ctx context.Context, t *task.Task, e task.Freeze) (task.Outcome, error) {
	var frozen task.Frozen
	total := 0
	err := s.fetcher.Files(ctx, t, e.Sources, func(source task.Source, file message.File, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %s", source, reason(err))
		}
		file = s.sendable(file)
		if total += len(file.Data); total > attachLimit {
			return fmt.Errorf("%s: the attachments would take the mail past the limit of 64 MB", source)
		}
		digest := task.Digest(file.Data)
		frozen = append(frozen, task.Attachment{
			Source: source, Filename: file.Name, Type: file.Type, Size: len(file.Data), Digest: digest,
		})
		return s.ledger.PutBlob(t.ID, digest, file.Data, true)
	})
	return task.Outcome{Product: frozen}, err
}

// sendable returns a file with a type, and without secrets if it is text.
func (s *sender) sendable(file message.File) message.File {
	text, ending := isText(file.Data), strings.ToLower(path.Ext(file.Name))
	if text || file.Type == "message/rfc822" {
		file.Data = []byte(s.fetcher.Redact(string(file.Data))) // a forwarded mail's To may be the secret address
	}
	if file.Type == "" && (ending == ".csv" || ending == ".tsv") { // only a workspace's file has no type
		file.Data = render.SafeCSV(file.Data)
	}
	if text && file.Type == "" {
		types := map[string]string{
			".csv": "text/csv", ".md": "text/markdown", ".html": "text/html", ".ics": "text/calendar",
		}
		file.Type = cmp.Or(types[ending], "text/plain") + "; charset=utf-8"
	}
	if file.Type == "" {
		file.Type = cmp.Or(mime.TypeByExtension(ending), "application/octet-stream")
	}
	return file
}

// frozenFile returns a frozen attachment. One that the ledger lacks is read again,
// and must be the same bytes.
func (s *sender) frozenFile(ctx context.Context, t *task.Task, a task.Attachment) (message.File, error) {
	data, err := s.ledger.Blob(t.ID, a.Digest)
	if errors.Is(err, ledger.ErrNotFound) {
		err = s.fetcher.File(ctx, t, a.Source, func(file message.File) error {
			if data = s.sendable(file).Data; task.Digest(data) != a.Digest {
				return fmt.Errorf("%s has changed since it was attached", a.Source)
			}
			return nil
		})
	}
	return message.File{Name: a.Filename, Type: a.Type, Data: data}, err
}
