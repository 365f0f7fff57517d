// Package extract turns a file into text and pictures that a model can read.
// A file that cannot be read is never a fault: the error names the file, the
// cause and what to send instead.
package extract

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"

	"envoy/pkg/mail/message"
)

const (
	maxUnpacked = 100 << 20

	// Old Office files are compound files, and so is an encrypted .docx or .xlsx.
	compoundFile    = "\xd0\xcf\x11\xe0"
	encryptedStream = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00"
)

// A refusal is a cause with its remedy. Any other error of a reader means damage.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errEmpty       refusal = "it is empty; send it again"
	errEncrypted   refusal = "it is encrypted; send a copy without a password"
	errTooLarge    refusal = "it unpacks to more than the limit of 100 MB; send a smaller part of it"
	errTooSlow     refusal = "reading it takes too long; send a smaller part of it"
	errOldOffice   refusal = "old Office formats (.doc, .xls, .ppt, .msg) are not supported; send it as PDF, .docx or .xlsx"
	errUnsupported refusal = "its format is not supported; send text, CSV, HTML, PDF, .docx or .xlsx, or a picture as JPEG or PNG"
)

// Image is a picture with its media type.
type Image struct {
	Type string
	Data []byte
}

// Picture is an image that belongs at a byte offset of a document's text.
// Load may keep the whole file in memory for as long as it is referred to.
type Picture struct {
	Offset int
	Load   func(ctx context.Context) (Image, error)
}

// Document is what a file says.
type Document struct {
	Text   string
	Images []Picture
}

// Extractor is safe for many goroutines. To bound memory, it does one heavy job at a time.
type Extractor struct {
	cacheDir string
	timeout  time.Duration
	turn     chan struct{} // held by the job that is running, which owns the fields below
	pool     pdfium.Pool
	abort    context.CancelFunc // interrupts whatever runs in pool
}

// New starts nothing. The PDF reader is compiled on first use and kept in cacheDir.
func New(cacheDir string) *Extractor {
	return &Extractor{cacheDir: cacheDir, timeout: time.Minute, turn: make(chan struct{}, 1)}
}

// Close waits for the running job and frees the PDF reader.
func (e *Extractor) Close() error {
	e.turn <- struct{}{}
	defer func() { <-e.turn }()
	return e.closePool()
}

// Read judges a file by its content, then by its name and content type.
func (e *Extractor) Read(ctx context.Context, name, contentType string, data []byte) (Document, error) {
	head, sniffed := string(data[:min(len(data), 1024)]), http.DetectContentType(data)
	extension, label := strings.ToLower(path.Ext(name)), strings.ToLower(contentType)
	var job func(context.Context) (Document, error)
	switch {
	case len(data) == 0:
		return Document{}, unreadable(name, errEmpty)
	case sniffed == "application/pdf" || strings.Contains(head, "%PDF-") && strings.Contains(extension+label, "pdf"):
		job = func(ctx context.Context) (Document, error) { return e.readPDF(ctx, name, data) }
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed):
		job = func(context.Context) (Document, error) { return readImage(data) }
	case sniffed == "application/zip":
		job = func(ctx context.Context) (Document, error) { return plain(readOffice(ctx, data)) }
	case strings.HasPrefix(head, compoundFile) && bytes.Contains(data, []byte(encryptedStream)):
		return Document{}, unreadable(name, errEncrypted)
	case strings.HasPrefix(head, compoundFile):
		return Document{}, unreadable(name, errOldOffice)
	case binary(head) && !strings.Contains(sniffed+label, "utf-16"), strings.HasPrefix(head, `{\rtf`):
		return Document{}, unreadable(name, errUnsupported)
	case strings.Contains(extension+label, "htm") || strings.HasPrefix(sniffed, "text/html") && extension != ".md":
		job = func(context.Context) (Document, error) {
			return plain(message.HTMLToMarkdown(message.DecodeText(data, contentType), ""))
		}
	default:
		return plain(message.DecodeText(data, contentType), nil)
	}
	return inTurn(ctx, e, name, job)
}

// binary tolerates the stray control character that an export leaves in text.
func binary(head string) bool {
	controls := 0
	for _, r := range head {
		if r < ' ' && !strings.ContainsRune("\t\n\r\f\x1b", r) {
			controls++
		}
	}
	return controls > 1+len(head)/50
}

func plain(text string, err error) (Document, error) { return Document{Text: text}, err }

func unreadable(name string, err error) error {
	if !errors.As(err, new(refusal)) {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		err = fmt.Errorf("it is damaged (%.100s); save or export it afresh and send it again", cause)
	}
	return fmt.Errorf("cannot read %q: %w", name, err)
}

// inTurn runs job alone and under the deadline, and words its error or panic.
func inTurn[T any](ctx context.Context, e *Extractor, name string, job func(context.Context) (T, error)) (result T, err error) {
	select {
	case e.turn <- struct{}{}:
	case <-ctx.Done():
		return result, ctx.Err()
	}
	limited, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	var made T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
			<-e.turn
			done <- err
		}()
		made, err = job(limited)
	}()
	select {
	case err = <-done:
	case <-limited.Done():
	}
	switch {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case limited.Err() != nil:
		return result, unreadable(name, errTooSlow)
	case err != nil:
		return result, unreadable(name, err)
	}
	return made, nil
}

func readOffice(ctx context.Context, data []byte) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	var size uint64 // archive/zip holds each file to the size that it declares
	parts := map[string]*zip.File{}
	for _, file := range archive.File {
		size += min(file.UncompressedSize64, maxUnpacked+1)
		if size > maxUnpacked {
			return "", errTooLarge
		}
		parts[file.Name] = file
	}
	for _, main := range []string{"document.xml", "document2.xml"} { // Word for the web writes the second
		if parts["word/"+main] != nil {
			return readDocx(ctx, parts, main)
		}
	}
	if parts["xl/workbook.xml"] != nil {
		return readXlsx(ctx, parts, data)
	}
	return "", errUnsupported
}
