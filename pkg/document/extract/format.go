package extract

import (
	"bytes"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

type format int

const (
	textFormat format = iota
	htmlFormat
	pdfFormat
	pictureFormat
	zipFormat // office documents too
)

// A refusal is a cause with its remedy. Any other error of a reader means damage.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errEmpty       refusal = "it is empty; send it again"
	errEncrypted   refusal = "it is encrypted; send a copy without a password"
	errTooLarge    refusal = "it unpacks to more than the limit of 100 MB; send a smaller part of it"
	errTooLong     refusal = "it holds more than the limit of 50 MB of text; send a smaller part of it"
	errNoTable     refusal = "it is not a table; send it as CSV, .xlsx or .ods"
	errNoMember    refusal = "it holds no file with that number"
	errUnsupported refusal = "it is damaged, or its format is not supported; send text, PDF, .docx, .xlsx, JPEG or PNG"
)

func unsupported(kind, instead string) error {
	return refusal("it is " + kind + ", which is not supported; send it as " + instead)
}

func damaged(err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("it is damaged (%.100s); save or export it afresh and send it again", cause)
}

// compoundFile starts an old Office file, and also an encrypted new one.
const compoundFile = "\xd0\xcf\x11\xe0"

func formatOf(name, contentType string, data []byte) (format, error) {
	head, sniffed := string(data[:min(len(data), 1024)]), http.DetectContentType(data)
	extension, label := strings.ToLower(path.Ext(name)), strings.ToLower(contentType)
	switch {
	case len(data) == 0:
		return 0, errEmpty
	case sniffed == "application/pdf" || strings.Contains(head, "%PDF-") && strings.Contains(extension+label, "pdf"):
		return pdfFormat, nil
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed):
		return pictureFormat, nil
	case sniffed == "application/zip":
		return zipFormat, nil
	case strings.HasPrefix(head, compoundFile):
		return 0, refuseCompound(data)
	case strings.Index(head, "ftyphei") == 4 || strings.Index(head, "ftypmif1") == 4:
		return 0, unsupported("a HEIC photo", "JPEG or PNG")
	case strings.HasPrefix(head, `{\rtf`):
		return 0, unsupported("an RTF document", "PDF or .docx")
	case binary(head) && !strings.Contains(sniffed+label, "utf-16"):
		return 0, errUnsupported
	case strings.Contains(extension+label, "htm") || strings.HasPrefix(sniffed, "text/html") && extension != ".md":
		return htmlFormat, nil
	}
	return textFormat, nil
}

// refuseCompound tells compound files apart by the names of their streams, which are in UTF-16.
func refuseCompound(data []byte) error {
	has := func(stream string) bool {
		return bytes.Contains(data, []byte(strings.Join(strings.Split(stream, ""), "\x00")))
	}
	switch {
	case has("__substg1"):
		return unsupported("an Outlook message (.msg)", "a forwarded mail or PDF")
	case has("EncryptedPackage"):
		return errEncrypted
	case has("PowerPoint Document"):
		return unsupported("an old PowerPoint file (.ppt)", "PDF or .pptx")
	case has("WordDocument"):
		return unsupported("an old Word file (.doc)", "PDF or .docx")
	case has("Workbook"):
		return unsupported("an old Excel file (.xls)", ".xlsx or CSV")
	}
	return unsupported("an old Office file (.doc, .xls or .ppt)", "PDF, .docx or .xlsx")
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
