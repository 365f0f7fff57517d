package extract

import (
	"fmt"

	"envoy/pkg/child"
	"envoy/pkg/mail/message"
)

const maxText = 50 << 20

var parser = child.Job[request, result]{Name: "extract", Do: parse}

func init() { parser.Serve() }

type want int

const (
	wantDocument want = iota
	wantText
	wantSheets
	wantPicture
	wantMember
)

// request is what a child is asked.
type request struct {
	Want       want
	Name, Type string
	Data       []byte
	Format     format
	Picture    place
	Member     int
	CacheDir   string
}

// place is where a picture belongs in the text, and where it is in the file: a page of a PDF, or a part of a zip.
type place struct {
	Offset, Page int
	Part         string
}

// result is a child's answer. It fills in the fields that were wanted.
type result struct {
	Text     string
	Pictures []place
	Members  int // how many files a zip holds
	Sheets   []Sheet
	Image    Image
	Name     string // of a member
	Data     []byte
}

// must gives up on the file. The readers report every error by a panic, which parse recovers.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(r request) (parsed result, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause
		default:
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	switch {
	case r.Format == zipFormat:
		return readZip(r), nil
	case r.Want == wantMember:
		return parsed, errNoMember
	case r.Want == wantSheets && r.Format != textFormat:
		return parsed, errNoTable
	case r.Format == pdfFormat:
		return readPDF(r), nil
	case r.Format == pictureFormat:
		return readImage(r.Data), nil
	}
	text, doubt := message.Decode(r.Data, r.Type)
	if r.Want == wantSheets {
		return result{Sheets: []Sheet{{Name: r.Name, Rows: readCSV(text), Doubt: doubt}}}, nil
	}
	if r.Format == htmlFormat {
		text = must(message.HTMLToMarkdown(text, r.Name))
	}
	if doubt != "" && r.Want == wantDocument {
		text = "[" + doubt + "]\n" + text
	}
	return result{Text: text}, nil
}
