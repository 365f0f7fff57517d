// Package extract turns a file into text and pictures that a model can read.
// Whatever it leaves out or is unsure of, it says in square brackets.
//
// Every file but plain text is parsed in a child process. A file that cannot be
// read is never a fault: the error names the file, the cause and what to send instead.
package extract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"envoy/pkg/child"
)

const (
	maxMemory  = 768 << 20
	maxTime    = time.Minute
	maxIndexed = 200 // files of one zip, in Text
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
	IsZip  bool // Text is a numbered list of files, which Member gives
}

// Extractor is safe for many goroutines. It parses two files at a time.
type Extractor struct {
	cacheDir string
	children *child.Pool[request, result]

	mu     sync.Mutex
	recent map[[sha256.Size]byte]result // what Read has parsed, since a long file is read a page at a time
	held   int                          // bytes of text in recent
}

// New starts nothing. The PDF reader is compiled on first use and kept in cacheDir.
func New(cacheDir string) *Extractor {
	limits := child.Limits{Children: 2, Memory: maxMemory, Time: maxTime}
	return &Extractor{cacheDir: cacheDir, children: parser.Pool(limits), recent: map[[sha256.Size]byte]result{}}
}

// Close ends the child processes. A later call of any other method starts them again.
func (e *Extractor) Close() error {
	e.children.Close()
	return nil
}

// Read judges a file by its content, then by its name and content type. Of a zip it gives a numbered list.
// The name of a web page is its URL, against which its links are resolved.
func (e *Extractor) Read(ctx context.Context, name, contentType string, data []byte) (Document, error) {
	parsed, err := e.parseOnce(ctx, request{Want: wantDocument, Name: name, Type: contentType, Data: data})
	document := Document{Text: parsed.Text, IsZip: parsed.Members > 0}
	for _, place := range parsed.Pictures {
		load := func(ctx context.Context) (Image, error) {
			picture := request{Want: wantPicture, Name: name, Type: contentType, Data: data, Picture: place}
			loaded, err := e.ask(ctx, picture)
			return loaded.Image, err
		}
		if parsed.Image.Data != nil {
			load = func(context.Context) (Image, error) { return parsed.Image, nil }
		}
		document.Images = append(document.Images, Picture{place.Offset, load})
	}
	return document, err
}

// Text gives only a file's words, for a search index. Those of a zip include those of its readable files.
func (e *Extractor) Text(ctx context.Context, name, contentType string, data []byte) (string, error) {
	parsed, err := e.ask(ctx, request{Want: wantText, Name: name, Type: contentType, Data: data})
	if err != nil || parsed.Members == 0 {
		return parsed.Text, err
	}
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	texts, size := []string{parsed.Text}, 0
	for number := 1; number <= min(parsed.Members, maxIndexed) && size < maxText; number++ {
		if name, data, err := e.Member(limited, name, data, number); err == nil {
			member, _ := e.ask(limited, request{Want: wantText, Name: name, Data: data}) // unreadable is empty
			texts, size = append(texts, member.Text), size+len(member.Text)
		}
	}
	return strings.Join(texts, "\n"), ctx.Err()
}

// Sheets gives the cells of a workbook, or of a CSV file, whose cells are all text as it was typed.
func (e *Extractor) Sheets(ctx context.Context, name, contentType string, data []byte) ([]Sheet, error) {
	parsed, err := e.ask(ctx, request{Want: wantSheets, Name: name, Type: contentType, Data: data})
	return parsed.Sheets, err
}

// Member gives the name and content of the file that has this number in Read's list of a zip.
func (e *Extractor) Member(ctx context.Context, name string, data []byte, number int) (string, []byte, error) {
	member, err := e.ask(ctx, request{Want: wantMember, Name: name, Data: data, Member: number})
	return member.Name, member.Data, err
}

func (e *Extractor) parseOnce(ctx context.Context, r request) (result, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %x", r.Name, r.Type, sha256.Sum256(r.Data)))
	e.mu.Lock()
	parsed, found := e.recent[key]
	e.mu.Unlock()
	if found {
		return parsed, nil
	}
	parsed, err := e.ask(ctx, r)
	if err == nil && parsed.Image.Data == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.held += len(parsed.Text); e.held > maxText/2 {
			clear(e.recent)
			e.held = len(parsed.Text)
		}
		e.recent[key] = parsed
	}
	return parsed, err
}

// ask has a child do what needs one, and words the error.
func (e *Extractor) ask(ctx context.Context, r request) (parsed result, err error) {
	r.CacheDir = e.cacheDir
	r.Format, err = formatOf(r.Name, r.Type, r.Data)
	switch {
	case err != nil, r.Format == pictureFormat && r.Want == wantText:
	case r.Format == textFormat && r.Want != wantSheets:
		parsed, err = parse(r)
	default:
		parsed, err = e.children.Run(ctx, r)
	}
	switch {
	case err == nil:
		return parsed, nil
	case ctx.Err() != nil:
		return parsed, ctx.Err()
	case errors.Is(err, child.ErrTime), errors.Is(err, child.ErrMemory):
		err = fmt.Errorf("%w; send a smaller part of it", err)
	case errors.Is(err, child.ErrDied):
		err = damaged(err)
	}
	return parsed, fmt.Errorf("cannot read %q: %w", r.Name, err)
}
