package message

import (
	"cmp"
	"html"
	"path"
	"strings"

	"envoy/pkg/lazy"
)

// part is one MIME entity, with its transfer encoding undone.
type part struct {
	kind, disposition, name string
	params                  map[string]string
	data                    []byte
	copied                  bool // data is no slice of the raw mail
}

var (
	mediaType = lazy.Regexp(`^[\w.+-]+/[\w.+-]+$`)
	markup    = lazy.Regexp(`(?is)<(style|script).*?(</style>|</script>|$)|<[^>]*>`)
	notInName = lazy.Regexp(`[<>:"|?*\p{Cf}]`)
)

func newPart(raw []byte, defaultKind string) (p part) {
	h, body := cutHeader(raw)
	p.kind, p.params = parseParams(h.Get("Content-Type"))
	if !mediaType().MatchString(p.kind) {
		p.kind = defaultKind
	}
	disposition, params := parseParams(h.Get("Content-Disposition"))
	name, _ := decodeHeader(cmp.Or(params["filename"], p.params["name"]), "")
	p.disposition, p.name = disposition, safeName(name)
	switch encoding, _ := parseParams(h.Get("Content-Transfer-Encoding")); {
	case encoding == "base64" && !strings.HasPrefix(p.kind, "multipart/"):
		p.data, p.copied = decodeBase64(body), true
	case encoding == "quoted-printable" && !strings.HasPrefix(p.kind, "multipart/"):
		p.data, p.copied = decodeQuoted(body), true
	default:
		p.data = body
	}
	return p
}

// safeName returns a short file name with no folder in it, or "".
func safeName(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Trim(notInName().ReplaceAllString(oneLine(name), ""), ". ")
	if ext := path.Ext(name); len(name) > 200 {
		return strings.ToValidUTF8(name[:180]+ext[:min(len(ext), 20)], "")
	}
	return name
}

func (p part) isBody() bool {
	return strings.HasSuffix(p.kind, "delivery-status") ||
		p.name == "" && p.disposition != "attachment" && (p.kind == "text/plain" || p.kind == "text/html")
}

// bodyPart is a part of a mail's body, decoded.
type bodyPart struct {
	text    string
	isHTML  bool
	remarks []string
}

func (p part) body() bodyPart {
	text, doubt := decode(p.data, p.params["charset"])
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if strings.EqualFold(p.params["format"], "flowed") && p.kind != "text/html" {
		text = unflow(text, strings.EqualFold(p.params["delsp"], "yes"))
	}
	return bodyPart{strings.TrimRight(text, " \t\n"), p.kind == "text/html", []string{doubt}}
}

// rendered returns b with its HTML turned into Markdown. HTML that is past the
// limits is stripped of its tags and quoted, since nothing then shows who wrote what.
func (b bodyPart) rendered() bodyPart {
	if !b.isHTML {
		return b
	}
	text, remarks, err := readHTML(b.text, "")
	if err != nil {
		text = "> " + oneLine(html.UnescapeString(markup().ReplaceAllString(b.text, " ")))
		remarks = []string{"The HTML is too large or too deeply nested to lay out. It is shown as one quotation, " +
			"without its tables and links, and hidden or struck-out text is not marked."}
	}
	return bodyPart{text: text, remarks: append(remarks, b.remarks...)}
}

// unflow joins the soft line breaks of RFC 3676.
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	open := -1 // The quote depth of the line that is being continued.
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(line, ">")
		depth := len(line) - len(words)
		words = strings.TrimPrefix(words, " ")
		if depth != open || words == "" || words == "-- " {
			out.WriteString("\n" + line[:depth] + " "[:min(depth, 1)])
		}
		open = -1
		if strings.HasSuffix(words, " ") && words != "-- " {
			open = depth
			if deleteSpace {
				words = words[:len(words)-1]
			}
		}
		out.WriteString(words)
	}
	return out.String()[1:]
}
