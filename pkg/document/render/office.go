package render

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"path"
	"strings"
	"time"
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	relationships = schemas + "officeDocument/2006/relationships"
	officeTypes   = "application/vnd.openxmlformats-officedocument."
)

// part is a file within an Office file (ECMA-376 part 2).
type part struct {
	name, contentType, xml string
	relations              relations
}

// relations lists what a part refers to.
type relations []string

// add returns the id by which the part refers to target.
func (r *relations) add(kind, target string) string {
	id, mode := fmt.Sprint("rId", len(*r)+1), "Internal"
	if kind == "hyperlink" {
		mode = "External"
	}
	*r = append(*r, fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s" TargetMode="%s"/>`,
		id, relationships, kind, escape(target), mode))
	return id
}

func (r relations) xml() string {
	return `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		strings.Join(r, "") + "</Relationships>"
}

// pack zips parts, of which the first is the main one. The same parts give the same bytes.
func pack(parts ...part) ([]byte, error) {
	var root relations
	root.add("officeDocument", parts[0].name)
	types := []string{`<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>`}
	files := []part{{name: "[Content_Types].xml"}, {name: "_rels/.rels", xml: root.xml()}}
	for _, p := range parts {
		types = append(types,
			fmt.Sprintf(`<Override PartName="/%s" ContentType="%s%s+xml"/>`, p.name, officeTypes, p.contentType))
		files = append(files, p)
		if folder, name := path.Split(p.name); p.relations != nil {
			files = append(files, part{name: folder + "_rels/" + name + ".rels", xml: p.relations.xml()})
		}
	}
	files[0].xml = strings.Join(types, "") + "</Types>"
	var out bytes.Buffer
	archive, earliest := zip.NewWriter(&out), time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, f := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: earliest})
		if err != nil {
			return nil, err
		}
		_, _ = w.Write([]byte(xml.Header + f.xml)) // Close reports a failed write.
	}
	err := archive.Close()
	return out.Bytes(), err
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A builder takes every write.
	return escaped.String()
}

// when returns text if wanted, and else nothing.
func when(wanted bool, text string) string {
	if wanted {
		return text
	}
	return ""
}
