package extract

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"io"
	"path"
	"strings"
)

const (
	maxUnpacked = 100 << 20
	minSide     = 48     // pixels; a smaller picture is a bullet or a line
	pictureMark = "\x00" // encloses a picture's part name until the text is complete; XML cannot hold it
)

// archive is a zip file, which may be an office document.
type archive struct {
	members  []*zip.File
	parts    map[string]*zip.File // by partName
	unpacked uint64
	pictured map[string]bool
}

// partName is the same for all the ways in which programs spell the name of one part.
func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

func openArchive(data []byte) *archive {
	a := &archive{parts: map[string]*zip.File{}, pictured: map[string]bool{}}
	for _, file := range must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
		if !file.FileInfo().IsDir() && !strings.HasPrefix(file.Name, "__MACOSX/") {
			a.members, a.parts[partName(file.Name)] = append(a.members, file), file
		}
	}
	return a
}

func readZip(r request) result {
	a := openArchive(r.Data)
	switch {
	case r.Want == wantPicture:
		return readImage(must(io.ReadAll(a.open(a.parts[r.Picture.Part]))))
	case r.Want == wantMember && (r.Member < 1 || r.Member > len(a.members)):
		panic(errNoMember)
	case r.Want == wantMember:
		file := a.members[r.Member-1]
		return result{Name: path.Base(memberName(file)), Data: must(io.ReadAll(a.open(file)))}
	}
	var text string
	var book workbook
	switch {
	case a.parts["/word/document.xml"] != nil:
		text = readDocx(a, "/word/document.xml")
	case a.parts["/word/document2.xml"] != nil: // as Word for the web names it
		text = readDocx(a, "/word/document2.xml")
	case a.parts["/ppt/presentation.xml"] != nil:
		text = readPptx(a)
	case a.parts["/xl/workbook.xml"] != nil:
		book = readXlsx(a)
	case a.parts["/content.xml"] != nil && a.parts["/mimetype"] != nil:
		text, book = readODF(a)
	case a.parts["/encrypted-package"] != nil:
		panic(errEncrypted)
	case r.Want != wantSheets:
		return result{Text: a.list(), Members: len(a.members)}
	}
	if r.Want == wantSheets {
		return result{Sheets: book.values()}
	}
	return placePictures(strings.TrimSpace(text) + book.text())
}

// open counts against the limit each time, since archive/zip holds a file to the size that it declares.
func (a *archive) open(file *zip.File) io.Reader {
	if a.unpacked += min(file.UncompressedSize64, maxUnpacked+1); a.unpacked > maxUnpacked {
		panic(errTooLarge)
	}
	if encrypted := file.Flags&1 != 0; encrypted {
		panic(errEncrypted)
	}
	return must(file.Open())
}

func memberName(file *zip.File) string {
	return oneLine(strings.ToValidUTF8(strings.ReplaceAll(file.Name, `\`, "/"), "\ufffd"))
}

func (a *archive) list() string {
	var list strings.Builder
	list.WriteString("[a zip archive of these files]\n")
	for i, file := range a.members {
		fmt.Fprintf(&list, "%d. %s (%d bytes)\n", i+1, memberName(file), file.UncompressedSize64)
	}
	return list.String()
}

// picture is the text that stands for a picture. Each is shown once, however often it occurs.
func (a *archive) picture(part string) string {
	if a.pictured[part] {
		return "[a picture that occurs above]"
	}
	if a.parts[part] == nil {
		return "[a picture that is not in the file]"
	}
	size, _, err := image.DecodeConfig(must(a.parts[part].Open()))
	if err != nil {
		return "[a picture that cannot be shown]"
	}
	if max(size.Width, size.Height) < minSide {
		return "[a small picture, not shown]"
	}
	a.pictured[part] = true
	return pictureMark + part + pictureMark + "[picture]"
}

// placePictures takes the marks of pictures out of a text, and notes where they were.
func placePictures(marked string) (parsed result) {
	var text strings.Builder
	for i, piece := range strings.Split(marked, pictureMark) {
		if i%2 == 0 {
			text.WriteString(piece)
		} else {
			parsed.Pictures = append(parsed.Pictures, place{Offset: text.Len(), Part: piece})
		}
	}
	parsed.Text = text.String()
	return parsed
}
